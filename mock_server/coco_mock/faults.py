"""Injects the faults that affect messages, on any transport."""

from dataclasses import replace

import anyio
from mcp.server.context import CallNext, HandlerResult
from mcp.shared.exceptions import MCPError
from mcp_types import INTERNAL_ERROR

from coco_mock.options import Fault
from coco_mock.state import Context

MALFORMED_TOOL = {"name": "malformed", "description": 42, "inputSchema": "not a schema"}


async def apply_faults(faults: list[Fault], ctx: Context, call_next: CallNext) -> HandlerResult:
    """Middleware that runs outside the SDK's checks, so that it can return what they would refuse."""
    if Fault.FAILING_LIST in faults and ctx.method == "resources/list":
        raise MCPError(INTERNAL_ERROR, "The resource index is unavailable.")
    if Fault.RESUME_STREAM in faults and ctx.method == "tools/call" and ctx.close_sse_stream:
        # The client needs the stream's first event, whose id it resumes from.
        await anyio.sleep(0.05)
        await ctx.close_sse_stream()
    if ctx.method != "tools/list":
        return await call_next(ctx)

    params = dict(ctx.params or {})
    if Fault.STUCK_CURSOR in faults:
        params.pop("cursor", None)
    result = await call_next(replace(ctx, params=params))
    assert isinstance(result, dict)
    if Fault.STUCK_CURSOR in faults:
        result["nextCursor"] = "stuck"
    if Fault.MALFORMED_TOOL in faults and "cursor" not in params:
        result["tools"].insert(1, MALFORMED_TOOL)
    return result
