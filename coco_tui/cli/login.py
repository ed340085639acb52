"""The `login` and `logout` commands."""

from dataclasses import replace

import click

from coco_tui.api import connections
from coco_tui.cli import options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.cli.sign_in import SIGN_IN_SECONDS, PastedSignIn
from coco_tui.client.authorizer import has_own_token
from coco_tui.client.connection import Connection
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import masked

wait_option = click.option(
    "--wait",
    type=options.SECONDS,
    default=SIGN_IN_SECONDS,
    help="Give the sign-in this long. Default: 5m.",
)


@command(
    server_options.LIVE,
    examples=[
        "login https://example.com/mcp",
        "login https://example.com/mcp --device",
        "login server:billing --callback-port 8765    # after ssh -L 8765:127.0.0.1:8765",
        "login https://example.com/mcp --client-credentials --client-id ci --client-secret-env SECRET",
    ],
)
@options.HTTP_SOURCE
@wait_option
def login(invocation: Invocation, source: str, wait: float) -> int:
    """Sign in to a server with OAuth, and keep the credentials.

    SOURCE is an http(s):// URL or server:NAME. The sign-in address is printed: open it in a browser
    on any machine.

    Over SSH, the browser then ends at a page that fails to load. Copy its address, paste it here and
    press Enter. Or forward a port with `ssh -L 8765:127.0.0.1:8765` and give --callback-port 8765,
    and the sign-in ends by itself. With --device you enter a short code, and need neither.

    Later commands on this URL need no flag. With server:NAME or --db, the OAuth options are saved
    with the server.
    """
    console = invocation.console
    connection = prepare_login(invocation, source, PastedSignIn(console, wait, console.text))
    status = invocation.run(connection.account.login())
    console.status("Signed in", connection.masker.text(f"at {status}"))
    console.status("Stored", f"in {status.location}")
    save_oauth_settings(connection)
    if has_own_token(connection.spec):
        console.warning("this server also has a token of its own, which is sent instead; remove that")
    return FINE


@command(server_options.LIVE, examples=["logout https://example.com/mcp", "logout server:billing"])
@options.HTTP_SOURCE
def logout(invocation: Invocation, source: str) -> int:
    """Forget a server's OAuth tokens and client registration.

    SOURCE is an http(s):// URL or server:NAME. The tokens are also revoked, if the provider offers that.
    """
    connection = connections.prepare(invocation, source, record=False, attach=False)
    if forgotten := invocation.run(connection.account.logout()):
        invocation.console.status("Forgot", forgotten)
    else:
        invocation.console.status("Nothing", f"is stored for {masked(connection.spec).address}")
    return FINE


def prepare_login(invocation: Invocation, source: str, sign_in: PastedSignIn) -> Connection:
    invocation.settings.setdefault("oauth", OAuthSettings())
    return connections.prepare(invocation, source, attach=False, sign_in=sign_in)


def save_oauth_settings(connection: Connection) -> None:
    """Save the OAuth options with the server. The other options were only for this run."""
    if connection.history_recorder:
        servers, saved = connection.history_recorder.store.servers, connection.history_recorder.server
        servers.save(replace(servers.reveal(saved), oauth=connection.spec.oauth), saved)
