"""How a tool's description, arguments and hints are shown."""

import json

import pytest

from coco_tui.tui.toolkit.description import reflowed

LONG_LINE = "Looks through every open issue of the project for the given"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LONG_LINE}\n    words.\n    ", f"{LONG_LINE} words."),
        ("Finds.\n\n    Args:\n        a: one\n        b: two", "Finds.\n\nArgs:\n    a: one\n    b: two"),
        (f"a: {LONG_LINE}\nb (int): two", f"a: {LONG_LINE}\nb (int): two"),
        (f"```\n{LONG_LINE}\nwords\n```", f"```\n{LONG_LINE}\nwords\n```"),
    ],
)
def test_only_lines_that_were_broken_to_fit_are_joined(text, expected):
    assert reflowed(text).strip() == expected


async def test_a_description_is_drawn_as_markdown_and_hides_no_html(scripted, open_on):
    scripted.tools[0]["description"] = "Finds **open** `issues`.\n\n- by owner\n- by <b>age</b> <!-- psst -->"
    shown = (await open_on(scripted)).text("request")
    assert "Finds open issues." in shown
    assert "• by owner" in shown
    assert "<b>age</b> <!-- psst -->" in shown


async def test_a_long_description_leaves_room_for_the_form_and_one_key_shows_the_rest(scripted, open_on):
    scripted.tools[0]["description"] = "\n".join(f"Step {n}." for n in range(40))
    scripted.tools[0]["inputSchema"] = {"properties": {"owner": {"type": "string"}}}
    ui = await open_on(scripted, size=(80, 24))
    assert "owner" in ui.text("request")
    assert "Step 8." in ui.text("request")
    assert "i more" in ui.text("request")
    await ui.press("i", "end")
    await ui.see("Step 39.", "request")


async def test_the_schema_reads_as_a_list_with_the_json_behind_it(scripted, open_on):
    owner = {"type": "string", "description": "Whose issues."}
    schema = {"type": "object", "properties": {"owner": owner}, "required": ["owner"]}
    returned = {"type": "object", "properties": {"total": {"type": "integer"}}}
    scripted.tools = [{"name": "work", "inputSchema": schema, "outputSchema": returned}]
    ui = await open_on(scripted)
    await ui.press("i")
    rows = [" ".join(row.strip("│▌ ").split()) for row in ui.text("request").splitlines()[1:7]]
    assert rows == [
        "▾ Arguments", "owner string · required", "Whose issues.", "▾ Returns", "total integer", "▸ JSON",
    ]  # fmt: skip
    assert json.loads(await ui.copied("y", "enter")) == schema
    await ui.press("end", "enter")
    await ui.see("inputSchema", "request")


async def test_the_list_marks_read_only_and_destructive_tools(scripted, open_on):
    hints = {"look": {"readOnlyHint": True}, "drop": {"readOnlyHint": False}, "work": {}}
    scripted.tools = [{"name": name, "inputSchema": {}, "annotations": each} for name, each in hints.items()]
    rows = (await open_on(scripted)).text("list").splitlines()[2:5]
    assert [row.strip("▌").split() for row in rows] == [["look", "ro"], ["drop", "!"], ["work"]]


@pytest.mark.parametrize(
    "hiding",
    [
        "[//]: # (psst)",
        '[a](http://a "psst")',
        "![a](psst)",
        "```json psst\n1\n```",
        "| a |\n|---|\n| b | psst |",
    ],
)
async def test_markdown_hides_no_word_that_a_model_would_read(scripted, open_on, hiding):
    scripted.tools[0]["description"] = f"Finds `issues`.\n\n{hiding}"
    ui = await open_on(scripted)
    assert "psst" in ui.text("request")
    await ui.press("i")
    assert "psst" in ui.text("request")


async def test_a_servers_instructions_are_drawn_as_markdown(launch):
    ui = await launch(demo=True)
    await ui.press("5")
    await ui.see("Start with forecast;", "request")
