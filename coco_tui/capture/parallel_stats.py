"""Computes the statistics of a log file, using two processes for a large one."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.capture.stats import Stats
from coco_tui.errors import CocoError
from coco_tui.wire.logfile import LogFile

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

LARGE_BYTES = 2**25


def count_file(log: LogFile) -> Stats:
    """Return the log's statistics. This sets `log.partial_line`, as reading the log does."""
    if not (middle := _middle(log.path)):
        return _count(log)
    from multiprocessing import Pipe, Process

    receiver, sender = Pipe(duplex=False)
    worker = Process(target=_send_count, args=(log.path, middle, receiver, sender), daemon=True)
    worker.start()
    sender.close()
    with receiver:
        stats = _count(LogFile(log.path, stop=middle))
        try:
            later, partial_line = receiver.recv()
        except EOFError:
            later, partial_line = _count_rest(log.path, middle)
    log.partial_line = None if partial_line is None else stats.lines + partial_line
    stats.merge(later)
    return stats


def _middle(path: Path) -> int:
    """Return the offset of a line near the middle of a large file, or 0 for a small one."""
    with suppress(OSError):
        if path.is_file() and (size := os.path.getsize(path)) > LARGE_BYTES:
            with path.open("rb") as file:
                file.seek(size // 2)
                return file.tell() if file.readline().endswith(b"\n") else 0
    return 0


def _count(log: LogFile) -> Stats:
    stats = Stats()
    for lines, _ in log:
        stats.feed(lines)
    return stats


def _count_rest(path: Path, start: int) -> tuple[Stats, int | None]:
    log = LogFile(path, start=start)
    return _count(log), log.partial_line


def _send_count(path: Path, start: int, receiver: "Connection", sender: "Connection") -> None:
    # Otherwise the sending would wait for ever once the parent is gone.
    receiver.close()
    # The parent then counts this half itself, and reports what goes wrong.
    with suppress(CocoError, OSError, KeyboardInterrupt):
        sender.send(_count_rest(path, start))
