"""Whole screens as SVG, in `snapshots/`. After a wanted change: `pytest --snapshot-update`, then look."""

import json
import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from syrupy.extensions.image import SVGImageSnapshotExtension

from coco_tui.config.server_spec import ServerSpec
from coco_tui.tui.demo import DEMO
from coco_tui.tui.toolkit.lines import lay_out
from tests.support.mock import mock_command
from tests.support.scripted import text_result, until

SMALL, LARGE = (80, 24), (120, 40)
CLOCK = re.compile(r"\d\d:\d\d(:\d\d)?(\.\d{3})?")
DURATION = re.compile(r"\d[\d.]* ms|\d+\.\d s")


class Pictures(SVGImageSnapshotExtension):
    @classmethod
    def dirname(cls, *, test_location):
        return str(Path(__file__).resolve().parents[2] / "snapshots")


def timeless(text):
    return DURATION.sub("5.0 ms", CLOCK.sub(lambda match: "10:00:00.000"[: len(match[0])], text))


@pytest.fixture
def looks_as_accepted(snapshot, monkeypatch):
    def lay_out_timeless(line, width, mask, fill):
        return lay_out(line, width, lambda text: timeless(mask(text)), fill)

    monkeypatch.setattr("coco_tui.tui.toolkit.widgets.line_widget.lay_out", lay_out_timeless)
    # The width of a duration decides how much of a response's title fits, and how the log pads it.
    for module in ("coco_tui.tui.response.pane", "coco_tui.wire.summary"):
        monkeypatch.setattr(f"{module}.format_duration", lambda _seconds: "5.0 ms")

    async def check(ui):
        await until(lambda: not ui.app.is_working or ui.app.dialogs)
        ui.app.message = None
        ui.app.repaint()
        await ui.settle()
        picture = ui.app.export_screenshot()
        assert picture == snapshot(extension_class=Pictures)

    return check


@pytest.fixture
def demo(launch, monkeypatch):
    """Opens the demo with all of the mock server's tools, since some screens need a failure or a question."""
    monkeypatch.setattr("coco_tui.tui.start.DEMO", replace(DEMO, command=tuple(mock_command())))

    async def start(size, **options):
        ui = await launch(size=size, **(options or {"demo": True}))
        # The lists load side by side, so the log's order differs from run to run.
        ui.app.navigator.layout.is_log_open = False
        return ui

    return start


async def test_first_launch(launch, looks_as_accepted):
    await looks_as_accepted(await launch(size=SMALL))


@pytest.mark.parametrize(("size", "theme"), [(SMALL, "dark"), (LARGE, "light")], ids=["small", "large-light"])
async def test_a_call(demo, looks_as_accepted, size, theme):
    ui = await demo(size)
    ui.app.theme = f"coco-{theme}"
    await ui.press("enter", *"Oslo", "ctrl+r")
    await ui.see('city "Oslo"')
    await looks_as_accepted(ui)


async def test_a_nested_form_with_a_mistake(demo, looks_as_accepted):
    ui = await demo(LARGE)
    await ui.select("plan_trip")
    await ui.press("enter", *"Fjords", "ctrl+r")
    await ui.see("Not sent")
    await looks_as_accepted(ui)


async def test_a_question_from_the_server(demo, looks_as_accepted):
    ui = await demo(SMALL)
    await ui.run("ask_form", "weather asks")
    await until(lambda: ui.app.running[0].is_slow)
    await looks_as_accepted(ui)


async def test_the_history(demo, looks_as_accepted):
    ui = await demo(SMALL)
    await ui.run("alerts", "coast")
    await ui.run("rpc_error", "code -32603")
    await ui.press("4")
    await looks_as_accepted(ui)


async def test_a_changed_contract(demo, looks_as_accepted, tmp_path):
    version = tmp_path / "version"
    version.write_text("v1")
    ui = await demo(
        LARGE, source="stdio", words=["sh", "-c", '"$@" --schema $(cat "$0")', str(version), *mock_command()]
    )
    version.write_text("v2")
    await ui.press("C")
    await ui.see("2 breaking", "banner")
    await ui.press("b")
    await looks_as_accepted(ui)


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
async def test_a_narrowed_and_sorted_table(demo, looks_as_accepted, size):
    ui = await demo(size)
    await ui.select("stations")
    await ui.press("enter", "ctrl+u", *"60", "ctrl+r", "ctrl+o")
    await ui.see("60 rows")
    await ui.press("l", "=", "l", "S", "j", "enter")
    await looks_as_accepted(ui)


