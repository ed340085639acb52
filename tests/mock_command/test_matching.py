"""Which recorded call a request matches."""

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.contract.masks import MASK
from coco_tui.mock.matching import CallIndex

RECORDED = {
    "none": None,
    "one": {"n": 1},
    "any": {"key": MASK, "user": MASK},
    "ana": {"key": MASK, "user": "ana"},
    "exact": {"key": "k", "user": "ana"},
    "url": {"links": [1, f"https://x/?key={MASK}&a"]},
}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, "none"),
        ({"n": 1.0}, "one"),
        ({"n": True}, None),
        ({"n": 1, "more": 2}, None),
        ({"user": "ana", "key": "k"}, "exact"),
        ({"user": "ana", "key": "other"}, "ana"),
        ({"user": None, "key": [5]}, "any"),
        ({"user": "ana"}, None),
        ({"links": [1, "https://x/?key=abc&a"]}, "url"),
        ({"links": [1, "https://y/?key=abc&a"]}, None),
        ({"links": [1, 2]}, None),
        ({"links": {"1": 2}}, None),
    ],
)
def test_the_most_specific_call_matches(arguments, expected):
    index = CallIndex()
    for label, recorded in RECORDED.items():
        index.add(Call(CALL_TOOL, "t", recorded), label)
    found = index.find(Call(CALL_TOOL, "t", arguments))
    assert (found and found.answers[0]) == expected
    assert index.find(Call(CALL_TOOL, "other", arguments)) is None


def test_the_nearest_is_found_among_many():
    index = CallIndex()
    for number in range(2000):
        index.add(Call(CALL_TOOL, "get", {"id": f"ISS-{number}", "full": True}), number)
    assert index.nearest(Call(CALL_TOOL, "get", {"id": "ISS-1777x", "full": True})).answers == [1777]
