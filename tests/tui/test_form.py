import json
import re

import pytest

from tests.support.scripted import until
from tests.support.shared import shared_path

TEXT, NUMBER = {"type": "string"}, {"type": "number"}


@pytest.fixture
def sent(scripted):
    """Runs the tool, and gives the arguments as the server got them."""

    async def run(ui, key="ctrl+r"):
        before = len(scripted.got("tools/call"))
        await ui.press(key)
        await until(lambda: len(scripted.got("tools/call")) > before and not ui.app.running)
        return scripted.got("tools/call")[-1].params["arguments"]

    return run


async def test_a_first_result_takes_three_keys_beside_the_values_even_typed_ahead(scripted, open_on):
    scripted.tools[0]["inputSchema"]["properties"] = {"a": NUMBER, "b": NUMBER}
    ui = await open_on(scripted, size=(80, 24))
    await ui.press("enter", "2", "tab", "3", "ctrl+r")
    await ui.see("done", "response")
    assert scripted.got("tools/call")[0].params["arguments"] == {"a": 2, "b": 3}


async def test_untouched_fields_are_left_out_and_a_default_is_shown(tool_ui, sent):
    ui = await tool_ui(
        a=TEXT, b={"type": "boolean"}, c={"type": "array"}, d={"type": "integer", "default": 3}
    )
    assert "(default 3)" in ui.text("request")
    assert await sent(ui) == {}


@pytest.mark.parametrize(("choice", "expected"), [("n", {"a": None}), ("e", {"a": ""}), ("u", {})])
async def test_null_empty_and_unset_are_each_a_choice(tool_ui, sent, choice, expected):
    ui = await tool_ui(a={"type": ["string", "null"]})
    await ui.press(*"text", "ctrl+f", choice)
    assert await sent(ui) == expected


async def test_numbers_go_out_as_they_were_typed_and_strings_stay_strings(tool_ui, sent):
    ui = await tool_ui(a=NUMBER, b=NUMBER, c=NUMBER, d=TEXT)
    await ui.press(*"-0.050", "tab", *"2.0", "tab", *"9007199254740993", "tab", *"00420")
    await sent(ui)
    await ui.see('{"a":-0.050,"b":2.0,"c":9007199254740993,"d":"00420"}', "log")


async def test_keys_that_are_commands_elsewhere_are_text_in_a_field(tool_ui, sent):
    ui = await tool_ui(a=TEXT)
    await ui.type("1/y?z jk[/]")
    assert await sent(ui) == {"a": "1/y?z jk[/]"}


@pytest.mark.parametrize("key", ["ctrl+r", "ctrl+g"])
async def test_a_field_that_does_not_parse_blocks_the_call(tool_ui, scripted, key):
    ui = await tool_ui(a=NUMBER)
    await ui.press(*"NaN", key)
    await ui.see("Correct a first", "footer")
    assert "✕" in ui.cursor_line()
    assert not scripted.got("tools/call")


async def test_a_violation_is_shown_at_its_field_and_can_be_sent_anyway(tool_ui, scripted, sent):
    ui = await tool_ui(a=TEXT, days={"type": "integer", "maximum": 10})
    await ui.press("tab", *"11", "escape", "ctrl+r")
    await ui.see("Not sent", "footer")
    assert "days" in ui.cursor_line()
    assert "✕" in ui.cursor_line()
    assert not scripted.got("tools/call")
    assert await sent(ui, "ctrl+g") == {"days": 11}


async def test_choices_keep_their_type_and_can_be_cleared(tool_ui, sent):
    ui = await tool_ui(flag={"type": "boolean"}, level={"enum": [1, "1", "high"]})
    await ui.press("f", "tab", "right")
    assert await sent(ui) == {"flag": False, "level": 1}
    await ui.press("enter", *"hig", "enter", "shift+tab", "backspace")
    assert await sent(ui) == {"level": "high"}


async def test_arrays_maps_and_unions_are_filled_from_the_keyboard(tool_ui, sent):
    shapes = [
        {"type": "object", "properties": {name: NUMBER}, "required": [name]} for name in ("radius", "side")
    ]
    ui = await tool_ui(
        tags={"type": "array", "items": TEXT},
        scores={"type": "object", "additionalProperties": NUMBER},
        shape={"oneOf": shapes},
    )
    await ui.press(
        "tab", *"x", "tab", *"y", "tab", "tab", "tab", *"ada", "enter", "7", "tab", "tab", "right", "tab", "4"
    )
    assert await sent(ui) == {"tags": ["x", "y"], "scores": {"ada": 7}, "shape": {"side": 4}}
    await ui.press("ctrl+home", "down", "ctrl+f", "x")
    assert (await sent(ui))["tags"] == ["y"]


async def test_several_pasted_lines_stay_whole(tool_ui, sent):
    ui = await tool_ui(a=TEXT)
    await ui.paste("one\r\ntwo\x1b[2J")
    await ui.press("ctrl+j", "3")
    assert re.search(r"┌one .*\n.*│two\\u001b\[2J .*\n.*└3 ", ui.text("request"))
    assert await sent(ui) == {"a": "one\ntwo\x1b[2J\n3"}


async def test_each_tool_keeps_what_was_typed_for_it(tool_ui, sent):
    ui = await tool_ui(a=TEXT)
    await ui.press(*"first", "escape", "down", "enter", *"second")
    assert await sent(ui) == {"a": "second"}
    await ui.press("escape", "up")
    assert await sent(ui) == {"a": "first"}


