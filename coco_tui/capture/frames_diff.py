"""Compares the messages of two logs, ignoring ids, progress tokens, timing and events."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

from coco_tui.capture.exchanges import Exchange, all_exchanges, with_pages_joined, without_connection_meta
from coco_tui.client.comparison import compare_answers
from coco_tui.contract.values import Comparison
from coco_tui.reports.differences import describe
from coco_tui.reports.model import Item, Report, Section
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import sanitize
from coco_tui.wire.logfile import LogFile

_STATUSES = ("match", "differ", "only_a", "only_b")
_ID_FIELDS = {"notifications/progress": "progressToken", "notifications/cancelled": "requestId"}


class MessagePair(NamedTuple):
    """The `position`th use of a method, from 0, in each log. Lines are numbered from 1."""

    direction: str
    method: str
    position: int
    line_a: int | None
    line_b: int | None
    comparison: Comparison

    @property
    def status(self) -> Literal["match", "differ", "only_a", "only_b"]:
        if self.line_a and self.line_b:
            return "differ" if self.comparison.differences else "match"
        return "only_a" if self.line_a else "only_b"

    def to_json(self) -> JsonObject:
        parts = {each.path[0] for each in self.comparison.differences}
        return {
            "method": self.method,
            "dir": self.direction,
            "index": self.position,
            "status": self.status,
            "line_a": self.line_a,
            "line_b": self.line_b,
            "req_diff": "params" in parts,
            "resp_diff": bool(parts - {"params"}),
            **self.comparison.to_json(),
        }


@dataclass(frozen=True)
class FramesDiff:
    """The result of comparing two logs."""

    file_a: Path
    file_b: Path
    pairs: list[MessagePair]

    @property
    def is_reordered(self) -> bool:
        """Whether the client's requests come in another order."""
        lines = [
            each.line_b for each in self.pairs if each.line_a and each.line_b and _is_client_request(each)
        ]
        return lines != sorted(lines)

    @property
    def differs(self) -> bool:
        return self.is_reordered or any(each.status != "match" for each in self.pairs)

    def to_json(self) -> JsonObject:
        counts = Counter[str](each.status for each in self.pairs)
        return {
            "file_a": str(self.file_a),
            "file_b": str(self.file_b),
            "differs": self.differs,
            "reordered": self.is_reordered,
            **{status: counts[status] for status in _STATUSES},
            "entries": [each.to_json() for each in self.pairs],
        }

    def report(self) -> Report:
        counts = Counter[str](each.status for each in self.pairs)
        summary = "{} match, {} differ, {} only in A, {} only in B".format(
            *map(counts.__getitem__, _STATUSES)
        )

        def items() -> Iterator[Item]:
            for each in self.pairs:
                if each.status != "match":
                    sides = (("A", each.line_a), ("B", each.line_b))
                    places = ", ".join(f"{side} line {number}" for side, number in sides if number)
                    subject = f"{each.direction} {each.method} [{each.position + 1}]  {places}"
                    output = "\n".join(map(sanitize, describe(each.comparison)))
                    yield Item(subject, each.status, "failure", output=output)
            if self.is_reordered:
                yield Item("the client's requests come in another order", "order", "failure")

        def lines() -> Iterator[str]:
            yield from (f"A: {self.file_a}", f"B: {self.file_b}", "")
            for item in items():
                yield f"{item.message.upper():7} {item.subject}"
                yield from (f"        {line}" for line in item.output.splitlines())
            yield summary

        return Report(self.to_json, lines, "Frames", summary, lambda: [Section("Differences", list(items()))])


def diff_frames(file_a: Path, file_b: Path) -> FramesDiff:
    """Compare each use of a method, and its reply, with the same use in the other log."""
    uses_a, uses_b = _uses(file_a), _uses(file_b)
    pairs = [
        MessagePair(
            *key,
            position,
            a.number + 1 if a else None,
            b.number + 1 if b else None,
            _compare(a, b) if a and b else Comparison([], False),
        )
        for key in dict.fromkeys([*uses_a, *uses_b])
        for position, (a, b) in enumerate(zip_longest(uses_a[key], uses_b[key]))
    ]
    pairs.sort(key=lambda each: (each.line_a is None, each.line_a or each.line_b))
    return FramesDiff(file_a, file_b, pairs)


def _is_client_request(pair: MessagePair) -> bool:
    return pair.direction == "c2s" and not pair.method.startswith("notifications/")


def _uses(path: Path) -> dict[tuple[str, str], list[Exchange]]:
    uses = defaultdict(list)
    for exchange in with_pages_joined(all_exchanges(LogFile(path))):
        uses[exchange.direction, exchange.method].append(exchange)
    return uses


def _compare(a: Exchange, b: Exchange) -> Comparison:
    return compare_answers(a.method, _content(a), _content(b), are_both_stored=True, is_whole=True)


def _content(exchange: Exchange) -> JsonObject:
    params = without_connection_meta(exchange.params) or {}
    if exchange.method in _ID_FIELDS and isinstance(params, dict):
        params.pop(_ID_FIELDS[exchange.method], None)
    return {"params": params, **(exchange.reply or {})}
