"""Random access to a log file of any size, which may still be growing."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice

from coco_tui import posix
from coco_tui.wire.pairing import Pairer
from coco_tui.wire.records import Record, parse

SCAN_BYTES = 2**20
_UNPAIRED = -1


class LogIndex:
    """Costs twelve bytes a line. Lines are numbered from 0; one without its line feed is not yet a line."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._starts = array("Q", [0])
        self._partners = array("i")
        self._pairer = Pairer()

    def __len__(self) -> int:
        return len(self._partners)

    def scan(self) -> bool:
        """Index the next stretch of the file. False once there is nothing new."""
        start, size = self._starts[-1], SCAN_BYTES
        while b"\n" not in (block := posix.read_at(self._descriptor, size, start)):
            if len(block) < size:
                return False
            size *= 4
        lines = block.split(b"\n")[:-1]
        first = len(self)
        self._starts.extend(islice(accumulate((len(line) + 1 for line in lines), initial=start), 1, None))
        self._partners.extend([_UNPAIRED] * len(lines))
        for reply, request in self._pairer.pair(lines, first):
            self._partners[reply], self._partners[request] = request, reply
        return True

    def line(self, number: int) -> bytes:
        start = self._starts[number]
        return posix.read_at(self._descriptor, self._starts[number + 1] - start - 1, start)

    def stretch(self, first: int) -> list[bytes]:
        """The indexed lines from `first` on, about `SCAN_BYTES` of them."""
        start = self._starts[first]
        stop = min(bisect_left(self._starts, start + SCAN_BYTES), len(self))
        return posix.read_at(self._descriptor, self._starts[stop] - start, start).split(b"\n")[:-1]

    def blocks(self) -> Iterator[bytes]:
        """The indexed part of the file, byte for byte."""
        end = self._starts[-1]
        for start in range(0, end, SCAN_BYTES):
            yield posix.read_at(self._descriptor, min(SCAN_BYTES, end - start), start)

    def record(self, number: int) -> Record:
        return parse(self.line(number))

    def partner(self, number: int) -> int | None:
        """The reply to a request, or the request of a reply."""
        partner = self._partners[number]
        return None if partner == _UNPAIRED else partner
