"""Reads a capture as a script: the calls to make again, and the answers that the client gave."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from coco_tui.capture.exchanges import Exchange, all_exchanges, as_call, with_pages_joined
from coco_tui.client.calls import CALL_TOOL, OPERATIONS, Call
from coco_tui.client.responder import CAPABILITY_FOR, ROOTS, RecordedNames
from coco_tui.contract.hints import is_destructive
from coco_tui.protocol import revisions
from coco_tui.protocol.frames import CLIENT_CAPABILITIES, HANDSHAKE_METHODS, LONG_LIVED_METHODS, META_PREFIX
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text
from coco_tui.wire.logfile import LogFile
from coco_tui.wire.records import value_of

# These are not replayed, since Coco's own connection sends them.
_CONNECTION_METHODS = (*HANDSHAKE_METHODS, *LONG_LIVED_METHODS)


@dataclass
class ReplayStep:
    """A call with its input rounds and its task folded in. `reply` is the final one, if it was recorded."""

    number: int
    id: Json
    call: Call
    reply: JsonObject | None
    # How many pages of a listing the client read.
    pages: int = 1
    # What the client answered during it, as a collection's `answers`.
    answers: JsonObject = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The tool, URI or prompt as recorded. A secret that is filled into the call stays out of it.
        self.name = self.call.name

    @property
    def title(self) -> str:
        return f"{self.call.method} {self.name or ''}".rstrip()


@dataclass
class ReplayScript:
    """The calls in a capture, with the client's capabilities and its answers to the server."""

    steps: list[ReplayStep] = field(default_factory=list)
    revision: str = ""
    # None where the capture does not show them.
    capabilities: tuple[str, ...] | None = None
    # The same, as the client spelled them in its handshake.
    declared: JsonObject | None = None
    roots: tuple[str, ...] = ()
    # By method: the params that the server sent, and the client's `result` or `error`.
    answers: dict[str, list[tuple[Json, JsonObject]]] = field(default_factory=lambda: defaultdict(list))
    # The tools that a list in the capture marks as destructive.
    destructive: set[str] = field(default_factory=set)

    @property
    def tools(self) -> list[str]:
        """The name of each tool that is called, once."""
        calls = (step.call for step in self.steps if step.call.method == CALL_TOOL)
        return list(dict.fromkeys(call.name for call in calls if call.name is not None))

    def outline(self) -> list[tuple[str, int]]:
        return list(Counter(step.title for step in self.steps).items())


def read_script(path: Path, method: str = "") -> ReplayScript:
    reader = ScriptBuilder()
    for exchange in with_pages_joined(all_exchanges(LogFile(path))):
        reader.take(exchange)
    script = reader.script
    # A call that the client gave up on may never end.
    script.steps = [
        step
        for step in script.steps
        if method in ("", step.call.method) and (step.reply or step.number not in reader.cancelled)
    ]
    return script


