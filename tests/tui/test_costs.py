"""What a frame and a key cost, counted rather than timed."""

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
