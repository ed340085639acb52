"""Finds the list of objects in a result: in structured content, or as JSON or CSV in a text."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from coco_tui.client.content import ContentPart, parts_of
from coco_tui.reports.tables.model import Table, are_objects
from coco_tui.util.csv_rows import looks_like_csv
from coco_tui.util.json_paths import TEXT_CSV, TEXT_JSON, Match, ParsedTexts, Query
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object

_DEEPEST = 4
_MOST_MEMBERS = 100
_MOST_PARTS = 50
_CSV_TYPES = ("text/csv", "application/csv", "text/tab-separated-values")


class FoundTable(NamedTuple):
    """A table, and the members that stand beside it and beside its parents, such as a total or a cursor."""

    table: Table
    beside: JsonObject

    @property
    def is_main(self) -> bool:
        """Whether the table is what the value is about, unlike the two labels of an issue."""
        return len(self.table.rows) * len(self.table.rows[0]) > max(len(self.beside), 1)


def table_in_result(result: Json, texts: ParsedTexts) -> FoundTable | None:
    """Return the result's largest table. One in the structured content comes before any in a text."""
    if found := table_in_value(("structuredContent",), as_object(result).get("structuredContent")):
        return found
    parts = [part for part in parts_of(result) if part.kind == "text"]
    if found := _table_of_blocks(result, parts, texts):
        return found
    tables = (table_in_value(*held) for part in parts[:_MOST_PARTS] if (held := text_data(part, texts)))
    return max(filter(None, tables), key=_size, default=None)


def table_in_matches(query: Query, matches: Sequence[Match], texts: ParsedTexts) -> FoundTable | None:
    """Return the objects that a query selected as a table, or the table inside the one value selected."""
    if not query.is_singular:
        table = table_of_matches(query, matches)
        return FoundTable(table, {}) if are_objects(table.rows) else None
    if not matches:
        return None
    return table_in_value(*matches[0]) if query.segments else table_in_result(matches[0][1], texts)


def table_of_matches(query: Query, matches: Sequence[Match]) -> Table:
    return Table([value for _, value in matches], query.text, locations=[where for where, _ in matches])


def table_in_value(location: JsonPath, value: Json) -> FoundTable | None:
    return max(_tables(location, value, {}, _DEEPEST), key=_size, default=None)


def text_data(part: ContentPart, texts: ParsedTexts) -> Match | None:
    """Return the object, array or CSV rows that a text holds, after their location."""
    text, is_declared = part.body, part.mime_type.startswith(_CSV_TYPES)
    if not is_declared and text[:200].lstrip("\ufeff \t\r\n").startswith(("{", "[")):
        member = TEXT_JSON
    elif is_declared or looks_like_csv(text):
        member = TEXT_CSV
    else:
        return None
    data = texts.get(text, member)
    return ((*part.path[:-1], member), data) if isinstance(data, dict | list) else None


def _size(found: FoundTable) -> int:
    return len(found.table.rows)


def _tables(location: JsonPath, value: Json, beside: JsonObject, depth: int) -> Iterator[FoundTable]:
    if are_objects(value):
        if any(value):
            yield FoundTable(Table.at(location, value), beside)
    elif isinstance(value, dict) and depth:
        members = dict(islice(value.items(), _MOST_MEMBERS))
        for name, member in members.items():
            if isinstance(member, dict | list):
                others = {key: other for key, other in members.items() if key != name}
                yield from _tables((*location, name), member, beside | others, depth - 1)


def _table_of_blocks(result: Json, parts: Sequence[ContentPart], texts: ParsedTexts) -> FoundTable | None:
    """Return the table of a list that came as one text block for each object, as the Python SDK sends it."""
    blocks = as_object(result).get("content")
    if len(parts) < 2 or not isinstance(blocks, list) or [len(p.path) for p in parts] != [3] * len(blocks):
        return None
    rows: list[Json] = []
    for part in parts:
        row = texts.get(part.body)
        if not isinstance(row, dict) or row.keys().isdisjoint(rows[0] if rows else row):
            return None
        rows.append(row)
    locations = [(*part.path[:-1], TEXT_JSON) for part in parts]
    return FoundTable(Table(rows, f"$.content[*].{TEXT_JSON}", locations=locations), {})
