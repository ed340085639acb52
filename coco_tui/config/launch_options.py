"""Defines the options with which the CLI starts the TUI or takes a screenshot of it."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, NamedTuple


class LaunchOptions(NamedTuple):
    """What the TUI opens when it starts."""

    source: str = ""
    # The words after `--`.
    words: tuple[str, ...] = ()
    # Overrides for the source, by their names in ServerSpec.
    settings: dict[str, Any] | None = None
    database: Path | None = None
    demo: bool = False
    # Keep nothing: use a database that is deleted at the end.
    is_throwaway: bool = False


class ScreenshotOptions(NamedTuple):
    """The state that the screen is put in for a screenshot."""

    view: int = 0
    select: str = ""
    keys: str = ""
    size: tuple[int, int] = (120, 40)
    theme: str = "dark"
    shows_secrets: bool = False


# The command line takes screenshots through this, since neither front end imports the other.
TakeScreenshot = Callable[[LaunchOptions, ScreenshotOptions], Coroutine[Any, Any, str]]
