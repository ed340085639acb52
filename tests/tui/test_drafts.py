"""What was typed into a form comes back at the next launch."""

import pytest

from coco_tui.util import paths
from tests.support.mock import mock_command
from tests.support.pty_process import PtyProcess

TEXT = {"type": "string"}
LOGIN = {"user": TEXT, "password": TEXT, "pin": TEXT | {"writeOnly": True}}


def stored_bytes():
    return b"".join(path.read_bytes() for path in paths.data_dir().glob("coco.db*"))


async def relaunch(ui, scripted, open_on):
    await ui.quit()
    again = await open_on(scripted)
    await again.press("enter")
    return again


async def test_each_tool_gets_its_own_draft_back_even_half_typed(tool_ui, scripted, open_on):
    ui = await tool_ui(note=TEXT, n={"type": "number"})
    await ui.press(*"mine", "tab", *"1e", "escape", "down", "enter", *"other")
    ui = await relaunch(ui, scripted, open_on)
    await ui.press("escape", "up", "enter", "tab", "3", "ctrl+r")
    assert (await scripted.first("tools/call")).params["arguments"] == {"note": "mine", "n": 1000}
    await ui.press("escape", "down")
    assert "other" in ui.text("request")


async def test_a_cleared_form_stays_clear(tool_ui, scripted, open_on):
    ui = await tool_ui(note=TEXT)
    await ui.type("mine")
    ui = await relaunch(ui, scripted, open_on)
    await ui.press("ctrl+u")
    ui = await relaunch(ui, scripted, open_on)
    assert "mine" not in ui.text("request")


async def test_a_draft_stays_with_its_server_and_goes_with_it(tool_ui, scripted, serve, open_on):
    ui = await tool_ui(note=TEXT)
    await ui.type("unmistakable")
    await ui.quit()
    other = await serve()
    other.tools = scripted.tools
    ui = await open_on(other)
    assert "unmistakable" not in ui.text("request")
    assert b"unmistakable" in stored_bytes()
    await ui.app.manager.delete(ui.app.manager.servers[0])
    assert b"unmistakable" not in stored_bytes()


async def test_an_untouched_form_keeps_what_another_coco_stored(tool_ui, scripted, open_on):
    first, second = await tool_ui(note=TEXT), await open_on(scripted)
    await first.type("mine")
    await first.quit()
    assert "mine" in (await relaunch(second, scripted, open_on)).text("request")


@pytest.mark.parametrize(
    "keys",
    [
        [*"ana", "tab", *"hunter2", "tab", *"zebra"],
        ["ctrl+t", *'{"user": "ana", "pin": "zebra", "password": "hunter2"}'],
        ["ctrl+t", *'{"user": "ana", "pin": "zebra", "password": "hunter2'],
    ],
    ids=["form", "raw", "broken"],
)
async def test_secrets_stay_out_of_the_database_and_their_masks_are_not_sent(
    tool_ui, scripted, open_on, keys
):
    ui = await tool_ui(**LOGIN)
    await ui.press(*keys)
    ui = await relaunch(ui, scripted, open_on)
    assert "ana" in ui.text("request")
    assert b"hunter2" not in stored_bytes()
    assert b"zebra" not in stored_bytes()
    await ui.press("ctrl+r")
    await ui.see(" not JSON" if keys[-1] == "2" else "Not sent", "footer")
    assert not scripted.got("tools/call")


async def test_send_raw_gets_its_draft_back(scripted, open_on):
    ui = await open_on(scripted)
    await ui.command("Send raw")
    await ui.press(*"my/method", "tab", *'{"password": "hunter2"}')
    ui = await relaunch(ui, scripted, open_on)
    await ui.command("Send raw")
    assert "my/method" in ui.cursor_line()
    assert b"hunter2" not in stored_bytes()
    await ui.press("ctrl+r")
    await ui.see("Not sent", "footer")


@pytest.mark.parametrize("ending", ["quit", "hang-up"])
def test_a_draft_outlives_the_process(ending):
    command = ("-m", "coco_tui", "stdio", "--", *mock_command())
    with PtyProcess(*command) as coco:
        coco.see("Daily forecast")
        coco.send("\rTromso")
        coco.see("Tromso")
        coco.send("\x11") if ending == "quit" else coco.hang_up()
        coco.exit_code()
    with PtyProcess(*command) as coco:
        coco.see("Tromso")
