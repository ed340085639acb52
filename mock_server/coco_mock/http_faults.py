"""Faults of streamable HTTP, and the refusal of an era that is switched off."""

import json
from collections import Counter

from mcp.server.streamable_http import EventCallback, EventMessage, EventStore
from mcp_types import JSONRPCMessage
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from coco_mock.options import Fault, Options
from coco_mock.state import Json
from coco_mock.streams import refuse_legacy

PAGE = "<!doctype html>\n<html><head><title>{0}</title></head><body><h1>{0}</h1></body></html>\n"


def _rejection(status: int, message: str) -> Response:
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": message}}, status)


class HttpFaults:
    def __init__(self, options: Options) -> None:
        self._era = options.era
        self._faults = options.faults
        self._calls_by_session: Counter[str] = Counter()

    async def guard(self, request: Request, message: Json) -> Response | None:
        faults, is_call = self._faults, message.get("method") == "tools/call"
        if Fault.NO_HANDSHAKE in faults:
            await request.receive()  # The body has been read, so this waits for the client to leave.
            return Response(status_code=504)
        if Fault.HTML_REPLY in faults:
            return HTMLResponse(PAGE.format("Sign in to continue"))
        if Fault.GET_400 in faults and request.method == "GET":
            return PlainTextResponse("Bad Request", 400)
        if refusal := self._refuse_other_era(request, message):
            return refusal
        if Fault.SESSION_EXPIRY in faults and (session := request.headers.get("mcp-session-id")):
            self._calls_by_session[session] += is_call
            if self._calls_by_session[session] > 1:
                return _rejection(404, "Session not found")
        if Fault.HTML_CALL in faults and is_call:
            return HTMLResponse(PAGE.format("502 Bad Gateway"), 502)
        if Fault.CUT_STREAM in faults and is_call:
            return Response(
                'event: message\ndata: {"jsonrpc":"2.0","result":{"con', media_type="text/event-stream"
            )
        return None

    def _refuse_other_era(self, request: Request, message: Json) -> Response | None:
        version = request.headers.get("mcp-protocol-version")
        legacy = version is None or version in HANDSHAKE_PROTOCOL_VERSIONS
        if self._era == "legacy" and not legacy:
            return _rejection(400, f"Bad Request: Unsupported protocol version: {version}")
        if self._era == "modern" and legacy:
            if request.method != "POST":
                return Response(status_code=405, headers={"Allow": "POST"})
            return JSONResponse(refuse_legacy(message).model_dump(), 400)
        return None


def duplicate_replies(app: ASGIApp) -> ASGIApp:
    """Repeat each reply on an event stream. The SDK sends one event in each chunk."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_twice(chunk: Message) -> None:
            body = chunk.get("body", b"")
            if body.startswith((b"event:", b"id:")):
                data = body.partition(b"data: ")[2].partition(b"\n")[0].strip()
                if data and "method" not in json.loads(data):
                    chunk = {**chunk, "body": body * 2}
            await send(chunk)

        await app(scope, receive, send_twice)

    return wrapped


class EventLog(EventStore):
    """Every event ever sent, so that a stream can be resumed. An event's id is its position."""

    def __init__(self) -> None:
        self._events: list[tuple[str, JSONRPCMessage | None]] = []

    async def store_event(self, stream_id: str, message: JSONRPCMessage | None) -> str:
        self._events.append((stream_id, message))
        return str(len(self._events))

    async def replay_events_after(self, last_event_id: str, send_callback: EventCallback) -> str | None:
        if not last_event_id.isdecimal() or not 0 < int(last_event_id) <= len(self._events):
            return None
        seen = int(last_event_id)
        wanted = self._events[seen - 1][0]
        # Not a copy: events that arrive during the replay belong to it too.
        for position, (stream_id, message) in enumerate(self._events, 1):
            if position > seen and stream_id == wanted and message is not None:
                await send_callback(EventMessage(message, str(position)))
        return wanted
