"""The `check` command, which examines a live server, or checks a capture against the specification."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.gate_options import gate_options, warn_of_unused
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.client import sources
from coco_tui.errors import CocoError
from coco_tui.rules.registry import LEVELS
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.live_check.result import FuzzOptions
    from coco_tui.reports.gate import Gate
    from coco_tui.store.output_files import OutputFile


@command(
    options.formats("text", "json", "markdown", "junit"),
    server_options.LIVE,
    examples=[
        "check stdio -- python server.py",
        "check server:weather --fuzz --tool add --out failures.coco.json",
        "check session.jsonl --fail-on warning --accept request-unanswered",
    ],
)
@click.argument("source", shell_complete=completers.any_source)
@gate_options(*LEVELS)
@click.option("--strict", is_flag=True, help="Short for --fail-on warning.")
@click.option("--fuzz", is_flag=True, help="Also call the read-only tools, with generated arguments.")
@click.option("--tool", "tools", multiple=True, metavar="NAME", help="Fuzz this tool too. Repeatable.")
@click.option("--seed", type=int, metavar="N", help="Repeat the calls of an earlier --fuzz.")
@click.option("-o", "--out", type=options.FILE, help="Save the failing calls of --fuzz as a collection.")
@options.FORCE
def check(
    invocation: Invocation,
    source: str,
    accept: list[str],
    fail_on: str | None,
    verbose: bool,
    strict: bool,
    fuzz: bool,
    tools: tuple[str, ...],
    seed: int | None,
    out: Path | None,
    force: bool,
) -> int:
    """Find protocol violations in a live server or a capture.

    A live SOURCE is linted and probed in each era that it speaks. None of its tools is called without
    --fuzz. For session:NAME it makes connections of its own. A file is read as a log. Exits 1 on an error;
    otherwise 2 if something could not be checked.
    """
    from coco_tui.reports.gate import Gate

    if strict and fail_on:
        raise click.UsageError("Give either --strict or --fail-on.")
    if not fuzz and (tools or out or seed is not None):
        raise click.UsageError("--tool, --seed and --out need --fuzz.")
    gate = Gate(LEVELS, "warning" if strict else fail_on, accept)
    if sources.is_live(source):
        from coco_tui.live_check.result import FuzzOptions
        from coco_tui.store.output_files import COLLECTION, OutputFile

        file = OutputFile(out, COLLECTION, invocation.database, force) if out else None
        code = _check_live(
            invocation, source, gate, verbose, FuzzOptions.of(seed, tools) if fuzz else None, file
        )
    elif fuzz:
        raise CocoError(
            "--fuzz needs a server to call, not a log",
            "Write stdio:COMMAND, an http(s):// URL, server:NAME or session:NAME.",
        )
    else:
        code = _check_log(invocation, source, gate, verbose, bool(accept))
    warn_of_unused(invocation, gate)
    return code


def _check_live(
    invocation: Invocation,
    source: str,
    gate: "Gate",
    verbose: bool,
    fuzz: "FuzzOptions | None",
    file: "OutputFile | None",
) -> int:
    from coco_tui.api import live_check
    from coco_tui.collections.file_format import to_bytes
    from coco_tui.live_check.report import failing_calls, live_report

    if file:
        file.check()
    invocation.mask_strictly()
    result = live_check.check(invocation, source, fuzz)
    report = live_report(result, gate, verbose=verbose)
    show(invocation, report)
    if file and (collection := failing_calls(result)).calls:
        file.write(to_bytes(collection))
        invocation.console.status("Wrote", f"{file.path} ({plural(len(collection.calls), 'call')})")
    elif file:
        invocation.console.status("Skipped", f"{file.path}, since no call failed")
    return FINDING if report.has_failure else FAILURE if result.not_checked else FINE


def _check_log(invocation: Invocation, source: str, gate: "Gate", verbose: bool, accepts: bool) -> int:
    from coco_tui.capture.check_report import check_report, has_passed
    from coco_tui.capture.checks import LogChecker
    from coco_tui.wire.logfile import LogFile

    if invocation.words:
        raise CocoError("words after -- need the source `stdio`", "Leave them out for a log.")
    file = options.LOG_FILE(source)
    log, checker = LogFile(file), LogChecker(gate.accepts if accepts else None)
    for lines, _ in log:
        checker.feed(lines)
    checker.finish(log.partial_line)
    # Accepting the damage does not make a check of nothing pass.
    if not checker.frames and (not checker.counts["error"] or has_passed(checker, gate)):
        raise CocoError(f"{file} holds no message to check", "See what it does hold with `view`.")
    show(invocation, check_report(str(file), checker, gate, verbose=verbose))
    return FINE if has_passed(checker, gate) else FINDING
