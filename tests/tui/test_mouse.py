"""The mouse in fields and over text, and the terminal's cursor."""

import pytest
from rich.cells import cell_len

from tests.support.scripted import until

TEXT = {"type": "string"}


def place_of(ui, text):
    """The screen's cell at which a text begins."""
    y, line = next((y, line) for y, line in enumerate(ui.text().splitlines()) if text in line)
    return cell_len(line[: line.index(text)]), y


@pytest.mark.parametrize("leave", [[], ["down"], ["escape"]], ids=["focused", "other field", "other pane"])
async def test_a_click_puts_the_caret_before_the_character_under_it(tool_ui, leave):
    ui = await tool_ui(a=TEXT, b=TEXT)
    await ui.press(*"日本 xyz", *leave)
    await ui.pilot.click(offset=place_of(ui, "yz"))
    assert ui.app.cursor_position == place_of(ui, "yz")
    await ui.press("!")
    assert "日本 x!yz" in ui.cursor_line()


async def test_a_click_finds_its_character_in_a_line_that_has_scrolled(tool_ui):
    ui = await tool_ui(a=TEXT)
    await ui.press("ctrl+t")
    await ui.paste("x" * 300 + "<>end")
    await ui.pilot.click(offset=place_of(ui, ">end"))
    await ui.press("!")
    assert ui.app.rows.editor.text.endswith("<!>end")


async def test_the_terminals_cursor_follows_the_caret_into_a_dialog(scripted, open_on):
    ui = await open_on(scripted)
    await ui.press("ctrl+p", *"qqz", "left")
    x, y = place_of(ui, "qqz")
    assert ui.app.cursor_position == (x + 2, y)


async def test_a_drag_copies_the_text_without_the_borders(result_ui):
    ui = await result_ui({"content": [{"type": "text", "text": "one two\nthree four"}]})
    x, y = place_of(ui, "three")
    await ui.pilot.mouse_down(offset=place_of(ui, "two"))
    await ui.pilot.hover(offset=(x + 4, y))
    await ui.pilot.mouse_up(offset=(x + 4, y))
    assert await until(lambda: ui.app.clipboard) == "two\nthree"


async def test_a_right_click_offers_to_copy_the_value_under_it(result_ui):
    ui = await result_ui({"content": [], "structuredContent": {"first": "one", "second": "two"}})
    await ui.pilot.click(offset=place_of(ui, 'second "two"'), button=3)
    assert "Copy" in ui.text("dialog")
    assert await ui.copied("enter") == "two"
