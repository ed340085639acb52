"""Finds the arguments that fetch the page after a tool's result."""

from coco_tui.client.calls import Outcome, Status
from coco_tui.schema.shapes import Kind, Shape, ShapeBuilder
from coco_tui.schema.typed_arguments import with_value
from coco_tui.schema.value_builder import ABSENT
from coco_tui.tui.form.recent_values import result_data
from coco_tui.tui.form.value_fit import converted, words_of
from coco_tui.util.jsonvalue import Json, JsonPath, as_object

_DEEPEST = 4
_MOST_MEMBERS = 200
_FORWARD = {"next", "end", "after", "continuation", "continue"}
_OPAQUE = {"cursor", "token", "marker", "after", "continuation", "continue", "bookmark"}
_COUNTED = {"page", "offset", "skip"}
_FILLERS = {"pagination", "paging", "start", "starting", "number", "num", "scroll"}
# Names such as `hasMore`, as `words_of` splits them. It drops each word's final "s".
_MORE = {("ha", "more"), ("ha", "next"), ("ha", "next", "page"), ("more",)}


def next_page_arguments(schema: Json, outcome: Outcome) -> Json:
    """Return the call's arguments with the result's cursor, or None if there is no further page."""
    if outcome.status is not Status.OK:
        return None
    result, sent = as_object(outcome.result), as_object(outcome.call.arguments)
    beside = {key: value for key, value in result.items() if key != "structuredContent"}
    data = result_data(result)
    # A list of rows has no cursor, but the last of several texts may.
    data = (
        data[-1]
        if isinstance(data, list) and data and len(data) <= len(beside.get("content") or "")
        else data
    )
    members = [*_members(data), *_members(beside)]
    if any(words_of(key) in _MORE and value is False for key, value in members):
        return None
    cursors = [(key, value) for key, value in members if _kind(key) and _leads_on(key)]
    cursors.sort(key=lambda cursor: not _FORWARD.intersection(words_of(cursor[0])))
    fields = _cursor_fields(ShapeBuilder(schema).root, ())
    for key, value in cursors:
        for path, shape in sorted(fields, key=lambda field: words_of(str(field[0][-1])) != words_of(key)):
            if isinstance(value, dict | list | bool) or _kind(key) not in (_kind(str(path[-1])), "any"):
                continue
            if value in (None, ""):
                return None
            if (cursor := converted(shape, value)) is not ABSENT:
                arguments = with_value(sent, path, cursor)
                return None if arguments == sent else arguments
    return None


def _kind(name: str) -> str:
    """Say what a name pages by: a cursor, a page or an offset. Other names give an empty string."""
    words = set(words_of(name))
    if not words <= _FORWARD | _OPAQUE | _COUNTED | _FILLERS or words == {"token"}:
        return ""
    if words == {"next"}:
        return "any"
    return (
        "cursor" if words & _OPAQUE else "page" if "page" in words else "offset" if words & _COUNTED else ""
    )


def _leads_on(key: str) -> bool:
    """Whether a result's member names the next page. A bare `page` or `offset` names the current one."""
    words = set(words_of(key))
    return bool(words & _FORWARD) or (_kind(key) == "cursor" and "start" not in words)


def _members(value: Json) -> list[tuple[str, Json]]:
    found: list[tuple[str, Json]] = []
    level = [value]
    for _ in range(_DEEPEST):
        members = [each for holder in level for each in as_object(holder).items()][:_MOST_MEMBERS]
        found += members
        level = [member for _, member in members]
    return found


def _cursor_fields(shape: Shape, path: JsonPath) -> list[tuple[JsonPath, Shape]]:
    found = [((*path, name), each) for name, each in shape.properties.items() if _kind(name)]
    for name, each in () if path else shape.properties.items():
        found += _cursor_fields(each, (name,)) if each.kind is Kind.OBJECT else []
    return found
