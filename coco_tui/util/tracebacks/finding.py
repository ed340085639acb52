"""Finds the last traceback in a text, in whichever language it is."""

import re
from functools import lru_cache

from coco_tui.util.tracebacks import node, python
from coco_tui.util.tracebacks.model import Crash
from coco_tui.util.tracebacks.rich_layout import without_boxes, without_columns

_COLOURS = re.compile(r"\x1b\[[0-9;]*m|\x1b\]8;[^\x1b]*\x1b\\")
_MOST_SEARCHED = 2**16
_LONGEST_LINE = 1000


def readable(text: str) -> str:
    """Remove colour codes, and the columns and line breaks that Rich's log puts into a traceback."""
    return "\n".join(line for _, line in without_columns(_lines(text)))


def unboxed(text: str) -> str:
    """Rewrite Rich's boxed tracebacks as Python's, which a narrow pane can wrap."""
    return "\n".join(line for _, line in without_boxes(list(without_columns(_lines(text)))))


# The footer asks about the same text at each repaint.
@lru_cache(maxsize=4)
def find_crash(text: str) -> Crash | None:
    # A cut would show half of a secret, so an overlong line keeps whole words.
    lines = [
        line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE].rpartition(" ")[0]
        for line in _lines(text[-_MOST_SEARCHED:])
    ]
    of_python = python.last_crash(without_boxes(list(without_columns(lines))))
    found = filter(None, (of_python, node.last_crash([line.rstrip() for line in lines])))
    return max(found, key=lambda crash: crash.start, default=None)


def _lines(text: str) -> list[str]:
    return _COLOURS.sub("", text).replace("\r\n", "\n").split("\n")
