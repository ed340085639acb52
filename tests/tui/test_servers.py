import shlex
from dataclasses import replace

from coco_tui.client.connection import State
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.support.scripted import silence, text_result, until

SECRET = "hunter2-very-secret"


async def add(ui, spec, name):
    await ui.press("ctrl+n")
    await ui.paste(spec.url or shlex.join(spec.command))
    await ui.press("tab", *name)


def stored_bytes():
    return b"".join(path.read_bytes() for path in paths.data_dir().glob("coco.db*"))


async def test_an_empty_first_launch_says_what_to_do(launch):
    ui = await launch(size=(80, 24))
    assert "Add a server" in ui.text("list")
    await ui.select("demo")
    await ui.press("enter")
    await ui.see("forecast", "list")


async def test_a_server_is_added_remembered_with_its_lists_and_deleted_after_a_confirmation(launch, scripted):
    ui = await launch()
    await add(ui, scripted.spec(), "mine")
    await ui.press("ctrl+r")
    await ui.see("● mine", "tabs")
    await ui.see("work", "list")
    await until(lambda: ui.app.manager.store.snapshots.recent(ui.server.saved.id))
    await ui.quit()

    ui = await launch()
    assert "○ mine" in ui.text("servers")
    assert "work" in ui.text("list")
    assert "Not connected" in ui.text("request")
    await ui.press("enter")
    await ui.see("● mine", "tabs")
    await ui.press("s", "c")
    await ui.see("○ mine", "servers")
    await ui.press("d", "enter")
    assert "mine" in ui.text("servers")
    await ui.press("d", "y")
    await ui.see("No servers", "servers")
    assert ui.app.manager.store.servers.all() == []


async def test_a_source_is_saved_once_under_the_name_it_reports(scripted, open_on):
    await (await open_on(scripted)).quit()
    ui = await open_on(scripted)
    assert ui.focus == "list"
    await ui.press("s")
    assert ui.text("servers").count("scripted") == 1


async def test_a_failed_connect_leaves_the_form_and_the_reason(launch, scripted):
    ui = await launch("stdio:no-such-program --flag", connected=False)
    await ui.see("command not found: no-such-program", "response")
    assert "✕" in ui.text("tabs")
    await ui.press("e", "ctrl+u")
    await ui.paste(shlex.join(scripted.spec().command))
    await ui.press("ctrl+r")
    await ui.see("work", "list")


async def test_a_bad_setting_is_refused_and_nothing_typed_is_lost(launch):
    ui = await launch()
    await ui.press("ctrl+n", *"srv 'open", "ctrl+r")
    await ui.see("no closing quotation", "footer")
    await ui.press("escape", "ctrl+n")
    assert "srv 'open" in ui.text("request")


async def test_a_dying_server_shows_its_exit_code_and_stderr_and_keeps_what_was_typed(launch, scripted):
    scripted.tools[0]["inputSchema"]["properties"] = {"a": {"type": "string"}}
    scripted.on["tools/call"] = lambda asked: asked.out.close()
    ui = await launch("stdio", scripted.spec("SERVE; echo the database is gone >&2; exit 3").command)
    await ui.press("enter", *"kept", "ctrl+r")
    await ui.see("exited with code 3", "response")
    assert "the database is gone" in ui.text("response")
    assert ui.focus == "list"
    await ui.see("tools/call work", "log")
    await ui.press("ctrl+r")
    await ui.see("kept", "request")


async def test_a_hanging_server_delays_no_other_and_can_be_stopped(launch, serve):
    slow, quick = await serve(), await serve("http")
    slow.on["initialize"] = silence
    ui = await launch("stdio", slow.spec().command, connected=False)
    hanging = ui.server
    await add(ui, quick.spec(), "quick")
    await ui.press("ctrl+r")
    await ui.see("● quick", "servers")
    await ui.run("work", "done")
    assert hanging.state is State.CONNECTING
    await ui.press("s", "up", "ctrl+c")
    await until(lambda: hanging.state is State.DISCONNECTED)


