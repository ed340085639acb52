"""`load`: calls one tool many times, and reports how the server bore it."""

import asyncio
import sys
from typing import TYPE_CHECKING

import click

from coco_tui.api import connections
from coco_tui.cli import options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.cli.requests import args_option, no_validate_option, pairs_option, read_tool_call
from coco_tui.client.tool_list import destructive_among
from coco_tui.errors import CocoError
from coco_tui.util import posix

if TYPE_CHECKING:
    from coco_tui.load.runner import LoadPlan, LoadResults, LoadRunner

_OTHER_FILES = 32
_BAR_STEPS = 1000
_BAR_INTERVAL = 0.2


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=[
        "load stdio:./server add -a a=2 -a b=3 --requests 10000",
        "load http://localhost:8000/mcp search -a query=tea --rate 200 --duration 30s --json",
    ],
)
@options.SOURCE
@click.argument("tool")
@args_option
@pairs_option
@no_validate_option
@click.option("-c", "--concurrency", type=int, default=10, metavar="N", help="Most calls in flight (10).")
@click.option(
    "-n", "--requests", type=int, metavar="N", help="Stop after this many calls (100, without --duration)."
)
@click.option(
    "--duration", metavar="TIME", callback=options.duration, help="Start no call after this long: 30s, 5m."
)
@click.option("--rate", type=float, metavar="N", help="Start this many calls a second, evenly spread.")
@click.option("--allow-destructive", is_flag=True, help="Call a tool that says it is destructive.")
def load(
    invocation: Invocation,
    source: str,
    tool: str,
    text: str | None,
    pairs: tuple[str, ...],
    no_validate: bool,
    concurrency: int,
    requests: int | None,
    duration: float | None,
    rate: float | None,
    allow_destructive: bool,
) -> int:
    """Call a tool many times, and report throughput, errors and latency.

    The calls are real, and none goes into the history. Exits 2 if any of them fails.
    """
    from coco_tui.load.runner import LoadPlan, LoadRunner

    plan = LoadPlan(concurrency, requests, duration, rate)
    tool_call = read_tool_call(tool, text, pairs, no_validate)

    async def work() -> int:
        async with connections.connected(invocation, source, record=False) as connection:
            if connection.spec.url:
                _make_room_for_connections(concurrency)
            request = await tool_call.prepare(connection, invocation.warn)
            if not allow_destructive and await destructive_among(connection, [tool]):
                raise CocoError(
                    f"the server marks {tool} as destructive",
                    "To call it many times anyway, add --allow-destructive.",
                )
            name = connection.masker.text(tool)
            invocation.console.status("Loading", name)
            run = LoadRunner(connection, request, plan)
            bar = asyncio.create_task(_show_progress(run, is_wanted=not invocation.events))
            try:
                await run.complete()
            finally:
                bar.cancel()
                await asyncio.wait([bar])
                _report(invocation, name, plan, tally := run.tally())
            if tally.failure:
                raise tally.failure
            return FAILURE if tally.errors else FINE

    return invocation.run(work())


def _make_room_for_connections(concurrency: int) -> None:
    """A call that finds no free descriptor would count as the server's failure."""
    wanted = concurrency + _OTHER_FILES
    if (allowed := posix.allow_open_files(wanted)) < wanted:
        raise CocoError(
            f"--concurrency {concurrency} needs {wanted} open files, and the limit is {allowed}",
            "Lower --concurrency, or raise the hard limit of `ulimit -n`.",
        )


async def _show_progress(run: "LoadRunner", is_wanted: bool) -> None:
    if not (is_wanted and sys.stderr.isatty()):
        return
    bar = click.progressbar(
        [""],
        length=_BAR_STEPS,
        label="Running".rjust(12),
        bar_template="%(label)s [%(bar)s] %(info)s",
        width=24,
        show_eta=False,
        item_show_func=lambda words: words,
        file=sys.stderr,
        update_min_steps=0,
    )

    def advance() -> None:
        tally = run.tally()
        words = f"{tally.ok:,} ok" + f", {tally.errors.total():,} failed" * bool(tally.errors)
        bar.update(round(run.progress() * _BAR_STEPS) - bar.pos, words)

    with bar:
        try:
            while True:
                advance()
                await asyncio.sleep(_BAR_INTERVAL)
        finally:
            advance()


def _report(invocation: Invocation, tool: str, plan: "LoadPlan", tally: "LoadResults") -> None:
    from coco_tui.load.report import load_json, load_text

    if invocation.format == "json":
        invocation.console.json(load_json(tool, plan, tally))
    else:
        invocation.console.text(load_text(tool, plan, tally))
    if tally.missed:
        invocation.console.warning("the rate was not kept up; if the server can bear it, raise --concurrency")
