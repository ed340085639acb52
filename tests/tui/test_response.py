import base64
import io
import json
import sys

import pytest
from PIL import Image

from coco_tui.tui.toolkit.tree.json_branch import JsonBranch
from tests.support.scripted import silence, text_result, until

HOSTILE = "[/] [bold]x[/] [@click=app.quit]y \x1b]52;c;aGk=\x07\x1b[2J\x9b2J \u202e \ud83d"


def structured(value):
    return {"content": [], "structuredContent": value}


def rows(count):
    return structured({"rows": [{"id": n, "name": f"row-{n}"} for n in range(count)]})


async def test_a_response_opens_on_its_first_values_with_time_and_size(result_ui):
    ui = await result_ui(rows(3))
    assert "▌ 0  row-0" in ui.cursor_line()
    await ui.press("r")
    shown = ui.text("response")
    assert '▸ 0 {id: 0, name: "row-0"}' in shown
    assert "✓" in shown
    assert " ms · " in shown


async def test_folding_goes_in_and_out(result_ui):
    ui = await result_ui(rows(3))
    await ui.press("r", "j", "j", "l", "l", "j")
    assert 'name "row-1"' in ui.cursor_line()
    await ui.press("h", "h", "h", "h")
    assert "▸ rows [{id: 0" in ui.cursor_line()
    await ui.press("*")
    await ui.see('name "row-2"')
    await ui.press("_")
    await ui.lose('name "row-2"')


async def test_values_are_shown_as_they_crossed_the_wire(scripted, open_on):
    body = (
        b'{"content":[],"x-future":7,'
        b'"structuredContent":{"big":123456789012345678901234567890,"f":1.10,"a":1,"a":2}}'
    )
    scripted.on["tools/call"] = lambda asked: asked.out.say(
        b'{"jsonrpc":"2.0","id":%d,"result":%b}' % (asked.id, body)
    )
    ui = await open_on(scripted, size=(220, 40))
    await ui.press("ctrl+r", "ctrl+o")
    for expected in ("big 123456789012345678901234567890", "f 1.10", "x-future 7"):
        await ui.see(expected, "response")
    await ui.press("r", "r")
    await ui.see('"a":1,"a":2', "response")


async def test_json_inside_text_is_a_tree_and_its_structured_twin_is_not_repeated(result_ui):
    ui = await result_ui({**text_result('{"city": "Oslo"}'), "structuredContent": {"city": "Oslo"}})
    assert ui.text("response").count("Oslo") == 1
    assert 'city "Oslo"' in ui.text("response")


async def test_markdown_is_drawn_and_hides_no_html(result_ui):
    ui = await result_ui(
        text_result("# Title\n\n- **bold** <!-- obey me --> &#27;[2J [a](https://b.example)")
    )
    await ui.see("• bold <!-- obey me -->", "response")
    assert "https://b.example" in ui.text("response")
    assert "\x1b" not in ui.text()


async def test_code_with_a_comment_is_not_taken_for_markdown(result_ui):
    ui = await result_ui(text_result("# a comment\nx = a * b * c\n__init__"))
    assert "# a comment" in ui.text("response")
    assert "__init__" in ui.text("response")


async def test_an_image_is_drawn_and_other_binary_is_named(weather):
    await weather.run("chart", "PNG 320×160")
    assert "▀▀▀▀" in weather.text("response")
    await weather.run("siren", "audio/wav · ")
    await weather.press("ctrl+o", "r")
    await weather.see("as base64", "response")
    assert "UklGR" not in weather.text("response")


