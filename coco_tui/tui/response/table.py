"""Shows a table in a pane, with a cursor on one cell. It is a tree whose rows unfold into their details."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from coco_tui.reports.tables import formats
from coco_tui.reports.tables.model import Column, Table, cell, cell_text, locate_cell
from coco_tui.tui.response.columns import GUTTER, ColumnLayout, PlacedColumn, empty_last
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.response.queried_rows import QueriedRows, QueryOwner
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line
from coco_tui.tui.toolkit.tree.branch import Branch, Matches, Node
from coco_tui.util.json_path_operators import NOTHING
from coco_tui.util.json_paths import parse_path
from coco_tui.util.jsonvalue import Json, as_object, as_text, dumps
from coco_tui.util.text import plural

_GUTTER = (" " * GUTTER, "text")
# A small table is sorted before the next key is read, and a large one between keys.
_STEPS_AT_ONCE = 4
_ROWS_PER_YIELD = 200
_SORT_MARK = 2


@dataclass
class TableSettings:
    """What the user chose in a table. It carries over to the table of the next query or run."""

    current: Column = ()
    # The column to sort by, and whether the order is descending.
    sort: tuple[Column, bool] | None = None
    hidden: set[Column] = field(default_factory=set)


class _TableBranch(Branch):
    """A branch with a line of cells for each row, in a given order."""

    def __init__(self, table: Table, order: Sequence[int]) -> None:
        super().__init__()
        self.table, self.order = table, order
        self.placed: list[PlacedColumn] = []
        self.columns: Sequence[Column] = ()

    @property
    def entry_count(self) -> int:
        return len(self.order)

    def node(self, index: int) -> Node:
        row = self.table.rows[self.order[index]]
        return Node(row, self.table.location_of(self.order[index]), uri=as_text(as_object(row).get("uri")))

    def line(self, index: int) -> Line:
        row = self.table.rows[self.order[index]]
        line: Line = [span for column in self.placed for span in (_GUTTER, column.draw(row))]
        return line[1:]

    def branch_for(self, index: int) -> Branch:
        node = self.node(index)
        return payload_branch(node.value, node.path)

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        for index, source in enumerate(self.order):
            row = self.table.rows[source]
            if any(pattern.search(cell_text(cell(row, column))) for column in self.columns):
                yield (index,)
            elif index % _ROWS_PER_YIELD == 0:
                yield None


class TableRows(QueriedRows):
    """The rows of a table under a fixed header. `node` is the cell under the cursor."""

    double_click_action = "toggle_fold"

    def __init__(self, table: Table, owner: QueryOwner, settings: TableSettings, beside: Line) -> None:
        self._table, self._settings, self._beside = table, settings, beside
        self._layout = ColumnLayout(table.rows)
        self._branch = _TableBranch(table, range(len(table.rows)))
        self._layout.set_order(self._branch.order)
        super().__init__(self._branch, owner)
        self._show_columns()
        # It is measured once, so that the panes hold still while the table is read.
        self.natural_width = self._layout.natural_width(self._columns) + _SORT_MARK
        if settings.sort:
            self._sort()

    def _show_columns(self) -> None:
        columns = self._table.columns
        shown = [column for column in columns if column not in self._settings.hidden] or columns
        self._columns = empty_last(shown, self._table.rows)
        self._indexes = {column: index for index, column in enumerate(self._columns)}
        self._branch.columns = self._columns

    @property
    def _current(self) -> int:
        return self._indexes.get(self._settings.current, 0)

    @property
    def _is_on_cell(self) -> bool:
        return self.root.locate(self.cursor)[0] is self.root

    def _place_columns(self) -> None:
        sort, index = self._settings.sort, self.top_index
        marks = {sort[0]: " ▼" if sort[1] else " ▲"} if sort else {}
        near = range(max(index - self.height, 0), index + self.height)
        placed = self._layout.place(self._columns, self._current, marks, self.width, near)
        if placed != self._branch.placed:
            self._branch.placed = placed
            self._branch.changed()

    def above(self) -> list[Line]:
        self._place_columns()
        placed, current = self._branch.placed, self._columns[self._current]
        header: Line = []
        for position, each in enumerate(placed):
            skips = position == 1 and self._indexes[each.column] > self._indexes[placed[0].column] + 1
            role = "title" if each.column == current and self.is_focused and not self.is_typing else "key"
            header += [("‹ ", "accent") if skips else _GUTTER, (each.aligned(each.title), role)]
        before = "‹" if self._indexes[placed[0].column] else ""
        after = "›" if placed[-1].column != self._columns[-1] else ""
        edge: Line = [GAP, (before + after, "accent")] if before or after else []
        # The completions take the place of what stands beside the list.
        lines = [*self.owner.query_lines(self.width, is_table=True), *filter(None, [self._beside])][:2]
        rule = (" " * GUTTER).join("─" * each.width for each in placed)
        return [*lines, [*header[1:], *edge], [(rule, "rule")]]

    def line(self, row: int) -> Line:
        line = super().line(row)
        if row != self.cursor or not self.is_focused or self.is_typing or not self._is_on_cell:
            return line
        # A search splits the cached line at its matches, so the cells are drawn afresh.
        line, current = self._branch.line(self.top_index), self._columns[self._current]
        for position, placed in enumerate(self._branch.placed):
            if placed.column == current:
                line[2 * position] = (line[2 * position][0], "selected")
        return line

    def below(self) -> list[Line]:
        if searching := super().below():
            return searching
        if "sort" in self._jobs:
            return [[("Sorting…", "muted")]]
        if hidden := len(self._table.columns) - len(self._columns):
            note = f"{plural(hidden, 'column')} hidden · {key_for('show_columns')} shows all"
            return [[(note, "faint", "show_columns")]]
        return []

    @property
    def node(self) -> Node | None:
        if not self._is_on_cell:
            return super().node
        row = self._branch.node(self.top_index)
        steps, value = locate_cell(row.value, self._columns[self._current])
        return Node(None if value is NOTHING else value, (*row.path, *steps), uri=row.uri)

    def copyables(self) -> list[Copyable]:
        all_rows, order = self._table.rows, self._branch.order
        row = all_rows[order[self.top_index]]
        columns = [column for column in self._table.columns if column in self._indexes]
        hidden = [column for column in self._table.columns if column not in self._indexes]

        def rows() -> list[Json]:
            return [all_rows[index] for index in order]

        return [
            *super().copyables(),
            Copyable("l", "Row as JSON", lambda: dumps(row, indent=2), row),
            Copyable("s", "Table as CSV", lambda: formats.to_csv(rows(), columns), all_rows, ".csv"),
            Copyable("d", "Table as Markdown", lambda: formats.to_markdown(rows(), columns), all_rows, ".md"),
            Copyable("a", "Table as JSON", lambda: formats.to_json(rows(), hidden), all_rows, ".json"),
        ]

    def click(self, row: int, x: int) -> None:
        self.move_to(row)
        if not self._is_on_cell:
            self.action_toggle_fold()
            return
        for placed in self._branch.placed:
            if x >= 0:
                self._settings.current = placed.column
            x -= placed.width + GUTTER

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Detail" if self._is_on_cell and not self.is_typing else ""

    @disabled_reason("next_column", "previous_column", "hide_column", "keep_rows")
    def disabled_reason_next_column(self) -> str:
        return "" if self._is_on_cell else IRRELEVANT

    @action("next_column")
    def action_next_column(self) -> None:
        self._settings.current = self._columns[min(self._current + 1, len(self._columns) - 1)]

    @action("previous_column")
    def action_previous_column(self) -> None:
        if self._current:
            self._settings.current = self._columns[self._current - 1]
        else:
            self.action_fold()

    @action("hide_column")
    def action_hide_column(self) -> None:
        if len(self._columns) > 1:
            index = self._current
            self._settings.hidden.add(self._columns[index])
            self._show_columns()
            self._settings.current = self._columns[min(index, len(self._columns) - 1)]

    @disabled_reason("show_columns")
    def disabled_reason_show_columns(self) -> str:
        return "" if self._settings.hidden else IRRELEVANT

    @action("show_columns")
    def action_show_columns(self) -> None:
        self._settings.hidden.clear()
        self._show_columns()

    @action("keep_rows")
    def action_keep_rows(self) -> None:
        source = self._branch.order[self.top_index]
        self.owner.apply(parse_path(self._table.narrowed(source, self._columns[self._current])))

    @action("sort")
    def action_sort(self) -> None:
        column, sort = self._columns[self._current], self._settings.sort
        self._settings.sort = None if sort == (column, True) else (column, sort == (column, False))
        self._sort()

    @action("sort_descending")
    def action_sort_descending(self) -> None:
        self._settings.sort = self._columns[self._current], True
        self._sort()

    def _sort(self) -> None:
        self._jobs.pop("sort", None)
        steps = self._sort_steps()
        if len(list(islice(steps, _STEPS_AT_ONCE))) == _STEPS_AT_ONCE:
            self.start_job("sort", steps)

    def _sort_steps(self) -> Iterator[None]:
        sort, table = self._settings.sort, self._table
        order = (yield from table.sort_steps(*sort)) if sort else range(len(table.rows))
        for index in reversed(list(self.root.unfolded)):
            self.root.fold(index)
        self._branch.order = order
        self._layout.set_order(order)
        self._branch.changed()
        self.move_to(0)
        self._search(jump=False)
