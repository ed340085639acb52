import asyncio
import json
from unittest.mock import Mock

import pytest

from coco_tui.client import channel
from coco_tui.client.calls import CALL_TOOL, Call, Progress, Status
from coco_tui.client.failures import Step
from coco_tui.client.transports.network import make_client
from coco_tui.config.server_spec import ServerSpec
from coco_tui.util import limits
from coco_tui.wire.recorder import Recorder
from tests.support.client import cancel
from tests.support.scripted import silence, text_result, until

PLACES = [("stdio", "legacy"), ("stdio", "modern"), ("http", "legacy"), ("http", "modern"), ("sse", "legacy")]


def progress_for(steps):
    async def work(asked):
        for step in range(steps):
            asked.progress(step)
            await asyncio.sleep(0.03)
        return {}

    return work


async def test_a_timeout_is_set_per_server_or_per_call(serve, connect, transport):
    server = await serve(transport)
    server.on["tools/call"] = silence
    connection = await connect(server.spec())
    assert (
        await connection.run(Call(CALL_TOOL, "work", timeout=0.03))
    ).problem == "timeout: no reply to tools/call in 0.03 s"
    await connection.adjust(timeout=0.02)
    assert (await connection.call()).problem == "timeout: no reply to tools/call in 0.02 s"
    assert (await server.first("notifications/cancelled")).params["reason"] == "timed out"


async def test_each_request_times_out_by_its_own_limit_whatever_else_is_waiting(serve, connect):
    server = await serve()
    server.on["tools/call"] = silence
    connection = await connect(server.spec())
    patient, later, sooner = (
        asyncio.create_task(connection.run(Call(CALL_TOOL, "work", timeout=limit)))
        for limit in (600, 0.2, 0.03)
    )
    assert (await sooner).problem.endswith("in 0.03 s")
    assert (await later).elapsed >= 0.2
    assert not patient.done()
    await cancel(patient)


async def test_messages_that_share_a_write_keep_their_order_and_outlast_a_disconnect(serve, connect):
    server = await serve()
    connection = await connect(server.spec())
    for number in range(11):
        connection.live.notify("count", {"number": number})
    await connection.disconnect()
    await until(lambda: len(server.got("count")) == 11)
    assert [asked.params["number"] for asked in server.got("count")] == list(range(11))


async def test_the_http_library_has_no_timeout_of_its_own():
    async with make_client(ServerSpec(), Recorder(None)) as client:
        assert set(client.timeout.as_dict().values()) == {None}


@pytest.mark.parametrize(
    "call",
    [Call(CALL_TOOL, "work", timeout=0.4), Call(CALL_TOOL, None, {"_meta": {"progressToken": "own"}}, 0.4)],
)
async def test_progress_restarts_the_timeout(serve, connect, call):
    server = await serve()
    server.on["tools/call"] = progress_for(18)
    assert (await (await connect(server.spec())).run(call)).status is Status.OK


async def test_progress_is_reported_but_does_not_lift_the_overall_limit(serve, connect):
    server, reports = await serve(), []
    server.on["tools/call"] = progress_for(1000)
    connection = await connect(server.spec())
    await connection.adjust(timeout=0.4, max_time=0.5)
    assert "--max-time" in (await connection.run(Call(CALL_TOOL, "work"), reports.append)).failure.hint
    assert [report[:3] for report in reports[:2]] == [("", 0, None), ("", 1, None)]


def test_progress_keeps_the_digits_of_large_counts():
    assert str(Progress("rows", 1234567, 20000000.0)) == "1234567/20000000 rows"


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(("transport", "era"), PLACES)
async def test_cancelling_closes_the_response_on_modern_http_and_notifies_elsewhere(
    serve, connect, transport, era, raw
):
    server = await serve(transport, era)
    server.on["tools/call"] = silence
    connection = await connect(server.spec())
    frame = '{"jsonrpc":"2.0","id":"mine","method":"tools/call"}'
    running = asyncio.create_task(connection.send_frame(frame) if raw else connection.call())
    asked = await server.first("tools/call")
    await cancel(running)
    if (transport, era) == ("http", "modern"):
        await until(lambda: asked.http.was_left)
        assert not connection.sent("notifications/cancelled")
    else:
        assert (await server.first("notifications/cancelled")).params["requestId"] == asked.id
        asked.reply(text_result("late"))
        await until(lambda: connection.frames("s2c")[-1].get("result") == text_result("late"))
    assert connection.is_connected


async def test_a_batch_of_replies_requests_and_notifications_is_taken_apart(serve, connect, transport):
    server = await serve(transport)
    ping, note = {"jsonrpc": "2.0", "id": "s1", "method": "ping"}, {"jsonrpc": "2.0", "method": "x"}
    server.on["tools/call"] = lambda asked: asked.out.say(
        [note, ping, {"jsonrpc": "2.0", "id": asked.id, "result": {"a": 1}}]
    )
    outcome = await (await connect(server.spec(protocol="2025-03-26"))).call()
    assert json.loads(outcome.raw)["result"] == {"a": 1}
    assert (await server.first(None)).id == "s1"


