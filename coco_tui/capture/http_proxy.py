"""A recording reverse proxy for one MCP server, over streamable HTTP or HTTP+SSE."""

import asyncio
import base64
import itertools
import re
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import suppress
from urllib.parse import unquote_to_bytes

import httpx2
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from coco_tui.capture.capture_writer import CaptureWriter, ConnectionRecorder, new_id
from coco_tui.capture.http_listener import HttpListener, read_request
from coco_tui.client.failures import Failure
from coco_tui.client.transports.network import (
    LoggingTransport,
    network_failure,
    parse_url,
    same_origin,
    undecodable_encoding,
)
from coco_tui.client.transports.sse_parser import SseEvent, SseParser
from coco_tui.config.secret_detection import mask_url, secrets_in
from coco_tui.config.server_spec import ServerSpec
from coco_tui.util import limits
from coco_tui.util.text import format_size
from coco_tui.wire.recorder import Recorder

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-authenticate proxy-authorization proxy-connection te trailer "
    b"transfer-encoding upgrade".split()
)
_SET_BY_THE_PROXY = (b"host", b"content-length", b"accept-encoding", b"expect")
# No list of credential headers is complete, so these alone are recorded.
_RECORDED_HEADERS = (
    "accept content-type user-agent last-event-id mcp-protocol-version mcp-method retry-after".split()
)
_SESSION_HEADER = "mcp-session-id"
_MAX_REDIRECTS = 100
_MAX_BUFFERED_BYTES = 2**16
# Whole lines of a stream that hold no data, such as comments.
_PREAMBLE = re.compile(rb"(?:(?!data)[^\r\n]*[\r\n])*")
_ERROR_TEXT_BYTES = 2000