class ScriptBuilder:
    """Builds a replay script from a capture's exchanges, in order."""

    def __init__(self) -> None:
        self.script = ReplayScript()
        self.cancelled: set[int] = set()
        self._unanswered: dict[tuple[str, str], int] = {}
        self._awaiting_input: dict[tuple[str, str | None, str], ReplayStep] = {}
        self._latest_calls: dict[str, ReplayStep] = {}
        self._tasks: dict[str, ReplayStep] = {}
        self._questions: dict[int, JsonObject] = defaultdict(dict)

    def take(self, exchange: Exchange) -> ReplayStep | None:
        """Return the step that the exchange begins or continues, if there is one."""
        params = as_object(exchange.params)
        if exchange.direction != "c2s":
            step = self._latest_calls.get(exchange.session)
            self._note_answer(step, exchange.method, params, exchange.reply)
        elif exchange.method == "notifications/cancelled":
            self.cancelled.add(self._unanswered.get((exchange.session, repr(params.get("requestId"))), -1))
        elif exchange.is_request:
            self._note_handshake(exchange, params)
            if exchange.method == "tools/list":
                tools = map(as_object, as_list(exchange.result.get("tools")))
                self.script.destructive.update(
                    as_text(each.get("name")) for each in tools if is_destructive(each)
                )
            if exchange.method.startswith("tasks/"):
                self._follow_task(exchange, params)
                return self._tasks.get(as_text(params.get("taskId")))
            if exchange.method not in _CONNECTION_METHODS:
                return self._add_call(exchange, params)
        return None

    def _note_handshake(self, exchange: Exchange, params: JsonObject) -> None:
        if self.script.revision or not (result := exchange.result):
            return
        meta = as_object(params.get("_meta"))
        is_handshake = exchange.method == "initialize"
        revision = (
            result.get("protocolVersion") if is_handshake else meta.get(f"{META_PREFIX}protocolVersion")
        )
        if revision in revisions.ALL:
            declared = as_object(
                params.get("capabilities") if is_handshake else meta.get(f"{META_PREFIX}clientCapabilities")
            )
            # Before they became an extension, a client needed no capability to ask for tasks.
            has_tasks = is_handshake or f"{META_PREFIX}tasks" in as_object(declared.get("extensions"))
            self.script.revision = revision
            self.script.declared = declared if is_handshake else None
            self.script.capabilities = names = RecordedNames(
                name for name in CLIENT_CAPABILITIES if (has_tasks if name == "tasks" else name in declared)
            )
            # Servers choose their tools by the details, so other words could give other results.
            names.words, names.is_modern = declared, not is_handshake

    def _add_call(self, exchange: Exchange, params: JsonObject) -> ReplayStep:
        call, result = as_call(exchange.method, exchange.params), exchange.result
        is_retry = "inputResponses" in params or "requestState" in params
        step = (
            self._awaiting_input.pop((call.method, call.name, repr(params.get("requestState"))), None)
            if is_retry
            else None
        )
        if step:
            self._note_responses(step, params)
        else:
            request_id: Json = exchange.message.id
            step = ReplayStep(
                exchange.number,
                value_of(request_id) if isinstance(request_id, bytes) else request_id,
                call,
                None,
                1 + len(exchange.later_pages or ()),
            )
            self.script.steps.append(step)
        if call.method in OPERATIONS:
            self._latest_calls[exchange.session] = step
        task = (
            result if result.get("resultType") == "task" else as_object(call.as_task and result.get("task"))
        )
        if exchange.answer is None:
            self._unanswered[exchange.session, repr(exchange.message.id)] = step.number
        elif call.method in OPERATIONS and result.get("resultType") == "input_required":
            self._awaiting_input[call.method, call.name, repr(result.get("requestState"))] = step
            self._questions[step.number] |= as_object(result.get("inputRequests"))
        elif task:
            self._tasks[as_text(task.get("taskId"))] = step
        else:
            step.reply = exchange.reply
        return step

    def _follow_task(self, exchange: Exchange, params: JsonObject) -> None:
        if not (step := self._tasks.get(as_text(params.get("taskId")))):
            return
        result = exchange.result
        self._note_responses(step, params)
        self._questions[step.number] |= as_object(result.get("inputRequests"))
        if exchange.method == "tasks/result":
            step.reply = exchange.reply
        elif exchange.method == "tasks/cancel":
            self.cancelled.add(step.number)
        elif ending := {name: body for name, body in result.items() if name in ("result", "error")}:
            step.reply = ending

    def _note_responses(self, step: ReplayStep, params: JsonObject) -> None:
        for key, response in as_object(params.get("inputResponses")).items():
            question = as_object(self._questions[step.number].get(key))
            self._note_answer(
                step, as_text(question.get("method")), as_object(question.get("params")), {"result": response}
            )

    def _note_answer(
        self, step: ReplayStep | None, method: str, params: JsonObject, reply: JsonObject | None
    ) -> None:
        if method == ROOTS and reply:
            roots = as_list(as_object(reply.get("result")).get("roots"))
            self.script.roots = uris = RecordedNames(as_text(as_object(root).get("uri")) for root in roots)
            uris.words = {"roots": roots}
        elif method in CAPABILITY_FOR and reply:
            self.script.answers[method].append((params, reply))
            if step and "result" in reply:
                step.answers.setdefault(CAPABILITY_FOR[method], []).append(reply["result"])
