"""Filters the lines of a log by pattern, method, id, direction, kind, session and time."""

import re
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial
from itertools import compress
from typing import Any, Literal

from msgspec import UNSET

from coco_tui.errors import CocoError
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.patterns import matches
from coco_tui.wire.entries import Entry, decode
from coco_tui.wire.index import LogIndex
from coco_tui.wire.records import NULL, RecordKind, members, parse, value_of

OPERATORS = {
    "method": "a method and its replies, by any part of its name",
    "id": "a request and its reply",
    "dir": "c2s or s2c",
    "kind": "req, res, err, ntf, event, or an event's name such as stderr",
    "session": "one session or one run of a captured server, by the start of its id",
}
_TERM = lazy_pattern(rf"(?<!\S)({'|'.join(OPERATORS)}):(\S*)\s*")
# What makes a match depend on the text around it.
_ANCHOR = lazy_pattern(rb"(?<!\[)\^|\$|\\[AZ]|\(\?<?!")
# A repeat, or enough choices to multiply.
_BACKTRACKING = lazy_pattern(rb"(?s)[*+]|\{[\d,]|^(?:[^|?]*+[|?]){6}")
# mcp-scope's words for the kinds.
_KIND_ALIASES = {"resp": RecordKind.RESULT, "notif": RecordKind.NOTIFICATION}
_TIME_SLICE_SECONDS = 0.02


def compile_pattern(text: str) -> re.Pattern[bytes]:
    try:
        # Python warns of what a set such as `[[a]` may mean one day, and would do so across the screen.
        with warnings.catch_warnings(action="ignore"):
            return re.compile(text.encode(errors="backslashreplace"))
    except (re.error, ValueError, OverflowError, RecursionError) as error:
        raise CocoError(f"not a regular expression: {error}", "Put \\ before ( [ * + and ?.") from None