async def test_replies_find_their_requests_in_any_order_and_strays_are_ignored(serve, connect):
    server = await serve()
    server.on["tools/call"] = silence
    connection = await connect(server.spec())
    calls = asyncio.gather(connection.call(n=0), connection.call(n=1))
    await until(lambda: len(server.got("tools/call")) == 2)
    for stray in (999, None, [1], {}, True, "x"):
        server.out.say({"jsonrpc": "2.0", "id": stray, "result": {}})
    for asked in reversed(server.got("tools/call") * 2):
        asked.reply(asked.params["arguments"])
    assert [outcome.result for outcome in await calls] == [{"n": 0}, {"n": 1}]


@pytest.mark.parametrize(
    ("reply", "status", "words"),
    [
        (b'{"jsonrpc":"2.0","id":ID,"result":{"isError":true}}', Status.TOOL_ERROR, "tool reported"),
        (b'{"jsonrpc":"2.0","id":ID,"error":{"code":-1,"message":"bad"}}', Status.RPC_ERROR, "error -1: bad"),
        (b'{"jsonrpc":"2.0","id":ID,"error":"bad"}', Status.RPC_ERROR, '"bad"'),
        (b'{"jsonrpc":"2.0","id":ID,"result":{},"error":null}', Status.OK, ""),
        (b'{"jsonrpc":"2.0","id":ID}', Status.FAILED, "neither a result nor an error"),
        (b'{"jsonrpc":"2.0","id":"ID","result":{}}', Status.FAILED, "turned into a string"),
        (b'{"jsonrpc":"2.0","id":ID,"result":{"x":NaN}}', Status.FAILED, "NaN"),
        (b'{"result":{"x":"\xff"},"jsonrpc":"2.0","id":ID}', Status.FAILED, "UTF-8"),
        (b'{"jsonrpc":"2.0","id":ID,"result":' + b"[" * 600 + b"]" * 600 + b"}", Status.FAILED, "500 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_each_kind_of_reply_ends_the_call_in_its_own_words(serve, connect, reply, status, words):
    server = await serve()
    server.on["tools/call"] = lambda asked: asked.out.say(reply.replace(b"ID", b"%d" % asked.id))
    outcome = await (await connect(server.spec())).call()
    assert outcome.status is status
    assert words in outcome.problem


@pytest.mark.parametrize("size", [2_000, 300_000])
async def test_a_message_above_the_cap_leaves_no_call_hanging(serve, connect, monkeypatch, transport, size):
    server = await serve(transport)
    server.on["tools/call"] = lambda asked: text_result("x" * size)
    connection = await connect(server.spec())
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    assert (await connection.call()).failure.step is Step.LIMIT
    # HTTP+SSE has one stream for all replies, and loses it.
    assert ((await connection.run(Call("ping"))).status is Status.OK) == (transport != "sse")


async def test_a_raw_frame_goes_as_written_and_its_id_is_not_used_again(serve, connect, transport):
    server = await serve(transport)
    connection = await connect(server.spec())
    frame = '{ "id": 40,  "method": "ping", "jsonrpc": "2.0", "x": 1.10 }'
    assert (await connection.send_frame(frame)).reply == {"jsonrpc": "2.0", "id": 40, "result": {}}
    assert frame.encode() in b"".join(connection.lines)
    assert (await connection.call()).reply["id"] == 41


async def test_a_raw_frame_that_is_not_json_gets_the_server_s_parse_error(serve, connect, transport):
    connection = await connect((await serve(transport)).spec())
    assert (await connection.send_frame("{oops")).reply["error"]["code"] == -32700


async def test_a_raw_batch_gives_every_reply_and_a_notification_none(serve, connect):
    server = await serve()
    connection = await connect(server.spec())
    batch = [{"jsonrpc": "2.0", "id": name, "method": "ping"} for name in "ab"]
    assert [reply["id"] for reply in (await connection.send_frame(json.dumps(batch, indent=2))).result] == [
        "a",
        "b",
    ]
    assert (await connection.send_frame(json.dumps([batch[0]] * 2))).failure.step is Step.SETTINGS
    assert (await connection.send_notification("custom/note", {"a": 1})).reply == {}
    assert (await server.first("custom/note")).params == {"a": 1}


@pytest.mark.parametrize("excess", [0, 1])
async def test_the_cap_is_exact(serve, connect, monkeypatch, transport, excess):
    server = await serve(transport)
    start = b'{"jsonrpc":"2.0","id":%d,"result":{}'
    server.on["tools/call"] = lambda asked: asked.out.say((start % asked.id).ljust(999 + excess) + b"}")
    connection = await connect(server.spec())
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    assert (await connection.call()).status is (Status.FAILED if excess else Status.OK)


async def test_a_notification_above_the_cap_fails_no_call_on_stdio(serve, connect, monkeypatch):
    server = await serve()
    server.on["tools/call"] = lambda asked: asked.notify("notifications/message", data="x" * 2000) or {}
    connection = await connect(server.spec())
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    assert (await connection.call()).status is Status.OK
    assert "oversized" in connection.observations


async def test_a_reply_that_memory_cannot_hold_fails_its_call(serve, connect, monkeypatch, transport):
    connection = await connect((await serve(transport)).spec())
    monkeypatch.setattr(channel, "loads", Mock(side_effect=MemoryError))
    assert (await connection.call()).problem == "limit: there is not enough memory for the server's message"
