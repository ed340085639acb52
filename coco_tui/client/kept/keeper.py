"""Keeps one connection, and passes frames between its server and the clients that attach."""

import asyncio
import os
import socket
import time
from contextlib import nullcontext, suppress
from dataclasses import replace

from coco_tui import __version__
from coco_tui.client.connection import Connection, ConnectionEvent, State
from coco_tui.client.failures import Failure, SessionExpired, Step
from coco_tui.client.kept import messages, registry
from coco_tui.client.kept.messages import Link
from coco_tui.client.kept.questions import Client, QuestionRouter, current_caller
from coco_tui.client.kept.registry import SessionFolder
from coco_tui.client.replies import Reply
from coco_tui.client.timeouts import Timeouts
from coco_tui.protocol import frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, as_text, dumps, loads
from coco_tui.util.text import format_duration, format_size
from coco_tui.wire.recorder import Recorder

# Each client enforces its own timeouts.
_NO_TIMEOUTS = Timeouts(10**9, 10**9)
# A client that has stopped reading gets only its own replies beyond this.
_MOST_UNSENT = 2**23
_AFTER_TIMESTAMP = len('{"ts":"2026-01-01T00:00:00.000000Z",')
_NEVER_ASKS = (
    *frames.LONG_LIVED_METHODS,
    *"ping logging/setLevel completion/complete resources/subscribe resources/unsubscribe".split(),
    *"tasks/get tasks/cancel".split(),
)


