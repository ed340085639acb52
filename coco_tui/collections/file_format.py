"""Reads and writes collection files, which people commit and edit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE
from coco_tui.collections.file_checks import KINDS, VERSION_KEY, Mistake, check_document
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection, SavedCall, numbered
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps, loads_commented, parse_json
from coco_tui.util.text import sanitize_block

_VERSION = 1
_METHODS = dict(zip(KINDS, (CALL_TOOL, READ_RESOURCE, GET_PROMPT), strict=True))
_KINDS = {method: kind for kind, method in _METHODS.items()}
# The members that a call may leave out: each one's name in the file, and in SavedCall.
_OPTIONAL = {
    "answers": "answers",
    "capture": "capture",
    "expect": "expect",
    "maxMs": "max_ms",
    "retry": "retry",
    "ignore": "ignore",
}
_ANSWER = ("result", "error")


def to_json(collection: Collection) -> JsonObject:
    """Return the file's JSON. The first call's server is the default, and other calls name any other."""
    from coco_tui.collections.saved_calls import without_secrets

    collection = without_secrets(collection)
    common = collection.calls[0].server if collection.calls else {}
    if not all(call.server for call in collection.calls):
        common = {}
    calls = [
        {
            "name": call.name,
            **(_server_member(call.server) if call.server != common else {}),
            _KINDS[call.method]: call.target,
            **({} if call.arguments is None else {"arguments": call.arguments}),
            **{key: _plain(value) for key, name in _OPTIONAL.items() if (value := getattr(call, name))},
            **(call.expected or {}),
        }
        for call in collection.calls
    ]
    return {VERSION_KEY: _VERSION, "name": collection.name, **_server_member(common), "calls": calls}


def to_bytes(collection: Collection) -> bytes:
    return sanitize_block(dumps(to_json(collection), indent=2)).encode() + b"\n"


def read(path: Path) -> Collection:
    """Read and validate a collection file, without starting a server or reading a variable."""
    return _parse(path, files.read_text(path))


def save_results(path: Path, calls: Sequence[SavedCall]) -> None:
    """Put these calls' results into their file, and change nothing else in it: no comment, and no space."""
    from coco_tui.util.json_layout import JsonLayout

    # Read again, since its author may have edited it during the run.
    text = files.read_text(path, is_exact=True)
    current, document = _parse(path, text).calls, loads_commented(text)
    written = {call.name: index for index, call in enumerate(current)}
    for call in calls:
        index = written.get(call.name)
        if index is None or current[index]._replace(expected=call.expected) != call:
            raise CocoError(f"{call.name} changed in {path} during the run", "Run it again.")
        entry = document["calls"][index]
        for key in _ANSWER:
            entry.pop(key, None)
        entry |= call.expected or {}
    files.write_atomically(path, [JsonLayout(text).rewritten(document).encode()])


def _plain(value: Json) -> Json:
    return list(value) if isinstance(value, tuple) else value


def _server_member(server: JsonObject) -> JsonObject:
    return {"server": server if len(server) > 1 else server["source"]} if server else {}


def _parse(path: Path, text: str) -> Collection:
    document = parse_json(path, text)
    try:
        _check_version(as_object(document).get(VERSION_KEY))
        check_document(document)
        _check_repeats(text, document)
    except CocoError as error:
        from coco_tui.util.json_layout import JsonLayout

        line = f":{JsonLayout(text).line_of(error.location)}" if isinstance(error, Mistake) else ""
        raise CocoError(f"{path}{line}: {error.message}", error.hint or "Correct the file.") from None
    common, entries = _server(document, {}), document["calls"]
    calls = [_call(entry, common) for entry in entries]
    return Collection(document.get("name", path.stem), list(_uniquely_named(calls, entries)))


def _check_version(version: Json) -> None:
    if version is None:
        raise CocoError(
            "this is not a collection", f'A collection begins with {{"{VERSION_KEY}": {_VERSION},'
        )
    if not isinstance(version, int | float) or isinstance(version, bool):
        raise Mistake((VERSION_KEY,), "must be a number")
    if version != _VERSION:
        raise CocoError(f"its format is {dumps(version)}, and this Coco reads {_VERSION}", "Upgrade Coco.")


def _check_repeats(text: str, document: Json) -> None:
    """Refuse a repeated name in `expect` or `capture`, where it would drop a test without a word."""
    # As many colons as the parsed document has rule a repeat out, without the slow parse.
    if text.count(":") == dumps(document).count(":"):
        return
    from coco_tui.util.json_layout import JsonLayout

    for location in JsonLayout(text).repeated_names():
        if location[2:3] in (("expect",), ("capture",)):
            raise Mistake(location, "is there twice", "Merge the two, or remove one.")


def _uniquely_named(calls: list[SavedCall], entries: list[JsonObject]) -> Iterator[SavedCall]:
    """Name each unnamed call after its target, with a number where that name is taken."""
    taken = {entry["name"] for entry in entries if "name" in entry}
    candidates = {target: numbered(target) for target in {call.target for call in calls}}
    for call, entry in zip(calls, entries, strict=True):
        if "name" not in entry:
            call = call._replace(name=next(name for name in candidates[call.target] if name not in taken))
            taken.add(call.name)
        yield call


def _call(entry: JsonObject, common: JsonObject) -> SavedCall:
    kind = next(filter(entry.__contains__, KINDS))
    return SavedCall(
        entry["name" if "name" in entry else kind],
        _METHODS[kind],
        entry[kind],
        entry.get("arguments"),
        _server(entry, common),
        {key: entry[key] for key in _ANSWER if key in entry} or None,
        **{name: entry[key] for key, name in _OPTIONAL.items() if key in entry},
    )


def _server(holder: JsonObject, default: JsonObject) -> JsonObject:
    server: JsonObject | str = holder.get("server", default)
    return {"source": server} if isinstance(server, str) else server
