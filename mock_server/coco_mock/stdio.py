"""The stdio transport and its faults."""

import os
import signal
import subprocess
import sys

import anyio
from mcp.server.stdio import stdio_server

from coco_mock.options import Fault, Options
from coco_mock.server import WeatherServer
from coco_mock.streams import serve_streams

NOISE = 'Fetching the weather...\n{"level": "info", "msg": "JSON, but not JSON-RPC"}\n'
# Long enough for any test, yet a failed one leaves nothing behind for good.
LINGER_SECONDS = 300


class NoisyOutput(anyio.AsyncFile[str]):
    async def write(self, message: str) -> int:
        return await super().write(NOISE + message)


async def serve(options: Options) -> None:
    lingers = Fault.IGNORE_SHUTDOWN in options.faults
    if lingers:
        # The child inherits the ignored signal.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen([sys.executable, "-c", f"import time; time.sleep({LINGER_SECONDS})"])
        print(f"pids {os.getpid()} {child.pid}", file=sys.stderr, flush=True)
    stdout = NoisyOutput(sys.stdout) if Fault.STDOUT_NOISE in options.faults else None
    async with stdio_server(stdout=stdout) as (incoming, outgoing):
        await serve_streams(WeatherServer(options).server, options, incoming, outgoing)
    if lingers:
        await anyio.sleep(LINGER_SECONDS)
