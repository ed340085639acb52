"""Tools that take time, send notifications or show how the server was reached."""

import asyncio
import os
import sys
from typing import get_args

import mcp_types as types
from mcp.server.connection import allowed_log_levels
from mcp.server.subscriptions import (
    PromptsListChanged,
    ResourcesListChanged,
    ResourceUpdated,
    ToolsListChanged,
)

from coco_mock.resources import LIVE_URI
from coco_mock.state import Json, is_modern
from coco_mock.tools.base import READ_ONLY, Call, failure, record, structured, text, tool, typed

LOG_LEVELS = get_args(types.LoggingLevel)


@tool(
    record(
        steps=typed("integer", minimum=1, default=5),
        delay=typed("number", "Seconds for each step.", minimum=0, default=0.4),
    )
)
async def progress(call: Call) -> Json:
    """Run the forecast model, reporting progress."""
    steps = int(call["steps"])
    for step in range(1, steps + 1):
        await asyncio.sleep(call["delay"])
        await call.ctx.session.report_progress(step, steps, f"Step {step} of {steps}")
    return text(f"Finished {steps} steps.")


@tool(record(seconds=typed("number", minimum=0, default=60)))
async def wait(call: Call) -> Json:
    """Wait in silence until the time is up or the call is cancelled."""
    call.state.counts["waitsStarted"] += 1
    try:
        await asyncio.sleep(call["seconds"])
    except asyncio.CancelledError:
        call.state.counts["waitsCancelled"] += 1
        raise
    return text("Done waiting.")


@tool(annotations=READ_ONLY)
async def counters(call: Call) -> Json:
    """Count the waits, cancellations and root changes that the server has seen."""
    return structured(
        {name: call.state.counts[name] for name in ("waitsStarted", "waitsCancelled", "rootChanges")}
    )


@tool()
async def log(call: Call) -> Json:
    """Send one log message at each level that the client wants."""
    ctx = call.ctx
    if is_modern(ctx):
        levels = [
            level for level in LOG_LEVELS if level in allowed_log_levels(ctx.protocol_version, ctx.meta)
        ]
    else:
        levels = list(LOG_LEVELS[LOG_LEVELS.index(call.state.peer(ctx).log_level) :])
    for level in levels:
        params = types.LoggingMessageNotificationParams(
            level=level, logger="weather", data=f"A message at {level}"
        )
        await ctx.session.send_notification(types.LoggingMessageNotification(params=params), ctx.request_id)
    return text(f"Sent {len(levels)} log messages.")


@tool(record("name", name=typed("string")), annotations=READ_ONLY)
async def env(call: Call) -> Json:
    """Read one of the server's environment variables."""
    value = os.environ.get(call["name"])
    return failure(f"{call['name']} is not set.") if value is None else text(value)


@tool(annotations=READ_ONLY)
async def headers(call: Call) -> Json:
    """Return the HTTP headers of this request."""
    return structured(dict(call.ctx.request.headers) if call.ctx.request else {})


@tool(
    record(
        "region",
        region=typed("string") | {"x-mcp-header": "Region"},
        priority=typed("integer") | {"x-mcp-header": "Priority"},
        urgent=typed("boolean") | {"x-mcp-header": "Urgent"},
    ),
    annotations=READ_ONLY,
)
async def route(call: Call) -> Json:
    """Return the Mcp-Param headers that carried these arguments."""
    received = (await headers.handler(call))["structuredContent"]
    return structured({name: value for name, value in received.items() if name.startswith("mcp-param-")})


@tool(record(code=typed("integer", minimum=0, maximum=255, default=1)), annotations={"destructiveHint": True})
async def exit_(call: Call) -> Json:
    """End the server's process without answering."""
    print("weather: fatal: struck by lightning", file=sys.stderr, flush=True)
    os._exit(int(call["code"]))


@tool()
async def take_reading(call: Call) -> Json:
    """Update weather://live and tell its subscribers."""
    call.state.counts["readings"] += 1
    await call.state.publish(ResourceUpdated(LIVE_URI))
    return text(f"Took reading {call.state.counts['readings']}.")


@tool()
async def toggle_pollen(call: Call) -> Json:
    """Add or remove the pollen tool, resource and prompt."""
    call.state.pollen_season = not call.state.pollen_season
    for event in (ToolsListChanged(), ResourcesListChanged(), PromptsListChanged()):
        await call.state.publish(event)
    return text(f"Pollen season is {'on' if call.state.pollen_season else 'off'}.")


@tool(annotations=READ_ONLY)
async def pollen(call: Call) -> Json:
    """Today's pollen count."""
    return text("Birch: high. Grass: low.")


@tool(annotations={"destructiveHint": True, "idempotentHint": True})
async def reset_station(call: Call) -> Json:
    """Reset a station. Under OAuth this needs the weather:admin scope."""
    return text("The station was reset.")


TOOLS = [
    progress,
    wait,
    counters,
    log,
    env,
    headers,
    route,
    exit_,
    take_reading,
    toggle_pollen,
    reset_station,
]
