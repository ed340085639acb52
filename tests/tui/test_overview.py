from dataclasses import replace

from coco_tui.config.server_spec import ServerSpec
from coco_tui.store.store import Store


def save(*specs):
    store = Store(None)
    for spec in specs:
        store.servers.save(spec)
    store.close()


async def test_the_board_contacts_nothing_until_asked_and_remembers(scripted, launch):
    save(replace(scripted.spec(), name="fine"), ServerSpec(name="gone", command=("no-such-program",)))
    ui = await launch(size=(80, 24))
    await ui.press("B")
    assert ui.text("request").count("unchecked") == 2
    assert scripted.got("initialize") == []
    await ui.press("ctrl+r")
    await ui.see("Checked 2 servers: 1 failing")
    assert scripted.got("tools/call") == []
    await ui.quit()

    ui = await launch(size=(80, 24))
    await ui.press("B", "down")
    assert "● fine" in ui.text("request")
    await ui.see("no-such-program", "response")
    assert len(scripted.got("initialize")) == 1


async def test_a_check_shows_a_breaking_change_and_enter_leads_to_the_server(scripted, launch):
    save(replace(scripted.spec(), name="fine"))
    ui = await launch()
    await ui.press("B", "R")
    await ui.see("Checked 1 server")
    scripted.tools = []
    await ui.press("R")
    await ui.see("1 breaking", "request")
    await ui.press("enter")
    assert (ui.server.name, ui.focus) == ("fine", "list")


async def test_a_hanging_server_delays_no_other_row_and_can_be_cancelled(serve, launch):
    hanging, fine = await serve(), await serve()
    hanging.on["initialize"] = lambda asked: None
    save(replace(hanging.spec(), name="hanging"), replace(fine.spec(), name="fine"))
    ui = await launch()
    await ui.press("B", "ctrl+r")
    await ui.see("● fine", "request")
    assert "◌ hanging" in ui.text("request")
    await ui.press("ctrl+c")
    await ui.see("○ hanging", "request")
    await ui.press("escape")
    assert ui.focus == "servers"
