"""Pairs a call with what the server wrote to stderr during it."""

from collections.abc import Callable

from coco_tui.client.calls import Call, Outcome
from coco_tui.client.connection import Connection


async def run_with_stderr(
    connection: Connection, call: Call, before_recording: Callable[[Outcome], None] | None = None
) -> tuple[Outcome, str]:
    """Return the call's outcome, and as much of that stderr text as a report takes. It is not masked."""
    transport = connection.live.channel.transport
    start = transport.stderr_size
    outcome = await connection.run(call, before_recording=before_recording)
    return outcome, transport.stderr_since(start)
