"""`mock` of a capture: real ones with the official client, and hand-built ones frame by frame."""

import asyncio

import mcp_types as types
import pytest
from mcp import Client

from tests.capture.commands import expect
from tests.gateway.support import COCO, LEGACY, RawClient, text_of
from tests.mock_command.support import mock_process, mocked, sdk_client
from tests.support.mock import mock_command
from tests.support.scripted import MODERN
from tests.wire.logs import answer, ask, handshake, save, tell

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")


def said(text):
    return {"content": [{"type": "text", "text": text}]}


def call(request_id, name, arguments=None, token=None, **rest):
    meta = {"_meta": {"progressToken": token}} if token else {}
    return ask(request_id, "tools/call", {"name": name, "arguments": arguments or {}, **meta}, **rest)


async def job(connect, mode):
    """Do a job of several steps, and return all that the client saw."""
    seen = []

    async def accept(_context, params):
        seen.append(params.message)
        return types.ElicitResult(action="accept", content={"answer": "gladly"})

    async def on_progress(done, total, _message):
        seen.append((done, total))

    async def tool_names():
        return [each.name for each in (await client.list_tools(cache_mode="bypass")).tools]

    async with connect(mode=mode, elicitation_callback=accept) as client:
        seen += [client.server_info.name, await tool_names()]
        for name, arguments in [
            ("forecast", {"city": "Oslo", "days": 2}),
            ("progress", {"steps": 3, "delay": 0}),
            ("ask_rounds", {"rounds": 2}),
            ("fail", {}),
            ("toggle_pollen", {}),
        ]:
            result = await client.call_tool(name, arguments, progress_callback=on_progress)
            seen.append((result.content, result.structured_content, result.is_error))
        seen.append(await tool_names())
        seen.append((await client.read_resource("weather://about")).contents)
        seen.append((await client.get_prompt("briefing", {"city": "Oslo"})).messages)
    return seen


@pytest.mark.parametrize("recorded_mode", ["legacy", "auto"])
async def test_the_sdk_sees_what_the_real_server_showed_in_either_era(recorded_mode, tmp_path):
    log = tmp_path / "log.jsonl"
    capture = [*COCO, "capture", "-o", log, "--", *mock_command()]
    real = await job(lambda **options: sdk_client(capture, **options), recorded_mode)
    assert (3, 3) in real
    assert ("pollen" in real[1], "pollen" in real[-3]) == (False, True)
    assert await job(lambda **options: sdk_client([*COCO, "mock", log], **options), recorded_mode) == real
    async with mock_process(log, transport="http") as running:
        jobs = [job(lambda **options: Client(running.url, **options), mode) for mode in ("legacy", "auto")]
        assert await asyncio.gather(*jobs) == [real, real]


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
async def test_each_client_gets_the_repeats_in_turn_and_then_the_last(revision, tmp_path):
    lines = [call(1, "next", {"a": 1, "b": 2}), call(2, "next", {"b": 2, "a": 1.0})]
    log = save(tmp_path / "log", [*handshake(), *lines, answer(2, said("two")), answer(1, said("one"))])
    async with mock_process(log, transport="http") as running:
        for name in ("first", "second"):
            async with RawClient(running, revision, name=name) as peer:
                assert [text_of(await peer.use("next", b=2, a=1)) for _ in range(3)] == ["one", "two", "two"]


