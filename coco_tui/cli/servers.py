"""The `servers` command, which lists, adds and removes saved servers."""

from collections.abc import Iterator
from dataclasses import replace

import click

from coco_tui.cli import completers, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.reporting import show, show_progress
from coco_tui.client import sources
from coco_tui.errors import CocoError
from coco_tui.reports.model import Report

_OPERANDS = {"list": (), "add": ("NAME", "SOURCE"), "remove": ("NAME",)}
_WIDEST_NAME = 32


def _suggest_operand(context: click.Context, parameter: click.Parameter, typed: str) -> completers.Items:
    suggest = {("remove", 0): completers.server_name, ("add", 1): completers.live_source}.get(
        (context.params["action"], len(context.params["operands"] or ()))
    )
    return suggest(context, parameter, typed) if suggest else []


@command(
    options.formats("text", "json"),
    server_options.SERVER,
    [server_options.WATCH],
    examples=[
        "servers",
        "servers add weather stdio -- python server.py",
        "servers add billing https://example.com/mcp --bearer-env BILLING_TOKEN",
        "servers remove weather",
    ],
)
@click.argument("action", type=click.Choice(list(_OPERANDS)), default="list")
@click.argument("operands", nargs=-1, metavar="[NAME [SOURCE]]", shell_complete=_suggest_operand)
def servers(invocation: Invocation, action: str, operands: tuple[str, ...]) -> int:
    """List, add or remove saved servers.

    `add NAME SOURCE` saves a server with the options given, and starts nothing; other commands then
    take server:NAME. `remove NAME` deletes it with its history, snapshots, secrets and sign-in.
    """
    if len(operands) != len(_OPERANDS[action]):
        raise click.UsageError(f"Write `servers {' '.join((action, *_OPERANDS[action]))}`.")
    if action == "add":
        _add(invocation, *operands)
    elif action == "remove":
        _remove(invocation, *operands)
    else:
        _list(invocation)
    return FINE


def _add(invocation: Invocation, name: str, source: str) -> None:
    if not name.strip():
        raise CocoError("the name is empty", "Give the server a name.")
    saved = invocation.store.servers
    if source.startswith(sources.SAVED_SERVER):
        spec = saved.reveal(saved.find(source.removeprefix(sources.SAVED_SERVER)))
    else:
        spec = sources.parse_address(source, invocation.words)
    spec = sources.override(replace(spec, name=name.strip()), invocation.settings)
    if spec.oauth:
        spec.oauth.check(has_certificate=bool(spec.cert_file))
    server = saved.save(spec)
    invocation.console.status("Added", f"{server.name}  {server.masked.address}")
    if server.has_secrets:
        where = invocation.store.secrets.location(server.secret_key)
        invocation.console.status("Stored", f"its secrets in {where}")


def _remove(invocation: Invocation, name: str) -> None:
    import asyncio

    server = invocation.store.servers.find(name)
    warning = asyncio.run(sources.delete_server(invocation.store, server))
    invocation.console.status("Removed", server.name)
    if warning:
        invocation.console.warning(warning)


def _list(invocation: Invocation) -> None:
    specs = [server.masked for server in invocation.store.servers.all()]

    def lines() -> Iterator[str]:
        if not specs:
            invocation.console.status("Nothing", "is saved; use `servers add NAME SOURCE` or `import-config`")
        width = min(_WIDEST_NAME, max((len(each.name) for each in specs), default=0))
        for spec in specs:
            remarks = ", ".join(
                filter(None, ["" if spec.enabled else "disabled", spec.origin and f"from {spec.origin}"])
            )
            line = spec.name if spec.name == spec.address else f"{spec.name:{width}}  {spec.address}"
            yield f"{line}  ({remarks})" if remarks else line

    listed = [{"name": each.name, "enabled": each.enabled} | each.to_json() for each in specs]
    if invocation.format == "text":
        # One write for each line, so that a reader that has gone is noticed.
        # Line by line, so that it stops once the reader has gone.
        for line in lines():
            show_progress(invocation, [line])
    else:
        show(invocation, Report(lambda: listed))
