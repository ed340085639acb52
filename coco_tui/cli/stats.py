"""`stats`: counts and latencies of a capture."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.cli import options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.view import LOG, warn_if_torn, warn_of_damage
from coco_tui.text import clip, format_duration, inert, plural

if TYPE_CHECKING:
    from coco_tui.capture.stats import Series, Stats

_NAME_WIDTH = 48


@command(options.formats("text", "json"), examples=["stats session.jsonl", "stats --json session.jsonl"])
@LOG
def stats(invocation: Invocation, file: Path) -> int:
    """Count a capture's requests, errors and latencies, by method and by tool."""
    from coco_tui.capture.halves import count_file
    from coco_tui.wire.logfile import LogFile

    console, log = invocation.console, LogFile(file)
    counted = count_file(log)
    warn_of_damage(console, log, counted.damaged)
    if more := counted.damaged_count - len(counted.damaged):
        console.warning(f"and {plural(more, 'more damaged line')}")
    warn_if_torn(console, log)
    if invocation.format == "json":
        console.json(counted.to_json())
    else:
        console.text("\n".join(_report(counted)))
    return FINE


def _report(counted: "Stats") -> Iterator[str]:
    yield from _series_table("Requests", "method", counted.methods())
    if tools := counted.tools():
        yield from _series_table("Tools", "tool", tools)
    if notifications := counted.notifications():
        yield from _table(
            "Notifications", [["method", "count"], *([name, str(n)] for name, n in notifications)]
        )
    totals = counted.summary()
    facts = {
        "frames": totals.frames,
        "unmatched": f"{totals.unmatched} (requests without a reply)",
        "sessions": totals.sessions,
        "connects": totals.connects,
        "disconnects": totals.disconnects,
        "duration": format_duration(totals.duration_ms / 1000),
        "transports": " ".join(f"{inert(name)}={count}" for name, count in totals.transports.items()),
    }
    yield "Summary:"
    yield from (f"  {name + ':':13}{fact}".rstrip() for name, fact in facts.items())


def _series_table(title: str, noun: str, series: list["Series"]) -> Iterator[str]:
    rows = [
        [
            each.name,
            *map(str, (each.count, each.errors, each.tool_errors)),
            *map(format_duration, each.timings()),
        ]
        for each in series
    ]
    header = [noun, "count", "errors", "isError", "p50", "p95", "p99", "max"]
    return _table(title, [header, *((row + ["-"] * 4)[: len(header)] for row in rows)])


def _table(title: str, rows: list[list[str]]) -> Iterator[str]:
    rows = [[clip(inert(name), _NAME_WIDTH), *rest] for name, *rest in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    yield f"{title}:"
    for name, *rest in rows:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, rest, widths)])
    yield ""
