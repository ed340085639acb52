import pytest

from coco_tui.contract.hints import is_destructive


@pytest.mark.parametrize(
    ("annotations", "expected"),
    [
        ({"destructiveHint": True}, True),
        ({"destructiveHint": True, "readOnlyHint": True}, True),
        ({"readOnlyHint": False}, True),
        ({"readOnlyHint": False, "destructiveHint": None}, True),
        ({"readOnlyHint": False, "destructiveHint": False}, False),
        ({"readOnlyHint": True}, False),
        ({"destructiveHint": False}, False),
        ({}, False),
        (None, False),
        ("destructive", False),
    ],
)
def test_a_tool_is_destructive_when_its_hints_say_so(annotations, expected):
    assert is_destructive({"name": "t", "annotations": annotations}) is expected
