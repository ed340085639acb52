"""`snapshot`: everything that a server declares."""

from pathlib import Path

import click

from coco_tui import files
from coco_tui.cli import options, server_options, suggestions
from coco_tui.cli.command import command
from coco_tui.cli.console import describe_server
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.recorded import snapshots_of
from coco_tui.contract.snapshot import LISTS, Snapshot
from coco_tui.jsonvalue import as_object, as_text
from coco_tui.text import clip, inert, plural


@command(
    options.formats("json", "text"),
    server_options.LIVE,
    examples=["snapshot stdio -- python server.py", "snapshot https://example.com/mcp --out a.json"],
)
@click.argument("source", shell_complete=suggestions.any_source)
@click.option("-o", "--out", type=options.FILE, help="Write this file instead of stdout.")
def snapshot(invocation: Invocation, source: str, out: Path | None) -> int:
    """Print a server's tools, resources and prompts.

    SOURCE is a live server, a snapshot or capture file, saved:NAME[~N] or @LABEL.
    """
    console = invocation.console
    [taken] = snapshots_of(invocation, source)
    for kind, reason in taken.errors.items():
        console.warning(f"the {kind} list is missing, so this snapshot is not recorded\n{reason}")
    console.status(
        "Listed", ", ".join(plural(len(each), LISTS[kind].noun) for kind, each in taken.lists.items())
    )
    text = _as_text(taken) if invocation.format == "text" else console.json_text(taken.to_json())
    if out:
        files.write_atomically(out, [text.encode()])
        console.status("Wrote", str(out))
    else:
        console.write_bytes(text.encode())
    return FINE


def _as_text(taken: Snapshot) -> str:
    lines = [f"{describe_server(taken.server_info)}  {taken.revision}"]
    for kind, entries in taken.lists.items():
        if entries:
            lines += ["", plural(len(entries), LISTS[kind].noun)]
        for entry in map(as_object, entries):
            summary = as_text(entry.get("description")).strip().partition("\n")[0]
            lines.append(f"  {as_text(entry.get(LISTS[kind].key)):24}  {clip(summary, 90)}".rstrip())
    return "".join(inert(line) + "\n" for line in lines)
