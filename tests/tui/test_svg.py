"""The picture of a screen."""

import re
import xml.etree.ElementTree as ET

import pytest
from rich.segment import Segment
from rich.terminal_theme import DEFAULT_TERMINAL_THEME
from textual.strip import Strip

from coco_tui.config.launch_options import LaunchOptions, ScreenshotOptions
from coco_tui.errors import CocoError
from coco_tui.store.output_files import SCREENSHOT, OutputFile
from coco_tui.tui.screen.svg import screen_svg
from coco_tui.tui.screenshot import take_screenshot


def texts(picture):
    """Each piece of text, with the column that it is placed at."""
    return [(each.text, int(each.get("x")) / 12 - 1) for each in ET.fromstring(picture).findall("{*}text")]


def test_text_is_placed_by_cells_and_lines_are_shapes():
    strip = Strip([Segment("│ a b  <c>日x──ne\u0301e\uffff")])
    assert texts(screen_svg([strip], "#ffffff", DEFAULT_TERMINAL_THEME)) == [
        ("a b", 2), ("<c>", 7), ("日", 11), ("x", 12), ("n", 15), ("e\u0301", 16.5), ("e", 17), ("�", 18.5),
    ]  # fmt: skip


async def test_a_picture_has_the_screens_text_and_refers_to_nothing_outside(scripted, open_on, tmp_path):
    scripted.tools[0]["description"] = "</text><script>&"
    picture = (await open_on(scripted)).app.export_screenshot()
    assert "</text><script>&" in dict(texts(picture))
    assert re.findall(r"url\(|href|@import|https?://[^\"]*", picture) == ["http://www.w3.org/2000/svg"]
    for earlier in (picture, '<svg class="rich-terminal" viewBox="0 0 1 1"></svg>'):
        (path := tmp_path / "coco.svg").write_text(earlier)
        OutputFile(path, SCREENSHOT, None, False).write(picture.encode())
        assert path.read_text() == picture


async def test_a_screenshot_takes_any_theme_and_names_them_for_an_unknown_one():
    assert 'fill="#2e3440"' in await take_screenshot(LaunchOptions(), ScreenshotOptions(theme="nord"))
    with pytest.raises(CocoError, match=r"The themes are dark, light, .*nord"):
        await take_screenshot(LaunchOptions(), ScreenshotOptions(theme="nrod"))
