import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.tui.commands.screen import ScreenCommands
from coco_tui.tui.toolkit.keys import ACTIONS, format_key
from tests.support.scripted import until


def region(ui, pane):
    return ui.app.navigator.layout.regions[pane]


async def test_at_80_columns_the_servers_fold_away_until_they_have_the_focus(scripted, open_on):
    ui = await open_on(scripted, size=(80, 24))
    assert "Servers" not in ui.text()
    assert "● scripted" in ui.text("tabs")
    await ui.press("escape")
    await ui.see("Servers")
    assert "c Disconnect" in ui.text("footer")


async def with_a_second_server(ui):
    await ui.app.manager.save(ServerSpec(name="second", command=("true",)))
    ui.app.navigator.sidebar.reload()
    ui.app.repaint()
    await ui.settle()


async def test_one_server_needs_no_column_and_a_second_brings_it(scripted, open_on):
    ui = await open_on(scripted)
    assert "Servers" not in ui.text()
    await with_a_second_server(ui)
    assert "second" in ui.text("servers")


@pytest.mark.parametrize(("length", "width"), [(4, 18), (20, 27), (90, 36)])
async def test_the_list_is_as_wide_as_its_names_and_holds_still_under_a_filter(
    scripted, open_on, length, width
):
    scripted.tools.append({"name": "n" * length, "inputSchema": {}})
    ui = await open_on(scripted)
    assert region(ui, "list").width == width
    await ui.select("work")
    assert region(ui, "list").width == width


async def test_on_a_wide_screen_the_response_stands_beside_the_request(tool_ui):
    ui = await tool_ui(size=(200, 50))
    request, response = region(ui, "request"), region(ui, "response")
    assert (response.x, response.y, response.height) == (request.right, request.y, request.height)
    assert response.width > request.width
    await ui.press("ctrl+o", ">")
    assert region(ui, "response").x == response.x + 2


async def test_on_a_small_screen_a_run_gives_the_response_the_room_until_the_form_is_used(tool_ui):
    ui = await tool_ui(size=(80, 24), **{f"field_{n}": {"type": "string"} for n in range(12)})
    await ui.see("field_11")
    await ui.press("a", "ctrl+r")
    await ui.see("done", "response")
    await ui.press("b")
    assert region(ui, "response").height >= 14
    assert "ab" in ui.cursor_line()
    await ui.press("down")
    assert region(ui, "request").height > region(ui, "response").height


async def test_tab_visits_every_pane_and_escape_goes_back(scripted, open_on):
    ui = await open_on(scripted)
    await with_a_second_server(ui)
    visited = []
    for key in ["tab"] * 5 + ["ctrl+o", "escape", "escape", "escape", "escape"]:
        await ui.press(key)
        visited.append(ui.focus)
    assert visited[:5] == ["request", "response", "log", "servers", "list"]
    assert visited[5:] == ["response", "request", "list", "servers", "servers"]


async def test_sizes_and_the_theme_are_remembered(scripted, open_on):
    ui = await open_on(scripted)
    width, resting = region(ui, "list").width, region(ui, "log").height
    await ui.press(">", ">", "ctrl+l")
    height = region(ui, "log").height
    assert height > resting
    await ui.press("+", "+")
    await ui.command("light theme")
    await until(lambda: "theme" in ui.app.manager.store.settings.all())
    await ui.quit()
    ui = await open_on(scripted)
    assert (region(ui, "list").width, region(ui, "log").height) == (width + 4, height + 2)
    assert ui.app.theme == "coco-light"


async def test_the_mouse_selects_drags_and_presses(scripted, open_on):
    scripted.tools.append({"name": "other", "inputSchema": {}})
    ui = await open_on(scripted)
    await ui.pilot.click("#list", (4, 3))
    assert "other" in ui.cursor_line()
    await ui.pilot.click("#footer", (2, 0))
    await ui.see("done", "response")
    left = region(ui, "request").x
    await ui.pilot.mouse_down("#request", (0, 1))
    await ui.pilot.hover(offset=(left + 7, 5))
    await ui.pilot.mouse_up(offset=(left + 7, 5))
    assert region(ui, "request").x == left + 7


