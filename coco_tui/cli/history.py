"""The `history` command, which lists the recorded calls, reads and prompts."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, options
from coco_tui.cli.command import command
from coco_tui.cli.console import Console
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.client.history import entries, json_lines
from coco_tui.store.call_filter import STATUSES, CallFilter, period_of, statuses_of
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip, format_duration, format_local, plural, sanitize

if TYPE_CHECKING:
    from coco_tui.secrets.masking import Masker
    from coco_tui.store.store import Store

_DEFAULT_LIMIT = 50


@command(
    options.formats("json", "jsonl", "text"),
    examples=[
        "history --server weather --limit 20",
        "history --grep timeout --text",
        "history --status error --tool forecast --since 2h",
    ],
)
@click.option(
    "--server",
    metavar="NAME",
    shell_complete=completers.server_name,
    help="Only this server's, by its name, command line or URL.",
)
@click.option(
    "-n",
    "--limit",
    type=options.COUNT,
    metavar="N",
    help=f"The newest N; 0 for all. Default: {_DEFAULT_LIMIT}, or all for jsonl.",
)
@click.option("--grep", default="", metavar="WORDS", help="Only calls that hold each word, or part of one.")
@click.option("--status", multiple=True, metavar="STATUS", help=f"Only these: {', '.join(STATUSES)}.")
@click.option("--tool", default="", metavar="NAME", help="Only this tool, prompt or URI; * is any text.")
@click.option("--since", default="", metavar="TIME", help="Not before today, 2h, 2027-01-31 or the like.")
@click.option("--until", default="", metavar="TIME", help="Not after this time, or the end of this day.")
def history(
    invocation: Invocation,
    server: str | None,
    limit: int | None,
    grep: str,
    status: tuple[str, ...],
    tool: str,
    since: str,
    until: str,
) -> int:
    """List the recorded calls, newest first."""
    first, last = period_of(since)[0] if since else None, period_of(until)[1] if until else None
    only = CallFilter(statuses_of(",".join(status)), tool, first, last)
    console = invocation.console
    if server is None and not invocation.has_database():
        if invocation.format == "json":
            console.json([])
        console.status("Found", "no calls")
        return FINE
    store = invocation.existing_store()
    found = store.calls.ids(None if server is None else store.servers.find(server).id, grep, only)
    if limit is None and invocation.format != "jsonl":
        limit = _DEFAULT_LIMIT
    ids = found[: limit or None]
    secrets_from = store if invocation.shows_secrets else None
    if invocation.format == "jsonl":
        for line in json_lines(store.calls, ids, secrets_from):
            console.write_bytes(line)
    elif invocation.format == "text":
        _print_rows(console, store, ids, None if invocation.shows_secrets else invocation.masker.strict)
    else:
        _print_list(console, entries(store.calls, ids, secrets_from))
    rest = f"; these are the newest {len(ids):,} (--limit 0 gives all)" if len(ids) < len(found) else ""
    console.status("Found", plural(len(found), "call") + rest)
    return FINE


def _print_list(console: Console, calls: Iterable[JsonObject]) -> None:
    """Print a JSON list, with one call in memory at a time."""
    opening, closing = "[", ""
    for call in calls:
        closing = "" if console.compact else "\n"
        member = console.json_text([call])[1:].removesuffix(f"{closing}]\n")
        console.write_bytes((opening + member).encode())
        opening = ","
    console.write_bytes(f"{opening.strip(',')}{closing}]\n".encode())


def _print_rows(console: Console, store: "Store", ids: Sequence[int], masker: "Masker | None") -> None:
    from coco_tui.client.call_labels import PAGE_SIZE, labelled_calls

    servers = {server.id: clip(server.name, 20) for server in store.servers.all()}
    width = max(map(len, servers.values()), default=0)
    for start in range(0, len(ids), PAGE_SIZE):
        for row, labels in labelled_calls(store.calls, ids[start : start + PAGE_SIZE], masker).values():
            at = format_local(row.at)
            line = (
                f"{row.id:>6}  {at}  {servers.get(row.server_id, ''):{width}}  {row.status:10}  "
                f"{format_duration(row.elapsed):>7}  {row.name} {clip(' '.join(map(str, labels)), 80)}"
            )
            console.text(sanitize(line.rstrip()))
