"""The records that a filter lets through, as lines of text."""

from collections import defaultdict

from coco_tui.text import inert
from coco_tui.wire.entries import Entry, damaged_among
from coco_tui.wire.filter import LogFilter
from coco_tui.wire.pairing import Pairer
from coco_tui.wire.records import Kind, Record, parse
from coco_tui.wire.summary import latency_of, summarize

_DETAIL_LENGTH = 120


class Listing:
    def __init__(self, chosen: LogFilter, is_verbose: bool) -> None:
        self._filter = chosen
        self._is_verbose = is_verbose
        # Pairing decodes every line, which would double the time of a plain search.
        self._pairer = None if chosen.pattern and not chosen.method else Pairer()

    def render(self, lines: list[bytes], first: int) -> tuple[str, list[int]]:
        """The text for the next lines, and the numbers of those that are damaged."""
        requests: dict[int, list[Entry]] = defaultdict(list)
        if self._pairer:
            self._pairer.read(lines, first)
            for reply in self._pairer.replies:
                requests[reply.number].append(reply.earlier)
            damaged = [entry.number for entry in self._pairer.idless if not (entry.frame or entry.event)]
        else:
            damaged = [first + index for index in damaged_among(lines)]

        def request_methods(number: int) -> list[str]:
            return [request.frame.method for request in requests[number] if request.frame]

        rows = []
        for number in self._filter.candidates(lines, first):
            record = parse(lines[number - first])
            if record.kind not in (Kind.BLANK, Kind.DAMAGED) and self._filter.accepts(
                record, number, request_methods
            ):
                rows.append(self._row(number, record, requests.get(number)))
        return "".join(rows), damaged

    def _row(self, number: int, record: Record, requests: list[Entry] | None) -> str:
        is_whole = self._is_verbose and not record.frame
        summary = summarize(record, None, None if is_whole else 0 if self._is_verbose else _DETAIL_LENGTH)
        latency = summary.latency or (latency_of(record, requests[0].ts) if requests else "")
        head = f"{number + 1:>5} {summary.clock:12} {summary.arrow} {summary.title:32}"
        row = f"{head} {summary.id:<5} {latency:>7}  {summary.detail}"
        text = inert(row.rstrip()) + "\n"
        if self._is_verbose and record.frame:
            text += f"      {inert(bytes(record.frame).decode(errors='backslashreplace'))}\n"
        return text
