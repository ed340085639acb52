"""Defines the base of the details that are lists themselves."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from coco_tui.tui.toolkit.lines import GAP, Line, Span, text_of, width_of
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail

T = TypeVar("T")
_READABLE_WIDTH = 100


class _Entries(EntryList[T]):
    """The rows of a `ListDetail`, with its column header above them."""

    always_shows_filter = False

    def __init__(
        self,
        owner: "ListDetail[T]",
        source: Callable[[str], Sequence[T]],
        identity: Callable[[T], Hashable],
    ) -> None:
        super().__init__(source, owner.draw, identity)
        self._owner = owner

    def above(self) -> list[Line]:
        header = self._owner.header()
        return [*super().above(), self._gathered(header)] if header and self.count else super().above()

    def line(self, row: int) -> Line:
        return self._gathered(super().line(row))

    def _gathered(self, line: Line) -> Line:
        """In a wide pane, keep what stands at the right near the rest of its row."""
        spare = self.width - max(_READABLE_WIDTH, width_of(line))
        return [*line, (" " * spare, "text")] if spare > 0 and GAP in line else line

    def advance_work(self) -> bool:
        return self._owner.advance_work()


class ListDetail(Detail, Generic[T]):
    """Shows a list in the upper pane, and describes the selected entry in the lower one."""

    title: str
    lower_title = "Detail"

    def __init__(self, identity: Callable[[T], Hashable] = id) -> None:
        self._all: Sequence[T] = ()
        self.rows = _Entries(self, lambda query: filter_and_rank(self._all, query, self._words), identity)
        self._described: tuple[T, TreeRows] | None = None

    def draw(self, entry: T) -> Line:
        raise NotImplementedError

    def describe(self, entry: T) -> Branch:
        raise NotImplementedError

    def badges(self) -> list[Span]:
        return []

    def heading(self) -> list[tuple[str, str]]:
        return []

    def header(self) -> Line:
        """Return the line that names the columns, if there are any."""
        return []

    def advance_work(self) -> bool:
        return False

    def _words(self, entry: T) -> tuple[str, str]:
        return "", text_of(self.draw(entry))

    def fill(self, entries: Sequence[T], empty_text: str = "") -> None:
        self._all, self._described = entries, None
        self.rows.empty_text = "Nothing matches the filter." if entries else empty_text
        self.rows.reload()

    def upper(self) -> Panel:
        return Panel(self.title, self.rows, self.badges(), heading=self.heading())

    def lower(self) -> Panel | None:
        entry = self.rows.selected
        if entry is None:
            return Panel(self.lower_title, EmptyRows()) if self._all else None
        if self._described is None or self._described[0] is not entry:
            self._described = entry, TreeRows(self.describe(entry))
        return Panel(self.lower_title, self._described[1])
