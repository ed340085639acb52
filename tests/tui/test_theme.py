import re

import pytest
from rich.color import ColorSystem

from coco_tui.tui.system.terminal_background import BackgroundReport
from coco_tui.tui.toolkit.theme import THEMES, role_styles
from tests.support.pty_process import PtyProcess
from tests.support.scripted import until


def luminance(colour, system):
    channels = colour.downgrade(system).get_truecolor().normalized
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(style, system):
    dark, light = sorted(luminance(colour, system) for colour in (style.color, style.bgcolor))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize(("system", "least"), [(ColorSystem.TRUECOLOR, 4.3), (ColorSystem.EIGHT_BIT, 3.2)])
@pytest.mark.parametrize("theme", [name for name, theme in THEMES.items() if not theme.ansi])
def test_all_text_stands_out_from_its_ground(theme, system, least):
    faint = {
        (ground, role): round(ratio, 1)
        for ground in ("page", "raised", "cursor")
        for role, style in role_styles(theme, ground).items()
        if role != "rule" and (ratio := contrast(style, system)) < least
    }
    assert faint == {}


@pytest.mark.parametrize("theme", ["coco-dark", "coco-light"])
@pytest.mark.parametrize("ground", ["page", "raised", "cursor"])
def test_with_256_colours_every_ground_is_a_grey(theme, ground):
    shown = {
        role: style.bgcolor.downgrade(ColorSystem.EIGHT_BIT).get_truecolor()
        for role, style in role_styles(theme, ground).items()
    }
    assert {role: colour.hex for role, colour in shown.items() if len(set(colour)) > 1} == {}


@pytest.mark.parametrize(
    ("environment", "allowed"),
    [({"TERM": "xterm"}, {31, 32, 33, 35, 36}), ({"NO_COLOR": "1"}, set())],
    ids=["16 colours", "NO_COLOR"],
)
def test_a_plain_terminal_keeps_its_own_background_and_sees_the_cursor(environment, allowed):
    with PtyProcess("-m", "coco_tui", "--demo", environment={"COLORTERM": "", **environment}) as coco:
        coco.see("First connect")
        start = len(coco.output)
        coco.send("\rOslo\x12")
        coco.see('city "Oslo"')
        sequences = re.findall(rb"\x1b\[([\d;]+)m", coco.output[start:])
    codes = {int(code) for sequence in sequences for code in sequence.split(b";")}
    assert {code for code in codes if code >= 30} - {39, 49} <= allowed
    assert 7 in codes


@pytest.mark.parametrize(("colours", "theme"), [("0;15", "coco-light"), ("15;default;0", "coco-dark")])
async def test_a_terminal_that_names_its_colours_gets_the_fitting_theme(launch, monkeypatch, colours, theme):
    monkeypatch.setenv("COLORFGBG", colours)
    assert (await launch()).app.theme == theme


@pytest.mark.parametrize(("stored", "theme"), [({}, "coco-light"), ({"theme": "coco-dark"}, "coco-dark")])
async def test_a_chosen_theme_wins_over_the_terminal_whose_answer_is_remembered(launch, stored, theme):
    ui = await launch()
    for key, value in stored.items():
        ui.app.remember(key, value)
    ui.app.post_message(BackgroundReport(is_dark=False))
    await until(lambda: "is_terminal_dark" in ui.app.manager.store.settings.all())
    await ui.quit()
    assert (await launch()).app.theme == theme


def test_a_late_answer_from_a_light_terminal_changes_the_theme_and_types_nothing():
    with PtyProcess("-m", "coco_tui", "--demo", environment={"COLORTERM": "truecolor"}) as coco:
        coco.see("First connect")
        assert b"\x1b]11;?\x07" in coco.output
        light_page = b"48;2;250;249;249"
        assert light_page not in coco.output
        coco.send("\rOs\x1b]11;rgb:ffff/ffff/ffff\x1b\\lo\x12")
        coco.see('city "Oslo"')
        assert light_page in coco.output


async def test_the_picker_previews_each_theme_and_keeps_only_a_chosen_one(scripted, open_on):
    ui = await open_on(scripted)
    await ui.command("Choose a theme")
    for name in THEMES:
        await ui.press("down")
        assert ui.app.theme == name
    await ui.press("escape")
    assert ui.app.theme == "coco-dark"
    await ui.command("Choose a theme")
    await ui.press(*"nord", "enter")
    await until(lambda: "theme" in ui.app.manager.store.settings.all())
    await ui.quit()
    assert (await open_on(scripted)).app.theme == "nord"


def test_a_theme_of_the_terminals_own_colours_sends_no_others():
    with PtyProcess("-m", "coco_tui", "--demo", environment={"COLORTERM": "truecolor"}) as coco:
        coco.see("First connect")
        coco.send("\x10Choose a theme\ransi-dark\r\rOslo\x12")
        coco.see('city "Oslo"')
        start = len(coco.output)
        coco.send("\x0fz")
        coco.wait_until(lambda: "alerts" not in coco.text())
        assert b"8;2;" not in b"".join(re.findall(rb"\x1b\[[\d;]+m", coco.output[start:]))
