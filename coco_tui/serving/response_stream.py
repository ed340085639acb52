"""Sends one HTTP response, as JSON or as an event stream."""

import asyncio
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Send

from coco_tui.serving.session import DROPPED, Reply
from coco_tui.util.jsonvalue import Json, dumps

_KEEP_ALIVE_SECONDS = 15
_STREAM = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]


class ResponseStream:
    """Sends plain JSON if the reply comes soon and alone, and an event stream otherwise."""

    def __init__(self, request: Request, send: Send) -> None:
        self._request, self._send = request, send
        self._events: list[bytes] = []
        self._wakeup = asyncio.Event()
        self._is_streaming = self._is_over = False

    def send_event(self, frame: Json) -> None:
        if not self._is_over:
            self._events.append(b"data: %b\n\n" % dumps(frame).encode())
            self._wakeup.set()

    async def deliver(self, pending: "asyncio.Future[Reply]", *, at_once: bool = False) -> None:
        """Send events until the reply is sent, the request is cancelled or the client disconnects."""
        # The body has been read, so the only event left is a disconnect.
        disconnect = asyncio.ensure_future(_wait_for_disconnect(self._request))
        for end in (disconnect, pending):
            end.add_done_callback(lambda _: self._wakeup.set())
        try:
            if at_once:
                await self._stream()
            while not pending.done():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_KEEP_ALIVE_SECONDS):
                        await self._wakeup.wait()
                self._wakeup.clear()
                if disconnect.done():
                    return None
                if not pending.done():
                    await self._stream()
            if not pending.cancelled():
                if pending.result() is DROPPED:
                    # uvicorn closes the socket of a response that is left unfinished.
                    return await self._stream()
                if not self._is_streaming and not self._events:
                    return await json_response(*pending.result())(
                        self._request.scope, self._request.receive, self._send
                    )
                self.send_event(pending.result().frame)
            await self._stream(more=False)
        finally:
            self._is_over = True
            disconnect.cancel()

    async def _stream(self, *, more: bool = True) -> None:
        if not self._is_streaming:
            self._is_streaming = True
            await self._send({"type": "http.response.start", "status": 200, "headers": _STREAM})
        body, self._events = b"".join(self._events) or b":\n\n", []
        await self._send({"type": "http.response.body", "body": body, "more_body": more})


def json_response(frame: Json, status: int = 200) -> Response:
    return Response(dumps(frame).encode(), status, media_type="application/json")


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