async def test_zoom_gives_a_pane_the_screen(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+o", "z")
    assert region(ui, "response").width == 120
    await ui.press("escape")
    assert region(ui, "response").width < 120


async def test_an_action_that_cannot_run_stays_in_the_palette_and_says_why(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+p", *"subscribe")
    assert "Select a resource" in ui.cursor_line()
    await ui.press("enter")
    assert "Select a resource" in ui.text("footer")


async def test_the_help_lists_every_action_and_about_names_the_version(scripted, open_on):
    ui = await open_on(scripted, size=(100, 200))
    await ui.press("?")
    shown = ""
    for _ in range(8):
        shown += ui.text("dialog")
        await ui.press("pagedown")
    for action in ACTIONS.values():
        assert action.title in shown
        assert format_key(action.keys.partition(" ")[0]) in shown
    await ui.press("escape")
    await ui.command("About")
    await ui.see("MIT licence")


async def test_a_fault_in_coco_is_survived_and_reported_without_local_variables(
    scripted, open_on, monkeypatch
):
    def explode(self):
        token = "only-in-" + "a-local"
        raise RuntimeError(len(token))

    monkeypatch.setattr(ScreenCommands, "action_help", explode)
    ui = await open_on(scripted)
    await ui.press("?")
    await ui.see("A fault in Coco")
    assert "RuntimeError: 15" in ui.app.faults.pop()
    assert "only-in-a-local" not in ui.text()


@pytest.mark.parametrize("size", [(1, 1), (10, 3), (30, 8), (300, 100)])
async def test_any_size_can_be_drawn(scripted, open_on, size):
    ui = await open_on(scripted, size=size)
    for key in ("ctrl+r", "ctrl+l", "+", ">", "escape", "s", "ctrl+p", "escape", "?", "escape", "ctrl+n"):
        await ui.press(key)
        assert len(ui.text().split("\n")) == size[1]


async def test_the_help_starts_with_the_focused_pane_and_names_no_ids(scripted, open_on):
    ui = await open_on(scripted, size=(200, 50))
    await ui.press("ctrl+l", "?")
    first = ui.text("dialog").split("The log's filter")[0]
    assert "Here, in Log" in first
    assert "Follow the log" in first
    assert "Add a server" not in first
    assert "next_error" not in ui.text()


async def test_half_pages_in_a_response_leave_the_schema_its_key_elsewhere(result_ui):
    ui = await result_ui({"content": [{"type": "text", "text": "a line\n" * 200}]})
    rows = ui.app.rows
    await ui.press("ctrl+f", "ctrl+f", "ctrl+b", "ctrl+d", "ctrl+d", "ctrl+u")
    assert rows.cursor == rows.height + rows.height // 2
    await ui.press("1", "ctrl+d")
    await ui.see("JSON", "request")
    await ui.press("ctrl+d")
    await ui.lose("JSON", "request")


async def test_a_server_with_a_long_name_leaves_the_room_to_the_call(scripted, open_on):
    ui = await open_on(scripted)
    await ui.app.manager.save(ServerSpec(name="long" * 15, command=("true",)))
    await with_a_second_server(ui)
    assert region(ui, "servers").width == 24


async def test_at_80_columns_a_response_names_all_its_tabs(result_ui):
    rows = [{"id": number, "name": "x" * 30} for number in range(200)]
    ui = await result_ui({"content": [], "structuredContent": {"rows": rows}}, size=(80, 24))
    await ui.see("Table Tree JSON Wire", "response")
    assert " kB" in ui.text("response").splitlines()[0]
    await ui.see("$ Query", "footer")
    await ui.pilot.resize_terminal(56, 24)
    await ui.see("Table +3", "response")


async def test_the_palette_shrinks_to_its_matches_and_its_top_stays(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+p")
    await ui.see("Commands", "dialog")
    whole = ui.app.query_one("#dialog").region
    await ui.type("about coco")
    await ui.see("About Coco", "dialog")
    await until(lambda: ui.app.query_one("#dialog").region == whole._replace(height=4) != whole)


@pytest.mark.parametrize("command", ["login", "logout", "probe", "diff", "lint", "check", "stats", "board"])
async def test_the_palette_finds_an_action_by_its_command_on_the_command_line(scripted, open_on, command):
    ui = await open_on(scripted)
    await ui.press("ctrl+p", *command)
    await ui.settle()
    assert command in ui.cursor_line().lower()


async def test_a_wide_list_keeps_each_row_together(scripted, open_on):
    scripted.tools = [{"name": "work", "inputSchema": {"type": "object"}}]
    ui = await open_on(scripted, size=(200, 50))
    await ui.command("Lint the contract")
    await ui.see(" note", "request")
    await ui.press("ctrl+o", "escape")
    assert max(len(line) for line in ui.text("request").splitlines()[1:]) < 110


async def test_a_recorded_call_without_arguments_says_so(result_ui):
    ui = await result_ui({"content": []})
    await ui.press("4")
    await ui.see("No arguments.", "request")
