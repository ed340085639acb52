"""Counts and latencies of a log, fed a stretch of lines at a time."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from msgspec import UNSET

from coco_tui.capture.latencies import Latencies
from coco_tui.jsonvalue import JsonObject
from coco_tui.wire.entries import Entry
from coco_tui.wire.pairing import Pairer
from coco_tui.wire.records import NULL, members, text_of
from coco_tui.wire.summary import is_tool_error

# Of methods, of tools and of notifications. Any further ones are counted together.
MOST_NAMES = 1000
OTHERS = "(others)"
_MOST_SESSIONS = 100_000
_MOST_DAMAGED = 100
_SETTLE_LINES = 20_000
_CALL_TOOL = "tools/call"


class _Named(msgspec.Struct, gc=False):
    name: str = ""


_decode_named = msgspec.json.Decoder(_Named).decode
_transport, _session = attrgetter("transport"), attrgetter("meta.session_id")


@dataclass(slots=True)
class Series:
    """One method's or tool's requests. `errors` are JSON-RPC errors, `tool_errors` results with isError."""

    name: str
    count: int = 0
    errors: int = 0
    tool_errors: int = 0
    latencies: Latencies = field(default_factory=Latencies)
    # Latencies are added in bulk, which is several times faster.
    fresh: list[timedelta] = field(default_factory=list)

    def settle(self) -> "Series":
        if self.fresh:
            self.latencies.add(list(map(timedelta.total_seconds, self.fresh)))
            self.fresh.clear()
        return self

    def timings(self) -> list[float]:
        """p50, p95, p99 and the longest, in seconds. Empty where no request was answered."""
        found = self.latencies.percentiles(50, 95, 99)
        return found and [*found, self.latencies.longest]

    def to_json(self, label: str) -> JsonObject:
        timings: list[float | None] = [round(seconds * 1000, 3) for seconds in self.timings()] or [None] * 4
        return {
            label: self.name,
            "count": self.count,
            "errors": self.errors,
            "tool_errors": self.tool_errors,
            **dict(zip(("p50_ms", "p95_ms", "p99_ms", "max_ms"), timings, strict=True)),
        }


class Totals(NamedTuple):
    """`frames` counts each member of a batch. `unmatched` counts requests without a reply."""

    frames: int
    unmatched: int
    sessions: int
    connects: int
    disconnects: int
    duration_ms: float
    transports: dict[str, int]
    damaged: int


class Stats:
    def __init__(self) -> None:
        # How many lines it has been fed.
        self.lines = 0
        self._notifications: dict[str, int] = {}
        self._transports: Counter[str] = Counter()
        self._events: Counter[str] = Counter()
        self.damaged_count = 0
        # The numbers, from 0, of the first damaged lines.
        self.damaged: list[int] = []
        self._pairer = Pairer()
        self._methods: dict[str, Series] = {}
        self._tools: dict[str, Series] = {}
        self._abandoned = 0
        self._sessions: set[str] = set()
        self._first: datetime | None = None
        self._last: datetime | None = None
        self._settled_at = 0

    def feed(self, lines: list[bytes]) -> None:
        """Take the lines that follow those fed so far."""
        entries = self._pairer.read(lines, self.lines)
        self.lines += len(lines)
        self._abandoned += len(self._pairer.abandoned)
        methods, tools, notifications = self._methods, self._tools, self._notifications
        entry: Any
        for entry in entries:
            message = entry.frame
            if message is None:
                self._note_event(entry)
            elif method := message.method:
                if message.id is UNSET:
                    if method not in notifications and len(notifications) >= MOST_NAMES:
                        method = OTHERS
                    notifications[method] = notifications.get(method, 0) + 1
                    continue
                if method == _CALL_TOOL:
                    try:
                        name = _decode_named(message.params).name
                    except (ValueError, RecursionError):
                        name = text_of(members(message.params).get("name"))
                    series = tools.get(name) or _new_series(tools, name)
                else:
                    series = methods.get(method) or _new_series(methods, method)
                series.count += 1
                entry.note = series
            elif request := entry.earlier:
                series = request.note
                if entry.ts and request.ts:
                    series.fresh.append(entry.ts - request.ts)
                if message.error and message.error != NULL:
                    series.errors += 1
                elif request.frame.method == _CALL_TOOL and is_tool_error(message.result):
                    series.tool_errors += 1
        self._note_extent(entries)

    def _note_event(self, entry: Entry) -> None:
        self._transports[entry.transport] -= 1
        if not entry.event:
            self.damaged_count += 1
            self.damaged += [entry.number][: _MOST_DAMAGED - len(self.damaged)]
        elif entry.event in ("connect", "disconnect"):
            self._events[entry.event] += 1

    def _note_extent(self, entries: list[Entry]) -> None:
        self._transports.update(map(_transport, entries))
        if len(self._sessions) < _MOST_SESSIONS:
            self._sessions.update(map(_session, entries))
        self._first = self._first or next((entry.ts for entry in entries if entry.ts), None)
        self._last = next((entry.ts for entry in reversed(entries) if entry.ts), self._last)
        if self.lines - self._settled_at > _SETTLE_LINES:
            self._settled_at = self.lines
            for series in (*self._methods.values(), *self._tools.values()):
                series.settle()

    def tools(self) -> list[Series]:
        """The most called first."""
        return _by_count(self._tools.values())

    def methods(self) -> list[Series]:
        """The most called first."""
        calls = Series(_CALL_TOOL)
        for tool in self.tools():
            calls.count += tool.count
            calls.errors += tool.errors
            calls.tool_errors += tool.tool_errors
            calls.latencies.absorb(tool.latencies)
        return _by_count([calls, *self._methods.values()])

    def notifications(self) -> list[tuple[str, int]]:
        return Counter(self._notifications).most_common()

    def summary(self) -> Totals:
        frames, connects = self._transports.total(), self._events["connect"]
        return Totals(
            frames=frames,
            unmatched=self._abandoned + len(self._pairer.unanswered()),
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


def _new_series(table: dict[str, Series], name: str) -> Series:
    name = name if len(table) < MOST_NAMES else OTHERS
    return table.setdefault(name, Series(name))


def _by_count(series: Iterable[Series]) -> list[Series]:
    return sorted((each.settle() for each in series if each.count), key=lambda each: (-each.count, each.name))
