"""Checks a subscription to an event type, and follows it for the Python API."""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from coco_tui.api.calls import refuse_violations
from coco_tui.api.extensions import require
from coco_tui.api.keywords import has_keyword_hints
from coco_tui.client.calls import Call
from coco_tui.client.connection import Connection
from coco_tui.client.event_feed import EventFeed
from coco_tui.client.events import choose_mode, describe_error
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import EVENTS
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.util.text import did_you_mean

if TYPE_CHECKING:
    from coco_tui.schema.file_values import ArgumentFile

_MOST_WARNINGS = 100


async def find_event_type(connection: Connection, name: str) -> JsonObject:
    """Return the definition of an event type, or raise a CocoError that says why there is none."""
    require(connection, EVENTS)
    if EVENTS.name not in connection.live.lists:
        await connection.load_lists([EVENTS.name])
    listing = connection.live.lists[EVENTS.name]
    if item := listing.find(name):
        return item.definition
    if listing.failure:
        raise listing.failure
    hint = did_you_mean(name, [item.key for item in listing.items]) or "List its events to see their names."
    raise CocoError(f"the server lists no event type named {name}", hint)


def typed_arguments(event_type: JsonObject, values: Json, texts: Mapping[str, "str | ArgumentFile"]) -> Json:
    from coco_tui.schema.typed_arguments import typed_values

    return typed_values(event_type.get("inputSchema"), texts, values) if texts else values


async def manage_webhook(connection: Connection, call: Call) -> JsonObject:
    """Send a request about a webhook, and return its result without the envelope."""
    outcome = await connection.run(call)
    if outcome.failure:
        raise outcome.failure
    if outcome.problem:
        problem = f"{call.method} was refused with {describe_error(as_object(outcome.reply)['error'])}"
        raise CocoError(connection.report_masker(call).text(problem))
    return {
        key: value for key, value in as_object(outcome.result).items() if key not in ("resultType", "_meta")
    }


class AsyncEventStream:
    """The events of one subscription, from `AsyncServer.follow`. Iterate it, and close it when done."""

    def __init__(self, connection: Connection, name: str, arguments: Json, cursor: str | None) -> None:
        self._connection = connection
        self._warnings: deque[str] = deque(maxlen=_MOST_WARNINGS)
        self._feed = EventFeed(connection, name, arguments, self._warnings.append, cursor)

    async def _open(self, mode: str | None, validate: bool) -> Self:
        feed, connection = self._feed, self._connection
        event_type = await find_event_type(connection, feed.name)
        if validate:
            refuse_violations(connection, event_type, feed.arguments, self._warnings.append, "event")
        await feed.open(choose_mode(event_type, mode))
        return self

    @property
    def cursor(self) -> str | None:
        """Where to resume after the last event taken. It is None if the server keeps no past events."""
        return as_text(self._feed.cursor) or None

    @property
    def warnings(self) -> tuple[str, ...]:
        """The latest gaps, reconnections and faulty events."""
        return tuple(self._warnings)

    @has_keyword_hints
    async def take(self, count: int = 1, *, timeout: float | None = None) -> list[dict[str, Any]]:
        """Wait for `count` events. After `timeout` seconds, or if the feed ends, return those that came."""
        taken: list[JsonObject] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while len(taken) < count:
                    try:
                        taken.append(await self._feed.take())
                    except CocoError:
                        # The next call raises it again, and no event is lost.
                        if taken:
                            break
                        raise
        return taken

    async def close(self) -> None:
        self._feed.close()

    def __aiter__(self) -> Self:
        return self

    @has_keyword_hints
    async def __anext__(self) -> dict[str, Any]:
        return await self._feed.take()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class EventStream:
    """The events of one subscription, from `Server.follow`. Iterate it, and close it when done."""

    def __init__(
        self, stream: AsyncEventStream, run: Callable[[Callable[[], Coroutine[Any, Any, Any]]], Any]
    ) -> None:
        self._stream, self._run = stream, run

    @property
    def cursor(self) -> str | None:
        """Where to resume after the last event taken. It is None if the server keeps no past events."""
        return self._stream.cursor

    @property
    def warnings(self) -> tuple[str, ...]:
        """The latest gaps, reconnections and faulty events."""
        return self._stream.warnings

    def take(self, count: int = 1, *, timeout: float | None = None) -> list[dict[str, Any]]:
        """Wait for `count` events. After `timeout` seconds, or if the feed ends, return those that came."""
        return list(self._run(lambda: self._stream.take(count, timeout=timeout)))

    def close(self) -> None:
        self._run(self._stream.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[str, Any]:
        return self.take()[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
