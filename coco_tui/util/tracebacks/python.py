"""Reads Python's tracebacks, with their chains, groups and syntax errors."""

import re
from collections.abc import Iterable

from coco_tui.util.tracebacks.model import Crash, Frame, PrintedError, summarize
from coco_tui.util.tracebacks.rich_layout import HEADER

_GROUP_MARGIN = re.compile(r" *[|+](?: |$)")
_MEMBER = re.compile(r" *(?:\+-)?\+-+ (\d+) -+$")
_FRAME = re.compile(r' +File "(.+)", ?line (\d{1,9})(?:, in (.+))?$')
_ERROR = re.compile(r"[A-Za-z_][\w.<>]*(?::.*)?$")
_GROUP = re.compile(r"\(\d+ sub-exceptions?\)$")
_LINKS = ("The above exception was the direct cause", "During handling of the above exception")
_POINTER = re.compile(r" *[~^][~^ ]*$")


def last_crash(lines: Iterable[tuple[int, str]]) -> Crash | None:
    """Summarize the last traceback. Of a group, it takes the first member that is the user's own."""
    # The chain that leads up to a group, and then each member's.
    chains: list[list[PrintedError]] = []
    current: PrintedError | None = None
    start, is_linked, is_open = 0, False, False
    for index, raw in lines:
        margin = _GROUP_MARGIN.match(raw)
        line = raw[margin.end() :] if margin else raw
        frame = _FRAME.match(line)
        if chains and _MEMBER.match(raw):
            chains.append([])
            current, is_linked = PrintedError(), True
        elif line.startswith(_LINKS):
            is_linked = True
        elif line.endswith(HEADER) or (frame and current is None):
            current = PrintedError()
            if not (is_linked and chains):
                start, is_open = index, True
        elif current is None or not line:
            continue
        elif not frame and _ERROR.match(line):
            current.text = line
            if is_open:
                chains, is_open = [[]], False
            chains[-1].append(current)
            current, is_linked = None, False
        elif not frame and current.frames and line.startswith("    ") and not _POINTER.match(line):
            inner = current.frames[0]
            current.frames[0] = inner._replace(source=inner.source or line.strip())
        if frame and current:
            current.frames.insert(0, Frame(frame[1], int(frame[2]), frame[3] or ""))
    return _choose(chains, start) if chains else None


def _choose(chains: list[list[PrintedError]], start: int) -> Crash:
    plain = [[error for error in chain if not _GROUP.search(error.text)] for chain in chains]
    candidates = [chain for chain in [*plain[1:], plain[0]] if chain] or chains[:1]
    chosen = max(candidates, key=lambda chain: max(map(_ownership, chain)))
    return summarize(chosen, start, max(chains[0], key=_ownership).own_frame)


def _ownership(error: PrintedError) -> int:
    frame = error.own_frame
    return frame.ownership if frame else 0
