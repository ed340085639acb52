"""Checks a log against JSON-RPC and the MCP specification, a batch of lines at a time."""

from collections.abc import Callable
from typing import Any

from msgspec import UNSET

from coco_tui.capture import reply_checks
from coco_tui.capture.connection_state import ConnectionState
from coco_tui.capture.http_refusals import HttpRefusals
from coco_tui.capture.http_responses import HttpResponses
from coco_tui.capture.input_requests import request_faults
from coco_tui.capture.log_findings import SENDERS, LogFindings
from coco_tui.capture.message_shapes import Undecoded, params_decoder, shape_faults
from coco_tui.capture.open_requests import ACKNOWLEDGED, SUBSCRIBED
from coco_tui.capture.reply_checks import result_faults
from coco_tui.protocol.frames import LONG_LIVED_METHODS
from coco_tui.protocol.revisions import DIALECTS, STATELESS, STREAMABLE
from coco_tui.rules.findings import Fault, Finding
from coco_tui.util.jsonvalue import JsonPath, as_object, as_text, dumps
from coco_tui.util.text import clip
from coco_tui.wire.entries import Entry, Message
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import NULL, Record, parse, value_of
from coco_tui.wire.summary import event_text

_MAX_REMEMBERED = 10_000
# The ids that were used are forgotten after this many frames, so that memory does not grow.
_FRAMES_PER_ID_WINDOW = 100_000
_ANNOUNCEMENTS = ("initialize", "server/discover", "tools/list")
_SERVER_QUESTIONS = ("sampling/createMessage", "elicitation/create")


