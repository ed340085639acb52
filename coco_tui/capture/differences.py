"""How two payloads differ, in words."""

from collections.abc import Iterator

from coco_tui.contract.values import ABSENT, Comparison
from coco_tui.jsonvalue import Json, dumps, format_path
from coco_tui.text import clip

_SHOWN = 10


def describe(comparison: Comparison) -> Iterator[str]:
    for each in comparison.differences[:_SHOWN]:
        yield f"{format_path(each.path)}: {_brief(each.before)} → {_brief(each.after)}"
    if (more := len(comparison.differences) - _SHOWN) > 0:
        yield f"and {more}{'+' * comparison.truncated} more"


def _brief(value: Json) -> str:
    return "(absent)" if value is ABSENT else clip(dumps(value), 100)
