import asyncio
import json
import re

import pytest

from coco_tui.protocol import revisions
from tests.gateway.support import PREFIX, served, text_of, tool
from tests.support.scripted import MODERN, encode, silence, text_result, until

EXACT = '{"big":123456789012345678901234567890,"whole":2.0,"spelled":1.10,"huge":1e400,"half":"\\ud83d"}'


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("http", "modern")])
async def test_a_call_and_its_reply_pass_unchanged(upstream, transport_and_era, transport, era):
    server = await upstream(transport=transport, era=era, meta={"tenant": "saved"})
    result = f'{{"content":[],"isError":true,"x-new":[null],"_meta":{{"k":1}},"structuredContent":{EXACT}}}'
    server.on["tools/call"] = lambda asked: asked.out.say(
        f'{{"jsonrpc":"2.0","id":{asked.id},"result":{result}}}'.encode()
    )
    async with served(**transport_and_era) as peer:
        meta = {"traceparent": "00-ab", "tenant": "chosen"}
        arguments = {"name": "up__work", "arguments": "HERE"}
        request = peer.compose("tools/call", name="call_tool", arguments=arguments, _meta=meta, future=1)
        peer.send(encode(request).replace(b'"HERE"', EXACT.encode()))
        await peer.reply(request["id"])
        got = json.loads(peer.raw[-1])["result"]
        assert EXACT.encode() in peer.raw[-1]
        if peer.is_modern:
            assert got.pop("resultType") == "complete"
            assert got["_meta"].pop(f"{PREFIX}serverInfo")["name"] == "coco-gateway"
        assert got == json.loads(result)

        [sent] = server.got("tools/call")
        assert repr(sent.params["arguments"]) == repr(json.loads(EXACT))
        assert sent.http is None or EXACT.encode() in sent.http.body
        assert (sent.params["name"], sent.params["future"]) == ("work", 1)
        assert (sent.params["_meta"]["traceparent"], sent.params["_meta"]["tenant"]) == ("00-ab", "saved")
        assert sent.params["_meta"].get(f"{PREFIX}clientInfo", {}).get("name") != "test"

        server.on["tools/call"] = lambda asked: asked.refuse(-32601, "nope", data={"why": [2**70]})
        error = (await peer.reply(refused := peer.start_call("up__work")))["error"]
        assert error == {"code": -32601, "message": "nope", "data": {"why": [2**70]}}
        assert peer.statuses.get(refused, 200) == 200


async def test_progress_reaches_its_own_call_and_cancelling_reaches_the_server(upstream, transport_and_era):
    server = await upstream()
    server.on["tools/call"] = silence
    async with served(**transport_and_era) as peer:
        watched = peer.start_call("up__work", {"n": 1}, _meta={"progressToken": "mine"})
        first = await server.first("tools/call")
        other = peer.start_call("up__work", {"n": 2})
        second = (await until(lambda: server.got("tools/call")[1:]))[0]
        second.progress(7)
        note = {"progress": 1, "total": 2.0, "message": "half", "x-new": True}
        first.notify("notifications/progress", progressToken=first.params["_meta"]["progressToken"], **note)
        assert (await peer.first("notifications/progress"))["params"] == note | {"progressToken": "mine"}

        peer.cancel(watched)
        assert (await server.first("notifications/cancelled")).params["requestId"] == first.id
        first.reply(text_result("late"))
        second.reply(text_result("second"))
        assert text_of((await peer.reply(other))["result"]) == "second"
        assert not peer.replies(watched)
        assert len(peer.got("notifications/progress")) == 1


