import asyncio
from types import SimpleNamespace

import pytest

from coco_tui.client.calls import Status
from coco_tui.client.connection import State
from coco_tui.client.failures import Step
from coco_tui.client.transports.http_endpoint import HttpEndpoint
from coco_tui.wire.recorder import Recorder
from tests.support.scripted import JSON, STREAM, encode, text_result, until

HTML = {"Content-Type": "text/html", "X-Served-By": "gateway"}


@pytest.fixture
async def server(serve):
    return await serve("http", "both")


def on_get(server, respond):
    server.intercept = lambda http: http.method == "GET" and respond(http)


@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/a%2Fb?x=1&y=%20"])
async def test_the_url_is_used_as_given(server, connect, path):
    await connect(server.spec(url=server.url.removesuffix("/mcp") + path))
    assert {request.path for request in server.requests} == {path}


@pytest.mark.parametrize("status", [307, 308])
async def test_a_redirect_within_the_origin_keeps_the_request_and_is_logged(server, connect, status):
    server.intercept = lambda http: (
        http.path == "/mcp" and http.respond(status, headers={"Location": "/mcp/"})
    )
    connection = await connect(server.spec(bearer_token="secret-token", headers={"X-Team": "a"}))
    before, after = server.requests[:2]
    assert (after.method, after.path, after.body, after.headers) == (
        "POST",
        "/mcp/",
        before.body,
        before.headers,
    )
    assert (after.headers["authorization"], after.headers["x-team"]) == ("Bearer secret-token", "a")
    assert [event["status"] for event in connection.events("http")[:2]] == [str(status), "200"]
    assert b"secret-token" not in b"".join(connection.lines)


async def test_nothing_follows_a_redirect_to_another_origin(server, serve, failure_of):
    other = await serve("http")
    server.intercept = lambda http: http.respond(307, headers={"Location": other.url})
    assert "another origin" in (await failure_of(server.spec(bearer_token="secret-token"))).message
    assert not other.requests


@pytest.mark.parametrize(
    ("status", "words"), [(301, "POST into GET"), (303, "POST into GET"), (307, "more than 5")]
)
async def test_a_redirect_that_cannot_work_is_explained(server, failure_of, status, words):
    server.intercept = lambda http: http.respond(status, headers={"Location": "/moved"})
    assert words in (await failure_of(server.spec())).message


@pytest.mark.parametrize("status", [405, 400, 404, 406, 200])
async def test_a_get_without_a_stream_is_tried_once_and_post_keeps_working(server, connect, status):
    server.session_id = "one"
    on_get(server, lambda http: http.respond(status, b"{}"))
    connection = await connect(server.spec())
    await connection.live.channel.transport._listener
    assert (await connection.call()).status is Status.OK
    assert list(connection.observations) == ([] if status == 405 else ["get-status"])
    assert len(server.http("GET")) == 1


async def test_a_get_stream_that_keeps_closing_is_given_up(server, connect):
    on_get(server, lambda http: http.respond(200, b"retry: 1\n\n", STREAM))
    connection = await connect(server.spec())
    await until(lambda: "get-closed" in connection.observations)
    assert len(server.http("GET")) == 3


async def test_the_get_stream_resumes_after_its_last_event(server, connect):
    on_get(server, lambda http: http.begin())
    await connect(server.spec())
    stream = (await until(lambda: server.http("GET")))[0]
    stream.write(b'id: g1\nretry: 1\ndata: {"jsonrpc":"2.0","id":"s","method":"ping"}\n\n')
    stream.close()
    assert (await server.first(None)).message == {"jsonrpc": "2.0", "id": "s", "result": {}}
    assert (await until(lambda: server.http("GET")[1:]))[0].headers["last-event-id"] == "g1"


@pytest.mark.parametrize(("revision", "header"), [("2025-03-26", None), ("2025-06-18", "2025-06-18")])
async def test_the_session_and_version_are_repeated_up_to_the_final_delete(server, connect, revision, header):
    server.session_id = "one"
    await (await connect(server.spec(protocol=revision))).disconnect()
    opening, *later = server.requests
    assert "mcp-session-id" not in opening.headers
    assert {(each.headers["mcp-session-id"], each.headers.get("mcp-protocol-version")) for each in later} == {
        ("one", header)
    }
    assert later[-1].method == "DELETE"


async def test_an_expired_session_gets_one_new_handshake_without_the_old_id(server, connect):
    server.session_id = "old"
    connection = await connect(server.spec())
    server.session_id = "new"
    server.intercept = lambda http: http.headers.get("mcp-session-id") == "old" and http.respond(404)
    outcomes = await asyncio.gather(*(connection.call() for _ in range(3)))
    assert [outcome.status for outcome in outcomes] == [Status.OK] * 3
    assert ["mcp-session-id" in asked.http.headers for asked in server.got("initialize")] == [False, False]
    assert len(server.got("tools/call")) == 3
    assert "session-expired" in connection.observations


