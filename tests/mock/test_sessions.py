from itertools import islice

from tests.mock.raw_client import LEGACY, connect, events

FORMS = {"elicitation": {"form": {}}}
TASKS = FORMS | {"extensions": {"io.modelcontextprotocol/tasks": {}}}
ANSWER = {"action": "accept", "content": {"answer": "no"}}


def poll(client, task_id):
    while (task := client.result("tasks/get", taskId=task_id))["status"] == "working":
        pass
    return task


def test_legacy_changes_reach_a_session_after_another_has_ended(url):
    with connect(url, LEGACY) as gone:
        gone.http.delete(url)
    with connect(url, LEGACY) as client, client.http.stream("GET", url) as stream:
        assert client.result("resources/subscribe", uri="weather://live") == {}
        for name in ("take_reading", "toggle_pollen"):
            client.result("tools/call", name=name)
        methods = [event["method"].removeprefix("notifications/") for event in islice(events(stream), 4)]
        assert "Birch" in client.result("tools/call", name="pollen")["content"][0]["text"]
        client.result("tools/call", name="toggle_pollen")
    assert methods == [
        "resources/updated",
        "tools/list_changed",
        "resources/list_changed",
        "prompts/list_changed",
    ]


def test_a_legacy_task_asks_while_its_result_is_awaited(url):
    with connect(url, LEGACY, FORMS) as client:
        assert client.reply("tools/call", name="simulate_season")["error"]["code"] == -32601
        created = client.result("tools/call", name="simulate", arguments={"seconds": 0, "rounds": 1}, task={})
        task_id = created["task"]["taskId"]
        assert poll(client, task_id)["status"] == "input_required"
        with client.http.stream("POST", url, json=client.frame("tasks/result", taskId=task_id)) as stream:
            frames = events(stream)
            client.http.post(url, json={"jsonrpc": "2.0", "id": next(frames)["id"], "result": ANSWER})
            assert next(frames)["result"]["structuredContent"] == {"answers": [ANSWER]}
        assert [task["status"] for task in client.result("tasks/list")["tasks"]] == ["completed"]


def test_a_legacy_task_is_cancelled_once(url):
    with connect(url, LEGACY) as client:
        task = client.result("tools/call", name="simulate", arguments={"seconds": 60}, task={})["task"]
        assert client.result("tasks/cancel", taskId=task["taskId"])["status"] == "cancelled"
        assert client.reply("tasks/cancel", taskId=task["taskId"])["error"]["code"] == -32602


def test_an_extension_task_takes_answers_by_update(url):
    with connect(url, capabilities=TASKS) as client:
        task_id = client.result("tools/call", name="simulate", arguments={"seconds": 0, "rounds": 1})[
            "taskId"
        ]
        (key,) = poll(client, task_id)["inputRequests"]
        client.result("tasks/update", taskId=task_id, inputResponses={key: ANSWER})
        assert poll(client, task_id)["result"]["structuredContent"] == {"answers": [ANSWER]}


def test_an_extension_task_can_fail_or_be_cancelled(url):
    with connect(url, capabilities=TASKS) as client:
        failing = client.result("tools/call", name="simulate", arguments={"seconds": 0, "fail": True})
        assert poll(client, failing["taskId"])["error"]["code"] == -32603
        slow = client.result("tools/call", name="simulate", arguments={"seconds": 60})
        client.result("tasks/cancel", taskId=slow["taskId"])
        assert poll(client, slow["taskId"])["status"] == "cancelled"


def test_a_client_without_the_extension_gets_no_task(url):
    with connect(url) as client:
        assert (
            client.result("tools/call", name="simulate", arguments={"seconds": 0})["resultType"] == "complete"
        )
        assert client.reply("tools/call", name="simulate_season")["error"]["code"] == -32021
