"""Making a test at the keyboard, and keeping it current."""

import json

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.store.collections import Collection, SavedCall
from tests.support.flow_server import SOURCE
from tests.support.history import bytes_on_disk, coco
from tests.support.scripted import text_result, until


async def call(ui, tool, **arguments):
    return (await ui.server.run(Call(CALL_TOOL, tool, arguments))).result["structuredContent"]


def saved(ui, name):
    return ui.app.manager.store.collections.get(name).calls


async def move_to(ui, text):
    for _ in range(40):
        if text in ui.cursor_line():
            return
        await ui.press("down")
    raise AssertionError(f"no row has {text!r}:\n{ui.text()}")


@pytest.mark.parametrize("size", [(80, 24), (120, 40)])
async def test_a_flow_is_made_from_the_history_and_passes_on_a_fresh_server(
    launch, tmp_path, monkeypatch, size
):
    monkeypatch.chdir(tmp_path)
    ui = await launch(SOURCE, size=size)
    made = await call(ui, "create", title="Login")
    await call(ui, "echo", text=f"See notes://{made['id']}", open=True, limit=1)
    await call(ui, "poll")
    await call(ui, "get", id=made["id"])
    await ui.press("4")
    await ui.see("create", "list")
    await ui.press("ctrl+o")
    await move_to(ui, "title")
    await ui.press("t")
    await ui.see("Will expect $.structuredContent.title")
    ui.app.focus_pane("list")
    await ui.press("down", "space", "space", "space", "T")
    await ui.see("Make a test")
    await ui.press("ctrl+u", *"notes", "enter")
    await ui.see("Saved 4 calls, capturing id.")
    await ui.press("r")
    await ui.see("Ignoring 1 more path")
    await ui.press("enter")
    await until((tmp_path / "test_notes.coco.json").exists)

    create, echo, poll, get = json.loads((tmp_path / "test_notes.coco.json").read_text())["calls"]
    assert create["capture"] == {"id": "$.structuredContent.id"}
    assert echo["arguments"] == {"text": "See notes://${id}", "open": True, "limit": 1}
    assert poll["ignore"] == ["$.structuredContent.polls"]
    assert {"path": "$.structuredContent.title", "equals": "Login"} in get["expect"]
    done = coco("run", tmp_path / "test_notes.coco.json")
    assert (done.returncode, "4 passed" in done.stderr) == (0, True), done


async def test_a_call_that_is_unticked_and_ticked_again_keeps_its_expectation(launch):
    ui = await launch(SOURCE, size=(80, 24))
    await call(ui, "get", id=(await call(ui, "create", title="Login"))["id"])
    await ui.press("4")
    await ui.see("space Tick", "footer")
    await ui.press("ctrl+o")
    await move_to(ui, "title")
    await ui.press("t")
    await ui.see("Will expect")
    ui.app.focus_pane("list")
    await ui.press("space", "up", "space", "T", "enter")
    await ui.see("Saved 1 call")
    assert {"path": "$.structuredContent.title", "equals": "Login"} in saved(ui, "get")[0].expect


