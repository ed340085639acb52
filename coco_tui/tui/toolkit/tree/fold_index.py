"""Maps between a branch's entries and its rows, given which entries are unfolded."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate
from typing import Protocol, Self


class _Sized(Protocol):
    @property
    def size(self) -> int: ...


class FoldIndex:
    """Running totals of unfolded rows. Only those below a change are redone, so unfolding all is linear."""

    def __init__(self) -> None:
        # The entries that were folded, unfolded or resized since the last update.
        self.stale: set[int] = set()
        self._indexes: list[int] = []
        self._sizes: list[int] = []
        # The rows that are added before each unfolded entry, and then by all of them.
        self._added = [0]

    def updated(self, unfolded: Mapping[int, _Sized]) -> Self:
        if self.stale:
            changed, self.stale = sorted(self.stale), set()
            for index in changed:
                place = bisect_left(self._indexes, index)
                old = slice(place, bisect_right(self._indexes, index, place))
                child = unfolded.get(index)
                self._indexes[old], self._sizes[old] = ([index], [child.size]) if child else ([], [])
            first = bisect_left(self._indexes, changed[0])
            self._added[first:] = accumulate(self._sizes[first:], initial=self._added[first])
        return self

    @property
    def added(self) -> int:
        return self._added[-1]

    def row_of(self, index: int) -> int:
        return index + self._added[bisect_left(self._indexes, index)]

    def unfolded_above(self, row: int) -> tuple[int, int] | None:
        """Return the last unfolded entry at or above a row, and how far beneath it the row is."""
        place = bisect_right(range(len(self._indexes)), row, key=self._row_at) - 1
        return None if place < 0 else (self._indexes[place], row - self._row_at(place))

    def _row_at(self, place: int) -> int:
        return self._indexes[place] + self._added[place]
