"""JSON-RPC over a transport: pairs replies with requests, and keeps their time."""

import asyncio
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from coco_tui.client.failures import Failure, RpcFailure, Step
from coco_tui.client.sse import oversized
from coco_tui.client.transport import Transport
from coco_tui.jsonvalue import Json, JsonError, JsonObject, as_object, dumps, loads
from coco_tui.text import clip
from coco_tui.wire import frames
from coco_tui.wire.recorder import Recorder

_LATE_REPLY_GRACE = 30.0
_ID_FIRST = re.compile(rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\s*,(?!\s*"method")')
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d{1,18})\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*\Z')
_REPLY_START = re.compile(rb'\s*\{[^{]*"(?:result|error)"')


class Reply(NamedTuple):
    message: JsonObject
    raw: bytes
    # By `perf_counter`, before parsing, so that a round trip measures the server and not Coco.
    arrived: float = 0

    def result_of(self, method: str) -> JsonObject:
        if "error" in self.message:
            raise RpcFailure(method, self.message["error"])
        result = self.message["result"]
        if not isinstance(result, dict):
            raise Failure(
                Step.REPLY, f"the result of {method} is not an object", evidence=clip(dumps(result), 200)
            )
        return result


class Patience(NamedTuple):
    """Seconds to wait for a sign of life, and in all."""

    quiet: float
    overall: float


class Peer(Protocol):
    """Takes what the server says unasked."""

    def on_request(self, message: JsonObject) -> None: ...

    def on_notification(self, message: JsonObject) -> None: ...

    def on_warning(self, observation: str, fact: str) -> None: ...

    def on_lost(self, failure: Failure) -> None: ...


@dataclass(slots=True)
class _Pending:
    method: str
    future: asyncio.Future[Reply]
    patience: Patience
    started: float
    last_sign: float
    on_progress: Callable[[JsonObject], None] | None
    takes_null_id: bool
    timer: asyncio.TimerHandle | None = None