@dataclass(frozen=True)
class LogFilter:
    """The conditions that a log line must meet. Matching raises UnusablePattern if it takes too long."""

    pattern: re.Pattern[bytes] | None = None
    method: str = ""
    id: str = ""
    dir: str = ""
    kind: str = ""
    session: str = ""
    since: datetime | None = None
    until: datetime | None = None
    only: Literal["", "events", "frames"] = ""
    # Names match whole, `res` leaves out errors, and the pattern sees the frame or `meta` alone.
    is_exact: bool = False

    @classmethod
    def parse(cls, text: str) -> "LogFilter":
        """Parse operators such as `dir:c2s`. The rest is a regular expression that ignores case."""
        terms: dict[str, Any] = dict(_TERM.findall(text))
        if terms.get("dir", "") not in ("", "c2s", "s2c"):
            raise CocoError("dir is c2s or s2c")
        rest = _TERM.sub("", text).strip()
        try:
            pattern = compile_pattern(f"(?i){rest}")
        except CocoError:
            # Half-typed, or meant literally, as in `[{"type"`.
            pattern = compile_pattern(f"(?i){re.escape(rest.encode(errors='backslashreplace').decode())}")
        return cls(pattern if rest else None, **terms)

    @cached_property
    def has_terms(self) -> bool:
        """Whether the filter has any condition besides its pattern."""
        return replace(self, is_exact=False) != LogFilter(self.pattern)

    @cached_property
    def _may_backtrack(self) -> bool:
        return bool(self.pattern and _BACKTRACKING.search(self.pattern.pattern))

    def select(self, index: LogIndex, first: int) -> tuple[list[int], int]:
        """Return the matching lines of the chunk at `first`, and the next chunk's start."""
        lines = index.read_chunk(first)
        found: list[int]
        if self._may_backtrack:
            found, deadline = [], time.monotonic() + _TIME_SLICE_SECONDS
            for number, line in enumerate(lines, first):
                found += self.search([line], range(number, number + 1))
                if time.monotonic() > deadline:
                    lines = lines[: number + 1 - first]
                    break
        else:
            found = list(self.search(lines, range(first, first + len(lines))))
        if self.has_terms:
            entries = entries_at(found, lines, first)
            if self.method:
                _find_requests(entries, index)
            found = [entry.number for entry in self.narrow(entries)]
        return list(dict.fromkeys(found)), first + len(lines)

    def search(self, lines: list[bytes], numbers: Sequence[int]) -> Sequence[int]:
        """Return the numbers of the lines that match the pattern."""
        if self.pattern is None:
            return numbers
        # Without a timeout, a search takes a third of the time.
        search: Callable[[bytes], object] = (
            partial(matches, self.pattern.pattern) if self._may_backtrack else self.pattern.search
        )
        if not self.is_exact:
            return list(compress(numbers, map(search, lines)))
        candidates = zip(numbers, lines, strict=True)
        is_anchored = _ANCHOR.search(self.pattern.pattern)
        return [
            number
            for number, line in (candidates if is_anchored else compress(candidates, map(search, lines)))
            if search(bytes(parse(line).frame or members(line).get("meta", b"")))
        ]

    def narrow(self, entries: list[Entry]) -> list[Entry]:
        """Keep the entries that meet every condition but the pattern. A reply has its request's method."""
        if method := self.method:
            fits = method.__eq__ if self.is_exact else re.compile(re.escape(method)).search
            entries = [entry for entry in entries if entry.frame and fits(_method_of(entry))]
        if self.id:
            value = value_of(self.id.encode(errors="replace"))
            ids = [self.id] if value is None and self.id != "null" else [self.id, value]
            entries = [entry for entry in entries if entry.frame and entry.frame.id in ids]
        if self.dir:
            entries = [entry for entry in entries if entry.dir == self.dir]
        if self.only:
            entries = [entry for entry in entries if (entry.event if self.only == "events" else entry.frame)]
        if self.session:
            end = None if self.is_exact else len(self.session)
            entries = [entry for entry in entries if entry.meta.session_id[:end] == self.session]
        if self.since:
            entries = [entry for entry in entries if entry.ts and entry.ts >= self.since]
        if self.until:
            entries = [entry for entry in entries if entry.ts and entry.ts <= self.until]
        if kind := _KIND_ALIASES.get(self.kind, self.kind):
            kinds = (kind, RecordKind.ERROR) if kind == RecordKind.RESULT and not self.is_exact else (kind,)
            entries = [entry for entry in entries if entry.event == kind or _kind_of(entry) in kinds]
        return entries


def entries_at(numbers: Sequence[int], lines: list[bytes], first: int) -> list[Entry]:
    """Decode the lines with these numbers into brief, unpaired entries. `lines` starts at `first`."""
    places, entries = decode([lines[number - first] for number in numbers], 0, is_brief=True)
    for place, entry in zip(places, entries, strict=True):
        entry.number = numbers[place]
    return entries


def _find_requests(entries: list[Entry], index: LogIndex) -> None:
    already_decoded = {entry.number: [entry] for entry in entries if not entry.batch_position}
    for reply in entries:
        if reply.frame and not reply.frame.method and (number := index.partner(reply.number)) is not None:
            for request in already_decoded.get(number) or entries_at([number], [index.line(number)], number):
                if request.frame and request.frame.id == reply.frame.id:
                    reply.paired_request = request


def _method_of(entry: Any) -> str:
    method: str = entry.frame.method or (entry.paired_request.frame.method if entry.paired_request else "")
    return method


def _kind_of(entry: Entry) -> RecordKind:
    if (message := entry.frame) is None:
        return RecordKind.EVENT if entry.event else RecordKind.DAMAGED
    if message.method:
        return RecordKind.NOTIFICATION if message.id is UNSET else RecordKind.REQUEST
    if message.error and message.error != NULL:
        return RecordKind.ERROR
    return RecordKind.OTHER if message.id is UNSET else RecordKind.RESULT
