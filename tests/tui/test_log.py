import json

from tests.support.scripted import text_result


def flood(count):
    def answer(asked):
        for n in range(count):
            asked.notify("notifications/message", level="info", data=f"line {n}")
        return text_result("finished")

    return answer


async def test_ctrl_l_opens_focuses_and_closes_the_drawer(scripted, open_on):
    ui = await open_on(scripted, size=(80, 24))
    assert "initialize" not in ui.text()
    await ui.press("ctrl+l")
    await ui.see("→ tools/list", "log")
    assert ui.focus == "log"
    await ui.press("ctrl+l")
    await ui.lose("tools/list")
    assert ui.focus == "list"


async def test_a_reply_is_paired_with_its_request_and_unfolds_into_a_tree(scripted, open_on):
    ui = await open_on(scripted)
    await ui.run("work", "done")
    await ui.press("ctrl+l", "z")
    assert "← result" in ui.cursor_line()
    assert " ms " in ui.cursor_line()
    await ui.press("p")
    assert "→ tools/call work" in ui.cursor_line()
    await ui.press("enter")
    await ui.see('method "tools/call"', "log")
    assert json.loads(await ui.copied("y", "f"))["params"]["name"] == "work"


async def test_stderr_noise_and_http_exchanges_are_rows(scripted, serve, launch, open_on):
    ui = await launch("stdio", scripted.spec("echo grumble >&2; echo banner; SERVE").command)
    await ui.press("ctrl+l", "z")
    await ui.see("stderr grumble")
    await ui.see("noise banner")
    await ui.press("g", "x")
    await ui.settle()
    assert "noise banner" in ui.cursor_line()
    ui = await open_on(await serve("http"))
    await ui.press("ctrl+l", "z")
    await ui.see("HTTP POST 202")


async def test_a_flood_is_kept_whole_followed_and_filtered(scripted, open_on):
    scripted.on["tools/call"] = flood(20_000)
    ui = await open_on(scripted)
    await ui.run("work", "finished")
    await ui.see("line 19999", "log")
    await ui.press("ctrl+l", "/", *'line 1234"')
    await ui.see("1 of 20,0", "log")
    await ui.press("ctrl+u", *"method:initialize kind:res")
    await ui.see("protocolVersion", "log")
    await ui.press("ctrl+u", *'line 777"', "enter")
    await ui.settle()
    await ui.press("g", "escape")
    assert b'line 777"' in ui.app.rows.record.line
    assert ui.app.rows.count > 20_000


async def test_moving_up_stops_following(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+l", "g")
    for n in range(30):
        scripted.out.say(
            {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": f"news {n}"}}
        )
    await ui.see("Log 36")
    await ui.settle()
    assert "connect" in ui.cursor_line()
    await ui.press("f")
    await ui.see("news 29", "log")


async def test_a_reconnect_keeps_the_old_frames_above_a_separator_until_they_are_cleared(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("C", "ctrl+l", "z")
    await ui._wait(lambda: ui.text("log").count("→ tools/list") == 2, "no second session")
    assert ui.text("log").count("── connect ──") == 2
    await ui.press("X", "y")
    await ui.lose("initialize")
    await ui.press("R")
    await ui.see("→ tools/list", "log")


async def test_a_filter_that_backtracks_badly_says_so_at_its_last_key(scripted, open_on):
    scripted.on["tools/call"] = lambda asked: {"content": [{"type": "text", "text": "finished " + "a" * 80}]}
    ui = await open_on(scripted)
    await ui.run("work", "finished")
    await ui.press("ctrl+l", "/", *"(a|aa)+\\d")
    await ui.see("takes too long", "log")
