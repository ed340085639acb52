"""Reads CSV text as a list of objects."""

import io
from itertools import islice

from coco_tui.util.jsonvalue import JsonError, JsonObject, loads
from coco_tui.util.lazy_pattern import lazy_pattern

_DELIMITERS = ",\t;"
_SAMPLE_LENGTH = 20_000
_SAMPLE_ROWS = 20
_COLUMN_NAME = lazy_pattern(r"[^\W\d][^\n:=]{0,39}(?<![\s.!?])")
_NUMBER = lazy_pattern(r"(?:-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)?")


def looks_like_csv(text: str) -> bool:
    """Return whether a text of unknown type begins with a header and two or more rows of the same length."""
    header, *rows = _records(text[:_SAMPLE_LENGTH], _SAMPLE_ROWS) or [[]]
    if len(text) > _SAMPLE_LENGTH:
        rows = rows[:-1]
    return (
        len(set(header)) == len(header) > 1
        and all(map(_COLUMN_NAME.fullmatch, header))
        and len(rows) > 1
        and all(len(row) == len(header) for row in rows)
    )


def parse_csv(text: str) -> list[JsonObject] | None:
    """Return an object for each row, or None if the text is not CSV. A column of numbers holds numbers."""
    records = _records(text)
    if not records:
        return None
    names = _unique_names(records[0], max(map(len, records)))
    rows: list[JsonObject] = [dict(zip(names, record, strict=False)) for record in islice(records, 1, None)]
    for name in names[: len(records[0])]:
        _convert_numbers(rows, name)
    return rows


def _records(text: str, most: int | None = None) -> list[list[str]]:
    import csv

    text = text.removeprefix("\ufeff")
    header = text[:_SAMPLE_LENGTH].lstrip().partition("\n")[0]
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=max(_DELIMITERS, key=header.count))
    try:
        return list(islice((record for record in reader if len(record) > 1 or "".join(record).strip()), most))
    except csv.Error:
        return []


def _unique_names(header: list[str], count: int) -> list[str]:
    """Name every column, so that no field is lost where the header repeats a name or is too short."""
    names: dict[str, None] = {}
    for number in range(1, count + 1):
        name = (header[number - 1] if number <= len(header) else "") or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def _convert_numbers(rows: list[JsonObject], name: str) -> None:
    if not all(name in row and _NUMBER.fullmatch(row[name]) for row in rows):
        return
    filled = [row for row in rows if row[name]]
    try:
        numbers = loads(f"[{','.join(row[name] for row in filled)}]")
    except JsonError:
        return
    for row, number in zip(filled, numbers, strict=True):
        row[name] = number
