"""The status board's rows as a table of text, and as JSON."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from coco_tui.board.records import DatedChange, Health
from coco_tui.board.rows import COLUMNS, BoardRow
from coco_tui.contract.changes import Change, format_location
from coco_tui.reports.tables.formats import to_text
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip, format_timestamp, format_utc, milliseconds, sanitize

if TYPE_CHECKING:
    from coco_tui.contract.diff import Diff

_WIDEST_NAME = 32
_BREAKS_SHOWN = 20
# Left out in this order, until the table fits the terminal.
_OPTIONAL_COLUMNS = ("Auth", "Revision", "Latency")


def board_text(rows: Sequence[BoardRow], breaks: Mapping[int, "Diff"], width: int | None = None) -> str:
    """Return the table, with notes on what is wrong. `breaks` holds each server's new changes, by its id."""
    notes = []
    for row in rows:
        if row.health_check and row.is_failing:
            notes += ["", f"{row.label} is {row.health}: {row.problem}"]
            notes += [f"  {row.health_check.hint}"] * bool(row.health_check.hint)
        if changes := _breaking(breaks.get(row.server.id)):
            notes += ["", f"{row.label} has a new breaking change:"]
            notes += [f"  {format_location(each.path)}: {each.summary}" for each in changes[:_BREAKS_SHOWN]]
            notes += [f"  and {len(changes) - _BREAKS_SHOWN:,} more"] * (len(changes) > _BREAKS_SHOWN)
    heading = f"{overall(rows)} at {format_timestamp(time.time()).removesuffix(' today')}"
    return "\n".join([heading, "", _table(rows, width), *map(sanitize, notes)])


def board_json(rows: Sequence[BoardRow], breaks: Mapping[int, "Diff"]) -> JsonObject:
    servers = [
        row_json(row, row.server.name)
        | {
            "problem": row.problem or None,
            "newBreaking": [each.to_json() for each in _breaking(breaks.get(row.server.id))],
        }
        for row in rows
    ]
    return {"generatedAt": format_utc(time.time()), "servers": servers}


def _breaking(found: "Diff | None") -> list[Change]:
    return [each for each in found.changes if each.severity == "breaking"] if found else []


def _table(rows: Sequence[BoardRow], width: int | None) -> str:
    """Lay out the rows. The time of each check is left out, since all were just made."""
    cells = [[clip(name, _WIDEST_NAME), *rest] for name, *rest in map(BoardRow.cells, rows)]
    records = [dict(zip(COLUMNS, each, strict=True)) for each in cells]
    for count in range(len(_OPTIONAL_COLUMNS) + 1):
        titles = [(title,) for title in COLUMNS[:-1] if title not in _OPTIONAL_COLUMNS[:count]]
        table = to_text(records, titles).removesuffix("\n")
        if not width or max(map(len, table.split("\n"))) <= width:
            break
    return table


def overall(rows: Sequence[BoardRow]) -> str:
    """Count the servers by health, as in "3 up, 1 down"."""
    counts = Counter(row.health for row in rows)
    return ", ".join(f"{counts[health]:,} {health}" for health in Health if counts[health]) or "no servers"


def row_json(row: BoardRow, name: str, text: Callable[[str], str] = str) -> JsonObject:
    """Return a row for publishing, without settings or error messages. `text` filters a server's words."""
    health_check, declared = row.health_check, row.declared
    return {
        "name": name,
        "status": row.health.value,
        "cause": health_check.cause if health_check and row.is_failing else None,
        "checkedAt": health_check and format_utc(health_check.at),
        "statusSince": format_utc(health_check.since)
        if health_check and health_check.health is row.health
        else None,
        "latencyMs": _milliseconds(row.latency),
        "connectMs": health_check and _milliseconds(health_check.connect_seconds),
        "auth": row.auth,
        "transport": (health_check and health_check.transport)
        or ("http" if row.server.masked.url else "stdio"),
        "answeredAt": declared and format_utc(declared.at),
        "revision": declared and text(declared.revision),
        "serverInfo": declared and {"name": text(declared.name), "version": text(declared.version)},
        "counts": declared and declared.counts,
        "lint": declared
        and {
            "summary": declared.lint,
            "rules": [
                {"level": each.level, "rule": each.rule, "count": each.count, "url": each.url}
                for each in declared.findings
            ],
        },
        "watchedSince": declared and format_utc(declared.watched_since),
        "lastChange": row.last_change and _headline(row.last_change, text),
    }


def change_json(change: DatedChange, text: Callable[[str], str]) -> JsonObject:
    edits = [
        {
            "severity": each.severity,
            "path": text(each.path),
            "summary": text(each.summary),
            "agentFollows": each.agent_follows,
        }
        for each in change.edits
    ]
    return _headline(change, text) | {"edits": edits, "omitted": change.omitted}


def _headline(change: DatedChange, text: Callable[[str], str]) -> JsonObject:
    return {
        "at": format_utc(change.at),
        "severity": change.severity,
        "summary": change.summary,
        "version": text(change.version),
    }


def _milliseconds(seconds: float | None) -> float | None:
    return None if seconds is None else milliseconds(seconds)
