"""The `capture` command, which records the traffic between a real client and a server."""

import signal
from contextlib import suppress
from pathlib import Path

import click

from coco_tui.capture.client_config import DEFAULT_LISTEN
from coco_tui.cli import server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.client.sources import is_session
from coco_tui.config.secret_detection import mask_url, secrets_in
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.store.output_files import require_log_file

_ROUTE = [
    option
    for option in server_options.SERVER
    if option.opts[0] in ("--proxy", "--ca-file", "--cert", "--key", "--insecure")
]


@command(
    _ROUTE,
    examples=[
        "capture -o session.jsonl -- python server.py",
        "capture -o session.jsonl --upstream https://example.com/mcp --listen :8080",
        "capture -o session.jsonl --upstream server:billing    # stdio, with the saved sign-in",
    ],
)
@click.argument("program", metavar="[-- COMMAND ARGS]", nargs=-1)
@click.option(
    "-o",
    "--out",
    type=click.Path(path_type=Path, readable=False),
    default="capture.jsonl",
    metavar="FILE",
    help="Append to this log. Default: capture.jsonl.",
)
@click.option("--upstream", metavar="SOURCE", help="Proxy this URL or server:NAME.")
@click.option("--listen", metavar="[HOST]:PORT", help=f"Where the proxy listens. Default: {DEFAULT_LISTEN}.")
@click.option("--redact", is_flag=True, help="Mask tokens, passwords and the like. This is the default.")
@click.option("--redact-keys", multiple=True, metavar="A,B", help="Mask these members too.")
def capture(
    invocation: Invocation,
    program: tuple[str, ...],
    out: Path,
    upstream: str | None,
    listen: str | None,
    redact: bool,
    redact_keys: tuple[str, ...],
) -> int:
    """Sit between a client and a server, and record their traffic.

    For stdio, give the client this command in place of the server's. For HTTP, point the client at it.

    With --upstream server:NAME and no --listen, give the client this command too. It then speaks stdio,
    and Coco reaches the server with its saved settings and sign-in.
    """
    from coco_tui.capture.capture_writer import CaptureWriter
    from coco_tui.secrets.masking import Redactor

    words, console = (*program, *invocation.words), invocation.console
    if bool(upstream) == bool(words):
        raise click.UsageError("Give either a server's command after --, or --upstream URL.")
    if is_session(source := upstream or words[0]):
        raise CocoError(
            f"{source} already records its traffic", f"Read it with `coco-mcp --cli view {source}`."
        )
    if listen and not upstream:
        raise click.UsageError("--listen needs --upstream.")
    route = {
        name: invocation.settings[name]
        for name in ("proxy", "ca_file", "cert_file", "key_file", "verify_tls")
        if name in invocation.settings
    }
    spec = ServerSpec(command=words, url=upstream or "", **route)
    connection = None
    if upstream and upstream.startswith("server:"):
        from coco_tui.api import connections

        # Stdin belongs to the client, so nobody can be asked to sign in.
        connection = connections.prepare(invocation, upstream, record=False, sign_in=None)
        spec = connection.effective_spec()
        if listen and not spec.url:
            raise click.UsageError(f"{upstream} is a stdio server, so it takes no --listen.")
    spec.check()
    require_log_file(out.expanduser(), invocation.database)
    if invocation.shows_secrets and (redact or redact_keys):
        raise click.UsageError("--show-secrets masks nothing, so it takes no --redact or --redact-keys.")
    redactor = Redactor(invocation.masker, ",".join(redact_keys).split(","))
    redactor.add(secrets_in(spec))

    def open_writer() -> CaptureWriter:
        return CaptureWriter(
            out.expanduser(), None if invocation.shows_secrets else redactor, console.warning
        )

    if connection and not listen:
        from coco_tui.capture.stdio_bridge import StdioBridge
        from coco_tui.cli.listening import run_until_stopped

        run_until_stopped(StdioBridge(spec, connection.make_token_provider(), open_writer()).serve())
        return FINE

    if upstream:
        from coco_tui.capture.http_listener import HttpListener
        from coco_tui.capture.http_proxy import HttpProxy
        from coco_tui.cli.listening import run_until_stopped

        proxy = HttpProxy(spec, HttpListener(listen or DEFAULT_LISTEN), open_writer(), console.warning)
        console.status("Listening", f"{proxy.url} for {mask_url(spec.url)}, recording to {out}")
        run_until_stopped(proxy.serve())
        return FINE

    from coco_tui.capture.stdio_proxy import run_proxy

    code = run_proxy(words, open_writer())
    if code < 0:
        _end_by_signal(-code)
    return code if code >= 0 else 128 - code


def _end_by_signal(number: int) -> None:
    """End by the same signal as the server, as the client would see without the proxy."""
    with suppress(OSError):
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
