"""Defines Coco's two themes, and the style that each role of text has in them and in Textual's."""

from functools import cache

from rich.style import Style
from textual.theme import BUILTIN_THEMES, Theme

from coco_tui.tui.toolkit.colours import mix, readable, stays_grey

# The greys are nearly neutral: with 256 colours, as over most SSH links, a tinted one lands far from itself.
DARK = Theme(
    name="coco-dark",
    primary="#f0a868",
    foreground="#d9dce3",
    background="#16171b",
    surface="#212328",
    panel="#34373f",
    success="#8fce8f",
    warning="#e8cf72",
    error="#f58a8a",
    variables={
        "muted": "#a3a8b4",
        "faint": "#848997",
        "rule": "#444852",
        "key": "#8db8ea",
        "string": "#a9cf9c",
        "number": "#d3a8ec",
    },
)
LIGHT = Theme(
    name="coco-light",
    dark=False,
    primary="#9c4208",
    foreground="#23262e",
    background="#faf9f9",
    surface="#eeedea",
    panel="#e1dfdb",
    success="#1a6a2a",
    warning="#745500",
    error="#b3261e",
    variables={
        "muted": "#50545e",
        "faint": "#6a6e78",
        "rule": "#c0bdb6",
        "key": "#1a579e",
        "string": "#2c6a2a",
        "number": "#7a3aa3",
    },
)
THEMES = {DARK.name: DARK, LIGHT.name: LIGHT, **dict(sorted(BUILTIN_THEMES.items()))}
# Stands for Coco's dark or light theme, whichever suits the terminal's background.
AUTOMATIC = "auto"

_COLOURED_ROLES = ("text", "accent", "ok", "warning", "error", *DARK.variables)
BADGE_ROLES = ("text", "muted", "faint", "accent", "ok", "warning", "error")
# With 16 colours or none, the terminal's own read best, on its own background.
_NAMED_COLOURS = {"ok": "green", "string": "green", "warning": "yellow", "error": "red", "number": "magenta"}
_NAMED_ON_DARK = {"accent": "yellow", "key": "cyan"}
_NAMED_ON_LIGHT = {"accent": "blue", "key": "blue", "warning": "magenta"}
# How much of the text's colour each background has, in a theme of Textual's.
_TINTS = {"page": 0, "raised": 0.06, "cursor": 0.15}


def page_colour(theme_name: str) -> str:
    """Return the theme's background, or Coco's own where the theme leaves it to the terminal."""
    theme = THEMES[theme_name]
    own = DARK if theme.dark else LIGHT
    return str(own.background if theme.ansi else theme.background or own.background).lower()


def _colours(theme: Theme, background: str) -> tuple[str, dict[str, str]]:
    """Return a background's colour, and that of each role on it."""
    text = str(theme.foreground or (DARK if theme.dark else LIGHT).foreground)
    colours = {
        "text": text,
        "accent": theme.primary,
        "ok": str(theme.success),
        "warning": str(theme.warning),
        "error": str(theme.error),
    }
    if theme in (DARK, LIGHT):
        grounds = {"page": theme.background, "raised": theme.surface, "cursor": theme.panel}
        faint = theme.variables["muted" if background == "cursor" else "faint"]
        return str(grounds[background]), colours | theme.variables | {"faint": faint}
    # Textual's themes name colours for buttons and borders, and many of those are too faint for text.
    page = page_colour(theme.name)
    ground = mix(page, text, _TINTS[background])
    colours |= {
        "muted": mix(text, page, 0.22),
        "faint": mix(text, page, 0.42),
        "key": str(theme.secondary),
        "string": colours["ok"],
        "number": str(theme.accent),
    }
    colours = {role: readable(colour, ground, theme.dark) for role, colour in colours.items()}
    return ground, colours | {"rule": mix(page, text, 0.28)}


def _on_accent(theme: Theme, colour: str) -> Style:
    """Return a colour on a wash of the accent, which marks the focused pane's title."""
    washes = [mix(page_colour(theme.name), theme.primary, share) for share in (0.2, 0.16, 0.12)]
    # 256 colours have no dark brown, and too strong a wash would turn olive.
    ground = next(filter(stays_grey, washes), washes[0])
    return Style(color=readable(colour, ground, theme.dark), bgcolor=ground)


@cache
def role_styles(theme_name: str, background: str = "page", has_few_colours: bool = False) -> dict[str, Style]:
    """Return each role's style on a background: page, raised or cursor. The role "ground" is for padding."""
    theme = THEMES[theme_name]
    has_few_colours = has_few_colours or theme.ansi
    if has_few_colours:
        named = _NAMED_COLOURS | (_NAMED_ON_DARK if theme.dark else _NAMED_ON_LIGHT)
        colours = named if background != "cursor" else {}
        base = Style(color="default", bgcolor="default", reverse=background == "cursor")
    else:
        ground, colours = _colours(theme, background)
        base = Style(color=colours["text"], bgcolor=ground)
    styles = {role: base + Style(color=colours.get(role)) for role in ("ground", *_COLOURED_ROLES)}
    if has_few_colours and background != "cursor":
        styles |= dict.fromkeys(("faint", "rule"), base + Style(dim=True))
    bold, inverted = Style(bold=True), Style(reverse=not base.reverse)
    for role in BADGE_ROLES:
        styles[f"focused_{role}"] = styles[role] if has_few_colours else _on_accent(theme, colours[role])
    styles["focused_title"] = styles["focused_accent"] + bold
    return styles | {
        "strong": base + bold,
        "title": styles["accent"] + bold,
        "chosen": styles["accent"] + bold + Style(underline=True),
        "tab": styles["accent"] + bold + inverted,
        "caret": styles["accent"] + inverted,
        "selected": styles["accent"] + inverted,
        "match": styles["warning"] + inverted,
    }
