"""Shows a log's counts and latencies, with a histogram for each method and tool."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

from coco_tui.capture.latencies import HistogramBucket, format_edge
from coco_tui.capture.stats import RequestStats, Stats
from coco_tui.tui.log_drawer.feeder import LogFeeder
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch, LinesBranch
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import format_duration, plural
from coco_tui.wire.index import LogIndex

_REFRESH_SECONDS = 0.3
_BAR_WIDTH = 26
_WIDE = 66


class _StatsRow(NamedTuple):
    """The figures of one method, tool or notification."""

    name: str
    total: int
    errors: int | None = None
    timings: tuple[float, ...] = ()
    bars: tuple[HistogramBucket, ...] = ()

    @classmethod
    def of(cls, series: RequestStats, prefix: str = "") -> "_StatsRow":
        errors, bars = series.errors + series.tool_errors, tuple(series.latencies.histogram())
        return cls(prefix + series.name, series.count, errors, tuple(series.timings()), bars)


class StatsDetail(ListDetail[_StatsRow]):
    """Lists a log's statistics, which it computes between keys."""

    title = "Stats"
    lower_title = "Latency"

    def __init__(self, log: LogIndex, flush: Callable[[], object]) -> None:
        super().__init__(identity=lambda row: row.name)
        self._stats = Stats()
        self._feeder = LogFeeder(log, self._stats, flush)
        self._shown_lines, self._shown_at = 0, 0.0
        self._summary = ""
        self.fill([], "Nothing has been sent yet.")

    def advance_work(self) -> bool:
        has_more = self._feeder.step()
        is_due = not has_more or time.monotonic() - self._shown_at > _REFRESH_SECONDS
        if is_due and not self._feeder.is_busy and self._stats.lines != self._shown_lines:
            self._refresh()
            return True
        return has_more

    def _refresh(self) -> None:
        stats, rows = self._stats, []
        for series in stats.methods():
            rows.append(_StatsRow.of(series))
            rows += (
                [_StatsRow.of(tool, "  ") for tool in stats.tools()] if series.name == "tools/call" else []
            )
        is_at_top = self.rows.cursor == 0
        self.fill([*rows, *(_StatsRow(method, count) for method, count in stats.notifications())])
        if is_at_top:
            self.rows.move_to(0)
        totals = stats.summary()
        facts = [
            plural(totals.frames, "frame"),
            plural(totals.sessions, "session"),
            f"{totals.unmatched:,} unanswered",
        ]
        facts += [
            format_duration(totals.duration_ms / 1000),
            *([plural(totals.damaged, "damaged line")] if totals.damaged else []),
        ]
        self._summary = " · ".join(facts)
        self._shown_lines, self._shown_at = stats.lines, time.monotonic()

    def badges(self) -> list[Span]:
        return [("◌ reading", "warning")] if self._feeder.is_behind else []

    def heading(self) -> list[tuple[str, str]]:
        return [(self._summary, "muted")]

    def _columns(self, count: str, errors: str, timings: list[str]) -> str:
        shown = timings if self.rows.width >= _WIDE else timings[:2]
        return f" {count:>7} {errors:>6}" + "".join(f" {timing:>7}" for timing in shown)

    def header(self) -> Line:
        return [
            ("method", "faint"),
            GAP,
            (self._columns("count", "errors", ["p50", "p95", "p99", "max"]), "faint"),
        ]

    def draw(self, entry: _StatsRow) -> Line:
        timings = [*map(format_duration, entry.timings)] or [""] * 4
        cells = self._columns(
            f"{entry.total:,}", "" if entry.errors is None else f"{entry.errors:,}", timings
        )
        role = "muted" if entry.errors is None else "key" if entry.name.startswith(" ") else "text"
        return [(entry.name, role), GAP, (cells, "warning" if entry.errors else "muted")]

    def describe(self, entry: _StatsRow) -> Branch:
        if not entry.bars:
            return LinesBranch(
                [
                    [
                        (
                            "A notification has no reply." if entry.errors is None else "No reply was seen.",
                            "muted",
                        )
                    ]
                ]
            )
        tallest = max(bar.size for bar in entry.bars)
        lines: list[Line] = [
            [
                (f"{'more' if bar.high == math.inf else '< ' + format_edge(bar.high):>9} ", "muted"),
                ("█" * math.ceil(bar.size / tallest * _BAR_WIDTH), "accent"),
                (f" {bar.size:,}" if bar.size else "", "text"),
            ]
            for bar in entry.bars
        ]
        named = zip(("p50", "p95", "p99", "max"), map(format_duration, entry.timings), strict=False)
        return LinesBranch([[("  ".join(map(" ".join, named)), "muted")], *lines])

    def copyables(self) -> list[Copyable]:
        return (
            []
            if self._feeder.is_busy
            else [Copyable("s", "The stats as JSON", lambda: dumps(self._stats.to_json(), indent=2))]
        )
