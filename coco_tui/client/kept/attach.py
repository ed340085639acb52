"""Attaches a client to a kept session.

The client runs an ordinary channel, with its own timeouts, progress and cancellation. Only the transport
differs: its frames pass unchanged through the session's process, which has already done the handshake.
"""

import asyncio
import os
import socket
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from io import FileIO
from typing import TYPE_CHECKING

from coco_tui.client.catalog import Listing
from coco_tui.client.channel import Channel
from coco_tui.client.connection import Connection, ConnectionEvent
from coco_tui.client.failures import Failure, Step
from coco_tui.client.handshake import HandshakeResult
from coco_tui.client.kept import messages
from coco_tui.client.kept.messages import Link
from coco_tui.client.kept.registry import SessionFolder
from coco_tui.client.responder import DecliningResponder, Refusal
from coco_tui.client.session import Session
from coco_tui.client.transports.base import STDERR_EXCERPT, Transport
from coco_tui.client.transports.stdio import StderrTail
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol import frames
from coco_tui.secrets.masking import Masker
from coco_tui.util import posix
from coco_tui.util.jsonvalue import Json, JsonObject, loads
from coco_tui.wire.recorder import Recorder, Sink

if TYPE_CHECKING:
    from coco_tui.store.servers import SavedServer
    from coco_tui.store.store import Store

# The settings that each client has for itself. The others were settled when the session started.
OWN_SETTINGS = ("timeout", "max_time", "startup_timeout", "log_level", "meta")
_LOG_POLL_SECONDS = 0.1
_LOG_CHUNK = 2**20


class Attachment:
    """A running session, as it describes itself. With `log_sink`, the client follows its whole log."""

    def __init__(self, source: str, seconds: float = ServerSpec.startup_timeout) -> None:
        self.folder = SessionFolder(source)
        self.source = f"session:{self.folder.name}"
        self.log_sink: Sink | None = None
        self._seconds = seconds
        self._log_position = (0, 0)
        peer, self.description = self.greet()
        peer.close()

    @property
    def spec(self) -> ServerSpec:
        return ServerSpec.from_json(self.description["spec"])

    @property
    def handshake_result(self) -> HandshakeResult:
        return HandshakeResult(**self.description["handshake"])

    def saved_in(self, store: "Store") -> "list[SavedServer]":
        """Return the saved server that it records its calls under, if that is in this database."""
        path, server_id = self.description["saved"] or ("", 0)
        is_here = path == str(store.database.path.absolute())
        return [each for each in store.servers.all() if each.id == server_id] if is_here else []

    def settings_with(self, own: ServerSpec) -> ServerSpec:
        """Return the session's settings, with those that a client has for itself taken from `own`."""
        return replace(self.spec, **{name: getattr(own, name) for name in ("name", *OWN_SETTINGS)})

    def for_own_connection(self, spec: ServerSpec, masker: Masker) -> ServerSpec:
        """Return settings that launch the server as the session did, and tell `masker` of their secrets."""
        masker.add(*self.description["secrets"])
        return replace(spec, inherited_env=self.description["environment"])

    def refuse(self, what: str) -> CocoError:
        return CocoError(
            f"{what} cannot apply to the session {self.folder.name}, which is already connected",
            "Give it to `session start`. A client of a session can set --timeout, --max-time, --meta, "
            "--log-level and --answers.",
        )

    def greet(self) -> tuple[socket.socket, JsonObject]:
        """Connect, and read the description. A session that is starting sends it once it is ready."""
        name = self.folder.name
        restart = f"Run `coco-mcp --cli session stop {name}`, and start it again."
        with ExitStack() as cleanup:
            peer = cleanup.enter_context(self.folder.connect())
            peer.settimeout(self._seconds)
            try:
                description = messages.read_header(peer)
            except TimeoutError:
                raise CocoError(
                    f"the session {name} did not answer in {self._seconds:g} s", restart
                ) from None
            except (EOFError, OSError):
                raise self.folder.absence() from None
            if description.get("version") != messages.VERSION:
                other = description.get("coco")
                raise CocoError(f"the session {name} was started by Coco {other}, not by this one", restart)
            cleanup.pop_all()
        return peer, description

    def read_log(self) -> bool:
        """Pass the next part of the session's log to `log_sink`, and return whether there was any."""
        if not self.log_sink:
            return False
        try:
            with self.folder.log.open("rb") as log:
                found, (started, offset) = os.fstat(log.fileno()), self._log_position
                if started != self.description["started"] or found.st_size < offset:
                    offset = 0
                log.seek(offset)
                lines = [line for line in log.readlines(_LOG_CHUNK) if line.endswith(b"\n")]
        except FileNotFoundError:
            return False
        self._log_position = self.description["started"], offset + sum(map(len, lines))
        for line in lines:
            self.log_sink(line)
        return bool(lines)

    def session(self, connection: Connection, spec: ServerSpec) -> Session:
        return _AttachedSession(self, connection, spec)


