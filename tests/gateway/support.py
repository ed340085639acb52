"""Runs the gateway as a real process, and talks to it frame by frame in any revision, on either transport."""

import asyncio
import itertools
import json
import os
import re
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from functools import cache

import httpx2
import jsonschema

from coco_tui.store.store import Store
from tests.capture.commands import COCO
from tests.support.scripted import MODERN, encode, until
from tests.support.shared import SHARED

LEGACY = "2025-11-25"
TOKEN = "a-token-for-the-tests"
PREFIX = "io.modelcontextprotocol/"
_SCHEMAS = SHARED / "cases" / "mcp-schema"
_RESULTS = {
    "initialize": "InitializeResult",
    "server/discover": "DiscoverResult",
    "tools/list": "ListToolsResult",
    "tools/call": "CallToolResult",
}


def save(**specs):
    with closing(Store()) as store:
        for name, spec in specs.items():
            store.servers.save(replace(spec, name=name))


def tool(name, description="", **members):
    return {"name": name, "description": description, "inputSchema": {"type": "object"}, **members}


def text_of(result):
    return "\n".join(block["text"] for block in result["content"])


async def coco(*words, stdin=b""):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(*COCO, *map(str, words), **pipes)
    out, err = await process.communicate(stdin)
    return process.returncode, out.decode(), err.decode()


class GatewayProcess:
    def __init__(self, process):
        self.process, self.stderr, self.url = process, "", ""
        self.reader = asyncio.create_task(self._read_stderr())

    async def _read_stderr(self):
        while data := await self.process.stderr.read(2**16):
            self.stderr += data.decode(errors="replace")

    async def said(self, pattern):
        return await until(lambda: re.search(pattern, self.stderr))

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        await self.process.wait()
        await self.reader
        assert "Traceback" not in self.stderr
        assert "never retrieved" not in self.stderr


@asynccontextmanager
async def gateway(*flags, transport="stdio", model="none", token=TOKEN, **variables):
    words = ["serve", "--transport", transport, *map(str, flags), *(["--model", str(model)] if model else [])]
    if transport == "http":
        words += ["--port", "0", *(["--token-env", "TEST_DOOR"] if token else [])]
        variables["TEST_DOOR"] = token
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    running = GatewayProcess(
        await asyncio.create_subprocess_exec(*COCO, *words, **pipes, limit=2**28, env=os.environ | variables)
    )
    try:
        if transport == "http":
            running.url = (await running.said(r"http://\S+/mcp"))[0]
        yield running
    finally:
        await running.stop()


@asynccontextmanager
async def served(*flags, revision=LEGACY, capabilities=None, **options):
    async with gateway(*flags, **options) as running, RawClient(running, revision, capabilities) as peer:
        yield peer