async def test_a_token_reaches_the_server_and_nothing_else(launch, serve):
    server = await serve("http")
    server.on["tools/call"] = lambda asked: text_result(asked.http.headers["authorization"])
    ui = await launch()
    await add(ui, server.spec(), "private")
    await ui.press("tab", *SECRET)
    assert SECRET not in ui.text()
    await ui.press("ctrl+r")
    await ui.see("work", "list")
    await ui.run("work", "Bearer [REDACTED]")
    assert await ui.copied("ctrl+o", "y", "y") == "Bearer [REDACTED]"
    await ui.press("5")
    await ui.see("Secrets     in the file")
    await ui.quit()
    assert SECRET.encode() not in stored_bytes()

    ui = await launch()
    await ui.press("e", "tab", *"-renamed")
    assert "‹secret:1›" in ui.text("request")
    await ui.press("ctrl+r")
    await ui.see("● private-renamed", "tabs")
    assert server.requests[-1].headers["authorization"] == f"Bearer {SECRET}"
    assert await ui.copied("ctrl+p", *"bearer", "enter") == SECRET


async def test_a_malformed_tool_and_a_failed_list_hide_nothing(scripted, open_on):
    scripted.capabilities["prompts"] = {}
    scripted.tools.insert(0, {"name": "broken", "inputSchema": "nonsense"})
    ui = await open_on(scripted)
    assert "✕ broken" in ui.text("list")
    assert "Malformed" in ui.text("request")
    assert '"nonsense"' in ui.text("request")
    await ui.run("work", "done")
    await ui.press("3")
    await ui.see("prompts/list was refused")
    await ui.press("2")
    await ui.see("doesn't offer resources")


async def test_the_selected_tool_is_always_in_view_and_the_filter_finds_any(scripted, open_on):
    scripted.tools = [
        {"name": f"tool_{n}", "description": f"about d{n}x", "inputSchema": {}} for n in range(5000)
    ]
    ui = await open_on(scripted, size=(80, 24))
    await ui.press("G", "pageup", "k")
    assert "tool_49" in ui.cursor_line()
    await ui.press("/", *"d1234x")
    assert "tool_1234" in ui.cursor_line()
    await ui.press("escape", "escape")
    assert "tool_1234" in ui.cursor_line()
    assert "tool_1235" in ui.text("list")


async def test_the_server_view_shows_what_was_agreed(serve, open_on):
    server = await serve("http")
    server.session_id = "session-77"
    ui = await open_on(server)
    await ui.press("5")
    for fact in ("scripted", "2025-11-25 · Legacy", "streamable HTTP", "session-77", "tools {}"):
        assert fact in ui.text("request")
    await ui.select("Handshake")
    await ui.see("→ initialize", "request")
    await ui.see('"coco-mcp"', "request")


async def test_a_server_saved_elsewhere_appears_and_a_double_click_connects_it(scripted, serve, open_on):
    ui, other = await open_on(scripted), await serve()
    store = Store(None)
    store.servers.save(replace(other.spec(), name="newcomer"))
    store.close()
    await ui.press("s")
    await ui.see("○ newcomer", "servers")
    await ui.pilot.double_click("#servers", offset=(5, 2))
    await ui.see("● newcomer", "servers")


async def test_a_filter_that_matches_no_server_leads_nowhere(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("s", "/", *"zzz", "enter", "enter")
    assert (ui.focus, ui.server.is_connected) == ("servers", True)


async def test_the_next_server_is_added_from_its_address_on(launch, serve):
    ui = await launch()
    for name in ("first", "second"):
        await add(ui, (await serve()).spec(), name)
        await ui.press("ctrl+r")
        await ui.see(f"● {name}", "tabs")


async def test_a_switch_in_the_settings_shows_its_default(launch):
    ui = await launch(size=(80, 24))
    assert "enabled ○ true ○ false (default true)" in " ".join(ui.text("request").split())
