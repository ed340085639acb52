"""Coco's own HTTP connection gives what httpx2's standard transport gives."""

import asyncio
import gzip
import socket
import ssl
from contextlib import asynccontextmanager, closing, suppress

import httpx2
import pytest
import trustme

from coco_tui.client.transports.http_connection import HttpConnection
from tests.support.scripted import until

TLS_SIDES = ssl.PROTOCOL_TLS_CLIENT, ssl.PROTOCOL_TLS_SERVER
OK = b"HTTP/1.1 200 OK\r\n"
HELLO = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = b"Transfer-Encoding: chunked\r\n\r\n"
ANSWERS = {
    "plain": OK + HELLO,
    "no reason": b"HTTP/1.1 200\r\n" + HELLO,
    "HTTP/1.0": b"HTTP/1.0 404 Not here\r\n\r\nhello",
    "ended by closing": OK + b"\r\nhello",
    "bare line feeds": b"HTTP/1.1 200 OK\nA: b\nContent-Length: 5\n\nhello",
    "odd fields": OK + b"A:\r\nB:  c d \r\nb: \xe9\x01\r\n" + HELLO,
    "folded field": OK + b"A: b\r\n c\r\n" + HELLO,
    "interim responses": b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: a\r\n\r\n" + OK + HELLO,
    "no content": b"HTTP/1.1 204 No Content\r\n\r\n",
    "no content, with a length": b"HTTP/1.1 204 No Content\r\nContent-Length: 5\r\n\r\n",
    "chunks and trailers": OK + CHUNKED + b"2;a=b\r\nhe\r\n3 \r\nllo\r\n0\r\nA: b\r\n\r\n",
    "chunks and a length": OK + b"Content-Length: 2\r\n" + CHUNKED + b"5\r\nhello\r\n0\r\n\r\n",
    "compressed": OK + b"Content-Encoding: gzip\r\n\r\n" + gzip.compress(b"hello", mtime=0),
    "longer than its length": OK + HELLO + b" there",
    "two responses": OK + HELLO + b"HTTP/1.1 500 No\r\n" + HELLO,
    "shorter than its length": OK + HELLO[:-1],
    "no last chunk": OK + CHUNKED + b"5\r\nhello\r\n",
    "bad chunk": OK + CHUNKED + b"x\r\nhello\r\n",
    "two lengths": OK + b"Content-Length: 4\r\n" + HELLO,
    "bad field name": OK + b"A b: c\r\n" + HELLO,
    "unfinished head": OK + b"A: b",
    "upgrade": b"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: websocket\r\n\r\n",
    "not HTTP": b"SSH-2.0-OpenSSH\r\n\r\n",
    "nothing": b"",
}


@asynccontextmanager
async def serving(answer, tls=None):
    """Yield the URL of a server that calls `answer` with each connection, once a request's head is read."""

    async def handle(reader, writer):
        with closing(writer), suppress(OSError, EOFError):
            await answer(await reader.readuntil(b"\r\n\r\n"), reader, writer)

    async with await asyncio.start_server(handle, "127.0.0.1", 0, ssl=tls) as server:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.sockets[0].getsockname()[1]}/a?b"


def client_on(transport):
    return httpx2.AsyncClient(transport=transport, timeout=None)


def standard_transport():
    return httpx2.AsyncHTTPTransport(verify=False)


async def outcome(transport, url, method="GET"):
    async with client_on(transport) as client:
        try:
            got = await client.request(method, url)
        except httpx2.TransportError as error:
            return type(error)
    return got.http_version, got.status_code, got.reason_phrase, got.headers.raw, got.content


@pytest.mark.parametrize("step", [1, 1000], ids=["byte by byte", "at once"])
@pytest.mark.parametrize("name", ANSWERS)
async def test_a_response_is_read_as_the_standard_transport_reads_it(name, step):
    async def answer(head, reader, writer):
        for start in range(0, len(ANSWERS[name]), step):
            writer.write(ANSWERS[name][start : start + step])
            await writer.drain()
            await asyncio.sleep(0)

    async with serving(answer) as url:
        assert await outcome(HttpConnection(None), url) == await outcome(standard_transport(), url)


