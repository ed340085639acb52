"""Replies without an id, or that cannot be parsed, end their call and no other."""

import asyncio
import json

import pytest

from coco_tui.client import channel
from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.failures import Step
from tests.support.scripted import silence, text_result, until

THROWN = {"jsonrpc": "2.0", "id": None, "error": {"code": -32603, "message": "the tool threw"}}


@pytest.fixture(autouse=True)
def short_grace(monkeypatch):
    monkeypatch.setattr(channel, "_REAL_REPLY_GRACE", 0.2)


def reply_to(asked):
    return {"jsonrpc": "2.0", "id": asked.id, "result": text_result("done")}


@pytest.mark.parametrize("error", [THROWN, {"jsonrpc": "2.0", "error": THROWN["error"]}])
async def test_an_error_without_an_id_ends_the_only_open_call(serve, connect, transport, error):
    server = await serve(transport)
    server.on["tools/call"] = lambda asked: asked.out.say(error)
    outcome = await (await connect(server.spec())).call()
    assert (outcome.status, outcome.reply) == (Status.RPC_ERROR, error)


async def test_among_several_calls_it_ends_the_one_that_gets_no_other_reply(serve, connect, transport):
    server = await serve(transport)
    server.on["tools/call"] = silence
    connection = await connect(server.spec())
    calls = asyncio.gather(connection.call(n=0), connection.call(n=1))
    await until(lambda: len(server.got("tools/call")) == 2)
    fine, thrown = sorted(server.got("tools/call"), key=lambda asked: asked.params["arguments"]["n"])
    thrown.out.say(THROWN)
    fine.reply(text_result("done"))
    first, second = await calls
    assert first.status is Status.OK
    assert "the tool threw" in second.problem
    assert not server.got("notifications/cancelled")


@pytest.mark.parametrize(("code", "text"), [(-32601, "no"), (-32603, "KeyError: 'id'")])
async def test_an_error_that_may_answer_a_notification_ends_no_call(serve, connect, code, text):
    server = await serve()
    connection = await connect(server.spec())
    server.on["tools/call"] = lambda asked: asked.refuse(code, text, id=None)
    await connection.send_notification("custom/note", {})
    call = asyncio.create_task(connection.call())
    await until(lambda: text in connection.observations.get("reply-without-id", ""))
    server.got("tools/call")[0].reply(text_result("done"))
    assert (await call).status is Status.OK

    await connection.send_notification("custom/note", {})
    failure = (await connection.run(Call(CALL_TOOL, "work", timeout=1))).failure
    assert failure.step is Step.TIMEOUT
    assert f"{code}: {text}" in failure.message


async def test_a_tool_s_own_error_ends_the_first_call_after_the_handshake(serve, watch):
    server = await serve()
    server.on["tools/call"] = lambda asked: asked.out.say(THROWN)
    connection = watch(server.spec(timeout=10))
    await connection.connect()
    failure = (await connection.call()).failure
    assert failure.step is Step.REPLY
    assert "the tool threw" in failure.message


@pytest.mark.parametrize(
    "spoil",
    [
        lambda reply: json.dumps(reply)[:21],
        lambda reply: json.dumps(
            {"result": {"x": float("nan")}, "id": reply["id"], "jsonrpc": "2.0", "y": 1}
        ),
        lambda reply: json.dumps(reply, indent=2),
        lambda reply: json.dumps(dict(reversed(reply.items())), indent=2),
        lambda reply: "working..." + json.dumps(reply),
        lambda reply: '{"jsonrpc":"2.0","method":"n","params":{}}' + json.dumps(reply),
        repr,
    ],
    ids=["cut", "id inside", "indented", "indented, id last", "after a print", "two in a line", "repr"],
)
async def test_a_reply_that_cannot_be_parsed_ends_its_call(serve, connect, spoil):
    server = await serve()
    server.on["tools/call"] = lambda asked: asked.out.say(spoil(reply_to(asked)).encode())
    failure = (await (await connect(server.spec(timeout=10))).call()).failure
    assert failure.step is Step.REPLY
    assert "cannot be read" in failure.message


async def test_prints_of_the_request_and_the_reply_do_not_end_the_call(serve, connect):
    def chatter(asked):
        prints = [repr(asked.message), "{oops", '{"result": NaN}', f"sending {json.dumps(reply_to(asked))}"]
        asked.out.say("\n".join([*prints, json.dumps(reply_to(asked))]).encode())

    server = await serve()
    server.on["tools/call"] = chatter
    assert (await (await connect(server.spec())).call()).status is Status.OK
