"""Reads a `text/event-stream` as the HTML standard defines it."""

from typing import NamedTuple

from coco_tui import limits
from coco_tui.client.failures import Failure, Step

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_FIELD_NAME_ALLOWANCE = 16


class Event(NamedTuple):
    name: str
    data: bytes


def oversized() -> Failure:
    return Failure(
        Step.LIMIT,
        f"the server sent a message above {limits.MESSAGE_BYTES // 2**20} MiB, which Coco does not read",
        "Ask it for less at a time.",
    )


class EventParser:
    """`last_id` and `retry` outlive one response, since they say how to resume it."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry = 1.0
        self.restart()

    def restart(self) -> None:
        """Drop the unfinished event of a stream that broke."""
        self._line = bytearray()
        self._at_start = True
        self._after_carriage_return = False
        self._name = b""
        self._id = self.last_id
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[Event]:
        if not chunk:
            return []
        rest = chunk.removeprefix(b"\n") if self._after_carriage_return else chunk
        self._after_carriage_return = chunk.endswith(b"\r")
        events: list[Event] = []
        for piece in rest.splitlines(keepends=True):
            self._line += piece.rstrip(b"\r\n")
            if self._size + len(self._line) > limits.MESSAGE_BYTES + _FIELD_NAME_ALLOWANCE:
                raise oversized()
            if piece.endswith((b"\n", b"\r")):
                self._end_line(events)
        return events

    def _end_line(self, events: list[Event]) -> None:
        line = bytes(self._line)
        self._line.clear()
        if self._at_start:
            line = line.removeprefix(_BYTE_ORDER_MARK)
            self._at_start = False
        name, _, value = line.partition(b":")
        value = value.removeprefix(b" ")
        if not line:
            self.last_id = self._id
            if data := b"\n".join(self._data):
                events.append(Event(self._name.decode(errors="replace") or "message", data))
            self._name, self._data, self._size = b"", [], 0
        elif name == b"data":
            self._data.append(value)
            self._size += len(value) + 1
        elif name == b"event":
            self._name = value
        elif name == b"id" and b"\0" not in value:
            self._id = value
        elif name == b"retry" and value.isdigit():
            self.retry = float(value) / 1000
