"""A break has an example, is unproven, or removes something that can no longer be sent."""

import pytest

from coco_tui.contract.diff import diff
from coco_tui.contract.snapshot import Snapshot
from coco_tui.contract.values import ABSENT
from coco_tui.util.jsonvalue import loads
from tests.contract.support import assert_verdict, schema_diff
from tests.contract.test_everyday_edits import BREAKS, BY_RULE, FITS, OBJECT, SAME, either, model, ref, text
from tests.contract.test_schema_changes import CLOSED, INTEGER, STRING, array, obj
from tests.support.shared import shared_path

A, B, BOTH = obj(a=STRING) | CLOSED, obj(b=STRING) | CLOSED, obj(a=STRING, b=STRING) | CLOSED
FREE = OBJECT | {"additionalProperties": True}

INPUTS = {
    "a union is wrapped in a wider one": (either(A, B), either(either(A, B), STRING, FREE), FITS),
    "and by reference": (either(A, B), model(either(ref("U"), STRING), U=either(A, B)), FITS),
    "a union is only regrouped": (either(A, B, STRING), either(either(A, B), STRING), SAME),
    "branches merge beside a new one": (either(A, B), either(BOTH, obj(b=STRING, c=STRING), FREE), FITS),
    "inner objects merge": (
        either(obj(k=A), obj(k=B)),
        either(obj(k=BOTH), obj(k=obj(c=STRING) | CLOSED)),
        FITS,
    ),
    "a free-form alternative takes over": (BOTH, either(A, FREE), FITS),
    "it takes over at only one use of a definition": (
        model(obj(p=either(ref("D"), FREE), q=obj(r=obj(s=ref("D")))), D=obj(a=STRING, b=STRING)),
        model(obj(p=either(ref("D"), FREE), q=obj(r=obj(s=ref("D")))), D=obj(a=STRING)),
        BY_RULE,
    ),
    "a wrapped branch loses a property": (either(BOTH, INTEGER), either(either(A, INTEGER), STRING), BREAKS),
    "an open object loses a property": (obj(a=STRING, b=STRING), either(obj(a=STRING), STRING), BY_RULE),
    "an object loses its last property": (obj(a=STRING), OBJECT | {"properties": {}}, BY_RULE),
    "a free-form object gains a typed property": (OBJECT, obj(year=INTEGER), BREAKS),
    "so do free-form items": (array(items=FREE), array(items=obj(year=INTEGER)), BREAKS),
    "it gains an untyped property": (OBJECT, obj(year={"description": "Any"}), FITS),
    "a model gains a property": (obj(a=STRING), obj(a=STRING, year=INTEGER), FITS),
    "a word boundary is added": (text(pattern="API"), text(pattern=r"\bAPI\b"), BREAKS),
    "a word boundary is dropped": (text(pattern=r"\bAPI\b"), text(pattern="API"), FITS),
    "a word boundary is respelled": (text(pattern=r"\bAPI"), text(pattern=r"(?<!\w)API"), SAME),
    "a flag is respelled": (text(pattern="^(?i:ab)$"), text(pattern="^[aA][bB]$"), SAME),
    "any character is respelled": (text(pattern="^[^]$"), text(pattern=r"^[\s\S]$"), SAME),
    "a code point is respelled": (text(pattern=r"^\u{1F600}$"), text(pattern="^😀$"), SAME),
    "line ends are shut out": (text(pattern="^[^]*$"), text(pattern="^.*$"), BREAKS),
}


@pytest.mark.parametrize("name", INPUTS)
def test_an_input_gets_its_verdict(name):
    before, after, expected = INPUTS[name]
    assert_verdict(before, after, "inputSchema", expected)


@pytest.mark.parametrize("before", [OBJECT, OBJECT | {"properties": {}}])
def test_a_tool_without_arguments_may_gain_an_optional_one(before):
    assert schema_diff(before, obj(year=INTEGER)).severity == "compatible"


def test_a_tool_that_loses_its_last_argument_breaks():
    assert schema_diff(obj(year=INTEGER), OBJECT).severity == "breaking"


@pytest.mark.parametrize(
    ("old", "new"), [("notion-2.2.1", "notion-2.5.2"), ("atlassian-0.21.1", "atlassian-0.23.1")]
)
def test_published_upgrades_break_only_with_an_example_or_by_losing_an_argument(old, new):
    before, after = (
        Snapshot(lists={"tools": loads(shared_path(f"cases/upgrades/{name}.json").read_bytes())["tools"]})
        for name in (old, new)
    )
    breaks = [change for change in diff(before, after).changes if change.severity == "breaking"]
    assert breaks
    for change in breaks:
        if change.side == "input" and change.example is ABSENT and not change.unproven:
            assert (change.summary, change.path[3:-1]) == ("property removed", ("properties",))