async def test_an_unknown_call_names_the_nearest_and_keeps_given_values_out_of_stderr(tmp_path):
    lines = handshake()
    for number, city in enumerate(["Rome", "Oslo", "Lima"], 1):
        lines += [call(number, "forecast", {"city": city, "days": number}), answer(number, said(city))]
    async with mocked(save(tmp_path / "log", [*lines, call(9, "hangs")])) as peer:
        error = (await peer.ask("tools/call", name="forcast", arguments={"city": "Oslo", "days": 77}))[
            "error"
        ]
        assert error["message"].splitlines() == [
            'The capture has no such call of forcast. The nearest is forecast {"city":"Oslo","days":2}.',
            "$.days: recorded 2, given 77",
        ]
        assert error["data"]["nearest"]["params"]["arguments"] == {"city": "Oslo", "days": 2}
        await peer.gateway.said(r"differs at \$\.days")
        assert "77" not in peer.gateway.stderr
        assert "line 10, but no reply" in (await peer.ask("tools/call", name="hangs"))["error"]["message"]
        assert (await peer.ask("other/method"))["error"]["code"] == -32601


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("revision", [LEGACY, MODERN])
async def test_notifications_follow_the_call_that_caused_them(transport, revision, tmp_path):
    def notify(name, **params):
        return tell(f"notifications/{name}", params, "s2c")

    info = {"name": "s", "version": "1"}
    offers = {"tools": {"listChanged": True}, "logging": {}}
    lines = [
        ask(0, "initialize", {"protocolVersion": LEGACY}),
        answer(0, {"protocolVersion": LEGACY, "capabilities": offers, "serverInfo": info}),
        call(1, "slow", token="a"),
        call(2, "other", token="b"),
        notify("progress", progressToken="a", progress=1),
        notify("progress", progressToken="b", progress=9),
        answer(2, said("other")),
        notify("message", level="debug", data="quiet"),
        notify("message", level="error", data="loud"),
        answer(1, said("slow")),
        call(3, "grow"),
        answer(3, said("grown")),
        notify("tools/list_changed"),
    ]
    async with mocked(save(tmp_path / "log", lines), transport=transport, revision=revision) as peer:
        await peer.listen()
        meta = {"progressToken": 5}
        if peer.is_modern:
            meta["io.modelcontextprotocol/logLevel"] = "info"
        else:
            await peer.ask("logging/setLevel", level="info")
        await peer.ask("tools/call", name="slow", _meta=meta)
        assert [each["params"] for each in peer.got("notifications/progress")] == [
            {"progress": 1, "progressToken": 5}
        ]
        assert [each["params"]["data"] for each in peer.got("notifications/message")] == ["loud"]
        assert not peer.got("notifications/tools/list_changed")
        await peer.use("grow")
        await peer.first("notifications/tools/list_changed")


async def test_a_task_and_a_paged_list_are_served_whole(tmp_path):
    def listed(name):
        return {"name": name, "inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}}

    task = {"taskId": "t", "status": "working"}
    lines = [
        *handshake(offers=("tools", "tasks")),
        ask(1, "tools/list"),
        answer(1, {"tools": [listed("a")], "nextCursor": "2"}),
        ask(2, "tools/list", {"cursor": "2"}),
        answer(2, {"tools": [listed("b")]}),
        ask(3, "tools/call", {"name": "a", "task": {}}),
        answer(3, {"task": task}),
        ask(4, "tasks/get", {"taskId": "t"}),
        answer(4, task),
        ask(5, "tasks/result", {"taskId": "t"}),
        answer(5, said("done")),
    ]
    async with mocked(save(tmp_path / "log", lines)) as peer:
        assert peer.frames[0]["result"]["capabilities"] == {"tools": {}}
        assert [sorted(each) for each in (await peer.listed()).values()] == [["inputSchema", "name"]] * 2
        assert await peer.use("a") == said("done")


async def test_clients_without_sessions_keep_their_own_progress(tmp_path):
    one, two = ({"transport": "http", "exchange_id": each} for each in "12")
    lines = [
        call(1, "a", token="t", **one),
        call(1, "b", token="t", **two),
        tell("notifications/progress", {"progressToken": "t", "progress": 1}, "s2c", **one),
        answer(1, said("a"), **one),
        answer(1, said("b"), **two),
    ]
    async with mocked(save(tmp_path / "log", lines)) as peer:
        for name, count in [("b", 0), ("a", 1)]:
            await peer.ask("tools/call", name=name, _meta={"progressToken": name})
            assert len(peer.got("notifications/progress")) == count


async def test_a_question_on_the_sessions_own_stream_belongs_to_the_running_call(tmp_path):
    post, get = ({"transport": "http", "session_id": "s", "exchange_id": each} for each in "12")
    lines = [call(1, "a", **post), ask(7, "roots/list", direction="s2c", **get), answer(1, said("a"), **post)]
    async with mocked(save(tmp_path / "log", lines), revision=MODERN, capabilities={"roots": {}}) as peer:
        asked = await peer.use("a")
        [(key, question)] = asked["inputRequests"].items()
        assert question["method"] == "roots/list"
        retry = {"requestState": asked["requestState"], "inputResponses": {key: {"roots": []}}}
        assert text_of((await peer.ask("tools/call", name="a", arguments={}, **retry))["result"]) == "a"


def test_a_damaged_line_is_reported(tmp_path):
    log = save(tmp_path / "log", [*handshake(), b"# a comment", b'{"frame": {', call(1, "a")])
    assert f"skipped 1 damaged line of {log}, from line 5" in expect(0, "mock", log).stderr
