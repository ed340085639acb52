"""Shows a list with one selected entry and an inline filter."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import islice
from operator import itemgetter
from typing import Generic, TypeVar

from rich.cells import cell_len

from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.searchable import SearchableRows

T = TypeVar("T")
_MEASURED_NAMES = 2000
_LONGEST_NAME = 100


class EntryList(SearchableRows, Generic[T]):
    """A filterable list. `source` gives the entries for a filter, and `identity` keeps the selection."""

    keeps_selection = True
    always_shows_filter = True

    def __init__(
        self,
        source: Callable[[str], Sequence[T]],
        draw: Callable[[T], Line],
        identity: Callable[[T], Hashable] = id,
    ) -> None:
        super().__init__()
        self._source = source
        self._draw = draw
        self._identity = identity
        self.entries: Sequence[T] = ()

    @property
    def count(self) -> int:
        return len(self.entries)

    @property
    def selected(self) -> T | None:
        return self.entries[self.cursor] if self.cursor < self.count else None

    def line(self, row: int) -> Line:
        return self._draw(self.entries[row])

    def above(self) -> list[Line]:
        is_shown = self.is_querying or self.query.text or (self.always_shows_filter and self.count)
        return [self.query_line("filter")] if is_shown else []

    def fit_names(self, names: Iterable[str], marks: int = 0) -> None:
        """Ask for the width of the longest name, and `marks` cells beside it."""
        widths = (cell_len(name[:_LONGEST_NAME]) for name in islice(names, _MEASURED_NAMES))
        self.natural_width = max(widths, default=0) + marks

    def reload(self) -> None:
        selected = self.selected
        self.entries = self._source(self.query.text)
        if selected is None or not self.select(self._identity(selected)):
            self.move_to(self.cursor)

    def select(self, identity: Hashable) -> bool:
        row = next((row for row, entry in enumerate(self.entries) if self._identity(entry) == identity), None)
        if row is not None:
            self.move_to(row)
        return row is not None

    def on_query(self, text: str) -> None:
        if text:
            self.entries = self._source(text)
            self.move_to(0)
        else:
            self.reload()


def filter_and_rank(entries: Sequence[T], query: str, texts: Callable[[T], tuple[str, str]]) -> Sequence[T]:
    """Keep the entries that hold every word. `texts` gives a name and the rest; name matches come first."""
    query = query.strip().lower()
    words = query.split()
    if not words:
        return entries
    ranks: tuple[list[T], ...] = ([], [], [], [])
    for entry in entries:
        name, rest = map(str.lower, texts(entry))
        if name.startswith(query):
            ranks[0 if name == query else 1].append(entry)
        elif all(word in name for word in words):
            ranks[2].append(entry)
        elif all(word in name or word in rest for word in words):
            ranks[3].append(entry)
    return [entry for rank in ranks for entry in rank]


def fuzzy_rank(entries: Sequence[T], query: str, texts: Callable[[T], tuple[str, str]]) -> Sequence[T]:
    """Rank as `filter_and_rank` does, then add the names that hold the query's letters in order."""
    exact, letters = filter_and_rank(entries, query, texts), "".join(query.lower().split())
    if len(exact) == len(entries) or len(letters) > _LONGEST_NAME:
        return exact
    # Each letter takes its first occurrence, so the search never backtracks.
    match = re.compile("".join(f"[^{each}]*+{each}" for each in map(re.escape, letters))).match
    known = set(map(id, exact))
    loose = [
        (found.end(), entry)
        for entry in entries
        if id(entry) not in known and (found := match(texts(entry)[0].lower()))
    ]
    loose.sort(key=itemgetter(0))
    return [*exact, *(entry for _, entry in loose)]