class LogChecker(LogFindings):
    """Collects the protocol violations in the log lines that it is fed."""

    def __init__(self, accepts: Callable[[str, JsonPath], bool] | None = None) -> None:
        super().__init__(accepts)
        # How many lines it has been fed.
        self.lines = 0
        self.frames = 0
        # The line of the last `connect` event.
        self.connected_at = 0
        self._forgets_ids_at = _FRAMES_PER_ID_WINDOW
        self._matcher = ReplyMatcher()
        self._refusals = HttpRefusals()
        self._responses = HttpResponses()
        # The last revision agreed, for `http` events that do not name their session.
        self._http_revision = ""
        self._connections: dict[str, ConnectionState] = {}
        # Cancelled requests, by session and id or by HTTP exchange. They are owed no reply.
        self._cancelled: dict[object, None] = {}

    def server_findings(self, first: int = 0) -> list[Finding]:
        """Return what the server did wrong from line `first` on."""
        return [each for each in self.findings() if each.side == "server" and each.number >= first]

    def feed_line(self, line: bytes) -> None:
        self.feed([line])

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
            if entry.batch_position:
                self._check_batch(entry, message, state)
            if entry.transport == "http" and entry.dir == "c2s":
                self._responses.note_message(entry)
            if message.method:
                self._check_call(entry, message, state)
            elif message.result or message.error:
                self._check_reply(entry, message, state)
            else:
                self._report_no_message(entry, parse(lines[entry.number - first]), state)
                continue
            if not message.jsonrpc:
                self._report_unreadable(entry, state, "not-json-rpc", 'the message lacks "jsonrpc": "2.0"')
        self._report_unanswered(self._matcher.abandoned)
        if self.frames > self._forgets_ids_at:
            self._forgets_ids_at = self.frames + _FRAMES_PER_ID_WINDOW
            for state in connections.values():
                state.forget_ids()

    def finish(self, partial_line: int | None = None) -> None:
        """Report what is still open at the end of the log, and the `partial_line` that was cut short."""
        self._report_unanswered(self._matcher.unanswered())
        for number, rule, fact in self._refusals.findings():
            self.add(number, "", Fault(rule, fact))
        if partial_line is not None:
            self.add(partial_line, "", Fault("line-torn", "the last line is cut short"))

    def _new_connection(self, session: str, *, is_from_start: bool = False) -> ConnectionState:
        state = ConnectionState(is_from_start=is_from_start)
        _put_bounded(self._connections, session, state)
        return state

    def _check_event(self, entry: Entry, line: bytes) -> None:
        session = entry.meta.session_id
        if not entry.event:
            text = parse(line).line[:200].decode(errors="backslashreplace")
            self.add(entry.number, "", Fault("line-damaged", f"neither a frame nor an event: {text}"))
        elif entry.event == "connect":
            self._new_connection(session, is_from_start=True)
            self.connected_at = entry.number
            if not entry.meta.session_id:
                self._responses = HttpResponses()
        elif entry.event == "disconnect" and session:
            self._connections.pop(session, None)
        elif entry.event == "http":
            state = self._connections.get(session) or self._new_connection(session)
            # A refused handshake has not begun, so the client's next one is no repeat.
            if self._refusals.note_exchange(entry, line) == "initialize":
                state.reset_handshake()
            if fault := self._responses.exchange_fault(entry, line):
                self.add(entry.number, "server", fault, state.revision or self._http_revision)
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
            self.add(number, SENDERS.get(direction, ""), Fault(rule, fact), state.revision if state else "")
            if state and direction == "c2s":
                state.last_notification = None

    def _report_no_message(self, entry: Entry, record: Record, state: ConnectionState) -> None:
        fact = f"it has no method, result or error: {bytes(record.frame)[:200].decode(errors='replace')}"
        is_noise = entry.transport == "stdio" and entry.dir == "s2c" and b'"jsonrpc"' not in record.line
        self._report_unreadable(entry, state, "stdout-noise" if is_noise else "not-json-rpc", fact)

    def _report_unreadable(self, entry: Entry, state: ConnectionState, rule: str, fact: str) -> None:
        """Report a message that its receiver may rightly answer with an error that has no id."""
        self.report(entry, state.revision, Fault(rule, fact))
        if entry.dir == "c2s":
            state.last_notification = None

    def _check_batch(self, entry: Entry, message: Message, state: ConnectionState) -> None:
        if message.method == "initialize":
            self._report_unreadable(
                entry, state, "batch-not-allowed", "initialize may not be part of a batch"
            )
        elif entry.batch_position == 1 and state.revision not in ("", STREAMABLE):
            self._report_unreadable(entry, state, "batch-not-allowed", f"{state.revision} has no batches")

    def _check_call(self, entry: Entry, message: Message, state: ConnectionState) -> None:
        """Check a request or a notification."""
        method, is_request, text = message.method, message.id is not UNSET, message.params or b"{}"
        if entry.transport != "stdio" and entry.dir == "c2s":
            self._refusals.note_message(entry, method)
        revision = "" if method == "initialize" else state.revision
        try:
            params = params_decoder(revision, method, is_request)(text)
            meta = params.meta
            named = meta and meta.protocolVersion
            if named and named != revision and method != "initialize":
                revision = named
                params = params_decoder(revision, method, is_request)(text)
                meta = params.meta
        except (ValueError, RecursionError):
            params = Undecoded(text)
            meta = params.meta
            named = meta and meta.protocolVersion
            revision = named if named and method != "initialize" else revision
            self._check_params(entry, method, is_request, text, revision)
        if fault := state.method_fault(entry.dir, method, is_request, revision):
            self.report(entry, revision, fault)
        # HTTP without sessions may carry any number of clients, each at its own step.
        has_handshake = not named and (entry.transport != "http" or entry.meta.session_id)
        if has_handshake and (not state.is_handshake_done or method == "initialize"):
            self._check_order(entry, method, is_request, state, revision)
        if message.result or message.error:
            self.report(
                entry, revision, Fault("request-invalid", "it has a method, and a result or error too")
            )
        if not is_request:
            self._check_notification(entry, message, params, state, revision)
            return
        request_id, used = message.id, state.used_ids[entry.dir]
        if type(request_id) is not int or request_id in used or entry.paired_request:
            self._check_id(entry, message, state, revision)
        if has_handshake:
            used.add(request_id)
        if revision >= STATELESS and entry.dir == "c2s" and (not named or meta.clientCapabilities is None):
            fact = "its _meta lacks the protocol version or the client's capabilities"
            self.report(entry, STATELESS, Fault("envelope-missing", fact))
        is_referred_to = meta and (
            meta.progressToken is not None
            or (revision >= STATELESS and (meta.logLevel or method == "subscriptions/listen"))
        )
        if is_referred_to and (fault := state.requests.open(entry, meta, revision)):
            self.report(entry, revision, fault)
        tool = None
        if method == "tools/call":
            tool, arguments = state.tools.get(params.name), params.arguments or b"{}"
            is_object = type(params) is not Undecoded or bytes(arguments)[:1] == b"{"
            if tool and is_object and (faults := tool.faults(tool.input, arguments)):
                self.report(entry, revision, *faults)
        elif method in _SERVER_QUESTIONS:
            capabilities = state.capabilities.get("client")
            self.report(
                entry, revision, *request_faults(method, as_object(value_of(text)), capabilities, revision)
            )
        entry.note = state, revision, tool, named, meta if is_referred_to else None

    def _check_params(self, entry: Entry, method: str, is_request: bool, text: Any, revision: str) -> None:
        faults = shape_faults(
            "params", text, lambda shapes: shapes.of_params(method, is_request), method, revision
        )
        self.report(entry, revision, *faults)

    def _check_order(
        self, entry: Entry, method: str, is_request: bool, state: ConnectionState, revision: str
    ) -> None:
        if method == "initialize":
            state.forget_ids(is_new_session=True)
        for line, fault in state.order_faults(entry.number, entry.dir, method, is_request):
            self.add(line, SENDERS.get(entry.dir, ""), fault, "" if revision >= STATELESS else revision)

    def _check_id(self, entry: Entry, message: Message, state: ConnectionState, revision: str) -> None:
        if not isinstance(message.id, int | str) and not _is_whole(message.id):
            fact = f"the id {_id(message)} is no string or integer"
            self._report_unreadable(entry, state, "request-invalid", fact)
        elif earlier := entry.paired_request:
            if earlier.number not in self._refusals.found:
                fact = f"the id {_id(message)} still belongs to the request on line {earlier.number + 1}"
                self.report(entry, revision, Fault("id-duplicate", fact))
        elif message.id in state.used_ids[entry.dir] and "" < revision < STATELESS:
            # A client may send a request again that HTTP refused.
            may_be_retry = entry.dir == "c2s" and self._refusals.found
            fact = f"an earlier request of this session had the id {_id(message)}"
            self.report(entry, revision, None if may_be_retry else Fault("id-reused", fact))

    def _check_notification(
        self, entry: Entry, message: Message, params: Any, state: ConnectionState, revision: str
    ) -> None:
        method, requests, fault = message.method, state.requests, None
        if entry.dir == "c2s":
            state.last_notification = entry.number, method
        if method == "notifications/message":
            fault = requests.log_fault(entry) if revision >= STATELESS else None
        elif method == "notifications/progress":
            fault = requests.progress_fault(entry, params, revision)
        elif method == "notifications/cancelled":
            fault = self._note_cancellation(entry, params.requestId, state, revision)
        elif revision >= STATELESS and (method in SUBSCRIBED or method == ACKNOWLEDGED):
            fault = requests.subscription_fault(entry, method, params)
        if fault:
            self.report(entry, revision, fault)
        if method == "notifications/tools/list_changed":
            # The schemas are out of date until the tools are listed again.
            state.tools.clear()
        elif method.startswith("notifications/tasks"):
            task = as_object(value_of(message.params))
            self.report(entry, revision, *state.tasks.status_faults(task, entry.dir, entry.number, 0))

    def _note_cancellation(
        self, entry: Entry, request_id: object, state: ConnectionState, revision: str
    ) -> Fault | None:
        if request_id is None:
            return None
        _put_bounded(self._cancelled, (entry.meta.session_id, entry.dir, request_id), None)
        state.requests.cancel(entry.dir, request_id)
        if revision >= STATELESS:
            return state.requests.cancellation_fault(entry, request_id) if entry.dir == "s2c" else None
        if state.has_all_ids and request_id not in state.used_ids[entry.dir]:
            fact = f"the {SENDERS.get(entry.dir)} sent no request with the id {clip(dumps(request_id), 60)}"
            return Fault("cancellation-invalid", fact)
        return None

    def _check_reply(self, entry: Entry, message: Message, state: ConnectionState) -> None:
        request = entry.paired_request
        request_state, revision, tool, named, meta = (
            request.note if request else (state, state.revision, None, "", None)
        )
        is_error = bool(message.error) and message.error != NULL
        if message.error:
            self._check_error(entry, message, request_state, revision)
        if not request:
            self.report(
                entry, revision, reply_checks.unpaired_reply_fault(entry, state, is_error, _id(message))
            )
            return
        method = request.frame.method
        if request.dir == "c2s":
            request_state.last_answered = request.number
            if self._refusals.found:
                self._refusals.note_reply(request, method, is_error)
        if meta:
            is_task = revision < STATELESS and b'"task"' in bytes(request.frame.params)
            request_state.requests.close(request, meta, revision, is_task=is_task)
        if is_error or not message.result:
            if method == "initialize":
                state.reset_handshake()
            return
        if (
            named
            and named != request_state.revision
            and not (request.transport == "http" and request_state.revision)
        ):
            request_state.set_revision(revision)
        if method in _ANNOUNCEMENTS:
            announced = self._record_announcement(
                entry, request, state if entry.meta.session_id else request_state
            )
            revision = announced if method == "initialize" else revision
        if faults := result_faults(entry, request, request_state, tool, revision):
            self.report(entry, revision, *faults)

    def _check_error(self, entry: Entry, message: Message, state: ConnectionState, revision: str) -> None:
        if message.result:
            self.report(entry, revision, Fault("reply-invalid", "it has both a result and an error"))
            return
        request = entry.paired_request
        code, faults = reply_checks.read_error(message.error, request, state, revision)
        if code and request and request.transport == "http" and state.revision >= STATELESS:
            faults.append(self._responses.error_fault(request, code))
        self.report(entry, revision, *faults)

    def _record_announcement(self, entry: Entry, request: Any, state: ConnectionState) -> str:
        """Record the capabilities or tools that a server announces, and return the connection's revision."""
        assert entry.frame
        if request.frame.method == "tools/list":
            state.add_tools(entry.frame.result)
            return state.revision
        result = as_object(value_of(entry.frame.result))
        if request.frame.method == "initialize":
            if entry.meta.session_id != request.meta.session_id:
                state = self._new_connection(entry.meta.session_id)
                state.forget_ids(is_new_session=True)
                state.used_ids["c2s"].add(request.frame.id)
            if entry.meta.session_id or entry.transport != "http":
                state.set_capabilities(
                    "client", as_object(value_of(request.frame.params)).get("capabilities")
                )
            state.set_revision(as_text(result.get("protocolVersion")))
        state.set_capabilities("server", result.get("capabilities"))
        self._http_revision = state.revision
        self.report(entry, state.revision, *reply_checks.announcement_faults(entry, result))
        # `initialize` belongs to the earlier era, whichever revision it names.
        return min(state.revision, DIALECTS)

    def _report_unanswered(self, requests: list[Any]) -> None:
        for request in requests:
            message, origin = request.frame, request.meta
            expects_no_reply = (
                origin.exchange_id in self._cancelled
                or request.number in self._refusals.found
                or (origin.session_id, request.dir, message.id) in self._cancelled
            )
            if not expects_no_reply and message.method not in LONG_LIVED_METHODS:
                fault = Fault(
                    "request-unanswered", f"{message.method} with the id {_id(message)} has no reply"
                )
                revision = request.note[1] or request.note[0].revision
                self.add(request.number, "server" if request.dir == "c2s" else "client", fault, revision)


def _is_whole(request_id: object) -> bool:
    return isinstance(request_id, float) and request_id.is_integer()


def _id(message: Message) -> str:
    request_id: Any = None if message.id is UNSET else message.id
    return clip(
        request_id.decode(errors="replace") if isinstance(request_id, bytes) else dumps(request_id), 60
    )


def _put_bounded(table: dict[Any, Any], key: object, value: object) -> None:
    table[key] = value
    if len(table) > _MAX_REMEMBERED:
        for oldest in list(table)[: _MAX_REMEMBERED // 2]:
            del table[oldest]