async def test_a_session_that_always_expires_does_not_loop(server, connect):
    server.session_id = "one"
    server.on["tools/call"] = lambda asked: asked.refuse(-32001, status=404)
    assert "404" in (await (await connect(server.spec())).call()).problem
    assert len(server.got("initialize")) == 2


async def test_a_400_about_the_session_is_a_server_fault_and_offers_a_reconnect(server, connect):
    server.session_id = "one"
    server.on["tools/call"] = lambda asked: asked.refuse(-32000, "No valid session ID provided", 400)
    connection = await connect(server.spec())
    failure = (await connection.call()).failure
    assert ("server fault" in failure.message, "Reconnect" in failure.hint) == (True, True)
    assert (connection.state, len(server.got("tools/call"))) == (State.FAILED, 1)


async def test_a_400_about_an_argument_named_session_id_leaves_the_session_alone(server, connect):
    server.session_id = "one"
    server.on["tools/call"] = lambda asked: asked.refuse(-32602, "session_id is required", 400)
    connection = await connect(server.spec())
    assert ((await connection.call()).status, connection.state) == (Status.RPC_ERROR, State.CONNECTED)


@pytest.mark.parametrize(
    ("protocol", "stream"),
    [("legacy", b'data: {"jsonrpc"'), ("legacy", b"id: 1\nretry: 1\n\n"), ("modern", b"id: 1\n\n")],
)
async def test_a_cut_stream_fails_the_call_which_is_never_repeated(server, connect, protocol, stream):
    server.on["tools/call"] = lambda asked: asked.out.respond(200, stream, STREAM)
    connection = await connect(server.spec(protocol=protocol))
    assert (await connection.call()).failure.step is Step.DISCONNECT
    assert (len(server.got("tools/call")), connection.state) == (1, State.CONNECTED)
    assert bool(server.http("GET")) == (protocol == "legacy")


async def test_a_cut_stream_is_resumed_from_its_last_event(server, connect):
    def resume(http):
        if http.headers.get("last-event-id") == "e1":
            http.respond(200, b"id: e2\n\n", STREAM)
        elif http.headers.get("last-event-id") == "e2":
            http.say({"jsonrpc": "2.0", "id": server.got("tools/call")[0].id, "result": text_result("late")})

    on_get(server, resume)
    server.on["tools/call"] = lambda asked: asked.out.respond(200, b"id: e1\nretry: 1\ndata:\n\n", STREAM)
    assert (await (await connect(server.spec())).call()).result == text_result("late")
    assert len(server.got("tools/call")) == 1


@pytest.mark.parametrize(
    ("status", "headers", "body"),
    [(502, HTML, b"<p>down"), (200, HTML, b"<p>hello"), (200, JSON, b"[1]"), (202, HTML, b"")],
)
async def test_an_http_error_or_wrong_content_shows_status_headers_and_body(
    server, connect, status, headers, body
):
    server.on["tools/call"] = lambda asked: asked.out.respond(status, body, headers)
    failure = (await (await connect(server.spec())).call()).failure
    assert str(status) in failure.message
    assert f"content-type: {headers['Content-Type']}" in failure.evidence
    assert body.decode() in failure.evidence


async def test_an_error_that_names_no_request_shows_in_the_headline(server, connect):
    server.on["tools/call"] = lambda asked: asked.refuse(-32000, "quota used up", 429, id=None)
    problem = (await (await connect(server.spec())).call()).problem
    assert problem == "HTTP: the server answered 429 Too Many Requests (error -32000: quota used up)"


async def test_a_plain_json_reply_is_accepted(server, connect):
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    server.on["tools/call"] = lambda asked: asked.out.respond(
        200, {"jsonrpc": "2.0", "id": asked.id, "result": {}}, headers
    )
    assert (await (await connect(server.spec())).call()).status is Status.OK


async def test_comments_and_heartbeats_are_tolerated_and_separators_are_data(server, connect):
    def chatter(asked):
        reply = encode({"jsonrpc": "2.0", "id": asked.id, "result": text_result("a|b")}).replace(
            b"|", "\u2028\u2029".encode()
        )
        asked.out.respond(
            200, b": hi\n\ndata:\n\ndata: ping\n\nevent: beat\ndata: 1\n\ndata: %b\r\r" % reply, STREAM
        )

    server.on["tools/call"] = chatter
    connection = await connect(server.spec())
    assert (await connection.call()).result == text_result("a\u2028\u2029b")
    assert not connection.observations


