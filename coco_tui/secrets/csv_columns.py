"""Finds the cells under the sensitive columns of CSV text, so that an edit changes nothing around them."""

from collections.abc import Callable, Iterator
from itertools import chain

from coco_tui.secrets.known_values import Span
from coco_tui.util.lazy_pattern import lazy_pattern

_DELIMITERS = ",\t;"
_HEADER = lazy_pattern(r"\ufeff?\s*+([^\r\n:={}<>]{3,4000}+)[\r\n]")
_CELLS = {
    mark: lazy_pattern(rf'(?: *+"((?:[^"]++|"")*+)" *+| *+([^{mark}\r\n]*+))({mark}|[\r\n]++|\Z)')
    for mark in _DELIMITERS
}


def cells_under(text: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[str, Span]]:
    """Yield each cell of the wanted columns with its column's name. A cell's span is without its quotes."""
    if not (header := _HEADER.match(text)):
        return
    records = _records(text, header.start(1), max(_DELIMITERS, key=header[1].count))
    names = [text[start:end].strip() for start, end in next(records)]
    wanted = [index for index, name in enumerate(names) if is_wanted(name)]
    if len(names) > 1 and wanted and len(first := next(records, [])) == len(names):
        for record in chain([first], records):
            yield from ((names[index], record[index]) for index in wanted if index < len(record))


def _records(text: str, start: int, delimiter: str) -> Iterator[list[Span]]:
    record: list[Span] = []
    for cell in _CELLS[delimiter].finditer(text, start):
        record.append(cell.span(2 if cell[1] is None else 1))
        if cell[3] != delimiter:
            yield record
            record = []
