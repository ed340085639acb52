"""Gets the redirect that ends a sign-in: from a loopback listener or from a paste, whichever is first."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlsplit

from coco_tui.client.failures import Failure, Step
from coco_tui.client.transports.network import is_loopback
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.setting_syntax import is_url

_HEAD = "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nCache-Control: no-store\r\nConnection: close\r\n\r\n"
_RECEIVED = (_HEAD.format("200 OK") + "Coco has the answer. Go back to the terminal.\n").encode()
_UNKNOWN = (_HEAD.format("404 Not Found") + "This is not the redirect that Coco waits for.\n").encode()


class RedirectReceiver:
    """Waits for the provider's redirect, on a loopback port and as a pasted URL."""

    def __init__(self) -> None:
        self.redirect_uri = ""
        self._state = ""
        self._arrival: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._connections: set[asyncio.StreamWriter] = set()

    @asynccontextmanager
    async def listening(self, settings: OAuthSettings, path: str, earlier_uri: str) -> AsyncIterator[None]:
        """Listen, and set `redirect_uri`.

        `path` is its default path, and `earlier_uri` has the preferred port.
        """
        uri = self.redirect_uri = settings.redirect_uri or f"http://127.0.0.1{path}"
        parts = urlsplit(uri)
        host, port = parts.hostname or "", parts.port or settings.callback_port
        if parts.scheme != "http" or not is_loopback(host) or (settings.redirect_uri and not port):
            yield
            return
        address = "127.0.0.1" if host.startswith("localhost") else host
        server = None
        if not port and (preferred := urlsplit(earlier_uri).port):
            with suppress(OSError):
                server = await asyncio.start_server(self._serve, address, preferred)
        try:
            server = server or await asyncio.start_server(self._serve, address, port)
        except OSError as error:
            reason = os.strerror(error.errno).lower() if error.errno else error
            raise Failure(
                Step.AUTHORIZATION,
                f"cannot listen for the sign-in's redirect on {host} port {port}: {reason}",
                "Free that port, or choose another (--callback-port).",
            ) from None
        if not parts.port:
            netloc = f"{parts.netloc}:{server.sockets[0].getsockname()[1]}"
            self.redirect_uri = parts._replace(netloc=netloc).geturl()
        try:
            yield
        finally:
            server.close()
            # Browsers open spare connections and leave them silent.
            for connection in self._connections:
                connection.close()

    async def redirect(self, state: str, ask: Callable[[str], Awaitable[str]]) -> str:
        """Return the redirect's URL. `ask` is given the problem with the last paste, and returns the next."""
        self._state = state
        pasting = asyncio.create_task(self._pasted(ask))
        try:
            await asyncio.wait([self._arrival, pasting], return_when=asyncio.FIRST_COMPLETED)
        finally:
            pasting.cancel()
            await asyncio.gather(pasting, return_exceptions=True)
        return self._arrival.result() if self._arrival.done() else pasting.result()

    async def _pasted(self, ask: Callable[[str], Awaitable[str]]) -> str:
        problem = ""
        while True:
            # Copying from a terminal or a chat adds line breaks, quotes and brackets.
            url = "".join((await ask(problem)).split()).strip("\"'<>")
            if not is_url(url):
                url = f"http://{url}"
            if not (problem := self._problem_with(url)):
                return url

    def _problem_with(self, url: str) -> str:
        params = redirect_params(url)
        if "code_challenge" in params:
            return "That is the sign-in address. Open it, then paste the address that the browser ends at."
        if not params.keys() & {"code", "error"}:
            return f"That holds no code. Paste the whole address; it starts with {self.redirect_uri}"
        if "state" not in params:
            return "That address has no state. Paste all of it."
        if not self._state or params["state"] != self._state:
            return "That address is cut short, or belongs to another sign-in."
        return ""

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._connections.add(writer)
        try:
            with suppress(OSError, EOFError, IndexError, asyncio.LimitOverrunError):
                target = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)[1]
                url = f"http://{urlsplit(self.redirect_uri).netloc}{target}"
                is_awaited = not self._problem_with(url)
                writer.write(_RECEIVED if is_awaited else _UNKNOWN)
                if is_awaited and not self._arrival.done():
                    self._arrival.set_result(url)
        finally:
            self._connections.discard(writer)
            writer.close()


def redirect_params(url: str) -> dict[str, str]:
    return dict(parse_qsl(url.partition("?")[2].partition("#")[0]))
