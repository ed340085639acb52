"""What a frame and a key cost, counted rather than timed."""

from coco_tui.tui.log_drawer import branch
from tests.support.mock import mock_command
from tests.support.pty_process import PtyProcess


async def test_no_work_adds_a_widget(scripted, open_on):
    scripted.tools = [{"name": f"tool_{n}", "inputSchema": {"type": "object"}} for n in range(2000)]
    ui = await open_on(scripted)
    widgets = list(ui.app.query("*"))
    await ui.run("tool_1999", "done")
    await ui.press("4", "5", "?", "escape", "ctrl+p", "escape", "B", "ctrl+n")
    assert list(ui.app.query("*")) == widgets
    assert len(widgets) < 12


async def test_a_message_in_the_log_is_parsed_only_to_unfold_it(scripted, open_on, monkeypatch):
    parsed, parse = [], branch.value_of
    monkeypatch.setattr(branch, "value_of", lambda frame: parsed.append(frame) or parse(frame))
    ui = await open_on(scripted)
    await ui.run("work", "done")
    await ui.press("ctrl+l", "z", "k", "j", "ctrl+p", "escape", "?", "escape")
    assert "← result" in ui.cursor_line()
    assert parsed == []
    await ui.press("enter")
    await ui.see('jsonrpc "2.0"', "log")
    await ui.press("j", "k")
    assert len(parsed) == 1


def test_an_arrow_key_writes_little():
    truecolour = {"COLORTERM": "truecolor"}
    arguments = ("-m", "coco_tui", "stdio", "--", *mock_command())
    with PtyProcess(*arguments, columns=120, rows=40, environment=truecolour) as coco:
        coco.see("First connect")
        coco.send("\rOslo\x12")
        coco.see('city "Oslo"')
        coco.send("\x0fr")
        coco.see('▌  city "Oslo"')
        coco.send("j")
        coco.see('▌  units "celsius"')
        before = len(coco.output)
        for key, line in [("k", '▌  city "Oslo"'), ("j", '▌  units "celsius"')] * 10:
            coco.send(key)
            coco.see(line)
        assert (len(coco.output) - before) / 20 < 1200
