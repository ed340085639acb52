"""Keeps the connections to one origin for reuse, at a cost that does not grow with their number."""

import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from typing import cast

import httpx2

# Just under the five seconds after which common servers drop an idle connection.
KEEP_ALIVE_SECONDS = 4


class ConnectionPool(httpx2.AsyncBaseTransport):
    """A pool of single-connection transports, since httpx2's own scans every connection per request."""

    def __init__(self, make_transport: Callable[[], httpx2.AsyncBaseTransport]) -> None:
        self._make_transport = make_transport
        self._transports = {first := make_transport()}
        # With the time at which each fell idle, the newest last.
        self._idle = deque([(first, time.monotonic())])

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        while len(self._idle) > 1 and time.monotonic() - self._idle[0][1] > KEEP_ALIVE_SECONDS:
            self._transports.discard(stale := self._idle.popleft()[0])
            await stale.aclose()
        self._transports.add(transport := self._idle.pop()[0] if self._idle else self._make_transport())

        def release() -> None:
            self._idle.append((transport, time.monotonic()))

        try:
            response = await transport.handle_async_request(request)
        except BaseException:
            release()
            raise
        response.stream = _ReleasingStream(cast(httpx2.AsyncByteStream, response.stream), release)
        return response

    async def aclose(self) -> None:
        self._idle.clear()
        while self._transports:
            await self._transports.pop().aclose()


class _ReleasingStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, on_closed: Callable[[], None]) -> None:
        self._stream = stream
        self._on_closed = on_closed

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._stream.__aiter__()

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            self._on_closed()
