import re

import pytest
from rich.color import ColorSystem

from coco_tui.tui.toolkit.theme import THEMES, role_styles
from tests.support.pty_process import PtyProcess


def luminance(colour, system):
    channels = colour.downgrade(system).get_truecolor().normalized
    linear = [each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(style, system):
    dark, light = sorted(luminance(colour, system) for colour in (style.color, style.bgcolor))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize(("system", "least"), [(ColorSystem.TRUECOLOR, 4.3), (ColorSystem.EIGHT_BIT, 3.2)])
@pytest.mark.parametrize("theme", THEMES)
def test_all_text_stands_out_from_its_ground(theme, system, least):
    faint = {
        (ground, role): round(ratio, 1)
        for ground in ("page", "raised", "cursor")
        for role, style in role_styles(theme, ground).items()
        if role != "rule" and (ratio := contrast(style, system)) < least
    }
    assert faint == {}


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
