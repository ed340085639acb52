"""A server of awkward results: `payload_server.py SCALE [http]`. Over HTTP it prints its URL."""

import base64
import io
import itertools
import json
import random
import sys
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SCALE = float(sys.argv[1])
CALLS = itertools.count(1)
MEGABYTE = int(1e6 * SCALE)
WORDS = "storm harbour fjord drizzle isobar naïve gale thaw squall".split()
NOTE = b'{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"line %d"}}'


def prose(size):
    return " ".join(random.Random(1).choices(WORDS, k=size // 7))


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def structured(value):
    return {"content": [], "structuredContent": value}


def markdown():
    part = "## Part\n\nSome **bold** and `code`: " + prose(300) + "\n\n- one\n- two\n\n```json\n{}\n```\n\n"
    return text("# first-value\n\n" + part * (10 * MEGABYTE // len(part)) + "last-value")


def deep():
    value = {"end": "last-value"}
    for level in range(min(int(400 * SCALE), 480)):
        value = {"name": "first-value", "level": level, "inner": value}
    return structured(value)


def image():
    from PIL import Image

    side, file = int((20 * MEGABYTE / 3) ** 0.5), io.BytesIO()
    Image.frombytes("RGB", (side, side), random.Random(1).randbytes(3 * side * side)).save(
        file, "PNG", compress_level=1
    )
    picture = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(file.getvalue()).decode()}
    return {"content": [*text("first-value")["content"], picture, *text("last-value")["content"]]}


def keys():
    members = {f"key {n}": {"n": n, "tags": WORDS[n % 7 : n % 7 + 2]} for n in range(MEGABYTE // 10)}
    return structured({"first": "first-value", **members, "last": "last-value"})


RESULTS = {
    "line": lambda: text(f"first-value {prose(10 * MEGABYTE)} last-value"),
    "markdown": markdown,
    "keys": keys,
    "deep": deep,
    "image": image,
    "flood": lambda: text("flood-finished"),
    "form": lambda: text("form-finished"),
}


@cache
def result_of(name):
    return json.dumps(RESULTS[name]()).encode()


def tools():
    kinds = [{"type": "string"}, {"type": "integer"}, {"enum": WORDS}, {"type": "array"}, {"type": "boolean"}]
    fields = {f"field_{n}": {**kinds[n % 5], "description": prose(60)} for n in range(int(200 * SCALE))}
    return [
        {"name": name, "inputSchema": {"type": "object", "properties": fields if name == "form" else {}}}
        for name in RESULTS
    ]


def answers(message):
    if "id" not in message:
        return
    result = b"{}"
    if message["method"] == "initialize":
        agreed = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}, "logging": {}}}
        result = json.dumps({**agreed, "serverInfo": {"name": "payloads", "version": "1"}}).encode()
    elif message["method"] == "tools/list":
        result = json.dumps({"tools": tools()}).encode()
    elif message["method"] == "tools/call":
        if message["params"]["name"] == "flood":
            yield from (NOTE % n for n in range(MEGABYTE))
        result = result_of(message["params"]["name"]).replace(b"first-value", b"call-%d" % next(CALLS), 1)
    yield b'{"jsonrpc":"2.0","id":%b,"result":%b}' % (json.dumps(message["id"]).encode(), result)


class Handler(BaseHTTPRequestHandler):
    wbufsize = 2**16

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if "id" in message else 202)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.writelines(b"data: %b\n\n" % each for each in answers(message))

    def do_GET(self):
        self.send_error(405)

    def log_message(self, *_):
        pass


if sys.argv[2:]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(f"http://127.0.0.1:{server.server_port}/mcp", flush=True)
    server.serve_forever()
for line in sys.stdin.buffer:
    sys.stdout.buffer.writelines(each + b"\n" for each in answers(json.loads(line)))
    sys.stdout.buffer.flush()
