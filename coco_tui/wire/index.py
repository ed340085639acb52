"""Random access to a log file of any size, which may still be growing."""

import os
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from io import BytesIO
from itertools import accumulate, islice

from coco_tui import posix
from coco_tui.wire.logfile import is_whole
from coco_tui.wire.pairing import Pairer
from coco_tui.wire.records import Record, parse

SCAN_BYTES = 2**20
_UNPAIRED = -1
_LINE_END = re.compile(rb"\r?\n")


class LogIndex:
    """Costs twelve bytes a line. Lines are numbered from 0; a torn last one is not yet a line."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._starts = array("Q", [0])
        self._partners = array("i")
        self._pairer = Pairer(is_brief=True)
        self._owes_line_feed = False
        # The file's size when it last held nothing new.
        self._idle_size = 0

    def __len__(self) -> int:
        return len(self._partners)

    @property
    def is_torn(self) -> bool:
        """Whether the scan has stopped at part of a line."""
        return self._idle_size > self._starts[-1]

    @property
    def has_shrunk(self) -> bool:
        """Whether the file was emptied or cut, so that it needs a new index."""
        return os.fstat(self._descriptor).st_size < self._starts[-1]

    def scan(self) -> bool:
        """Index the next stretch of the file. False once there is nothing new."""
        if os.fstat(self._descriptor).st_size == self._idle_size:
            return False
        if self._owes_line_feed and (ending := _LINE_END.match(self._read(self._starts[-1], 2))):
            self._starts[-1] += ending.end()
            self._owes_line_feed = False
        start, size = self._starts[-1], SCAN_BYTES
        while b"\n" not in (block := self._read(start, size)) and len(block) == size:
            size *= 4
        lines = BytesIO(block).readlines()
        if lines and not lines[-1].endswith(b"\n") and (len(block) == size or not is_whole(lines[-1])):
            lines.pop()
        if not lines:
            self._idle_size = start + len(block)
            return False
        self._owes_line_feed = not lines[-1].endswith(b"\n")
        first, partners = len(self), self._partners
        self._starts.extend(islice(accumulate(map(len, lines), initial=start), 1, None))
        partners.extend([_UNPAIRED] * len(lines))
        self._pairer.read(lines, first)
        for reply in self._pairer.replies:
            partners[reply.number], partners[reply.earlier.number] = reply.earlier.number, reply.number
        return True

    def _read(self, start: int, size: int) -> bytes:
        return posix.read_at(self._descriptor, size, start)

    def line(self, number: int) -> bytes:
        start = self._starts[number]
        return self._read(start, self._starts[number + 1] - start).rstrip(b"\r\n")

    def stretch(self, first: int, size: int = SCAN_BYTES) -> list[bytes]:
        """The indexed lines from `first` on, about `size` bytes of them."""
        start = self._starts[first]
        stop = min(bisect_left(self._starts, start + size), len(self))
        block = self._read(start, self._starts[stop] - start)
        lines = block.removesuffix(b"\n").split(b"\n")
        if len(lines) == stop - first and b"\r" not in block:
            return lines
        return [self.line(number) for number in range(first, stop)]

    def blocks(self) -> Iterator[bytes]:
        """The indexed part of the file, byte for byte."""
        end = self._starts[-1]
        for start in range(0, end, SCAN_BYTES):
            yield self._read(start, min(SCAN_BYTES, end - start))

    def record(self, number: int) -> Record:
        return parse(self.line(number))

    def partner(self, number: int) -> int | None:
        """The reply to a request, or the request of a reply."""
        partner = self._partners[number]
        return None if partner == _UNPAIRED else partner
