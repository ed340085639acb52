"""Serves streamable HTTP at /mcp, and its status at /health."""

import asyncio
import base64
import hmac
import re
import secrets
from collections import OrderedDict
from contextlib import suppress
from decimal import Decimal, InvalidOperation

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import Receive, Scope, Send

from coco_tui.capture.http_listener import HttpListener, read_request
from coco_tui.client.request_metadata import lenient_headers
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import INVALID_REQUEST, PARSE_ERROR
from coco_tui.protocol.primitives import schema_list_of
from coco_tui.serving.request import is_valid_id
from coco_tui.serving.response_stream import ResponseStream, json_response
from coco_tui.serving.service import Service
from coco_tui.serving.session import VERSION, Reply, ServerSession, unsupported_version_error
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, loads

PATH = "/mcp"

_SESSION = "mcp-session-id"
_VERSION_HEADER = "mcp-protocol-version"
_MAX_SESSIONS = 1000


class _HttpSession:
    def __init__(self, protocol: ServerSession) -> None:
        self.protocol = protocol
        # Cancelling it ends the GET stream.
        self.stream: asyncio.Future[Reply] = asyncio.Future()

    def close(self) -> None:
        self.protocol.close()
        self.stream.cancel()


class HttpServer:
    """Authenticates HTTP requests and routes each to its client's session."""

    def __init__(self, listener: HttpListener, token: str) -> None:
        """With an empty token, any local client is let in."""
        self._listener = listener
        self._token = token.encode()
        # The least recently used first.
        self._sessions: OrderedDict[str, _HttpSession] = OrderedDict()
        self._stateless_sessions: set[ServerSession] = set()

    async def serve(self, service: Service) -> None:
        """Serve until cancelled."""
        self._service = service
        self._sessionless = ServerSession(service)
        try:
            await self._listener.serve(self._handle)
        finally:
            self._listener.socket.close()
            for session in self._sessions.values():
                session.close()
            for protocol in self._stateless_sessions:
                protocol.close()

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if response := await self._respond(Request(scope, receive), send):
            await response(scope, receive, send)

    async def _respond(self, request: Request, send: Send) -> Response | None:
        """Return the response, or None if it has already been sent."""
        headers, path = request.headers, request.scope["path"]
        if reason := self._listener.refusal(headers.get("host", ""), headers.get("origin")):
            return PlainTextResponse(f"Refused: {reason}.\n", 403)
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        is_authenticated = not self._token or (
            hmac.compare_digest(offered.strip().encode(), self._token) and scheme.lower() == "bearer"
        )
        noun = self._service.noun
        if path == "/health":
            return (
                json_response({"status": "ok", **(self._service.health() if is_authenticated else {})})
                if request.method in ("GET", "HEAD")
                else _method_not_allowed("GET, HEAD")
            )
        if path.removesuffix("/") != PATH:
            return PlainTextResponse(f"The {noun} is at {PATH}.\n", 404)
        if not is_authenticated:
            advice = f"Send `Authorization: Bearer TOKEN`, with the token that the {noun} was started with.\n"
            return PlainTextResponse(advice, 401, {"WWW-Authenticate": f'Bearer realm="coco-{noun}"'})
        if request.method == "POST":
            return await self._post(request, send)
        if request.method not in ("GET", "DELETE") or _SESSION not in headers:
            return _method_not_allowed("POST")
        if refusal := _check_version(headers, None):
            return json_response(*refusal)
        if not isinstance(session := self._session(headers), _HttpSession):
            return session
        if request.method == "DELETE":
            self._sessions.pop(headers[_SESSION]).close()
            return Response(status_code=204)
        # A notification may go out on only one stream.
        session.stream.cancel()
        session.stream, stream = asyncio.Future(), ResponseStream(request, send)
        with session.protocol.send_announcements(stream.send_event):
            await stream.deliver(session.stream, at_once=True)
        return None

    async def _post(self, request: Request, send: Send) -> Response | None:
        headers = request.headers
        if (body := await read_request(request, send)) is None:
            return None
        try:
            frame = loads(body)
        except JsonError as error:
            return json_response(*self._sessionless.refusal(PARSE_ERROR, f"Parse error: {error.message}"))
        message, stream = as_object(frame), ResponseStream(request, send)
        claimed = as_object(as_object(message.get("params")).get("_meta")).get(VERSION)
        is_handshake = message.get("method") == "initialize"
        # Where a request names its own revision, a header that differs is a mismatch instead.
        is_compared = isinstance(claimed, str) and frames.is_request(message) and not is_handshake
        if not is_compared and (refusal := _check_version(headers, message)):
            return json_response(*refusal)
        if is_handshake:
            return await self._open_session(message)
        if all(each in (None, *revisions.LEGACY) for each in (claimed, headers.get(_VERSION_HEADER))):
            if not isinstance(session := self._session(headers, message.get("id")), _HttpSession):
                return session
            # In the handshake era, a disconnect does not cancel the request.
            return await _dispatch(session.protocol, frame, stream)
        if refusal := self._check_modern(message, claimed, headers):
            return json_response(*refusal)
        self._stateless_sessions.add(protocol := ServerSession(self._service, is_persistent=False))
        try:
            return await _dispatch(protocol, frame, stream)
        finally:
            self._stateless_sessions.discard(protocol)
            protocol.close()

    async def _open_session(self, message: JsonObject) -> Response:
        protocol = ServerSession(self._service)
        if not (pending := protocol.receive(message, lambda _: None)):
            return Response(status_code=202)
        response = json_response(*await pending)
        if protocol.revision:
            response.headers[_SESSION] = session_id = secrets.token_urlsafe(24)
            self._sessions[session_id] = _HttpSession(protocol)
            if len(self._sessions) > _MAX_SESSIONS:
                self._sessions.popitem(last=False)[1].close()
        return response

    def _session(self, headers: Headers, request_id: Json = None) -> _HttpSession | Response:
        request_id = request_id if is_valid_id(request_id) else None
        if _SESSION not in headers:
            problem = "send initialize first, and then its Mcp-Session-Id with each request"
            return json_response(*self._sessionless.refusal(INVALID_REQUEST, problem, request_id))
        if headers[_SESSION] not in self._sessions:
            return json_response(
                *self._sessionless.refusal(INVALID_REQUEST, "the session has ended", request_id, 404)
            )
        self._sessions.move_to_end(headers[_SESSION])
        return self._sessions[headers[_SESSION]]

    def _check_modern(self, message: JsonObject, claimed: Json, headers: Headers) -> Reply | None:
        if "method" not in message or not is_valid_id(request_id := message.get("id")):
            return None
        if not isinstance(claimed, str):
            return None
        name = as_text(as_object(message.get("params")).get("name"))
        schema = self._service.input_schema(schema_list_of(message["method"]), name)
        expected = lenient_headers(message, claimed, schema)
        if claimed not in revisions.MODERN:
            # What else that revision requires is unknown.
            expected = {"MCP-Protocol-Version": claimed}
        for name, value in expected.items():
            if not _header_matches(name, headers.get(name), value):
                problem = f"Header mismatch: {name} is missing, or differs from the body"
                return self._sessionless.refusal(frames.HEADER_MISMATCH, problem, request_id)
        known = {name.lower() for name in expected}
        for name in headers if claimed in revisions.MODERN else ():
            if name.startswith("mcp-param-") and name not in known:
                problem = f"Header mismatch: {name} stands for no argument in the body"
                return self._sessionless.refusal(frames.HEADER_MISMATCH, problem, request_id)
        return None


