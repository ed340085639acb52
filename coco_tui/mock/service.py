"""Answers clients from a recording."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from functools import partial
from itertools import islice

from coco_tui.capture.exchanges import as_call
from coco_tui.client.calls import CALL_TOOL, OPERATIONS, READ_RESOURCE, Call
from coco_tui.client.request_metadata import CLIENT_INFO
from coco_tui.client.responder import ELICITATION
from coco_tui.contract.snapshot import by_key
from coco_tui.contract.values import ABSENT, Difference
from coco_tui.mock.faults import Faults
from coco_tui.mock.generated import ResultGenerator
from coco_tui.mock.playback import Playback
from coco_tui.mock.recording import Recording
from coco_tui.mock.skills import MockSkills
from coco_tui.protocol import events, frames, revisions
from coco_tui.protocol.frames import LOG_LEVELS, META_PREFIX
from coco_tui.protocol.primitives import EVENTS, PRIMITIVES, SKILLS, TOOLS, Primitive, listed_by
from coco_tui.schema.values import brief
from coco_tui.serving import error_compat, revision_compat
from coco_tui.serving.relay import CallRelay
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.serving.service import Service, method_not_found, refuse_cursor
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps, format_path
from coco_tui.util.text import clip

_MAX_CLIENTS = 10_000
_SHOWN_DIFFERENCES = 3
_SET_LEVEL = "logging/setLevel"
# These need no recording, since an empty answer is a true one.
_EMPTY_RESULTS: dict[str, JsonObject] = {
    _SET_LEVEL: {},
    "resources/subscribe": {},
    "resources/unsubscribe": {},
    "completion/complete": {"completion": {"values": []}},
}


class MockService(Service):
    """Serves a recording's lists and answers. Each client has its own place in it."""

    noun = "mock"

    def __init__(self, recording: Recording, faults: Faults, warn: Callable[[str], None]) -> None:
        super().__init__(warn)
        self._recording, self._faults = recording, faults
        fallback = {**CLIENT_INFO, "name": "coco-mock"}
        self.server_info = fallback | recording.server.server_info
        self.capabilities = _capabilities(recording)
        self.instructions = recording.server.instructions
        # By list, the newest entry of each name or URI.
        self.entries = {
            name: {key: same[0] for each in versions for key, same in by_key(name, each.entries).items()}
            for name, versions in recording.lists.items()
        }
        self._generator = ResultGenerator(self.entries)
        self._skills = MockSkills(self.entries.get(SKILLS.name, {}))
        self._relay = CallRelay()
        # The least recently used first.
        self._playbacks: OrderedDict[Hashable, Playback] = OrderedDict()
        called = recording.calls.by_name.get(CALL_TOOL, {})
        faults.check_patterns([*self.entries.get(TOOLS.name, {}), *filter(None, called)])

    def close(self) -> None:
        self._relay.close()

    def input_schema(self, kind: str, name: str) -> Json:
        return self.entries.get(kind, {}).get(name, {}).get("inputSchema")

    async def answer(self, method: str, request: ClientRequest) -> JsonObject:
        params, playback = request.params, self._playback(request.owner)
        level = as_object(params.get("_meta")).get(f"{META_PREFIX}logLevel")
        if level is not None and revisions.is_modern(request.revision):
            _known_level(level)
        if primitive := listed_by(method):
            return self._list(primitive, request, playback)
        if method in events.REQUESTS and EVENTS.name in self.entries:
            from coco_tui.mock.events import MockEvents

            return await MockEvents(self._recording, self.entries[EVENTS.name], self.warn).answer(
                method, request
            )
        call = as_call(method, params)
        if method in OPERATIONS and (call.name is None or not isinstance(call.arguments, dict | None)):
            needed = "a uri" if method == READ_RESOURCE else "a name, and its arguments as an object"
            raise RpcError(frames.INVALID_PARAMS, f"{method} needs {needed}")
        if method == _SET_LEVEL:
            playback.log_level = _known_level(params.get("level"))
        if request.is_retry:
            result = await self._relay.resume(request)
        elif method == CALL_TOOL and (failed := await self._faults.inject(call.name or "")):
            result = failed
        else:
            result = await self._run(call, request, playback)
        is_complete = isinstance(result, dict) and "inputRequests" not in result
        if method == READ_RESOURCE and is_complete:
            return revision_compat.with_cache_hints(result, request.revision)
        return result

    def _playback(self, owner: Hashable) -> Playback:
        if owner not in self._playbacks:
            self._playbacks[owner] = Playback(self, self._relay)
            if len(self._playbacks) > _MAX_CLIENTS:
                self._playbacks.popitem(last=False)
        self._playbacks.move_to_end(owner)
        return self._playbacks[owner]

    def _list(self, primitive: Primitive, request: ClientRequest, playback: Playback) -> JsonObject:
        refuse_cursor(request)
        entries: list[Json] = []
        if versions := self._recording.lists.get(primitive.name):
            _, recorded_in, entries = playback.current_list(versions)
            if primitive is TOOLS and recorded_in == request.revision:
                entries = list(map(_without_task_support, entries))
            elif primitive is TOOLS:
                tools = (each for each in entries if isinstance(each, dict))
                entries = [revision_compat.convert_tool(each, request.revision) for each in tools]
        return revision_compat.with_cache_hints({primitive.name: entries}, request.revision)

    def _run(self, call: Call, request: ClientRequest, playback: Playback) -> Awaitable[JsonObject]:
        result = partial(self._result, call, request, playback)
        if revisions.is_modern(request.revision):
            elicit = partial(self._relay.answer, "", ELICITATION)
            result = partial(error_compat.call_with_modern_errors, result, elicit)
        return self._relay.run(request, "", lambda _: result())

    async def _result(self, call: Call, request: ClientRequest, playback: Playback) -> Json:
        kind = self._recording.kind
        if recorded := self._recording.calls.find(call):
            return await playback.play(recorded, call, needs_reply=kind == "capture")
        if found := self._skills.result(call.method, request.params, makes_up_files=kind == "snapshot"):
            return revision_compat.with_cache_hints(found, request.revision)
        if call.method in _EMPTY_RESULTS:
            return _EMPTY_RESULTS[call.method]
        if kind == "snapshot" and call.method in OPERATIONS:
            result = self._generator.result(call, request.revision)
            is_tool = call.method == CALL_TOOL
            return revision_compat.convert_call_result(result, request.revision) if is_tool else result
        if call.method not in (*OPERATIONS, *self._recording.calls.by_name):
            raise method_not_found(call.method, request, f"The {kind} has no such request.")
        raise self._unknown_call_error(call)

    def _unknown_call_error(self, call: Call) -> RpcError:
        problem = f"The {self._recording.kind} has no such call of {clip(call.name or call.method, 200)}."
        code = frames.RESOURCE_NOT_FOUND if call.method == READ_RESOURCE else frames.INVALID_PARAMS
        if not (nearest := self._recording.calls.nearest(call)):
            self.warn(problem := f"{problem} It has no {call.method} at all.")
            return RpcError(code, problem)
        arguments = f" {clip(dumps(nearest.arguments), 300)}" if nearest.arguments else ""
        problem += f" The nearest is {clip(nearest.name or call.method, 200)}{arguments}."
        found = list(islice(nearest.differences(call), _SHOWN_DIFFERENCES))
        # The given values stay out of stderr, since they may be the secrets that the file has masked.
        paths = ", ".join(format_path(each.path) for each in found)
        self.warn(f"{problem} It differs at {paths}." if found else problem)
        params = Call(call.method, nearest.name, nearest.arguments).params
        data = {"nearest": {"method": call.method, "params": params}}
        return RpcError(code, "\n".join([problem, *map(_describe, found)]), data=data)


