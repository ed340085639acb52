"""JSON values as JSON Schema sees them: their types, their equality and their size."""

from collections.abc import Hashable

from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import clip

_MAX_NAMED_VALUES = 5


def type_of(value: Json) -> str:
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | float):
        return "integer" if isinstance(value, int) or value.is_integer() else "number"
    if isinstance(value, str):
        return "string"
    if isinstance(value, dict):
        return "object"
    return "null" if value is None else "array"


def identity(value: Json) -> Hashable:
    """Return a key that is equal for equal JSON values: 1 is 1.0 but not true, and key order is ignored."""
    if isinstance(value, dict):
        return frozenset(zip(value, map(identity, value.values()), strict=True))
    if isinstance(value, list):
        return tuple(map(identity, value))
    return (bool, value) if isinstance(value, bool) else value


def count_values(value: Json, at_most: int) -> int:
    """Count this value and those inside it, up to `at_most`."""
    count, pending = 1, [value]
    while pending and count < at_most:
        member = pending.pop()
        if isinstance(member, dict | list):
            count += len(member)
            if count < at_most:
                pending.extend(member.values() if isinstance(member, dict) else member)
    return min(count, at_most)


def brief(value: Json, length: int = 40) -> str:
    """Format the value as short JSON text, at a cost that does not grow with its size."""
    if isinstance(value, str):
        return dumps(clip(value, length))
    if count_values(value, length) == length:
        return "{…}" if isinstance(value, dict) else "[…]"
    return clip(dumps(value), length)


def list_briefly(values: list[Json]) -> str:
    """Name the first few values, and count the rest."""
    more = f" and {len(values) - _MAX_NAMED_VALUES:,} more" if len(values) > _MAX_NAMED_VALUES else ""
    return ", ".join(map(brief, values[:_MAX_NAMED_VALUES])) + more
