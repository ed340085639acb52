import asyncio

import mcp_types as types
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.sse import sse_client

from tests.support.mock import mock_command, mock_http

pytestmark = pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")


@pytest.fixture(params=["legacy", "auto"])
def mode(request):
    return request.param


async def accept(_context, params):
    if params.mode == "url":
        return types.ElicitResult(action="accept")
    return types.ElicitResult(action="accept", content={"answer": params.message})


async def test_stdio_serves_each_era(mode):
    command, *args = mock_command()
    async with Client(
        StdioServerParameters(command=command, args=args, env={"SKY": "blue"}), mode=mode
    ) as client:
        assert (client.server_info.name, client.server_info.version) == ("weather", "1.4")
        assert client.protocol_version == {"legacy": "2025-11-25", "auto": "2026-07-28"}[mode]
        assert client.server_capabilities.tools.list_changed
        assert (await client.call_tool("env", {"name": "SKY"})).content[0].text == "blue"


async def test_sse_serves_v2_in_pages():
    with mock_http("--transport", "sse", "--schema", "v2", "--page-size", "3") as url:
        async with Client(sse_client(url), mode="legacy") as client:
            first = await client.list_tools()
            second = await client.list_tools(cursor=first.next_cursor)
    names = [tool.name for tool in first.tools + second.tools]
    assert names == ["forecast", "alerts", "stations", "add", "echo", "plan_trip"]
    assert first.tools[0].input_schema["properties"]["days"]["maximum"] == 7


async def test_echo_keeps_nulls_and_big_integers_and_bad_arguments_are_tool_errors(url, mode):
    arguments = {"nothing": None, "big": 2**70}
    async with Client(url, mode=mode) as client:
        assert (await client.call_tool("echo", arguments)).structured_content == arguments
        assert (await client.call_tool("forecast", {"city": "Oslo", "days": 11})).is_error


async def test_every_content_type_and_failure_is_served(url, mode):
    async with Client(url, mode=mode) as client:
        names = ["summary", "observation", "report", "chart", "siren", "attachments", "links"]
        kinds = [(await client.call_tool(name)).content[0].type for name in names]
        assert kinds == ["text", "text", "text", "image", "audio", "resource", "resource_link"]
        assert (await client.call_tool("fail")).is_error
        with pytest.raises(MCPError, match="satellite"):
            await client.call_tool("rpc_error")
        with pytest.raises(RuntimeError, match="mild"):
            await client.call_tool("bad_output")


async def test_resources_templates_prompts_and_completion_answer(url, mode):
    async with Client(url, mode=mode) as client:
        for resource in (await client.list_resources()).resources:
            assert (await client.read_resource(resource.uri)).contents[0].mime_type == resource.mime_type
        template = (await client.list_resource_templates()).resource_templates[1].uri_template
        read = await client.read_resource("weather://forecast/New%20York?units=fahrenheit")
        assert read.contents[0].text.startswith('{"city": "New York", "units": "fahrenheit"')
        prompt = await client.get_prompt((await client.list_prompts()).prompts[0].name, {"city": "Oslo"})
        assert prompt.messages[0].content.text == "Give a cheerful weather briefing for Oslo."
        found = await client.complete(
            types.ResourceTemplateReference(uri=template), {"name": "city", "value": "os"}
        )
        assert found.completion.values == ["Oslo", "Osaka"]


async def test_progress_is_reported_and_logs_honour_the_level(url, mode):
    seen = asyncio.Queue()

    async def on_progress(progress, _total, _message):
        seen.put_nowait(progress)

    async def on_log(params):
        seen.put_nowait(params.level)

    async with Client(url, mode=mode, logging_callback=on_log, log_level="alert") as client:
        if mode == "legacy":
            await client.set_logging_level("alert")
        await client.call_tool("progress", {"steps": 2, "delay": 0}, progress_callback=on_progress)
        await client.call_tool("log")
        assert [await seen.get() for _ in range(4)] == [1, 2, "alert", "emergency"]


async def test_a_cancelled_wait_is_counted(url, mode):
    async with Client(url, mode=mode) as client:

        async def count(name):
            return (await client.call_tool("counters")).structured_content[name]

        started, cancelled = await count("waitsStarted"), await count("waitsCancelled")
        waiting = asyncio.create_task(client.call_tool("wait"))
        while await count("waitsStarted") == started:
            pass
        waiting.cancel()
        while (now := await count("waitsCancelled")) == cancelled:
            pass
        assert now == cancelled + 1


async def test_each_kind_of_input_is_asked_for(url, mode):
    async def sample(_context, _params):
        return types.CreateMessageResult(role="assistant", model="m", content=types.TextContent(text="Rain."))

    async def roots(_context):
        return types.ListRootsResult(roots=[types.Root(uri="file:///maps")])

    callbacks = {"elicitation_callback": accept, "sampling_callback": sample, "list_roots_callback": roots}
    async with Client(url, mode=mode, **callbacks) as client:

        async def answer(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert (await answer("ask_form"))["action"] == (await answer("ask_url"))["action"] == "accept"
        assert (await answer("ask_model"))["content"]["text"] == "Rain."
        assert (await answer("ask_roots"))["roots"] == [{"uri": "file:///maps"}]
        rounds = (await answer("ask_rounds", rounds=3))["answers"]
        assert [each["content"]["answer"] for each in rounds] == [f"Question {n} of 3" for n in (1, 2, 3)]


async def test_an_undeclared_capability_is_not_used(url, mode):
    async with Client(url, mode=mode) as client:
        with pytest.raises(MCPError, match="lacks a required capability"):
            await client.call_tool("ask_model")


async def test_marked_arguments_arrive_as_headers(url):
    async with Client(url) as client:
        await client.list_tools()
        assert (await client.call_tool("route", {"region": "north"})).structured_content == {
            "mcp-param-region": "north"
        }


async def test_modern_changes_arrive_on_the_listen_stream(url):
    async with Client(url) as client, client.listen(resource_subscriptions=["weather://live"]) as changes:
        await client.call_tool("take_reading")
        assert (await anext(aiter(changes))).uri == "weather://live"