async def test_the_query_line(demo, looks_as_accepted):
    ui = await demo(SMALL)
    await ui.run("stations", "5 rows")
    await ui.press("ctrl+o", "$", "tab", "tab", "down")
    await looks_as_accepted(ui)


async def test_a_wide_screen(demo, looks_as_accepted):
    ui = await demo((200, 50))
    ui.app.theme = "nord"
    await ui.press("enter", *"Oslo", "ctrl+r")
    await ui.see('city "Oslo"')
    await looks_as_accepted(ui)


@pytest.mark.parametrize(
    "keys",
    [["i"], ["2"], ["3"], ["ctrl+p", *"export"], ["ctrl+p", *"choose a theme", "enter", *"dra"], ["?"]],
    ids=["schema", "resources", "prompts", "palette", "themes", "help"],
)
async def test_a_screen(demo, looks_as_accepted, keys):
    ui = await demo(SMALL)
    await ui.press(*keys)
    await looks_as_accepted(ui)


async def test_the_server_overview(launch, looks_as_accepted, monkeypatch):
    # The page shows the command, which must not name this machine's Python.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    ui = await launch("stdio", ["python", "-m", "coco_mock", "--demo"], size=SMALL)
    await ui.press("5")
    await looks_as_accepted(ui)


async def test_the_sign_in_settings(launch, looks_as_accepted):
    ui = await launch(size=LARGE)
    await ui.press("ctrl+n", *"https://example.com/mcp", *["down"] * 5, "enter", "down", "down")
    await looks_as_accepted(ui)


async def test_all_seven_tabs_on_a_small_screen(launch, looks_as_accepted):
    words = mock_command("--skills", "--events")
    ui = await launch("stdio", words, size=SMALL, settings={"protocol": "modern"})
    await ui.press("6")
    await ui.see("7 Events", "tabs")
    await looks_as_accepted(ui)


async def test_the_log_drawer(demo, looks_as_accepted):
    ui = await demo(LARGE)
    await ui.command("Clear the log")
    await ui.press("down", "enter")
    await ui.run("rpc_error", "code -32603")
    await ui.press("ctrl+l", "end", "enter")
    await looks_as_accepted(ui)


async def test_the_capture_viewer(launch, looks_as_accepted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = [
        ("c2s", {"id": 1, "method": "tools/call", "params": {"name": "add", "arguments": {"a": 1, "b": 2}}}),
        ("s2c", {"id": 1, "result": {"content": [{"type": "text", "text": "3"}]}}),
        ("c2s", {"id": 2, "method": "tools/call", "params": {"name": "subtract"}}),
        ("s2c", {"id": 2, "error": {"code": -32602, "message": "unknown tool"}}),
    ]
    records = (
        {"ts": "2026-12-01T10:00:00Z", "dir": way, "transport": "stdio", "frame": {"jsonrpc": "2.0", **frame}}
        for way, frame in frames
    )
    Path("session.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    ui = await launch("session.jsonl", size=LARGE)
    await ui.see("unknown tool")
    await ui.press("home", "enter")
    await looks_as_accepted(ui)


async def test_the_board(launch, looks_as_accepted):
    ui = await launch(size=SMALL)
    for name in ("billing", "tracker"):
        await ui.app.manager.save(ServerSpec(name=name, command=(f"no-such-{name}",)))
    await ui.press("B", "ctrl+r")
    await ui.see("2 failing")
    await looks_as_accepted(ui)


TRACEBACK = """Traceback (most recent call last):
  File "/srv/tracker/server.py", line 108, in velocity
    return 66 / weeks
ZeroDivisionError: division by zero
"""


async def test_a_call_that_crashed(result_ui, looks_as_accepted):
    ui = await result_ui(text_result(TRACEBACK) | {"isError": True}, size=SMALL)
    await ui.see("f4 opens it")
    await looks_as_accepted(ui)


async def test_a_failed_start(launch, looks_as_accepted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("crash.txt").write_text(TRACEBACK)
    ui = await launch("stdio", ["sh", "-c", "read _; cat crash.txt >&2; exit 1"], size=SMALL, connected=False)
    await ui.see("f4 opens it")
    await looks_as_accepted(ui)
