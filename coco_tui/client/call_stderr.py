"""Pairs a call with what the server wrote to stderr during it."""

import asyncio
from collections.abc import Callable

from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.connection import Connection

# Stderr is a pipe of its own, and a server may log an error just after it has replied.
_STDERR_GRACE = 0.02


async def run_with_stderr(
    connection: Connection, call: Call, before_recording: Callable[[Outcome], None] | None = None
) -> tuple[Outcome, str]:
    """Return the call's outcome, and the end of that stderr text, which is not masked."""
    transport = connection.live.channel.transport
    start = transport.stderr_size
    outcome = await connection.run(call, before_recording=before_recording)
    if transport.kind == "stdio" and outcome.status is not Status.OK:
        await asyncio.sleep(_STDERR_GRACE)
    return outcome, transport.stderr_since(start)
