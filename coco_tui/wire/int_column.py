"""Stores a long list of integers mostly on disk."""

import tempfile
import weakref
from array import array
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from coco_tui.util import posix

KEPT = 2**15
_WIDTH = array("q").itemsize


class IntColumn:
    """A growing list of integers that keeps the newest in memory and the rest in a temporary file."""

    def __init__(self, values: Iterable[int] = ()) -> None:
        self._spilled = 0
        self._recent = array("q", values)

    @cached_property
    def _descriptor(self) -> int:
        file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file.fileno()

    def __len__(self) -> int:
        return self._spilled + len(self._recent)

    def __getitem__(self, index: int) -> int:
        """Return one value. A negative index reaches only the values that are still in memory."""
        if 0 <= index < self._spilled:
            return array("q", posix.read_at(self._descriptor, _WIDTH, index * _WIDTH))[0]
        return self._recent[index if index < 0 else index - self._spilled]

    def __setitem__(self, index: int, value: int) -> None:
        if 0 <= index < self._spilled:
            posix.write_at(self._descriptor, array("q", [value]), index * _WIDTH)
        else:
            self._recent[index if index < 0 else index - self._spilled] = value

    def extend(self, values: Iterable[int]) -> None:
        if len(self._recent) > KEPT:
            # Where there is no room on disk, they stay in memory.
            with suppress(OSError):
                count = posix.write_at(self._descriptor, self._recent[:-1], self._spilled * _WIDTH) // _WIDTH
                del self._recent[:count]
                self._spilled += count
        self._recent.extend(values)
