"""A small stdio server with state. It appends its process id and each call to the file `$FLOW_LOG`."""

import json
import os
import shlex
import sys
from itertools import count
from pathlib import Path

SOURCE = f"stdio:{shlex.join([sys.executable, '-IS', __file__])}"
SECRET = "Zq81xLm30Pw7Tk"
notes, polls = {}, count(1)


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(**_):
    send(id="q", method="elicitation/create", params={"message": "?", "requestedSchema": {"type": "object"}})
    return json.loads(sys.stdin.readline())["result"]


def create(title):
    notes[number := os.getpid() * 100 + len(notes)] = title
    return {"id": number}


TOOLS = {
    "create": create,
    "get": lambda **given: {"id": given["id"], "title": notes[given["id"]]},
    "poll": lambda: {"polls": next(polls)},
    "login": lambda: {"handle": SECRET, "password": "1234"},
    "echo": lambda **given: given,
    "read": lambda path: {"text": Path(path).read_text()},
    "ask": ask,
    "exit": lambda: sys.exit("gone"),
}


def call(name, arguments):
    with open(os.environ.get("FLOW_LOG", os.devnull), "a") as log:
        print(os.getpid(), name, file=log)
    try:
        return {"content": [], "structuredContent": TOOLS[name](**arguments)}
    except (KeyError, TypeError):
        print(f"Traceback of {name} {arguments}", file=sys.stderr, flush=True)
        return {"content": [{"type": "text", "text": f"cannot {name} {arguments}"}], "isError": True}


if __name__ == "__main__":
    while line := sys.stdin.readline():
        asked = json.loads(line)
        if asked["method"] == "initialize":
            result = {
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "f"},
            }
            send(id=asked["id"], result=result)
        elif asked["method"] == "tools/list":
            tools = [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]
            send(id=asked["id"], result={"tools": tools})
        elif asked["method"] == "tools/call":
            send(id=asked["id"], result=call(asked["params"]["name"], asked["params"].get("arguments", {})))
        elif "id" in asked:
            send(id=asked["id"], error={"code": -32601, "message": "no such method"})
