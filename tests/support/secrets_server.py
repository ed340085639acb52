"""A stdio server that takes secrets and echoes its environment. Run it with `python -IS`."""

import base64
import json
import os
import sys
from urllib.parse import quote

ACCESS_TOKEN = "at-9f8e7d6c5b4a39281706"
ROW = {"price": 1234.5, "shop": "development", "path": "reports/2026/q3.csv", "note": "prometheus 1234"}
FIELDS = {
    "stage": {"type": "string", "enum": ["development", "prometheus"], "description": "development or not"},
    "shop": {"type": "integer", "maximum": 1234},
    "pin": {"type": "string", "writeOnly": True},
    "password": {"type": "string"},
}
TOOLS = [{"name": name, "inputSchema": {"type": "object", "properties": FIELDS}} for name in ("login", "row")]


def spellings(secret):
    data = secret.encode()
    encoded = [base64.b64encode(prefix + data).decode() for prefix in (b"", b"u", b"u:", b"user:")]
    return [secret, quote(secret, safe=""), base64.urlsafe_b64encode(data).decode(), *encoded]


def result_of(method, params):
    if method == "initialize":
        info = {"name": "vault", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        return {"tools": TOOLS}
    data = {"row": ROW, "nextPageToken": "page-2-of-9"}
    if params["name"] == "login":
        data |= {"access_token": ACCESS_TOKEN, "said": " ".join(params["arguments"].values())}
        data["echo"] = spellings(os.environ["PLANTED_TOKEN"]) if "PLANTED_TOKEN" in os.environ else []
    return {"content": [{"type": "text", "text": json.dumps(data, indent=1)}], "structuredContent": data}


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if message.get("method") in ("initialize", "tools/list", "tools/call"):
            reply = {"result": result_of(message["method"], message.get("params"))}
        else:
            reply = {"error": {"code": -32601, "message": "unknown method"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
