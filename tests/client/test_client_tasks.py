import itertools

import pytest

from coco_tui.client.responder import Refusal
from tests.support.client import ManualResponder
from tests.support.scripted import until


@pytest.fixture
async def asking(serve, connect):
    server, person, ids = await serve(), ManualResponder(), itertools.count(100)
    await connect(server.spec(), responder=person)

    async def ask(method, **params):
        request_id = next(ids)
        server.out.say({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        [reply] = await until(lambda: [seen for seen in server.seen if seen.id == request_id])
        return reply.message

    task = (await ask("elicitation/create", message="Name?", task={}))["result"]["task"]
    await until(lambda: person.questions)
    return ask, {"taskId": task["taskId"]}, person.questions[0]


async def test_a_server_polls_its_question_until_the_user_has_answered(asking):
    ask, identity, question = asking
    assert (await ask("tasks/get", **identity))["result"]["status"] == "working"
    question.set_result({"action": "decline"})
    assert (await ask("tasks/result", **identity))["result"] == {
        "action": "decline",
        "_meta": {"io.modelcontextprotocol/related-task": identity},
    }
    assert [task["status"] for task in (await ask("tasks/list"))["result"]["tasks"]] == ["completed"]
    assert (await ask("tasks/cancel", **identity))["error"]["code"] == -32602


async def test_a_refusal_fails_the_task_with_its_own_error(asking):
    ask, identity, question = asking
    question.set_exception(Refusal("no"))
    assert (await ask("tasks/result", **identity))["error"] == {"code": -1, "message": "no"}
    assert (await ask("tasks/get", **identity))["result"]["status"] == "failed"


async def test_cancelling_the_task_withdraws_the_question(asking):
    ask, identity, question = asking
    assert (await ask("tasks/cancel", **identity))["result"]["status"] == "cancelled"
    await until(question.cancelled)
    assert (await ask("tasks/get", taskId="other"))["error"]["code"] == -32602
