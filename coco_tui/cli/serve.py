"""The `serve` command, which offers the saved servers as one MCP server."""

import os
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, listening
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.errors import CocoError
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.gateway.tool_filter import ToolFilter

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# The databases of the gateways that this process descends from.
_ANCESTORS = "COCO_GATEWAY_DATABASES"


@command(
    examples=[
        "serve",
        "serve files git --expose-direct git__git_status",
        "serve --read-only --deny 'git__*'",
        "serve --transport http --port 8765",
        "serve --show-token",
    ]
)
@click.argument("servers", nargs=-1, metavar="[NAME]...", shell_complete=completers.server_name)
@listening.TRANSPORT
@click.option(
    "--expose-direct", "direct", multiple=True, metavar="TOOL", help="List this tool as well. Repeatable."
)
@click.option("--allow", multiple=True, metavar="PATTERN", help="Offer only these tools. Repeatable.")
@click.option("--deny", multiple=True, metavar="PATTERN", help="Leave out these tools. Repeatable.")
@click.option("--read-only", is_flag=True, help="Offer only the tools that declare readOnlyHint.")
@click.option(
    "--model",
    metavar="NAME|FOLDER",
    help=f"Rank with this ONNX embedding model, or `none`. With the extra `semantic`: {DEFAULT_MODEL}.",
)
@listening.PORT
@listening.token_option("Require the token in this variable, not the stored one.")
@click.option("--show-token", is_flag=True, help="Print the stored token for HTTP, and exit.")
@click.option("--new-token", is_flag=True, help="Replace the stored token, print it, and exit.")
def serve(
    invocation: Invocation,
    servers: tuple[str, ...],
    transport: str,
    direct: tuple[str, ...],
    allow: tuple[str, ...],
    deny: tuple[str, ...],
    read_only: bool,
    model: str | None,
    port: int | None,
    token_env: str | None,
    show_token: bool,
    new_token: bool,
) -> int:
    """Serve the saved servers as one MCP server.

    Its client sees two tools, find_tools and call_tool, in place of all of theirs. Without a NAME,
    every server that is not disabled is served.
    """
    from coco_tui.gateway.tool_filter import ToolFilter
    from coco_tui.serving import bearer_token

    if invocation.words:
        raise click.UsageError("`serve` takes saved servers. Save this one with `servers add` first.")
    if show_token or new_token:
        if token_env:
            raise click.UsageError("--token-env replaces the stored token, so there is none to print.")
        invocation.console.text(bearer_token.stored_token(invocation.store.secrets, renew=new_token)[0])
        return FINE
    listening.check_options(transport, port, token_env)
    if model and model.startswith((".", "/", "~")) and not os.path.isdir(os.path.expanduser(model)):
        raise CocoError(f"{model} is not a folder", "Give --model a folder, a name on the hub, or `none`.")
    _refuse_to_nest(invocation)
    token = _token(invocation, token_env) if transport == "http" else ""
    model = "" if model == "none" else model or DEFAULT_MODEL
    tool_filter = ToolFilter(allow, deny, is_read_only=read_only)
    listening.run_until_stopped(
        _serve(invocation, servers, direct, tool_filter, model, transport, port, token)
    )
    return FINE


async def _serve(
    invocation: Invocation,
    servers: tuple[str, ...],
    direct: tuple[str, ...],
    tool_filter: "ToolFilter",
    model: str,
    transport: str,
    port: int | None,
    token: str,
) -> None:
    from coco_tui.config.secret_detection import inherited_secrets
    from coco_tui.gateway.tool_service import Gateway
    from coco_tui.secrets.masking import Masker

    say, warn = invocation.console.status, invocation.console.warning
    server, place = listening.open_server(transport, port, token)
    masker = Masker([*inherited_secrets(os.environ), token])
    gateway = Gateway(
        invocation.store,
        masker,
        servers=servers,
        direct=direct,
        tool_filter=tool_filter,
        model=model,
        say=say,
        warn=warn,
    )
    try:
        say("Serving", f"{plural(len(gateway.upstreams.by_prefix), 'server')} on {place}")
        if not gateway.ranker.semantic.is_possible:
            say("Ranking", f"by words: {gateway.ranker.semantic.disabled_reason}")
        gateway.start()
        await server.serve(gateway)
    finally:
        await gateway.close()


def _token(invocation: Invocation, variable: str | None) -> str:
    from coco_tui.serving import bearer_token

    if variable:
        return listening.take_token(variable)
    store = invocation.store.secrets
    token, is_new = bearer_token.stored_token(store)
    where = f"{'made and stored' if is_new else 'stored'} in {store.location(bearer_token.KEY)}"
    invocation.console.status("Token", f"{where}; `serve --show-token` prints it")
    return token


def _refuse_to_nest(invocation: Invocation) -> None:
    """Refuse to run under another gateway. An imported config may hold the gateway itself."""
    database = str(invocation.store.database.path.resolve())
    ancestors = os.environ.get(_ANCESTORS, "").splitlines()
    if database in ancestors:
        raise CocoError("this saved server is the gateway itself", "Remove it with `servers remove NAME`.")
    os.environ[_ANCESTORS] = "\n".join([*ancestors, database])
