"""Lets guards look at each HTTP request for the MCP endpoint, and answer it in the SDK's place."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coco_mock.state import Json

Guard = Callable[[Request, Json], Awaitable[Response | None]]
"""Takes the request and its JSON-RPC message (empty if it has none); gives None to let it through."""


@dataclass
class GuardMiddleware:
    """ASGI middleware that runs the guards on each request for the MCP endpoint."""

    app: ASGIApp
    paths: set[str]
    guards: list[Guard]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] not in self.paths:
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        message = _message(body)
        for guard in self.guards:
            if response := await guard(request, message):
                return await response(scope, receive, send)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, replay, send)


def _message(body: bytes) -> Json:
    try:
        message = json.loads(body)
    except ValueError:
        return {}
    return message if isinstance(message, dict) and isinstance(message.get("params", {}), dict) else {}


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def challenge(status: int, **parameters: str) -> Response:
    listed = ", ".join(f'{name}="{value}"' for name, value in {"realm": "weather", **parameters}.items())
    body = {"error": parameters.get("error", "unauthorized")}
    return JSONResponse(body, status, {"WWW-Authenticate": f"Bearer {listed}"})


def require_bearer(token: str) -> Guard:
    async def guard(request: Request, _message: Json) -> Response | None:
        return None if bearer_token(request) == token else challenge(401)

    return guard
