"""Computes the counts and latencies of a log, a batch of lines at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from coco_tui.capture.latencies import Latencies
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import milliseconds
from coco_tui.wire.entries import Entry
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import NULL

# This limits the distinct methods, tools and notifications. Further ones are counted together.
MAX_NAMES = 1000
OTHERS = "(others)"
_MAX_SESSIONS = 100_000
_MAX_DAMAGED = 100
_FLUSH_LINES = 20_000
_CALL_TOOL = "tools/call"


@dataclass(slots=True)
class RequestStats:
    """One method's or tool's requests. `errors` are JSON-RPC errors, `tool_errors` results with isError."""

    name: str
    count: int = 0
    errors: int = 0
    tool_errors: int = 0
    latencies: Latencies = field(default_factory=Latencies)
    # Latencies are added in bulk, which is several times faster.
    pending: list[timedelta] = field(default_factory=list)

    def flush(self) -> "RequestStats":
        if self.pending:
            self.latencies.add(list(map(timedelta.total_seconds, self.pending)))
            self.count += len(self.pending)
            self.pending.clear()
        return self

    def merge(self, other: "RequestStats") -> None:
        self.count += other.count
        self.errors += other.errors
        self.tool_errors += other.tool_errors
        self.latencies.merge(other.latencies)

    def timings(self) -> list[float]:
        """Return p50, p95, p99 and the maximum in seconds, or nothing if no request was answered."""
        found = self.latencies.percentiles(50, 95, 99)
        return found and [*found, self.latencies.longest]

    def to_json(self, label: str) -> JsonObject:
        timings: list[float | None] = [milliseconds(seconds) for seconds in self.timings()] or [None] * 4
        return {
            label: self.name,
            "count": self.count,
            "errors": self.errors,
            "tool_errors": self.tool_errors,
            **dict(zip(("p50_ms", "p95_ms", "p99_ms", "max_ms"), timings, strict=True)),
        }


class Totals(NamedTuple):
    """A log's totals. `frames` counts each member of a batch, and `unmatched` the unanswered requests."""

    frames: int
    unmatched: int
    sessions: int
    connects: int
    disconnects: int
    duration_ms: float
    transports: dict[str, int]
    damaged: int