async def test_raw_and_form_stay_in_step(tool_ui, sent):
    ui = await tool_ui(a=TEXT, b=NUMBER)
    await ui.press(*"hi", "ctrl+t")
    assert '"a": "hi"' in ui.text("request")
    await ui.paste('{"b": 1.50, "extra": [true]}')
    await ui.press("ctrl+t")
    assert "1.50" in ui.text("request")
    assert await sent(ui) == {"b": 1.5, "extra": [True]}


async def test_half_typed_json_is_kept_as_it_is_and_blocks_the_call(tool_ui, scripted):
    ui = await tool_ui(a=TEXT)
    await ui.press("ctrl+t", *'{"a":  "x', "ctrl+t", "ctrl+r", "escape", "enter")
    assert '{"a":  "x' in ui.text("request")
    assert "line 1, column 8" in ui.text("request")
    assert not scripted.got("tools/call")


async def test_raw_sends_any_json_when_told_to(tool_ui, sent):
    ui = await tool_ui(a=TEXT)
    await ui.press("ctrl+t", *"[1]")
    assert await sent(ui, "ctrl+g") == [1]


async def test_editing_keys_work_on_words_and_can_be_undone(tool_ui, sent):
    ui = await tool_ui(a=TEXT)
    await ui.press(
        *"one two three", "ctrl+w", "ctrl+left", *"and ", "ctrl+k", "home", "delete", "ctrl+z", "ctrl+z"
    )
    assert await sent(ui) == {"a": "one and two "}


async def test_what_was_typed_survives_a_change_of_the_schema(tool_ui, scripted, sent):
    ui = await tool_ui(a=TEXT)
    await ui.type("kept")
    scripted.tools = [{"name": "work", "inputSchema": {"properties": {"a": TEXT, "added": TEXT}}}]
    scripted.out.say({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
    await ui.see("added", "request")
    assert await sent(ui) == {"a": "kept"}


async def test_the_current_field_of_a_long_form_is_in_view(tool_ui):
    ui = await tool_ui(size=(80, 24), **{f"field_{n}": TEXT for n in range(200)})
    await ui.press(*["tab"] * 150)
    assert "field_150" in ui.cursor_line()


@pytest.mark.parametrize(
    "contract", ["notion-2.5.2", "github-2025.4.8", "git-2026.10.19", "filesystem-2026.8.31"]
)
async def test_every_published_tool_gets_a_form_with_its_required_fields(scripted, open_on, contract):
    scripted.tools = json.loads(shared_path(f"cases/contracts/{contract}.json").read_text())["tools"]
    ui = await open_on(scripted, size=(120, 120))
    for tool in scripted.tools:
        for name in tool["inputSchema"].get("required", ()):
            assert f"{name}*" in ui.text("request")
        await ui.press("down")


async def test_what_a_chosen_branch_lacks_is_marked_in_that_branch(tool_ui):
    branches = [
        {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]}
        for name in ("page", "table")
    ]
    ui = await tool_ui(["parent"], parent={"oneOf": branches})
    await ui.press("right", "ctrl+r")
    await ui.see("✕ table: required", "request")


async def test_arrows_move_within_a_text_of_several_lines_and_tab_leaves_it(tool_ui, sent):
    ui = await tool_ui(a=TEXT, b=TEXT, size=(80, 24))
    await ui.paste("\n".join(f"line {n}" for n in range(30)))
    assert "line 29" in ui.text("request")
    await ui.press(*["up"] * 29, "!", "enter", "+")
    assert "line 0!" in ui.text("request")
    await ui.press("tab", "x", "up", *["down"] * 30, "y")
    arguments = await sent(ui)
    assert arguments["a"].startswith("line 0!\n+\nline 1\n")
    assert arguments["b"] == "xy"


async def test_a_short_enum_is_spelled_out_and_a_hint_stands_beside_its_field(tool_ui, sent):
    ui = await tool_ui(a={"enum": ["low", "high"]}, b=TEXT, c={"enum": list("abcdefgh")}, size=(200, 50))
    await ui.press("h")
    assert "○ low  ● high" in ui.cursor_line()
    assert re.search(r"b +\[ +\]  string", ui.text("request"))
    assert re.search(r"c +\[ +▾\]", ui.text("request"))
    assert await sent(ui) == {"a": "high"}


async def test_a_required_default_is_filled_in_but_adds_no_optional_object(tool_ui, sent):
    limit = {"type": "integer", "default": 3}
    holder = {"type": "object", "properties": {"n": limit}, "required": ["n"]}
    ui = await tool_ui(["a", "b"], a=limit, b=holder, c=holder, d=limit)
    assert await sent(ui) == {"a": 3, "b": {"n": 3}}
    assert ui.app.navigator.detail.arguments.draft() == {}


async def test_a_value_that_breaks_its_format_is_marked_and_still_sent(tool_ui, sent):
    ui = await tool_ui(due={"type": "string", "format": "date"})
    await ui.type("2026-02-30")
    assert "▲ not a valid date" in ui.cursor_line()
    assert await sent(ui) == {"due": "2026-02-30"}
    await ui.press("backspace", "backspace", *"28")
    assert "▲" not in ui.text("request")