@pytest.mark.parametrize("revision", revisions.ALL)
async def test_what_a_revision_cannot_hold_is_respelled_for_it(upstream, revision):
    newer = tool("work", outputSchema={"type": "array"}, execution={"taskSupport": "required"}, title=7)
    newer["inputSchema"] = {"properties": {"anything": True}}
    server = await upstream(transport="http", era="modern", tools=[newer])
    audio = {"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}
    link = {"type": "resource_link", "uri": "file:///a", "name": "a"}
    server.on["tools/call"] = lambda asked: asked.params["arguments"]
    async with served("--expose-direct", "work", revision=revision) as peer:
        listed = (await peer.listed())["up__work"]
        assert ("outputSchema" in listed) == (revision == MODERN)
        assert not {"execution", "title"} & listed.keys()
        sound, pointer = (await peer.use("up__work", content=[audio, link], resultType="complete"))["content"]
        assert sound == audio if revision > "2024-11-05" else sound["resource"]["blob"] == "AAAA"
        assert (pointer if revision >= "2025-06-18" else json.loads(pointer["text"])) == link
        result = await peer.use("up__work", structuredContent=[1, 2])
        assert result["structuredContent"] == [1, 2] if revision == MODERN else text_of(result) == "[1,2]"
        for text, added in [("Two numbers", "\n[1,2]"), ("[1, 2]", "")]:
            result = await peer.use("up__work", structuredContent=[1, 2], **text_result(text))
            assert text_of(result) == (text if revision == MODERN else text + added)
        assert await peer.names("work") == ["up__work"]


async def test_a_faulty_reply_becomes_a_valid_one_that_explains(upstream):
    server = await upstream()
    server.on["tools/call"] = lambda asked: asked.out.say(
        {"jsonrpc": "2.0", "id": asked.id, **asked.params["arguments"]}
    )
    async with served(revision=MODERN) as peer:
        assert "not an object" in text_of(await peer.call("up__work", {"result": 7}))
        for error in ("oops", {"code": -32022, "message": "about the other hop"}):
            reply = await peer.reply(peer.start_call("up__work", {"error": error}))
            assert (reply["error"]["code"], reply["error"]["data"]) == (-32603, error)


@pytest.mark.parametrize(
    ("revision", "codes"), [("2025-11-25", [-32002, -32042, -32050]), (MODERN, [-32602, -32603, -32603])]
)
async def test_a_modern_client_gets_no_code_that_its_revision_forbids(upstream, revision, codes):
    server = await upstream()
    server.on["tools/call"] = lambda asked: asked.refuse(
        asked.params["arguments"]["code"], "why", data={"a": 1}
    )
    async with served(revision=revision) as peer:
        calls = [peer.start_call("up__work", {"code": code}) for code in (-32002, -32042, -32050)]
        errors = [(await peer.reply(call))["error"] for call in calls]
    assert [(error["code"], error["message"]) for error in errors] == [(code, "why") for code in codes]
    assert errors[0]["data"] == {"a": 1}


async def test_a_direct_tool_is_listed_under_a_name_that_model_apis_take(upstream):
    own_names = ["work", "a.b", "a-b", "long" * 20]
    server = await upstream("api.example.com", tools=[tool(name) for name in own_names])
    server.on["tools/call"] = lambda asked: text_result(asked.params["name"])
    wanted = ["api.example.com__work", "a-b", "a.b", own_names[-1]]
    async with served(*(f"--expose-direct={name}" for name in wanted)) as peer:
        listed = list(await peer.listed())[2:]
        assert listed[0] == "api-example-com__work"
        assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in listed)
        assert [text_of(await peer.use(name)) for name in listed] == own_names
        for name in (listed[0], "api.example.com__work"):
            assert text_of(await peer.call(name)) == "work"


async def test_a_mistaken_call_runs_nothing_and_says_what_to_do(upstream):
    server = await upstream(tools=[tool("forecast")])
    async with served() as peer:
        await peer.find("forecast")
        for arguments, advice in [
            ({"name": "up__forcast"}, "Did you mean up__forecast?"),
            ({"name": "forecast"}, "Did you mean up__forecast?"),
            ({"name": "nobody__nothing"}, "find_tools"),
            ({"name": "call_tool"}, "find_tools"),
            ({}, "`name`"),
            ({"name": "up__forecast", "arguments": "{}"}, "JSON object"),
            ({"name": "up__forecast", "city": "Oslo"}, "inside `arguments`: city"),
        ]:
            result = await peer.use("call_tool", **arguments)
            assert result["isError"]
            assert advice in text_of(result)
        for arguments in ({}, {"request": " "}, {"request": "x" * 2001}, {"request": "x", "limit": [0]}):
            assert (await peer.use("find_tools", **arguments))["isError"]
        assert (await peer.ask("tools/call", name="up__forecast"))["error"]["code"] == -32602
    assert not server.got("tools/call")


async def test_calls_run_side_by_side_and_large_replies_arrive_whole(upstream, transport_and_era):
    server, gate = await upstream(), asyncio.Barrier(8)

    async def answer(asked):
        await gate.wait()
        return text_result(str(asked.params["arguments"]["n"]) * 500_000)

    server.on["tools/call"] = answer
    async with served(**transport_and_era) as peer:
        results = await asyncio.gather(*(peer.call("up__work", {"n": n}) for n in range(8)))
    assert [text_of(result) for result in results] == [str(n) * 500_000 for n in range(8)]