class Keeper:
    """Serves a session, whose connection must use its `questions`, `on_change` and `on_notification`."""

    _connection: Connection

    def __init__(self, folder: SessionFolder, idle_seconds: float) -> None:
        self._folder = folder
        self._idle_seconds = idle_seconds
        self._clients: list[Client] = []
        self._owners: dict[Json, Client] = {}
        self.questions = QuestionRouter(self._clients)
        self._log = os.open(folder.log, os.O_WRONLY | os.O_APPEND)
        self._log_size = 0
        self._started = time.time_ns()
        self._environment = dict(os.environ)
        self._ended: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._shared_secrets: object = None
        # The tools, from a server that has promised to announce changes, and a count of its announcements.
        self._tools: Json = None
        self._tool_changes = 0

    def keep(self, connection: Connection) -> None:
        """Take a connection that is not yet open. Its log is a named file, so it is masked strictly."""
        self._connection = connection
        connection.recorder = Recorder(self._record, connection.masker.strict.json)

    async def serve(self, listener: socket.socket) -> None:
        """Serve clients until the server is lost, the idle time passes or this is cancelled."""
        session = self._connection.live
        self.questions.takes_turns = (
            session.channel.transport.kind != "http" and not session.handshake_result.is_modern
        )
        self._folder.ids.write_text(str(session.channel.next_id() - 1))
        self._wait_while_idle()
        server = await asyncio.start_unix_server(self._serve_client, sock=listener, backlog=socket.SOMAXCONN)
        failure: Failure | None = Failure(Step.DISCONNECT, "it was stopped")
        try:
            failure = await self._ended
        finally:
            self._conclude(failure)
            server.close()
            await asyncio.gather(*(client.link.close() for client in self._clients))

    def _conclude(self, failure: Failure | None) -> None:
        with suppress(Exception):
            if failure:
                # These go into a file and to later commands, as the log does.
                reason, stderr = map(self._connection.masker.strict.text, (failure.message, failure.evidence))
                self._folder.update(status=registry.FAILED, reason=reason, stderr=stderr)
            else:
                idle = format_duration(self._idle_seconds)
                self._folder.update(status=registry.EXPIRED, reason=f"nothing used it for {idle} (--idle)")
        if failure and self._clients:
            error = self._folder.absence()
            lost = messages.failure_to_json(Failure(Step.DISCONNECT, error.message, error.hint))
            for client in self._clients:
                client.link.send("lost", **lost)

    def _end(self, failure: Failure | None) -> None:
        if not self._ended.done():
            self._ended.set_result(failure)

    def _wait_while_idle(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self._idle_seconds and not self._clients:
            self._idle_timer = asyncio.get_running_loop().call_later(self._idle_seconds, self._end, None)

    def _describe(self) -> JsonObject:
        connection, session = self._connection, self._connection.live
        transport, recorder = session.channel.transport, connection.history_recorder
        return {
            "version": messages.VERSION,
            "coco": __version__,
            "started": self._started,
            "spec": replace(
                session.spec, name=connection.spec.name, placeholders="", env_file="", watch=()
            ).to_json(),
            "environment": self._environment,
            "saved": recorder and [str(recorder.store.database.path.absolute()), recorder.server.id],
            "handshake": session.handshake_result._asdict(),
            "transport": transport.kind,
            "session_id": transport.session_id,
            "headers": transport.session_headers(),
            "cancels_by_closing": session.channel.cancels_by_closing,
            "observations": connection.observations,
            "secrets": connection.masker.known_values(),
            "tools": self._tools,
        }

    async def _serve_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = Client(Link(reader, writer))
        self._clients.append(client)
        self._wait_while_idle()
        try:
            with suppress(Failure):
                client.link.send("description", **self._describe())
                while message := await client.link.receive():
                    await self._handle(client, *message)
        finally:
            for task in client.requests.values():
                task.cancel()
            for question in client.questions.values():
                if not question.done():
                    question.set_result({})
            if not self._ended.done():
                self._clients.remove(client)
                self._wait_while_idle()
                writer.close()

    async def _handle(self, client: Client, header: JsonObject, body: bytes) -> None:
        channel = self._connection.live.channel
        match header["kind"]:
            case "attach":
                client.watches = header["watches"]
                # A credential in the client's environment may be among its arguments, and so in the log.
                self._connection.masker.add(*header["secrets"])
            case "frame" if header["awaited"]:
                client.has_answers = header["has_answers"]
                task = asyncio.create_task(self._forward(client, body, header["awaited"], header["headers"]))
                client.requests |= dict.fromkeys(header["awaited"], task)
                # It starts before any later frame can overtake it.
                await asyncio.sleep(0)
            case "frame":
                await channel.send_verbatim(body, [], _NO_TIMEOUTS, header["headers"], _parse(body)[1])
            case "abandon" if header["id"] in client.requests:
                if self._owners.get(header["id"]) is client:
                    # The client has sent its own cancellation, and this failure sends no second one.
                    channel.fail(header["id"], Failure(Step.DISCONNECT, "abandoned"))
                    channel.transport.abandon(header["id"], header["grace"])
                else:
                    client.requests[header["id"]].cancel()
            case "flush":
                await channel.transport.flush()
                client.link.send("flushed")
            case "answer" if (question := client.questions.get(header["number"])) and not question.done():
                question.set_result(header)

    async def _forward(
        self, client: Client, raw: bytes, awaited: list[Json], headers: dict[str, str]
    ) -> None:
        frame, is_json = _parse(raw)
        method, params = as_text(as_object(frame).get("method")), as_object(as_object(frame).get("params"))
        may_ask = method not in _NEVER_ASKS and not method.endswith("/list")
        tool_changes = self._tool_changes
        if method == "tasks/result":
            client.task_ids.add(as_text(params.get("taskId")))
        try:
            async with self.questions.running(client) if may_ask else nullcontext():
                replies = await self._exchange(client, raw, frame, is_json, awaited, headers)
        except SessionExpired:
            self._end(Failure(Step.HTTP, "the server no longer knows its HTTP session (404)"))
        except Failure as failure:
            # A lost connection is told to every client, as the end of the session.
            for request_id in awaited if self._connection.is_connected else ():
                self._send(client, "failed", id=request_id, **messages.failure_to_json(failure))
        else:
            result = as_object(replies[0].message.get("result"))
            if method == "tools/list" and not params and tool_changes == self._tool_changes:
                self._remember_tools(result)
            elif "task" in params:
                client.task_ids.add(as_text(as_object(result.get("task")).get("taskId")))
            for request_id, reply in zip(awaited, replies, strict=True):
                self._send(client, "reply", reply.raw, id=request_id, sent=reply.sent, arrived=reply.arrived)
        finally:
            for request_id in awaited:
                client.requests.pop(request_id, None)

    async def _exchange(
        self,
        client: Client,
        raw: bytes,
        frame: Json,
        is_json: bool,
        awaited: list[Json],
        headers: dict[str, str],
    ) -> list[Reply]:
        channel = self._connection.live.channel
        if any(request_id in self._owners for request_id in awaited):
            raise Failure(Step.SETTINGS, "that id already belongs to a running request", "Choose another.")
        self._owners |= dict.fromkeys(awaited, client)
        try:
            if isinstance(frame, dict) and None not in awaited and dumps(frame).encode() == raw:
                return [await channel.request(frame, _NO_TIMEOUTS, headers)]
            requests = (
                [{"id": None}] if None in awaited else filter(frames.is_request, frames.messages_in(frame))
            )
            return await channel.send_verbatim(raw, list(requests), _NO_TIMEOUTS, headers, is_json)
        finally:
            for request_id in awaited:
                del self._owners[request_id]

    def _remember_tools(self, result: JsonObject) -> None:
        """Spare later calls the listing, where a change is sure to be announced."""
        session = self._connection.live
        is_announced = (
            session.channel.transport.kind == "stdio"
            and not session.handshake_result.is_modern
            and session.handshake_result.offers("tools", "listChanged")
        )
        if is_announced and isinstance(result.get("tools"), list) and result.get("nextCursor") is None:
            self._tools = result["tools"]

    def _send(self, client: Client, kind: str, body: bytes = b"", /, **fields: Json) -> None:
        masker = self._connection.masker
        if masker.credentials is not self._shared_secrets:
            # A refreshed token is masked by every client before a frame can show it.
            self._shared_secrets = masker.credentials
            for each in self._clients:
                each.link.send("secrets", secrets=masker.known_values())
        client.link.send(kind, body, **fields)

    def _tell(self, clients: list[Client], kind: str, body: bytes = b"", /, **fields: Json) -> None:
        for client in clients:
            if client.link.unsent < _MOST_UNSENT:
                self._send(client, kind, body, **fields)

    def _concerned(self) -> list[Client]:
        caller = current_caller.get()
        return [caller] if caller else self._clients

    def on_notification(self, message: JsonObject) -> None:
        method, params = message["method"], as_object(message.get("params"))
        if method == "notifications/tools/list_changed":
            self._tools, self._tool_changes = None, self._tool_changes + 1
        elif method == "notifications/cancelled":
            # The connection has acted on it, and the id may be one of the server's own.
            return
        token = params.get(
            "progressToken", as_object(params.get("_meta")).get(f"{META_PREFIX}subscriptionId")
        )
        owner = self._owners.get(token) if isinstance(token, int | str) else None
        others = self._concerned() if method == "notifications/message" else self._clients
        if self._clients:
            self._tell([owner] if owner else others, "notification", dumps(message).encode())

    def on_change(self, connection: Connection, event: ConnectionEvent, text: str) -> None:
        if event is ConnectionEvent.STATE and connection.state is State.FAILED:
            self._end(connection.failure)
        elif event is ConnectionEvent.WARNING and connection.observations:
            self._tell(self._clients, "warning", observation=[*connection.observations][-1], fact=text)

    def _record(self, line: bytes) -> None:
        # A full disk stops the log, and not the session.
        with suppress(OSError):
            if self._log_size + len(line) > limits.LOG_BYTES and self._log_size:
                size, self._log_size = self._log_size, 0
                os.ftruncate(self._log, 0)
                self._connection.recorder.event("warning", text=f"the log began again at {format_size(size)}")
            self._log_size += os.write(self._log, line)
        if line.startswith(b'"event"', _AFTER_TIMESTAMP):
            self._tell(self._concerned(), "event", line)


def _parse(raw: bytes) -> tuple[Json, bool]:
    """Return a frame's value, and whether it is JSON at all."""
    try:
        return loads(raw), True
    except JsonError:
        return None, False
