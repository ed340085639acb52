import json
from dataclasses import replace

import pytest

from coco_tui.store.store import Store

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
WELCOME = {
    "protocolVersion": "2025-11-25",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "s", "version": "1"},
}


def line(direction, millisecond, **frame):
    stamp = f"2026-12-01T10:00:00.{millisecond:03}000Z"
    record = {"ts": stamp, "dir": direction, "transport": "stdio", "frame": {"jsonrpc": "2.0", **frame}}
    return json.dumps(record) + "\n"


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "capture.jsonl"
    lines = [
        line("c2s", 0, id=1, method="initialize", params=HELLO),
        line("s2c", 4, id=1, result=WELCOME),
        line("c2s", 5, method="notifications/initialized"),
        line("c2s", 10, id=2, method="tools/call", params={"name": "work", "arguments": {"days": 41}}),
        line("c2s", 11, id=3, method="tools/call", params={"name": "other"}),
        line("s2c", 20, id=3, error={"code": -32602, "message": "unknown tool"}),
        line("s2c", 40, id=2, result={"content": []}),
        line("s2c", 41, id=99, result={}),
    ]
    path.write_text("".join(lines))
    return path


async def test_keys_jump_between_the_halves_and_to_errors(capture, launch):
    ui = await launch(str(capture), size=(80, 24))
    await ui.press("down", "down", "down", "p")
    assert "#2     30 ms" in ui.cursor_line()
    await ui.press("g", "x")
    await ui.see("line 6", "request")
    await ui.press("x")
    await ui.see("line 8", "request")


async def test_a_finding_leads_to_its_line(capture, launch):
    ui = await launch(str(capture))
    await ui.press("3")
    await ui.see("id 99", "request")
    await ui.press("enter")
    assert "#99" in ui.cursor_line()


async def test_stats_count_each_tool_and_draw_its_latencies(capture, launch):
    ui = await launch(str(capture))
    await ui.press("2", "/", *"tools/call", "enter")
    await ui.see("max 30 ms", "response")
    assert ui.cursor_line().split()[1:3] == ["2", "1"]
    assert ui.text("response").count("█ 1") == 2


async def test_a_growing_file_is_followed_past_a_torn_line(capture, launch):
    ui = await launch(str(capture))
    late = line("c2s", 50, id=4, method="late/arrival")
    with capture.open("a", buffering=1) as file:
        file.write(late[:30])
        file.flush()
        await ui.see("the last line is cut short")
        file.write(late[30:])
    await ui.see("late/arrival")
    assert "cut short" not in ui.text()


async def test_a_replaced_file_is_read_afresh(capture, launch):
    ui = await launch(str(capture))
    capture.unlink()
    capture.write_text(line("c2s", 0, id=1, method="fresh/start"))
    await ui.see("fresh/start")
    assert "initialize " not in ui.text("request").replace("not-initialize", "")


async def test_a_captured_call_loads_into_a_saved_server_unsent(capture, scripted, launch):
    schema = {"type": "object", "properties": {"days": {"type": "integer"}}}
    scripted.tools = [{"name": "work", "inputSchema": schema}]
    store = Store(None)
    store.servers.save(replace(scripted.spec(), name="mine"))
    store.close()
    ui = await launch(str(capture))
    await ui.press("G", "up", "o", "enter")
    await ui.see("days  [41", "request")
    assert scripted.got("tools/call") == []
    await ui.press("escape", "F")
    await ui.see("capture.jsonl", "tabs")
