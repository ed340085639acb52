"""Serve one connection over the SDK's message streams, as stdio and HTTP+SSE do."""

from typing import Any

import anyio
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_dual_era_loop, serve_loop
from mcp.shared.message import SessionMessage
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from coco_mock.options import Fault, Options
from coco_mock.state import Json


def refuse_legacy(request: Json) -> types.JSONRPCError:
    """Build the error with which a modern-only server answers an older request."""
    requested = (request.get("params") or {}).get("protocolVersion", "unknown")
    error = types.ErrorData(
        code=types.UNSUPPORTED_PROTOCOL_VERSION,
        message="Unsupported protocol version",
        data={"supported": list(MODERN_PROTOCOL_VERSIONS), "requested": requested},
    )
    return types.JSONRPCError(jsonrpc="2.0", id=request.get("id"), error=error)


async def serve_streams(server: Server[Any], options: Options, incoming: Any, outgoing: Any) -> None:
    """Serve one connection. The streams carry SessionMessage; the SDK does not export their types."""
    to_server, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
    replies, from_server = anyio.create_memory_object_stream[SessionMessage]()

    async def relay_incoming() -> None:
        async with incoming, to_server:
            async for item in incoming:
                if Fault.NO_HANDSHAKE in options.faults:
                    continue
                if options.era == "modern" and (request := _legacy_request(item)):
                    # Refused here, since the SDK lets the first request fix the connection's era.
                    await outgoing.send(SessionMessage(refuse_legacy(request)))
                else:
                    await to_server.send(item)

    async def relay_outgoing() -> None:
        async with outgoing, from_server:
            async for item in from_server:
                await outgoing.send(item)
                if Fault.DUPLICATE_REPLIES in options.faults and not hasattr(item.message, "method"):
                    await outgoing.send(item)

    loop = serve_loop if options.era == "legacy" or options.transport == "sse" else serve_dual_era_loop
    async with anyio.create_task_group() as group, replies:
        group.start_soon(relay_incoming)
        group.start_soon(relay_outgoing)
        await loop(server, requests, replies, lifespan_state=None)


def _legacy_request(item: SessionMessage | Exception) -> Json | None:
    if isinstance(item, Exception) or not isinstance(item.message, types.JSONRPCRequest):
        return None
    meta = (item.message.params or {}).get("_meta")
    enveloped = isinstance(meta, dict) and types.PROTOCOL_VERSION_META_KEY in meta
    return None if enveloped else item.message.model_dump()
