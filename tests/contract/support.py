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
