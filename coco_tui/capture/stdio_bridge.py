"""A recording proxy that speaks stdio to a client, and reaches a saved server with Coco's own credentials."""

import asyncio
import os
import threading
from contextlib import AbstractContextManager, nullcontext, suppress

from coco_tui.capture.capture_writer import CaptureWriter, ConnectionRecorder, new_id
from coco_tui.client import request_metadata
from coco_tui.client.authorizer import Authorizer
from coco_tui.client.failures import Failure, HttpFailure, SessionExpired
from coco_tui.client.replies import oversized_failure
from coco_tui.client.transports.base import Transport
from coco_tui.client.transports.legacy_sse import SseTransport
from coco_tui.client.transports.stdio import StdioTransport
from coco_tui.client.transports.streamable_http import StreamableHttpTransport
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.lines import LineSplitter
from coco_tui.protocol.primitives import listed_by, schema_list_of
from coco_tui.util.files import write_all
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_list, as_object, as_text, dumps, loads
from coco_tui.wire.recorder import Recorder

_CHUNK_BYTES = 2**16


class _TransportEvents(Recorder):
    """Puts a transport's events in the capture, under the capture's own session id."""

    def __init__(self, recording: ConnectionRecorder, writer: CaptureWriter) -> None:
        super().__init__(lambda _line: None)
        self._recording = recording
        self._writer = writer

    def event(self, event: str, /, **meta: str) -> None:
        self._recording.event(event, **meta)
        self._writer.flush()


