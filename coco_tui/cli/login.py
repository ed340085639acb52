"""`login` and `logout`, and the sign-in that a terminal offers."""

import asyncio
import os
import sys
from collections.abc import Callable
from dataclasses import replace

import click

from coco_tui.cli import live, options, server_options
from coco_tui.cli.command import command
from coco_tui.cli.console import Console
from coco_tui.cli.invocation import FINE, Invocation
from coco_tui.client.authorizer import has_own_token
from coco_tui.client.connection import Connection
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.secret_detection import masked
from coco_tui.errors import CocoError
from coco_tui.util.text import sanitize

_WAIT = 300.0
_LONGEST_PASTE = 2**16

wait_option = click.option(
    "--wait", type=options.SECONDS, default=_WAIT, metavar="SECS", help="Give the sign-in this long (300)."
)


class PastedSignIn:
    """Shows the address on a line of its own, on stderr unless `show` says otherwise, and reads stdin."""

    def __init__(
        self, console: Console, seconds: float = _WAIT, show: Callable[[str], None] | None = None
    ) -> None:
        self._console = console
        self._seconds = seconds
        self._show = show or (lambda url: print(sanitize(url), file=sys.stderr, flush=True))
        self._deadline = 0.0
        self._unread = b""

    async def obtain_redirect(self, server: str, url: str, redirect_uri: str, problem: str) -> str:
        if problem:
            self._console.warning(problem)
        else:
            self._deadline = asyncio.get_running_loop().time() + self._seconds
            self._console.status("Sign in", f"to {server} by opening this address in any browser:")
            self._show(url)
            self._console.status("Waiting", f"for the browser to reach {redirect_uri}")
            self._console.detail("Or paste", "the address that it ends at, even if that page fails to load")
        try:
            async with asyncio.timeout_at(self._deadline):
                return await self._next_line()
        except TimeoutError:
            raise CocoError(
                f"the sign-in was not finished in {self._seconds:g} s",
                "Paste the address that the browser ends at, or forward --callback-port with ssh -L.",
            ) from None

    async def _next_line(self) -> str:
        while True:
            line, newline, rest = self._unread.lstrip().partition(b"\n")
            if not newline and len(line) < _LONGEST_PASTE and (chunk := await _read_some()):
                self._unread = line + chunk
            elif line:
                self._unread = rest
                return line.decode("utf-8-sig", errors="replace")
            else:
                # The input has ended, but the browser may still reach the listener.
                await asyncio.Event().wait()


async def _read_some() -> bytes:
    """Without a thread, which could not be cancelled and would go on taking the user's keys."""
    if sys.stdin is None:
        return b""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    try:
        loop.add_reader(0, is_ready.set)
    except OSError:
        # A file cannot be watched, and never blocks.
        loop.call_soon(is_ready.set)
    try:
        await is_ready.wait()
        return os.read(0, _LONGEST_PASTE)
    except OSError:
        return b""
    finally:
        loop.remove_reader(0)


@command(
    server_options.LIVE,
    examples=[
        "login https://example.com/mcp",
        "login server:billing --callback-port 8765    # after ssh -L 8765:127.0.0.1:8765",
        "login https://example.com/mcp --client-credentials --client-id ci --client-secret-env SECRET",
    ],
)
@options.SOURCE
@wait_option
def login(invocation: Invocation, source: str, wait: float) -> int:
    """Sign in to a server with OAuth, and keep the credentials.

    SOURCE is an http(s):// URL or server:NAME. The sign-in address is printed: open it in a browser
    on any machine.

    Over SSH, the browser then ends at a page that fails to load. Copy its address, paste it here and
    press Enter. Or forward a port with `ssh -L 8765:127.0.0.1:8765` and give --callback-port 8765,
    and the sign-in ends by itself.

    Later commands on this URL need no flag. With server:NAME or --db, the OAuth options are saved
    with the server.
    """
    console = invocation.console
    connection = prepare_login(invocation, source, PastedSignIn(console, wait, console.text))
    standing = live.run(connection.account.login())
    console.status("Signed in", connection.masker.text(f"at {standing}"))
    console.status("Stored", f"in {standing.location}")
    save_oauth_settings(connection)
    if has_own_token(connection.spec):
        console.warning("this server also has a token of its own, which is sent instead; remove that")
    return FINE


@command(server_options.LIVE, examples=["logout https://example.com/mcp", "logout server:billing"])
@options.SOURCE
def logout(invocation: Invocation, source: str) -> int:
    """Forget a server's OAuth tokens and client registration.

    SOURCE is an http(s):// URL or server:NAME. The tokens are also revoked, if the provider offers that.
    """
    connection = live.prepare(invocation, source, record=False)
    if forgotten := live.run(connection.account.logout()):
        invocation.console.status("Forgot", forgotten)
    else:
        invocation.console.status("Nothing", f"is stored for {masked(connection.spec).address}")
    return FINE


def prepare_login(invocation: Invocation, source: str, sign_in: PastedSignIn) -> Connection:
    invocation.settings.setdefault("oauth", OAuthSettings())
    connection = live.prepare(invocation, source)
    connection.client_context.sign_in = sign_in
    return connection


def save_oauth_settings(connection: Connection) -> None:
    """Only these: the other options were for this run."""
    if connection.history_recorder:
        servers, saved = connection.history_recorder.store.servers, connection.history_recorder.server
        servers.save(replace(servers.reveal(saved), oauth=connection.spec.oauth), saved)
