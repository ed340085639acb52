"""Runs JSON-RPC over a transport, matching replies to requests and enforcing timeouts."""

import asyncio
import math
import re
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from coco_tui.client.failures import Failure, Step, describe_rpc_error, is_error_reply
from coco_tui.client.replies import (
    GarbledReplyFinder,
    Reply,
    answered_id,
    is_broken_reply,
    may_be_reply,
    oversized_failure,
    unreadable_failure,
)
from coco_tui.client.timeouts import (
    DeadlineTimer,
    PausableClock,
    Timeouts,
    max_time_failure,
    no_reply_failure,
)
from coco_tui.client.transports.base import Transport
from coco_tui.client.unmatched_replies import UnmatchedReplies, may_answer_notification
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, dumps, loads
from coco_tui.util.text import clip
from coco_tui.wire.recorder import Recorder

T = TypeVar("T")
OnProgress = Callable[[JsonObject], None]

_LATE_REPLY_GRACE = 30.0
# A line that looks like a malformed reply may be a print, with the real reply close behind.
_REAL_REPLY_GRACE = 1.0
_INVALID_ID_TYPES = (bool, list, dict)
_LARGEST_COUNTED_ID = 2**30


class ChannelHandler(Protocol):
    """Receives the server's own requests and notifications, and the channel's warnings."""

    def on_request(self, message: JsonObject) -> None: ...

    def on_notification(self, message: JsonObject) -> None: ...

    def on_warning(self, observation: str, fact: str) -> None: ...

    def on_lost(self, failure: Failure) -> None: ...


@dataclass(slots=True, eq=False, repr=False)
class _PendingRequest:
    """A request that awaits its reply."""

    future: asyncio.Future[Reply]
    request: JsonObject
    takes_null_id: bool
    timeouts: Timeouts
    on_progress: OnProgress | None
    # By the channel's clock.
    started: float
    last_activity: float
    # By the log's clock.
    sent: int = 0

    @property
    def progress_token(self) -> Json:
        return as_object(as_object(self.request.get("params")).get("_meta")).get("progressToken")


