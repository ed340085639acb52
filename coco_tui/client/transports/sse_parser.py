"""Reads a `text/event-stream` as the HTML standard defines it."""

from typing import NamedTuple

from coco_tui.client.replies import oversized_failure
from coco_tui.util import limits

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_FIELD_NAME_ALLOWANCE = 16
# The standard drops these, but they are often a reply that a server framed wrongly.
STRAY_LINE = "(not a field)"
UNFINISHED = "(unfinished event)"


class SseEvent(NamedTuple):
    name: str
    data: bytes


class SseParser:
    """An incremental SSE parser. `last_id` and `retry` outlive a response, so that it can be resumed."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry = 1.0
        self.has_named_retry = False
        self.restart()

    def restart(self) -> None:
        """Drop the unfinished event of a stream that broke."""
        self._line = bytearray()
        self._at_start = True
        self._after_carriage_return = False
        self._name = ""
        self._id = self.last_id
        self._data: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[SseEvent]:
        if not chunk:
            return []
        text = chunk.removeprefix(b"\n") if self._after_carriage_return else chunk
        self._after_carriage_return = chunk.endswith(b"\r")
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, rest = text.split(b"\n")
        events = self._read_lines(lines) if lines else []
        self._line += rest
        if self._size + len(self._line) > limits.MESSAGE_BYTES + _FIELD_NAME_ALLOWANCE:
            raise oversized_failure()
        return events

    def finish(self) -> list[SseEvent]:
        """Return the events that a stream left unfinished when it ended."""
        line = bytes(self._line)
        self._line.clear()
        events = self._read_lines([line]) if line.startswith((b"data", b"{", b"[")) else []
        data, self._data = b"\n".join(self._data), []
        return [*events, SseEvent(UNFINISHED, data)] if data else events

    def _read_lines(self, lines: list[bytes]) -> list[SseEvent]:
        if self._line:
            self._line += lines[0]
            lines[0] = bytes(self._line)
            self._line.clear()
        if self._at_start:
            lines[0], self._at_start = lines[0].removeprefix(_BYTE_ORDER_MARK), False
        events = []
        for line in lines:
            if not line:
                self.last_id = self._id
                if data := b"\n".join(self._data):
                    events.append(SseEvent(self._name or "message", data))
                self._name, self._data, self._size = "", [], 0
                continue
            name, _, value = line.partition(b":")
            value = value.removeprefix(b" ")
            if name == b"data":
                self._data.append(value)
                self._size += len(value) + 1
                if self._size - 1 > limits.MESSAGE_BYTES:
                    raise oversized_failure()
            elif name == b"event":
                self._name = value.decode(errors="replace")
            elif name == b"id":
                self._id = self._id if b"\0" in value else value
            elif name == b"retry":
                if value.isdigit():
                    self.retry, self.has_named_retry = float(value) / 1000, True
            elif name:
                events.append(SseEvent(STRAY_LINE, line))
        return events
