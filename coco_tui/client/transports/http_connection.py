"""One HTTP/1.1 connection without a proxy, as an httpx2 transport on asyncio's sockets and llhttp.

httpx2's own transport, on anyio and h11, takes four times as long for a request and 20 ms to import.
"""

import asyncio
import errno
import re
import socket
import ssl
from collections.abc import AsyncIterator, Sequence
from typing import cast

import aiohappyeyeballs
import httptools
import httpx2

from coco_tui.util.posix import is_readable

_NEXT_ADDRESS_DELAY = 0.25
_HEAD_BYTES = 100 * 1024
_READ_AHEAD_BYTES = 2**18
_FIELD_NAME = re.compile(rb"[-!#$%&'*+.^_`|~0-9a-zA-Z]+")
_ILLEGAL_IN_VALUE = re.compile(rb"[\0\n\v\f\r]|^[ \t]|[ \t]$")


class HttpConnection(httpx2.AsyncBaseTransport):
    """Sends one request at a time to one origin, and connects again whenever it must."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._socket: _Socket | None = None
        self._last_inputs: tuple[object, ...] = ()
        self._framing = b"", b""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        message = self._encode(request, await request.aread())
        if self._socket is None or not self._socket.is_usable():
            await self.aclose()
            self._socket = await self._connect(request.url)
        reader = _ResponseReader(self._socket, request.method)
        try:
            self._socket.transport.write(message)
            return await reader.response()
        except BaseException:
            await reader.aclose()
            raise

    def _encode(self, request: httpx2.Request, body: bytes) -> bytes:
        # Checking the headers is costly, and most requests have those of the last one.
        inputs = request.method, request.url, request.headers.raw, len(body)
        if inputs != self._last_inputs:
            self._framing, self._last_inputs = _framing(request, len(body)), inputs
        return body.join(self._framing)

    async def _connect(self, url: httpx2.URL) -> "_Socket":
        if url.scheme not in ("http", "https"):
            raise httpx2.UnsupportedProtocol("the URL starts with neither http:// nor https://")
        loop = asyncio.get_running_loop()
        port = (443 if self._tls else 80) if url.port is None else url.port
        try:
            addresses = await _addresses_of(url.raw_host, port)
            opened = await aiohappyeyeballs.start_connection(
                addresses, happy_eyeballs_delay=_NEXT_ADDRESS_DELAY
            )
        except OSError as error:
            # The errors of several addresses come as one text, in which a refusal says the most.
            is_refused = f"[Errno {errno.ECONNREFUSED}]" in str(error)
            raise httpx2.ConnectError(str(error)) from (ConnectionRefusedError() if is_refused else error)
        name = url.raw_host.decode() if self._tls else None
        try:
            _, connected = await loop.create_connection(
                _Socket, sock=opened, ssl=self._tls, server_hostname=name
            )
        except (OSError, UnicodeError) as error:
            # To asyncio, a server that hangs up during the handshake is a plain reset.
            cause = error if isinstance(error, ssl.SSLError) else ssl.SSLEOFError()
            raise httpx2.ConnectError(str(error) or "it hung up during the handshake") from cause
        return connected

    async def aclose(self) -> None:
        if closing := self._socket:
            self._socket = None
            closing.transport.abort()
            await closing.closed.wait()


async def _addresses_of(host: bytes, port: int) -> Sequence[aiohappyeyeballs.AddrInfoType]:
    try:
        # An IP address needs no lookup, and so no thread.
        return socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        return await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)


def _framing(request: httpx2.Request, size: int) -> tuple[bytes, bytes]:
    """Return what is sent before and after a body of `size` bytes."""
    fields = request.headers.raw
    for name, value in fields:
        if not _FIELD_NAME.fullmatch(name) or _ILLEGAL_IN_VALUE.search(value):
            raise httpx2.LocalProtocolError(f"the header {name.decode(errors='replace')!r} is not legal")
    start = b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)
    head = b"\r\n".join([start, *map(b": ".join, fields), b"\r\n"])
    if "transfer-encoding" in request.headers:
        return head + b"%x\r\n" % size, b"\r\n0\r\n\r\n" if size else b"\r\n"
    if request.headers.get("content-length", "0") != str(size):
        raise httpx2.LocalProtocolError("the header Content-Length does not match the body")
    return head, b""


class _Socket(asyncio.Protocol):
    """Passes what arrives to the reader of the current response."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.reader: _ResponseReader | None = None
        self.closed = asyncio.Event()

    def is_usable(self) -> bool:
        # While the event loop was busy, the server may have closed its end unseen.
        return not self.transport.is_closing() and not is_readable(self._descriptor)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._descriptor: int = transport.get_extra_info("socket").fileno()

    def data_received(self, data: bytes) -> None:
        if self.reader:
            self.reader.feed(data)
        else:
            self.transport.abort()

    def eof_received(self) -> None:
        # Otherwise asyncio would first try to send the rest of the request.
        self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        self.closed.set()
        if self.reader:
            self.reader.feed_end(error)