def _check_version(headers: Headers, message: JsonObject | None) -> Reply | None:
    if (revision := headers.get(_VERSION_HEADER)) is None or revision in revisions.ALL:
        return None
    request_id = message["id"] if message and frames.is_request(message) else None
    identity = {"id": request_id} if is_valid_id(request_id) else {}
    return Reply({"jsonrpc": "2.0", **identity, "error": unsupported_version_error(revision).error}, 400)


async def _dispatch(protocol: ServerSession, frame: Json, stream: ResponseStream) -> Response | None:
    if not (pending := protocol.receive(frame, stream.send_event)):
        return Response(status_code=202)
    await stream.deliver(pending)
    return None


def _header_matches(name: str, given: str | None, expected: str) -> bool:
    if given is None or given == expected:
        return given is not None
    with suppress(ValueError, InvalidOperation):
        if name.startswith(("Mcp-Name", "Mcp-Param-")) and _decoded(given) == _decoded(expected):
            return True
        return name.startswith("Mcp-Param-") and Decimal(given) == Decimal(expected)
    return False


def _decoded(value: str) -> bytes:
    wrapped = re.fullmatch(r"=\?base64\?(.*)\?=", value)
    return base64.b64decode(wrapped[1], validate=True) if wrapped else value.encode("ascii")


def _method_not_allowed(methods: str) -> Response:
    return PlainTextResponse(f"Use {methods}.\n", 405, {"Allow": methods})
