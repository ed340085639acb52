"""Converts messages between protocol revisions, changing as little as possible."""

import os

from coco_tui.client.responder import CAPABILITY_FOR, ELICITATION, Refusal
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_list, as_object, as_text, dumps, loads

UNCACHED = {"ttlMs": 0, "cacheScope": "private"}

# These describe one hop, so they are not passed on to the next.
_HOP_META = {
    "progressToken",
    *(META_PREFIX + name for name in "protocolVersion clientInfo clientCapabilities logLevel".split()),
    *(META_PREFIX + name for name in "serverInfo subscriptionId related-task".split()),
}
_FIRST_WITH_BLOCK = {"audio": revisions.STREAMABLE, "resource_link": revisions.STRUCTURED}
_TOOL_MEMBERS = {"title": str, "description": str, "annotations": dict, "icons": list, "_meta": dict}


def without_hop_meta(body: JsonObject) -> JsonObject:
    """Return params or a result without the `_meta` fields that apply to one hop only."""
    meta = body.get("_meta")
    if not isinstance(meta, dict) or _HOP_META.isdisjoint(meta):
        return body
    if kept := {name: value for name, value in meta.items() if name not in _HOP_META}:
        return {**body, "_meta": kept}
    return without(body, "_meta")


def without(body: JsonObject, *members: str) -> JsonObject:
    return {name: value for name, value in body.items() if name not in members}


def with_result_envelope(result: Json, revision: str, server_info: JsonObject) -> Json:
    if not revisions.is_modern(revision) or not isinstance(result, dict):
        return result
    meta = {**as_object(result.get("_meta")), f"{META_PREFIX}serverInfo": server_info}
    return {"resultType": "complete", **result, "_meta": meta}


def with_cache_hints(result: JsonObject, revision: str) -> JsonObject:
    """Return a list's or a resource's result with the members that only the modern era has, and requires."""
    return UNCACHED | result if revisions.is_modern(revision) else without(result, *UNCACHED)


def text_result(text: str, **members: Json) -> JsonObject:
    return {"content": [_text(text)], **members}


def tool_error(text: str) -> JsonObject:
    """Return a tool result with `isError`, which the model can read."""
    return text_result(text, isError=True)


def convert_call_result(result: JsonObject, revision: str) -> JsonObject:
    result = without(without_hop_meta(result), "resultType")
    content = result.setdefault("content", [])
    if not isinstance(content, list):
        return result
    content = [convert_block(block, revision) for block in content]
    # The handshake era allows only an object here.
    if not revisions.is_modern(revision) and not isinstance(result.get("structuredContent", {}), dict):
        value = result.pop("structuredContent")
        if value is not None and not any(_block_holds_value(block, value) for block in content):
            content.append(_text(dumps(value)))
    return {**result, "content": content}


def convert_block(block: Json, revision: str) -> Json:
    return block if _supports_block(block, revision) else _fallback_block(block)


def convert_tool(definition: JsonObject, revision: str) -> JsonObject:
    """Convert a definition for `tools/list`, where one invalid tool makes some clients refuse all."""
    # Tasks are not served, so a client sees every call as a plain one.
    fitted = {
        name: value
        for name, value in without(definition, "execution", "outputSchema").items()
        if isinstance(value, _TOOL_MEMBERS.get(name, object))
    }
    is_modern, output = revisions.is_modern(revision), definition.get("outputSchema")
    fitted["inputSchema"] = _object_schema(as_object(definition.get("inputSchema")), is_modern)
    if isinstance(output, dict) and (is_modern or output.get("type") == "object"):
        fitted["outputSchema"] = output if is_modern else _object_schema(output, is_modern)
    return fitted


def convert_server_request(
    method: str, params: JsonObject, revision: str, capabilities: JsonObject
) -> JsonObject:
    """Convert sampling or elicitation params. Raise a Refusal if the client cannot handle them."""
    params, wanted = without(without_hop_meta(params), "task"), CAPABILITY_FOR[method]
    offer = capabilities.get(wanted)
    if not isinstance(offer, dict) or (method == ELICITATION and revision < revisions.STRUCTURED):
        raise _unsupported(wanted)
    if method != ELICITATION:
        blocks = [as_object(message).get("content") for message in as_list(params.get("messages"))]
        if revision < revisions.DIALECTS and not all(
            isinstance(b, dict) and _supports_block(b, revision) for b in blocks
        ):
            raise _unsupported("sampling with this content")
        if "tools" in params and "tools" not in offer:
            raise _unsupported("sampling with tools")
    elif params.get("mode") == "url":
        if "url" not in offer:
            raise _unsupported("elicitation by URL")
        if not revisions.is_modern(revision):
            params.setdefault("elicitationId", os.urandom(12).hex())
    elif "url" in offer and "form" not in offer:
        raise _unsupported("elicitation by form")
    elif revision < revisions.DIALECTS:
        fields = as_object(as_object(params.get("requestedSchema")).get("properties")).values()
        if any(as_object(field).get("type") == "array" for field in fields):
            raise _unsupported("forms with multiple choice")
    return params


def _unsupported(what: str) -> Refusal:
    return Refusal(f"the client does not offer {what}", frames.METHOD_NOT_FOUND)


def _object_schema(schema: JsonObject, is_modern: bool) -> JsonObject:
    schema = {**schema, "type": "object"}
    if is_modern:
        return schema
    if "properties" in schema:
        schema["properties"] = {
            name: {"not": {}} if member is False else as_object(member)
            for name, member in as_object(schema["properties"]).items()
        }
    if "required" in schema:
        schema["required"] = [name for name in as_list(schema["required"]) if isinstance(name, str)]
    return schema


def _supports_block(block: Json, revision: str) -> bool:
    return revision >= _FIRST_WITH_BLOCK.get(str(as_object(block).get("type")), "")


def _block_holds_value(block: Json, value: Json) -> bool:
    text = as_text(as_object(block).get("text"))
    try:
        return text == value or dumps(loads(text)) == dumps(value)
    except JsonError:
        return False


def _fallback_block(block: JsonObject) -> JsonObject:
    if block["type"] == "audio":
        resource = {"uri": "coco:audio", "mimeType": block.get("mimeType", ""), "blob": block.get("data", "")}
        return {**without(block, "mimeType", "data"), "type": "resource", "resource": resource}
    return _text(dumps(block))


def _text(text: str) -> JsonObject:
    return {"type": "text", "text": text}