class Channel:
    """One JSON-RPC connection, with the requests that await a reply on it."""

    transport: Transport

    def __init__(self, recorder: Recorder, handler: ChannelHandler) -> None:
        self.recorder = recorder
        self.failure: Failure | None = None
        # On modern HTTP, closing a request's response is the cancellation.
        self.cancels_by_closing = False
        # Gets each line of stdout that is not JSON-RPC.
        self.on_noise: Callable[[str], None] = lambda _text: None
        self._handler = handler
        self._loop = asyncio.get_running_loop()
        self._pending: dict[Json, _PendingRequest] = {}
        self._last_id = 0
        self._progress_listeners: dict[str, OnProgress] = {}
        self._is_probe_unanswered = False
        self._unmatched_replies = UnmatchedReplies()
        self._garbled_replies = GarbledReplyFinder()
        # When the last notification went out, until a reply to a later request shows that it was read.
        self._notified = 0
        self._ended: asyncio.Future[Failure] = self._loop.create_future()
        self.clock = PausableClock()
        self._timer = DeadlineTimer(self.clock, self._expire_overdue)

    def next_id(self) -> int:
        self._last_id += 1
        return self._last_id

    def send(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        """Send a notification or a reply."""
        self._transmit(dumps(message).encode(), [], headers or {})
        if "method" in message:
            self._notified = time.time_ns()

    async def request(
        self,
        message: JsonObject,
        timeouts: Timeouts,
        headers: Mapping[str, str],
        on_progress: OnProgress | None = None,
    ) -> Reply:
        """Send a request and return its reply. `on_progress` gets the progress whose token is its id."""
        if self.failure:
            raise self.failure
        raw, request_id = dumps(message).encode(), message["id"]
        future = self._add_pending(
            message, timeouts, message["method"] in frames.HANDSHAKE_METHODS, on_progress
        )
        try:
            self._transmit(raw, [request_id], headers)
            return await future
        except (asyncio.CancelledError, Failure) as reason:
            self._cancel_requests([message], reason)
            raise
        finally:
            del self._pending[request_id]

    async def send_verbatim(
        self,
        raw: bytes,
        requests: list[JsonObject],
        timeouts: Timeouts,
        headers: Mapping[str, str],
        is_json: bool,
    ) -> list[Reply]:
        """Send bytes as they are, and wait for each request's reply. A null id awaits a null-id error."""
        ids = [request["id"] for request in requests]
        if len(set(ids)) < len(ids) or any(each in self._pending for each in ids):
            raise Failure(Step.SETTINGS, "that id already belongs to a running request", "Choose another.")
        # No id may be used twice in a session.
        counted = [each for each in ids if isinstance(each, int) and each < _LARGEST_COUNTED_ID]
        self._last_id = max([self._last_id, *counted])
        if self.failure:
            raise self.failure
        futures = [self._add_pending(request, timeouts, True, None) for request in requests]
        try:
            self._transmit(raw, ids, headers, is_json)
            if not ids or None in ids:
                self._notified = time.time_ns()
            return await asyncio.gather(*futures)
        except (asyncio.CancelledError, Failure) as reason:
            self._cancel_requests(requests, reason)
            raise
        finally:
            for request_id in ids:
                del self._pending[request_id]

    def _transmit(
        self, raw: bytes, awaited: list[Json], headers: Mapping[str, str], is_json: bool = True
    ) -> None:
        if self.failure:
            return
        sent = time.time_ns()
        for request_id in awaited:
            self._pending[request_id].sent = sent
        # It is sent before it is recorded, so that recording adds nothing to the round trip.
        self.transport.send(raw, awaited, headers)
        if is_json:
            self.recorder.frame("c2s", self.transport.kind, raw, sent)
        else:
            text = raw.decode(errors="backslashreplace")
            self.recorder.event("invalid_json", dir="c2s", text=text, transport=self.transport.kind)

    def _add_pending(
        self, request: JsonObject, timeouts: Timeouts, takes_null_id: bool, on_progress: OnProgress | None
    ) -> asyncio.Future[Reply]:
        future, now = self._loop.create_future(), self.clock()
        self._pending[request["id"]] = _PendingRequest(
            future, request, takes_null_id, timeouts, on_progress, now, now
        )
        quiet, overall = timeouts
        if now + quiet < self._timer.due or now + overall < self._timer.due:
            self._timer.set(now + min(timeouts))
        return future

    def _expire_overdue(self) -> None:
        now, next_due = self.clock(), math.inf
        for request_id, pending in self._pending.items():
            quiet, overall = pending.timeouts
            quiet_end, overall_end = pending.last_activity + quiet, pending.started + overall
            if (due := min(quiet_end, overall_end)) > now:
                next_due = min(next_due, due)
                continue
            method = as_text(pending.request.get("method")) or "the frame"
            failure = (
                no_reply_failure(method, quiet) if due == quiet_end else max_time_failure(method, overall)
            )
            if problems := self._unmatched_replies.problems_of(request_id):
                failure.message += f", but {problems}"
                failure.hint = f"If that was its reply, waiting longer will not help. {failure.hint}"
            self.fail(request_id, failure)
        if next_due < math.inf:
            self._timer.set(next_due)

    def _cancel_requests(self, requests: list[JsonObject], cause: BaseException) -> None:
        if isinstance(cause, Failure) and cause.step is not Step.TIMEOUT:
            return
        reason = "timed out" if isinstance(cause, Failure) else "cancelled by the user"
        for request in requests:
            request_id, method = request["id"], request.get("method")
            future = self._pending[request_id].future
            if future.done() and not future.cancelled() and not future.exception():
                continue
            self._unmatched_replies.forget(request_id)
            if self.cancels_by_closing or method in frames.HANDSHAKE_METHODS or request_id is None:
                self._is_probe_unanswered |= method == "server/discover" and self.transport.kind == "stdio"
                self.transport.abandon(request_id, 0)
            else:
                params = {"requestId": request_id, "reason": reason}
                self.send(frames.notification("notifications/cancelled", params))
                self.transport.abandon(request_id, _LATE_REPLY_GRACE)

    @contextmanager
    def listen_for_progress(self, token: Json, listener: OnProgress) -> Iterator[None]:
        self._progress_listeners[dumps(token)] = listener
        try:
            yield
        finally:
            self._progress_listeners.pop(dumps(token), None)

    def paused(self) -> AbstractContextManager[None]:
        return self.clock.paused()

    async def unless_ended(self, work: Awaitable[T]) -> T:
        """Wait for something other than a reply, but no longer than the connection lasts."""
        task = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[T] | asyncio.Future[Failure]] = [task, self._ended]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                raise self._ended.result()
            return task.result()
        finally:
            task.cancel()

    def receive(self, raw: bytes, arrived: int, awaited: list[Json] | None = None) -> list[JsonObject]:
        try:
            frame = loads(raw)
        except JsonError as error:
            self._log_noise(raw, error.message)
            self._handle_unreadable(raw, error.message, awaited)
            return []
        if not (messages := frames.messages_in(frame)):
            self._log_noise(raw, "JSON, but not JSON-RPC")
            return []
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        self.recorder.frame("s2c", self.transport.kind, raw, arrived)
        for message in messages:
            if "method" not in message:
                text = raw if message is frame else dumps(message).encode()
                self._handle_reply(Reply(message, text, arrived), awaited)
            elif "id" in message:
                self._handler.on_request(message)
            else:
                if message["method"] == "notifications/progress":
                    self._note_progress(as_object(message.get("params")))
                self._handler.on_notification(message)
        return messages

    def _log_noise(self, raw: bytes, reason: str) -> None:
        text = raw.decode(errors="backslashreplace")
        self.recorder.event("invalid_json", text=text, reason=reason, transport=self.transport.kind)
        if self.transport.kind == "stdio":
            self.on_noise(text)
            self._handler.on_warning(
                "stdout-noise", f"stdout carried a line that is not JSON-RPC: {clip(text, 200)}"
            )

    def _handle_unreadable(self, raw: bytes, reason: str, awaited: list[Json] | None) -> None:
        if not self._pending:
            return
        if (request_id := answered_id(raw)) is not None:
            self.fail(request_id, unreadable_failure(raw, reason))
        elif (request_id := self._garbled_replies.answered_id(raw)) is not None:
            self._fail_soon(
                request_id, unreadable_failure(raw, "it is not one JSON value on a line of its own")
            )
        elif is_broken_reply(raw) and (
            pending := self._match_reply_without_id(f"a reply cannot be read: {reason}", awaited)
        ):
            self._fail_soon(pending.request["id"], unreadable_failure(raw, reason))

    def _match_reply_without_id(
        self, problem: str, awaited: list[Json] | None, fits_notification: bool = True
    ) -> _PendingRequest | None:
        """Return the only request that a reply without an id can answer. With several, remember the reply."""
        candidates = [
            request_id
            for request_id in (self._pending if awaited is None else awaited)
            if self.is_waiting(request_id)
            and (awaited or self._pending[request_id].request.get("method") not in frames.LONG_LIVED_METHODS)
        ]
        # Some servers answer notifications, with an error that has no id.
        follows_notification = awaited is None and bool(self._notified)
        if len(candidates) == 1 and not follows_notification:
            return self._pending[candidates[0]]
        if candidates:
            self.warn("reply-without-id", problem)
            self._unmatched_replies.add(problem, candidates, follows_notification and fits_notification)
            self._fail_deduced()
        return None

    def _fail_deduced(self) -> None:
        for request_id, failure in self._unmatched_replies.deduce_failures().items():
            self._fail_soon(request_id, failure)

    def _fail_soon(self, request_id: Json, failure: Failure) -> None:
        if self.is_waiting(request_id):
            self._loop.call_later(_REAL_REPLY_GRACE, self.fail, request_id, failure)

    def _match_error_without_id(
        self, message: JsonObject, awaited: list[Json] | None
    ) -> _PendingRequest | None:
        for request_id, pending in self._pending.items():
            is_possible = awaited is None or request_id in awaited
            if pending.takes_null_id and is_possible and not pending.future.done():
                return pending
        if not is_error_reply(message):
            return None
        problem = f"the server sent, with no id, {clip(describe_rpc_error(message['error']), 400)}"
        return self._match_reply_without_id(problem, awaited, may_answer_notification(message["error"]))

    def _handle_reply(self, reply: Reply, awaited: list[Json] | None) -> None:
        request_id = reply.message.get("id")
        # A server that starts slowly answers the probe that timed out, before anything else.
        answers_probe, self._is_probe_unanswered = self._is_probe_unanswered, False
        if request_id is None and "error" in reply.message and not answers_probe:
            pending = self._match_error_without_id(reply.message, awaited)
        elif pending := self._find(request_id):
            if pending.sent >= self._notified:
                self._notified = 0
            if self._unmatched_replies:
                self._unmatched_replies.rule_out(request_id)
                self._fail_deduced()
        if pending is None or pending.future.done():
            if isinstance(request_id, str) and re.fullmatch("[0-9]{1,18}", request_id):
                problem = f"the server answered request {request_id} with its id turned into a string"
                self.fail(
                    int(request_id), Failure(Step.REPLY, problem, "A reply must repeat the id as it is.")
                )
        elif "result" in reply.message or "error" in reply.message:
            reply.sent = pending.sent
            pending.future.set_result(reply)
        else:
            pending.future.set_exception(Failure(Step.REPLY, "the reply has neither a result nor an error"))

    def _note_progress(self, params: JsonObject) -> None:
        if (token := params.get("progressToken")) is None:
            return
        for pending in self._pending.values():
            if pending.progress_token == token:
                pending.last_activity = self.clock()
        own = self._pending.get(token) if type(token) is int else None
        if listener := (own and own.on_progress) or self._progress_listeners.get(dumps(token)):
            listener(params)

    def _find(self, request_id: Json) -> _PendingRequest | None:
        return None if isinstance(request_id, _INVALID_ID_TYPES) else self._pending.get(request_id)

    def is_waiting(self, request_id: Json) -> bool:
        pending = self._find(request_id)
        return pending is not None and not pending.future.done()

    def fail(self, request_id: Json, failure: Failure) -> None:
        if self.is_waiting(request_id):
            self._pending[request_id].future.set_exception(failure)

    def refuse_oversized(self, beginning: bytes) -> None:
        failure = oversized_failure()
        self.warn("oversized", failure.message)
        if may_be_reply(beginning):
            found = answered_id(beginning)
            for request_id in list(self._pending) if found is None else [found]:
                self.fail(request_id, failure)

    def warn(self, observation: str, fact: str) -> None:
        self.recorder.event("warning", text=fact)
        self._handler.on_warning(observation, fact)

    def on_connection_lost(self, failure: Failure) -> None:
        if self.close(failure):
            self._handler.on_lost(failure)

    def close(self, failure: Failure) -> bool:
        """Fail all waiting and future requests. Return False if the channel was already closed."""
        if self.failure:
            return False
        self.failure = failure
        self._timer.cancel()
        self._ended.set_result(failure)
        for request_id in self._pending:
            self.fail(request_id, failure)
        return True
