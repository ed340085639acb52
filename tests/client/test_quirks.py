"""Servers that poll, refuse a newer revision, sit behind a proxy, or ask from within a task."""

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.client_tasks import RELATED
from coco_tui.client.failures import Step
from tests.support.scripted import JSON, STREAM, text_result, until


async def test_a_call_is_polled_until_its_reply_or_its_timeout(serve, connect):
    def poll(http):
        if http.headers.get("last-event-id"):
            polls.append(http)
            if len(polls) == 6:
                http.say(
                    {"jsonrpc": "2.0", "id": server.got("tools/call")[0].id, "result": text_result("late")}
                )
            else:
                http.respond(200, b"retry: 1\n\n", STREAM)

    server, polls = await serve("http"), []
    server.intercept = poll
    server.on["tools/call"] = lambda asked: asked.out.respond(200, b"id: e1\nretry: 1\ndata:\n\n", STREAM)
    connection = await connect(server.spec())
    assert (await connection.call()).result == text_result("late")
    assert (await connection.run(Call(CALL_TOOL, "work", timeout=0.4))).failure.step is Step.TIMEOUT


async def test_a_get_stream_that_asks_to_be_polled_is_never_given_up(serve, connect):
    server = await serve("http")
    server.intercept = lambda http: http.method == "GET" and http.respond(200, b"retry: 50\n\n", STREAM)
    connection = await connect(server.spec())
    await until(lambda: len(server.http("GET")) > 4)
    assert "get-closed" not in connection.observations


def accept_only(server, revision, code=-32600, data=None):
    server.on["initialize"] = lambda asked: (
        server.initialize(asked)
        if asked.params["protocolVersion"] == revision
        else asked.refuse(code, "Invalid request", 400, data)
    )


def offers(server):
    return [asked.params["protocolVersion"] for asked in server.got("initialize")]


@pytest.mark.parametrize("protocol", ["", "auto", "legacy"])
async def test_older_revisions_are_offered_to_a_server_that_refuses_a_newer_one(
    serve, connect, transport, protocol
):
    server = await serve(transport)
    accept_only(server, "2025-03-26")
    connection = await connect(server.spec(protocol=protocol))
    assert connection.live.handshake_result.revision == "2025-03-26"
    assert offers(server) == ["2025-11-25", "2025-06-18", "2025-03-26"]
    assert "revision-refused" in connection.observations


async def test_a_list_of_supported_revisions_or_a_pin_narrows_the_offers(serve, connect, failure_of):
    server = await serve()
    accept_only(server, "2024-11-05", -32602, {"supported": ["2024-11-05"]})
    await connect(server.spec())
    await failure_of(server.spec(protocol="2025-06-18"))
    assert offers(server) == ["2025-11-25", "2024-11-05", "2025-06-18"]


async def test_an_expired_session_is_renewed_in_the_revision_that_was_agreed(serve, connect):
    server = await serve("http")
    server.session_id = "old"
    accept_only(server, "2025-06-18")
    connection = await connect(server.spec())
    server.session_id = "new"
    server.intercept = lambda http: http.headers.get("mcp-session-id") == "old" and http.respond(404)
    assert (await connection.call()).result == text_result("done")


async def test_an_announced_endpoint_that_lacks_the_proxy_s_prefix_is_named(serve, failure_of):
    def announce(http):
        if http.method == "GET":
            http.begin()
            http.write(b"event: endpoint\ndata: /messages\n\n")
        else:
            http.respond(404, b"Not Found", {})

    server = await serve("sse")
    server.intercept = announce
    failure = await failure_of(server.spec(url=server.url.replace("/mcp", "/api/sse")))
    assert f"{server.port}/messages, the endpoint that its event stream announced" in failure.message
    assert "must announce /api/messages" in failure.hint


@pytest.mark.parametrize(
    ("encoding", "problem"),
    [
        ("compress", "Content-Encoding: compress,"),
        ("gzip", "does not match its Content-Encoding"),
        ("utf-8", ""),
    ],
)
async def test_an_encoding_that_cannot_be_undone_is_named(serve, connect, encoding, problem):
    server = await serve("http")
    server.on["tools/call"] = lambda asked: asked.out.respond(
        200, {"jsonrpc": "2.0", "id": asked.id, "result": {}}, {**JSON, "Content-Encoding": encoding}
    )
    outcome = await (await connect(server.spec())).call()
    assert problem in outcome.problem
    assert bool(outcome.problem) == bool(problem)


@pytest.mark.parametrize("meta", [{RELATED: {"taskId": "T"}}, None])
async def test_the_answer_to_a_task_s_question_names_the_task(serve, connect, meta):
    server = await serve()
    await connect(server.spec())
    params = {"message": "ok?", "requestedSchema": {"type": "object", "properties": {}}, "_meta": meta}
    server.out.say({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": params})
    assert (await server.first(None)).message["result"].get("_meta") == meta
