"""Builds a reply for a collection's call that has no saved result, from what it expects and captures."""

from contextlib import suppress
from math import ceil, floor

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.collections.captures import Captures
from coco_tui.collections.expectations import document_of, kind_of
from coco_tui.collections.variables import expand, variables_in
from coco_tui.contract.sample_values import sample_value
from coco_tui.contract.values import ABSENT
from coco_tui.errors import CocoError
from coco_tui.mock.generated import placeholder_result
from coco_tui.protocol import frames
from coco_tui.store.collections import SavedCall
from coco_tui.util.json_paths import TEXT_JSON, ParsedTexts, parse_path
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, dumps

_MOST_ITEMS = 1000
# Tests that fix more of a value come later, and so replace what the others gave.
_ORDER = ("exists", "type", "count", "lessThan", "greaterThan", "matches", "contains", "equals")


def reply_for(saved: SavedCall, captures: Captures) -> JsonObject | None:
    """Return the saved reply or a built one, and add what the call captures from it to `captures`."""
    reply = saved.expected
    if not reply and (saved.expect or saved.capture):
        reply = _built_reply(saved, captures.values)
    with suppress(CocoError):
        for name, _, value in captures.select(saved, document_of(reply or {}), ParsedTexts()):
            captures.values[name] = value
    return reply


def _built_reply(saved: SavedCall, captured: JsonObject) -> JsonObject:
    wanted = [(0, *_value_to_capture(name, capture)) for name, capture in saved.capture.items()]
    for expectation in saved.expect:
        test = kind_of(expectation)
        # A value from the environment may be a secret, which must not be served.
        if not expectation.get("not") and captured.keys() >= set(variables_in(expectation[test])):
            value = _passing_value(test, expand(expectation[test], captured))
            wanted.append((_ORDER.index(test), expectation["path"], value))
    placed = [(len(steps), rank, steps, value) for rank, path, value in wanted if (steps := _steps(path))]
    built: Json = {}
    for _, _, steps, value in sorted(placed, key=lambda each: each[:2]):
        built = built if value is ABSENT else _with_value(built, steps, value)
    if "error" in built:
        return {
            "error": {"code": frames.INTERNAL_ERROR, "message": "A mock error."} | as_object(built["error"])
        }
    for member, base in (("content", {"type": "text"}), ("contents", {"uri": saved.target})):
        if member in built:
            built[member] = [_text_block(base | as_object(each)) for each in as_list(built[member])]
    if saved.method == CALL_TOOL and "structuredContent" in built:
        built.setdefault("content", [{"type": "text", "text": dumps(built["structuredContent"])}])
    return {"result": placeholder_result(Call(saved.method, saved.target)) | built}


def _value_to_capture(name: str, capture: Json) -> tuple[str, Json]:
    """Return a capture's path, and a value that it would find there."""
    if isinstance(capture, str):
        return capture, name
    # A digit comes first, since the capture may want a number.
    return capture["path"], sample_value({"type": "string", "pattern": capture["pattern"], "examples": ["1"]})


def _passing_value(test: str, operand: Json) -> Json:
    """Return a value that passes the test, or ABSENT."""
    is_number = type(operand) is int or (isinstance(operand, float) and abs(operand) < 2**63)
    match test:
        case "equals" | "contains":
            return operand if test == "equals" or isinstance(operand, str | list | dict) else [operand]
        case "exists" if operand:
            return "value"
        case "type":
            return sample_value({"type": operand})
        case "matches":
            return sample_value({"type": "string", "pattern": operand})
        case "count" if is_number and operand <= _MOST_ITEMS:
            return [{}] * int(operand)
        case "greaterThan" if is_number:
            return floor(operand) + 1
        case "lessThan" if is_number:
            return ceil(operand) - 1
    return ABSENT


def _steps(path: str) -> list[Json]:
    """Return the names and indexes of a path to one place, or none for any other path."""
    if variables_in(path) or not (query := parse_path(path)).is_singular:
        return []
    steps: list[Json] = [segment.selectors[0] for segment in query.segments]
    is_usable = steps and isinstance(steps[0], str)
    return steps if is_usable and all(isinstance(s, str) or abs(s) < _MOST_ITEMS for s in steps) else []


def _with_value(parent: Json, steps: list[Json], value: Json) -> Json:
    if not steps:
        return value
    step, *rest = steps
    if isinstance(step, str):
        return as_object(parent) | {step: _with_value(as_object(parent).get(step), rest, value)}
    items = list(as_list(parent))
    items += [{}] * (max(step + 1, -step) - len(items))
    items[step] = _with_value(items[step], rest, value)
    return items


def _text_block(block: JsonObject) -> JsonObject:
    if block.get("type", "text") != "text":
        return block
    text = dumps(block.pop(TEXT_JSON)) if TEXT_JSON in block else block.get("text", "")
    return block | {"text": text}
