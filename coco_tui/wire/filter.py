"""Chooses lines of a log."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import compress
from typing import Any, Literal

from coco_tui.errors import CocoError
from coco_tui.wire.index import LogIndex
from coco_tui.wire.records import Kind, Record, members, parse, text_of

OPERATORS = {
    "method": "a method and its replies, by any part of its name",
    "id": "a request and its reply",
    "dir": "c2s or s2c",
    "kind": "req, res, err, ntf, event, or an event's name such as stderr",
    "session": "one session or one run of a captured server, by the start of its id",
}
_TERM = re.compile(rf"(?<!\S)({'|'.join(OPERATORS)}):(\S*)\s*")
# What makes a match depend on the text around it.
_ANCHOR = re.compile(rb"(?<!\[)\^|\$|\\[AZ]|\(\?<?!")
# mcp-scope's words for the kinds.
_KIND_ALIASES = {"resp": Kind.RESULT, "notif": Kind.NOTIFICATION}


@dataclass(frozen=True)
class LogFilter:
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
        """Operators such as `dir:c2s`; the rest is a regular expression that ignores case."""
        terms: dict[str, Any] = dict(_TERM.findall(text))
        if terms.get("dir", "") not in ("", "c2s", "s2c"):
            raise CocoError("dir is c2s or s2c")
        rest = _TERM.sub("", text).strip().encode(errors="replace")
        try:
            pattern = re.compile(rest, re.IGNORECASE)
        except re.error:
            # Half-typed, or meant literally, as in `[{"type"`.
            pattern = re.compile(re.escape(rest), re.IGNORECASE)
        return cls(pattern if rest else None, **terms)

    @cached_property
    def _needs_record(self) -> bool:
        return self != LogFilter(self.pattern)

    def select(self, index: LogIndex, first: int) -> tuple[list[int], int]:
        """The matches in the next stretch of the log, and the number of the line after it."""

        def request_methods(number: int) -> list[str]:
            partner = index.partner(number)
            return [] if partner is None else [part.method for part in index.record(partner).parts()]

        lines = index.stretch(first)
        found = self.candidates(lines, first)
        if self._needs_record:
            found = [n for n in found if self.accepts(parse(lines[n - first]), n, request_methods)]
        return list(found), first + len(lines)

    def candidates(self, lines: list[bytes], first: int) -> Sequence[int]:
        """The numbers of the lines that may match, found without parsing any."""
        numbers = range(first, first + len(lines))
        if self.pattern is None or (self.is_exact and _ANCHOR.search(self.pattern.pattern)):
            return numbers
        return list(compress(numbers, map(self.pattern.search, lines)))

    def accepts(self, record: Record, number: int, request_methods: Callable[[int], list[str]]) -> bool:
        """Whether a candidate matches. `request_methods` gives what the reply with that number answers."""
        if not self._accepts_envelope(record):
            return False
        if self.pattern and self.is_exact:
            searched = record.frame or members(record.line).get("meta", b"")
            if not self.pattern.search(memoryview(searched)):
                return False
        for part in record.parts():
            if self._accepts_message(part) and (
                not self.method
                or any(map(self._accepts_method, request_methods(number) if part.is_reply else [part.method]))
            ):
                return True
        return False

    def _accepts_envelope(self, record: Record) -> bool:
        if self.dir and record.direction != self.dir:
            return False
        if self.only and not (record.event if self.only == "events" else record.frame):
            return False
        if self.session:
            session = record.meta.get("session_id", "")
            if (session if self.is_exact else session[: len(self.session)]) != self.session:
                return False
        if self.since or self.until:
            time = record.time
            return time is not None and (self.since or time) <= time <= (self.until or time)
        return True

    def _accepts_message(self, record: Record) -> bool:
        if self.id and self.id not in (record.id.decode(errors="replace"), text_of(record.id)):
            return False
        kind = _KIND_ALIASES.get(self.kind, self.kind)
        is_failed_reply = kind == Kind.RESULT and record.is_reply and not self.is_exact
        return not kind or kind in (record.kind, record.event) or is_failed_reply

    def _accepts_method(self, method: str) -> bool:
        return self.method == method if self.is_exact else self.method in method