def _known_level(level: Json) -> str:
    if level not in LOG_LEVELS:
        raise RpcError(frames.INVALID_PARAMS, f"the log level must be one of {', '.join(LOG_LEVELS)}")
    return str(level)


def _without_task_support(tool: Json) -> Json:
    """Return the tool without its offer to run as a task, since tasks are not served."""
    offers_task = as_object(as_object(tool).get("execution")).get("taskSupport") in ("optional", "required")
    return revision_compat.without(tool, "execution") if offers_task else tool


def _describe(difference: Difference) -> str:
    recorded, given = ("nothing" if each is ABSENT else brief(each, 80) for each in difference[1:])
    return f"{format_path(difference.path)}: recorded {recorded}, given {given}"


def _capabilities(recording: Recording) -> JsonObject:
    """Return the recorded capabilities without tasks, and with one for each list that is served."""
    capabilities = revision_compat.without(recording.server.capabilities or {}, "tasks", "extensions")
    extensions = as_object(as_object(recording.server.capabilities).get("extensions"))
    if extensions := revision_compat.without(extensions, f"{META_PREFIX}tasks"):
        capabilities["extensions"] = extensions
    for primitive in map(PRIMITIVES.__getitem__, recording.lists):
        if not primitive.is_declared(capabilities):
            offers = capabilities.setdefault("extensions", {}) if primitive.is_extension else capabilities
            offers[primitive.capability] = {}
    return capabilities
