"""One key destroys nothing, accepts nothing unseen and loses nothing."""

import asyncio
import json

import pytest

from coco_tui.collections import file_format
from coco_tui.tui.app import CocoApp
from coco_tui.tui.toolkit import keys, typeahead_guard
from coco_tui.util import paths
from tests.support.scripted import text_result, until

WIPE = {
    "name": "wipe",
    "inputSchema": {"type": "object", "properties": {"table": {"type": "string"}}},
    "annotations": {"destructiveHint": True},
}
QUESTION = "Run a destructive tool again?"


def ask(server, request_id, message):
    params = {"message": message, "requestedSchema": {"type": "object", "properties": {}}}
    server.out.say({"jsonrpc": "2.0", "id": request_id, "method": "elicitation/create", "params": params})


def answers(server):
    return {seen.id: seen.message["result"]["action"] for seen in server.seen if "result" in seen.message}


@pytest.fixture
def slow_eyes(monkeypatch):
    monkeypatch.setattr(typeahead_guard, "_REACTION_SECONDS", 3600)


@pytest.fixture
async def wiped(scripted, open_on):
    scripted.tools = [WIPE]
    ui = await open_on(scripted)
    await ui.press("enter", *"users", "ctrl+r")
    await ui.see("done", "response")
    await ui.press("escape")
    return ui


async def test_a_second_press_of_run_accepts_nothing(scripted, open_on):
    scripted.on["tools/call"] = lambda asked: ask(scripted, "q", "Really delete all rows?")
    ui = await open_on(scripted)
    await ui.press("ctrl+r")
    await ui.see("Really delete all rows?", "dialog")
    await ui.press("ctrl+r", "f5", "f6", "ctrl+g", "enter", "ctrl+x")
    assert await until(lambda: answers(scripted)) == {"q": "decline"}


@pytest.mark.parametrize(
    "chosen", [{"run": ["ctrl+s"]}, {"submit": ["ctrl+r"]}, {"run": ["ctrl+r"], "submit": ["ctrl+r"]}]
)
def test_no_choice_of_keys_makes_one_key_both_run_and_accept(chosen):
    keys.remap(chosen)
    run, submit = set(keys.keys_of("run")), set(keys.keys_of("submit"))
    keys.remap({})
    assert run
    assert submit
    assert run.isdisjoint(submit)


async def test_a_repeated_accept_does_not_take_the_next_question(scripted, open_on, slow_eyes):
    ui = await open_on(scripted)
    ask(scripted, "a", "First?")
    ask(scripted, "b", "Second?")
    await ui.see("1 more waiting", "dialog")
    await ui.press("ctrl+s", "ctrl+s", "ctrl+s")
    await ui.see("Second?", "dialog")
    await ui.press("ctrl+x")
    await until(lambda: len(answers(scripted)) == 2)
    assert answers(scripted) == {"a": "accept", "b": "decline"}


async def test_a_key_meant_to_save_the_settings_accepts_no_question(scripted, open_on, slow_eyes):
    ui = await open_on(scripted)
    await ui.press("e", "x")
    ask(scripted, "q", "Sure?")
    await ui.see("Sure?", "dialog")
    await ui.press("ctrl+s", "ctrl+x")
    assert await until(lambda: answers(scripted)) == {"q": "decline"}


@pytest.mark.parametrize("way", [["."], ["5", "f6"], ["4", "ctrl+r"]])
async def test_a_one_key_rerun_of_a_destructive_tool_asks(wiped, scripted, way):
    for key in way:
        await wiped.press(key)
        await until(lambda: not wiped.app.is_working)
    await wiped.see('wipe {"table":"users"}', "dialog")
    await wiped.press(way[-1], "enter")
    assert (wiped.app.dialogs, wiped.app.running, len(scripted.got("tools/call"))) == ([], [], 1)
    await wiped.press(way[-1], "down", "enter")
    await until(lambda: len(scripted.got("tools/call")) == 2)


async def test_a_tool_that_became_destructive_while_offline_asks(scripted, open_on):
    ui = await open_on(scripted)
    await ui.run("work", "done")
    await ui.server.stop()
    scripted.tools = [WIPE | {"name": "work"}]
    await ui.press("f6")
    await ui.see(QUESTION)
    assert len(scripted.got("tools/call")) == 1


async def test_a_tool_whose_hints_cannot_be_read_asks(wiped, scripted):
    scripted.on["tools/list"] = lambda asked: asked.refuse(-32603)
    await wiped.server.load_lists()
    await wiped.press("4")
    await wiped.see("tools/call", "request")
    await wiped.press("ctrl+r")
    await wiped.see("could not be read", "dialog")


async def test_a_rerun_says_that_it_used_the_old_arguments(tool_ui, scripted):
    ui = await tool_ui(note={"type": "string"})
    await ui.press(*"old", "ctrl+r")
    await ui.see("─ Response ✓", "response")
    await ui.press(*"er", "f6")
    await ui.see("The same result", "response")
    assert "Rerun of old arguments" in ui.text("response")
    assert scripted.got("tools/call")[1].params["arguments"] == {"note": "old"}
    scripted.on["tools/call"] = lambda asked: text_result("again")
    await ui.press("backspace", "backspace", "f6")
    await ui.see("again", "response")
    assert "─ Response ✓" in ui.text("response")


