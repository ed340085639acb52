"""Provides the listening socket and the Host and Origin checks for the HTTP proxy and the gateway."""

import ipaddress
import re
import socket
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Send

from coco_tui.client.transports.network import is_loopback
from coco_tui.errors import CocoError
from coco_tui.util import limits
from coco_tui.util.text import format_size

_ADDRESS = re.compile(r"(?:(?:\[([0-9A-Fa-f:.]+)\]|([^:\s]*)):)?([0-9]{1,5})")


class HttpListener:
    """A bound socket that serves an ASGI application."""

    def __init__(self, address: str) -> None:
        """Bind `address`, which is `[HOST]:PORT`. Without a host it binds loopback."""
        match = _ADDRESS.fullmatch(address)
        if not match or int(match[3]) > 65535:
            raise CocoError(f"{address!r} is not an address to listen on", "Write :PORT or HOST:PORT.")
        self.host = (match[1] or match[2] or "127.0.0.1").lower()
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            self.socket = socket.create_server((self.host, int(match[3])), family=family)
        except (OSError, TypeError, UnicodeError) as error:
            reason = str(getattr(error, "strerror", None) or error).partition(" (")[0]
            raise CocoError(
                f"cannot listen on {address}: {reason}", "Choose another with --listen."
            ) from None
        # Accepted sockets inherit this. Without it, a reply in two writes waits 40 ms for an acknowledgement.
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    @property
    def origin(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.socket.getsockname()[1]}"

    async def serve(self, application: ASGIApp) -> None:
        """Serve until cancelled."""
        config = uvicorn.Config(
            application,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=120,
        )
        server = uvicorn.Server(config)
        config.load()
        server.lifespan = config.lifespan_class(config)
        # Not `serve`, which takes the signals for itself and then waits for streams that never end.
        await server.startup([self.socket])
        await server.main_loop()

    def refusal(self, host: str, origin: str | None) -> str:
        """Return why these headers are refused, or "". Ports may differ, to allow `ssh -L`."""
        name = _host_of(f"//{host}")
        if not self._is_own(name):
            return f"the Host {host!r} is not this server's"
        if origin is not None and not (is_loopback(page := _host_of(origin)) or page == name):
            return f"the Origin {origin!r} is foreign"
        return ""

    def _is_own(self, name: str) -> bool:
        if is_loopback(name) or name == self.host:
            return True
        if self.host not in ("0.0.0.0", "::"):
            return False
        try:
            # DNS rebinding needs a name, so a bare address is safe.
            return bool(ipaddress.ip_address(name))
        except ValueError:
            return name == socket.gethostname().lower()


async def read_request(request: Request, send: Send) -> bytes | None:
    """Return the body, or None if the client disconnected or was told that it is too large."""
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.MESSAGE_BYTES:
                refusal = PlainTextResponse(f"The limit is {format_size(limits.MESSAGE_BYTES)}.\n", 413)
                await refusal(request.scope, request.receive, send)
                return None
    except ClientDisconnect:
        return None
    return bytes(body)


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
