"""Runs the `mock` command as a real process, for a raw client or the official one."""

import asyncio
import json
import os
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters

from tests.gateway.support import COCO, LEGACY, GatewayProcess, RawClient


@asynccontextmanager
async def mock_process(*words, transport="stdio"):
    listening = ["--transport", "http", "--port", "0"] if transport == "http" else []
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    command = [*COCO, "mock", *map(str, words), *listening]
    running = GatewayProcess(await asyncio.create_subprocess_exec(*command, **pipes, limit=2**28))
    try:
        if listening:
            running.url = (await running.said(r"http://\S+/mcp"))[0]
        yield running
    finally:
        await running.stop()


@asynccontextmanager
async def mocked(*words, transport="stdio", revision=LEGACY, capabilities=None):
    async with (
        mock_process(*words, transport=transport) as running,
        RawClient(running, revision, capabilities) as peer,
    ):
        yield peer


def sdk_client(command, **options):
    first, *rest = map(str, command)
    return Client(StdioServerParameters(command=first, args=rest, env=dict(os.environ)), **options)


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path