class _AttachedSession(Session):
    """A session whose handshake another process has done."""

    def __init__(self, attachment: Attachment, connection: Connection, spec: ServerSpec) -> None:
        # The session's own log already holds every frame.
        self._recorder = Recorder(None) if attachment.log_sink else connection.recorder
        super().__init__(spec, self._recorder, connection, connection.client_context.responder)
        self._attachment, self._connection, self._masker = attachment, connection, connection.masker

    async def open(self, meanwhile: Callable[[], object] | None = None) -> None:
        attachment = self._attachment
        peer, attachment.description = attachment.greet()
        described = attachment.description
        if attachment.spec.address != self.spec.address:
            peer.close()
            hint = f"To follow it, start Coco again with {attachment.source}."
            raise Failure(Step.SETTINGS, f"{attachment.source} is connected to another server", hint)
        self.handshake_result = attachment.handshake_result
        given, self.spec = self.spec, attachment.settings_with(self.spec)
        self._connection.spec = self.spec
        self._connection.observations |= described["observations"]
        if attachment.log_sink and given != self.spec:
            self.announce(f"{attachment.source} keeps the settings that it was started with")
        self._masker.add(*described["secrets"])
        self.channel = self._connector.channel = channel = _AttachedChannel(self._recorder, self)
        channel.ids = attachment.folder.ids.open("r+b", buffering=0)
        channel.cancels_by_closing = described["cancels_by_closing"]
        channel.transport = transport = _AttachedTransport(channel, attachment, peer, self, self._masker)
        # Meta can change what a server lists.
        if described["tools"] is not None and not self.spec.meta:
            self.lists["tools"] = Listing("tools", described["tools"])
        self._recorder.event("connect", transport=transport.kind, target=attachment.source)
        await transport.open()
        transport.link.send(
            "attach",
            secrets=self._masker.known_values(),
            watches=bool(attachment.log_sink),
        )
        self._is_open = True

    def announce(self, text: str) -> None:
        """Warn of something that is no fault of the server's, each time that it happens."""
        self._connection.announce(ConnectionEvent.WARNING, text)

    @property
    def has_answers(self) -> bool:
        return type(self._responder) is not DecliningResponder


class _AttachedChannel(Channel):
    """A channel that draws its request ids from a counter which all of a session's clients share."""

    ids: FileIO

    def next_id(self) -> int:
        if self.ids.closed:
            return super().next_id()
        self._last_id = posix.advance_counter(self.ids.fileno(), self._last_id)
        return self._last_id

    def receive_reply(self, raw: bytes, request_id: Json, sent: int, arrived: int) -> None:
        """Take a reply with the times at which it and its request crossed the server's own wire."""
        if pending := self._find(request_id):
            pending.sent = sent
        self.receive(raw, arrived, [request_id])

    def close(self, failure: Failure) -> bool:
        if not self.ids.closed:
            # A raw frame may have used a higher id, which no other client may then use.
            posix.advance_counter(self.ids.fileno(), self._last_id, 0)
            self.ids.close()
        return super().close(failure)


