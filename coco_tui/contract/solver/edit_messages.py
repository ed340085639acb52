"""Describes an edit to one keyword in words."""

from coco_tui.contract.solver.rules import KINDS
from coco_tui.contract.values import ABSENT, change_kind, same
from coco_tui.schema.refs import subschemas
from coco_tui.schema.values import brief, identity, list_briefly
from coco_tui.util.jsonvalue import Json, as_object, as_text


def describe(keyword: str, before: Json, after: Json) -> str:
    if same(before, after):
        return f"a definition used by {keyword} changed"
    if keyword == "enum" and isinstance(before, list) and isinstance(after, list):
        parts = [_enum_difference("lost", before, after), _enum_difference("gained", after, before)]
        return "enum " + (" and ".join(filter(None, parts)) or "reordered")
    if keyword == "description" or isinstance(before, dict | list) or isinstance(after, dict | list):
        return f"{keyword} {change_kind(before, after)}"
    if before is ABSENT or after is ABSENT:
        return f"{keyword} {brief(after if before is ABSENT else before)} {change_kind(before, after)}"
    return f"{keyword} went from {brief(before)} to {brief(after)}"


def _enum_difference(word: str, values: list[Json], others: list[Json]) -> str:
    kept = set(map(identity, others))
    missing = [value for value in values if identity(value) not in kept]
    return f"{word} {list_briefly(missing)}" if missing else ""


def type_names(kinds: list[str]) -> list[str]:
    if len(kinds) == len(KINDS):
        return ["anything"]
    return [kind for kind in kinds if kind != "integer" or "number" not in kinds] or ["nothing"]


def descriptions(keyword: str, value: Json) -> set[str]:
    """Return every description within a keyword's value."""
    return {as_text(as_object(schema).get("description")) for _, schema in subschemas({keyword: value})} - {
        ""
    }
