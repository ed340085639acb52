"""The official client, through the gateway, to three servers of which one is killed."""

import asyncio
import os
import signal
from contextlib import asynccontextmanager

import httpx2
import mcp_types as types
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from coco_tui.config.server_spec import ServerSpec
from tests.gateway.support import COCO, TOKEN, gateway, save
from tests.support.client import is_running
from tests.support.mock import mock_command, mock_http
from tests.support.scripted import MODERN, silence, until

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")


@pytest.fixture(scope="module")
def urls():
    with (
        mock_http("--era", "modern") as modern,
        mock_http("--transport", "sse", "--bearer", "k3y-0f-sse") as sse,
    ):
        yield modern, sse


@asynccontextmanager
async def sdk_client(transport, **options):
    if transport == "stdio":
        command, *args = [*COCO, "serve", "--model", "none"]
        async with Client(
            StdioServerParameters(command=command, args=args, env=dict(os.environ)), **options
        ) as client:
            yield client
        return
    async with (
        gateway(transport="http") as running,
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=60) as http,
        Client(streamable_http_client(running.url, http_client=http), **options) as client,
    ):
        yield client


async def accept(_context, _params):
    return types.ElicitResult(action="accept", content={"answer": "gladly"})


async def test_the_sdk_finds_and_calls_while_a_server_is_killed(urls, transport_and_era, tmp_path):
    pids = tmp_path / "pids"
    save(
        local=ServerSpec(command=("sh", "-c", f'echo $$ >> {pids}; exec "$@"', "sh", *mock_command())),
        modern=ServerSpec(url=urls[0]),
        old=ServerSpec(url=urls[1], bearer_token="k3y-0f-sse"),
    )
    mode = "auto" if transport_and_era["revision"] == MODERN else "legacy"
    async with sdk_client(transport_and_era["transport"], mode=mode, elicitation_callback=accept) as client:

        def call(name, arguments, **options):
            return client.call_tool("call_tool", {"name": name, "arguments": arguments}, **options)

        assert client.protocol_version == transport_and_era["revision"]
        everyone = ["local__forecast", "modern__forecast", "old__forecast"]
        for name in everyone:
            assert (await call(name, {"city": "Oslo"})).structured_content["city"] == "Oslo"
        found = await client.call_tool("find_tools", {"request": "will it rain in my city", "limit": 3})
        assert sorted(tool["name"] for tool in found.structured_content["tools"]) == everyone
        assert "gladly" in (await call("local__ask_rounds", {"rounds": 1})).content[0].text

        async def on_progress(*_):
            begun.set()

        begun = asyncio.Event()
        doomed = asyncio.create_task(call("local__progress", {"steps": 100}, progress_callback=on_progress))
        await begun.wait()
        os.kill(int(pids.read_text()), signal.SIGKILL)
        assert (await doomed).is_error
        for name in reversed(everyone):
            assert not (await call(name, {"city": "Oslo"})).is_error
    assert len(pids.read_text().split()) == 2
    await until(lambda: not any(map(is_running, pids.read_text().split())))


async def test_a_stubborn_server_is_gone_before_the_sdk_loses_patience(upstream, tmp_path):
    server = await upstream(shell=f"trap '' TERM; echo $$ > {tmp_path}/pid; SERVE; exec sleep 60")
    server.on["tools/call"] = silence
    async with sdk_client("stdio", mode="legacy") as client:
        unanswered = asyncio.create_task(client.call_tool("call_tool", {"name": "up__work"}))
        await server.first("tools/call")
    await asyncio.gather(unanswered, return_exceptions=True)
    await until(lambda: not is_running((tmp_path / "pid").read_text().strip()))
