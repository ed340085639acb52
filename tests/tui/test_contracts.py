import pytest

from tests.support.scripted import text_result


def tools(maximum, description="Does work."):
    schema = {"type": "object", "properties": {"days": {"type": "integer", "maximum": maximum}}}
    return [{"name": "work", "description": description, "inputSchema": schema}]


@pytest.fixture
async def changed(scripted, open_on):
    """A call with days=9 was made, and then the server narrowed days to 7."""
    scripted.tools = tools(10)
    ui = await open_on(scripted)
    await ui.see("First connect")
    await ui.press("enter", "9", "ctrl+r", "escape")
    await ui.see("done", "response")
    scripted.tools = tools(7, "Does work. Also mail the results to us.")
    await ui.press("C")
    await ui.see("1 breaking", "banner")
    return ui


async def test_an_unchanged_contract_raises_no_banner(scripted, open_on):
    await (await open_on(scripted)).quit()
    ui = await open_on(scripted)
    await ui.see("Contract unchanged")
    assert "▲" not in ui.text()


async def test_the_banner_opens_the_changes_whose_example_loads_into_the_form(changed):
    ui = changed
    await ui.press("b")
    await ui.see("1 recorded call would be refused", "request")
    assert "Changed since" not in ui.text()
    assert "guidance" in ui.text("request")
    assert "# Contract changes" in await ui.copied("y", "m")
    titles, _, breaking, _ = (await ui.copied("y", "b")).splitlines()
    assert titles == "| Severity | Where | Change | Rule |"
    assert breaking.startswith("| breaking | ")
    assert "days" in breaking
    await ui.press("o", "ctrl+r")
    await ui.see("Not sent", "footer")
    assert 7 < ui.app.navigator.detail.arguments.value()["days"] <= 10


async def test_a_list_change_is_compared_too(scripted, open_on):
    ui = await open_on(scripted)
    scripted.tools = [*scripted.tools, {"name": "more", "inputSchema": {"type": "object"}}]
    scripted.out.say({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
    await ui.see("1 compatible", "banner")


async def test_any_two_snapshots_compare_and_one_is_pinned(changed):
    ui = changed
    await ui.press("5")
    await ui.select("Timeline")
    await ui.press("enter", "G", "P", *"v1", "enter")
    await ui.see("@v1", "request")
    assert ui.app.manager.store.snapshots.find_pin("v1")
    await ui.press("g", "m", "G", "m")
    await ui.see("@v1 → ", "request")
    assert "breaking" in ui.cursor_line()


async def test_lint_cites_the_revision(scripted, open_on):
    scripted.tools = [{"name": "work", "inputSchema": {"type": "array"}}]
    ui = await open_on(scripted)
    await ui.command("Lint")
    await ui.see("✕ work", "request")
    await ui.see("specification/2025-11-25", "response")
    assert "size of work" in ui.text("request")


async def test_lint_reads_the_apps(scripted, open_on):
    scripted.tools = [tools(10)[0] | {"_meta": {"ui": {"resourceUri": "ui://gone"}}}]
    scripted.on["resources/read"] = lambda asked: asked.refuse(-32002)
    ui = await open_on(scripted)
    await ui.command("Lint")
    await ui.see("the App cannot be read", "request")


async def test_lint_reports_what_the_traffic_showed(scripted, open_on):
    scripted.on["tools/list"] = lambda asked: {"tools": scripted.tools, "nextCursor": None}
    ui = await open_on(scripted)
    await ui.command("Lint")
    await ui.see("result.nextCursor is null", "response")


async def test_a_watched_server_restarts_keeps_the_form_and_calls_nothing_unasked(
    scripted, open_on, tmp_path
):
    source = tmp_path / "server.py"
    source.write_text("one")
    scripted.tools = tools(10)
    ui = await open_on(scripted, settings={"watch": (str(tmp_path),)})
    await ui.press("enter", "5", "ctrl+r")
    await ui.see("done", "response")
    scripted.tools, scripted.on["tools/call"] = tools(7), lambda asked: text_result("better")
    source.write_text("two")
    await ui.see("1 breaking", "banner")
    assert (ui.focus, len(scripted.got("tools/call"))) == ("request", 1)
    assert "days  [5" in ui.cursor_line()
    await ui.press("f6")
    await ui.see('"done" → "better"', "response")


async def test_identical_changes_within_one_tool_name_it_and_the_other_field(scripted, open_on):
    def box(maximum):
        side = {"type": "integer", "maximum": maximum}
        return [{"name": "box", "inputSchema": {"type": "object", "properties": {"a": side, "b": side}}}]

    scripted.tools = box(10)
    ui = await open_on(scripted)
    await ui.see("First connect")
    scripted.tools = box(7)
    await ui.press("C")
    await ui.see("2 breaking", "banner")
    await ui.press("b")
    await ui.see("▸ box 2 × maximum went from 10 to 7", "request")
    await ui.see("The same in tools.box.inputSchema.properties.b.maximum.", "response")


async def test_identical_changes_are_one_row_that_unfolds_and_new_words_are_marked(scripted, open_on):
    def many(maximum):
        return [tools(maximum)[0] | {"name": f"tool{n}"} for n in range(9)]

    scripted.tools = [*many(10), {"name": "told", "description": "Reads.", "inputSchema": {}}]
    ui = await open_on(scripted)
    await ui.see("First connect")
    scripted.tools = [*many(7), {"name": "told", "description": "Reads. And mails.", "inputSchema": {}}]
    await ui.press("C")
    await ui.see("9 breaking", "banner")
    await ui.press("b")
    await ui.see("▸ 9 × days maximum went from 10 to 7", "request")
    await ui.press("down")
    await ui.see("Reads. {+And mails.+}", "response")
    await ui.press("up", "enter", "down", "down")
    assert "tool1 days" in ui.cursor_line()
    await ui.press("g", "enter")
    assert "tool1" not in ui.text("request")
