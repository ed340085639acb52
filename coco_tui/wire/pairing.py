"""Finds the request that each reply in a log answers."""

from collections.abc import Iterator

import msgspec

from coco_tui.wire.records import Kind, parse

_NOTHING = msgspec.Raw(b"")
_OPPOSITE = {"c2s": "s2c", "s2c": "c2s"}


class _Message(msgspec.Struct, gc=False):
    id: msgspec.Raw = _NOTHING
    method: msgspec.Raw = _NOTHING


class _Line(msgspec.Struct, gc=False):
    dir: str
    frame: _Message
    meta: dict[str, str] = {}


_decode = msgspec.json.Decoder(_Line).decode


class Pairer:
    """Ids pair per session and per direction."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str, bytes], int] = {}

    def pair(self, lines: list[bytes], first: int) -> Iterator[tuple[int, int]]:
        """The numbers of each reply and its request, for lines numbered from `first`."""
        for number, line in enumerate(lines, first):
            if b'"id"' not in line:
                continue
            direction, session, request_id, is_request = _identify(line)
            if not request_id:
                continue
            if is_request:
                self._open[session, direction, request_id] = number
                continue
            asker = _OPPOSITE.get(direction, "")
            # The request that opens a session does not carry its id yet.
            request = self._open.pop((session, asker, request_id), None)
            if request is not None or (request := self._open.pop(("", asker, request_id), None)) is not None:
                yield number, request


def _identify(line: bytes) -> tuple[str, str, bytes, bool]:
    try:
        fast = _decode(line)
    except (ValueError, RecursionError):
        record = parse(line)
        return record.direction, record.meta.get("session_id", ""), record.id, record.kind is Kind.REQUEST
    return fast.dir, fast.meta.get("session_id", ""), bytes(fast.frame.id), bool(fast.frame.method)
