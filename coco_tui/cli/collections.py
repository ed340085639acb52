"""The `collections` and `run` commands, which keep, share and run named calls."""

from collections.abc import Iterator
from pathlib import Path

import click

from coco_tui.api.collections import find_collection
from coco_tui.cli import completers, options, reporting, server_options
from coco_tui.cli.command import CocoGroup, command, epilog_of
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.running import run_and_report
from coco_tui.collections import file_format
from coco_tui.collections.saved_calls import add_recorded, import_collection, without_secrets
from coco_tui.errors import CocoError
from coco_tui.reports.model import Report
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import clip, plural

_LISTING = options.formats("json", "text")


@click.group(
    cls=CocoGroup,
    epilog=epilog_of(["collections --text", "collections add smoke 42"]),
    invoke_without_command=True,
    params=[*_LISTING, *options.GENERAL],
)
@click.pass_context
def collections(context: click.Context) -> None:
    """Keep named calls in collections, and share them as files."""
    if context.invoked_subcommand is None:
        context.invoke(list_collections)


@command(_LISTING, name="list", examples=["collections list --text"])
def list_collections(invocation: Invocation) -> int:
    """List the collections."""
    sizes = invocation.store.collections.sizes() if invocation.has_database() else {}
    listed = [{"name": name, "calls": size} for name, size in sizes.items()]
    lines = [f"{name:24}  {plural(size, 'call')}" for name, size in sizes.items()]
    reporting.show(invocation, Report(lambda: listed, lambda: lines))
    return FINE


@command(_LISTING, examples=["collections show smoke --text"])
@click.argument("collection", shell_complete=completers.collection)
def show(invocation: Invocation, collection: str) -> int:
    """Print a collection, saved or in a file."""
    found = find_collection(invocation, collection)

    def lines() -> Iterator[str]:
        for call in without_secrets(found).calls:
            arguments = clip(dumps(call.arguments), 60) if call.arguments else ""
            words = [f"{call.name:24}", call.method, call.target, arguments, call.server.get("source")]
            yield "  ".join(filter(None, words))

    reporting.show(invocation, Report(lambda: file_format.to_json(found), lines))
    return FINE


@command(examples=["collections add smoke 42 --name 'Oslo in winter' --ignore '$..date'"])
@click.argument("collection", shell_complete=completers.collection)
@click.argument("history_id", type=options.COUNT)
@click.option("--name", default="", help="Default: the name of its tool, resource or prompt.")
@click.option("--no-result", is_flag=True, help="Save no result to compare with.")
@options.IGNORE
def add(
    invocation: Invocation,
    collection: str,
    history_id: int,
    name: str,
    no_result: bool,
    ignore: tuple[str, ...],
) -> int:
    """Add a call from the history, to a new collection or an old one."""
    store = invocation.existing_store()
    saved = add_recorded(store, collection, history_id, name, keep_result=not no_result, ignore=ignore)
    invocation.console.status("Added", f"{saved.name} to {collection}")
    return FINE


@command(examples=["collections remove smoke 'Oslo in winter'", "collections remove smoke"])
@click.argument("collection", shell_complete=completers.collection)
@click.argument("call", required=False)
def remove(invocation: Invocation, collection: str, call: str | None) -> int:
    """Remove one call, or a whole collection."""
    invocation.existing_store().collections.remove(collection, call)
    invocation.console.status("Removed", collection if call is None else f"{call} from {collection}")
    return FINE


@command(examples=["collections export smoke --out smoke.json"])
@click.argument("collection", shell_complete=completers.collection)
@options.OUT
@options.FORCE
def export(invocation: Invocation, collection: str, out: Path | None, force: bool) -> int:
    """Write a collection as a file, with no secret in it."""
    from coco_tui.store.output_files import COLLECTION, OutputFile

    data = file_format.to_bytes(invocation.existing_store().collections.get(collection))
    if out:
        OutputFile(out, COLLECTION, invocation.database, force, invocation.store.settings).write(data)
        invocation.console.status("Wrote", str(out))
    else:
        invocation.console.write_bytes(data)
    return FINE


@command(
    name="import", examples=["collections import smoke.json --replace", "collections import capture.jsonl"]
)
@click.argument(
    "file", type=options.FILE, callback=options.log_path, shell_complete=completers.session_or_file
)
@click.option("--name", help="Save it under this name instead of its own.")
@click.option("--replace", is_flag=True, help="Replace a collection of the same name.")
def import_file(invocation: Invocation, file: Path, name: str | None, replace: bool) -> int:
    """Save a collection from a file, or make one of a capture's calls. No server is started."""
    from coco_tui.api.capture_flows import read_collection

    found = read_collection(file)
    found = found._replace(name=name or found.name)
    if not replace and found.name in invocation.store.collections.sizes():
        raise CocoError(
            f"a collection named {found.name!r} exists",
            "Give another --name, or --replace to replace that one.",
        )
    variables = import_collection(invocation.store, found, replace=replace)
    invocation.console.status("Imported", f"{found.name}, {plural(len(found.calls), 'call')}")
    if variables:
        invocation.console.status("Replaced", f"its secrets with variables; export {', '.join(variables)}")
    return FINE


for _subcommand in (list_collections, show, add, remove, export, import_file):
    collections.add_command(_subcommand)


@command(
    options.formats("text", "json", "markdown", "junit"),
    server_options.LIVE,
    examples=[
        "run smoke",
        "run smoke.json --update",
        "run smoke.json https://staging.example.com/mcp --ignore '$..time' --format junit",
    ],
)
@click.argument("collection", shell_complete=completers.collection_or_file)
@click.argument("source", required=False, shell_complete=completers.live_source)
@click.option(
    "--compare/--no-compare",
    default=None,
    help="Saved results are compared by default. --compare insists that there is one.",
)
@click.option("--update", is_flag=True, help="Accept the new results, and save them in the collection.")
@options.IGNORE
def run(
    invocation: Invocation,
    collection: str,
    source: str | None,
    compare: bool | None,
    update: bool,
    ignore: tuple[str, ...],
) -> int:
    """Run a collection's calls in order.

    COLLECTION is a name or a file. Each call goes to its own server, unless SOURCE is given. Exits 1
    if an expectation fails or an answer differs from the saved one; otherwise 2 if a call failed.
    """
    if ignore and compare is False:
        raise click.UsageError("--ignore has no use with --no-compare.")
    if update and compare is False:
        raise click.UsageError("--update compares, so it cannot go with --no-compare.")
    if invocation.words and source is None:
        raise click.UsageError("Words after -- need the source `stdio`.")
    return run_and_report(invocation, collection, source, compare, update, ignore)
