"""Writes rows as CSV, Markdown, JSON or aligned text, in each of which a server's text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence

from coco_tui.errors import CocoError
from coco_tui.reports.markdown import inline_text
from coco_tui.reports.tables.model import Column, cell, cell_text, column_title, is_number
from coco_tui.util.json_path_operators import NOTHING
from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import sanitize

# A spreadsheet would run these as formulas. A signed number is harmless.
_FORMULA = re.compile(r"(?![-+][0-9.]*\Z)(?:\s*[-=+@]|[\t\r])")
_SPARSE_CELLS = 5_000_000
_SPARSEST = 20
_GAP = "  "
_WIDEST_PADDING = 80
_NARROWEST = 8


def to_csv(rows: Sequence[Json], columns: Sequence[Column]) -> str:
    """Write CSV, with a null as an empty field, and a `'` before a text that would be a formula."""

    def field(value: Json) -> str:
        if isinstance(value, str):
            return f"'{value}" if _FORMULA.match(value) else value
        return "" if value is None else cell_text(value)

    output = io.StringIO()
    # The writer quotes the characters of its line ending, and both of these need it.
    writer = csv.writer(output, lineterminator="\r\n")
    for record in _records(rows, columns, field):
        writer.writerow(record)
        output.seek(output.tell() - 2)
        output.write("\n")
    output.truncate()
    return output.getvalue()


def to_markdown(rows: Sequence[Json], columns: Sequence[Column]) -> str:
    def field(value: Json) -> str:
        return inline_text(text).replace("|", "\\|") if (text := cell_text(value)) else ""

    records = list(_records(rows, columns, field))
    records.insert(1, ["---:" if _is_numeric(rows, column) else "---" for column in columns])
    return "".join(f"| {' | '.join(record)} |\n" for record in records)


def to_json(rows: Sequence[Json], hidden: Sequence[Column] = ()) -> str:
    """Write the rows as they came, less the hidden columns."""
    for column in hidden:
        rows = [_without(row, column) for row in rows]
    return dumps(rows, indent=2) + "\n"


def to_text(rows: Sequence[Json], columns: Sequence[Column], width: int | None = None) -> str:
    """Align the columns. With a `width`, the widest columns of text are cut until the table fits."""
    records = list(_records(rows, columns, lambda value: sanitize(cell_text(value))))
    numeric = [_is_numeric(rows, column) for column in columns]
    widths = [max(map(_width, texts)) for texts in zip(*records, strict=True)]
    limit = _WIDEST_PADDING
    if width is not None:
        limit = widest_fitting(widths, numeric, width - len(_GAP) * (len(columns) - 1), _NARROWEST)

    def aligned(text: str, natural: int, is_numeric: bool) -> str:
        if is_numeric:
            return " " * (natural - _width(text)) + text
        text = text if width is None else _cut(text, limit)
        return text + " " * (min(natural, limit) - _width(text))

    return "".join(_GAP.join(map(aligned, record, widths, numeric)).rstrip() + "\n" for record in records)


def widest_fitting(widths: Sequence[int], are_fixed: Sequence[bool], room: int, narrowest: int) -> int:
    """Return the widest that a column may be for all to fit the room, but no less than `narrowest`."""
    room -= sum(width for width, is_fixed in zip(widths, are_fixed, strict=True) if is_fixed)
    flexible = sorted(width for width, is_fixed in zip(widths, are_fixed, strict=True) if not is_fixed)
    for index, width in enumerate(flexible):
        if width > (share := room // (len(flexible) - index)):
            return max(share, narrowest)
        room -= width
    return max([*flexible, narrowest])


def _records(
    rows: Sequence[Json], columns: Sequence[Column], spell: Callable[[Json], str]
) -> Iterator[list[str]]:
    cells = len(rows) * len(columns)
    if cells > _SPARSE_CELLS and len(columns) > _SPARSEST and cells > _SPARSEST * sum(map(len, rows)):
        raise CocoError(
            f"the rows share few members, and would make {len(columns):,} nearly empty columns",
            "Write them as JSON.",
        )
    if columns:
        yield [spell(column_title(column)) for column in columns]
        yield from ([spell(cell(row, column)) for column in columns] for row in rows)


def _is_numeric(rows: Sequence[Json], column: Column) -> bool:
    filled = [value for row in rows if (value := cell(row, column)) not in (None, NOTHING, "")]
    return bool(filled) and all(map(is_number, filled))


def _without(row: Json, column: Column) -> Json:
    if not (column and isinstance(row, dict) and column[0] in row):
        return row
    if len(column) > 1:
        return row | {column[0]: _without(row[column[0]], column[1:])}
    return {name: value for name, value in row.items() if name != column[0]}


def _width(text: str) -> int:
    """Return the terminal cells that the text takes. Rich knows this too, but only the screen loads it."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(each) in "WF")
        for each in text
        if unicodedata.category(each) not in ("Mn", "Me", "Cf")
    )


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    text = text[: width - 1]
    while _width(text) >= width:
        text = text[:-1]
    return text + "…"
