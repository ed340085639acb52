import pytest

from coco_tui.config.server_spec import ServerSpec
from tests.gateway.support import LEGACY, RawClient, gateway, save, served, text_of
from tests.support.mock import mock_http
from tests.support.scripted import MODERN, silence, text_result, until

ASKABLE = {"elicitation": {"form": {}, "url": {}}, "sampling": {}}
FORM = {"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}}
SAMPLED = {"role": "assistant", "content": {"type": "text", "text": "dry"}, "model": "m"}


@pytest.fixture(scope="module")
def url():
    with mock_http() as address:
        yield address


def answer_to(question):
    if question["method"] == "sampling/createMessage":
        return SAMPLED
    return {"action": "accept", **({} if "url" in question["params"] else {"content": {"answer": "yes"}})}


async def converse(peer, name, arguments=None):
    """Call a tool, and answer what it asks in the way of the peer's era."""
    call, answered = peer.start_call(name, arguments), set()

    def questions():
        return [f for f in peer.frames if "method" in f and "id" in f and f["id"] not in answered]

    answered.update(question["id"] for question in questions())
    while True:
        await until(lambda: peer.replies(call) or questions())  # noqa: B023
        for question in questions():
            answered.add(question["id"])
            peer.send({"jsonrpc": "2.0", "id": question["id"], "result": answer_to(question)})
        for reply in peer.replies(call):
            if (result := reply["result"]).get("resultType") != "input_required":
                return result
            answers = {key: answer_to(question) for key, question in result["inputRequests"].items()}
            call = peer.start_call(
                name, arguments, requestState=result["requestState"], inputResponses=answers
            )


async def test_questions_cross_between_any_two_eras(url, transport_and_era):
    save(
        old=ServerSpec(url=url, protocol="legacy"),
        new=ServerSpec(url=url, protocol="modern", roots=("/tmp",)),
    )
    async with served(**transport_and_era, capabilities=ASKABLE) as peer:
        for server in ("old", "new"):
            rounds = await converse(peer, f"{server}__ask_rounds", {"rounds": 2})
            assert text_of(rounds).count("yes") == 2
            assert "dry" in text_of(await converse(peer, f"{server}__ask_model"))
            assert "accept" in text_of(await converse(peer, f"{server}__ask_url"))
        assert "file:///tmp" in text_of(await converse(peer, "new__ask_roots"))


@pytest.mark.parametrize("protocol", ["legacy", "modern"])
async def test_a_task_is_seen_through_for_the_client(url, protocol):
    save(up=ServerSpec(url=url, protocol=protocol))
    async with served(capabilities=ASKABLE) as peer:
        result = await converse(peer, "up__simulate_season", {"seconds": 0, "rounds": 1})
        assert result["content"]
        assert not result.get("isError")
        assert len(peer.got("elicitation/create")) == 1


@pytest.mark.parametrize(("revision", "capabilities"), [(MODERN, {}), ("2025-06-18", {"elicitation": {}})])
async def test_a_client_is_not_asked_what_it_cannot_answer(url, revision, capabilities):
    save(old=ServerSpec(url=url, protocol="legacy"), new=ServerSpec(url=url, protocol="modern"))
    async with served(revision=revision, capabilities=capabilities) as peer:
        assert "does not offer elicitation" in text_of(await peer.call("new__ask_url"))
        assert "does not offer sampling" in str(await peer.reply(peer.start_call("old__ask_model")))
        assert not [frame for frame in peer.frames if "method" in frame]


def ask(asked):
    asked.out.say({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": FORM})


def answers(server):
    return [asked.message for asked in server.seen if asked.id == "q"]


async def test_a_retry_resumes_its_call_once_and_never_runs_it_anew(upstream):
    server = await upstream()
    server.on["tools/call"] = ask
    async with served(revision=MODERN, capabilities=ASKABLE) as peer:
        first = await peer.call("up__work", {"n": 1})
        again = await peer.call("up__work", {"n": 1}, requestState=first["requestState"])
        assert again["inputRequests"] == first["inputRequests"]

        responses = {key: {"action": "decline"} for key in again["inputRequests"]}
        for arguments, state in [
            ({"n": 1}, first["requestState"]),
            ({"n": 2}, again["requestState"]),
            ({"n": 1}, 7),
        ]:
            retry = peer.start_call("up__work", arguments, requestState=state, inputResponses=responses)
            assert (await peer.reply(retry))["error"]["code"] == -32602

        retry = peer.start_call(
            "up__work", {"n": 1}, requestState=again["requestState"], inputResponses=responses
        )
        assert (await until(lambda: answers(server)))[0]["result"] == {"action": "decline"}
        [call] = server.got("tools/call")
        call.reply(text_result("declined"))
        assert text_of((await peer.reply(retry))["result"]) == "declined"


async def test_cancelling_a_call_withdraws_its_question(upstream):
    server = await upstream()
    server.on["tools/call"] = ask
    async with served(capabilities=ASKABLE) as peer:
        call = peer.start_call("up__work")
        question = await peer.first("elicitation/create")
        peer.cancel(call)
        assert (await peer.first("notifications/cancelled"))["params"]["requestId"] == question["id"]
        assert "error" in (await until(lambda: answers(server)))[0]


async def test_a_question_that_may_be_another_clients_is_put_to_none(upstream):
    server = await upstream()
    server.on["tools/call"] = silence
    async with (
        gateway(transport="http") as running,
        RawClient(running, LEGACY, ASKABLE) as one,
        RawClient(running, LEGACY, ASKABLE) as other,
    ):
        one.start_call("up__work")
        other.start_call("up__work")
        ask((await until(lambda: server.got("tools/call")[1:]))[0])
        assert "several clients" in (await until(lambda: answers(server)))[0]["error"]["message"]
        assert not one.got("elicitation/create") + other.got("elicitation/create")


@pytest.mark.parametrize("action", ["accept", "decline", None])
async def test_a_demand_to_open_pages_reaches_a_modern_client_as_input_required(upstream, action):
    pages = [{"mode": "url", "url": f"https://example.com/{n}", "message": "Connect"} for n in (1, 2)]
    data = {"elicitations": [page | {"elicitationId": "e"} for page in pages]}
    server = await upstream()
    server.on["tools/call"] = lambda asked: (
        text_result("done") if server.got("tools/call")[1:] else asked.refuse(-32042, data=data)
    )
    async with served(revision=MODERN, capabilities=ASKABLE if action else {}) as peer:
        result = await peer.call("up__work")
        if action:
            questions = result["inputRequests"]
            assert [question["params"] for question in questions.values()] == pages
            answers = {key: {"action": action} for key in questions}
            result = await peer.call("up__work", requestState=result["requestState"], inputResponses=answers)
    if action == "accept":
        assert text_of(result) == "done"
    else:
        assert result["isError"]
        assert all(page["url"] in text_of(result) for page in pages)
        assert len(server.got("tools/call")) == 1
