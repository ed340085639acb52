"""A server that uses every feature of both eras, as data for property tests to damage."""

# Stands for the id of the request that is being answered.
ID = "(id)"
_META = "io.modelcontextprotocol/"
_OFFERS = {
    "capabilities": {
        "tools": {"listChanged": True},
        "resources": {"subscribe": True},
        "prompts": {},
        "logging": {},
        "tasks": {"requests": {"tools": {"call": {}}}},
    },
    "serverInfo": {"name": "odd", "version": "1"},
    "instructions": "Ask.",
}
_TOOL = {
    "name": "work",
    "inputSchema": {"type": "object", "properties": {"region": {"type": "string", "x-mcp-header": "Region"}}},
    "outputSchema": {"type": "object", "required": ["n"]},
    "execution": {"taskSupport": "optional"},
}
_TASK = {"taskId": "t", "status": "working", "pollInterval": 1, "pollIntervalMs": 1}
_FORM = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": {"properties": {}}}}
_CONTENT = [{"type": "text", "text": "a"}, {"type": "image", "data": "AA==", "mimeType": "image/png"}]
_RESULT = {"content": _CONTENT, "structuredContent": {"n": 1}, "isError": False}


def _reply(**result):
    return {"jsonrpc": "2.0", "id": ID, "result": result}


def _note(name, **params):
    return {"jsonrpc": "2.0", "method": f"notifications/{name}", "params": params}


SERVER_FRAMES = {
    "initialize": [
        {"jsonrpc": "2.0", "id": "s0", "method": "ping"},
        _reply(protocolVersion="2025-11-25", **_OFFERS),
    ],
    "server/discover": [_reply(supportedVersions=["2026-07-28"], **_OFFERS)],
    "subscriptions/listen": [
        _note("subscriptions/acknowledged", notifications={}, _meta={f"{_META}subscriptionId": ID}),
        _note("resources/updated", uri="a://b"),
    ],
    "logging/setLevel": [_note("message", level="info", data={"a": 1}), _reply()],
    "tools/list": [_reply(tools=[_TOOL], nextCursor=None)],
    "prompts/list": [_reply(prompts=[{"name": "greet", "arguments": [{"name": "who"}]}])],
    "resources/list": [_reply(resources=[{"uri": "a://b", "name": "b"}], nextCursor="again")],
    "resources/templates/list": [{"jsonrpc": "2.0", "id": ID, "error": {"code": -32601, "message": "no"}}],
    "tools/call": [
        _note("progress", progressToken=ID, progress=1, total=2, message="half"),
        _note("tools/list_changed"),
        {"jsonrpc": "2.0", "id": "s1", **_FORM},
        {"jsonrpc": "2.0", "id": "s2", "method": "sampling/createMessage", "params": {"task": {}}},
        {"jsonrpc": "2.0", "id": "s3", "method": "tasks/get", "params": {"taskId": "none"}},
        _note("cancelled", requestId="s1"),
        _reply(resultType="task", task=dict(_TASK), **_TASK),
    ],
    "tasks/get": [_reply(taskId="t", status="completed", result=_RESULT)],
    "tasks/result": [_reply(**_RESULT)],
    "tasks/cancel": [_reply()],
    "resources/read": [[_reply(contents=[{"uri": "a://b", "blob": "AA=="}])]],
    "prompts/get": [
        _reply(
            resultType="input_required",
            requestState="s",
            inputRequests={"q": _FORM, "r": {"method": "roots/list"}},
            messages=[{"role": "user", "content": _CONTENT[0]}],
        )
    ],
    "completion/complete": [_reply(completion={"values": ["Ada"]})],
}


def frames_for(sayings, method):
    frames = sayings.get(method, [])
    return frames if isinstance(frames, list) else [frames]
