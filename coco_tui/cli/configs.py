"""The `import-config` and `export-config` commands, for other clients' lists of servers."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.reports.model import Report
from coco_tui.util import files
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.config.importers.reading import Candidate, Problem


@command(
    options.formats("text", "json"),
    examples=["import-config .vscode/mcp.json", "import-config - < snippet.json", "import-config --all"],
)
@click.argument("file", required=False, type=click.Path(readable=False))
@click.option(
    "-y", "--yes", "--all", "is_agreed", is_flag=True, help="With no FILE, import all that is found."
)
def import_config(invocation: Invocation, file: str | None, is_agreed: bool) -> int:
    """Save the servers in another client's config.

    FILE is the config of Claude, Cursor, VS Code, Windsurf, Gemini CLI, Zed, Cline, Codex, OpenCode,
    Goose, Continue, mcporter or the Inspector; a registry's server.json; the manifest of a bundle or a
    plugin; or - for stdin. With no FILE, Coco lists what those clients have on this machine.

    Nothing is started, and names that are already saved are skipped. The exit code is 2 if a server
    could not be saved, or if no entry was usable.
    """
    from coco_tui.api import server_import
    from coco_tui.config.importers import reading

    if file is None:
        findings = reading.discover()
    else:
        findings = (
            reading.read_text(files.read_standard_input()) if file == "-" else reading.read_file(Path(file))
        )
    console = invocation.console
    for problem in findings.problems:
        console.warning(str(problem))
    if file is None and not (is_agreed and findings.candidates):
        _report(invocation, [("found", each) for each in findings.candidates], findings.problems, {})
        step = "add --all to import them" if findings.candidates else "name a FILE to import"
        console.status(
            "Found", f"{plural(len(findings.candidates), 'server')} in the known locations; {step}"
        )
        return FINE
    summary = server_import.save(invocation.store.servers, findings.candidates, findings.problems)
    for problem in summary.not_saved:
        console.warning(f"not saved: {problem}")
    outcomes = [("added", each) for each in summary.added] + [("skipped", each) for each in summary.skipped]
    _report(invocation, outcomes, summary.unusable + summary.not_saved, summary.counts)
    console.status("Finished", str(summary))
    return FAILURE if summary.not_saved or not findings.candidates else FINE


def _report(
    invocation: Invocation,
    outcomes: "list[tuple[str, Candidate]]",
    problems: "list[Problem]",
    counts: JsonObject,
) -> None:
    servers = [
        {
            "name": each.name,
            "outcome": outcome,
            "address": each.address,
            "enabled": each.spec.enabled,
            "source": each.source,
            "notes": each.notes,
        }
        for outcome, each in outcomes
    ]
    lines = []
    for outcome, each in outcomes:
        lines.append(f"{outcome:8}{each.name}{'' if each.spec.enabled else ' (disabled)'}  {each.address}")
        if each.source:
            lines.append(f"        from {each.source}{f' for {each.project}' if each.project else ''}")
        lines += [f"        note: {note}" for note in each.notes]
    data = {"servers": servers, "problems": list(map(vars, problems)), "counts": counts}
    show(invocation, Report(lambda: data, lambda: lines))


@command(examples=["export-config", "export-config --server billing --out mcp.json"])
@click.option(
    "--server",
    "names",
    multiple=True,
    metavar="NAME",
    shell_complete=completers.server_name,
    help="Only this server. Repeatable.",
)
@options.OUT
@options.FORCE
def export_config(invocation: Invocation, names: tuple[str, ...], out: Path | None, force: bool) -> int:
    """Print the saved servers as an mcpServers block.

    A placeholder stands in for each secret: `Bearer <token>` for the token, and <NAME> for the rest.
    """
    from coco_tui.config.importers import writing

    servers = invocation.store.servers
    chosen = [servers.find(name) for name in names] or servers.all()
    text = invocation.console.json_text(writing.export(server.masked for server in chosen))
    if out:
        from coco_tui.store.output_files import CONFIG, OutputFile

        OutputFile(out, CONFIG, invocation.database, force, invocation.store.settings).write(text.encode())
        invocation.console.status("Wrote", f"{plural(len(chosen), 'server')} to {out}")
    else:
        invocation.console.write_bytes(text.encode())
    return FINE
