"""Random access to a log file of any size, which may still be growing."""

import os
import re
from bisect import bisect_left
from datetime import datetime
from io import BytesIO
from itertools import accumulate, islice

from coco_tui.util import posix
from coco_tui.wire.int_column import IntColumn
from coco_tui.wire.logfile import is_complete_record
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import Record, parse
from coco_tui.wire.summary import Summary, latency_between, summarize

SCAN_BYTES = 2**20
_LONG_LINE = 2**17
_DETAIL_LENGTH = 400
_UNPAIRED = -1
_LINE_END = re.compile(rb"\r?\n")


class LogIndex:
    """Indexes the offsets and request-reply pairs of a log's complete lines, numbered from 0."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._starts = IntColumn([0])
        self._partners = IntColumn()
        self._matcher = ReplyMatcher(is_brief=True)
        self._awaits_line_feed = False
        # The file's size when it last held nothing new.
        self._idle_size = 0
        # How far the search for the end of a line has come.
        self._searched = 0
        # Long lines are summarised once, so that showing one costs no more than showing any other.
        self._long_summaries: dict[int, tuple[Summary, datetime | None]] = {}

    def __len__(self) -> int:
        return len(self._partners)

    @property
    def has_partial_line(self) -> bool:
        """Whether the scan has stopped at part of a line."""
        return self._idle_size > self._starts[-1]

    @property
    def unread(self) -> int:
        """The number of bytes that are not indexed yet."""
        return os.fstat(self._descriptor).st_size - self._starts[-1]

    @property
    def has_shrunk(self) -> bool:
        """Whether the file was emptied or cut, so that it needs a new index."""
        return os.fstat(self._descriptor).st_size < max(self._starts[-1], self._searched)

    def scan(self) -> bool:
        """Index the next chunk of the file. Return False once there is nothing new."""
        if os.fstat(self._descriptor).st_size == self._idle_size:
            return False
        if self._awaits_line_feed and (ending := _LINE_END.match(self._read(self._starts[-1], 2))):
            self._starts[-1] += ending.end()
            self._awaits_line_feed = False
        if not (lines := self._next_lines()):
            return False
        self._awaits_line_feed = not lines[-1].endswith(b"\n")
        first, start, partners = len(self), self._starts[-1], self._partners
        self._starts.extend(islice(accumulate(map(len, lines), initial=start), 1, None))
        partners.extend([_UNPAIRED] * len(lines))
        if max(map(len, lines)) > _LONG_LINE:
            long = ((number, line) for number, line in enumerate(lines, first) if len(line) > _LONG_LINE)
            self._long_summaries.update((number, _summary_and_time(line)) for number, line in long)
        self._matcher.read(lines, first)
        for reply in self._matcher.replies:
            partners[reply.number], partners[reply.paired_request.number] = (
                reply.paired_request.number,
                reply.number,
            )
        return True

    def _next_lines(self) -> list[bytes]:
        """Read the complete lines in the next block, or the one long line that starts in it."""
        start = self._starts[-1]
        block = self._read(start, SCAN_BYTES)
        if b"\n" in block:
            lines = BytesIO(block).readlines()
            if not lines[-1].endswith(b"\n") and (
                len(block) == SCAN_BYTES or not is_complete_record(lines[-1])
            ):
                lines.pop()
            return lines
        self._searched = max(self._searched, start + len(block))
        while block := self._read(self._searched, SCAN_BYTES):
            if length := block.find(b"\n") + 1:
                return [self._read(start, self._searched + length - start)]
            self._searched += len(block)
        size = self._searched - start
        may_be_whole = size and self._read(self._searched - 1, 1) in b"}\r \t"
        if may_be_whole and is_complete_record(line := self._read(start, size)):
            return [line]
        self._idle_size = self._searched
        return []

    def _read(self, start: int, size: int) -> bytes:
        return posix.read_at(self._descriptor, size, start)

    def line(self, number: int) -> bytes:
        start = self._starts[number]
        return self._read(start, self._starts[number + 1] - start).rstrip(b"\r\n")

    def read_chunk(self, first: int, size: int = SCAN_BYTES) -> list[bytes]:
        """Read about `size` bytes of indexed lines, starting at line `first`."""
        start = self._starts[first]
        stop = min(bisect_left(self._starts, start + size), len(self))
        block = self._read(start, self._starts[stop] - start)
        lines = block.removesuffix(b"\n").split(b"\n")
        if len(lines) == stop - first and b"\r" not in block:
            return lines
        return [self.line(number) for number in range(first, stop)]

    def record(self, number: int) -> Record:
        return parse(self.line(number))

    def summary(self, number: int) -> Summary:
        summary, time = self._summary_and_time(number)
        request = self.partner(number)
        if request is None or request >= number:
            return summary
        return summary._replace(latency=latency_between(self._summary_and_time(request)[1], time))

    def _summary_and_time(self, number: int) -> tuple[Summary, datetime | None]:
        return self._long_summaries.get(number) or _summary_and_time(self.line(number))

    def partner(self, number: int) -> int | None:
        """Return the line number of a request's reply, or of a reply's request."""
        partner = self._partners[number]
        return None if partner == _UNPAIRED else partner


def _summary_and_time(line: bytes) -> tuple[Summary, datetime | None]:
    record = parse(line)
    return summarize(record, _DETAIL_LENGTH), record.time
