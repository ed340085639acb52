from coco_tui.contract.diff import diff
from coco_tui.contract.snapshot import Snapshot
from coco_tui.contract.values import ABSENT
from coco_tui.schema.validation import Validator


def tools(*entries, **fields):
    return Snapshot(lists={"tools": list(entries)}, **fields)


def schema_diff(before, after, side="inputSchema"):
    return diff(*(tools({"name": "t", side: schema}) for schema in (before, after)))


def examples(result):
    return [change.example for change in result.changes if change.example is not ABSENT]


def proves(example, before, after, side):
    accepting, refusing = (before, after) if side == "inputSchema" else (after, before)
    return Validator(accepting).accepts(example) and not Validator(refusing).accepts(example)


def wrap(schema):
    """As the one required property of a tool's schema."""
    hoisted = {key: schema[key] for key in ("$defs", "$schema") if key in schema}
    inner = {key: value for key, value in schema.items() if key not in hoisted}
    return {"type": "object", "properties": {"x": inner}, "required": ["x"], **hoisted}


def assert_verdict(before, after, side, expected):
    """`expected` is a severity, or "breaking, with no example" where none can exist."""
    before, after = wrap(before), wrap(after)
    result = schema_diff(before, after, side)
    assert result.severity == expected.partition(",")[0], (side, [each.to_json() for each in result.changes])
    assert examples(result) or expected != "breaking", side
    assert all(proves(example, before, after, side) for example in examples(result))
