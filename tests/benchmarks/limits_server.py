"""A server at Coco's limits: `limits_server.py stdio|json|stream PAGES`. Over HTTP it prints its URL.

It speaks both eras. Each tool takes `n`: the bytes, depth or input rounds of its reply, or the
notifications before it.
"""

import asyncio
import json
import sys
from contextlib import suppress

MODE, PAGES = sys.argv[1], int(sys.argv[2])
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}} for name in ("bytes", "depth", "rounds", "notes", "add")
]
NOTE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"a line"}}'


def result_of(method, params):
    declared = {"capabilities": {"tools": {}, "logging": {}}, "serverInfo": {"name": "x", "version": "1"}}
    if method == "initialize":
        return {"protocolVersion": "2025-11-25", **declared}
    if method == "server/discover":
        return {"supportedVersions": ["2026-07-28"], **declared}
    if method == "tools/list":
        page = int(params.get("cursor", 1))
        return {"tools": TOOLS * (page == 1), **({"nextCursor": str(page + 1)} if page < PAGES else {})}
    if (
        params.get("name") == "rounds"
        and (done := int(params.get("requestState", 0))) < params["arguments"]["n"]
    ):
        return {"resultType": "input_required", "requestState": str(done + 1)}
    return {"content": [{"type": "text", "text": "5"}]} if method == "tools/call" else {}


def frames(message):
    params = message.get("params", {})
    tool, arguments = params.get("name"), params.get("arguments", {})
    count, start = arguments.get("n", 0), b'{"jsonrpc":"2.0","id":%d,"result":' % message["id"]
    if tool == "bytes":
        start, end = start + b'{"content":[{"type":"text","text":"', b'"}]}}'
        yield start.ljust(count - len(end), b"x") + end
    elif tool == "depth":
        yield start + b'{"content":[],"deep":' + b"[" * (count - 2) + b"]" * (count - 2) + b"}}"
    else:
        yield from [NOTE] * (count * (tool == "notes"))
        yield start + json.dumps(result_of(message["method"], params)).encode() + b"}"


async def serve(reader, writer):
    with suppress(EOFError, OSError):
        while True:
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            length = head.partition(b"content-length:")[2].partition(b"\r")[0]
            message = json.loads(await reader.readexactly(int(length or 0)) or "{}")
            if "id" not in message:
                writer.write(b"HTTP/1.1 %d -\r\nContent-Length: 0\r\n\r\n" % (202 if message else 405))
                continue
            kind, form = (
                (b"application/json", b"%b") if MODE == "json" else (b"text/event-stream", b"data: %b\n\n")
            )
            body = b"".join(form % frame for frame in frames(message))
            writer.write(
                b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n" % (kind, len(body))
                + body[: 2**16]
            )
            for start in range(2**16, len(body), 2**20):
                writer.write(body[start : start + 2**20])
                await writer.drain()
    writer.close()


async def listen():
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=2000)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp", flush=True)
    await server.serve_forever()


if MODE != "stdio":
    asyncio.run(listen())
for line in sys.stdin.buffer:
    if "id" in (message := json.loads(line)):
        sys.stdout.buffer.writelines(frame + b"\n" for frame in frames(message))
        sys.stdout.buffer.flush()
