"""The two themes, and the style of each role that text can have."""

from functools import cache

from rich.style import Style
from textual.theme import Theme

DARK = Theme(
    name="coco-dark",
    primary="#f0a868",
    foreground="#d9dce3",
    background="#14161b",
    surface="#1e2129",
    panel="#313644",
    success="#8fce8f",
    warning="#e8cf72",
    error="#f58a8a",
    variables={
        "muted": "#939aab",
        "faint": "#6f7687",
        "rule": "#3c4252",
        "key": "#8db8ea",
        "string": "#a9cf9c",
        "number": "#d3a8ec",
    },
)
LIGHT = Theme(
    name="coco-light",
    dark=False,
    primary="#a8480a",
    foreground="#23262e",
    background="#fbfaf7",
    surface="#f0ede6",
    panel="#e0dbcf",
    success="#1d6f35",
    warning="#7d5c00",
    error="#b3261e",
    variables={
        "muted": "#5c616e",
        "faint": "#80858f",
        "rule": "#c4bfb3",
        "key": "#1a579e",
        "string": "#2c6a2a",
        "number": "#7a3aa3",
    },
)
THEMES = {theme.name: theme for theme in (DARK, LIGHT)}


@cache
def role_styles(theme_name: str) -> dict[str, Style]:
    theme = THEMES[theme_name]
    return {
        **{name: Style(color=color) for name, color in theme.variables.items()},
        "text": Style(color=theme.foreground),
        "strong": Style(color=theme.foreground, bold=True),
        "accent": Style(color=theme.primary),
        "title": Style(color=theme.primary, bold=True),
        "chosen": Style(color=theme.primary, bold=True, underline=True),
        "ok": Style(color=theme.success),
        "warning": Style(color=theme.warning),
        "error": Style(color=theme.error),
        "caret": Style(color=theme.primary, reverse=True),
        "match": Style(color=theme.warning, reverse=True),
        # Grounds, which lie behind a whole line.
        "page": Style(bgcolor=theme.background),
        "raised": Style(bgcolor=theme.surface),
        "cursor": Style(bgcolor=theme.panel),
    }
