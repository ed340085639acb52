"""The `replay` command, which sends a capture's requests to a live server."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.cli.reporting import show, show_progress

if TYPE_CHECKING:
    from coco_tui.capture.replay import ReplayedCall


@command(
    options.formats("text", "json", "markdown", "junit"),
    server_options.LIVE,
    examples=[
        "replay session.jsonl --compare -- python server.py",
        "replay session.jsonl https://example.com/mcp --method tools/call",
    ],
)
@click.argument(
    "file", required=False, metavar="FILE", type=click.Path(readable=False), callback=options.log_path
)
@click.argument("source", required=False, shell_complete=completers.live_source)
@click.option("--upstream", metavar="URL", help="The same as a URL for SOURCE.")
@click.option(
    "--compare", is_flag=True, help="Show how results differ from the recording; exit 1 if any does."
)
@options.IGNORE
@click.option("--method", default="", metavar="NAME", help="Send only the requests with this method.")
@click.option(
    "--delay", metavar="TIME", callback=options.duration, help="Pause between requests: 0.5, 250ms, 2s."
)
@click.option("--allow-destructive", is_flag=True, help="Call the tools that say they are destructive too.")
@click.option("--dry-run", is_flag=True, help="Say what would be called, and stop.")
def replay(
    invocation: Invocation,
    file: str | Path | None,
    source: str | None,
    upstream: str | None,
    compare: bool,
    ignore: tuple[str, ...],
    method: str,
    delay: float | None,
    allow_destructive: bool,
    dry_run: bool,
) -> int:
    """Send a capture's requests to a server. Its tools really run.

    SOURCE is a live server; a command after -- needs none. The recording answers what the server asks.
    A secret that the capture masks is read from the variable named after its argument, such as PASSWORD.
    """
    from coco_tui.api.replay import Replay

    if file is None and len(invocation.words) > 1:
        # As mcp-scope has it: the file comes last, after the command.
        file, invocation.words = invocation.words[-1], invocation.words[:-1]
    if file is None or (source and upstream) or not (source or upstream or invocation.words):
        raise click.UsageError("Give a capture and one server: a SOURCE, --upstream URL or -- COMMAND.")
    if ignore and not compare:
        raise click.UsageError("--ignore has no use without --compare.")
    plan = Replay(
        invocation, Path(file), method, compare=compare, allow_destructive=allow_destructive, ignore=ignore
    )
    script, console = plan.script, invocation.console
    for title, count in script.outline():
        console.status("Will call", title if count == 1 else f"{title}, {count:,} times")
    for variable in plan.secrets.used:
        console.status("Will use", f"${variable} for a masked value")
    refusals = plan.refusals()
    if dry_run:
        for refusal in refusals:
            console.warning(str(refusal))
        return FINE
    if refusals:
        for refusal in refusals:
            console.error(refusal)
        return FAILURE
    invocation.mask_strictly()
    return invocation.run(_report(invocation, plan.run(source or upstream or "stdio", delay or 0)))


async def _report(invocation: Invocation, calls: AsyncGenerator["ReplayedCall", None]) -> int:
    from coco_tui.capture.replay_report import ReplayReport

    report = ReplayReport(keeps_replies=invocation.format == "json")
    async with aclosing(calls):
        async for replayed in calls:
            show_progress(invocation, report.add(replayed))
    show(invocation, report.finish())
    return FAILURE if report.counts["fail"] else FINDING if report.counts["differ"] else FINE
