"""Splits a stream of bytes into lines, buffering at most one message."""

from collections.abc import Callable

from coco_tui.util import limits

_BEGINNING = 2**10


class LineSplitter:
    """Gives each line, without its line feed, to `on_line`.

    A line above the limit on messages is dropped, and `on_oversized` gets its beginning, once.
    """

    def __init__(self, on_line: Callable[[bytes], object], on_oversized: Callable[[bytes], object]) -> None:
        self._on_line = on_line
        self._on_oversized = on_oversized
        self._partial = bytearray()
        self._is_skipping = False

    @property
    def held(self) -> int:
        """The number of bytes that wait for a line feed."""
        return len(self._partial)

    def feed(self, chunk: bytes) -> None:
        *lines, rest = chunk.split(b"\n")
        if lines and (self._partial or self._is_skipping):
            self._extend(lines.pop(0))
            self.end_line()
        for line in lines:
            if len(line) > limits.MESSAGE_BYTES:
                self._on_oversized(line[:_BEGINNING])
            else:
                self._on_line(line)
        if rest:
            self._extend(rest)

    def end_line(self) -> None:
        """Treat what is held as a whole line, as at the end of the stream."""
        line = bytes(self._partial)
        self.clear()
        if line:
            self._on_line(line)

    def clear(self) -> None:
        self._partial.clear()
        self._is_skipping = False

    def _extend(self, piece: bytes) -> None:
        if self._is_skipping:
            return
        self._partial += piece
        if len(self._partial) > limits.MESSAGE_BYTES:
            beginning = bytes(self._partial[:_BEGINNING])
            self._partial.clear()
            self._is_skipping = True
            self._on_oversized(beginning)