async def test_a_test_keeps_the_answers_that_were_given_without_their_secrets(scripted, open_on):
    fields = {"name": {"type": "string"}, "word": {"type": "string", "format": "password"}}
    question = {"message": "Who?", "requestedSchema": {"type": "object", "properties": fields}}

    async def work(asked):
        asked.out.say({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": question})
        await until(lambda: "hunter" in repr([each.message for each in scripted.seen]))
        return text_result("welcome")

    scripted.on["tools/call"] = work
    ui = await open_on(scripted)
    await ui.run("work", "Who?")
    await ui.press(*"ana", "tab", *"hunter", "ctrl+s")
    await ui.see("welcome")
    await ui.press("escape", "4")
    await ui.see("✓ work", "list")
    await ui.press("T", "enter")
    await ui.see("WORD")
    content = {"name": "ana", "word": "${WORD}"}
    assert saved(ui, "work")[0].answers == {"elicitation": [{"action": "accept", "content": content}]}
    assert b"hunter" not in bytes_on_disk(ui.app.manager.store.database.path)


async def open_collection(ui, *calls):
    store = ui.app.manager.store
    await store.write(store.collections.put, Collection("smoke", list(calls)))
    await ui.press("4")
    await ui.see("≡ smoke", "list")
    await ui.press("g")


async def test_one_key_ignores_a_difference_and_one_accepts_the_result(launch):
    ui = await launch(SOURCE)
    old = {"result": {"content": [], "structuredContent": {"a": 1, "b": 1}}}
    await open_collection(ui, SavedCall("echo", CALL_TOOL, "echo", {"a": 2, "b": 2}, {}, old))
    await ui.press("ctrl+r")
    await ui.see("1 mismatch")
    await ui.press("ctrl+o")
    await move_to(ui, "$.structuredContent.b")
    await ui.press("i")
    await ui.see("echo ignores $.structuredContent.b")
    await ui.see("≠ echo")
    await ui.press("a")
    await ui.see("Accepted the result of echo")
    assert "≠ echo" not in ui.text()
    [echo] = saved(ui, "smoke")
    assert (echo.ignore, echo.expected["result"]["structuredContent"]["a"]) == (["$.structuredContent.b"], 2)

    await move_to(ui, "This run")
    await ui.press("*")
    await ui.press("g")
    await move_to(ui, "This run")
    await move_to(ui, "b")
    await ui.press("t")
    await ui.see('echo expects $.structuredContent.b type "number"')
    await ui.press("g")
    await move_to(ui, "type")
    await ui.press("d", "down", "enter")
    await until(lambda: not saved(ui, "smoke")[0].expect)


async def test_one_key_on_a_cell_adds_to_the_test_that_has_the_call(launch):
    ui = await launch(SOURCE)
    await call(ui, "echo", rows=[{"name": f"row {n}", "size": n} for n in range(5)])
    await ui.press("4")
    await ui.see("✓ echo", "list")
    await ui.press("T", "enter")
    await ui.see("Skip")
    await ui.press("s", "escape", "down", "ctrl+o")
    await ui.see("5 rows")
    await ui.press("down", "right", "t")
    await ui.see("echo expects $.structuredContent.rows[1].size equals 1")
    assert saved(ui, "echo")[0].expect == [{"path": "$.structuredContent.rows[1].size", "equals": 1}]


async def test_a_watched_collection_reruns_on_each_restart(launch, tmp_path, monkeypatch):
    (source := tmp_path / "server.py").write_text("")
    log = tmp_path / "calls.log"
    ui = await launch(SOURCE, settings={"watch": (str(source),), "env": {"FLOW_LOG": str(log)}})
    expect = [{"path": "$.structuredContent.polls", "equals": 1}]
    await open_collection(ui, SavedCall("poll", CALL_TOOL, "poll", None, {}, expect=expect))
    await ui.press("W")
    await ui.see("smoke: 1 call: 1 passed")
    await ui.press("1")
    source.write_text("changed")
    await until(lambda: len(set(log.read_text().splitlines())) == 2)
    await ui.see("smoke: 1 call: 1 passed")


async def test_the_second_run_asks_before_a_destructive_tool(scripted, open_on):
    scripted.tools[0]["annotations"] = {"destructiveHint": True}
    ui = await open_on(scripted)
    await ui.server.run(Call(CALL_TOOL, "work"))
    await ui.press("4")
    await ui.see("✓ work", "list")
    await ui.press("T", "enter")
    await ui.see("Run it again")
    await ui.press("r")
    await ui.see("Run a destructive tool again?")
    assert len(scripted.got("tools/call")) == 1


async def test_the_capture_viewer_makes_a_test_of_its_calls(launch, tmp_path):
    def line(direction, **frame):
        return json.dumps({"ts": "2026-12-01T10:00:00Z", "dir": direction, "frame": frame}) + "\n"

    lines = [
        line("c2s", id=1, method=CALL_TOOL, params={"name": "create"}),
        line("s2c", id=1, result=text_result("Made ISS-9f3a01bc")),
        line("c2s", id=2, method=CALL_TOOL, params={"name": "get", "arguments": {"id": "ISS-9f3a01bc"}}),
        line("s2c", id=2, result=text_result("fine")),
    ]
    (path := tmp_path / "issues.jsonl").write_text("".join(lines))
    ui = await launch(str(path))
    await ui.press("T", "enter")
    await ui.see("test_issues.coco.json")
    assert saved(ui, "issues")[1].arguments == {"id": "${id}"}
