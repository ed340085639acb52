"""Chooses lines of a log."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from coco_tui.errors import CocoError
from coco_tui.wire.index import LogIndex
from coco_tui.wire.records import Kind, Record, parse

OPERATORS = {
    "method": "a method and its replies, by any part of its name",
    "id": "a request and its reply",
    "dir": "c2s or s2c",
    "kind": "req, res, err, ntf, event, or an event's name such as stderr",
}
_TERM = re.compile(rf"(?<!\S)({'|'.join(OPERATORS)}):(\S*)\s*")


@dataclass(frozen=True)
class LogFilter:
    pattern: re.Pattern[bytes] | None = None
    method: str = ""
    id: str = ""
    dir: str = ""
    kind: str = ""

    @classmethod
    def parse(cls, text: str) -> "LogFilter":
        """Operators such as `dir:c2s`; the rest is a regular expression that ignores case."""
        terms = dict(_TERM.findall(text))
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
        return bool(self.method or self.id or self.dir or self.kind)

    def select(self, index: LogIndex, first: int) -> tuple[list[int], int]:
        """The matches in the next stretch of the log, and the number of the line after it."""
        lines = index.stretch(first)
        numbers = range(first, first + len(lines))
        search = self.pattern.search if self.pattern else bool
        found = [number for number, line in zip(numbers, lines, strict=True) if search(line)]
        if self._needs_record:

            def request_method(number: int) -> str:
                return "" if (partner := index.partner(number)) is None else index.record(partner).method

            found = [n for n in found if self._accepts(parse(lines[n - first]), n, request_method)]
        return found, numbers.stop

    def _accepts(self, record: Record, number: int, request_method: Callable[[int], str]) -> bool:
        if self.dir and record.direction != self.dir:
            return False
        if self.id and record.id.strip(b'"') != self.id.encode(errors="replace"):
            return False
        is_failed_reply = self.kind == Kind.RESULT and record.is_reply
        if self.kind and self.kind not in (record.kind, record.event) and not is_failed_reply:
            return False
        return not self.method or self.method in (
            request_method(number) if record.is_reply else record.method
        )
