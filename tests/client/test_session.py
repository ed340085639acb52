"""What a server asks of its client, and calls that take more than one request."""

import asyncio

import pytest

from coco_tui.client.calls import CALL_TOOL, Call, Status
from coco_tui.client.connection import ConnectionEvent
from coco_tui.client.failures import Failure, Step
from coco_tui.client.features import Feature
from coco_tui.client.scripted_answers import ScriptedAnswers
from coco_tui.util import limits
from tests.support.client import ManualResponder, cancel
from tests.support.scripted import silence, text_result, until

FORM = {"method": "elicitation/create", "params": {"requestedSchema": {"properties": {"n": {"default": 1}}}}}
NEEDS_INPUT = {"resultType": "input_required", "inputRequests": {"q": FORM}}


def ask(request):
    return lambda asked: asked.out.say({"jsonrpc": "2.0", "id": "s1", **request})


class Broken:
    async def answer(self, server, method, params):
        raise RuntimeError("a bug")


@pytest.mark.parametrize(
    ("method", "settings", "answer"),
    [
        ("ping", {}, {}),
        (
            "roots/list",
            {"roots": ("/a b/c/..", "file:///d")},
            {"roots": [{"uri": "file:///a%20b", "name": "a b"}, {"uri": "file:///d"}]},
        ),
        ("elicitation/create", {}, {"action": "decline"}),
        ("sampling/createMessage", {}, -1),
        ("roots/list", {"capabilities": ()}, -32601),
        ("unheard/of", {}, -32601),
        (["odd"], {}, -32601),
    ],
)
async def test_every_legacy_server_request_gets_an_answer(serve, connect, method, settings, answer):
    server = await serve()
    await connect(server.spec(**settings))
    server.out.say({"jsonrpc": "2.0", "id": 1, "method": method})
    reply = (await server.first(None)).message
    assert (reply["result"] if "result" in reply else reply["error"]["code"]) == answer


async def test_a_request_is_answered_even_if_the_responder_breaks(serve, connect):
    server = await serve()
    connection = await connect(server.spec(), responder=Broken())
    server.out.say({"jsonrpc": "2.0", "id": 1, **FORM})
    assert (await server.first(None)).message["error"]["code"] == -32603
    assert "a bug" in connection.observations["answer-failed"]


async def test_time_spent_answering_does_not_count_against_the_timeout(serve, connect, transport):
    server, person = await serve(transport), ManualResponder()
    server.on["tools/call"] = ask(FORM)
    connection = await connect(server.spec(), responder=person)
    await connection.adjust(timeout=0.4, max_time=0.4)
    call = asyncio.create_task(connection.call())
    await until(lambda: person.questions)
    assert not (await asyncio.wait([call], timeout=0.5))[0]
    person.questions[0].set_result({"action": "cancel"})
    server.got("tools/call")[0].reply((await server.first(None)).message["result"])
    assert (await call).result == {"action": "cancel"}


