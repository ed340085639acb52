"""The streamable HTTP transport, in which a reply arrives on its request's own response."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress

import httpx2

from coco_tui.client.failures import Failure, SessionExpired, Step
from coco_tui.client.oauth.challenge import is_challenge
from coco_tui.client.transports.http_base import GRACE_SECONDS, HttpTransport, reply_in
from coco_tui.client.transports.http_endpoint import EVENT_STREAM, content_type, http_failure, read_body
from coco_tui.client.transports.sse_parser import UNFINISHED, SseParser
from coco_tui.errors import CocoError
from coco_tui.protocol import frames, revisions
from coco_tui.util.jsonvalue import Json, as_object

POST_HEADERS = {"Content-Type": "application/json", "Accept": f"application/json, {EVENT_STREAM}"}
_SESSION_HEADER = "Mcp-Session-Id"
_MAX_EMPTY_STREAMS = 3
_SHORTEST_PAUSE = 0.05
_HEALTHY_STREAM_SECONDS = 5
# Some servers hold back the headers of the GET stream until its first event.
_LISTEN_HEAD_START = 0.25


class StreamableHttpTransport(HttpTransport):
    kind = "http"
    _listener: asyncio.Task[None] | None = None

    async def open(self) -> None:
        pass

    def session_headers(self) -> dict[str, str]:
        headers = {_SESSION_HEADER: self.session_id} if self.session_id else {}
        return headers | self._version_header()

    async def _post(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        session_id = self.session_id
        all_headers = {**POST_HEADERS, **self.session_headers(), **headers}
        async with self._endpoint.request("POST", all_headers, raw) as response:
            if not response.is_success:
                raise await self._failure_for(response, session_id, awaited)
            if not self.revision and _SESSION_HEADER in response.headers:
                self.session_id = response.headers[_SESSION_HEADER]
                self._link.recorder.label_frames(session_id=self.session_id)
            if content_type(response) != EVENT_STREAM:
                await self._read_single(response, awaited)
                return
            parser = SseParser()
            await self._read_events(response, parser, awaited)
        await self._resume(parser, awaited)

    async def _failure_for(self, response: httpx2.Response, session_id: str, awaited: list[Json]) -> Failure:
        body = await read_body(response)
        status = response.status_code
        failure: Failure
        if session_id and status == 404:
            failure = SessionExpired(session_id)
        elif session_id and status == 400 and _blames_session(body):
            self._link.warn(
                "session-status", "the server answered 400, not 404, for a session that it rejects"
            )
            problem = " about the session, which is a server fault: an unknown session must get 404"
            failure = http_failure(response, body, problem, "Reconnect to start a new session.")
            self._link.on_connection_lost(failure)
        elif is_challenge(response):
            failure = http_failure(response, body)
        else:
            return self._read_error_response(response, body, awaited)
        # These outrank whatever JSON-RPC error the body holds.
        for request_id in awaited:
            self._link.fail(request_id, failure)
        self._read_error_response(response, body, awaited)
        return failure

    async def _read_single(self, response: httpx2.Response, awaited: list[Json]) -> None:
        body = await read_body(response)
        kind = content_type(response)
        if awaited and body.strip() and kind != "application/json":
            self._link.recorder.event(
                "invalid_json", text=body.decode(errors="backslashreplace"), reason=kind, transport=self.kind
            )
            problem = f" with {kind or 'no content type'} instead of JSON or an event stream"
            raise http_failure(response, body, problem, "Check that the URL is the MCP endpoint.")
        if body.strip():
            self._link.receive(body, time.time_ns(), awaited)
        if self._is_waiting(awaited):
            raise http_failure(response, body, " with no reply to the request")

    async def _read_events(self, response: httpx2.Response, parser: SseParser, awaited: list[Json]) -> None:
        """Read until the stream ends or breaks; the caller knows whether that matters."""
        parser.restart()
        with suppress(httpx2.TransportError):
            async for chunk in response.aiter_bytes():
                arrived = time.time_ns()
                for event in parser.feed(chunk):
                    self._deliver(event, arrived, awaited)
                    if event.name == "endpoint" and not self.revision:
                        problem = " with the event stream of HTTP+SSE"
                        raise http_failure(
                            response, event.data, problem, "Use that transport (--transport sse)."
                        )
                if awaited and not self._is_waiting(awaited):
                    self.abandon(awaited[0], GRACE_SECONDS)
        for event in parser.finish():
            self._deliver(event, time.time_ns(), awaited)
            if event.name == UNFINISHED and event.data.rstrip().endswith(b"}"):
                self._link.warn(
                    "unfinished-event", "the stream's last event lacks the blank line that ends it"
                )

    async def _resume(self, parser: SseParser, awaited: list[Json]) -> None:
        """Poll until the reply comes or the request times out. A slow call has many empty polls."""
        while self._is_waiting(awaited):
            if not parser.last_id or revisions.is_modern(self.revision):
                raise _no_reply_failure()
            await asyncio.sleep(max(parser.retry, _SHORTEST_PAUSE))
            async with self._endpoint.request("GET", self._stream_headers(parser)) as response:
                if not _is_stream(response):
                    raise _no_reply_failure(f", and resuming it got {response.status_code}")
                await self._read_events(response, parser, awaited)

    async def listen(self) -> None:
        if self._listener:
            self._listener.cancel()
        is_open = asyncio.Event()
        self._listener = self._start(self._listen(is_open), [])
        self._listener.add_done_callback(lambda _: is_open.set())
        # A server drops what it has to say while the stream is not open.
        with suppress(TimeoutError):
            async with asyncio.timeout(_LISTEN_HEAD_START):
                await is_open.wait()

    async def _listen(self, is_open: asyncio.Event) -> None:
        parser = SseParser()
        clock = asyncio.get_running_loop().time
        empty_streams = 0
        while empty_streams < _MAX_EMPTY_STREAMS:
            opened, seen = clock(), parser.last_id
            async with self._endpoint.request("GET", self._stream_headers(parser)) as response:
                if not _is_stream(response):
                    if response.status_code != 405:
                        answer = f"{response.status_code} {content_type(response)}".rstrip()
                        self._link.warn("get-status", f"GET got {answer}, neither an event stream nor 405")
                    return
                is_open.set()
                await self._read_events(response, parser, [])
            # A server that names a pause closes its streams on purpose, and wants to be polled.
            is_polled = parser.has_named_retry and parser.retry >= _SHORTEST_PAUSE
            is_healthy = is_polled or parser.last_id != seen or clock() - opened > _HEALTHY_STREAM_SECONDS
            empty_streams = 0 if is_healthy else empty_streams + 1
            await asyncio.sleep(max(parser.retry, _SHORTEST_PAUSE))
        self._link.warn("get-closed", "the GET stream keeps closing at once, so Coco stopped opening it")

    def _stream_headers(self, parser: SseParser) -> dict[str, str]:
        resumption = {"Last-Event-ID": parser.last_id.decode(errors="replace")} if parser.last_id else {}
        return {"Accept": EVENT_STREAM, **self.session_headers(), **resumption}

    def _is_waiting(self, awaited: list[Json]) -> bool:
        return any(map(self._link.is_waiting, awaited))

    async def _end_session(self) -> None:
        if self.session_id:
            # The exchange is in the log, and nothing depends on its outcome.
            with suppress(CocoError, TimeoutError):
                async with (
                    asyncio.timeout(GRACE_SECONDS),
                    self._endpoint.request("DELETE", self.session_headers()),
                ):
                    pass


def _blames_session(body: bytes) -> bool:
    # A tool may have an argument named `session_id`.
    if as_object(reply_in(body).get("error")).get("code") == frames.INVALID_PARAMS:
        return False
    return bool(re.search(rb"(?i)session[ _-]?id|(invalid|unknown|valid) session", body))


def _is_stream(response: httpx2.Response) -> bool:
    return response.is_success and content_type(response) == EVENT_STREAM


def _no_reply_failure(detail: str = "") -> Failure:
    return Failure(
        Step.DISCONNECT,
        f"the reply stream ended without a reply{detail}",
        "The request may have run on the server, so Coco does not repeat it.",
    )