async def test_modern_requests_carry_their_envelope_and_use_no_session(server, connect):
    connection = await connect(server.spec(protocol="modern", log_level="info"))
    await connection.call("wörk")
    await connection.disconnect()
    asked = server.got("tools/call")[0]
    assert {name: value for name, value in asked.http.headers.items() if name.startswith("mcp-")} == {
        "mcp-protocol-version": "2026-07-28",
        "mcp-method": "tools/call",
        "mcp-name": "=?base64?d8O2cms=?=",
    }
    meta = {
        name.removeprefix("io.modelcontextprotocol/"): value for name, value in asked.params["_meta"].items()
    }
    assert (meta["protocolVersion"], meta["logLevel"], meta["clientCapabilities"]["roots"]) == (
        "2026-07-28",
        "info",
        {},
    )
    assert {request.method for request in server.requests} == {"POST"}
    assert [asked.method for asked in server.seen] == ["server/discover", "tools/list", "tools/call"]


def marked(kind, header="Zone"):
    return {"name": "work", "inputSchema": {"properties": {"zone": {"type": kind, "x-mcp-header": header}}}}


@pytest.mark.parametrize(
    ("value", "header"),
    [
        ("eu", "eu"),
        (" eu", "=?base64?IGV1?="),
        ("a\nb", "=?base64?YQpi?="),
        (False, "false"),
        (2.0, "2"),
        (None, None),
    ],
)
async def test_a_marked_argument_is_mirrored_in_a_header(server, connect, value, header):
    server.tools = [marked("string")]
    await (await connect(server.spec(protocol="modern"))).call(zone=value)
    assert server.got("tools/call")[0].http.headers.get("mcp-param-zone") == header


async def test_a_tool_with_a_wrong_mark_is_listed_with_the_reason_and_not_called(server, connect):
    server.tools = [marked("object")]
    connection = await connect(server.spec(protocol="modern"))
    assert "x-mcp-header" in connection.lists["tools"].items[0].problem
    assert (await connection.call()).failure.step is Step.SETTINGS


async def test_a_header_mismatch_lists_the_tools_again_and_retries_once(server, connect):
    connection = await connect(server.spec(protocol="modern"))
    server.tools = [marked("string")]
    server.on["tools/call"] = lambda asked: asked.refuse(-32020, status=400)
    assert (await connection.call(zone="eu")).status is Status.RPC_ERROR
    assert [asked.http.headers.get("mcp-param-zone") for asked in server.got("tools/call")] == [None, "eu"]


async def test_an_sse_endpoint_is_relative_to_where_the_stream_was_found(serve, connect):
    server = await serve("sse")
    server.intercept = lambda http: http.path == "/mcp" and http.respond(307, headers={"Location": "/v2/sse"})
    await connect(server.spec(transport="sse"))
    assert {request.path for request in server.http("POST")} == {"/v2/messages?session=1"}


async def test_an_sse_endpoint_of_another_origin_is_refused(serve, failure_of):
    server, other = await serve("sse"), await serve("sse")
    on_get(server, lambda http: http.respond(200, f"event: endpoint\ndata: {other.url}\n\n".encode(), STREAM))
    assert "another origin" in (await failure_of(server.spec(transport="sse"))).message
    assert not other.requests


async def test_the_end_of_the_sse_stream_fails_waiting_calls(serve, connect):
    server = await serve("sse")
    server.on["tools/call"] = lambda asked: asked.out.close()
    connection = await connect(server.spec())
    assert ((await connection.call()).failure.step, connection.state) == (Step.DISCONNECT, State.FAILED)


@pytest.mark.parametrize("framing", [b"data: %b\n", b"data: %b", b"%b\n\n", b"%b"])
async def test_a_reply_that_is_framed_wrongly_fails_the_call_and_is_logged(server, connect, framing):
    reply = b'{"jsonrpc":"2.0","id":3,"result":{}}'
    server.on["tools/call"] = lambda asked: asked.out.respond(200, framing % reply, STREAM)
    connection = await connect(server.spec())
    assert (await connection.call()).failure.step is Step.DISCONNECT
    assert [event["text"] for event in connection.events("sse")] == [reply.decode()]
    assert ("unfinished-event" in connection.observations) == framing.startswith(b"data")


async def test_equal_requests_still_carry_the_cookie_of_the_moment(serve):
    server, cookies = await serve("http"), iter(["", "a=1", "", "a=2", "a=; Max-Age=0", "", ""])
    server.intercept = lambda http: http.respond(202, headers={"Set-Cookie": next(cookies)})
    endpoint = HttpEndpoint(server.spec(), SimpleNamespace(recorder=Recorder(None)), None)
    for _ in range(7):
        async with endpoint.request("POST", {}, b"{}"):
            pass
    await endpoint.close()
    sent = [request.headers.get("cookie") for request in server.requests]
    assert sent == [None, None, "a=1", "a=1", "a=2", None, None]
