import json
import shlex
import sys
from asyncio import gather

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.store.collections import Collection, SavedCall
from coco_tui.tui.system.external_editor import open_at
from tests.support.history import bytes_on_disk, coco
from tests.support.scripted import text_result, until

SERVER = """import json, sys, traceback
def say(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def work(params):
    print("connecting with password=hunter-two", file=sys.stderr, flush=True)
    print("a stray print", flush=True)
    say(method="notifications/message", params={"level": "warning", "logger": "db", "data": "sluggish"})
    for done in range(1, 301):
        token = params["_meta"]["progressToken"]
        say(method="notifications/progress", params={"progressToken": token, "progress": done, "total": 300})
    return {"fine": "22"}[params["name"]]
for message in map(json.loads, sys.stdin):
    result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {}}
    result["tools"] = [{"name": name, "inputSchema": {"type": "object"}} for name in ("fine", "broken")]
    if message["method"] == "tools/call":
        try:
            result = {"content": [{"type": "text", "text": work(message["params"])}]}
        except KeyError:
            traceback.print_exc()
            result = {"content": [{"type": "text", "text": "it failed"}], "isError": True}
    if "id" in message:
        say(id=message["id"], result=result)
"""


@pytest.fixture
def server(tmp_path):
    path = tmp_path / "my $(server).py"
    path.write_text(SERVER)
    return path


@pytest.fixture
def commands(monkeypatch):
    """What Coco asks the terminal to run, since the pilot has no terminal to hand over."""
    commands = []

    async def run(_app, command):
        commands.append(shlex.split(command))
        return 0

    monkeypatch.setattr("coco_tui.tui.app.CocoApp.run_in_terminal", run)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", "vim")
    return commands


async def test_a_call_that_succeeds_keeps_its_output_and_the_history_finds_it(launch, server):
    ui = await launch("stdio", [sys.executable, str(server)])
    await ui.run("fine", "Output: stderr 1 · stdout noise 1 · log 1 · progress 100")
    await ui.press("4", "/", *"sluggish status:ok", "enter")
    await ui.see("History 1", "list")
    await ui.press("ctrl+o", "r")
    for text in (
        "password=[REDACTED]",
        "a stray print",
        "warning db: sluggish",
        "last 100 lines, up to 300/300",
    ):
        await ui.see(text, "response")
    assert b"hunter-two" not in bytes_on_disk(ui.app.store.database.path)
    ui.app.focus_pane("list")
    await ui.press("/", *"x")
    await ui.see("okx is not a status")


async def test_a_traceback_leads_with_its_error_and_one_key_opens_the_line(launch, server, commands):
    ui = await launch("stdio", [sys.executable, str(server)])
    await ui.run("broken", "at my $(server).py:11 in work")
    assert "KeyError: 'broken'" in ui.text("response").splitlines()[1]
    await ui.press("f4", "4")
    await ui.see("History 1", "list")
    await ui.press("f4")
    await until(lambda: len(commands) == 2)
    assert commands == [["vim", "+11", str(server)]] * 2


async def test_one_key_opens_the_line_where_a_collections_call_crashed(launch, server, commands):
    ui = await launch("stdio", [sys.executable, str(server)])
    calls = [SavedCall(name, CALL_TOOL, name, None, {}) for name in ("fine", "broken")]
    await ui.app.store.write(ui.app.store.collections.put, Collection("smoke", calls))
    await ui.press("4")
    await ui.see("≡ smoke", "list")
    await ui.press("g", "ctrl+r")
    await ui.see("✕ broken")
    await ui.press("enter", "f4", "down", "f4")
    assert await until(lambda: commands) == [["vim", "+11", str(server)]]


async def test_a_failed_start_leads_with_its_error(launch, server, commands):
    server.write_text("import os\ndef load(:\n")
    ui = await launch("stdio", [sys.executable, str(server)], connected=False)
    await ui.see("f4 opens it", "response")
    assert "SyntaxError" in ui.text("response").splitlines()[1]
    await ui.press("f4")
    assert await until(lambda: commands) == [["vim", "+2", str(server)]]


async def test_a_path_is_never_an_option(launch, commands, tmp_path, monkeypatch):
    ui = await launch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDITOR", "code --wait")
    (tmp_path / "-c 'x'").touch()
    await open_at(ui.app, "-c 'x'", 3)
    assert commands == [["code", "--wait", "--goto", f"{tmp_path}/-c 'x':3"]]


def test_the_command_line_leads_with_the_error_and_exports_the_output(server, tmp_path):
    database = tmp_path / "coco.db"
    failed = coco("call", "--db", database, "stdio", "broken", "--", sys.executable, server)
    assert f"an error\n  KeyError: 'broken'\n  at {server}:11 in work\n" in failed.stderr
    [call] = json.loads(coco("history", "--db", database, "--grep", "stray").stdout)
    assert (call["output"]["stdout"], call["output"]["log"]) == ("a stray print", "warning db: sluggish")
    collection = tmp_path / "calls.json"
    collection.write_text(json.dumps({"cocoCollection": 1, "name": "c", "calls": [{"tool": "broken"}]}))
    ran = coco("run", collection, f"stdio:{shlex.join([sys.executable, str(server)])}", "--text").stdout
    assert f"at {server}:11 in work" in ran.partition("stderr:")[0]
    server.write_text("def f(n):\n    return f(n - 1) if n else g()\ndef g():\n    import absent\nf(2)\n")
    lead = coco("tools", "stdio", "--", sys.executable, server).stderr.partition("exited with code 1\n")[2]
    assert lead.startswith(f"  ModuleNotFoundError: No module named 'absent'\n  at {server}:4 in g\n")


async def test_roots_are_asked_for_during_a_call_until_the_answer_stands(weather):
    await weather.run("ask_roots", "asks for roots")
    await weather.press(*"/srv/one", "enter", *"file:///two", "ctrl+g")
    await weather.see("file:///srv/one", "response")
    assert "file:///two" in weather.text("response")
    await weather.press("ctrl+r", "4")
    await weather.see("History 2", "list")
    await weather.see("file:///srv/one", "response")


async def test_roots_outside_a_call_are_given_without_a_dialog(scripted, open_on):
    ui = await open_on(scripted)
    scripted.out.say({"jsonrpc": "2.0", "id": "r", "method": "roots/list"})
    assert (await scripted.first(None)).message["result"] == {"roots": []}
    assert not ui.app.dialogs


async def test_over_http_a_log_message_belongs_to_the_call_whose_stream_carried_it(serve, open_on):
    async def answer(asked):
        await until(lambda: len(scripted.got(CALL_TOOL)) == 2)
        asked.notify("notifications/message", level="info", data=asked.params["name"])
        return text_result("done")

    scripted = await serve("http")
    scripted.on[CALL_TOOL] = answer
    ui = await open_on(scripted)
    outcomes = await gather(*(ui.server.run(Call(CALL_TOOL, name)) for name in "ab"))
    assert [each.output for each in outcomes] == [{"log": "info: a"}, {"log": "info: b"}]
