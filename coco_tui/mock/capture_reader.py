"""Reads a capture as calls, each with its reply and with what else the server sent because of it."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from coco_tui.capture.exchanges import Exchange, as_call, exchanges, with_pages_joined
from coco_tui.capture.recorded_contract import handshake_snapshot
from coco_tui.capture.replay_script import ScriptBuilder
from coco_tui.client.calls import Call
from coco_tui.client.responder import CAPABILITY_FOR
from coco_tui.mock.recording import Answer, Event, ListVersion, Recording
from coco_tui.protocol import events, frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import PRIMITIVES, changed_by, listed_by
from coco_tui.serving.session import VERSION
from coco_tui.util.jsonvalue import JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.text import plural
from coco_tui.wire.entries import find_damaged
from coco_tui.wire.logfile import LogFile
from coco_tui.wire.records import NULL

_LIST_METHODS = {each.list_method for each in PRIMITIVES.values()}
_CONNECTION_METHODS = {"ping", "subscriptions/listen"}
# These are about the recorded connection, which the mock's clients do not share.
_NOT_REPEATED = (
    "notifications/cancelled",
    "notifications/subscriptions/",
    "notifications/tasks",
    *events.ON_STREAM,
)
# The client corrects its request after one of these, and sends it again.
_CORRECTABLE_ERRORS = (frames.HEADER_MISMATCH, frames.UNSUPPORTED_VERSION)
# A call without these words has no input rounds and no task, so its result need not be parsed yet.
_ROUND_WORDS = (b'"input_required"', b'"taskId"')


@dataclass
class _Session:
    """One recorded connection, as far as it has been read."""

    revision: str = ""
    # The calls that await their reply, by the `id` of their exchange, the oldest first.
    running: dict[int, tuple[Exchange, Answer]] = field(default_factory=dict)
    by_progress_token: dict[str, Answer] = field(default_factory=dict)
    last: Answer | None = None
    # The events of each stream, by its HTTP exchange and its request's id.
    streams: dict[tuple[str, str], list[JsonObject]] = field(default_factory=dict)


def read_capture(path: Path) -> Recording:
    reader, begun = _CaptureReader(), set()
    # Whether a request is ever answered must be known when it begins, so the whole file is read first.
    for exchange in list(exchanges(LogFile(path))):
        if id(exchange) in begun:
            reader.sessions[exchange.session].running.pop(id(exchange), None)
        else:
            begun.add(id(exchange))
            reader.take(exchange)
    recording = reader.finish()
    if damaged := [first + index for lines, first in LogFile(path) for index in find_damaged(lines)]:
        count = plural(len(damaged), "damaged line")
        recording.warnings.append(f"skipped {count} of {path}, from line {damaged[0] + 1}")
    return recording


class _CaptureReader:
    def __init__(self) -> None:
        self.sessions: dict[str, _Session] = defaultdict(_Session)
        self._recording = Recording("capture")
        self._rounds = ScriptBuilder()
        # The calls that span several requests, by the `id` of their step, with the questions of each.
        self._folded: dict[int, tuple[Answer, set[str]]] = {}
        self._listings: list[Exchange] = []
        # By the `id` of a listing's exchange: the line from which it holds, and its revision.
        self._listing_facts: dict[int, tuple[int, str]] = {}
        self._changed_at: dict[str, int] = {}
        self._last_call_line = -1

    def take(self, exchange: Exchange) -> None:
        session = self.sessions[exchange.session]
        if exchange.direction != "c2s":
            self._add_event(session, exchange)
        elif exchange.is_request and exchange.method not in _CONNECTION_METHODS:
            self._add_request(session, exchange)

    def finish(self) -> Recording:
        for exchange in with_pages_joined(self._listings):
            primitive = listed_by(exchange.method)
            assert primitive
            if isinstance(entries := exchange.result.get(primitive.name), list):
                versions = self._recording.lists.setdefault(primitive.name, [])
                if not versions or versions[-1].entries != entries:
                    versions.append(ListVersion(*self._listing_facts[id(exchange)], entries))
        return self._recording

    def _add_request(self, session: _Session, exchange: Exchange) -> None:
        params, method = exchange.params, exchange.method
        meta = as_object(as_object(params).get("_meta"))
        is_handshake = method in frames.HANDSHAKE_METHODS
        if (is_handshake or not self._recording.server.revision) and exchange.answer:
            self._note_server(session, exchange, is_handshake, meta)
        revision = as_text(meta.get(VERSION)) or session.revision
        if method in _LIST_METHODS:
            self._listings.append(exchange)
            self._listing_facts[id(exchange)] = self._changed_at.pop(method, self._last_call_line), revision
        elif method in events.REQUESTS:
            found = [each for each in as_list(exchange.result.get("events")) if isinstance(each, dict)]
            name, arguments = as_text(as_object(params).get("name")), as_object(params).get("arguments")
            self._recording.events.add(Call(events.POLL, name, arguments or {}), found)
            if method == events.STREAM:
                session.streams[exchange.http_exchange, str(exchange.message.id)] = found
        elif not is_handshake and (answer := self._answer_for(exchange, as_object(params), revision)):
            session.last, self._last_call_line = answer, answer.line
            if exchange.answer:
                session.running[id(exchange)] = exchange, answer
            if "progressToken" in meta:
                session.by_progress_token[repr(meta["progressToken"])] = answer

    def _note_server(
        self, session: _Session, exchange: Exchange, is_handshake: bool, meta: JsonObject
    ) -> None:
        """Take the server's identity from the first handshake, or from a modern result until there is one."""
        if (is_handshake or VERSION in meta) and exchange.result:
            server = handshake_snapshot(exchange)
            session.revision = server.revision
            if self._recording.server.capabilities is None:
                self._recording.server = server

    def _answer_for(self, exchange: Exchange, params: JsonObject, revision: str) -> Answer | None:
        """Return the answer that the request begins or continues, or None if it is not to be served."""
        answer, reply = Answer(exchange.number, revision), exchange.answer
        if reply and reply.error and reply.error != NULL:
            if as_object(as_object(exchange.reply)["error"]).get("code") in _CORRECTABLE_ERRORS:
                return None
            answer.kind, answer.body = "error", reply.error
        elif reply:
            answer.kind, answer.body = "result", reply.result
        body = bytes(answer.body)
        is_task_request = exchange.method.startswith("tasks/")
        is_retry = "inputResponses" in params or "requestState" in params
        if is_task_request or is_retry or any(word in body for word in _ROUND_WORDS):
            return self._fold(exchange, answer)
        self._recording.calls.add(as_call(exchange.method, params), answer)
        return answer

    def _fold(self, exchange: Exchange, first: Answer) -> Answer | None:
        """Make an input round, or a request about a task, part of the call that it belongs to."""
        if not (step := self._rounds.take(exchange)):
            return None
        if id(step) not in self._folded:
            self._folded[id(step)] = first, set()
            self._recording.calls.add(step.call, first)
            first.kind = ""
        answer, asked = self._folded[id(step)]
        for key, question in as_object(exchange.result.get("inputRequests")).items():
            method, params = as_text(as_object(question).get("method")), as_object(question).get("params")
            # Each poll of a task repeats its open questions.
            if method in CAPABILITY_FOR and not (key in asked and exchange.method.startswith("tasks/")):
                asked.add(key)
                answer.before_reply.append(Event(method, dumps(params).encode()))
        if step.reply:
            answer.set_reply(step.reply)
        return answer

    def _add_event(self, session: _Session, exchange: Exchange) -> None:
        method = exchange.method
        if method == events.EVENT:
            params = as_object(exchange.params)
            stream = str(as_object(params.get("_meta")).get(f"{META_PREFIX}subscriptionId"))
            session.streams.get((exchange.http_exchange, stream), []).append(params)
        if method.startswith(_NOT_REPEATED) or (exchange.is_request and method not in CAPABILITY_FOR):
            return
        event, cause = Event(method, exchange.message.params), _running_call(session, exchange)
        if method == "notifications/progress":
            token = repr(as_object(exchange.params).get("progressToken"))
            # Clients without a session may use the same token, but each has an HTTP response of its own.
            if not (
                cause and exchange.transport == "http" and exchange.http_exchange and not exchange.session
            ):
                cause = session.by_progress_token.get(token)
            if cause:
                cause.before_reply.append(event)
            return
        if cause:
            cause.before_reply.append(event)
        elif (cause := session.last) and not exchange.is_request:
            cause.after_reply.append(event)
        for name in changed_by(method):
            self._changed_at.setdefault(PRIMITIVES[name].list_method, cause.line if cause else -1)


def _running_call(session: _Session, event: Exchange) -> Answer | None:
    """Return the call whose HTTP response holds the event or, on a shared stream, the newest running one."""
    newest = None
    for exchange, answer in reversed(session.running.values()):
        if exchange.http_exchange == event.http_exchange:
            return answer
        newest = newest or answer
    # Without a session, another HTTP response may belong to another client.
    return newest if event.session or event.transport != "http" else None
