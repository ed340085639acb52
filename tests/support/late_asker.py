"""A stdio server whose calls wait for the next ping, and then each ask a question, the oldest first."""

import json
import sys

RELATED = "io.modelcontextprotocol/related-task"


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")), flush=True)


def main():
    unasked, calls = [], {}
    for message in map(json.loads, sys.stdin):
        params, request_id = message.get("params", {}), message.get("id")
        match message.get("method"):
            case "initialize":
                agreed = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}}
                send(id=request_id, result=agreed | {"serverInfo": {"name": "late", "version": "1"}})
            case "tools/list":
                send(id=request_id, result={"tools": [{"name": "ask", "inputSchema": {"type": "object"}}]})
            case "tools/call":
                unasked.append(name := params.get("arguments", {}).get("name", "unnamed"))
                if "task" in params:
                    send(id=request_id, result={"task": {"taskId": name, "status": "working"}})
                else:
                    calls[name] = request_id
            case "ping":
                for name in unasked:
                    question = {"message": name, "requestedSchema": {"type": "object", "properties": {}}}
                    meta = {} if name in calls else {"_meta": {RELATED: {"taskId": name}}}
                    send(id=name, method="elicitation/create", params=question | meta)
                unasked.clear()
                send(id=request_id, result={})
            case None if request_id in calls:
                text = f"{request_id}: {message['result']['action']}"
                send(id=calls.pop(request_id), result={"content": [{"type": "text", "text": text}]})


if __name__ == "__main__":
    main()
