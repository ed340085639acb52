"""`check`: holds a capture against JSON-RPC and the specification."""

from pathlib import Path

import click

from coco_tui.cli import options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINDING, FINE, Invocation
from coco_tui.cli.view import LOG
from coco_tui.errors import CocoError
from coco_tui.util.text import plural, sanitize


@command(
    options.formats("text", "json"), examples=["check session.jsonl", "check --strict --json session.jsonl"]
)
@LOG
@click.option("--strict", is_flag=True, help="Exit with 1 for a warning too.")
def check(invocation: Invocation, file: Path, strict: bool) -> int:
    """Find protocol violations in a capture.

    Each finding has its line and the section of the specification. An error gives exit code 1.
    """
    from coco_tui.capture.checks import LogChecker
    from coco_tui.wire.logfile import LogFile

    log, checks = LogFile(file), LogChecker()
    for lines, _ in log:
        checks.feed(lines)
    checks.finish(log.partial_line)
    if not checks.frames and not checks.counts["error"]:
        raise CocoError(f"{file} holds no message to check", "See what it does hold with `view`.")
    findings, errors, warnings = checks.findings(), checks.counts["error"], checks.counts["warning"]
    omitted = checks.counts.total() - len(findings)
    is_ok = not errors and not (strict and warnings)
    if invocation.format == "json":
        invocation.console.json(
            {
                "file": str(file),
                "frames": checks.frames,
                "issues": [each.to_json() for each in findings],
                "omitted": omitted,
                "errors": errors,
                "warns": warnings,
                "ok": is_ok,
            }
        )
    else:
        rows = [
            f"line {each.number + 1}: {each.level} {each.rule}: {sanitize(each.fact)}  [{each.citation}]"
            for each in findings
        ]
        rows += [f"and {plural(omitted, 'more finding')} of the same rules"] * bool(omitted)
        counted = (
            f"{plural(checks.frames, 'frame')}, {plural(errors, 'error')}, {plural(warnings, 'warning')}"
        )
        invocation.console.text("\n".join([*rows, f"{'OK' if is_ok else 'FAIL'}: {counted}"]))
    return FINE if is_ok else FINDING
