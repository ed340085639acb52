"""Builds the report of a replay, one request at a time."""

from collections import Counter

from coco_tui.capture.replay import ReplayedCall
from coco_tui.reports.differences import describe
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_duration, plural, sanitize

_MARKS = {"ok": "✓", "differ": "≠", "fail": "✕"}
_STATUSES: dict[str, ItemStatus] = {"ok": "passed", "differ": "failure", "fail": "error"}


class ReplayReport:
    """Collects the replayed requests. Their replies can be large, so they are kept only for JSON."""

    def __init__(self, *, keeps_replies: bool) -> None:
        self.counts: Counter[str] = Counter()
        self._uncompared_errors = 0
        self._keeps_replies = keeps_replies
        self._results: list[JsonObject] = []
        self._items: list[Item] = []

    def add(self, replayed: ReplayedCall) -> list[str]:
        """Record a request, and return its lines of the text report."""
        step, outcome, status = replayed.step, replayed.outcome, replayed.status
        differences = list(describe(replayed.comparison)) if replayed.comparison else []
        self.counts[status] += 1
        self._uncompared_errors += status == "ok" and bool(outcome.problem) and replayed.comparison is None
        if self._keeps_replies:
            self._results.append(replayed.to_json())
        output = "\n".join(map(sanitize, filter(None, [outcome.problem, *differences])))
        subject = f"line {step.number + 1} {step.title}"
        self._items.append(Item(subject, status, _STATUSES[status], output=output, seconds=outcome.elapsed))
        call = f"{_MARKS[status]} line {step.number + 1:<5} {step.title:40}"
        head = f"{call} {format_duration(outcome.elapsed):>7}  {outcome.problem}"
        return [head.rstrip(), *(f"    {line}" for line in differences)]

    def finish(self) -> Report:
        """Return the report. Its text is only the last line, since `add` has given the others."""
        counts = self.counts
        totals = {
            "total": counts.total(),
            "ok": counts["ok"],
            "differ": counts["differ"],
            "failed": counts["fail"],
        }
        summary = "{ok} of {total} ok, {differ} differ, {failed} failed".format(**totals)
        if errors := self._uncompared_errors:
            summary += f"; {plural(errors, 'request')} got an error that was not compared with the recording"
        return Report(
            lambda: {**totals, "results": self._results},
            lambda: [summary],
            "Replay",
            summary,
            lambda: [Section("Requests", self._items)],
        )
