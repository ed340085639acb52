"""Compares two answers by what they say, whatever era and spelling they came in."""

import re
from collections.abc import Sequence
from contextlib import suppress

from coco_tui.client.calls import READ_RESOURCE
from coco_tui.contract.values import Comparison, compare, same
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, loads

_ENVELOPE = ("_meta", "resultType", "ttlMs", "cacheScope")
_BLOCKS = ("content", "contents", "messages", "resource")
# The code for a missing resource in the legacy era, and in the modern one.
_MISSING_RESOURCE, _INVALID_PARAMS = -32002, -32602
_STEP = re.compile(r"""(\.\.)|\.?(?:([^.\[\]]+)|\[(?:([0-9]{1,18}|\*)|("(?:[^"\\]|\\.)*")|'([^']*)')\])""")

_ANY, _ANYWHERE = object(), object()
Pattern = tuple[object, ...]


def parse_path(path: str) -> Pattern:
    """`$.a[0]["b.c"]`, where `*` is any one step and `..` any number of them. The `$.` is optional."""
    steps: list[object] = []
    position = int(path.startswith("$"))
    with suppress(JsonError):
        while match := _STEP.match(path, position):
            anywhere, name, index, quoted, single_quoted = match.groups()
            if anywhere or "*" in (name, index):
                steps.append(_ANYWHERE if anywhere else _ANY)
            else:
                steps.append(name or (int(index) if index else loads(quoted) if quoted else single_quoted))
            position = match.end()
    if position < len(path) or not steps or steps[-1] is _ANYWHERE:
        raise CocoError(f"{path!r} is not a path", "Write $.structuredContent.time, $.rows[*].id or $..time.")
    return tuple(steps)


def without_envelope(answer: JsonObject) -> JsonObject:
    if not isinstance(result := answer.get("result"), dict):
        return answer
    kept = {name: value for name, value in result.items() if name not in _ENVELOPE}
    if kept.get("isError") is False:
        del kept["isError"]
    return {"result": kept}


def compare_answers(
    method: str, before: JsonObject, after: JsonObject, ignore: Sequence[str] = ()
) -> Comparison:
    """Each is `{"result": …}` or `{"error": …}`. Paths begin inside the result, or with `$.error`."""
    old, new = _substance(method, before), _substance(method, after)
    for pattern in map(parse_path, ignore):
        old, new = _pruned(old, pattern), _pruned(new, pattern)
    return compare(old, new)


def _substance(method: str, answer: JsonObject) -> Json:
    if "error" in answer:
        if method == READ_RESOURCE and as_object(answer["error"]).get("code") == _MISSING_RESOURCE:
            return {"error": answer["error"] | {"code": _INVALID_PARAMS}}
        return answer
    result = without_envelope(answer)["result"]
    return _opened(result, as_object(result).get("structuredContent"))


def _opened(block: Json, structured: Json) -> Json:
    """JSON inside a text is compared as JSON, so that a path can reach into it."""
    if isinstance(block, list):
        return [_opened(each, structured) for each in block]
    if not isinstance(block, dict):
        return block
    opened = {
        name: _opened(value, structured) if name in _BLOCKS else value
        for name, value in block.items()
        if name != "_meta"
    }
    if as_text(block.get("text")).lstrip().startswith(("{", "[")):
        with suppress(JsonError):
            value = loads(block["text"])
            opened["text"] = "(the structured content)" if same(value, structured) else value
    return opened


def _pruned(value: Json, pattern: Pattern) -> Json:
    if not isinstance(value, dict | list):
        return value
    step, rest = pattern[0], pattern[1:]
    if step is _ANYWHERE:
        value, step, rest = _pruned(value, rest), _ANY, pattern
    kept = {
        key: _pruned(member, rest) if step in (_ANY, key) else member
        for key, member in (value.items() if isinstance(value, dict) else enumerate(value))
        if rest or step not in (_ANY, key)
    }
    if isinstance(value, dict):
        return kept
    # An ignored item keeps its place, so that the others keep their paths.
    return [kept.get(index) for index in range(len(value))] if kept else []
