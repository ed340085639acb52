"""Keeps a live connection's log on disk, so that memory use does not grow."""

import os
import tempfile
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path

from coco_tui.util import limits, posix
from coco_tui.util.text import format_size

_BUFFER_BYTES = 2**16
_BLOCK_BYTES = 2**20


class LiveLogFile:
    """Appends log lines to an unnamed temporary file, which is private and vanishes with the process."""

    def __init__(self, folder: Path, on_append: Callable[[], None]) -> None:
        self._folder = folder
        self._on_append = on_append
        self._file: FileIO | None = None
        self._buffer = bytearray()
        self._size = 0
        self.lines = 0
        # Set this to have `on_append` called once, at the next line. A call for every line would be slow.
        self.is_watched = False
        # Why the log takes no more lines, if it does not.
        self.stopped = ""

    def append(self, line: bytes) -> None:
        if self.stopped:
            return
        if self._size + len(line) > limits.LOG_BYTES:
            self.stopped = f"the log is full at {format_size(self._size)}; clear it to record again"
        else:
            self._buffer += line
            self._size += len(line)
            self.lines += 1
            if len(self._buffer) > _BUFFER_BYTES:
                self.flush()
        if self.is_watched:
            self.is_watched = False
            self._on_append()

    def flush(self) -> int | None:
        """Write the buffer, and return the descriptor to read the log from."""
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
            while self._buffer:
                del self._buffer[: self._file.write(self._buffer)]
        except OSError as error:
            self._buffer.clear()
            self.stopped = f"the log stopped: {error.strerror}; free some space, then clear it"
        return self._file.fileno() if self._file else None

    def blocks(self) -> Iterator[bytes]:
        """Return the present content in blocks of whole lines, and then any line that was cut short.

        A thread can read them while the log grows or is cleared.
        """
        descriptor = self.flush()
        if descriptor is None:
            return iter(())
        blocks = _read_blocks(descriptor)
        # Once started, it has a descriptor of its own, and closes that even if it is dropped unread.
        next(blocks)
        return blocks

    def clear(self) -> None:
        if self._file:
            self._file.close()
        self._file = None
        self._buffer.clear()
        self._size = self.lines = 0
        self.stopped = ""


def _read_blocks(original: int) -> Iterator[bytes]:
    descriptor, size = os.dup(original), os.fstat(original).st_size
    try:
        yield b""
        begun: list[bytes] = []
        for start in range(0, size, _BLOCK_BYTES):
            block = posix.read_at(descriptor, min(_BLOCK_BYTES, size - start), start)
            whole, end, rest = block.rpartition(b"\n")
            if end:
                yield b"".join([*begun, whole, end])
                begun = []
            begun.append(rest)
        yield b"".join(begun)
    finally:
        os.close(descriptor)
