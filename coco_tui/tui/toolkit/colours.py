"""Mixes colours, and makes one readable on another."""

from rich.color import Color, ColorSystem, blend_rgb

# WCAG's ratio for body text, and what must be left of it on a terminal with 256 colours.
_LEAST_CONTRAST = {ColorSystem.TRUECOLOR: 4.5, ColorSystem.EIGHT_BIT: 3.2}
_STEPS = 25


def mix(colour: str, other: str, share: float) -> str:
    """Return the colour with `share` of the other mixed in."""
    return blend_rgb(Color.parse(colour).get_truecolor(), Color.parse(other).get_truecolor(), share).hex


def stays_grey(colour: str) -> bool:
    """Return whether a terminal with 256 colours shows the colour as a grey."""
    return len(set(Color.parse(colour).downgrade(ColorSystem.EIGHT_BIT).get_truecolor())) == 1


def _luminance(colour: str, system: ColorSystem) -> float:
    channels = Color.parse(colour).downgrade(system).get_truecolor().normalized
    red, green, blue = (
        each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels
    )
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _stands_out(colour: str, ground: str) -> bool:
    for system, least in _LEAST_CONTRAST.items():
        dark, light = sorted((_luminance(colour, system), _luminance(ground, system)))
        if (light + 0.05) / (dark + 0.05) < least:
            return False
    return True


def readable(colour: str, ground: str, is_dark: bool) -> str:
    """Return the colour, lightened on a dark ground or darkened on a light one, just enough to be read."""
    extreme = "#ffffff" if is_dark else "#000000"
    steps = (mix(colour, extreme, step / _STEPS) for step in range(_STEPS))
    return next((each for each in steps if _stands_out(each, ground)), extreme)