class HttpProxy:
    """Forwards HTTP requests to the upstream server and records the messages in both directions."""

    def __init__(
        self, spec: ServerSpec, listener: HttpListener, writer: CaptureWriter, warn: Callable[[str], None]
    ) -> None:
        self._upstream = parse_url(spec.url)
        self._transport = LoggingTransport(spec, Recorder(None))
        self._listener = listener
        self._writer = writer
        self._warn = warn
        self._id = new_id()
        self._exchanges = itertools.count(1)
        # Where the open HTTP+SSE streams take their messages, each with the id that it has in the log.
        self._endpoints: dict[bytes, str] = {}
        self._redirects: set[bytes] = set()
        self._relays: set[asyncio.Task[None]] = set()

    @property
    def url(self) -> str:
        return self._listener.origin + self._upstream.raw_path.partition(b"?")[0].decode()

    async def serve(self) -> None:
        """Serve until cancelled."""
        recorder = self._writer.recorder("http", capture_id=self._id)
        recorder.event(
            "connect", transport="http", target=mask_url(str(self._upstream)), listen=self._listener.origin
        )
        self._writer.flush()
        try:
            await self._listener.serve(self.handle)
        finally:
            for relay in self._relays:
                relay.cancel()
            await asyncio.gather(*self._relays, return_exceptions=True)
            await self._transport.aclose()
            recorder.event("disconnect", reason="the capture was stopped")
            self._writer.flush()

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        headers = request.headers
        if reason := self._listener.refusal(headers.get("host", ""), headers.get("origin")):
            self._warn(f"refused a request: {reason}")
            return await PlainTextResponse(f"Refused: {reason}.\n", 403)(scope, receive, send)
        if (body := await read_request(request, send)) is None:
            return None
        try:
            outgoing = self._upstream_request(request, body)
        except httpx2.InvalidURL:
            return await PlainTextResponse("The URL is not usable.\n", 400)(scope, receive, send)
        recorder = self._record_request(outgoing)
        relay = asyncio.create_task(self._relay(request, outgoing, recorder, send))
        self._relays.add(relay)
        # The only event left after the body is a disconnect, which is how a modern client cancels.
        disconnect = asyncio.ensure_future(receive())
        disconnect.add_done_callback(lambda _: relay.cancel())
        await asyncio.wait([relay])
        self._relays.discard(relay)
        if relay.cancelled() and disconnect.done():
            recorder.event("hangup", text=f"the client closed its {request.method}")
        disconnect.cancel()
        self._writer.flush()
        return None if relay.cancelled() else relay.result()

    def _upstream_request(self, request: Request, body: bytes) -> httpx2.Request:
        """Build the request to forward. It goes only to the upstream's origin, at paths it has named."""
        path, query = request.scope["raw_path"], request.scope["query_string"]
        own_path, _, own_query = self._upstream.raw_path.partition(b"?")
        target = path + (b"?" + query if query else b"")
        is_discovery = path.startswith(b"/.well-known/") and b".." not in unquote_to_bytes(path)
        if not (target in self._endpoints or target in self._redirects or is_discovery):
            query = query if query == own_query else b"&".join(filter(None, (own_query, query)))
            target = own_path + (b"?" + query if query else b"")
        headers = [
            *_end_to_end_headers(request.headers.raw, _SET_BY_THE_PROXY),
            (b"accept-encoding", b"identity"),
        ]
        if self._upstream.userinfo and "authorization" not in request.headers:
            login = f"{self._upstream.username}:{self._upstream.password}".encode()
            headers.append((b"authorization", b"Basic " + base64.b64encode(login)))
        url = self._upstream.copy_with(raw_path=target, userinfo=b"")
        return httpx2.Request(request.method, url, headers=headers, content=body)

    def _record_request(self, request: httpx2.Request) -> ConnectionRecorder:
        self._writer.masker.add(secrets_in(ServerSpec(headers=dict(request.headers))))
        stream = self._endpoints.get(request.url.raw_path, "")
        recorder = self._writer.recorder(
            "sse" if stream else "http",
            session_id=stream or request.headers.get(_SESSION_HEADER, ""),
            exchange_id=f"{self._id}-{next(self._exchanges)}",
        )
        recorder.message("c2s", request.content, time.time_ns())
        self._writer.flush()
        return recorder

    async def _relay(
        self, asked: Request, request: httpx2.Request, recorder: ConnectionRecorder, send: Send
    ) -> None:
        started = time.perf_counter()

        def log(**outcome: str) -> None:
            elapsed = f"{(time.perf_counter() - started) * 1000:.1f}"
            url = mask_url(str(request.url))
            recorder.event(
                "http",
                method=request.method,
                url=url,
                elapsed_ms=elapsed,
                **_recorded_headers("request", request.headers),
                **outcome,
            )
            self._writer.flush()

        try:
            response = await self._transport.handle_async_request(request)
        except Failure as failure:
            log(error=failure.headline)
            self._warn(str(failure))
            return await PlainTextResponse(f"{failure.headline}\n", 502)(asked.scope, asked.receive, send)
        try:
            response.request = request
            if _SESSION_HEADER not in request.headers:
                recorder.label(session_id=response.headers.get(_SESSION_HEADER, ""))
            log(status=str(response.status_code), **_recorded_headers("response", response.headers))
            is_stream = response.headers.get("content-type", "").lower().startswith("text/event-stream")
            read = self._pass_stream if is_stream else _pass_body
            await send(
                {
                    "type": "http.response.start",
                    "status": response.status_code,
                    "headers": self._headers(response, is_stream),
                }
            )
            async for chunk in (_pass_unrecorded if undecodable_encoding(response) else read)(
                response, recorder
            ):
                self._writer.flush()
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            self._writer.flush()
            await response.aclose()
            await send({"type": "http.response.body", "body": b""})
        except httpx2.RequestError as error:
            # Left unfinished, the response breaks for the client as it did here.
            recorder.event("error", text=network_failure(error, request.url).headline)
        finally:
            await response.aclose()

    def _headers(self, response: httpx2.Response, is_stream: bool) -> list[tuple[bytes, bytes]]:
        location = self._proxied_path(response.url, response.headers.get("location", ""))
        dropped = [b"location"] if location else []
        if (is_stream or "content-encoding" in response.headers) and not undecodable_encoding(response):
            dropped += [b"content-encoding", b"content-length"]
        headers = _end_to_end_headers(response.headers.raw, dropped)
        if location and len(self._redirects) < _MAX_REDIRECTS:
            self._redirects.add(location)
        return [*headers, (b"location", location)] if location else headers

    def _proxied_path(self, base: httpx2.URL, reference: str) -> bytes:
        """Return the path and query of a URL at the upstream's origin, or b"" for any other URL."""
        with suppress(httpx2.InvalidURL, ValueError):
            if reference and same_origin(url := base.join(reference), self._upstream):
                return b"/" + url.raw_path.lstrip(b"/")
        return b""

    async def _pass_stream(
        self, response: httpx2.Response, recorder: ConnectionRecorder
    ) -> AsyncIterator[bytes]:
        parser: SseParser | None = SseParser()
        # An HTTP+SSE stream opens by naming its endpoint, which must lead back to the proxy.
        is_opening = response.request.method == "GET" and _SESSION_HEADER not in response.request.headers
        buffered, endpoint = b"", b""
        try:
            async for chunk in response.aiter_bytes():
                arrived = time.time_ns()
                try:
                    events = parser.feed(chunk) if parser else []
                except Failure:
                    parser, events = None, []
                    recorder.event("warning", text=_too_large() + ", nor is the rest of its stream")
                if is_opening:
                    chunk, buffered = buffered + chunk, b""
                    is_opening = not events and len(chunk) < _MAX_BUFFERED_BYTES
                    if is_opening:
                        start = _PREAMBLE.match(chunk).end()  # type: ignore[union-attr]
                        chunk, buffered = chunk[:start], chunk[start:]
                    elif events and events[0].name == "endpoint":
                        named = events[0].data
                        if endpoint := self._proxied_path(response.url, named.decode(errors="replace")):
                            chunk = re.sub(
                                rb"(?<=data:)( ?)" + re.escape(named),
                                rb"\g<1>" + endpoint.replace(b"\\", b"%5C"),
                                chunk,
                                count=1,
                            )
                            recorder.transport = "sse"
                            recorder.label(session_id=self._endpoints.setdefault(endpoint, new_id()))
                for event in events:
                    _record(event, recorder, arrived)
                yield chunk
            for event in parser.finish() if parser else ():
                _record(event, recorder, time.time_ns())
            yield buffered
        finally:
            self._endpoints.pop(endpoint, None)


