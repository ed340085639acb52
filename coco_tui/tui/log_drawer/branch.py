"""Draws the records of a wire log as rows."""

from array import array
from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.lines import GAP, Line, Span, pad, width_of
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.wire.index import LogIndex
from coco_tui.wire.records import RecordKind, value_of

if TYPE_CHECKING:
    from coco_tui.rules.findings import Finding

LEVEL_MARKS: dict[str, Span] = {
    "error": ("✕ ", "error"),
    "warning": ("▲ ", "warning"),
    "interop": ("◇ ", "key"),
    "note": ("· ", "muted"),
}
_WIDE = 100


class LogBranch(Branch):
    """A branch with one row for each record, which unfolds into the whole message."""

    def __init__(self, log: LogIndex, findings: Callable[[int], "list[Finding]"], is_filtered: bool) -> None:
        super().__init__()
        self._findings = findings
        self.log = log
        # The lines that a filter has let through so far.
        self.numbers = array("I") if is_filtered else None
        self.summary = lru_cache(maxsize=512)(log.summary)

    @property
    def entry_count(self) -> int:
        return len(self.log if self.numbers is None else self.numbers)

    def number(self, index: int) -> int:
        return index if self.numbers is None else self.numbers[index]

    def index_near(self, number: int) -> int:
        return number if self.numbers is None else bisect_left(self.numbers, number)

    def line(self, index: int) -> Line:
        line = self._plain_line(index)
        if found := self._findings(self.number(index)):
            mark, role, *_ = LEVEL_MARKS[found[0].level]
            return [*line, GAP, (f" {mark}{found[0].rule}", role)]
        return line

    def _plain_line(self, index: int) -> Line:
        summary = self.summary(self.number(index))
        clock = (f"{summary.clock:12} ", "faint")
        if summary.title == "connect" and summary.arrow == "·":
            words: Line = [clock, ("── connect ── ", "accent"), (f"{summary.detail} ", "muted")]
            return [*words, ("─" * (self.width - width_of(words)), "rule")]
        is_event = summary.arrow in "·!"
        tone = "error" if summary.is_error else "muted" if is_event else "text"
        arrow = {"→": "key", "←": "ok"}.get(summary.arrow, "faint")
        title = (f"{summary.arrow} ", "error" if summary.is_error else arrow)
        if is_event and not summary.latency:
            return [
                clock,
                title,
                (f"{summary.title} ", tone),
                (summary.detail, "text" if tone == "muted" else tone),
            ]
        name = summary.title if self.width >= _WIDE else summary.title.removeprefix("notifications/")
        number = self.number(index)
        request = self.log.partner(number)
        answered = self.summary(request).title if request is not None and request < number else ""
        # A call's reply is known best by the name of its tool.
        column = pad(f"{name} {answered.partition(' ')[2] or answered}", 32 if self.width >= _WIDE else 22)
        return [
            clock,
            title,
            (column[: len(name)], tone),
            (column[len(name) :], "faint"),
            (f" {summary.id:<4} {summary.latency:>7}  ", "muted"),
            (summary.detail, "muted"),
        ]

    def node(self, index: int) -> Node:
        record = self.log.record(self.number(index))
        if record.kind is RecordKind.EVENT:
            return Node(record.meta)
        value = value_of(record.frame)
        return Node(record.line.decode(errors="backslashreplace") if value is None else value)

    def holds_structure(self, index: int) -> bool:
        return True

    def branch_for(self, index: int) -> Branch:
        value = self.node(index).value
        return TextBranch(value) if isinstance(value, str) else payload_branch(value)
