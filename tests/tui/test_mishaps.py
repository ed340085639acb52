"""Keys that land in the wrong place, and changes under the user's hands, cost nothing."""

import sys
from dataclasses import replace

from coco_tui.store.store import Store
from tests.support.scripted import until


def tool(name, description="", **properties):
    return {
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties},
    }


async def relist(ui, scripted, *tools):
    scripted.tools = list(tools)
    await ui.server.load_lists()
    await ui.settle()


async def arguments_sent(ui, scripted):
    await ui.press("ctrl+r")
    return (await scripted.first("tools/call")).params


async def test_typing_on_a_list_or_an_object_fills_its_first_field(tool_ui, scripted):
    inner = {"type": "object", "properties": {"name": {"type": "string"}}}
    ui = await tool_ui(days={"type": "array", "items": {"type": "string"}}, owner=inner)
    await ui.press(*"sunday", "down", "down", *"andy")
    assert (await arguments_sent(ui, scripted))["arguments"] == {
        "days": ["sunday"],
        "owner": {"name": "andy"},
    }


async def test_a_word_typed_at_a_list_deletes_nothing(scripted, open_on):
    ui = await open_on(scripted)
    await ui.type("study")
    await ui.see("That looked like typing")
    assert len(ui.app.manager.store.servers.all()) == 1


async def test_typing_goes_nowhere_once_the_server_has_died(tool_ui, scripted):
    ui = await tool_ui(note={"type": "string"})
    await ui.type("on ")
    scripted.out.close()
    await until(lambda: ui.server.is_offline)
    await ui.type("sdy")
    assert (ui.focus, ui.app.dialogs) == ("list", [])


async def test_a_tool_that_vanishes_does_not_hand_over_to_its_neighbour(scripted, open_on):
    path = {"type": "string"}
    scripted.tools = [tool("read", path=path), tool("delete", path=path)]
    ui = await open_on(scripted)
    await ui.press("enter", *"/a")
    await relist(ui, scripted, tool("delete", path=path))
    await ui.see("no longer lists this", "request")
    await ui.type("/b")
    sent = await arguments_sent(ui, scripted)
    assert (sent["name"], sent["arguments"]) == ("read", {"path": "/a/b"})


async def test_half_typed_text_outlasts_a_changed_schema(scripted, open_on):
    scripted.tools = [tool("work", n={"type": "number"})]
    ui = await open_on(scripted)
    await ui.press("enter", *"1e")
    await relist(ui, scripted, tool("work", n={"type": "number", "maximum": 5000}))
    await ui.see("5000", "request")
    await ui.type("3")
    assert (await arguments_sent(ui, scripted))["arguments"] == {"n": 1000}


async def test_a_draft_that_a_loaded_call_replaced_comes_back(tool_ui):
    ui = await tool_ui(note={"type": "string"})
    await ui.press(*"old", "ctrl+r")
    await ui.see("─ Response ✓", "response")
    await ui.type(" draft")
    await ui.see("Earlier response", "response")
    await ui.press("escape", "4")
    await ui.see("tools/call", "request")
    await ui.press("o")
    assert "draft" not in ui.text("request")
    await ui.press("ctrl+z")
    assert "old draft" in ui.text("request")


async def test_applying_one_setting_stores_no_other(scripted, launch):
    scripted.capabilities |= {"logging": {}}
    scripted.on["logging/setLevel"] = lambda asked: {}
    other = Store(None)
    saved = other.servers.save(replace(scripted.spec(), name="mine"))
    ui = await launch("server:mine", settings={"timeout": 2.0})
    other.servers.save(replace(saved.stored_spec, name="theirs"), saved)
    await ui.press("5")
    await ui.select("Log level")
    await ui.press("enter", *"alert", "ctrl+r")
    await ui.see("applied and saved")
    stored = other.servers.get(saved.id).stored_spec
    other.close()
    assert (stored.name, stored.log_level, stored.timeout) == ("theirs", "alert", saved.stored_spec.timeout)


async def test_the_sidebar_follows_what_another_coco_did(scripted, launch):
    other = Store(None)
    kept, gone = (other.servers.save(replace(scripted.spec(), name=name)) for name in ("kept", "gone"))
    ui = await launch()
    other.servers.save(replace(kept.stored_spec, name="renamed"), kept)
    other.servers.delete(gone)
    other.close()
    await ui.press("s")
    await ui.see("renamed", "servers")
    assert "gone" not in ui.text("servers")


async def test_the_first_launch_takes_a_command_line_at_once_and_edits_can_be_discarded(launch):
    ui = await launch()
    await ui.type("python server.py")
    assert "python server.py" in ui.cursor_line()
    await ui.press("ctrl+x", "y")
    await ui.lose("python server.py")


async def test_the_end_of_a_long_traceback_is_in_view(launch):
    program = (
        "def f(n): return f(n - 1) if n % 2 else g(n)\ndef g(n): return f(n - 1) if n else {}['cause']\nf(9)"
    )
    ui = await launch("stdio", [sys.executable, "-c", program], size=(80, 24), connected=False)
    await ui.see("KeyError: 'cause'", "response")
    assert "exited with code 1" in ui.text("response")


async def test_servers_of_one_name_are_told_apart(serve, open_on):
    first, second = await serve("http"), await serve("http")
    ui = await open_on(first)
    await (await ui.app.manager.save(replace(second.spec(), name=""))).start()
    assert len({server.label for server in ui.app.manager.servers}) == 2
