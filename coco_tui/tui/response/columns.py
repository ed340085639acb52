"""Measures a table's columns, chooses those in view, and draws their cells."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len

from coco_tui.reports.tables.formats import widest_fitting
from coco_tui.reports.tables.model import Column, cell, column_title, is_number
from coco_tui.tui.toolkit.lines import pad, text_of
from coco_tui.tui.toolkit.rows.text_buffer import on_one_line
from coco_tui.tui.toolkit.tree.json_branch import preview
from coco_tui.util.json_path_operators import NOTHING
from coco_tui.util.jsonvalue import Json, dumps

GUTTER = 2
# The header keeps this much free for the marks that say that more columns are out of view.
_EDGE = 2
_LONGEST_CELL = 160
_NARROWEST = 16
_WIDEST_WHEN_SCROLLED = 32
_BLOCK = 50
_MOST_IN_VIEW = 40
_EMPTY: tuple[Json, ...] = (NOTHING, None, "", [], {})


def spell(value: Json) -> tuple[str, str]:
    """Return a cell's text and role. A missing value, a null and an empty string all look different."""
    if isinstance(value, str):
        return (on_one_line(value[:_LONGEST_CELL]), "text") if value else ('""', "faint")
    if is_number(value):
        return repr(value), "number"
    if value is NOTHING:
        return "", "text"
    if isinstance(value, dict | list):
        text = text_of(preview(value, _LONGEST_CELL))
        return on_one_line(text), "muted" if value else "faint"
    return dumps(value), "faint" if value is None else "number"


def empty_last(columns: Sequence[Column], rows: Sequence[Json]) -> list[Column]:
    """Move the columns that are empty in the first rows to the end, where they push no other out of view."""
    # A sparse table can have as many columns as rows, so only the leading ones are read.
    sample, leading = rows[:_BLOCK], columns[:_MOST_IN_VIEW]
    empty = {column for column in leading if all(cell(row, column) in _EMPTY for row in sample)}
    return sorted(columns, key=empty.__contains__)


def _fraction_length(number: str) -> int:
    return len(number) - number.index(".") if "." in number else 0


@dataclass
class _Measure:
    """The widest cells of one column, in the blocks of rows seen so far."""

    text: int = 0
    # The digits before a number's point, and the rest of it.
    whole: int = 0
    fraction: int = 0
    has_text: bool = False
    blocks: set[int] = field(default_factory=set)

    def add(self, value: Json) -> None:
        text, role = spell(value)
        if is_number(value):
            self.fraction = max(self.fraction, _fraction_length(text))
            self.whole = max(self.whole, len(text) - _fraction_length(text))
        else:
            self.text = max(self.text, cell_len(text))
            self.has_text |= bool(text) and role != "faint"


class PlacedColumn(NamedTuple):
    """A column in view. A column of numbers is aligned on the point, `fraction` cells from its right edge."""

    column: Column
    title: str
    width: int
    is_numeric: bool
    fraction: int

    def aligned(self, text: str) -> str:
        return (
            text.rjust(self.width)
            if self.is_numeric and cell_len(text) <= self.width
            else pad(text, self.width)
        )

    def draw(self, row: Json) -> tuple[str, str]:
        text, role = spell(value := cell(row, self.column))
        if self.is_numeric and is_number(value):
            text += " " * min(self.fraction - _fraction_length(text), self.width - len(text))
        return self.aligned(text), role


class ColumnLayout:
    """Places columns side by side. It reads only rows near the cursor, and a column never gets narrower."""

    def __init__(self, rows: Sequence[Json]) -> None:
        self._rows = rows
        self._measures: dict[Column, _Measure] = {}
        self._order: Sequence[int] = ()
        # The index of the first column in view, not counting one that is held in place.
        self._first = 0

    def set_order(self, order: Sequence[int]) -> None:
        self._order = order
        for measure in self._measures.values():
            measure.blocks.clear()

    def place(
        self, columns: Sequence[Column], current: int, marks: dict[Column, str], width: int, near: range
    ) -> list[PlacedColumn]:
        """Return the columns in view, among them the current one. `near` are the rows that may be shown."""
        limit = min(_WIDEST_WHEN_SCROLLED, max(width - _EDGE, 1))

        def placed(index: int, widest: int) -> PlacedColumn:
            column = columns[index]
            measure, title = self._measure(column, near), on_one_line(column_title(column)[:_LONGEST_CELL])
            title += marks.get(column, "")
            is_numeric = measure.whole > 0 and not measure.has_text
            natural = max(measure.text, measure.whole + measure.fraction, cell_len(title), 1)
            widest = max(width - _EDGE, 1) if is_numeric else widest
            return PlacedColumn(column, title, min(natural, widest), is_numeric, measure.fraction)

        if len(columns) * (GUTTER + 1) <= width:
            whole = [placed(index, _LONGEST_CELL) for index in range(len(columns))]
            room = width - GUTTER * (len(columns) - 1)
            widest = widest_fitting([c.width for c in whole], [c.is_numeric for c in whole], room, _NARROWEST)
            if _span(whole := [placed(index, widest) for index in range(len(columns))]) <= width:
                self._first = 0
                return whole
        # The first column usually names the row, so it stays in view.
        held = [placed(0, min(limit, max(width // 3, 1)))]
        if held[0].width > width // 3 or (current and _span([*held, placed(current, limit)]) > width - _EDGE):
            held = []
        self._first = max(min(self._first, current), len(held))
        shown = [placed(current, limit)] if current >= self._first else []
        for index in range(current - 1, self._first - 1, -1):
            if _span([*held, placed(index, limit), *shown]) > width - _EDGE:
                self._first = index + 1
                break
            shown.insert(0, placed(index, limit))
        shown = held + shown
        for index in range(current + 1, len(columns)):
            following, room = placed(index, limit), width - _EDGE - _span(shown) - GUTTER
            if following.width > room:
                # Half a number would be another number.
                is_worth_it = room >= _NARROWEST // 2 and not following.is_numeric
                return [*shown, placed(index, room)] if is_worth_it else shown
            shown.append(following)
        return shown

    def natural_width(self, columns: Sequence[Column]) -> int:
        """Return the width that shows the first rows whole, as far as any screen could."""
        shown = columns[:_MOST_IN_VIEW]
        return _span(self.place(shown, 0, {}, len(shown) * (_LONGEST_CELL + GUTTER), range(0)))

    def _measure(self, column: Column, near: range) -> _Measure:
        measure = self._measures.get(column) or self._measures.setdefault(column, _Measure())
        for block in range(near.start // _BLOCK, near.stop // _BLOCK + 1):
            if block not in measure.blocks:
                measure.blocks.add(block)
                for index in self._order[block * _BLOCK : (block + 1) * _BLOCK]:
                    measure.add(cell(self._rows[index], column))
        return measure


def _span(columns: Sequence[PlacedColumn]) -> int:
    return sum(each.width + GUTTER for each in columns) - GUTTER