class _AttachedTransport(Transport):
    """Carries frames to and from the session's process."""

    link: Link

    def __init__(
        self,
        channel: _AttachedChannel,
        attachment: Attachment,
        peer: socket.socket,
        session: _AttachedSession,
        masker: Masker,
    ) -> None:
        super().__init__(channel)
        described = attachment.description
        self.kind, self.session_id = described["transport"], described["session_id"]
        self.revision = described["handshake"]["revision"]
        self._channel, self._attachment, self._peer = channel, attachment, peer
        self._session, self._masker = session, masker
        self._stderr = StderrTail()
        self._tasks: list[asyncio.Task[None]] = []
        self._questions: dict[int, asyncio.Task[None]] = {}
        self._flushed = asyncio.Event()
        self._waits: list[ExitStack] = []

    async def open(self) -> None:
        self.link = await Link.over(self._peer)
        self._tasks = [asyncio.create_task(self._read())]
        if self._attachment.log_sink:
            self._tasks.append(asyncio.create_task(self._follow_log()))

    def send(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        self.link.send(
            "frame", raw, awaited=awaited, headers=dict(headers), has_answers=self._session.has_answers
        )

    def abandon(self, request_id: Json, grace: float) -> None:
        self.link.send("abandon", id=request_id, grace=grace)

    async def flush(self) -> None:
        self._flushed.clear()
        self.link.send("flush")
        await self._channel.unless_ended(self._flushed.wait())

    def session_headers(self) -> dict[str, str]:
        return dict(self._attachment.description["headers"])

    def stderr_since(self, size: int, most: int = STDERR_EXCERPT) -> str:
        return self._stderr.since(size, most)

    async def close(self) -> dict[str, str]:
        for task in self._tasks:
            task.cancel()
        if self._tasks:
            await self.link.close()
        self._peer.close()
        return {}

    async def _follow_log(self) -> None:
        while True:
            await asyncio.sleep(0 if self._attachment.read_log() else _LOG_POLL_SECONDS)

    async def _read(self) -> None:
        while message := await self.link.receive():
            # What a message is about is in the log before the message is acted on.
            self._attachment.read_log()
            self._handle(*message)
        self._attachment.read_log()
        error = self._attachment.folder.absence()
        self._channel.on_connection_lost(Failure(Step.DISCONNECT, error.message, error.hint))

    def _handle(self, header: JsonObject, body: bytes) -> None:
        channel = self._channel
        match header["kind"]:
            case "reply":
                channel.receive_reply(body, header["id"], header["sent"], header["arrived"])
            case "notification":
                channel.receive(body, 0)
            case "failed":
                channel.fail(header["id"], messages.failure_from_json(header))
            case "lost":
                channel.on_connection_lost(messages.failure_from_json(header))
            case "event":
                self._take_event(loads(body))
            case "warning":
                self._session.on_warning(header["observation"], header["fact"])
            case "notice":
                self._session.announce(header["text"])
            case "secrets":
                self._masker.add(*header["secrets"])
            case "question":
                self._questions[header["number"]] = self._session.start(self._answer(header))
            case "withdrawn" if task := self._questions.pop(header["number"], None):
                task.cancel()
            case "wait":
                self._waits.append(ExitStack())
                self._waits[-1].enter_context(channel.paused())
            case "go":
                self._waits.pop().close()
            case "flushed":
                self._flushed.set()

    def _take_event(self, event: JsonObject) -> None:
        self._channel.recorder.event(event["event"], **event["meta"])
        if event["event"] == "stderr":
            self._stderr.add(f"{event['meta']['text']}\n".encode(errors="backslashreplace"))
            self.stderr_size = self._stderr.size
        elif event["event"] == "invalid_json" and self.kind == "stdio" and "dir" not in event["meta"]:
            self._channel.on_noise(event["meta"]["text"])

    async def _answer(self, question: JsonObject) -> None:
        number = question["number"]
        try:
            result = await self._session.answer(question["method"], question["params"])
        except Refusal as refusal:
            self.link.send("answer", number=number, refusal=[refusal.message, refusal.code])
        except Exception as error:
            refusal_words = ["the client failed to answer", frames.INTERNAL_ERROR]
            self.link.send("answer", number=number, refusal=refusal_words)
            if not self._channel.failure:
                self._channel.warn("answer-failed", f"Coco could not answer {question['method']}: {error}")
        else:
            self.link.send("answer", number=number, result=result)
        finally:
            self._questions.pop(number, None)
