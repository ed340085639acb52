"""The options with which `serve` and `mock` choose their transport, and the start of that transport."""

import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from coco_tui.cli import options
from coco_tui.errors import CocoError

if TYPE_CHECKING:
    from coco_tui.serving.http_server import HttpServer
    from coco_tui.serving.stdio_server import StdioServer

DEFAULT_PORT = 8765

TRANSPORT = click.option(
    "--transport", type=click.Choice(["stdio", "http"]), default="stdio", help="Default: stdio."
)
PORT = click.option(
    "--port",
    type=options.WholeNumber(0, 65535),
    metavar="PORT",
    help=f"Listen on 127.0.0.1:PORT. Default: {DEFAULT_PORT}.",
)


def token_option(help_text: str) -> Callable[[Any], Any]:
    return click.option("--token-env", metavar="VAR", help=help_text)


def check_options(transport: str, port: int | None, token_env: str | None) -> None:
    if transport != "http" and (port is not None or token_env):
        raise click.UsageError("--port and --token-env need --transport http.")


def take_token(variable: str) -> str:
    """Return the token in an environment variable, and unset that, so that no child process inherits it."""
    from coco_tui.serving import bearer_token

    token = bearer_token.validate_token(options.secret_from_environment(variable))
    del os.environ[variable]
    return token


def open_server(transport: str, port: int | None, token: str) -> "tuple[HttpServer | StdioServer, str]":
    """Return the server and where it listens. Call this inside the event loop."""
    if transport == "stdio":
        from coco_tui.serving.stdio_server import StdioServer

        return StdioServer(), "stdio"
    from coco_tui.capture.http_listener import HttpListener
    from coco_tui.serving.http_server import PATH, HttpServer

    try:
        listener = HttpListener(f"127.0.0.1:{DEFAULT_PORT if port is None else port}")
    except CocoError as error:
        raise CocoError(error.message, "Choose another with --port.") from None
    return HttpServer(listener, token), listener.origin + PATH


def run_until_stopped(serving: Coroutine[Any, Any, None]) -> None:
    from coco_tui.cli import live

    # A signal is how a server is meant to end.
    with suppress(SystemExit):
        live.run(serving)