class RawClient:
    """A client. On leaving, it checks all that it received against the SDK's types for the revision."""

    def __init__(self, running, revision=LEGACY, capabilities=None, name="test"):
        self.gateway, self.revision, self.capabilities = running, revision, capabilities or {}
        self.info = {"name": name, "version": "1"}
        self.is_modern = revision == MODERN
        self.raw, self.frames, self.statuses, self.session = [], [], {}, ""
        self._methods, self._ids, self._tasks = {}, itertools.count(1), {}

    async def __aenter__(self):
        if self.gateway.url:
            self.http = httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {TOKEN}"}, timeout=30, verify=False
            )
        else:
            self._tasks["stdout"] = asyncio.create_task(self._read_stdout())
        if not self.is_modern:
            params = {
                "protocolVersion": self.revision,
                "capabilities": self.capabilities,
                "clientInfo": self.info,
            }
            assert (await self.ask("initialize", **params))["result"]["protocolVersion"] == self.revision
            self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    async def __aexit__(self, kind, *_):
        for task in self._tasks.values():
            task.cancel()
        endings = await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if self.gateway.url:
            await self.http.aclose()
        if kind is None:
            assert not [ending for ending in endings if isinstance(ending, json.JSONDecodeError)]
            for frame in self.frames:
                self._validate(frame)

    def send(self, frame, key=None):
        if self.gateway.url:
            self._tasks[key or object()] = asyncio.create_task(self._exchange("POST", encode(frame)))
        else:
            self.gateway.process.stdin.write(encode(frame) + b"\n")

    def compose(self, method, **params):
        request_id = next(self._ids)
        self._methods[request_id] = method
        if self.is_modern:
            facts = {
                "protocolVersion": MODERN,
                "clientCapabilities": self.capabilities,
                "clientInfo": self.info,
            }
            params["_meta"] = {PREFIX + name: fact for name, fact in facts.items()} | params.get("_meta", {})
        return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}

    def start(self, method, **params):
        request = self.compose(method, **params)
        self.send(request, request["id"])
        return request["id"]

    def start_call(self, name, arguments=None, **params):
        return self.start(
            "tools/call", name="call_tool", arguments={"name": name, "arguments": arguments}, **params
        )

    def replies(self, request_id):
        return [frame for frame in self.frames if frame.get("id") == request_id and "method" not in frame]

    def got(self, method):
        return [frame for frame in self.frames if frame.get("method") == method]

    async def reply(self, request_id):
        return (await until(lambda: self.replies(request_id)))[0]

    async def first(self, method):
        return (await until(lambda: self.got(method)))[0]

    async def ask(self, method, **params):
        return await self.reply(self.start(method, **params))

    async def call(self, name, arguments=None, **params):
        return (await self.reply(self.start_call(name, arguments, **params)))["result"]

    async def use(self, own_tool, /, **arguments):
        return (await self.ask("tools/call", name=own_tool, arguments=arguments))["result"]

    async def find(self, request, **more):
        return (await self.use("find_tools", request=request, **more))["structuredContent"]

    async def names(self, request, **more):
        return [each["name"] for each in (await self.find(request, **more))["tools"]]

    async def find_until(self, request, condition):
        async with asyncio.timeout(60):
            while not condition(found := await self.find(request)):
                await asyncio.sleep(0.02)
        return found

    async def listed(self):
        return {each["name"]: each for each in (await self.ask("tools/list"))["result"]["tools"]}

    def cancel(self, request_id):
        if self.gateway.url and self.is_modern:
            self._tasks[request_id].cancel()
        else:
            self.send(
                {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request_id}}
            )

    async def listen(self):
        if self.is_modern:
            self.start("subscriptions/listen", notifications={"toolsListChanged": True})
            await self.first("notifications/subscriptions/acknowledged")
        elif self.gateway.url:
            self._tasks["GET"] = asyncio.create_task(self._exchange("GET", b""))
            await until(lambda: "GET" in self.statuses)

    def headers(self, frame):
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        if not self.is_modern:
            return headers | ({"Mcp-Session-Id": self.session} if self.session else {})
        named = {"Mcp-Name": frame["params"]["name"]} if "name" in frame["params"] else {}
        return headers | {"MCP-Protocol-Version": MODERN, "Mcp-Method": frame["method"], **named}

    async def _exchange(self, method, body):
        frame = json.loads(body) if body else {"id": "GET"}
        async with self.http.stream(
            method, self.gateway.url, content=body, headers=self.headers(frame)
        ) as response:
            self.session = response.headers.get("mcp-session-id", self.session)
            if isinstance(frame, dict):
                self.statuses[frame.get("id")] = response.status_code
            if response.headers.get("content-type") != "text/event-stream":
                return self._receive(await response.aread())
            held = b""
            async for chunk in response.aiter_bytes():
                *lines, held = (held + chunk).split(b"\n")
                for line in lines:
                    self._receive(line[6:] if line.startswith(b"data: ") else b"")
        return None

    async def _read_stdout(self):
        while line := await self.gateway.process.stdout.readline():
            self._receive(line)

    def _receive(self, raw):
        if raw:
            self.raw.append(raw)
            frame = json.loads(raw)
            self.frames += frame if isinstance(frame, list) else [frame]

    def _validate(self, frame):
        from mcp_types import jsonrpc, methods

        # An error for a request that could not be read has no id.
        jsonrpc.jsonrpc_message_adapter.validate_python({"id": None} | frame if "error" in frame else frame)
        if "method" in frame:
            parse = methods.parse_server_request if "id" in frame else methods.parse_server_notification
            parse(frame["method"], self.revision, frame.get("params"))
        elif "result" in frame and (method := self._methods.get(frame["id"])) in _RESULTS:
            methods.validate_server_result(method, self.revision, frame["result"])
        if _SCHEMAS.is_dir():
            self._validate_by_schema(frame)

    def _validate_by_schema(self, frame):
        """The specification's schema is stricter than the SDK, so it is a second check where at hand."""

        def check(value, name):
            _validator(self.revision, name).validate(value)

        check(frame, "JSONRPCMessage")
        if "method" in frame:
            check(frame, "ServerRequest" if "id" in frame else "ServerNotification")
        elif "result" in frame:
            is_round = frame["result"].get("resultType") == "input_required"
            kind = _RESULTS.get(self._methods.get(frame["id"]), "Result")
            check(frame["result"], "InputRequiredResult" if is_round else kind)


@cache
def _validator(revision, name):
    schema = json.loads((_SCHEMAS / f"{revision}.json").read_text())
    schema["$ref"] = f"#/{'$defs' if '$defs' in schema else 'definitions'}/{name}"
    return jsonschema.validators.validator_for(schema)(schema)