class Stats:
    """Accumulates per-method and per-tool statistics from the log lines that it is fed."""

    def __init__(self) -> None:
        # How many lines it has been fed.
        self.lines = 0
        self._notifications: dict[str, int] = {}
        self._transports: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self.damaged_count = 0
        # The numbers, from 0, of the first damaged lines.
        self.damaged: list[int] = []
        self._matcher = ReplyMatcher(is_brief=True)
        self._methods: dict[str, RequestStats] = {}
        self._tools: dict[str, RequestStats] = {}
        self._abandoned = 0
        self._sessions: set[str] = set()
        self._first: datetime | None = None
        self._last: datetime | None = None
        self._flushed_at = 0

    def feed(self, lines: list[bytes]) -> None:
        """Take the lines that follow those fed so far."""
        entries = self._matcher.read(lines, self.lines)
        self.lines += len(lines)
        self._count_replies()
        for entry in self._matcher.without_id:
            if entry.frame is None:
                self._note_event(entry)
            elif method := entry.frame.method:
                self._count_notification(method, 1)
        for request in self._matcher.abandoned:
            self._abandoned += 1
            self._stats_for(request.frame).count += 1
        self._note_extent(entries)

    def merge(self, later: "Stats") -> None:
        """Add the statistics of the rest of the log, which were counted separately."""
        self._matcher.take_unmatched(later._matcher, self.lines)
        self._count_replies()
        for own, table in ((self._methods, later._methods), (self._tools, later._tools)):
            for series in later._with_open_requests(table):
                _get_or_add(own, series.name).merge(series)
        for method, count in later._notifications.items():
            self._count_notification(method, count)
        self._abandoned += later.summary().unmatched
        self._transports += later._transports
        self._events += later._events
        self._sessions |= later._sessions
        self._first, self._last = self._first or later._first, later._last or self._last
        self.damaged = [*self.damaged, *(self.lines + number for number in later.damaged)][:_MAX_DAMAGED]
        self.damaged_count += later.damaged_count
        self.lines += later.lines

    def _count_replies(self) -> None:
        methods, tools = self._methods, self._tools
        sessions = {entry.meta.session_id for entry in self._matcher.without_id}
        session = ""
        reply: Any
        for reply in self._matcher.replies:
            request, answer = reply.paired_request, reply.frame
            message = request.frame
            if reply.meta.session_id != session:
                sessions.add(session := reply.meta.session_id)
            if message.method == _CALL_TOOL:
                series = tools.get(message.params.name) or self._stats_for(message)
                if answer.result.is_error:
                    series.tool_errors += 1
            else:
                series = methods.get(message.method) or self._stats_for(message)
            if answer.error and answer.error != NULL:
                series.errors += 1
            try:
                series.pending.append(reply.ts - request.ts)
            except TypeError:
                # One of the two lines has no time.
                series.count += 1
        if len(self._sessions) < _MAX_SESSIONS:
            self._sessions |= sessions

    def _count_notification(self, method: str, count: int) -> None:
        counts = self._notifications
        method = method if method in counts or len(counts) < MAX_NAMES else OTHERS
        counts[method] = counts.get(method, 0) + count

    def _stats_for(self, request: Any) -> RequestStats:
        is_call = request.method == _CALL_TOOL
        return (
            _get_or_add(self._tools, request.params.name)
            if is_call
            else _get_or_add(self._methods, request.method)
        )

    def _with_open_requests(self, table: dict[str, RequestStats]) -> list[RequestStats]:
        """Return the rows with unanswered requests added, since others are counted at their reply."""
        waiting = Counter(id(self._stats_for(request.frame)) for request in self._matcher.unanswered())
        return [replace(each.flush(), count=each.count + waiting[id(each)]) for each in table.values()]

    def _note_event(self, entry: Entry) -> None:
        self._transports[entry.transport] -= 1
        if not entry.event:
            self.damaged_count += 1
            self.damaged += [entry.number][: _MAX_DAMAGED - len(self.damaged)]
        elif entry.event in ("connect", "disconnect"):
            self._events[entry.event] += 1

    def _note_extent(self, entries: list[Entry]) -> None:
        transports = [entry.transport for entry in entries]
        for name in set(transports):
            self._transports[name] += transports.count(name)
        self._first = self._first or next((entry.ts for entry in entries if entry.ts), None)
        self._last = next((entry.ts for entry in reversed(entries) if entry.ts), self._last)
        if self.lines - self._flushed_at > _FLUSH_LINES:
            self._flushed_at = self.lines
            for series in (*self._methods.values(), *self._tools.values()):
                series.flush()

    def tools(self) -> list[RequestStats]:
        """Return each tool's statistics, the most called first."""
        return _by_count(self._with_open_requests(self._tools))

    def methods(self) -> list[RequestStats]:
        """Return each method's statistics, the most called first."""
        calls = RequestStats(_CALL_TOOL)
        for tool in self.tools():
            calls.merge(tool)
        return _by_count([calls, *self._with_open_requests(self._methods)])

    def notifications(self) -> list[tuple[str, int]]:
        return Counter(self._notifications).most_common()

    def summary(self) -> Totals:
        frames, connects = self._transports.total(), self._events["connect"]
        return Totals(
            frames=frames,
            unmatched=self._abandoned + len(self._matcher.unanswered()),
            sessions=max(len(self._sessions - {""}), connects, min(frames, 1)),
            connects=connects,
            disconnects=self._events["disconnect"],
            duration_ms=max((self._last - self._first) / timedelta(milliseconds=1), 0)
            if self._first and self._last
            else 0,
            transports={
                name or "unknown": count for name, count in sorted(self._transports.items()) if count
            },
            damaged=self.damaged_count,
        )

    def to_json(self) -> JsonObject:
        return {
            "requests": [series.to_json("method") for series in self.methods()],
            "tools": [series.to_json("tool") for series in self.tools()],
            "notifications": [{"method": method, "count": count} for method, count in self.notifications()],
            "summary": self.summary()._asdict(),
        }


def _get_or_add(table: dict[str, RequestStats], name: str) -> RequestStats:
    name = name if name in table or len(table) < MAX_NAMES else OTHERS
    return table.get(name) or table.setdefault(name, RequestStats(name))


def _by_count(series: Iterable[RequestStats]) -> list[RequestStats]:
    return sorted((each for each in series if each.count), key=lambda each: (-each.count, each.name))