async def test_the_answer_to_head_has_no_body():
    async def answer(head, reader, writer):
        writer.write(OK + HELLO[:-5])
        await reader.read()

    async with serving(answer) as url:
        assert (await outcome(HttpConnection(None), url, "HEAD"))[-2:] == ([(b"Content-Length", b"5")], b"")


@pytest.mark.parametrize("start", [OK, OK + CHUNKED + b"0\r\n"], ids=["head", "trailers"])
async def test_endless_fields_are_refused(start):
    async def answer(head, reader, writer):
        writer.write(start + b"A: b\r\n" * 100_000)
        await reader.read()

    async with serving(answer) as url:
        assert await outcome(HttpConnection(None), url) is httpx2.RemoteProtocolError


@pytest.mark.parametrize("body", [b"", b"hello"])
@pytest.mark.parametrize("headers", [{"A": "b c", "B": ""}, {"Transfer-Encoding": "chunked"}])
async def test_a_request_is_written_as_the_standard_transport_writes_it(headers, body):
    seen = []

    async def answer(head, reader, writer):
        is_chunked = b"chunked" in head
        seen.append(head + await (reader.readuntil(b"0\r\n\r\n") if is_chunked else reader.read(len(body))))
        writer.write(OK + HELLO)

    async with serving(answer) as url:
        for transport in (HttpConnection(None), standard_transport()):
            async with client_on(transport) as client:
                await client.post(url, headers=headers, content=body)
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    "headers", [{"A": "b\r\nC: d"}, {"A": "b\n"}, {"A": "b\0"}, {"A b": "c"}, {"Content-Length": "1"}]
)
async def test_a_header_that_would_break_the_framing_is_never_sent(headers):
    async with serving(None) as url, client_on(HttpConnection(None)) as client:
        with pytest.raises(httpx2.LocalProtocolError, match=next(iter(headers))):
            await client.post(url, headers=headers, content=b"hello")


@pytest.mark.parametrize("is_secure", [False, True])
@pytest.mark.parametrize("has_length", [False, True])
async def test_a_large_body_waits_for_its_reader_and_arrives_whole(is_secure, has_length):
    body, writers = bytes(range(256)) * 2**17, []
    own = theirs = None
    if is_secure:
        authority, own, theirs = trustme.CA(), *map(ssl.SSLContext, TLS_SIDES)
        authority.configure_trust(own)
        authority.issue_cert("127.0.0.1").configure_cert(theirs)

    async def answer(head, reader, writer):
        writer.write(OK + (b"Content-Length: %d\r\n\r\n" % len(body) if has_length else b"\r\n"))
        for start in range(0, len(body), 2**20):
            writer.write(body[start : start + 2**20])
            await writer.drain()
        writers.append(writer)

    async with (
        serving(answer, theirs) as url,
        client_on(HttpConnection(own)) as client,
        client.stream("GET", url) as response,
    ):
        for _ in range(1000):
            await asyncio.sleep(0)
        assert not writers
        assert await response.aread() == body


async def test_a_cancelled_request_hangs_up_and_its_answer_never_reaches_the_next():
    readers = []

    async def answer(head, reader, writer):
        readers.append(reader)
        if len(readers) == 1:
            await reader.read()
        writer.write(OK + b"Content-Length: 1\r\n\r\n%d" % (readers.index(reader) + 1))

    async with serving(answer) as url, client_on(HttpConnection(None)) as client:
        first = asyncio.create_task(client.get(url))
        await until(lambda: readers)
        first.cancel()
        await until(readers[0].at_eof)
        assert (await client.get(url)).content == b"2"


async def test_a_connection_that_the_server_has_just_closed_is_not_used_again():
    sockets = []

    async def answer(head, reader, writer):
        sockets.append(writer.get_extra_info("socket"))
        writer.write(OK + HELLO)
        await reader.read()

    async with serving(answer) as url, client_on(HttpConnection(None)) as client:
        await client.get(url)
        sockets[0].shutdown(socket.SHUT_WR)
        assert (await client.get(url)).content == b"hello"


async def test_a_refusal_that_comes_before_the_whole_request_is_read():
    async def answer(head, reader, writer):
        writer.write(b"HTTP/1.1 413 Too Large\r\n" + HELLO)

    async with serving(answer) as url, client_on(HttpConnection(None)) as client:
        assert (await client.post(url, content=bytes(2**25))).status_code == 413
