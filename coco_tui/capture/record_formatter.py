"""Formats the log records that match a filter as lines of text."""

from coco_tui.util.text import sanitize
from coco_tui.wire.entries import Entry, find_damaged
from coco_tui.wire.filter import LogFilter, entries_at
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import Record, parse
from coco_tui.wire.summary import latency_between, summarize

_DETAIL_LENGTH = 120


class RecordFormatter:
    def __init__(self, chosen: LogFilter, is_verbose: bool) -> None:
        self._filter = chosen
        self._is_verbose = is_verbose
        # Pairing decodes every line, which would double the time of a plain search.
        self._matcher = None if chosen.pattern and not chosen.method else ReplyMatcher(is_brief=True)

    def render(self, lines: list[bytes], first: int) -> tuple[str, list[int]]:
        """Return the text for these lines, and the numbers of those that are damaged."""
        numbers = self._filter.search(lines, range(first, first + len(lines)))
        if self._matcher:
            entries = self._matcher.read(lines, first)
            damaged = [entry.number for entry in self._matcher.without_id if not (entry.frame or entry.event)]
            if self._filter.pattern:
                found = set(numbers)
                entries = [entry for entry in entries if entry.number in found]
        else:
            entries = entries_at(numbers, lines, first)
            damaged = [first + index for index in find_damaged(lines)]
        # The members of a batch share a line.
        chosen = {entry.number: entry for entry in self._filter.narrow(entries) if entry.frame or entry.event}
        return "".join(self._row(entry, parse(lines[n - first])) for n, entry in chosen.items()), damaged

    def _row(self, entry: Entry, record: Record) -> str:
        is_whole = self._is_verbose and not record.frame
        summary = summarize(record, None if is_whole else 0 if self._is_verbose else _DETAIL_LENGTH)
        latency = (
            latency_between(entry.paired_request.ts, entry.ts) if entry.paired_request else summary.latency
        )
        head = f"{entry.number + 1:>5} {summary.clock:12} {summary.arrow} {summary.title:32}"
        row = f"{head} {summary.id:<5} {latency:>7}  {summary.detail}"
        text = sanitize(row.rstrip()) + "\n"
        if self._is_verbose and record.frame:
            text += f"      {sanitize(bytes(record.frame).decode(errors='backslashreplace'))}\n"
        return text
