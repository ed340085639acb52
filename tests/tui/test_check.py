from tests.live_check.flawed_server import FlawedServer, tool
from tests.support.scripted import text_result, until


async def open_check(open_on, flawed):
    ui = await open_on(flawed.server)
    await ui.press("5")
    await ui.select("Check")
    await ui.press("enter")
    await ui.see("It calls no tool")
    return ui


async def test_the_palette_leads_to_the_check(scripted, open_on):
    ui = await open_on(scripted)
    await ui.command("fuzz")
    await ui.see("It calls no tool", "request")


async def test_a_finding_opens_its_frames_and_the_users_own_connection_is_untouched(serve, open_on):
    ui = await open_check(open_on, FlawedServer(await serve(), "dies on an unknown tool"))
    session, lines = ui.server.live, ui.server.log.lines
    await ui.press("ctrl+r", "enter")
    await ui.see("1 error in", "request")
    assert "after an unknown tool" in ui.cursor_line()
    await ui.press("enter")
    await ui.see("Log of the check", "response")
    assert "tools/call" in ui.cursor_line()
    assert (ui.server.live, ui.server.log.lines) == (session, lines)


async def test_fuzzing_asks_first_and_a_failing_call_opens_in_the_form(serve, open_on):
    flawed = FlawedServer(await serve())
    flawed.server.tools = [
        tool("count", {"n": {"type": "integer", "maximum": 47}}),
        tool("erase", annotations={"readOnlyHint": False}),
    ]
    refusal = text_result("no") | {"isError": True}
    flawed.run_tool = lambda asked: -32603 if asked.params["arguments"] == {"n": 47} else refusal
    ui = await open_check(open_on, flawed)
    await ui.press("ctrl+r", "down", "enter")
    await ui.see("arguments: count.", "dialog")
    assert flawed.server.got("tools/call") == []
    await ui.press("down", "enter")
    await ui.see("1 warning in", "request")
    await ui.see("erase not declared read-only", "request")
    assert "erase" not in [asked.params["name"] for asked in flawed.server.got("tools/call")]
    await ui.press("o")
    await ui.see("47", "request")
    assert "count" in ui.text("request")


async def test_a_check_shows_its_progress_and_is_cancelled(serve, open_on):
    flawed = FlawedServer(await serve(), "ignores an unknown method")
    ui = await open_check(open_on, flawed)
    await ui.press("ctrl+r", "enter")
    await ui.see("an unknown method (3 of", "request")
    await ui.press("ctrl+c")
    await ui.see("Cancelled. No findings in 2 probes", "request")
    await until(lambda: not ui.app.running)
    assert ui.server.is_connected


async def test_a_tool_that_was_left_out_can_be_named(serve, open_on):
    flawed = FlawedServer(await serve())
    flawed.server.tools = [tool("erase", annotations={"readOnlyHint": False})]
    ui = await open_check(open_on, flawed)
    await ui.press("ctrl+r", "down", "enter", "down", "enter")
    await ui.see("1 not checked", "request")
    await ui.press("down", "ctrl+r", "down", "down", "enter")
    await ui.see("So will erase", "dialog")
    await ui.press("down", "enter")
    await ui.see("and 1 call.", "request")
    assert flawed.server.got("tools/call")[-1].params["name"] == "erase"
