"""Text is shown as it was written, found as it is shown, and taken as it was typed."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from coco_tui.board.rows import stored_rows
from coco_tui.client import shell_quoting
from tests.support.pty_process import PtyProcess
from tests.support.scripted import text_result, until

STDERR = ["    x = a + b / c", "            ~~^~~", "", "name          qty", "bolt\t3"]
SHOWN = [line.expandtabs() for line in STDERR]
SERVER = f"""if True:
    import json, sys
    for message in map(json.loads, sys.stdin):
        result = {{"protocolVersion": "2025-11-25", "capabilities": {{"tools": {{}}}}, "serverInfo": {{}}}}
        result["tools"] = [{{"name": "boom", "inputSchema": {{"type": "object"}}}}]
        if message["method"] == "tools/call":
            print(*{STDERR!r}, sep="\\n", file=sys.stderr, flush=True)
            result = {{"content": [], "isError": True}}
        if "id" in message:
            print(json.dumps({{"jsonrpc": "2.0", "id": message["id"], "result": result}}), flush=True)
"""
ISSUES = [{"id": f"ISS-{n}", "owner": owner} for n, owner in enumerate(["ana", "bo", "cy", "bob"])]


def block_in(text):
    """The lines from the first of `SHOWN` on, cut to its column."""
    lines = text.splitlines()
    row = next(index for index, line in enumerate(lines) if SHOWN[0] in line)
    return [line[lines[row].index(SHOWN[0]) :].rstrip(" ▕") for line in lines[row : row + len(SHOWN)]]


async def test_stderr_keeps_its_columns_in_the_response_and_the_log(launch):
    ui = await launch("stdio", [sys.executable, "-c", SERVER])
    await ui.press("ctrl+r")
    await ui.see("bolt", "response")
    assert block_in(ui.text("response")) == SHOWN
    await ui.press("ctrl+l", "/", *"kind:stderr")
    await ui.settle()
    assert block_in(ui.text("log")) == SHOWN


async def test_stderr_keeps_its_columns_after_a_crash(launch):
    program = f"import sys; sys.exit({chr(10).join(STDERR)!r})"
    ui = await launch("stdio", [sys.executable, "-c", program], connected=False)
    await ui.see("bolt", "response")
    assert block_in(ui.text("response")) == SHOWN


def test_stderr_keeps_its_columns_in_view():
    records = ({"ts": "2026-12-01T10:00:00Z", "event": "stderr", "meta": {"text": line}} for line in STDERR)
    log = "".join(json.dumps(record) + "\n" for record in records)
    command = [sys.executable, "-m", "coco_tui", "--cli", "view", "-"]
    assert block_in(subprocess.run(command, input=log, capture_output=True, text=True).stdout) == SHOWN


@pytest.mark.parametrize(
    "result",
    [
        {"structuredContent": {"result": ISSUES}, **text_result(json.dumps(ISSUES))},
        {
            "structuredContent": {"result": ISSUES},
            "content": [{"type": "text", "text": json.dumps(issue)} for issue in ISSUES],
        },
        {"structuredContent": {"page": json.dumps(ISSUES)}, "content": []},
    ],
    ids=["repeated whole", "repeated by item", "in a string"],
)
async def test_what_is_drawn_is_found_once(result_ui, result):
    ui = await result_ui(result)
    await ui.press(*(["r"] if result["content"] else []), "/")
    for query in ('"ISS-3"', 'owner: "bo"', 'owner "bo"', "ana", '{id: "ISS-2", owner'):
        await ui.press("ctrl+u", *query)
        await ui.settle()
        assert ui.text("response").endswith(" 1 of 1"), query
        assert any(span[1] == "match" for span in ui.app.rows.line(ui.app.rows.cursor)), query


async def test_a_wrapped_string_is_shown_and_found_once(result_ui):
    ui = await result_ui({"structuredContent": {"content": "a needle"}, **text_result("a needle")})
    await ui.press("/", *"needle")
    await ui.see("1 of 1", "response")
    assert (ui.app.rows.count, ui.app.rows.node.path) == (1, ("structuredContent", "content"))


async def test_text_that_differs_from_the_structured_result_stays(result_ui):
    ui = await result_ui({"structuredContent": {"result": [1]}, **text_result("[2]")})
    assert "text JSON" in ui.text("response")


def test_the_terminal_is_asked_to_send_text_as_text():
    with PtyProcess("-m", "coco_tui", "--demo") as coco:
        coco.see("Daily forecast")
        assert b"\x1b[>1u" in coco.output
        coco.send("\r今天天气很好")
        coco.see("今天天气很好")
        coco.send("\x1b[200~caf\udce9!\x1b[201~")
        coco.see("caf\ufffd!")


@pytest.mark.parametrize(
    ("title", "keys"),
    [
        ("History", ["/"]),
        ("Open, focus", ["/"]),
        ("Send raw", ["ctrl+t"]),
        ("Send raw", []),
        ("Export the wire log", []),
        ("Import a collection", []),
        ("Edit the server", []),
        ("Switch between the form", []),
    ],
)
async def test_a_pasted_lone_surrogate_is_no_fault(scripted, open_on, title, keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ui = await open_on(scripted)
    await ui.run("work", "done")
    await ui.command(title)
    await ui.press(*keys)
    assert ui.app.rows.is_typing
    await ui.paste("a\ud800")
    await ui.press("enter" if ui.app.dialogs else "ctrl+r")
    await ui.server.stop()
    await until(lambda: not ui.app.is_working)
    assert not ui.app.faults, ui.app.faults[0]


def test_a_lone_surrogate_can_be_copied_in_a_command():
    assert not shell_quoting.is_too_long("\ud800")
    line = shell_quoting.line(["printf", "%s", "a\ud800"])
    assert subprocess.run(["sh", "-c", line], capture_output=True).stdout == b"a\\ud800"


async def test_the_board_names_servers_as_the_sidebar_does(serve, open_on):
    first, second = await serve("http"), await serve("http")
    ui = await open_on(first)
    other = await ui.app.manager.save(replace(second.spec(), name=""))
    await other.start()
    await other.stored()
    labels = [server.label for server in ui.app.manager.servers]
    assert [row.label for row in stored_rows(ui.app.manager.store)] == labels
    assert len(set(labels)) == 2
    await ui.press("B", "ctrl+r")
    await ui.see("Checked 2 servers")
    assert all(label in ui.text("request") for label in labels)
