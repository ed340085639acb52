"""Reads a capture, a snapshot or a collection as a recording, and infers the lists that the file lacks."""

from pathlib import Path
from typing import Any

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call
from coco_tui.contract.masks import MASK
from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.errors import CocoError
from coco_tui.mock.matching import RecordedCall
from coco_tui.mock.recording import Answer, ListVersion, Recording
from coco_tui.mock.skills import MockSkills
from coco_tui.protocol import events
from coco_tui.protocol.primitives import PRIMITIVES, SKILLS
from coco_tui.schema.values import type_of
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json, JsonObject, as_object
from coco_tui.wire.logfile import is_capture

_KINDS = "Give a file that `capture`, `snapshot --out` or `collections export` wrote."


def read_recording(path: Path) -> Recording:
    recording = _read(path)
    for name, entries in _inferred_lists(recording).items():
        if entries and name not in recording.lists:
            recording.lists[name] = [ListVersion(-1, "", entries)]
    if not (recording.lists or recording.calls.count or recording.server.server_info):
        raise CocoError(f"{path} holds no calls and no lists, so there is nothing to serve", _KINDS)
    return recording


def _read(path: Path) -> Recording:
    if is_capture(path):
        from coco_tui.mock.capture_reader import read_capture

        return read_capture(path)
    document = files.read_json(path)
    if "cocoCollection" in as_object(document):
        return _read_collection(path)
    if as_object(document).keys().isdisjoint(("snapshotVersion", *PRIMITIVES)):
        raise CocoError(f"{path} is not a capture, a snapshot or a collection", _KINDS)
    try:
        snapshot = Snapshot.from_json(document)
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None
    lists = {
        name: [ListVersion(-1, snapshot.revision, each)] for name, each in snapshot.lists.items() if each
    }
    warnings = [f"the snapshot lacks its {name}: {reason}" for name, reason in snapshot.errors.items()]
    if entries := snapshot.lists.get(SKILLS.name):
        skills = MockSkills({uri: same[0] for uri, same in by_key(SKILLS.name, entries).items()})
        lists[SKILLS.name] = [ListVersion(-1, snapshot.revision, list(map(skills.with_mock_files, entries)))]
        warnings.append("a snapshot holds no files, so its skills get made-up ones, with new digests")
    return Recording("snapshot", snapshot, lists, warnings=warnings)


def _read_collection(path: Path) -> Recording:
    from coco_tui.collections import file_format
    from coco_tui.collections.captures import Captures
    from coco_tui.collections.variables import variables_as_masks
    from coco_tui.mock.expected_replies import reply_for

    recording, captures = Recording("collection"), Captures()
    for saved in file_format.read(path).calls:
        answer = Answer()
        if reply := reply_for(saved, captures):
            answer.set_reply(reply)
        recording.calls.add(Call(saved.method, *variables_as_masks([saved.target, saved.arguments])), answer)
    return recording


def _inferred_lists(recording: Recording) -> dict[str, list[Json]]:
    """Return the lists that the recorded calls imply."""

    def named(method: str, *lists: str) -> dict[str, list[RecordedCall[Answer]]]:
        is_needed = any(name not in recording.lists for name in lists)
        found = recording.calls.by_name.get(method, {}) if is_needed else {}
        return {name: calls for name, calls in found.items() if name}

    tools = [
        {"name": name, "inputSchema": {"type": "object", "properties": _properties(calls)}}
        for name, calls in named(CALL_TOOL, "tools").items()
    ]
    prompts = [
        {"name": name, "arguments": [{"name": argument} for argument in _properties(calls)]}
        for name, calls in named(GET_PROMPT, "prompts").items()
    ]
    uris = named(READ_RESOURCE, "resources")
    templates = [_template(uri) for uri in uris if MASK in uri]
    return {
        "tools": tools,
        "resources": [{"uri": uri, "name": uri} for uri in uris if MASK not in uri],
        "resourceTemplates": [{"uriTemplate": each, "name": each} for each in templates],
        "prompts": prompts,
        "events": [
            {
                "name": name,
                "delivery": list(events.DELIVERY.values()),
                "inputSchema": {"type": "object", "properties": _properties(calls)},
                "payloadSchema": {"type": "object"},
            }
            for name, calls in recording.events.by_name.get(events.POLL, {}).items()
        ],
    }


def _properties(calls: list[RecordedCall[Any]]) -> JsonObject:
    """Return a schema for each argument, with a type where every call agrees on one."""
    seen: dict[str, set[str]] = {}
    for call in calls:
        for name, value in as_object(call.arguments).items():
            kind = "any" if value == MASK else type_of(value)
            seen.setdefault(name, set()).add("number" if kind == "integer" else kind)
    return {
        name: {"type": min(kinds)} if len(kinds) == 1 and "any" not in kinds else {}
        for name, kinds in seen.items()
    }


def _template(uri: str) -> str:
    first, *rest = uri.split(MASK)
    return first + "".join(f"{{value{number}}}{text}" for number, text in enumerate(rest, 1))
