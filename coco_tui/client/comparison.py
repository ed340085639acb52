"""Decides whether two answers of a server are the same, whatever era and spelling they came in."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from coco_tui.client.calls import READ_RESOURCE
from coco_tui.contract.masks import MASK, fits
from coco_tui.contract.values import ABSENT, Comparison, Difference, differences, first_of, same
from coco_tui.protocol import frames
from coco_tui.protocol.primitives import listed_by
from coco_tui.util.json_paths import TEXT_JSON, parse_loose_path, prune
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, JsonPath, as_object, as_text, loads

_ENVELOPE = ("_meta", "resultType", "ttlMs", "cacheScope")
_BLOCKS = ("content", "contents", "messages", "resource")
# These stand for a value whose content does not count. Reports show the value itself.
_CURSOR, _REPEATED = object(), object()


def compare_answers(
    method: str,
    before: JsonObject,
    after: JsonObject,
    ignore: Sequence[str] = (),
    *,
    are_both_stored: bool = False,
    is_whole: bool = False,
) -> Comparison:
    """Compare a stored answer with another one. Each is `{"result": …}` or `{"error": …}`.

    JSON in a text is compared as JSON, and a listing by the names of its entries. A mask in `before`
    matches any text, as does one in `after` if `are_both_stored`. Paths begin inside the result, or with
    `$.error`. With `is_whole` they begin with `$.result`, and other members, such as `params`, count too.
    """
    if same(before, after):
        return Comparison([], False)
    # A text that repeats the structured content would repeat its differences, and escape `ignore`.
    is_repeated = _repeats_structured(before) and _repeats_structured(after)
    old, new = _substance(method, before, is_repeated), _substance(method, after, is_repeated)
    if not is_whole:
        before, after, old, new = (each.get("result", each) for each in (before, after, old, new))
    ignored = list(map(parse_loose_path, ignore))
    old, new = prune(old, ignored), prune(new, ignored)
    found = (
        Difference(_reported(path), _as_written(before, path, was), _as_written(after, path, now))
        for path, was, now in differences(old, new)
    )
    return first_of(each for each in found if not _is_masked_match(each.before, each.after, are_both_stored))


def without_envelope(answer: JsonObject) -> JsonObject:
    """Return the answer without the members of its result that only one era has."""
    if not isinstance(result := answer.get("result"), dict):
        return answer
    kept = {name: value for name, value in result.items() if name not in _ENVELOPE}
    if kept.get("isError") is False:
        del kept["isError"]
    return answer | {"result": kept}


def _substance(method: str, answer: JsonObject, is_repeated: bool) -> JsonObject:
    """Return the answer in a form in which equal meaning is equal JSON."""
    answer = without_envelope(answer)
    if as_text(as_object(answer.get("params")).get("cursor")):
        answer = answer | {"params": answer["params"] | {"cursor": _CURSOR}}
    if method == READ_RESOURCE and as_object(answer.get("error")).get("code") == frames.RESOURCE_NOT_FOUND:
        return answer | {"error": answer["error"] | {"code": frames.INVALID_PARAMS}}
    if not isinstance(result := answer.get("result"), dict):
        return answer
    result = _opened(result, result["structuredContent"] if is_repeated else ABSENT)
    if result.pop("nextCursor", None):
        result["nextCursor"] = _CURSOR
    if (primitive := listed_by(method)) and primitive.name in result:
        result[primitive.name] = _by_name(result[primitive.name], primitive.key)
    return answer | {"result": result}


def _by_name(entries: Json, key: str) -> Json:
    """Turn a list into an object by each entry's name. A name that a faulty server repeats is numbered."""
    if not isinstance(entries, list):
        return entries
    named, uses = {}, Counter[str]()
    for entry in entries:
        name = as_text(as_object(entry).get(key))
        while (label := f"{name} ({uses[name] + 1})" if uses[name] else name) in named:
            uses[name] += 1
        has_arguments = "arguments" in as_object(entry)
        named[label] = entry | {"arguments": _by_name(entry["arguments"], "name")} if has_arguments else entry
    return named


def _parsed(text: Json) -> Json:
    """Return the object or array that a text spells, or else the text itself."""
    if as_text(text).lstrip().startswith(("{", "[")):
        with suppress(JsonError):
            return loads(text)
    return text


def _repeats_structured(answer: JsonObject) -> bool:
    result = as_object(answer.get("result"))
    structured, blocks = result.get("structuredContent"), result.get("content")
    return (
        isinstance(structured, dict | list)
        and isinstance(blocks, list)
        and any(same(_parsed(as_object(block).get("text")), structured) for block in blocks)
    )


def _opened(block: Json, structured: Json) -> Json:
    """Parse the JSON in each text block, so that spacing does not count and a path can reach into it."""
    if isinstance(block, list):
        return [_opened(each, structured) for each in block]
    if not isinstance(block, dict):
        return block
    opened = {
        name: _opened(value, structured) if name in _BLOCKS else value
        for name, value in block.items()
        if name != "_meta"
    }
    if "text" in block:
        value = _parsed(block["text"])
        opened["text"] = _REPEATED if same(value, structured) else value
    return opened


def _reported(path: JsonPath) -> JsonPath:
    """Return the path that a query takes to the same place, which enters a text's JSON through `json`."""
    for index, step in enumerate(path[:-1]):
        if step == "text":
            return (*path[:index], TEXT_JSON, *path[index + 1 :])
        if isinstance(step, str) and step not in (*_BLOCKS, "result"):
            break
    return path


def _as_written(document: Json, path: JsonPath, compared: Json) -> Json:
    """Return the document's own value at the path, or `compared` where the path is not the document's."""
    if compared is ABSENT:
        return ABSENT
    for step in path:
        is_on_path = isinstance(document, dict if isinstance(step, str) else list)
        if not is_on_path:
            return compared
        document = document[step]
    return document


def _is_masked_match(before: Json, after: Json, are_both_stored: bool) -> bool:
    """Return whether two values are texts that differ at most in what a mask hides."""
    if not (isinstance(before, str) and isinstance(after, str)):
        return False
    if fits(before, after) or (are_both_stored and fits(after, before)):
        return True
    # Masking may have respaced the JSON in a string.
    has_mask = MASK in before or (are_both_stored and MASK in after)
    if not has_mask or isinstance(old := _parsed(before), str) or isinstance(new := _parsed(after), str):
        return False
    return all(_is_masked_match(was, now, are_both_stored) for _, was, now in differences(old, new))
