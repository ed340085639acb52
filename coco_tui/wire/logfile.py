"""Reads a log file, or a pipe, from start to end in constant memory."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from coco_tui.errors import CocoError
from coco_tui.util.files import read_watchers
from coco_tui.wire.records import RecordKind, parse

# Small enough for a chunk and its decoded entries to stay in the processor's cache.
CHUNK_BYTES = 2**17
_POLL_SECONDS = 0.1
# A smaller file is read before anyone would look for its progress.
WATCHED_BYTES = 2**24


def is_complete_record(unterminated: bytes) -> bool:
    """Return whether a last line without a line feed is a complete record."""
    return unterminated.rstrip().endswith(b"}") and parse(unterminated).kind is not RecordKind.DAMAGED


def holds_records(lines: list[bytes]) -> bool:
    return any((record := parse(line)).frame or record.event for line in lines)


def is_capture(path: Path) -> bool:
    """Return whether the file's content begins like a log."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return holds_records(file.readlines(CHUNK_BYTES))
    except OSError:
        return False


class LogFile:
    """Iterates over a log in chunks of lines, each with the number of its first line, counted from 0."""

    def __init__(self, path: Path, *, follow: bool = False, start: int = 0, stop: int | None = None) -> None:
        """Give `start` and `stop`, the byte offsets of lines, to read only a part of the file."""
        self._start, self._stop = start, stop
        self.path = path
        # The number of a last line that was cut short, once the reading has reached it.
        self.partial_line: int | None = None
        self._follows = follow
        # Following ends once this says no.
        self.may_grow: Callable[[], bool] = lambda: True

    def __iter__(self) -> Iterator[tuple[list[bytes], int]]:
        try:
            with open(0 if str(self.path) == "-" else self.path, "rb", buffering=CHUNK_BYTES) as file:
                if self._start:
                    file.seek(self._start)
                # Of two parts that are read side by side, the first stands for both.
                end = 0 if self._start or self._follows else self._stop or os.fstat(file.fileno()).st_size
                for lines, first in self._chunks(file):
                    if (
                        not (first or self._start)
                        and not holds_records(lines)
                        and sum(bool(line.strip()) for line in lines) > 1
                    ):
                        raise CocoError(
                            f"{self.path} is not a capture: it does not begin with frames or events",
                            "Give a file that `capture` wrote: JSON Lines, in UTF-8.",
                        )
                    for watcher in read_watchers if end >= WATCHED_BYTES else ():
                        watcher(self.path, min(file.tell() / end, 1))
                    yield lines, first
        except OSError as error:
            raise CocoError(f"cannot read {self.path}: {error.strerror}", "Check the path.") from None

    def _chunks(self, file: BinaryIO) -> Iterator[tuple[list[bytes], int]]:
        first, tail, awaits_line_feed = 0, b"", False
        size = 1 if self._follows and not file.seekable() else CHUNK_BYTES
        while True:
            if lines := self._next_lines(file, size):
                lines[0], tail = tail + lines[0], b""
                is_ended = lines[-1].endswith(b"\n")
                if not is_ended and not is_complete_record(lines[-1]):
                    tail = lines.pop()
                if awaits_line_feed and lines and lines[0].isspace():
                    del lines[0]
                awaits_line_feed = not is_ended and ((awaits_line_feed and not lines) or not tail)
                yield lines, first
                first += len(lines)
            elif not (self._follows and file.seekable()):
                if not first and b"}\r{" in tail:
                    raise CocoError(f"{self.path} ends its lines with CR alone", "Save it with LF or CRLF.")
                self.partial_line = first if tail.strip() else None
                return
            elif os.fstat(file.fileno()).st_size < file.tell():
                first, tail, awaits_line_feed = file.seek(0), b"", False
            elif self.may_grow():
                time.sleep(_POLL_SECONDS)
            else:
                self._follows = False

    def _next_lines(self, file: BinaryIO, size: int) -> list[bytes]:
        lines = file.readlines(size)
        excess = 0 if self._stop is None else file.tell() - self._stop
        while excess > 0 and lines:
            excess -= len(lines.pop())
        return lines