@pytest.fixture
def editor(monkeypatch):
    """Sets the editor's shell script. The pilot has no terminal to hand over, so it just runs."""

    async def run(_app, command):
        return await (await asyncio.create_subprocess_shell(command)).wait()

    monkeypatch.setattr(CocoApp, "run_in_terminal", run)
    return lambda script: monkeypatch.setenv("VISUAL", f"sh -c '{script}'")


@pytest.mark.parametrize("answer", [["y"], ["escape", "ctrl+z"]])
async def test_an_edit_is_offered_when_the_editor_fails_after_saving(tool_ui, editor, answer):
    editor('echo "{\\"note\\": \\"long work\\"}" > "$0"; exit 1')
    ui = await tool_ui(note={"type": "string"})
    await ui.press("ctrl+x")
    await ui.see("Use the edit?")
    await ui.press(*answer)
    assert "note  [long work" in ui.cursor_line()


async def test_an_editor_that_fails_without_saving_offers_nothing(tool_ui, editor):
    editor("exit 1")
    ui = await tool_ui(note={"type": "string"})
    await ui.press("ctrl+x")
    await ui.see("exited with code 1", "footer")
    assert not ui.app.dialogs


async def test_an_edit_that_cannot_be_read_stays_in_its_file(tool_ui, editor, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    editor('printf "caf\\351" > "$0"')
    ui = await tool_ui(note={"type": "string"})
    await ui.press("ctrl+x")
    await until(lambda: not ui.app.is_working)
    assert [path.read_bytes() for path in tmp_path.glob("coco-*/arguments.json")] == [b"caf\xe9"]


@pytest.mark.parametrize("form", ["Settings", "Roots"])
async def test_quitting_with_unsaved_settings_asks(scripted, open_on, monkeypatch, form):
    ui = await open_on(scripted)
    exits = []
    monkeypatch.setattr(ui.app, "exit", lambda: exits.append(True))
    await ui.press("5")
    await ui.select(form)
    await ui.press("enter", "x", "ctrl+q", "ctrl+q")
    assert (len(ui.app.dialogs), exits) == (1, [])
    assert "Quit without saving?" in ui.text("dialog")
    await ui.press("y")
    assert exits == [True]


async def test_the_form_for_any_uri_stays_through_a_restart(scripted, open_on):
    scripted.capabilities |= {"resources": {}}
    scripted.on["resources/list"] = lambda asked: {"resources": [{"name": "a", "uri": "a://a"}]}
    scripted.on["resources/templates/list"] = lambda asked: {"resourceTemplates": []}
    ui = await open_on(scripted)
    await ui.press("2", "G", "enter", *"b://")
    await ui.server.start()
    await ui.type("b")
    assert "b://b" in ui.cursor_line()


async def test_the_focus_stays_in_its_field_through_a_failed_restart(scripted, open_on, tmp_path):
    source = tmp_path / "server.py"
    source.write_text("one")
    scripted.tools = [WIPE]
    ui = await open_on(scripted, settings={"watch": (str(tmp_path),)})
    await ui.press("enter", *"us")
    working = dict(scripted.on)
    scripted.on["initialize"] = scripted.on["server/discover"] = lambda asked: asked.out.close()
    source.write_text("broken")
    await ui.see("The next change to its files", "response")
    await ui.type("e")
    scripted.on.update(working)
    source.write_text("mended")
    await until(lambda: ui.server.is_connected)
    await ui.type("rs")
    assert "table  [users" in ui.cursor_line()


async def test_an_unset_variable_fails_only_its_own_call_of_a_collection(scripted, open_on):
    ui = await open_on(scripted)
    calls = [{"tool": "work", "arguments": {"a": "${COCO_UNSET}"}, "name": "one"}, {"tool": "work"}]
    path = paths.data_dir() / "set.json"
    path.write_text(json.dumps({"cocoCollection": 1, "name": "set", "calls": calls}))
    ui.app.manager.store.collections.put(file_format.read(path), replace=True)
    await ui.press("4")
    await ui.see("≡ set", "list")
    await ui.press("ctrl+r")
    await ui.see("1 failed", "request")
    assert len(scripted.got("tools/call")) == 1


async def test_a_collection_with_a_destructive_tool_asks(wiped, scripted):
    await wiped.press("4")
    await wiped.see("tools/call", "request")
    await wiped.press("a", *"nightly", "enter", "enter")
    await wiped.see("≡ nightly", "list")
    await wiped.press("g", "ctrl+r")
    await wiped.see(QUESTION)
    assert len(scripted.got("tools/call")) == 1
    await wiped.press("y")
    await until(lambda: len(scripted.got("tools/call")) == 2)
