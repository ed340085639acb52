"""The `stats` command, which reports a capture's counts and latencies, or the gateway's usage."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.cli.view import warn_if_torn, warn_of_damage
from coco_tui.reports.model import Report
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip, format_duration, plural, sanitize

if TYPE_CHECKING:
    from coco_tui.capture.stats import RequestStats, Stats

_NAME_WIDTH = 48
_MOST_MISSES = 20


@command(
    options.formats("text", "json"),
    examples=["stats session.jsonl", "stats --json session.jsonl", "stats --gateway"],
)
@click.argument("file", type=options.LOG_FILE, required=False, callback=options.log_path)
@click.option("--gateway", is_flag=True, help="Report on `serve` instead: tools used, searches missed.")
def stats(invocation: Invocation, file: Path | None, gateway: bool) -> int:
    """Count a capture's requests, errors and latencies, by method and by tool."""
    if gateway == bool(file):
        raise click.UsageError("Give either a capture FILE or --gateway.")
    if file is None:
        return _gateway_stats(invocation)

    from coco_tui.capture.parallel_stats import count_file
    from coco_tui.wire.logfile import LogFile

    console, log = invocation.console, LogFile(file)
    counted = count_file(log)
    warn_of_damage(console, log, counted.damaged)
    if more := counted.damaged_count - len(counted.damaged):
        console.warning(f"and {plural(more, 'more damaged line')}")
    warn_if_torn(console, log)
    show(invocation, Report(counted.to_json, lambda: _report(counted)))
    return FINE


def _gateway_stats(invocation: Invocation) -> int:
    from coco_tui.gateway.usage_report import usage_report

    report = usage_report(invocation.store)
    show(invocation, Report(lambda: report, lambda: _gateway_report(report)))
    return FINE


def _gateway_report(report: JsonObject) -> Iterator[str]:
    from coco_tui.gateway.usage_report import LEAST_SHARE, LEAST_SUCCESSES

    if not (report["calls"] or report["searches"]):
        yield "The gateway has not been used yet. Start it with `serve`."
        return
    counts = ("calls", "errors", "directCalls")
    if rows := [
        [tool["name"], *(str(tool[count]) for count in counts), format_duration(tool["meanMs"] / 1000)]
        for tool in report["tools"]
    ]:
        yield from _table("Tools", [["tool", "calls", "errors", "direct", "mean"], *rows])
    missed = report["missed"]
    yield (
        f"Searches: {report['searches']:,}, of which {report['firstResultCalled']:,} led to the first result "
        f"and {sum(miss['times'] for miss in missed):,} missed"
    )
    for miss in missed[:_MOST_MISSES]:
        ending = "no result was called" if miss["found"] else "nothing was found"
        instead = f"; then {miss['calledInstead']} was{'' if miss['found'] else ' called'}"
        request = clip(sanitize(miss["request"]), 80)
        yield f'  {miss["times"]:,}× "{request}": {ending}{instead if miss["calledInstead"] else ""}'
    if len(missed) > _MOST_MISSES:
        yield f"  and {len(missed) - _MOST_MISSES:,} more, which --json lists"
    yield from ("", "Earned direct exposure:")
    yield from (f"  --expose-direct {shlex.quote(name)}" for name in report["exposeDirect"])
    if not report["exposeDirect"]:
        yield f"  none yet: it takes {LEAST_SUCCESSES} successful calls, and {LEAST_SHARE:.0%} of them all"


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
        "transports": " ".join(f"{name}={count}" for name, count in totals.transports.items()),
    }
    yield "Summary:"
    yield from (f"  {name + ':':13}{fact}".rstrip() for name, fact in facts.items())


def _series_table(title: str, noun: str, series: list["RequestStats"]) -> Iterator[str]:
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
    rows = [[clip(sanitize(name), _NAME_WIDTH), *rest] for name, *rest in rows]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    yield f"{title}:"
    for name, *rest in rows:
        yield "  ".join(["", name.ljust(first), *map(str.rjust, rest, widths)])
    yield ""
