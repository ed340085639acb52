"""Serves the streamable HTTP and HTTP+SSE transports."""

import socket
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from coco_mock.guards import Guard, GuardMiddleware, require_bearer
from coco_mock.http_faults import EventLog, HttpFaults, duplicate_replies
from coco_mock.oauth import AuthorizationServer
from coco_mock.oauth_extensions import ExtendedAuthorizationServer
from coco_mock.options import Fault, Options
from coco_mock.server import WeatherServer
from coco_mock.streams import serve_streams

HOST = "127.0.0.1"
LOOPBACK_ONLY = TransportSecuritySettings(
    allowed_hosts=[f"{HOST}:*", "localhost:*"], allowed_origins=[f"http://{HOST}:*", "http://localhost:*"]
)


class SseEndpoint:
    def __init__(self, server: Server[Any], options: Options) -> None:
        self._server = server
        self._options = options
        self.transport = SseServerTransport("/messages/", LOOPBACK_ONLY)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self.transport.connect_sse(scope, receive, send) as (incoming, outgoing):
            await serve_streams(self._server, self._options, incoming, outgoing)


def _mcp_app(options: Options) -> Starlette:
    server = WeatherServer(options).server
    if options.transport == "sse":
        sse = SseEndpoint(server, options)
        routes = [Route("/sse", sse, methods=["GET"]), Mount("/messages", sse.transport.handle_post_message)]
        return Starlette(routes=routes)
    return server.streamable_http_app(
        json_response=options.json_response,
        json_cancel_on_disconnect=True,
        event_store=EventLog() if Fault.RESUME_STREAM in options.faults else None,
        retry_interval=200,
        transport_security=LOOPBACK_ONLY,
    )


async def serve(options: Options) -> None:
    listener = socket.create_server((HOST, options.port))
    # asyncio sets this only on sockets of its own, and each reply would wait 40 ms without it.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    origin = f"{'https' if options.tls_cert else 'http'}://{HOST}:{listener.getsockname()[1]}"
    path = "/sse" if options.transport == "sse" else "/mcp"

    app = _mcp_app(options)
    guards: list[Guard] = []
    if options.bearer:
        guards.append(require_bearer(options.bearer))
    if options.oauth:
        kind = ExtendedAuthorizationServer if options.features else AuthorizationServer
        authorization = kind(origin, path, options)
        app.router.routes.extend(authorization.routes())
        guards.append(authorization.guard)
    if options.transport == "http":
        guards.append(HttpFaults(options).guard)
        if Fault.DUPLICATE_REPLIES in options.faults:
            app.add_middleware(duplicate_replies)

    config = uvicorn.Config(
        GuardMiddleware(app, {path, "/messages/"}, guards),
        log_level="warning",
        ssl_certfile=options.tls_cert,
        ssl_keyfile=options.tls_key,
        timeout_graceful_shutdown=1,
    )
    config.load()
    print(origin + path, flush=True)
    await uvicorn.Server(config).serve([listener])
