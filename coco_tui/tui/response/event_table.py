"""Keeps the newest events of a subscription, and shows them as a table that grows."""

from collections import deque
from collections.abc import Callable

from coco_tui.reports.tables.finding import FoundTable
from coco_tui.reports.tables.model import Table
from coco_tui.secrets.masking import Masker
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.response.queried_rows import QueriedRows
from coco_tui.tui.response.result_view import ResultView
from coco_tui.util import limits
from coco_tui.util.json_paths import ParsedTexts
from coco_tui.util.jsonvalue import Json, JsonObject, dumps

# A narrow pane has room for only the first columns.
_FIRST_MEMBERS = ("data", "timestamp", "eventId")


class EventTable:
    """The table follows the newest event. It stands still while the user reads, searches or types in it."""

    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        self.total = 0
        # Each event, as it came and as it is shown, with its size.
        self._kept: deque[tuple[JsonObject, Json, int]] = deque()
        self._size = 0
        self._masked_by = masker()
        self._shown_total = 0
        self._view = ResultView(_table_of)
        self._rows: QueriedRows | None = None

    @property
    def dropped(self) -> int:
        return self.total - len(self._kept)

    @property
    def unshown(self) -> int:
        return self.total - self._shown_total

    @property
    def is_empty(self) -> bool:
        return not self._shown_total

    def add(self, event: JsonObject) -> None:
        event = {name: event[name] for name in _FIRST_MEMBERS if name in event} | event
        size = len(dumps(event))
        self._kept.append((event, self._masked_by.value(event), size))
        self.total, self._size = self.total + 1, self._size + size
        while len(self._kept) > limits.EVENTS or (self._size > limits.EVENT_BYTES and len(self._kept) > 1):
            self._size -= self._kept.popleft()[2]

    @property
    def is_held(self) -> bool:
        rows = self._rows
        if rows is None:
            return False
        is_at_home = rows.cursor == 0 if self._view.is_sorted else rows.cursor >= rows.count - 1
        is_unfolded = self._view.has_table and bool(rows.root.unfolded)
        return not is_at_home or is_unfolded or rows.is_typing or bool(rows.query.text)

    def catch_up(self) -> None:
        if self.unshown and not self.is_held:
            self.refresh()

    def refresh(self) -> None:
        """Show the events that are kept now, with the same query, order and columns."""
        result = {"events": [shown for _, shown, _ in self._kept]}
        self._view.show({"result": result}, lambda _texts: payload_branch(result))
        self._shown_total, self._rows = self.total, None

    def edit_query(self) -> None:
        self._view.edit()

    def rows(self) -> QueriedRows:
        if (masker := self._masker()) is not self._masked_by:
            self._masked_by = masker
            self._kept = deque((event, masker.value(event), size) for event, _, size in self._kept)
            self.refresh()
        rows = self._view.table() if self._view.has_table else self._view.tree()
        if rows is not self._rows:
            self._rows, rows.follows_end = rows, not self._view.is_sorted
        return rows


def _table_of(result: Json, _texts: ParsedTexts) -> FoundTable | None:
    return FoundTable(Table.at(("events",), result["events"]), {}) if result and result["events"] else None
