"""Checks a log against JSON-RPC and the MCP specification, a batch of lines at a time."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from msgspec import UNSET, Raw

from coco_tui.capture import message_shapes
from coco_tui.capture.connection_state import SENDERS, ConnectionState, ListedTool
from coco_tui.capture.http_refusals import HttpRefusals
from coco_tui.capture.tool_schemas import ToolSchema
from coco_tui.protocol import revisions
from coco_tui.protocol.revisions import STATELESS, STREAMABLE
from coco_tui.rules.findings import Fault, Finding, judge
from coco_tui.rules.registry import Level
from coco_tui.schema.errors import UnusableSchema
from coco_tui.secrets.masking import MASK
from coco_tui.util.jsonvalue import JsonPath, as_object, as_text, dumps
from coco_tui.util.text import clip
from coco_tui.wire.entries import Entry, Message
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import NULL, Record, members, parse, value_of
from coco_tui.wire.summary import event_text

# Further findings of a rule are counted, but not kept.
MAX_PER_RULE = 5000
_MAX_REMEMBERED = 10_000
_FACT_LENGTH = 400
_ANNOUNCEMENTS = ("initialize", "server/discover", "tools/list")
_STATEFUL_NOTIFICATIONS = ("notifications/cancelled", "notifications/tools/list_changed")


class LogChecker:
    """Collects the protocol violations in the log lines that it is fed."""

    def __init__(self, accepts: Callable[[str, JsonPath], bool] | None = None) -> None:
        """Findings whose rule and path `accepts` approves are counted separately, in `accepted`."""
        self._accepts = accepts
        self.accepted = 0
        # How many lines it has been fed.
        self.lines = 0
        self.frames = 0
        self.counts: Counter[Level] = Counter()
        self._by_line: dict[int, list[Finding]] = {}
        self._by_rule: Counter[tuple[str, bool]] = Counter()
        self._matcher = ReplyMatcher()
        self._refusals = HttpRefusals()
        self._connections: dict[str, ConnectionState] = {}
        # Cancelled requests, by session and id or by HTTP exchange. They are owed no reply.
        self._cancelled: dict[object, None] = {}

    def at(self, number: int) -> list[Finding]:
        return self._by_line.get(number, [])

    def findings(self) -> list[Finding]:
        """Return the stored findings in line order."""
        return [each for number in sorted(self._by_line) for each in self._by_line[number]]

    def feed(self, lines: list[bytes]) -> None:
        """Take the lines that follow those fed so far."""
        first, connections = self.lines, self._connections
        entries = self._matcher.read(lines, first)
        self.lines += len(lines)
        self.frames += len(entries)
        for entry in entries:
            message, session = entry.frame, entry.meta.session_id
            if message is None:
                self.frames -= 1
                self._check_event(entry, lines[entry.number - first])
                continue
            state = connections.get(session) or self._new_connection(session)
            if entry.batch_position == 1 and state.revision not in ("", STREAMABLE):
                self._report(
                    entry.number, "batch-not-allowed", f"{state.revision} has no batches", state.revision
                )
            if message.method:
                self._check_call(entry, message, state)
            elif message.result or message.error:
                self._check_reply(entry, message, state)
            else:
                self._report_no_message(entry, parse(lines[entry.number - first]), state)
                continue
            if not message.jsonrpc:
                self._report(
                    entry.number, "not-json-rpc", 'the message lacks "jsonrpc": "2.0"', state.revision
                )
        self._report_unanswered(self._matcher.abandoned)

    def finish(self, partial_line: int | None = None) -> None:
        """Report what is still open at the end of the log. `torn` is the number of a truncated last line."""
        self._report_unanswered(self._matcher.unanswered())
        for number, rule, fact in self._refusals.findings():
            self._report(number, rule, fact, "")
        if partial_line is not None:
            self._report(partial_line, "line-torn", "the last line is cut short", "")

    def _report(
        self, number: int, rule: str, fact: str, revision: str, tool: ListedTool | None = None
    ) -> None:
        known = revision if revision in revisions.ALL else revisions.DIALECTS
        if not (found := judge(Fault(rule, clip(fact, _FACT_LENGTH)), known, number)):
            return
        if self._accepts and self._accepts(rule, ("tools", tool.name) if tool else ()):
            found = found._replace(is_accepted=True)
            self.accepted += 1
        else:
            self.counts[found.level] += 1
        # Accepted findings have their own allowance, so that they never crowd out one that fails.
        kind = rule, found.is_accepted
        self._by_rule[kind] += 1
        if self._by_rule[kind] <= MAX_PER_RULE:
            self._by_line.setdefault(number, []).append(found)

    def _new_connection(self, session: str, *, is_from_start: bool = False) -> ConnectionState:
        state = ConnectionState(is_from_start=is_from_start)
        _put_bounded(self._connections, session, state)
        return state

    def _check_event(self, entry: Entry, line: bytes) -> None:
        session = entry.meta.session_id
        if not entry.event:
            text = parse(line).line[:200].decode(errors="backslashreplace")
            self._report(entry.number, "line-damaged", f"neither a frame nor an event: {text}", "")
        elif entry.event == "connect":
            self._new_connection(session, is_from_start=True)
        elif entry.event == "disconnect" and session:
            self._connections.pop(session, None)
        elif entry.event == "http":
            # A refused handshake has not begun, so the client's next one is no repeat.
            if self._refusals.note_exchange(entry, line) == "initialize":
                (self._connections.get(session) or self._new_connection(session)).reset_handshake()
        elif entry.event == "hangup":
            _put_bounded(self._cancelled, entry.meta.exchange_id, None)
        elif entry.event == "invalid_json":
            self._report_noise(entry.number, parse(line), self._connections.get(session))

    def _report_noise(self, number: int, record: Record, state: ConnectionState | None) -> None:
        meta = record.meta
        # mcp-scope records the `endpoint` event of HTTP+SSE in this way.
        if meta.get("sse_event", "message") == "message":
            direction = meta.get("dir", "s2c")
            is_http = meta.get("transport", "stdio") != "stdio" or "http_status" in meta or "path" in meta
            rule = "not-json-rpc" if is_http else "stdin-noise" if direction == "c2s" else "stdout-noise"
            fact = f"the {SENDERS.get(direction)} sent text that is not JSON-RPC: {event_text(record)[:200]}"
            if status := meta.get("http_status"):
                fact = f"with HTTP {status}, {fact}"
            self._report(number, rule, fact, state.revision if state else "")

    def _report_no_message(self, entry: Entry, record: Record, state: ConnectionState) -> None:
        fact = f"it has no method, result or error: {bytes(record.frame)[:200].decode(errors='replace')}"
        is_noise = entry.transport == "stdio" and entry.dir == "s2c" and b'"jsonrpc"' not in record.line
        self._report(entry.number, "stdout-noise" if is_noise else "not-json-rpc", fact, state.revision)

    def _check_call(self, entry: Entry, message: Message, state: ConnectionState) -> None:
        """Check a request or a notification."""
        method, number, is_request = message.method, entry.number, message.id is not UNSET
        if entry.transport != "stdio" and entry.dir == "c2s":
            self._refusals.note_message(entry, method)
        decode = message_shapes.PARAMS.get(method, message_shapes.any_params)
        try:
            params = decode(message.params or b"{}")
        except (ValueError, RecursionError):
            params = self._decode_or_report(
                entry, "params", decode, message.params or b"{}", method, state.revision
            )
        meta = (
            params
            or message_shapes.try_decode(message_shapes.any_params, message.params, "")[0]
            or message_shapes.NO_PARAMS
        ).meta
        revision = meta.revision or state.revision
        if method == "initialize":
            revision = ""
        if fault := state.method_fault(entry.dir, method, is_request, revision):
            self._report(number, fault.rule, fault.fact, revision)
        # HTTP without sessions may carry any number of clients, each at its own step.
        is_shared = entry.transport == "http" and not entry.meta.session_id
        if (not state.is_handshake_done or method == "initialize") and not meta.revision and not is_shared:
            for line, fault in state.order_faults(number, entry.dir, method, is_request):
                self._report(line, fault.rule, fault.fact, "" if revision >= STATELESS else revision)
        if message.result or message.error:
            self._report(number, "request-invalid", "it has a method, and a result or error too", revision)
        if not is_request:
            if method in _STATEFUL_NOTIFICATIONS:
                self._handle_notification(entry, method, params, state)
            return
        if type(message.id) is not int and type(message.id) is not str and not _is_whole(message.id):
            self._report(
                number, "request-invalid", f"the id {_id(message)} is no string or integer", revision
            )
        if (earlier := entry.paired_request) and earlier.number not in self._refusals.found:
            fact = f"the id {_id(message)} still belongs to the request on line {earlier.number + 1}"
            self._report(number, "id-duplicate", fact, revision)
        if revision >= STATELESS and not (meta.revision and meta.capabilities) and entry.dir == "c2s":
            fact = "its _meta lacks the protocol version or the client's capabilities"
            self._report(number, "envelope-missing", fact, STATELESS)
        tool = (
            self._check_arguments(number, params, state, revision)
            if params and method == "tools/call"
            else None
        )
        entry.note = state, revision, tool, bool(meta.revision)

    def _decode_or_report(
        self,
        entry: Entry,
        part: str,
        decode: message_shapes.Decode,
        text: bytes | Raw,
        method: str,
        revision: str,
    ) -> Any:
        value, reason = message_shapes.try_decode(decode, text, part)
        # Redaction changes types.
        if reason and not ("got `str`" in reason and MASK.encode() in bytes(text)):
            self._report(entry.number, f"{part}-invalid", f"{method}: {reason}", revision)
        return value

    def _handle_notification(self, entry: Entry, method: str, params: Any, state: ConnectionState) -> None:
        if method != "notifications/cancelled":
            # The schemas are out of date until the tools are listed again.
            state.tools.clear()
        elif params:
            _put_bounded(self._cancelled, (entry.meta.session_id, entry.dir, params.requestId), None)

    def _check_arguments(
        self, number: int, params: Any, state: ConnectionState, revision: str
    ) -> ListedTool | None:
        tool = state.tools.get(params.name)
        arguments = params.arguments or b"{}"
        if memoryview(arguments)[0] != ord("{"):
            self._report(
                number, "params-invalid", "tools/call: params.arguments: expected `object`", revision
            )
        elif tool and tool.input:
            self._validate(tool.input, arguments, number, "arguments-invalid", tool, revision)
        return tool

    def _validate(
        self, schema: ToolSchema, text: bytes | Raw, number: int, rule: str, tool: ListedTool, revision: str
    ) -> None:
        try:
            if problem := schema.problem(text):
                side = "input" if schema is tool.input else "output"
                self._report(
                    number, rule, f"it breaks the {side} schema of {tool.name}: {problem}", revision, tool
                )
        except UnusableSchema as error:
            self._report(number, "schema-unchecked", f"{tool.name}: {error.message}", revision, tool)

    def _check_reply(self, entry: Entry, message: Message, state: ConnectionState) -> None:
        request, number = entry.paired_request, entry.number
        request_state, revision, tool, is_modern = (
            request.note if request else (state, state.revision, None, False)
        )
        if message.error:
            if message.result:
                self._report(number, "reply-invalid", "it has both a result and an error", revision)
            elif reason := message_shapes.try_decode(message_shapes.error, message.error, "error")[1]:
                self._report(number, "reply-invalid", reason, revision)
        is_error = bool(message.error) and message.error != NULL
        if not request:
            # An error that could not tell which request it is about has no id.
            if not (is_error and message.id in (None, UNSET)):
                fact = "it has no id" if message.id is UNSET else f"no open request has the id {_id(message)}"
                self._report(number, "reply-unmatched", fact, revision)
            return
        method = request.frame.method
        if self._refusals.found and request.dir == "c2s":
            self._refusals.note_reply(request, method, is_error)
        if is_error or not message.result:
            if method == "initialize":
                state.reset_handshake()
            return
        if is_modern and not (request.transport == "http" and request_state.revision):
            request_state.set_revision(revision)
        if method in _ANNOUNCEMENTS:
            revision = (
                self._record_announcement(entry, request, state if entry.meta.session_id else request_state)
                or revision
            )
        self._check_result(entry, message.result, request, tool, revision)

    def _record_announcement(self, entry: Entry, request: Any, state: ConnectionState) -> str:
        """Record the capabilities or tools that a server announces, and return the revision if named."""
        assert entry.frame
        if request.frame.method == "tools/list":
            state.add_tools(entry.frame.result)
            return ""
        result = as_object(value_of(entry.frame.result))
        if request.frame.method == "initialize":
            if entry.meta.session_id != request.meta.session_id:
                state = self._new_connection(entry.meta.session_id)
            if entry.meta.session_id or entry.transport != "http":
                state.set_capabilities(
                    "client", as_object(value_of(request.frame.params)).get("capabilities")
                )
            state.set_revision(as_text(result.get("protocolVersion")))
        state.set_capabilities("server", result.get("capabilities"))
        return state.revision

    def _check_result(
        self, entry: Entry, text: Raw, request: Any, tool: ListedTool | None, revision: str
    ) -> None:
        method = request.frame.method
        decode = message_shapes.RESULTS.get(method, message_shapes.any_result)
        try:
            result = decode(text)
        except (ValueError, RecursionError):
            if _is_interim(text, request.frame, revision):
                return
            result = self._decode_or_report(entry, "result", decode, text, method, revision)
        if result and revision >= STATELESS and result.result_type != "complete":
            if not _is_interim(text, request.frame, revision):
                kind = dumps(result.result_type) if result.result_type else "missing"
                fact = f"{method}: its resultType is {kind}"
                self._report(entry.number, "result-invalid", fact, revision)
        elif result and tool and tool.output and result.isError is not True:
            if result.structuredContent:
                self._validate(
                    tool.output, result.structuredContent, entry.number, "output-invalid", tool, revision
                )
            else:
                fact = f"{tool.name} declares an output schema, but the result has no structuredContent"
                self._report(entry.number, "missing-structured-output", fact, revision, tool)

    def _report_unanswered(self, requests: list[Any]) -> None:
        for request in requests:
            message, origin = request.frame, request.meta
            expects_no_reply = (
                origin.exchange_id in self._cancelled
                or request.number in self._refusals.found
                or (origin.session_id, request.dir, message.id) in self._cancelled
            )
            if not expects_no_reply and message.method != "subscriptions/listen":
                fact = f"{message.method} with the id {_id(message)} has no reply"
                self._report(
                    request.number, "request-unanswered", fact, request.note[1] or request.note[0].revision
                )


def _is_interim(result: Raw, request: Message, revision: str) -> bool:
    """Return whether the result is a task or a request for input, rather than the final result."""
    found = members(result)
    if revisions.is_modern(revision):
        return value_of(found.get("resultType")) in ("input_required", "task")
    return "task" in found and "task" in members(request.params)


def _is_whole(request_id: object) -> bool:
    return isinstance(request_id, float) and request_id.is_integer()


def _id(message: Message) -> str:
    request_id: Any = message.id
    return clip(
        request_id.decode(errors="replace") if isinstance(request_id, bytes) else dumps(request_id), 60
    )


def _put_bounded(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MAX_REMEMBERED:
        for oldest in list(table)[: _MAX_REMEMBERED // 2]:
            del table[oldest]
