"""Shows the wire log in a pane."""

import time
from collections.abc import Callable, Iterator

from coco_tui.capture.checks import LogChecker
from coco_tui.errors import CocoError
from coco_tui.tui.log_drawer.branch import LEVEL_MARKS, LogBranch
from coco_tui.tui.log_drawer.feeder import LogFeeder
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import GAP, Line
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.wire.filter import OPERATORS, LogFilter
from coco_tui.wire.index import LogIndex
from coco_tui.wire.records import Record
from coco_tui.wire.summary import summarize

_FEW_BYTES = 2**18
_BURST_RECORDS = 1000
_BURST_PAUSE_SECONDS = 0.1


class LogRows(TreeRows):
    """The log viewer, which filters records, follows new ones and jumps between them."""

    root: LogBranch

    def __init__(self, log: LogIndex, flush: Callable[[], object] = lambda: None) -> None:
        """`flush` makes a writer's buffered lines readable."""
        self.checks = LogChecker()
        self.checker = LogFeeder(log, self.checks, flush)
        super().__init__(LogBranch(log, self.checks.at, is_filtered=False))
        self.log = log
        self.follows_end = True
        self._flush = flush
        # More ways to copy a request, where its server is at hand.
        self.copy_request: Callable[[bytes], list[Copyable]] = lambda _frame: []
        self._filter: LogFilter | None = None
        self._filtered_to = 0
        self._problem = ""
        self._finding_count = self._records_at_last_burst = 0
        self._resume_checks_at = 0.0
        # The filter's line is drawn before `fit`, so what that finds needs another repaint.
        self._is_note_stale = False

    def fit(self, height: int) -> None:
        # A key that follows at once must find the newest records there.
        self._flush()
        if self.log.unread < _FEW_BYTES or not len(self.log):
            self._is_note_stale = self._read_more() and bool(self.query.text)
        super().fit(height)

    def advance_work(self) -> bool:
        was_stale, self._is_note_stale = self._is_note_stale, False
        return was_stale or self._read_more() or super().advance_work() or self._check_more()

    def _check_more(self) -> bool:
        # During a burst of records, reading them comes before checking them.
        if len(self.log) - self._records_at_last_burst > _BURST_RECORDS:
            self._records_at_last_burst, self._resume_checks_at = (
                len(self.log),
                time.monotonic() + _BURST_PAUSE_SECONDS,
            )
        self.has_deferred_work = time.monotonic() < self._resume_checks_at
        if self.has_deferred_work:
            return False
        has_more = self.checker.step()
        if not self.checker.is_busy and (total := self.checks.counts.total()) != self._finding_count:
            self._finding_count = total
            self.root.changed()
        return has_more

    def _read_more(self) -> bool:
        self._flush()
        if self._filter and self.root.numbers is not None and self._filtered_to < len(self.log):
            try:
                found, self._filtered_to = self._filter.select(self.log, self._filtered_to)
            except CocoError as error:
                found, self._filter, self._problem = [], None, error.message
            self.root.numbers.extend(found)
            return True
        return self.log.scan()

    def on_query(self, text: str) -> None:
        try:
            self._filter, self._problem = LogFilter.parse(text) if text.strip() else None, ""
        except CocoError as error:
            self._problem = error.message
            return
        # Without the filter, the cursor stays on its record, now among its neighbours.
        number = self.number if self._filter is None and not self.follows_end else None
        self.set_root(LogBranch(self.log, self.checks.at, is_filtered=self._filter is not None))
        self._filtered_to = 0
        self.cursor, self.follows_end = number or 0, number is None
        self.empty_text = "No record matches the filter." if self._filter else ""

    def show_line(self, number: int) -> None:
        self.query.replace("")
        self.cursor, self.follows_end = number, False

    def below(self) -> list[Line]:
        found = self.checks.at(self.number) if self.is_focused and self.number is not None else []
        notes: list[Line] = [
            [LEVEL_MARKS[each.level], (each.fact, "text"), GAP, (f" {each.citation}", "faint")]
            for each in found[:2]
        ]
        return notes + self._filter_lines()

    def _filter_lines(self) -> list[Line]:
        if not (self.is_querying or self.query.text):
            return []
        is_busy = self._filter and self._filtered_to < len(self.log)
        counted = f"{self.root.entry_count:,}{'+' if is_busy else ''} of {len(self.log):,}"
        note: Line = [(self._problem, "error") if self._problem else (counted, "muted")]
        return [
            self.query_line("a regular expression, or " + " ".join(f"{name}:" for name in OPERATORS), note)
        ]

    @property
    def number(self) -> int | None:
        """The number of the log line that the cursor is at or beneath."""
        return self.root.number(self.top_index) if self.count else None

    @property
    def record(self) -> Record | None:
        return None if self.number is None else self.log.record(self.number)

    @property
    def has_node(self) -> bool:
        # The footer asks on every redraw, and getting the node parses the whole message.
        return bool(self.count)

    def copyables(self) -> list[Copyable]:
        record = self.record
        if record is None or self.root.locate(self.cursor)[0] is not self.root:
            return super().copyables()

        def text(data: bytes) -> str:
            return data.decode(errors="backslashreplace")

        def shown() -> str:
            return " ".join(part for part in summarize(record)[:-1] if part)

        if not record.frame:
            return [*super().copyables()[:2], Copyable("l", "Line", shown)]
        return [
            Copyable("y", "Payload", lambda: text(bytes(record.payload))),
            Copyable("f", "Frame", lambda: text(bytes(record.frame))),
            Copyable("l", "Line", shown),
            *(self.copy_request(bytes(record.frame)) if record.direction == "c2s" else ()),
        ]

    @footer_label("follow")
    def label_follow(self) -> str:
        return "Pause" if self.follows_end else "Follow"

    @action("follow")
    def action_follow(self) -> None:
        self.follows_end = not self.follows_end

    @disabled_reason("partner")
    def disabled_reason_partner(self) -> str:
        is_paired = self.number is not None and self.log.partner(self.number) is not None
        return "" if is_paired else "This record is not a request or reply with its other half in the log"

    @action("partner")
    def action_partner(self) -> None:
        if self.number is not None and (partner := self.log.partner(self.number)) is not None:
            index = self.root.index_near(partner)
            if index == self.root.entry_count or self.root.number(index) != partner:
                raise CocoError("The filter hides the other half")
            self.move_to(self.root.row_of(index))

    @action("next_error")
    def action_next_error(self) -> None:
        if self.count:
            self.start_job("error", self._seek_error(self.top_index))

    def _seek_error(self, start: int) -> Iterator[None]:
        count = self.root.entry_count
        for step in range(1, count + 1):
            index = (start + step) % count
            number = self.root.number(index)
            if self.checks.at(number) or self.log.summary(number).is_error:
                self.move_to(self.root.row_of(index))
                return
            yield
        raise CocoError("The log holds no error")

    @action("unfold_all")
    def action_unfold_all(self) -> None:
        if self.count:
            index = self.top_index
            self.start_job("unfold", self._unfold_beneath(self.root, range(index, index + 1)))
