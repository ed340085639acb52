"""Asks the terminal whether its background is dark, and reads the answer out of the keyboard's stream."""

import os
import re

from textual import events

from coco_tui.util.lazy_pattern import lazy_pattern

_ESCAPE = "\x1b"
# What follows Escape in the answer to OSC 11: a colour with one to four hex digits for each channel.
_ANSWER = lazy_pattern(r"(?<=\x1b)\]11;([ -~]{0,40})(?:\x07|\x1b\\)")
_UNFINISHED = lazy_pattern(r"\x1b\](?:1|11|11;[ -~]{0,40}\x1b?)?\Z")
_COLOUR = lazy_pattern(r"rgba?:([\da-f]{1,4})/([\da-f]{1,4})/([\da-f]{1,4})", re.IGNORECASE)
# The reports of a colour scheme that some terminals send themselves. Textual's parser can carry these.
SCHEME_REPORTS = {"\x1b[?997;1n": True, "\x1b[?997;2n": False}


class BackgroundReport(events.Key):
    """The terminal's answer. It travels among the keys, and is not one."""

    def __init__(self, is_dark: bool) -> None:
        super().__init__("background", None)
        self.is_dark = is_dark


def background_query() -> str:
    """Return what to write to the terminal. Nothing waits for the answer, since many never give one."""
    # These consoles would print the question, or wait for more of it.
    return "" if os.environ.get("TERM", "").startswith(("linux", "dumb", "vt")) else "\x1b]11;?\x07"


def announced_as_dark() -> bool | None:
    """Return what COLORFGBG, which a few terminals set, says of the background."""
    background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    return background not in ("7", "15") if background.isdigit() else None


class AnswerReader:
    """Respells the answer as a report of the colour scheme. Textual would type it out as keys."""

    def __init__(self) -> None:
        self._held = ""
        self._follows_escape = False
        self._is_answered = False

    def respell(self, data: str) -> str:
        """Return the input that can be parsed now. The start of an answer is held until its end arrives."""
        if self._is_answered:
            return data
        # A read may end just after Escape, which has then been passed on already.
        passed = _ESCAPE if self._follows_escape and (self._held + data).startswith("]11;") else ""
        text, count = _ANSWER.subn(_as_report, passed + self._held + data, 1)
        self._is_answered = bool(count)
        unfinished = None if self._is_answered else _UNFINISHED.search(text)
        start, end = len(passed), max(unfinished.start(), len(passed)) if unfinished else len(text)
        self._held, self._follows_escape = text[end:], text[:end].endswith(_ESCAPE)
        return text[start:end]


def _as_report(answer: re.Match[str]) -> str:
    colour = _COLOUR.match(answer[1])
    red, green, blue = (
        int(each, 16) / (16 ** len(each) - 1) for each in (colour.groups() if colour else "000")
    )
    return "[?997;1n" if 0.299 * red + 0.587 * green + 0.114 * blue < 0.5 else "[?997;2n"
