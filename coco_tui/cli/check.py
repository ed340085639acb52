"""The `check` command, which checks a capture against JSON-RPC and the specification."""

from pathlib import Path

import click

from coco_tui.cli import options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINDING, FINE, Invocation
from coco_tui.cli.reporting import gate_options, show, warn_of_unused
from coco_tui.cli.view import LOG
from coco_tui.errors import CocoError
from coco_tui.rules.registry import LEVELS


@command(
    options.formats("text", "json", "markdown", "junit"),
    examples=["check session.jsonl", "check session.jsonl --fail-on warning --accept request-unanswered"],
)
@LOG
@gate_options(*LEVELS)
@click.option("--strict", is_flag=True, help="Short for --fail-on warning.")
def check(
    invocation: Invocation, file: Path, accept: list[str], fail_on: str | None, verbose: bool, strict: bool
) -> int:
    """Find protocol violations in a capture.

    Each finding has its line and the section of the specification. An error gives exit code 1.
    """
    from coco_tui.capture.check_report import check_report, has_passed
    from coco_tui.capture.checks import LogChecker
    from coco_tui.reports.gate import Gate
    from coco_tui.wire.logfile import LogFile

    if strict and fail_on:
        raise click.UsageError("Give either --strict or --fail-on.")
    gate = Gate(LEVELS, "warning" if strict else fail_on, accept)
    log, checker = LogFile(file), LogChecker(gate.accepts if accept else None)
    for lines, _ in log:
        checker.feed(lines)
    checker.finish(log.partial_line)
    # Accepting the damage does not make a check of nothing pass.
    if not checker.frames and (not checker.counts["error"] or has_passed(checker, gate)):
        raise CocoError(f"{file} holds no message to check", "See what it does hold with `view`.")
    show(invocation, check_report(str(file), checker, gate, verbose=verbose))
    warn_of_unused(invocation, gate)
    return FINE if has_passed(checker, gate) else FINDING
