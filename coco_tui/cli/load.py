"""The `load` command, which calls one tool many times and reports throughput, errors and latency."""

import asyncio
import re
import sys
from typing import TYPE_CHECKING

import click

from coco_tui.api import connections
from coco_tui.api.calls import ToolCall
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.inputs import read_tool_arguments
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.cli.requests import argument_options, no_validate_option
from coco_tui.client.tool_list import destructive_among
from coco_tui.errors import CocoError
from coco_tui.util import posix

if TYPE_CHECKING:
    from coco_tui.load.runner import LoadPlan, LoadResults, LoadRunner

_OTHER_FILES = 32
_BAR_INTERVAL = 0.2


def _percent(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    """Read a percentage. The sign is required, since 0.5 could mean half a percent or half."""
    if text is None:
        return None
    if not re.fullmatch(r"0|[0-9]*\.?[0-9]+%", text) or float(text.removesuffix("%")) > 100:
        raise click.BadParameter("write a percentage from 0% to 100%, such as 0.5%.")
    return float(text.removesuffix("%"))


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=[
        "load stdio:./server add -a a=2 -a b=3 --requests 10000",
        "load http://localhost:8000/mcp search -a query=tea --rate 200 --duration 30s --json",
    ],
)
@options.SOURCE
@click.argument("tool", shell_complete=completers.tool_name)
@argument_options
@no_validate_option
@click.option(
    "-c", "--concurrency", type=int, default=10, metavar="N", help="Most calls in flight. Default: 10."
)
@click.option(
    "-n",
    "--requests",
    type=int,
    metavar="N",
    help="Stop after this many calls. Default: 100, without --duration.",
)
@click.option(
    "--duration", metavar="TIME", callback=options.duration, help="Start no call after this long: 30s, 5m."
)
@click.option("--rate", type=float, metavar="N", help="Start this many calls a second, evenly spread.")
@click.option(
    "--max-p99", metavar="TIME", callback=options.duration, help="Exit with 1 if the p99 is higher: 250ms."
)
@click.option(
    "--max-error-rate",
    metavar="PERCENT",
    callback=_percent,
    help="Allow this share of errors, and exit with 1 above it: 0.5%.",
)
@click.option("--allow-destructive", is_flag=True, help="Call a tool that says it is destructive.")
def load(
    invocation: Invocation,
    source: str,
    tool: str,
    text: str | None,
    pairs: tuple[str, ...],
    files: tuple[str, ...],
    no_validate: bool,
    concurrency: int,
    requests: int | None,
    duration: float | None,
    rate: float | None,
    max_p99: float | None,
    max_error_rate: float | None,
    allow_destructive: bool,
) -> int:
    """Call a tool many times, and report throughput, errors and latency.

    The calls are real, and none goes into the history. Exits 1 if a limit is exceeded; otherwise 2 if
    a call fails, unless --max-error-rate allows it.
    """
    from coco_tui.load.report import Limits
    from coco_tui.load.runner import LoadPlan, LoadRunner

    plan = LoadPlan(concurrency, requests, duration, rate)
    tool_call = ToolCall(
        tool, *read_tool_arguments(text, pairs, files, no_validate), validate=not no_validate
    )

    async def work() -> int:
        async with connections.connected(invocation, source, record=False) as connection:
            if connection.spec.url:
                _raise_open_file_limit(concurrency)
            request = await tool_call.prepare(connection, invocation.warn)
            if not allow_destructive and await destructive_among(connection, [tool]):
                raise CocoError(
                    f"the server marks {tool} as destructive",
                    "To call it many times anyway, add --allow-destructive.",
                )
            name = connection.masker.text(tool)
            invocation.console.status("Loading", name)
            run = LoadRunner(connection, request, plan)
            bar = asyncio.create_task(_show_progress(invocation, run))
            try:
                await run.complete()
            finally:
                bar.cancel()
                await asyncio.wait([bar])
                results = run.results()
                exceeded = Limits(max_p99, max_error_rate).exceeded_by(results)
                _report(invocation, name, plan, results, exceeded)
            if results.failure:
                raise results.failure
            # Without one successful call, nothing was measured.
            has_failed = results.errors and (max_error_rate is None or not results.ok)
            return FINDING if exceeded else FAILURE if has_failed else FINE

    return invocation.run(work())


def _raise_open_file_limit(concurrency: int) -> None:
    """Allow enough open files, since a call that finds none would count as the server's failure."""
    wanted = concurrency + _OTHER_FILES
    if (allowed := posix.allow_open_files(wanted)) < wanted:
        raise CocoError(
            f"--concurrency {concurrency} needs {wanted} open files, and the limit is {allowed}",
            "Lower --concurrency, or raise the hard limit of `ulimit -n`.",
        )


async def _show_progress(invocation: Invocation, run: "LoadRunner") -> None:
    while sys.stderr.isatty():
        results = run.results()
        words = f"{results.ok:,} ok" + (f", {results.errors.total():,} failed" if results.errors else "")
        invocation.progress("Running", run.progress(), words)
        await asyncio.sleep(_BAR_INTERVAL)


def _report(
    invocation: Invocation, tool: str, plan: "LoadPlan", results: "LoadResults", exceeded: list[str]
) -> None:
    from coco_tui.load.report import load_report

    show(invocation, load_report(tool, plan, results, exceeded))
    if results.missed:
        invocation.console.warning("the rate was not kept up; if the server can bear it, raise --concurrency")