async def test_a_question_that_the_server_cancels_is_taken_back_unanswered(serve, connect):
    server, person = await serve(), ManualResponder()
    connection = await connect(server.spec(), responder=person)
    server.out.say({"jsonrpc": "2.0", "id": 1, **FORM})
    await until(lambda: person.questions)
    server.out.say({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
    await until(person.questions[0].cancelled)
    await connection.call()
    assert not server.got(None)


@pytest.mark.parametrize("era", ["legacy", "modern"])
async def test_an_exit_ends_a_call_that_waits_for_a_person(serve, connect, era):
    server, person = await serve(era=era), ManualResponder()
    server.on["tools/call"] = ask(FORM) if era == "legacy" else lambda asked: NEEDS_INPUT
    call = asyncio.create_task((await connect(server.spec(), responder=person)).call())
    await until(lambda: person.questions)
    server.out.close()
    await until(person.questions[0].cancelled)
    assert (await call).failure.step is Step.DISCONNECT


async def test_an_input_round_is_a_retry_with_a_new_id_and_only_the_latest_state(serve, connect):
    server = await serve(era="modern")
    results = [
        {**NEEDS_INPUT, "requestState": " é "},
        NEEDS_INPUT,
        {"resultType": "input_required", "requestState": "b"},
        {},
    ]
    server.on["tools/call"] = lambda asked: results.pop(0)
    connection = await connect(
        server.spec(), responder=ScriptedAnswers({"elicitation": [{"action": "accept"}]})
    )
    assert (await connection.call()).status is Status.OK
    calls = server.got("tools/call")
    assert len({asked.id for asked in calls}) == 4
    assert [
        (asked.params.get("requestState"), asked.params.get("inputResponses")) for asked in calls[1:]
    ] == [
        (" é ", {"q": {"action": "accept", "content": {"n": 1}}}),
        (None, {"q": {"action": "decline"}}),
        ("b", None),
    ]


@pytest.mark.parametrize(
    ("result", "words", "calls"),
    [
        (NEEDS_INPUT, "more than 10 times", limits.INPUT_ROUNDS + 1),
        ({"resultType": "novel"}, "unknown resultType", 1),
        (
            {**NEEDS_INPUT, "inputRequests": {"q": {"method": "sampling/createMessage"}}},
            "sampling was refused",
            1,
        ),
        ({"resultType": "task"}, "without a taskId", 1),
    ],
)
async def test_a_modern_call_that_cannot_go_on_says_why(serve, connect, result, words, calls):
    server = await serve(era="modern")
    server.on["tools/call"] = lambda asked: result
    assert words in (await (await connect(server.spec())).call()).problem
    assert len(server.got("tools/call")) == calls


async def test_the_modern_era_has_no_ping_no_set_level_and_no_server_requests(serve, connect):
    server = await serve(era="modern")
    server.capabilities["logging"] = {}
    connection = await connect(server.spec(protocol="modern", log_level="info"))
    await connection.adjust(log_level="error", roots=("/a",))
    server.out.say({"jsonrpc": "2.0", "id": 1, "method": "ping"})
    await connection.call()
    assert [asked.method for asked in server.seen] == ["server/discover", "tools/list", "tools/call"]
    assert server.seen[-1].params["_meta"]["io.modelcontextprotocol/logLevel"] == "error"
    assert "no ping" in connection.disabled_reason(Feature.PING)
    assert "server-request" in connection.observations


async def test_legacy_settings_reach_the_server_at_the_start_and_when_changed(serve, connect):
    server = await serve()
    server.capabilities["logging"] = {}
    server.on["logging/setLevel"] = lambda asked: {}
    connection = await connect(server.spec(log_level="info", meta={"team": "a", "trace": "x"}))
    await connection.adjust(log_level="error", roots=("/a",))
    await connection.run(Call("ping", arguments={"_meta": {"trace": "mine"}}))
    assert [asked.params["level"] for asked in server.got("logging/setLevel")] == ["info", "error"]
    assert len(server.got("notifications/roots/list_changed")) == 1
    assert server.seen[-1].params == {"_meta": {"team": "a", "trace": "mine"}}


async def task_server(serve, era, **task):
    server = await serve(era=era)
    server.task = {"taskId": "t", "status": "working", "pollInterval": 1, "pollIntervalMs": 1, **task}
    server.capabilities["tasks"] = {"requests": {"tools": {"call": {}}}}
    server.tools[0]["execution"] = {"taskSupport": "required"}
    server.on["tools/call"] = lambda asked: (
        {"task": server.task} if era == "legacy" else {"resultType": "task", **server.task}
    )
    server.on["tasks/get"] = server.on["tasks/cancel"] = lambda asked: server.task
    return server


@pytest.mark.parametrize("ending", ["cancel", "limit", "exit"])
@pytest.mark.parametrize("era", ["legacy", "modern"])
async def test_a_task_that_is_given_up_is_cancelled_on_the_server(serve, connect, era, ending):
    pause = 1 if ending == "limit" else 10**9
    server, reports = await task_server(serve, era, pollInterval=pause, pollIntervalMs=pause), []
    connection = await connect(server.spec())
    if ending == "limit":
        await connection.adjust(timeout=0.3, max_time=0.3)
    call = asyncio.create_task(connection.run(Call(CALL_TOOL, "work"), reports.append))
    await until(lambda: reports)
    if ending == "cancel":
        await cancel(call)
    elif ending == "limit":
        assert "--max-time" in (await call).failure.hint
    else:
        server.out.close()
        assert (await call).failure.step is Step.DISCONNECT
    assert len(server.got("tasks/cancel")) == (ending != "exit")


async def test_progress_is_heard_for_as_long_as_the_task_runs(serve, connect):
    server, reports = await task_server(serve, "legacy"), []
    server.on["tasks/get"] = lambda asked: server.got("tools/call")[0].progress(5) or {"status": "completed"}
    server.on["tasks/result"] = lambda asked: text_result("ripe")
    outcome = await (await connect(server.spec())).run(Call(CALL_TOOL, "work"), reports.append)
    assert (outcome.result, list(map(str, reports))) == (
        text_result("ripe"),
        ["task working", "5", "task completed"],
    )


@pytest.mark.parametrize(
    ("end", "words"),
    [
        ({"status": "failed", "error": {"code": 5, "message": "frost"}}, "error 5: frost"),
        ({"status": "cancelled"}, 'ended as "cancelled"'),
    ],
)
async def test_an_extension_task_asks_each_question_once_and_shows_a_bad_end(serve, connect, end, words):
    server = await task_server(serve, "modern")
    states = [{"status": "input_required", "inputRequests": {"q": FORM}, "pollIntervalMs": 1}] * 2 + [end]
    server.on |= {"tasks/get": lambda asked: states.pop(0), "tasks/update": lambda asked: {}}
    assert words in (await (await connect(server.spec())).call()).problem
    assert (len(server.got("tasks/update")), server.got("tasks/cancel")) == (1, [])


def acknowledge(asked, **narrowed):
    meta = {"io.modelcontextprotocol/subscriptionId": asked.id}
    asked.notify(
        "notifications/subscriptions/acknowledged",
        _meta=meta,
        notifications=asked.params["notifications"] | narrowed,
    )


@pytest.fixture
async def listening(serve):
    server = await serve(era="modern")
    server.capabilities = {"tools": {"listChanged": True}}
    server.on["subscriptions/listen"] = acknowledge
    return server


async def test_a_late_acknowledgement_of_a_replaced_listener_is_not_taken_for_a_refusal(listening, connect):
    listening.on["subscriptions/listen"] = silence
    connection = await connect(listening.spec(), follows_changes=True)
    subscribing = asyncio.create_task(connection.subscriptions.set("a://1", True))
    await until(lambda: len(listening.got("subscriptions/listen")) == 2)
    for asked in listening.got("subscriptions/listen"):
        acknowledge(asked)
    await subscribing
    assert connection.subscriptions.uris == {"a://1"}


async def test_a_listener_stays_until_its_successor_is_acknowledged(listening, connect):
    connection = await connect(listening.spec(), follows_changes=True)
    listening.on["subscriptions/listen"] = silence
    subscribing = asyncio.create_task(connection.subscriptions.set("a://1", True))
    successor = (await until(lambda: listening.got("subscriptions/listen")[1:]))[0]
    assert not connection.sent("notifications/cancelled")
    acknowledge(successor)
    await subscribing
    cancelled = await listening.first("notifications/cancelled")
    assert cancelled.params["requestId"] == listening.got("subscriptions/listen")[0].id


async def test_subscriptions_made_at_once_all_hold(listening, connect):
    subscriptions = (await connect(listening.spec(), follows_changes=True)).subscriptions
    await asyncio.gather(subscriptions.set("a://1", True), subscriptions.set("a://2", True))
    assert listening.got("subscriptions/listen")[-1].params["notifications"]["resourceSubscriptions"] == [
        "a://1",
        "a://2",
    ]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda asked: acknowledge(asked, resourceSubscriptions=[]), "did not acknowledge"),
        (lambda asked: asked.refuse(-32602, "too many"), "too many"),
    ],
)
async def test_a_subscription_that_is_left_out_or_refused_fails(listening, connect, answer, words):
    listening.on["subscriptions/listen"] = answer
    subscriptions = (await connect(listening.spec())).subscriptions
    with pytest.raises(Failure, match=words):
        await subscriptions.set("a://1", True)
    assert not subscriptions.uris


@pytest.mark.parametrize(
    "end",
    [
        lambda asked: asked.reply({}),
        lambda asked: asked.notify("notifications/cancelled", requestId=asked.id),
    ],
)
async def test_a_listener_that_the_server_ends_is_opened_again(listening, connect, end):
    connection = await connect(listening.spec(), follows_changes=True)
    end(await listening.first("subscriptions/listen"))
    again = (await until(lambda: listening.got("subscriptions/listen")[1:]))[0]
    again.notify("notifications/resources/updated", uri="a://1")
    await until(lambda: (ConnectionEvent.RESOURCE, "a://1") in connection.changes)
