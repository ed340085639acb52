"""The `diff`, `lint` and `pin` commands."""

from pathlib import Path

import click

from coco_tui.api import contracts
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.gate_options import gate_options, warn_of_unused
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.cli.unquoted_source import UnquotedSourceCommand
from coco_tui.client import sources
from coco_tui.contract.changes import SEVERITIES
from coco_tui.errors import CocoError
from coco_tui.reports.gate import Gate
from coco_tui.reports.model import Report
from coco_tui.rules.registry import LEVELS
from coco_tui.util.text import format_local, format_utc, plural


@command(
    options.formats("json", "text", "markdown", "junit"),
    server_options.LIVE,
    examples=[
        "diff baseline.json 'stdio:python server.py' --text",
        "diff saved:weather~1 saved:weather",
        "diff baseline.json server:weather --accept tool-removed --accept @accepted.txt",
        "diff @v1.2 https://example.com/mcp --format markdown",
    ],
    cls=UnquotedSourceCommand,
)
@click.argument("before", shell_complete=completers.any_source)
@click.argument("after", shell_complete=completers.any_source)
@click.option(
    "--server",
    metavar="NAME",
    shell_complete=completers.server_name,
    help="List this saved server's calls that AFTER would refuse.",
)
@click.option("--frames", is_flag=True, help="Compare two captures message by message instead.")
@gate_options(*SEVERITIES)
def diff(
    invocation: Invocation,
    before: str,
    after: str,
    server: str | None,
    frames: bool,
    accept: list[str],
    fail_on: str | None,
    verbose: bool,
) -> int:
    """Grade the changes between two contracts.

    Each side is a live server, a snapshot or capture file, saved:NAME[~N], @LABEL, or - for a
    snapshot on stdin. Exits 1 on a breaking change that is not accepted; otherwise 2 if a side could not
    read a list.
    """
    if invocation.words or "stdio" in (before, after):
        raise CocoError("diff takes no `stdio --` form", "Quote the command: 'stdio:python server.py'.")
    if frames and (accept or fail_on):
        raise click.UsageError("--accept and --fail-on are for contracts, not for --frames.")
    if frames:
        return _diff_frames(invocation, Path(before), Path(after))
    from coco_tui.reports.diff import diff_report

    gate = Gate(SEVERITIES, fail_on, accept)
    found, impact, is_incomplete = contracts.diff(invocation, before, after, server)
    for kind, reason in found.not_compared.items():
        invocation.console.warning(f"the {kind} list was not compared\n{reason}")
    report = diff_report(found, impact, gate, verbose=verbose, has_failed_list=is_incomplete)
    # The text begins with the summary.
    if invocation.format != "text":
        invocation.console.status("Compared", report.summary)
    show(invocation, report)
    warn_of_unused(invocation, gate)
    return _exit_code(report.has_failure, is_incomplete)


def _exit_code(has_finding: bool, is_incomplete: bool) -> int:
    return FINDING if has_finding else FAILURE if is_incomplete else FINE


def _diff_frames(invocation: Invocation, before: Path, after: Path) -> int:
    from coco_tui.capture.frames_diff import diff_frames

    found = diff_frames(before, after)
    if not found.pairs:
        raise CocoError(
            "nothing was compared: neither log holds a message", "See what they hold with `view`."
        )
    show(invocation, found.report())
    return FINDING if found.differs else FINE


@command(
    options.formats("text", "json", "markdown", "junit"),
    server_options.LIVE,
    examples=["lint stdio -- python server.py", "lint snapshot.json --format markdown"],
)
@click.argument("source", shell_complete=completers.any_source)
@gate_options(*LEVELS)
def lint(invocation: Invocation, source: str, accept: list[str], fail_on: str | None, verbose: bool) -> int:
    """Check a contract against the specification.

    SOURCE is a live server, a snapshot or capture file, saved:NAME[~N], @LABEL, or - for a snapshot on
    stdin. No tool is called. Exits 1 on a violated MUST; otherwise 2 if a list could not be read.
    """
    from coco_tui.reports.lint import lint_report

    gate = Gate(LEVELS, fail_on, accept)
    found, is_incomplete = contracts.lint(invocation, source)
    report = lint_report(found, gate, verbose=verbose, has_failed_list=is_incomplete)
    show(invocation, report)
    warn_of_unused(invocation, gate)
    return _exit_code(report.has_failure, is_incomplete)


@command(
    options.formats("text", "json"),
    server_options.LIVE,
    examples=["pin server:weather v1.2", "pin @v1.2 stdio -- python server.py", "pin", "pin --remove v1.2"],
)
@click.argument("names", metavar="[SOURCE LABEL]", nargs=-1, shell_complete=completers.any_source)
@click.option("--remove", is_flag=True, help="Remove the baseline LABEL.")
def pin(invocation: Invocation, names: tuple[str, ...], remove: bool) -> int:
    """Keep a contract as the baseline @LABEL, or list the baselines."""
    if remove:
        if len(names) != 1:
            raise click.UsageError("--remove takes one LABEL.")
        invocation.store.snapshots.unpin(names[0])
        invocation.console.status("Removed", f"@{names[0].removeprefix('@')}")
    elif len(names) == 2:
        source, label = names
        if source.startswith("@") and not label.startswith("@") and _is_source(label):
            source, label = label, source
        _pin(invocation, source, label)
    elif names:
        raise click.UsageError("Give a SOURCE and a LABEL, or nothing to list the baselines.")
    else:
        _list_pins(invocation)
    return FINE


def _is_source(word: str) -> bool:
    """`pin @old new` copies a baseline, unless `new` can only be a source."""
    return sources.is_live(word) or ":" in word or word.endswith((".json", ".jsonl")) or Path(word).is_file()


def _pin(invocation: Invocation, source: str, label: str) -> None:
    from coco_tui.config.secret_detection import masked
    from coco_tui.store.snapshots import checked_label

    label, snapshots = checked_label(label), invocation.store.snapshots
    taken = contracts.snapshot(invocation, source)
    if sources.is_address(source):
        source = masked(sources.parse_address(source, invocation.words)).address
    replaces = any(each.label == label for each in snapshots.pins())
    snapshots.pin(label, invocation.masker.contract(taken), source)
    tools = plural(len(taken.lists.get("tools", ())), "tool")
    invocation.console.status("Replaced" if replaces else "Pinned", f"@{label} ({tools})")


def _list_pins(invocation: Invocation) -> None:
    pins = invocation.store.snapshots.pins()
    described = [
        {"label": f"@{each.label}", "at": format_utc(each.at), "source": each.source} for each in pins
    ]
    width = max((len(each.label) for each in pins), default=0)
    lines = [f"@{each.label:{width}}  {format_local(each.at)}  {each.source}" for each in pins]
    show(invocation, Report(lambda: described, lambda: lines))
    if not pins:
        invocation.console.status("Listed", "no baselines; pin one with `pin SOURCE LABEL`")
