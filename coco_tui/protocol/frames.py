"""Builds and recognises JSON-RPC messages, as plain values."""

from typing import Literal, TypeAlias

from coco_tui.util.jsonvalue import Json, JsonObject

Direction: TypeAlias = Literal["c2s", "s2c"]
TransportKind: TypeAlias = Literal["stdio", "http", "sse"]

# The methods that open a connection, in the handshake era and in the modern one.
HANDSHAKE_METHODS = ("initialize", "server/discover")
# The requests that stay open until they are cancelled.
LONG_LIVED_METHODS = ("subscriptions/listen", "events/stream")
DEFAULT_CAPABILITIES = ("sampling", "elicitation", "roots", "tasks")
# Coco does not draw Apps, so it declares them only on request.
CLIENT_CAPABILITIES = (*DEFAULT_CAPABILITIES, "apps")
# Begins the keys that the protocol itself defines in `_meta` and among the extensions.
META_PREFIX = "io.modelcontextprotocol/"
LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
# Only the handshake era has this code. The modern one uses INVALID_PARAMS.
RESOURCE_NOT_FOUND = -32002
# Only 2025-11-25 has this code.
URL_ELICITATION_REQUIRED = -32042
HEADER_MISMATCH = -32020
MISSING_CAPABILITY = -32021
UNSUPPORTED_VERSION = -32022
# The modern era keeps this range for its own codes, and has defined these three.
RESERVED_CODES = range(-32099, -32019)
MODERN_CODES = (HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION)


def messages_in(frame: Json) -> list[JsonObject]:
    """Return the frame's message, or a batch's messages. Other JSON, such as a log line, has none."""
    if isinstance(frame, dict):
        is_message = "jsonrpc" in frame or ("id" in frame and not frame.keys().isdisjoint(_BODIES))
        return [frame] if is_message else []
    if isinstance(frame, list):
        return [member for member in frame if isinstance(member, dict) and messages_in(member)]
    return []


_BODIES = ("method", "result", "error")


def is_request(message: JsonObject) -> bool:
    return "method" in message and "id" in message


def notification(method: str, params: Json = None) -> JsonObject:
    return {"jsonrpc": "2.0", "method": method, **({} if params is None else {"params": params})}


def request(request_id: int | str, method: str, params: Json = None) -> JsonObject:
    message = {"jsonrpc": "2.0", "id": request_id, "method": method}
    return message if params is None else {**message, "params": params}


def result(request_id: Json, value: Json) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "result": value}


def error(request_id: Json, code: int, message: str) -> JsonObject:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