class StdioBridge:
    """Passes each message on unchanged, and adds only what the server's transport needs around it."""

    _transport: Transport

    def __init__(self, spec: ServerSpec, authorizer: Authorizer | None, writer: CaptureWriter) -> None:
        self._spec = spec
        self._authorizer = authorizer
        self._writer = writer
        self._recording = writer.recorder("stdio", session_id=new_id())
        self.recorder: Recorder = _TransportEvents(self._recording, writer)
        # The method of each request that the client waits for, by its id as JSON.
        self._waiting: dict[str, str] = {}
        self._input_schemas: dict[tuple[str, str], Json] = {}
        # None follows the client's last line.
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._has_settled = asyncio.Event()
        self._may_try_sse = bool(spec.url and not spec.transport)
        self._must_try_sse = False

    async def serve(self) -> None:
        """Run until the client's input ends. Raises a Failure if the server is lost."""
        loop = asyncio.get_running_loop()
        self._lost: asyncio.Future[Failure] = loop.create_future()
        self.recorder.event("connect", transport="stdio", target=masked(self._spec).address)
        threading.Thread(target=self._read_client, args=[loop], daemon=True).start()
        self._transport = self._make_transport(self._spec.transport)
        forwarding = asyncio.create_task(self._forward_all())
        self._lost.add_done_callback(lambda _: forwarding.cancel())
        reason = "the client closed its input"
        try:
            await asyncio.wait([forwarding])
            if self._lost.done():
                reason = self._lost.result().headline
                raise self._lost.result()
            forwarding.result()
        finally:
            forwarding.cancel()
            await self._transport.close()
            self.recorder.event("disconnect", reason=reason)

    def _make_transport(self, kind: str) -> Transport:
        if not self._spec.url:
            return StdioTransport(self._spec, self, False)
        return (SseTransport if kind == "sse" else StreamableHttpTransport)(
            self._spec, self, self._authorizer
        )

    def _read_client(self, loop: asyncio.AbstractEventLoop) -> None:
        def take(line: bytes | None) -> None:
            loop.call_soon_threadsafe(self._lines.put_nowait, line)

        def refuse(beginning: bytes) -> None:
            loop.call_soon_threadsafe(self.refuse_oversized, beginning)

        lines = LineSplitter(take, refuse)
        # The loop is closed if the server was lost first.
        with suppress(RuntimeError):
            with suppress(OSError):
                while chunk := os.read(0, _CHUNK_BYTES):
                    lines.feed(chunk)
            lines.end_line()
            take(None)

    async def _forward_all(self) -> None:
        await self._transport.open()
        while (line := await self._lines.get()) is not None:
            if line := line.strip():
                self._recording.message("c2s", line)
                self._writer.flush()
                await self._forward(line)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._spec.timeout):
                while set(self._waiting.values()) - set(frames.LONG_LIVED_METHODS):
                    await self._next_settled()

    async def _forward(self, raw: bytes) -> None:
        messages = _messages_in(raw)
        first = messages[0] if len(messages) == 1 else {}
        method, params = first.get("method"), as_object(first.get("params"))
        requests = [
            each for each in messages if "method" in each and isinstance(each.get("id"), str | int | float)
        ]
        self._waiting |= {dumps(each["id"]): as_text(each["method"]) for each in requests}
        awaited = [each["id"] for each in requests]
        headers = {}
        if revision := _revision(as_object(params.get("_meta")).get(f"{META_PREFIX}protocolVersion")):
            schema = self._input_schemas.get((schema_list_of(method), as_text(params.get("name"))))
            headers = request_metadata.lenient_headers(first, revision, schema)
        if revision or method == "initialize":
            self._transport.revision = revision
        if method == "notifications/cancelled" and self._waiting.pop(dumps(params.get("requestId")), None):
            self._transport.abandon(params["requestId"], 0)
            # Over HTTP in the modern era, closing the request's stream is the whole cancellation.
            if self._spec.url and revisions.is_modern(self._transport.revision):
                return
        await self._transport.flush()
        self._transport.send(raw, awaited, headers)
        if method == "initialize" and awaited:
            await self._finish_handshake(raw, awaited)
        elif method == "notifications/initialized":
            await self._transport.flush()
            await self._transport.listen()

    async def _finish_handshake(self, raw: bytes, awaited: list[Json]) -> None:
        """Hold later messages back until the reply names the session, trying HTTP+SSE if need be."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._spec.startup_timeout):
                while self.is_waiting(awaited[0]):
                    await self._next_settled()
                    if self._must_try_sse:
                        await self._transport.close()
                        self._must_try_sse = False
                        self._transport = self._make_transport("sse")
                        await self._transport.open()
                        self._transport.send(raw, awaited, {})

    async def _next_settled(self) -> None:
        self._has_settled.clear()
        await self._has_settled.wait()

    def _write(self, raw: bytes) -> None:
        try:
            write_all(1, raw.replace(b"\r", b" ").replace(b"\n", b" ") + b"\n")
        except OSError:
            self._waiting.clear()
            self._lines.put_nowait(None)
        self._has_settled.set()

    def receive(self, raw: bytes, arrived: int, awaited: list[Json] | None = None) -> list[JsonObject]:
        self._recording.message("s2c", raw, arrived)
        self._writer.flush()
        messages = _messages_in(raw)
        # A request that has failed already has its answer.
        is_late = bool(awaited) and not any(map(self.is_waiting, awaited or ()))
        replies = [each for each in messages if "method" not in each]
        if not messages or (replies and (is_late or self._must_try_sse)):
            return messages
        for reply in replies:
            self._learn(self._waiting.pop(dumps(reply.get("id")), ""), as_object(reply.get("result")))
        self._write(raw.strip())
        return messages

    def _learn(self, method: str, result: JsonObject) -> None:
        if method == "initialize":
            self._transport.revision = _revision(result.get("protocolVersion"))
            self._may_try_sse = False
        elif primitive := listed_by(method):
            for entry in map(as_object, as_list(result.get(primitive.name))):
                self._input_schemas[primitive.name, as_text(entry.get("name"))] = entry.get("inputSchema")

    def is_waiting(self, request_id: Json) -> bool:
        return dumps(request_id) in self._waiting

    def fail(self, request_id: Json, failure: Failure) -> None:
        """Answer a request that the server could not, so that the client does not wait for ever."""
        key = dumps(request_id)
        if key not in self._waiting or self._must_try_sse:
            return
        refusal = failure if isinstance(failure, HttpFailure) else None
        if (
            self._may_try_sse
            and self._waiting[key] == "initialize"
            and refusal
            and refusal.status in (404, 405)
        ):
            self._may_try_sse, self._must_try_sse = False, True
            self._has_settled.set()
            return
        del self._waiting[key]
        text = self._writer.masker.text(f"{failure.headline}. {failure.hint}".strip())
        self.recorder.event("error", text=text)
        error = (refusal and refusal.rpc_error) or {"code": frames.INTERNAL_ERROR, "message": f"Coco: {text}"}
        self._write(dumps({"jsonrpc": "2.0", "id": request_id, "error": error}).encode())
        if isinstance(failure, SessionExpired):
            # Only a new process makes a stdio client shake hands again.
            self.on_connection_lost(failure)

    def on_connection_lost(self, failure: Failure) -> None:
        if not self._lost.done():
            self._lost.set_result(failure)
            self._may_try_sse = False
            for key in list(self._waiting):
                self.fail(loads(key), failure)

    def refuse_oversized(self, beginning: bytes) -> None:
        self.on_connection_lost(oversized_failure())

    def warn(self, observation: str, fact: str) -> None:
        self.recorder.event("warning", text=fact)

    def paused(self) -> AbstractContextManager[None]:
        return nullcontext()


def _revision(value: Json) -> str:
    """Return the value if a header can carry it, or else ""."""
    text = as_text(value)
    return text if text.isascii() and text.isprintable() else ""


def _messages_in(raw: bytes) -> list[JsonObject]:
    try:
        return frames.messages_in(loads(raw))
    except JsonError:
        return []
