"""The `snapshot` command, which prints everything that a server declares."""

from pathlib import Path

import click

from coco_tui.api import contracts
from coco_tui.api.context import describe_server
from coco_tui.api.early_start import server_started_early
from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.reports.model import Report
from coco_tui.reports.render import render
from coco_tui.util.jsonvalue import as_object, as_text
from coco_tui.util.text import clip, plural


@command(
    options.formats("json", "text"),
    server_options.LIVE,
    examples=["snapshot stdio -- python server.py", "snapshot https://example.com/mcp --out a.json"],
)
@click.argument("source", shell_complete=completers.any_source)
@options.OUT
@options.FORCE
def snapshot(invocation: Invocation, source: str, out: Path | None, force: bool) -> int:
    """Print a server's tools, resources and prompts.

    SOURCE is a live server, a snapshot or capture file, saved:NAME[~N] or @LABEL.
    Exits 2, and writes no file, if a list could not be read.
    """
    console = invocation.console
    output = None
    if out:
        from coco_tui.store.output_files import SNAPSHOT, SNAPSHOT_TEXT, OutputFile

        form = SNAPSHOT_TEXT if invocation.format == "text" else SNAPSHOT
        output = OutputFile(out, form, invocation.database, force)
        output.check()
    with server_started_early(invocation, source):
        taken = contracts.snapshot(invocation, source)
    taken = console.masker.contract(taken) if console.masker else taken
    for kind, reason in taken.errors.items():
        console.warning(f"the {kind} list is missing, so this snapshot is not recorded\n{reason}")
    has_failed = contracts.has_failed_list(taken)
    if out and has_failed:
        raise CocoError(
            f"{out} was not written, because a list is missing", "Without --out, the other lists are printed."
        )
    console.status(
        "Listed", ", ".join(plural(len(each), PRIMITIVES[kind].noun) for kind, each in taken.lists.items())
    )
    report = Report(taken.to_json, lambda: _lines(taken))
    text = render(report, invocation.format, console.masker, compact=console.compact)
    if output:
        output.write(text.encode())
        console.status("Wrote", str(out))
    else:
        console.write_bytes(text.encode())
    return FAILURE if has_failed else FINE


def _lines(taken: Snapshot) -> list[str]:
    lines = [f"{describe_server(taken.server_info)}  {taken.revision}"]
    for kind, entries in taken.lists.items():
        if entries:
            lines += ["", plural(len(entries), PRIMITIVES[kind].noun)]
        for entry in map(as_object, entries):
            summary = as_text(PRIMITIVES[kind].about(entry).get("description")).strip().partition("\n")[0]
            lines.append(f"  {as_text(entry.get(PRIMITIVES[kind].key)):24}  {clip(summary, 90)}".rstrip())
    return lines