class _ResponseReader(httpx2.AsyncByteStream):
    """Collects one response from llhttp's callbacks, and is the stream of its body."""

    def __init__(self, connected: _Socket, method: str) -> None:
        self._socket = connected
        self._method = method
        self._parser = httptools.HttpResponseParser(self)
        # h11 accepts these too, and a debugger meets servers that need them.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True,
            lenient_chunked_length=True,
            lenient_optional_cr_before_lf=True,
            lenient_spaces_after_chunk_size=True,
        )
        self._reason = b""
        self._fields: list[tuple[bytes, bytes]] = []
        self._response: httpx2.Response | None = None
        self._chunks: list[bytes] = []
        self._unread_bytes = self._bytes_since_body = 0
        self._is_complete = self._keeps_alive = False
        self._error: httpx2.TransportError | None = None
        self._waiter: asyncio.Future[None] | None = None
        connected.reader = self
        if connected.closed.is_set():
            self.feed_end(None)

    async def response(self) -> httpx2.Response:
        while self._response is None:
            await self._more()
        return self._response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while self._chunks or not self._is_complete:
            if not self._chunks:
                await self._more()
                continue
            chunk = b"".join(self._chunks)
            self._chunks.clear()
            self._resume_reading()
            yield chunk

    async def aclose(self) -> None:
        if self._socket.reader is not self:
            return
        self._socket.reader = None
        # Both refer back to this reader, which would leave every response to the cycle collector.
        del self._parser, self._response
        transport = self._socket.transport
        if self._keeps_alive and not transport.is_closing() and not transport.get_write_buffer_size():
            self._resume_reading()
        else:
            transport.abort()

    def _more(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def _resume_reading(self) -> None:
        if self._unread_bytes > _READ_AHEAD_BYTES and not self._socket.transport.is_closing():
            self._socket.transport.resume_reading()
        self._unread_bytes = 0

    def feed(self, data: bytes) -> None:
        self._bytes_since_body += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            self._fail(httpx2.RemoteProtocolError("the server switched protocols unasked"))
        except httptools.HttpParserError as error:
            self._fail(httpx2.RemoteProtocolError(f"the answer is not valid HTTP ({error})"))
        if self._bytes_since_body > _HEAD_BYTES:
            self._fail(httpx2.RemoteProtocolError(f"the headers exceed {_HEAD_BYTES // 1024} KiB"))
        elif self._unread_bytes > _READ_AHEAD_BYTES and not self._error:
            self._socket.transport.pause_reading()
        self._wake()

    def feed_end(self, cause: Exception | None) -> None:
        if cause:
            error = httpx2.ReadError(str(cause))
            error.__cause__ = cause
            self._fail(error)
        elif self._response is None:
            self._fail(httpx2.RemoteProtocolError("the server hung up without a response"))
        elif any(name in self._response.headers for name in ("content-length", "transfer-encoding")):
            self._fail(httpx2.RemoteProtocolError("the server hung up before the end of its response"))
        elif not self._error:
            self._is_complete = True
        self._wake()

    def _fail(self, error: httpx2.TransportError) -> None:
        """End the connection. A response that is already complete can still be read."""
        self._error = self._error or error
        self._socket.transport.abort()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def on_message_begin(self) -> None:
        if self._is_complete:
            raise httpx2.RemoteProtocolError("a second response")
        self._reason, self._fields = b"", []

    def on_status(self, reason: bytes) -> None:
        self._reason += reason

    def on_header(self, name: bytes, value: bytes) -> None:
        self._fields.append((name, value.strip(b" \t")))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self._bytes_since_body = 0
            version = b"HTTP/" + self._parser.get_http_version().encode()
            extensions = {"http_version": version, "reason_phrase": self._reason}
            self._response = httpx2.Response(status, headers=self._fields, stream=self, extensions=extensions)
            # The parser does not know the method, and would wait for a body.
            self._is_complete = self._method == "HEAD"

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._unread_bytes += len(chunk)
        self._bytes_since_body = 0

    def on_message_complete(self) -> None:
        if self._response is not None:
            self._is_complete, self._keeps_alive = True, self._parser.should_keep_alive()
