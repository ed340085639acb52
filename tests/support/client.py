"""A connection that keeps the log lines and events that a front end would get."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.connection import ClientContext, Connection


class RecordingConnection(Connection):
    def __init__(self, spec, **client_context):
        self.lines, self.changes = [], []
        watching = ClientContext(on_change=lambda _, *change: self.changes.append(change), **client_context)
        super().__init__(spec, watching, self.lines.append)

    def frames(self, direction):
        return [line["frame"] for line in map(json.loads, self.lines) if line.get("dir") == direction]

    def sent(self, method):
        return [frame for frame in self.frames("c2s") if frame.get("method") == method]

    def events(self, name):
        return [line["meta"] for line in map(json.loads, self.lines) if line.get("event") == name]

    async def call(self, tool="work", **arguments):
        return await self.run(Call(CALL_TOOL, tool, arguments))


class ManualResponder:
    """Answers the server only when the test says so."""

    def __init__(self):
        self.questions = []

    async def answer(self, server, method, params):
        self.questions.append(asyncio.get_running_loop().create_future())
        return await self.questions[-1]


async def cancel(task):
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()


def is_running(pid):
    # A minimal Linux has no ps.
    if sys.platform == "linux":
        try:
            return Path(f"/proc/{int(pid)}/stat").read_bytes().rpartition(b") ")[2][:1] != b"Z"
        except (FileNotFoundError, ProcessLookupError):
            return False
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(int(pid))], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")
