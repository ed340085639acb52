"""Prints a part of a result, or its table, for `--query` and `--format table|csv`."""

import shutil
import sys

from coco_tui.cli.console import Console
from coco_tui.client.content import parts_of
from coco_tui.errors import CocoError
from coco_tui.reports.tables import formats
from coco_tui.reports.tables.finding import table_in_matches, table_of_matches, text_data
from coco_tui.reports.tables.model import Table, cell_text
from coco_tui.util.json_paths import Match, ParsedTexts, Query, parse_path
from coco_tui.util.jsonvalue import Json, as_object


def print_selection(console: Console, result: Json, query: Query | None, output_format: str) -> bool:
    """Print what the query selects. Return False, having printed nothing, if it names a missing value."""
    query, texts = query or parse_path("$"), ParsedTexts()
    matches = query.select(result, texts)
    if query.is_singular and not matches:
        return False
    values = [value for _, value in matches]
    if output_format in ("table", "csv"):
        _print_table(console, _table(query, matches, texts), output_format)
    elif output_format == "json":
        console.json(values[0] if query.is_singular else values)
    elif values:
        console.content("".join(f"{cell_text(value)}\n" for value in values), is_whole=True)
    return True


def _table(query: Query, matches: list[Match], texts: ParsedTexts) -> Table:
    if not query.is_singular:
        return table_of_matches(query, matches)
    location, value = matches[0]
    if found := table_in_matches(query, matches, texts):
        return found.table
    if not query.segments:
        value = _data_of(value, texts)
    return Table.at(location, value if isinstance(value, list) else [value])


def _data_of(result: Json, texts: ParsedTexts) -> Json:
    """Return what to make rows of where a result has no table: a list of any kind, or a single object."""
    data = as_object(result).get("structuredContent")
    if data is None:
        held = [
            each[1] for part in parts_of(result) if part.kind == "text" and (each := text_data(part, texts))
        ]
        if not held:
            raise CocoError(
                "the result holds no table: it has no structured content, and no JSON or CSV in a text",
                "Print it with --text.",
            )
        data = held if len(held) > 1 else held[0]
    members = list(as_object(data).values())
    # The SDKs wrap a list in an object, and a script must see an empty list as no rows.
    return members[0] if len(members) == 1 and isinstance(members[0], list) else data


def _print_table(console: Console, table: Table, output_format: str) -> None:
    if not table.rows:
        console.detail("Found", "no rows")
    elif output_format == "csv":
        console.content(formats.to_csv(table.rows, table.columns), is_whole=True)
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
        console.content(formats.to_text(table.rows, table.columns, width), is_whole=True)