class Channel:
    transport: Transport

    def __init__(self, recorder: Recorder, peer: Peer) -> None:
        self.recorder = recorder
        self.failure: Failure | None = None
        # On modern HTTP, closing a request's response is the cancellation.
        self.cancels_by_closing = False
        self._peer = peer
        self._loop = asyncio.get_running_loop()
        self._pending: dict[Json, _Pending] = {}
        self._last_id = 0
        self._pauses = 0
        self._paused_at = 0.0
        self._paused_total = 0.0

    def next_id(self) -> int:
        self._last_id += 1
        while self._last_id in self._pending:
            self._last_id += 1
        return self._last_id

    def send(self, message: JsonObject, headers: Mapping[str, str] | None = None) -> None:
        """Send a notification or a reply."""
        self._transmit(dumps(message).encode(), [], headers or {})

    async def request(
        self,
        message: JsonObject,
        patience: Patience,
        headers: Mapping[str, str],
        on_progress: Callable[[JsonObject], None] | None = None,
    ) -> Reply:
        request_id, method = message["id"], message["method"]
        is_opening = method in ("initialize", "server/discover")
        raw = dumps(message).encode()
        future = self._expect(request_id, method, patience, on_progress, is_opening)
        self._transmit(raw, [request_id], headers)
        try:
            return await future
        except asyncio.CancelledError:
            self._withdraw(request_id, "cancelled by the user", is_opening)
            raise
        except Failure as failure:
            if failure.step is Step.TIMEOUT:
                self._withdraw(request_id, "timed out", is_opening)
            raise
        finally:
            self._forget(request_id)

    async def send_verbatim(
        self, raw: bytes, awaited: list[Json], patience: Patience, headers: Mapping[str, str], is_json: bool
    ) -> list[Reply]:
        """Send bytes as they are, and wait for a reply to each id. None awaits an error with a null id."""
        if len(set(awaited)) < len(awaited) or any(map(self.is_waiting, awaited)):
            raise Failure(Step.SETTINGS, "that id already belongs to a running request", "Choose another.")
        futures = [self._expect(request_id, "the frame", patience, None, True) for request_id in awaited]
        self._transmit(raw, awaited, headers, is_json)
        try:
            return list(await asyncio.gather(*futures))
        finally:
            for request_id in awaited:
                self._forget(request_id)
                self.transport.abandon(request_id, _LATE_REPLY_GRACE)

    def _transmit(
        self, raw: bytes, awaited: list[Json], headers: Mapping[str, str], is_json: bool = True
    ) -> None:
        if self.failure:
            return
        if is_json:
            self.recorder.frame("c2s", self.transport.kind, raw)
        else:
            self.recorder.event("invalid_json", dir="c2s", text=raw.decode(errors="backslashreplace"))
        self.transport.send(raw, awaited, headers)

    def _expect(
        self,
        request_id: Json,
        method: str,
        patience: Patience,
        on_progress: Callable[[JsonObject], None] | None,
        takes_null_id: bool,
    ) -> asyncio.Future[Reply]:
        if self.failure:
            raise self.failure
        now = self.clock()
        pending = _Pending(method, self._loop.create_future(), patience, now, now, on_progress, takes_null_id)
        self._pending[request_id] = pending
        pending.timer = self._loop.call_later(min(patience), self._check_time, pending)
        return pending.future

    def _forget(self, request_id: Json) -> None:
        if (pending := self._pending.pop(request_id, None)) and pending.timer:
            pending.timer.cancel()

    def _withdraw(self, request_id: Json, reason: str, is_opening: bool) -> None:
        if self.cancels_by_closing or is_opening:
            self.transport.abandon(request_id, 0)
        else:
            self.send(
                frames.notification("notifications/cancelled", {"requestId": request_id, "reason": reason})
            )
            self.transport.abandon(request_id, _LATE_REPLY_GRACE)

    def clock(self) -> float:
        """Seconds that pass only while nobody is answering the server."""
        return (self._paused_at if self._pauses else self._loop.time()) - self._paused_total

    @contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = self._loop.time()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._paused_total += self._loop.time() - self._paused_at

    def _check_time(self, pending: _Pending) -> None:
        quiet, overall = pending.patience
        quiet_left = pending.last_sign + quiet - self.clock()
        overall_left = pending.started + overall - self.clock()
        if (left := min(quiet_left, overall_left)) > 0:
            pending.timer = self._loop.call_later(max(left, 0.02), self._check_time, pending)
        elif not pending.future.done():
            if quiet_left <= overall_left:
                message, setting = f"no reply to {pending.method} in {quiet:g} s", "timeout (--timeout)"
            else:
                message, setting = (
                    f"{pending.method} still ran after {overall:g} s",
                    "overall limit (--max-time)",
                )
            pending.future.set_exception(
                Failure(Step.TIMEOUT, message, f"To wait longer, raise the {setting}.")
            )

    def receive(self, raw: bytes) -> list[JsonObject]:
        arrived = time.perf_counter()
        try:
            messages = frames.messages_in(loads(raw))
        except JsonError as error:
            self._log_noise(raw, error.message)
            if _REPLY_START.match(raw) and (found := _ID_FIRST.match(raw) or _ID_LAST.search(raw[-80:])):
                evidence = clip(raw[:2000].decode(errors="backslashreplace"), 400)
                problem = f"the reply cannot be read: {error.message}"
                self.fail(int(found[1]), Failure(Step.REPLY, problem, "The log holds all of it.", evidence))
            return []
        if not messages:
            self._log_noise(raw, "JSON, but not JSON-RPC")
            return []
        raw = raw.removeprefix(b"\xef\xbb\xbf")
        self.recorder.frame("s2c", self.transport.kind, raw)
        for message in messages:
            if "method" not in message:
                is_batched = len(messages) > 1 or raw.startswith(b"[")
                self._settle(Reply(message, dumps(message).encode() if is_batched else raw, arrived))
            elif "id" in message:
                self._peer.on_request(message)
            else:
                if message["method"] == "notifications/progress":
                    self._note_progress(as_object(message.get("params")))
                self._peer.on_notification(message)
        return messages

    def _log_noise(self, raw: bytes, reason: str) -> None:
        text = raw.decode(errors="backslashreplace")
        self.recorder.event("invalid_json", text=text, reason=reason)
        if self.transport.kind == "stdio":
            self._peer.on_warning(
                "stdout-noise", f"stdout carried a line that is not JSON-RPC: {clip(text, 200)}"
            )

    def _settle(self, reply: Reply) -> None:
        request_id = reply.message.get("id")
        if request_id is None and "error" in reply.message:
            pending = next((each for each in self._pending.values() if each.takes_null_id), None)
        else:
            pending = self._find(request_id)
        if pending is None or pending.future.done():
            if isinstance(request_id, str) and re.fullmatch("[0-9]{1,18}", request_id):
                problem = f"the server answered request {request_id} with its id turned into a string"
                self.fail(
                    int(request_id), Failure(Step.REPLY, problem, "A reply must repeat the id as it is.")
                )
        elif "result" in reply.message or "error" in reply.message:
            pending.future.set_result(reply)
        else:
            pending.future.set_exception(Failure(Step.REPLY, "the reply has neither a result nor an error"))

    def _note_progress(self, params: JsonObject) -> None:
        if pending := self._find(params.get("progressToken")):
            pending.last_sign = self.clock()
            if pending.on_progress:
                pending.on_progress(params)

    def _find(self, request_id: Json) -> _Pending | None:
        return None if isinstance(request_id, bool | list | dict) else self._pending.get(request_id)

    def is_waiting(self, request_id: Json) -> bool:
        pending = self._find(request_id)
        return pending is not None and not pending.future.done()

    def fail(self, request_id: Json, failure: Failure) -> None:
        if self.is_waiting(request_id):
            self._pending[request_id].future.set_exception(failure)

    def refuse_oversized(self, beginning: bytes) -> None:
        failure = oversized()
        self.warn("oversized", failure.message)
        found = _ID_FIRST.match(beginning)
        for request_id in [int(found[1])] if found else list(self._pending):
            self.fail(request_id, failure)

    def warn(self, observation: str, fact: str) -> None:
        self.recorder.event("warning", text=fact)
        self._peer.on_warning(observation, fact)

    def lose(self, failure: Failure) -> None:
        if self.shut(failure):
            self._peer.on_lost(failure)

    def shut(self, failure: Failure) -> bool:
        """Fail what is waiting and all that follows. False if that has happened already."""
        if self.failure:
            return False
        self.failure = failure
        for request_id in self._pending:
            self.fail(request_id, failure)
        return True
