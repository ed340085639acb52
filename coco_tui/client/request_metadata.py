"""Builds the `_meta` fields and HTTP headers that the 2026-07-28 revision adds to each request."""

import base64

from coco_tui import __version__
from coco_tui.contract.headers import InvalidHeaderMark, header_parameters
from coco_tui.protocol import events
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps
from coco_tui.util.lazy_pattern import lazy_pattern

CLIENT_INFO = {"name": "coco-mcp", "version": __version__}

_NAMED_BY = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    "tasks/get": "taskId",
    "tasks/update": "taskId",
    "tasks/cancel": "taskId",
    **dict.fromkeys(events.REQUESTS, "name"),
}
_PLAIN_VALUE = lazy_pattern(r"(?!=\?base64\?.*\?=\Z)(?:[!-~](?:[ -~]*[!-~])?)?\Z")


def request_meta(revision: str, capabilities: JsonObject, log_level: str) -> JsonObject:
    return {
        f"{META_PREFIX}protocolVersion": revision,
        f"{META_PREFIX}clientInfo": CLIENT_INFO,
        f"{META_PREFIX}clientCapabilities": capabilities,
        **({f"{META_PREFIX}logLevel": log_level} if log_level else {}),
    }


def mirrored_headers(message: JsonObject, revision: str, input_schema: Json = None) -> dict[str, str]:
    """Return the headers that repeat parts of a request. `input_schema` is that of its arguments."""
    method, params = str(message.get("method")), as_object(message.get("params"))
    headers = {"MCP-Protocol-Version": revision, "Mcp-Method": _header_value(method)}
    if method in _NAMED_BY and isinstance(name := params.get(_NAMED_BY[method]), str):
        headers["Mcp-Name"] = _header_value(name)
    for header, path in header_parameters(input_schema).items():
        value = params.get("arguments")
        for step in path:
            value = as_object(value).get(str(step))
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if value is not None:
            headers[f"Mcp-Param-{header}"] = _header_value(value if isinstance(value, str) else dumps(value))
    return headers


def lenient_headers(message: JsonObject, revision: str, input_schema: Json) -> dict[str, str]:
    """Return the mirrored headers, but none for the arguments if the schema marks one of them wrongly."""
    try:
        return mirrored_headers(message, revision, input_schema)
    except InvalidHeaderMark:
        return mirrored_headers(message, revision)


def _header_value(text: str) -> str:
    if _PLAIN_VALUE.match(text):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
