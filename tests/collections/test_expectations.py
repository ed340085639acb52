import pytest

from coco_tui.collections.expectations import check
from coco_tui.collections.variables import expand, expand_captured
from coco_tui.util.json_paths import ParsedTexts

RESULT = {
    "content": [{"type": "text", "text": '{"id": 7}'}],
    "title": "Login fails",
    "done": True,
    "size": 2.0,
    "labels": [],
    "rows": [{"id": "a'\"]", "state": "open", "n": 1}, {"id": "b", "state": "closed", "n": 2}],
}
CAPTURED = {"odd": "a'\"]", "two": 2, "dot": "L.gin"}


def unmet(path, test):
    return check({"path": path, **test}, RESULT, CAPTURED, ParsedTexts())


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("$.content[0].json.id", {"equals": 7}),
        ("$.size", {"equals": "${two}"}),
        ("$.title", {"equals": "Login [REDACTED]"}),
        ("$.title", {"contains": "gin"}),
        ("$.rows", {"contains": {"id": "b"}}),
        ("$.rows", {"contains": [{"n": 2}, {"n": 1}]}),
        ("$", {"contains": {"rows": [{"id": "b"}]}}),
        ("$.rows[*].n", {"contains": 2}),
        ("$.rows[*].n", {"equals": [1, 2]}),
        ("$.rows[*].n", {"greaterThan": 0}),
        ("$.rows[*]", {"count": "${two}"}),
        ("$.rows[?@.id == '${odd}'].n", {"equals": 1}),
        ('$.rows[?@.id == "${odd}"].n', {"equals": 1}),
        ("$.rows[?@.id == ${odd}].n", {"lessThan": 2}),
        ("$.rows[?@.n == ${two}]", {"count": 1}),
        ("$.title", {"matches": "^Log.*s$"}),
        ("$.labels", {"count": 0}),
        ("$.size", {"type": "integer"}),
        ("$.done", {"type": "boolean"}),
        ("$.nothing", {"exists": False}),
        ("$.isError", {"equals": False}),
    ],
)
def test_what_holds_fails_when_inverted(path, test):
    assert unmet(path, test) is None
    assert unmet(path, test | {"not": True})


@pytest.mark.parametrize(
    ("path", "test", "line"),
    [
        ("$.done", {"equals": 1}, "$.done: expected 1, got true"),
        ("$.title", {"matches": "${dot}"}, r'$.title: expected to match "L\\.gin", got "Login fails"'),
        ("$.labels", {"count": 1}, "$.labels: expected a count of 1, got [] (a count of 0)"),
        ("$.rows[*].state", {"equals": "open"}, '$.rows[1].state: expected "open", got "closed"'),
        ("$.rows[*].n", {"equals": 2, "not": True}, "$.rows[1].n: expected not 2, got 2"),
        ("$.done", {"exists": False}, "$.done: expected not to exist, got true"),
        ("$.done", {"lessThan": 5}, "$.done: expected less than 5, got true (only numbers compare)"),
        (
            "$.size",
            {"matches": "x", "not": True},
            '$.size: expected not to match "x", got 2.0 (not a string)',
        ),
        ("$.x", {"type": "null"}, '$.x: expected the type "null", got nothing'),
        ("$.x", {"equals": 1, "not": True}, "$.x: expected not 1, got nothing (to expect that, write"),
        ("$.x[*]", {"count": 0}, "$.x[*]: expected a count of 0, got nothing (to expect that, write"),
    ],
)
def test_a_failure_names_the_path_and_both_values(path, test, line):
    assert unmet(path, test).describe().startswith(line)


def test_a_captured_value_keeps_its_type_and_is_never_expanded_again(monkeypatch):
    monkeypatch.setenv("n", "from the environment")
    captured = {"n": 2, "text": "${n}"}
    assert expand(["${n}", "n=${n}", "$${n}", "${text}"], captured) == [2, "n=2", "${n}", "${n}"]
    assert expand(expand_captured(["a ${text}", "$${n}"], captured)) == ["a ${n}", "${n}"]


@pytest.mark.parametrize("path", ["$.isError", '$["isError"]', "$['isError']"])
def test_is_error_has_its_default_in_any_spelling_and_any_result(path):
    expectation = {"path": path, "equals": False}
    assert check(expectation, {"content": []}, {}, ParsedTexts()) is None
    assert check(expectation, {"content": [], "error": None}, {}, ParsedTexts()) is None
    assert check(expectation, {"error": {"code": 1}}, {}, ParsedTexts())
