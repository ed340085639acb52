"""An MCP server whose replies a test scripts. It runs in the test's own loop, over any transport."""

import asyncio
import inspect
import json
import shlex
import sys
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from coco_tui.config.server_spec import ServerSpec

MODERN = "2026-07-28"
STREAM = {"Content-Type": "text/event-stream"}
JSON = {"Content-Type": "application/json"}


async def until(condition):
    """Wait for a condition, and give its value."""
    async with asyncio.timeout(20):
        while not (value := condition()):
            await asyncio.sleep(0.005)
    return value


def encode(message):
    return message if isinstance(message, bytes) else json.dumps(message).encode()


def text_result(text):
    return {"content": [{"type": "text", "text": text}]}


class Pipe:
    """The server's stdout."""

    def __init__(self, writer):
        self.write, self.close = writer.write, writer.close

    def say(self, message, status=200):
        self.write(encode(message) + b"\n")


@dataclass
class Http:
    """One request, and its response."""

    method: str
    path: str
    headers: dict
    body: bytes
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    has_begun: bool = False
    was_left: bool = False

    def begin(self, status=200, headers=STREAM):
        self.has_begun = True
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", "Connection: close"]
        self.write(
            "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()
        )

    def respond(self, status, body=b"", headers=JSON):
        self.begin(status, headers)
        self.write(encode(body))
        self.close()

    def say(self, message, status=200):
        if status != 200:
            return self.respond(status, message)
        if not self.has_begun:
            self.begin()
        return self.write(b"data: %b\n\n" % encode(message))

    def write(self, data):
        self.writer.write(data)

    def close(self):
        self.has_begun = True
        self.writer.close()


class ClientMessage:
    """One message from the client. `out` is where its reply belongs."""

    def __init__(self, message, out, http=None):
        self.message, self.out, self.http = message, out, http
        self.id, self.method = message.get("id"), message.get("method")
        self.params = message.get("params", {})

    def reply(self, result):
        self.out.say({"jsonrpc": "2.0", "id": self.id, "result": result})

    def refuse(self, code, message="no", status=200, data=None, **changes):
        error = {"code": code, "message": message, **({"data": data} if data else {})}
        self.out.say(
            {"jsonrpc": "2.0", "id": self.id, "error": error, **changes},
            status if self.out is self.http else 200,
        )

    def notify(self, method, **params):
        self.out.say({"jsonrpc": "2.0", "method": method, "params": params})

    def progress(self, done):
        self.notify(
            "notifications/progress", progressToken=self.params["_meta"]["progressToken"], progress=done
        )


def silence(asked):
    pass


class ScriptedServer:
    """Passes each message to `on[method]`, which returns the result. `intercept` sees HTTP first."""

    def __init__(self, transport="stdio", era="legacy"):
        self.transport, self.era = transport, era
        self.capabilities = {"tools": {}}
        self.tools = [{"name": "work", "inputSchema": {"type": "object"}}]
        self.session_id = ""
        self.seen, self.requests, self.launches = [], [], 0
        self.intercept = silence
        self.on = {
            "initialize": self.initialize,
            "server/discover": self.discover,
            "ping": lambda asked: {},
            "tools/list": lambda asked: {"tools": self.tools},
            "tools/call": lambda asked: text_result("done"),
        }
        self._tasks, self._writers = set(), []

    async def listen(self, tls=None):
        serve = self._serve_stdio if self.transport == "stdio" else self._serve_http

        def accept(reader, writer):
            self._writers.append(writer)
            self._tasks.add(asyncio.create_task(serve(reader, writer)))

        self._server = await asyncio.start_server(accept, "127.0.0.1", 0, ssl=tls, limit=2**24)
        self.port = self._server.sockets[0].getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/mcp"
        return self

    async def close(self):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        for writer in self._writers:
            writer.close()
        for ending in await asyncio.gather(*self._tasks, return_exceptions=True):
            if isinstance(ending, Exception) and not isinstance(ending, OSError | EOFError):
                raise ending

    def spec(self, shell="", **settings):
        """`shell` is a script in which `SERVE` stands for the server."""
        if self.transport != "stdio":
            return ServerSpec(**{"url": self.url, **settings})
        command = (sys.executable, "-IS", str(Path(__file__).with_name("relay.py")), str(self.port))
        if shell:
            command = ("sh", "-c", shell.replace("SERVE", shlex.join(command)))
        return ServerSpec(command=command, **settings)

    def got(self, method):
        return [asked for asked in self.seen if asked.method == method]

    async def first(self, method):
        return (await until(lambda: self.got(method)))[0]

    def http(self, method):
        return [request for request in self.requests if request.method == method]

    def initialize(self, asked):
        if self.era == "modern":
            return asked.refuse(-32022, status=400, data={"supported": [MODERN]})
        if self.session_id:
            asked.out.begin(200, {**STREAM, "Mcp-Session-Id": self.session_id})
        revision, info = asked.params["protocolVersion"], {"name": "scripted", "version": "1"}
        return {"protocolVersion": revision, "capabilities": self.capabilities, "serverInfo": info}

    def discover(self, asked):
        if self.era == "legacy":
            return asked.refuse(-32601, status=400)
        return {"supportedVersions": [MODERN], "capabilities": self.capabilities}

    async def _answer(self, asked):
        result = self.on.get(asked.method, lambda asked: asked.refuse(-32601))(asked)
        if inspect.isawaitable(result):
            result = await result
        if result is not None:
            asked.reply(result)
            if asked.out is asked.http:
                asked.out.close()

    def _take(self, raw, out, http=None):
        """Whether the frame holds a request."""
        try:
            frame = json.loads(raw)
        except ValueError:
            ClientMessage({}, out, http).refuse(-32700, status=400)
            return True
        batch = [
            ClientMessage(message, out, http) for message in (frame if isinstance(frame, list) else [frame])
        ]
        self.seen += batch
        requests = [asked for asked in batch if asked.method and "id" in asked.message]
        self._tasks.update(asyncio.create_task(self._answer(asked)) for asked in requests)
        return bool(requests)

    async def _serve_stdio(self, reader, writer):
        self.launches += 1
        self.out = out = Pipe(writer)
        while line := await reader.readline():
            self._take(line, out)

    async def _serve_http(self, reader, writer):
        start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        http = Http(*start.split()[:2], headers, body, reader, writer)
        self.requests.append(http)
        self.intercept(http)
        if not http.has_begun:
            self._route(http)
        with suppress(OSError):
            await reader.read()
        http.was_left = True

    def _route(self, http):
        if self.transport == "http" and http.method == "POST":
            if not self._take(http.body, http, http):
                http.respond(202)
        elif self.transport == "sse" and http.method == "GET":
            self.out = http
            http.begin()
            http.write(b"event: endpoint\ndata: messages?session=1\n\n")
        elif self.transport == "sse" and http.path.endswith("/messages?session=1"):
            self._take(http.body, self.out, http)
            http.respond(202)
        else:
            http.respond(
                405, {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": "not allowed"}}
            )
