"""Every feature against another implementation, and every frame against the published schemas."""

import asyncio
import json

import jsonschema
import pytest

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Status
from coco_tui.client.connection import ConnectionEvent
from coco_tui.client.features import Feature
from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.config.server_spec import ServerSpec
from coco_tui.protocol import revisions
from tests.support.client import cancel
from tests.support.mock import mock_command, mock_http
from tests.support.scripted import MODERN, until
from tests.support.shared import shared_path

ANSWERS = {"elicitation": {"action": "accept", "content": {"answer": "yes"}}, "sampling": "Sunny"}
PLACES = [
    ("stdio", "2025-11-25"),
    ("stdio", MODERN),
    ("sse", "2024-11-05"),
    *(("http", each) for each in revisions.ALL[1:]),
]


@pytest.fixture(scope="module")
def url():
    with mock_http("--page-size", "20") as address:
        yield address


@pytest.fixture(scope="module")
def sse_url():
    with mock_http("--transport", "sse") as address:
        yield address


async def structured(connection, tool, **arguments):
    outcome = await connection.call(tool, **arguments)
    assert outcome.status is Status.OK, outcome
    return outcome.result["structuredContent"]


async def browse(connection, revision):
    assert (await structured(connection, "forecast", city="Oslo"))["city"] == "Oslo"
    assert (await connection.run(Call(READ_RESOURCE, "weather://about"))).result["contents"]
    assert (await connection.run(Call(GET_PROMPT, "briefing", {"city": "Oslo"}))).result["messages"]
    prompt = {"type": "ref/prompt", "name": "briefing"}
    assert await connection.complete(prompt, "city", "Os", {"tone": "dry"}) == ["Oslo", "Osaka"]
    if not connection.disabled_reason(Feature.PING):
        assert (await connection.run(Call("ping"))).status is Status.OK
    await connection.adjust(log_level="emergency", roots=("/tmp/b",))
    await connection.call("log")
    logs = [frame for frame in connection.frames("s2c") if frame.get("method") == "notifications/message"]
    assert [frame["params"]["level"] for frame in logs] == ["emergency"]


async def answer_questions(connection, revision):
    assert (await structured(connection, "ask_roots"))["roots"][0]["uri"] == "file:///tmp/b"
    assert (await structured(connection, "ask_model", prompt="Sky?"))["content"]["text"] == "Sunny"
    if revision >= "2025-06-18":
        assert len((await structured(connection, "ask_rounds"))["answers"]) == 2
    if revision >= "2025-11-25":
        assert (await structured(connection, "ask_url"))["action"] == "accept"


async def hear_of_changes(connection, revision):
    await connection.subscriptions.set("weather://live", True)
    await connection.call("take_reading")
    await until(lambda: (ConnectionEvent.RESOURCE, "weather://live") in connection.changes)
    await connection.subscriptions.set("weather://live", False)
    had_pollen = bool(connection.lists["tools"].find("pollen"))
    await connection.call("toggle_pollen")
    await until(
        lambda: all(
            bool(connection.lists[kind].find("pollen")) != had_pollen for kind in ("tools", "prompts")
        )
    )


async def run_long_calls(connection, revision):
    slow = [Call(CALL_TOOL, "progress", {"steps": 1000, "delay": 0.01})]
    if revision >= "2025-11-25":
        outcome = await connection.run(Call(CALL_TOOL, "simulate", {"seconds": 0, "rounds": 1}, as_task=True))
        assert outcome.status is Status.OK
        assert connection.sent("tasks/update" if revision == MODERN else "tasks/result")
        slow.append(Call(CALL_TOOL, "simulate_season", {"seconds": 60}))
    for call in slow:
        reports = []
        running = asyncio.create_task(connection.run(call, reports.append))
        await until(reports.copy)
        await cancel(running)
    assert len(connection.sent("tasks/cancel")) == len(slow) - 1


@pytest.mark.parametrize(("transport", "revision"), PLACES)
async def test_every_feature_works_with_frames_that_fit_the_revision(connect, request, transport, revision):
    if transport == "stdio":
        place = {"command": tuple(mock_command())}
    else:
        place = {"url": request.getfixturevalue("sse_url" if transport == "sse" else "url")}
    spec = ServerSpec(**place, protocol=revision, roots=("/tmp/a",), log_level="debug", meta={"team": "a"})
    connection = await connect(spec, responder=ScriptedAnswers(ANSWERS), follows_changes=True)
    for use in (browse, answer_questions, hear_of_changes, run_long_calls):
        await use(connection, revision)
    assert not connection.observations
    await connection.disconnect()
    check_frames(connection, revision)


def check_frames(connection, revision):
    document = json.loads(shared_path(f"cases/mcp-schema/{revision}.json").read_text())
    section = "$defs" if "$defs" in document else "definitions"
    by_method = {
        each["properties"]["method"].get("const"): name
        for name, each in document[section].items()
        if "method" in each.get("properties", {})
    }
    asked = {
        frame["id"]: frame["method"] for frame in connection.frames("s2c") if {"id", "method"} <= frame.keys()
    }

    def check(value, name):
        jsonschema.validators.validator_for(document)({**document, "$ref": f"#/{section}/{name}"}).validate(
            value
        )

    for frame in connection.frames("c2s"):
        check(frame, "JSONRPCMessage")
        if "method" not in frame:
            check(frame["result"], by_method[asked[frame["id"]]].replace("Request", "Result"))
        elif revision == MODERN and frame["method"].startswith("tasks/"):
            # The extension's methods are not in the core schema.
            check(frame["params"], "RequestParams")
        else:
            check(frame, by_method[frame["method"]])
            check(frame, "ClientRequest" if "id" in frame else "ClientNotification")


async def test_marked_arguments_reach_the_sdk_as_headers(connect, url):
    connection = await connect(ServerSpec(url=url, protocol="auto"))
    assert await structured(connection, "route", region="eu", priority=2) == {
        "mcp-param-region": "eu",
        "mcp-param-priority": "2",
    }


async def test_the_sdk_s_streams_resume_and_its_sessions_renew(connect):
    with mock_http("--fault", "resume-stream", "--fault", "session-expiry") as address:
        connection = await connect(ServerSpec(url=address))
        assert [(await structured(connection, "echo", n=n))["n"] for n in range(2)] == [0, 1]
        await connection.disconnect()
    assert len(connection.sent("initialize")) == 2
    assert any("request.last-event-id" in event for event in connection.events("http"))
