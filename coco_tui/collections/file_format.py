"""Reads and writes collection files, which people commit and edit."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE
from coco_tui.client.sources import SAVED_SERVER
from coco_tui.collections.saved_calls import numbered, without_secrets
from coco_tui.collections.servers import SETTINGS
from coco_tui.config.server_spec import is_url
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection, SavedCall
from coco_tui.util import files
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps
from coco_tui.util.text import sanitize_block

_VERSION = 1
_VERSION_KEY = "cocoCollection"
_METHODS = {"tool": CALL_TOOL, "resource": READ_RESOURCE, "prompt": GET_PROMPT}
_KINDS = {method: kind for kind, method in _METHODS.items()}

_TOP = {_VERSION_KEY: object, "name": str, "server": object, "calls": list}
_CALL = {
    "name": str,
    "server": object,
    "arguments": object,
    "ignore": list,
    "result": object,
    "error": object,
}
_SERVER = {"source": str} | dict.fromkeys(SETTINGS, str) | {"env": dict, "headers": dict}
_TYPE_NAMES: dict[type, str] = {str: "a string", list: "an array", dict: "an object"}


def to_json(collection: Collection) -> JsonObject:
    """Return the file's JSON. The first call's server is the default, and other calls name any other."""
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
            **({"ignore": list(call.ignore)} if call.ignore else {}),
            **(call.expected or {}),
        }
        for call in collection.calls
    ]
    return {_VERSION_KEY: _VERSION, "name": collection.name, **_server_member(common), "calls": calls}


def to_bytes(collection: Collection) -> bytes:
    return sanitize_block(dumps(to_json(collection), indent=2)).encode() + b"\n"


def read(path: Path) -> Collection:
    """Read and validate a collection file, without starting a server or reading a variable."""
    document = files.read_json(path)
    try:
        return _collection(document, path.stem)
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint or "Correct the file.") from None


def _server_member(server: JsonObject) -> JsonObject:
    return {"server": server if len(server) > 1 else server["source"]} if server else {}


def _collection(document: Json, default_name: str) -> Collection:
    version = as_object(document).get(_VERSION_KEY)
    if version is None:
        raise CocoError(
            "this is not a collection", f'A collection begins with {{"{_VERSION_KEY}": {_VERSION},'
        )
    if not isinstance(version, int | float):
        raise CocoError(f"$.{_VERSION_KEY} must be a number")
    if version != _VERSION:
        raise CocoError(f"its format is {dumps(version)}, and this Coco reads {_VERSION}", "Upgrade Coco.")
    _check_members(document, "$", _TOP, "calls")
    common = _server(document["server"], "$.server") if "server" in document else {}
    entries = document["calls"]
    calls = [_call(entry, f"$.calls[{index}]", common) for index, entry in enumerate(entries)]
    return Collection(document.get("name", default_name), list(_uniquely_named(calls, entries)))


def _uniquely_named(calls: list[SavedCall], entries: list[JsonObject]) -> Iterator[SavedCall]:
    """Name each unnamed call after its target, with a number where that name is taken."""
    taken: set[str] = set()
    for index, entry in enumerate(entries):
        if entry.get("name") in taken:
            raise CocoError(
                f"$.calls[{index}] repeats the name {entry['name']!r}", 'Give each call its own "name".'
            )
        if "name" in entry:
            taken.add(entry["name"])
    candidates = {call.target: numbered(call.target) for call in calls}
    for call, entry in zip(calls, entries, strict=True):
        if "name" not in entry:
            call = call._replace(name=next(name for name in candidates[call.target] if name not in taken))
            taken.add(call.name)
        yield call


def _call(entry: Json, place: str, common: JsonObject) -> SavedCall:
    _check_members(entry, place, _CALL | dict.fromkeys(_METHODS, str))
    kinds = [kind for kind in _METHODS if kind in entry]
    if len(kinds) != 1:
        raise CocoError(f"{place} needs exactly one of {', '.join(_METHODS)}")
    if "result" in entry and "error" in entry:
        raise CocoError(f"{place} has both a result and an error")
    if "resource" in entry and entry.get("arguments"):
        raise CocoError(f"{place} has arguments, which a resource does not take", "Write them into its URI.")
    for path in entry.get("ignore", ()):
        parse_loose_path(_require_type(path, f"each of {place}.ignore", str))
    target = entry[kinds[0]]
    return SavedCall(
        entry.get("name", target),
        _METHODS[kinds[0]],
        target,
        entry.get("arguments"),
        _server(entry["server"], f"{place}.server") if "server" in entry else common,
        {key: entry[key] for key in ("result", "error") if key in entry} or None,
        entry.get("ignore", ()),
    )


def _server(value: Json, place: str) -> JsonObject:
    server: JsonObject = {"source": value} if isinstance(value, str) else value
    _check_members(server, place, _SERVER, "source")
    if not (server["source"].startswith(("stdio:", SAVED_SERVER, "${")) or is_url(server["source"])):
        raise CocoError(f"{place} is not a source", "Write stdio:COMMAND, an http(s):// URL or server:NAME.")
    if server.get("transport", "http") not in ("http", "sse"):
        raise CocoError(f"{place}.transport must be http or sse")
    for key in ("env", "headers"):
        for name, text in server.get(key, {}).items():
            _require_type(text, f"{place}.{key}.{name}", str)
    return server


def _check_members(value: Json, place: str, members: Mapping[str, type], required: str = "") -> None:
    """Check an object's members. An unknown one is refused, since a misspelt `result` would go unnoticed."""
    for name, member in _require_type(value, place, dict).items():
        if name not in members:
            raise CocoError(f"{place} has the unknown member {name!r}", f"Use {', '.join(members)}.")
        _require_type(member, f"{place}.{name}", members[name])
    if required and required not in value:
        raise CocoError(f"{place} lacks {required!r}")


def _require_type(value: Json, place: str, kind: type) -> Json:
    if not isinstance(value, kind):
        raise CocoError(f"{place} must be {_TYPE_NAMES[kind]}")
    return value
