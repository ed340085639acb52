"""Defines a table over a list of JSON values, and how to sort it and narrow it by a cell's value."""

import re
from collections.abc import Generator, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, repeat
from types import NoneType
from typing import TypeAlias

from coco_tui.errors import CocoError
from coco_tui.util.json_path_operators import NOTHING
from coco_tui.util.json_path_syntax import Filter, Operation, Wildcard
from coco_tui.util.json_paths import parse_path
from coco_tui.util.jsonvalue import Json, JsonPath, dumps, format_path

# The member names that lead from a row to its cell. Rows that are not objects have the one column `()`.
Column: TypeAlias = tuple[str, ...]

_MOST_NESTED_COLUMNS = 8
_SAMPLE_ROWS = 100
_ROWS_PER_STEP = 2000
_DIGITS = re.compile(r"([0-9]+)")
_NATURAL_LENGTH = 100
_MOST_CONDITIONS = 20


class Table:
    """The rows that the path `source` selects. They are the items at `location`, or else at `locations`."""

    def __init__(
        self, rows: list[Json], source: str, location: JsonPath = (), locations: Sequence[JsonPath] = ()
    ) -> None:
        self.rows = rows
        self.source = source
        self.location = location
        self._locations = locations

    @classmethod
    def at(cls, location: JsonPath, rows: list[Json]) -> "Table":
        return cls(rows, f"{format_path(location)}[*]", location)

    def location_of(self, index: int) -> JsonPath:
        return self._locations[index] if self._locations else (*self.location, index)

    @cached_property
    def columns(self) -> list[Column]:
        """The members of all rows, as they first appear. A small nested object has a column for each."""
        if not are_objects(self.rows):
            return [()] if self.rows else []
        names = dict.fromkeys(chain.from_iterable(self.rows))
        nested = {
            name for row in self.rows[:_SAMPLE_ROWS] for name, value in row.items() if type(value) is dict
        }
        columns: list[Column] = []
        for name in names:
            inner = self._nested_names(name) if name in nested else []
            is_split = inner and not any(f"{name}.{each}" in names for each in inner)
            columns += [(name, each) for each in inner] if is_split else [(name,)]
        return columns

    def _nested_names(self, name: str) -> list[str]:
        values = list(map(dict.get, self.rows, repeat(name)))
        if not set(map(type, values)) <= {dict, NoneType} or {} in values:
            return []
        names = list(dict.fromkeys(chain.from_iterable(filter(None, values))))
        return names if len(names) <= _MOST_NESTED_COLUMNS else []

    def sort_steps(self, column: Column, is_descending: bool) -> Generator[None, None, list[int]]:
        """Return the rows' indexes in order, yielding between steps. Empty cells come last either way."""
        keys: list[Json] = []
        numbers: list[int] = []
        texts: list[int] = []
        empty: list[int] = []
        for start in range(0, len(self.rows), _ROWS_PER_STEP):
            for index, row in enumerate(self.rows[start : start + _ROWS_PER_STEP], start):
                value = cell(row, column)
                if is_number(value):
                    numbers.append(index)
                elif value is None or value is NOTHING or value == "":
                    empty.append(index)
                else:
                    texts.append(index)
                    value = _natural_key(value if isinstance(value, str) else dumps(value))
                keys.append(value)
            yield
        for group in (numbers, texts):
            group.sort(key=keys.__getitem__, reverse=is_descending)
            yield
        return [*texts, *numbers, *empty] if is_descending else [*numbers, *texts, *empty]

    def narrowed(self, index: int, column: Column) -> str:
        """Return the path that selects the rows whose cell in this column equals that of one row."""
        segments = parse_path(self.source).segments
        number = max(n for n, segment in enumerate(segments) if not segment.is_singular)
        (selector, *others), is_descendant, start = segments[number]
        if others or not isinstance(selector, Wildcard | Filter):
            raise CocoError("these rows cannot be narrowed", "Select them with [*] or a filter first.")
        stop = segments[number + 1].position if number + 1 < len(segments) else len(self.source)
        tail = self.source[stop:]
        steps, value = locate_cell(self.rows[index], column)
        conditions = list(islice(_conditions(f"@{tail}", steps, value), _MOST_CONDITIONS + 1))
        if len(conditions) > _MOST_CONDITIONS:
            raise CocoError("this cell holds too much to compare", "Choose a cell with a single value.")
        if isinstance(selector, Filter):
            earlier = self.source[start:stop].partition("?")[2][:-1].strip()
            is_alternative = isinstance(selector.test, Operation) and selector.test.name == "||"
            conditions.insert(0, f"({earlier})" if is_alternative else earlier)
        return f"{self.source[:start]}{'..' if is_descendant else ''}[?{' && '.join(conditions)}]{tail}"


def are_objects(values: Json) -> bool:
    """Return whether the value is a list of one or more objects."""
    is_likely = isinstance(values, list) and bool(values) and isinstance(values[0], dict)
    return is_likely and set(map(type, values)) == {dict}


def is_number(value: Json) -> bool:
    return type(value) is int or isinstance(value, float)


def column_title(column: Column) -> str:
    return ".".join(column) if column else "value"


def cell(row: Json, column: Column) -> Json:
    """Return the cell's value, or `NOTHING` where the row lacks it."""
    for name in column:
        if not isinstance(row, dict):
            break
        row = row.get(name, NOTHING)
    return row


def locate_cell(row: Json, column: Column) -> tuple[Column, Json]:
    """Return the names that lead to the cell, and its value. They stop short at a nested null."""
    is_short = len(column) > 1 and not isinstance(row.get(column[0]), dict)
    return column[:1] if is_short else column, cell(row, column)


def cell_text(value: Json) -> str:
    """Spell a cell: a string as it is, a missing value as nothing, and anything else as JSON."""
    return value if isinstance(value, str) else "" if value is NOTHING else dumps(value)


def _natural_key(text: str) -> str:
    """Return a key that ignores case, and puts `item 9` before `item 10`."""
    parts = _DIGITS.split(text[:_NATURAL_LENGTH].casefold())
    parts[1::2] = map(str.zfill, parts[1::2], repeat(20))
    return "".join(parts) + text[_NATURAL_LENGTH:]


def _conditions(row: str, steps: JsonPath, value: Json) -> Iterator[str]:
    """Yield the tests that a value passes. A filter has no literal for a list or an object."""
    path = row + format_path(steps).removeprefix("$")
    if value is NOTHING:
        yield f"!{path}"
    elif isinstance(value, dict | list):
        yield f"length({path}) == {len(value)}"
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _conditions(row, (*steps, key), member)
    else:
        yield f"{path} == {dumps(value)}"
