import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from tests.capture.commands import coco, proxy, records, report
from tests.support.mock import mock_http

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
STREAM = b"HTTP/1.0 200 OK\r\nContent-Type: text/event-stream\r\n\r\n"


@contextmanager
def upstream(respond):
    class Handler(BaseHTTPRequestHandler):
        def handle_one_request(self):
            self.raw_requestline = self.rfile.readline()
            if self.parse_request():
                self.rfile.read(int(self.headers.get("content-length", 0)))
                respond(self)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(
    ("transport", "protocol"), [("http", "legacy"), ("http", "modern"), ("sse", "legacy")]
)
def test_a_session_passes_and_analyses_cleanly(tmp_path, transport, protocol):
    log = tmp_path / "log"
    with mock_http("--transport", transport, "--bearer", "open-sesame") as url, proxy(url, log) as near:
        flags = [
            "--protocol",
            protocol,
            "--transport",
            transport,
            "-H",
            "Authorization: Bearer open-sesame",
            "-H",
            "X-Door: mellon",
        ]
        for tool in ("ask_form", "forecast"):
            assert (
                coco(
                    "call", near, tool, *flags, *["--args", '{"city":"Oslo"}'] * (tool == "forecast")
                ).returncode
                == 0
            )
    assert report("check", log)["issues"] == []
    stats = report("stats", log)
    assert {row["tool"] for row in stats["tools"]} == {"ask_form", "forecast"}
    assert (list(stats["summary"]["transports"]), stats["summary"]["unmatched"]) == ([transport], 0)
    assert b"sesame" not in log.read_bytes()
    assert b"mellon" not in log.read_bytes()


def test_events_stream_at_once_and_a_hangup_reaches_the_server(tmp_path):
    event, closed = (
        b': hi\r\nid: 4\r\ndata: {"jsonrpc":"2.0",\r\ndata: "method":"n"}\r\n\r\n',
        threading.Event(),
    )

    def respond(request):
        request.wfile.write(STREAM + event)
        request.rfile.read()
        closed.set()

    with upstream(respond) as url, proxy(url, tmp_path / "log") as near:
        with httpx2.stream("POST", near, json=PING) as response:
            assert next(response.iter_raw()) == event
        assert closed.wait(30)
    lines = records(tmp_path / "log")
    assert [each.get("event") or each["frame"]["method"] for each in lines] == [
        "connect",
        "ping",
        "http",
        "n",
        "hangup",
        "disconnect",
    ]


def test_an_absolute_endpoint_leads_back_to_the_proxy(tmp_path):
    def respond(request):
        request.wfile.write(STREAM + b"event: endpoint\ndata: %b/post?s=1\n\n" % url.encode())

    with upstream(respond) as url, proxy(f"{url}/sse", tmp_path / "log") as near:
        assert httpx2.get(near).content == b"event: endpoint\ndata: /post?s=1\n\n"


def test_only_the_upstream_is_reached_and_only_by_local_callers(tmp_path):
    seen = []

    def respond(request):
        seen.append((request.path, request.headers["host"]))
        moved = f"307 Moved\r\nLocation: {url}/mcp/" if request.path.startswith("/mcp?") else "200 OK"
        request.wfile.write(
            f"HTTP/1.0 {moved}\r\n\r\n{json.dumps({'jsonrpc': '2.0', 'id': 1, 'result': {}})}".encode()
        )

    with upstream(respond) as url, proxy(f"{url}/mcp?k=1", tmp_path / "log") as near:
        assert near.startswith("http://127.0.0.1:")
        for headers in ({"Host": "example.com"}, {"Origin": "https://example.com"}, {"Origin": "null"}):
            assert httpx2.post(near, json=PING, headers=headers).status_code == 403
        assert seen == []
        response = httpx2.post(
            f"{near}/other", json=PING, headers={"Origin": "http://localhost:6274"}, follow_redirects=True
        )
        assert str(response.url) == f"{near}/"
    assert seen == [(path, url.removeprefix("http://")) for path in ("/mcp?k=1", "/mcp/")]


def test_an_unreachable_upstream_gives_502_and_an_event(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with proxy(f"http://127.0.0.1:{unused.getsockname()[1]}", tmp_path / "log") as near:
            assert httpx2.post(near, json=PING).status_code == 502
    assert "connection refused" in records(tmp_path / "log")[2]["meta"]["error"]


def test_a_body_that_cannot_be_decoded_passes_with_its_encoding(tmp_path):
    packed = b"HTTP/1.0 200 OK\r\nContent-Encoding: compress\r\n\r\n\x1f\x9d\x90"
    with upstream(lambda request: request.wfile.write(packed)) as url, proxy(url, tmp_path / "log") as near:
        response = httpx2.post(near, json=PING)
    assert (response.headers["content-encoding"], response.content) == ("compress", b"\x1f\x9d\x90")
    assert b"Content-Encoding: compress was passed on" in (tmp_path / "log").read_bytes()