async def _pass_unrecorded(response: httpx2.Response, recorder: ConnectionRecorder) -> AsyncIterator[bytes]:
    encoding = undecodable_encoding(response)
    recorder.event(
        "warning", text=f"a body with Content-Encoding: {encoding} was passed on, but is not recorded"
    )
    async for chunk in response.aiter_raw():
        yield chunk


async def _pass_body(response: httpx2.Response, recorder: ConnectionRecorder) -> AsyncIterator[bytes]:
    body, last, arrived = bytearray(), b"", 0
    length = response.headers.get("content-length")
    async for chunk in response.aiter_bytes():
        arrived = time.time_ns()
        if len(body) <= limits.MESSAGE_BYTES:
            body += chunk
        # Once the client has the last byte it may go on, or leave, so the reply is recorded first.
        if str(response.num_bytes_downloaded) == length:
            last += chunk
        else:
            yield chunk
    is_reply_due = (
        response.request.method == "POST" and response.status_code == 200 and recorder.transport == "http"
    )
    if len(body) > limits.MESSAGE_BYTES:
        recorder.event("warning", text=_too_large())
    elif is_reply_due or b'"jsonrpc"' in body:
        recorder.message("s2c", bytes(body), arrived)
    elif body and response.is_error:
        recorder.event("http_body", text=body[:_ERROR_TEXT_BYTES].decode(errors="backslashreplace"))
    yield last


def _record(event: SseEvent, recorder: ConnectionRecorder, arrived: int) -> None:
    if event.name == "message":
        recorder.message("s2c", event.data, arrived)
    else:
        recorder.event("sse", name=event.name, text=mask_url(event.data.decode(errors="backslashreplace")))


def _too_large() -> str:
    return f"a message above {format_size(limits.MESSAGE_BYTES)} was passed on, but is not recorded"


def _end_to_end_headers(
    headers: Iterable[tuple[bytes, bytes]], dropped: Iterable[bytes]
) -> list[tuple[bytes, bytes]]:
    unwanted = _HOP_BY_HOP.union(dropped)
    return [(name.lower(), value) for name, value in headers if name.lower() not in unwanted]


def _recorded_headers(side: str, headers: httpx2.Headers) -> dict[str, str]:
    return {f"{side}.{name}": headers[name] for name in _RECORDED_HEADERS if name in headers}
