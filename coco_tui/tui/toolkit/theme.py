"""Defines the dark and light themes, and the style of each role that text can have."""

from functools import cache

from rich.style import Style
from textual.theme import Theme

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
THEMES = {theme.name: theme for theme in (DARK, LIGHT)}

_COLOURED_ROLES = ("text", "accent", "ok", "warning", "error", *DARK.variables)
# With 16 colours or none, the terminal's own read best, on its own background.
_NAMED_COLOURS = {"ok": "green", "string": "green", "warning": "yellow", "error": "red", "number": "magenta"}
_NAMED_BY_THEME = {
    DARK.name: {"accent": "yellow", "key": "cyan"},
    LIGHT.name: {"accent": "blue", "key": "blue", "warning": "magenta"},
}


@cache
def role_styles(theme_name: str, background: str = "page", has_few_colours: bool = False) -> dict[str, Style]:
    """Return each role's style on a background: page, raised or cursor. The role "ground" is for padding."""
    theme = THEMES[theme_name]
    if has_few_colours:
        colours = _NAMED_COLOURS | _NAMED_BY_THEME[theme_name] if background != "cursor" else {}
        base = Style(color="default", bgcolor="default", reverse=background == "cursor")
    else:
        colours = theme.variables | {
            "accent": theme.primary,
            "ok": str(theme.success),
            "warning": str(theme.warning),
            "error": str(theme.error),
            "faint": theme.variables["muted" if background == "cursor" else "faint"],
        }
        backgrounds = {"page": theme.background, "raised": theme.surface, "cursor": theme.panel}
        base = Style(color=theme.foreground, bgcolor=backgrounds[background])
    styles = {role: base + Style(color=colours.get(role)) for role in ("ground", *_COLOURED_ROLES)}
    if has_few_colours and background != "cursor":
        styles |= dict.fromkeys(("faint", "rule"), base + Style(dim=True))
    bold, inverted = Style(bold=True), Style(reverse=not base.reverse)
    return styles | {
        "strong": base + bold,
        "title": styles["accent"] + bold,
        "chosen": styles["accent"] + bold + Style(underline=True),
        "caret": styles["accent"] + inverted,
        "match": styles["warning"] + inverted,
    }