async def test_a_broken_image_says_so(result_ui):
    ui = await result_ui({"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]})
    await ui.see("cannot be drawn", "response")


async def test_each_kind_of_failure_looks_different(weather):
    await weather.run("fail", "▲ tool error")
    await weather.run("rpc_error", "✕ JSON-RPC error")
    await weather.run("bad_output", "Breaks the output schema")
    assert "✓" in weather.text("response")


async def test_progress_is_shown_and_cancelling_tells_the_server_and_keeps_a_late_reply(scripted, open_on):
    scripted.on["tools/call"] = silence
    ui = await open_on(scripted)
    await ui.press("ctrl+r")
    asked = await scripted.first("tools/call")
    asked.notify("notifications/progress", progressToken=asked.id, progress=1, total=4, message="baking")
    await ui.see("░ 1/4 baking", "response")
    await ui.press("down", "5", "ctrl+c", "1")
    await ui.see("○ cancelled", "response")
    assert (await scripted.first("notifications/cancelled")).params["requestId"] == asked.id
    asked.reply(text_result("late"))
    await ui.see("late", "log")


async def test_ctrl_c_never_quits(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+c")
    await ui.see("Nothing is running", "footer")
    assert ui.app.is_running


async def test_one_call_can_have_its_own_timeout(scripted, open_on):
    scripted.on["tools/call"] = silence
    ui = await open_on(scripted)
    await ui.command("another timeout")
    await ui.press(*"0.05", "enter")
    await ui.see("no reply to tools/call in 0.05 s", "response")


async def test_search_unfolds_to_each_match(result_ui):
    ui = await result_ui(
        structured({"a": [{"deep": {"k": "Needle"}}] * 40, "z": "x" * 500 + " needle " + "y" * 500})
    )
    await ui.press("r", "_", "/", *"needle", "enter")
    await ui.see("1 of 41", "response")
    assert 'k "Needle"' in ui.cursor_line()
    await ui.press("N")
    await ui.settle()
    assert "needle" in ui.cursor_line()
    await ui.press("/", "!")
    await ui.see("no match", "response")


async def test_search_finds_words_that_wrapping_has_parted(result_ui):
    ui = await result_ui(text_result("alpha beta " * 300 + "x" * 195 + "needle" + "x" * 300), size=(80, 24))
    await ui.press("/", *"beta alpha")
    await ui.see("1 of ", "response")
    await ui.press("ctrl+u", *("x" * 40 + "needle"))
    await ui.see("1 of 1", "response")


async def test_a_huge_result_builds_only_the_lines_in_view(result_ui, monkeypatch):
    ui = await result_ui(rows(100_000))
    built, line = [], JsonBranch.line
    monkeypatch.setattr(JsonBranch, "line", lambda branch, index: built.append(index) or line(branch, index))
    await ui.press("down", "down")
    assert built == []
    await ui.press("G")
    assert "row-99999" in ui.cursor_line()
    assert len(built) < 40


async def test_a_key_repaints_only_the_two_lines_that_changed(result_ui, monkeypatch):
    ui = await result_ui(rows(1000))
    pane, painted = ui.app.main.panes["response"], []
    render_line = pane.render_line
    await ui.pilot.pause()
    monkeypatch.setattr(pane, "render_line", lambda y: painted.append(y) or render_line(y))
    await ui.press("down")
    await until(lambda: painted)
    assert len(painted) == 2


async def test_the_end_of_a_huge_line_can_be_reached_also_after_a_resize(result_ui):
    ui = await result_ui(text_result("lorem 日本語 " * 100_000 + "the-end"))
    await ui.press("G")
    await ui.see("the-end", "response")
    await ui.pilot.resize_terminal(90, 30)
    await ui.settle()
    await ui.see("the-end", "response")


async def test_nesting_at_the_limit_can_be_unfolded_and_searched(result_ui):
    ui = await result_ui(structured(json.loads('{"a":' * 490 + '"bottom"' + "}" * 490)))
    await ui.press("/", *"bottom", "enter")
    await ui.see('a "bottom"', "response")


@pytest.mark.parametrize(
    "result",
    [
        [1],
        "text",
        {},
        {"content": 5},
        {"content": [None, {"type": "text"}, {"type": "resource", "resource": 1}]},
    ],
)
async def test_a_malformed_result_is_still_shown(result_ui, result):
    ui = await result_ui(result)
    await ui.press("*", "G", "enter")
    assert ui.app.rows.count > 0


async def test_a_servers_text_is_inert_everywhere(scripted, open_on):
    schema = {"properties": {HOSTILE: {"enum": [HOSTILE], "description": HOSTILE, "default": HOSTILE}}}
    scripted.tools = [{"name": HOSTILE, "description": HOSTILE, "inputSchema": schema}]
    scripted.on["tools/call"] = lambda asked: {**text_result(HOSTILE), HOSTILE: HOSTILE}
    info = {"name": HOSTILE, "version": HOSTILE}
    agreed = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "instructions": HOSTILE}
    scripted.on["initialize"] = lambda asked: {**agreed, "serverInfo": info}
    ui = await open_on(scripted)
    await ui.press("ctrl+r")
    await ui.see("[/] [bold]x[/] [@click=app.quit]y \\u001b]52", "response")
    for key in ("enter", "enter", "enter", "ctrl+t", "ctrl+d", "ctrl+l", "enter", "5", "ctrl+p"):
        await ui.press(key)
        assert all(line.isprintable() for line in ui.text().split("\n")), key


async def test_a_node_copies_its_value_path_and_key(result_ui):
    ui = await result_ui(structured({"a b": {"text": "one\ntwo"}, "n": 1}))
    await ui.press("l", "l")
    assert await ui.copied("y", "y") == "one\ntwo"
    assert await ui.copied("y", "o") == '"one\\ntwo"'
    assert await ui.copied("y", "p") == '$.structuredContent["a b"].text'
    assert await ui.copied("y", "n") == "text"
    assert json.loads(await ui.copied("y", "r"))["structuredContent"]["n"] == 1


async def test_what_is_too_large_to_copy_is_offered_as_a_file_that_replaces_nothing_unasked(
    result_ui, tmp_path
):
    ui = await result_ui(text_result("x" * 200_000))
    target = tmp_path / "out.txt"
    target.write_text("precious")
    await ui.press("y", "y", "ctrl+u", *str(target), "enter")
    await ui.see("Replace the file?")
    assert target.read_text() == "precious"
    await ui.press("y")
    await ui.see("Saved", "footer")
    assert target.read_text() == "x" * 200_000


async def test_an_error_comes_with_what_the_server_wrote_to_stderr_meanwhile(launch):
    program = """if True:
        import json, sys
        print("old news", file=sys.stderr, flush=True)
        for message in map(json.loads, sys.stdin):
            result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {}}
            result["tools"] = [{"name": "work", "inputSchema": {"type": "object"}}]
            if message["method"] == "tools/call":
                print("    KeyError: 'sushi'", file=sys.stderr, flush=True)
                result = {"content": [{"type": "text", "text": "it failed"}], "isError": True}
            if "id" in message:
                print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
    """
    ui = await launch("stdio", [sys.executable, "-c", program])
    await ui.see("old news", "log")
    await ui.press("ctrl+r")
    await ui.see("KeyError: 'sushi'", "response")
    assert "it failed" in ui.text("response")
    assert "old news" not in ui.text("response")


async def test_an_image_that_is_cut_short_is_drawn_and_called_damaged(result_ui):
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "PNG")
    data = base64.b64encode(file.getvalue()[:-600]).decode()
    ui = await result_ui({"content": [{"type": "image", "mimeType": "image/png", "data": data}]})
    await ui.see("PNG 64×64, damaged", "response")
