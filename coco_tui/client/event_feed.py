"""Follows one event type by poll or stream, and keeps the cursor from which to resume."""

import asyncio
import math
import random
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from coco_tui.client import tool_validation
from coco_tui.client.connection import Connection
from coco_tui.client.events import MODES, describe_error
from coco_tui.client.failures import Failure, HttpFailure, RpcFailure, Step, rpc_error_of
from coco_tui.client.timeouts import Timeouts
from coco_tui.errors import CocoError
from coco_tui.protocol import events, frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip

# A server cannot make a client poll, or reconnect, in a tight loop.
SHORTEST_PAUSE = 1.0
_LONGEST_RETRY_PAUSE = 30.0
_MOST_RETRIES = 8
_USUAL_HEARTBEAT = 30.0
_MISSED_HEARTBEATS = 3
_MOST_FAULTS = 20
_A_YEAR = 365 * 24 * 3600
_SUBSCRIPTION_ID = f"{META_PREFIX}subscriptionId"
_PASSING_STEPS = (Step.NAME_LOOKUP, Step.TCP, Step.PROXY, Step.TIMEOUT, Step.DISCONNECT)
_MEMBERS = {"eventId": str, "name": str, "timestamp": str, "data": dict}


class EventFeed:
    """The events of one subscription, in order and without repeats. It can be closed and opened again."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        arguments: Json,
        warn: Callable[[str], None],
        cursor: Json = None,
    ) -> None:
        self.name, self.arguments = name, arguments
        # The position after the last event that was taken. Resuming from it skips nothing.
        self.cursor = cursor
        self.repeats = 0
        # Why the feed is trying again, while it is.
        self.trouble: Failure | None = None
        # A poll asks for no more events than this, so that its cursor does not pass one that is not taken.
        self.wanted: int | None = None
        self._connection = connection
        self._on_warning = warn
        # Each event that is not yet taken, with the position after it and its size.
        self._backlog: deque[tuple[JsonObject, Json, int]] = deque()
        self._backlog_size = 0
        self._seen: dict[int, None] = {}
        self._faults: set[str] = set()
        self._task: asyncio.Task[None] | None = None
        self._failure: CocoError | None = None
        self._is_confirmed = False
        self._retries = 0
        self._changed = asyncio.Event()
        self._drained = asyncio.Event()

    async def open(self, mode: str) -> None:
        """Subscribe from the cursor, and return once the server has agreed."""
        self.close()
        session = self._session = self._connection.live
        self._failure, self.trouble, self._is_confirmed, self._retries = None, None, False, 0
        self._read_definition()
        self._task = session.start(self._run(MODES[mode]))
        self._task.add_done_callback(self._note_end)
        try:
            await self._until(lambda: self._is_confirmed)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        task, self._task = self._task, None
        if task:
            task.cancel()
        self._changed.set()

    @property
    def is_open(self) -> bool:
        return self._task is not None

    async def take(self) -> JsonObject:
        """Wait for the next event. Once the feed has ended and all are taken, raise the reason."""
        await self._until(lambda: bool(self._backlog))
        event, self.cursor, size = self._backlog.popleft()
        self._backlog_size -= size
        if not self._backlog:
            self._drained.set()
        return event

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            if self._task is None:
                raise self._failure or CocoError(f"{self.name} is no longer followed")
            self._changed.clear()
            await self._changed.wait()

    async def _until_drained(self) -> None:
        while self._backlog:
            self._drained.clear()
            await self._drained.wait()

    def _note_end(self, task: asyncio.Task[None]) -> None:
        error = None if task.cancelled() else task.exception()
        if task is not self._task:
            return
        failure = error or self._connection.failure or Failure(Step.DISCONNECT, "the connection was closed")
        self._failure = failure if isinstance(failure, CocoError) else CocoError(repr(failure))
        self._failure.message = self._connection.masker.text(self._failure.message)
        self.close()

    def _read_definition(self) -> None:
        schema = self._session.definition("events", self.name).get("payloadSchema")
        self._payload_problems = tool_validation.payload_checker(schema)

    async def _run(self, method: str) -> None:
        has_relisted = False
        while True:
            await self._until_drained()
            try:
                await (self._poll() if method == events.POLL else self._stream())
            except Failure as failure:
                if rpc_error_of(failure).get("code") == frames.HEADER_MISMATCH and not has_relisted:
                    has_relisted = True
                    await self._connection.load_lists(["events"])
                    self._read_definition()
                else:
                    await self._recover(failure)
            else:
                has_relisted = False

    async def _recover(self, failure: Failure) -> None:
        """Wait before the next try, or raise a failure that another try would not cure."""
        is_over = not self._is_confirmed or self._retries == _MOST_RETRIES or self._session.channel.failure
        if is_over or not _may_pass(failure):
            raise _explained(failure)
        pause = min(SHORTEST_PAUSE * 2**self._retries, _LONGEST_RETRY_PAUSE) * random.uniform(1, 1.5)
        self._retries, self.trouble = self._retries + 1, failure
        self._warn(f"{failure.message}; {self.resumption}")
        await asyncio.sleep(pause)

    @property
    def resumption(self) -> str:
        if self._position is None:
            return "following again, but there is no cursor, so events may be lost"
        return "resuming from the cursor"

    @property
    def _position(self) -> Json:
        return self._backlog[-1][1] if self._backlog else self.cursor

    def _params(self) -> JsonObject:
        return {"name": self.name, "arguments": self.arguments, "cursor": self._position}

    async def _poll(self) -> None:
        params = self._params() | ({"maxEvents": self.wanted} if self.wanted else {})
        result = await self._session.result(events.POLL, params)
        if not isinstance(batch := result.get("events"), list):
            raise Failure(Step.REPLY, f"the result of {events.POLL} has no `events` list")
        for event in batch:
            self._add(event)
        self._confirm(result)
        self._retries = 0
        # A server that promises more and stays at its cursor would be asked without end.
        if result.get("hasMore") is not True or result.get("cursor") in (None, params["cursor"]):
            await asyncio.sleep(max(_seconds(result.get("nextPollMs")), SHORTEST_PAUSE))

    async def _stream(self) -> None:
        session, clock = self._session, self._session.channel.clock
        request_id = session.channel.next_id()
        message = session.compose(events.STREAM, self._params(), request_id)
        # Ends with None if the reader has fallen too far behind.
        stopped: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        heard, patience, is_active = clock(), session.spec.timeout, False

        def receive(notification: JsonObject) -> None:
            nonlocal heard, patience, is_active
            method, params = notification["method"], as_object(notification.get("params"))
            if stopped.done() or not self._is_on_stream(method, params, request_id):
                return
            heard = clock()
            if method == events.ACTIVE:
                interval = _seconds(params.get("heartbeatMs")) or _USUAL_HEARTBEAT
                patience, is_active = max(_MISSED_HEARTBEATS * interval, SHORTEST_PAUSE), True
                self._confirm(params)
            elif method == events.TERMINATED:
                problem = f"the server ended the subscription with {describe_error(params.get('error'))}"
                stopped.set_result(Failure(Step.REPLY, problem))
            elif method == events.ERROR:
                self._warn(f"the server reports {describe_error(params.get('error'))}; the stream goes on")
            else:
                if not is_active:
                    self._note_fault(f"{method} came before {events.ACTIVE}")
                    patience = _MISSED_HEARTBEATS * _USUAL_HEARTBEAT
                if method == events.EVENT:
                    self._add(_without_routing(params))
                self._confirm(params)
                self._retries = 0
                if len(self._backlog) >= limits.EVENTS or self._backlog_size >= limits.EVENT_BYTES:
                    stopped.set_result(None)

        request = asyncio.create_task(
            session.channel.request(message, Timeouts(_A_YEAR, _A_YEAR), session.headers_for(message))
        )
        either: list[asyncio.Future[Json]] = [request, stopped]
        session.listeners.append(receive)
        try:
            while not (request.done() or stopped.done()):
                if clock() - heard > patience:
                    awaited = "no heartbeat" if is_active else f"no {events.ACTIVE}"
                    raise Failure(Step.TIMEOUT, f"the stream sent {awaited} in {patience:g} s")
                await asyncio.wait(either, timeout=SHORTEST_PAUSE, return_when=asyncio.FIRST_COMPLETED)
        finally:
            session.listeners.remove(receive)
            request.cancel()
            request.add_done_callback(lambda _: request.cancelled() or request.exception())
        if not stopped.done():
            request.result().result_of(events.STREAM)
            raise Failure(Step.DISCONNECT, "the server closed the stream")
        if failure := stopped.result():
            raise failure
        if self._position is None:
            self._warn(f"events came faster than they were read; {self.resumption}")

    def _is_on_stream(self, method: Json, params: JsonObject, request_id: int) -> bool:
        if method not in events.ON_STREAM:
            return False
        if (named := as_object(params.get("_meta")).get(_SUBSCRIPTION_ID)) is None:
            self._note_fault(f"{method} has no subscriptionId in its _meta, so it belongs to no stream")
        return str(named) == str(request_id)

    def _confirm(self, params: JsonObject) -> None:
        """Take the cursor of a result or a notification, which follows all events that have come so far."""
        cursor = params.get("cursor")
        if params.get("truncated") is True and cursor is not None:
            self._warn("the server could not go back as far as the cursor, so events may be missing")
        if self._backlog:
            self._backlog[-1] = self._backlog[-1][0], cursor, self._backlog[-1][2]
        else:
            self.cursor = cursor
        self._is_confirmed, self.trouble = True, None
        self._changed.set()

    def _add(self, event: Json) -> None:
        if not isinstance(event, dict):
            self._note_fault(f"an event is not an object: {clip(dumps(event), 80)}")
            return
        if (event_id := event.get("eventId")) is not None:
            if (key := hash(dumps(event_id))) in self._seen:
                self.repeats += 1
                return
            self._seen[key] = None
            if len(self._seen) > 2 * limits.EVENT_IDS:
                self._seen = dict.fromkeys(list(self._seen)[-limits.EVENT_IDS :])
        for member, kind in _MEMBERS.items():
            if not isinstance(event.get(member), kind):
                self._note_fault(f"an event's {member} is missing or of the wrong type")
        if as_text(event.get("name")) not in ("", self.name):
            self._note_fault(f"an event is named {clip(event['name'], 80)}, not {self.name}")
        if "data" in event and len(self._faults) < _MOST_FAULTS:
            for problem in self._payload_problems(event["data"]):
                self._note_fault(f"an event {problem}")
        size = len(dumps(event))
        self._backlog.append((event, self._position, size))
        self._backlog_size += size

    def _warn(self, text: str) -> None:
        self._on_warning(self._connection.masker.text(text))

    def _note_fault(self, fact: str) -> None:
        if fact not in self._faults and len(self._faults) < _MOST_FAULTS:
            self._faults.add(fact)
            self._warn(fact)


def _explained(failure: Failure) -> Failure:
    """Add an error's data, where this extension puts the reason."""
    if isinstance(failure, RpcFailure) and (data := rpc_error_of(failure).get("data")) is not None:
        failure.message += f" {clip(dumps(data), 400)}"
    return failure


def _may_pass(failure: Failure) -> bool:
    if isinstance(failure, HttpFailure) and (failure.status == 429 or failure.status >= 500):
        return True
    return failure.step in _PASSING_STEPS or rpc_error_of(failure).get("code") == frames.INTERNAL_ERROR


def _seconds(milliseconds: Json) -> float:
    """Return a server's interval, or 0 if it is not a usable one."""
    with suppress(OverflowError):
        if isinstance(milliseconds, int | float) and 0 < milliseconds < math.inf:
            return min(float(milliseconds) / 1000, _A_YEAR)
    return 0


def _without_routing(params: JsonObject) -> JsonObject:
    """Return the event in a notification. Its stream's id is not a part of it."""
    meta = {key: value for key, value in params["_meta"].items() if key != _SUBSCRIPTION_ID}
    return {key: value for key, value in params.items() if key != "_meta"} | ({"_meta": meta} if meta else {})
