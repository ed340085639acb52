"""A negotiated session with a server, with one interface for both protocol eras."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol

from coco_tui.client import client_tasks, handshake, request_metadata
from coco_tui.client.authorizer import Authorizer
from coco_tui.client.catalog import Listing, read_list
from coco_tui.client.channel import Channel, OnProgress
from coco_tui.client.connector import Connector
from coco_tui.client.failures import Failure, SessionExpired, Step
from coco_tui.client.handshake import HandshakeResult
from coco_tui.client.replies import Reply
from coco_tui.client.responder import (
    CAPABILITY_FOR,
    ELICITATION,
    ROOTS,
    SAMPLING,
    Refusal,
    Responder,
    RootsChooser,
    client_capabilities,
    list_roots,
)
from coco_tui.client.timeouts import Timeouts
from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.headers import InvalidHeaderMark
from coco_tui.protocol import frames
from coco_tui.protocol.primitives import PRIMITIVES, schema_list_of
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.wire.recorder import Recorder

if TYPE_CHECKING:
    from coco_tui.contract.snapshot import Snapshot


@lru_cache(16)
def _timeouts(quiet: float, overall: float) -> Timeouts:
    return Timeouts(quiet, max(quiet, overall))


class SessionObserver(Protocol):
    """Receives a session's notifications, warnings and loss of connection."""

    def on_notification(self, message: JsonObject) -> None: ...

    def on_warning(self, observation: str, fact: str) -> None: ...

    def on_renewed(self) -> None:
        """Handle the replacement of an expired HTTP session, whose state the server has lost."""

    def on_lost(self, failure: Failure) -> None: ...


class Session:
    """Sends requests and answers the server's, from the handshake until the connection closes."""

    channel: Channel
    handshake_result: HandshakeResult

    def __init__(
        self,
        spec: ServerSpec,
        recorder: Recorder,
        observer: SessionObserver,
        responder: Responder,
        authorizer: Authorizer | None = None,
        exits_quickly: bool = False,
    ) -> None:
        # Replace it to change the roots, log level, `_meta` or timeouts of later requests.
        self.spec = spec
        self.lists: dict[str, Listing] = {}
        # Gets the method, the params and the result of each question that was answered.
        self.on_answer: Callable[[str, JsonObject, JsonObject], None] = lambda *_: None
        # Each of these sees every notification, after the observer.
        self.listeners: list[Callable[[JsonObject], None]] = []
        self._observer = observer
        self._responder = responder
        self._connector = Connector(spec, recorder, self, authorizer, exits_quickly)
        self._is_open = False
        self._renewing = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._answering: dict[str, asyncio.Task[None]] = {}
        self._client_tasks = client_tasks.ClientTasks(self.start)

    async def open(self, meanwhile: Callable[[], object] | None = None) -> None:
        self.channel, self.handshake_result = await self._connector.connect(meanwhile)
        if self.channel.failure:
            raise self.channel.failure
        self._is_open = True

    async def close(self, reason: str) -> None:
        self._is_open = False
        for task in self._tasks:
            task.cancel()
        await self._connector.close(reason)

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run work that ends with the session."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    @property
    def current_channel(self) -> Channel | None:
        """The open channel, also during the handshake, when `channel` is not yet set."""
        return self._connector.channel

    @property
    def mirrors_headers(self) -> bool:
        return self.channel.transport.kind == "http" and self.handshake_result.is_modern

    def timeouts(self, timeout: float | None = None) -> Timeouts:
        quiet = timeout or self.spec.timeout
        return _timeouts(quiet, self.spec.max_time)

    def compose(
        self, method: str, params: Json, request_id: int | None, *, progress: bool = False
    ) -> JsonObject:
        """Build a message as it would be sent. Fields already in the params' `_meta` are kept."""
        meta = self.spec.meta.copy()
        if self.handshake_result.is_modern and request_id is not None:
            revision = self.handshake_result.revision
            meta |= request_metadata.request_meta(
                revision, client_capabilities(self.spec.capabilities, revision), self.spec.log_level
            )
        if progress:
            meta["progressToken"] = request_id
        if meta and (params is None or isinstance(params, dict)):
            if params and "_meta" in params:
                meta |= as_object(params["_meta"])
            params = {**(params or {}), "_meta": meta}
        return (
            frames.notification(method, params)
            if request_id is None
            else frames.request(request_id, method, params)
        )

    def headers_for(self, message: JsonObject) -> dict[str, str]:
        if not self.mirrors_headers:
            return {}
        kind = schema_list_of(message.get("method"))
        entry = self.definition(kind, as_text(as_object(message.get("params")).get("name")))
        try:
            return request_metadata.mirrored_headers(
                message, self.handshake_result.revision, entry.get("inputSchema")
            )
        except InvalidHeaderMark as error:
            unusable = "this tool cannot be called" if kind == "tools" else "this event type cannot be used"
            raise Failure(Step.SETTINGS, f"{unusable} over HTTP: {error.message}", error.hint) from None

    def tool(self, name: str) -> JsonObject:
        return self.definition("tools", name)

    def definition(self, kind: str, key: str) -> JsonObject:
        """Return an entry's definition as last listed, or an empty one."""
        item = self.lists[kind].find(key) if kind in self.lists else None
        return item.definition if item else {}

    async def request(
        self,
        method: str,
        params: Json = None,
        timeouts: Timeouts | None = None,
        on_progress: OnProgress | None = None,
    ) -> Reply:
        if self._renewing.locked():
            async with self._renewing:
                pass
        try:
            return await self._attempt(method, params, timeouts, on_progress)
        except SessionExpired as expired:
            await self._renew(expired.session_id)
            return await self._attempt(method, params, timeouts, on_progress)

    def _attempt(
        self, method: str, params: Json, timeouts: Timeouts | None, on_progress: OnProgress | None
    ) -> Awaitable[Reply]:
        message = self.compose(method, params, self.channel.next_id(), progress=on_progress is not None)
        return self.channel.request(
            message, timeouts or self.timeouts(), self.headers_for(message), on_progress
        )

    async def result(self, method: str, params: Json = None) -> JsonObject:
        return (await self.request(method, params)).result_of(method)

    def notify(self, method: str, params: Json = None) -> None:
        message = self.compose(method, params, None)
        self.channel.send(message, self.headers_for(message))

    async def read_list(self, kind: str) -> Listing:
        listing = Listing(kind, checks_header_marks=self.mirrors_headers)
        if PRIMITIVES[kind].is_declared(self.handshake_result.capabilities):
            await read_list(listing, self.result, is_modern=self.handshake_result.is_modern)
        if listing.warning:
            self.channel.warn("stuck-cursor", listing.warning)
        self.lists[kind] = listing
        return listing

    def snapshot(self) -> "Snapshot":
        from coco_tui.contract.snapshot import Snapshot

        handshake_result = self.handshake_result
        listings = [
            self.lists[name]
            for name, primitive in PRIMITIVES.items()
            if name in self.lists and primitive.applies_to(handshake_result.capabilities)
        ]
        return Snapshot(
            revision=handshake_result.revision,
            server_info=handshake_result.server_info,
            capabilities=handshake_result.capabilities,
            instructions=handshake_result.instructions,
            lists={each.kind: each.entries for each in listings if not each.failure},
            errors={each.kind: each.failure.headline for each in listings if each.failure},
        )

    async def _renew(self, expired_id: str) -> None:
        async with self._renewing:
            if self.channel.transport.session_id != expired_id:
                return
            self.channel.warn("session-expired", "the session expired, so Coco starts a new one")
            pinned = (
                self.handshake_result.revision if self.spec.protocol == self.handshake_result.revision else ""
            )
            try:
                self.handshake_result = await handshake.initialize(
                    self.channel,
                    self.spec.capabilities,
                    self.spec.timeout,
                    pinned,
                    self.handshake_result.revision,
                )
            except BaseException as error:
                problem = f": {error.message}" if isinstance(error, Failure) else ""
                self.channel.on_connection_lost(
                    Failure(Step.HANDSHAKE, f"the expired session was not renewed{problem}")
                )
                raise
        self._observer.on_renewed()

    @contextmanager
    def answering_with(self, responder: Responder) -> Iterator[None]:
        """Have another responder take the server's questions for the length of a block."""
        usual, self._responder = self._responder, responder
        try:
            yield
        finally:
            self._responder = usual

    async def answer(self, method: Json, params: JsonObject) -> JsonObject:
        """Return the result for a request from the server, in either era, or raise a Refusal."""
        if method == "ping":
            return {}
        if not isinstance(method, str) or CAPABILITY_FOR.get(method) not in self.spec.capabilities:
            raise Refusal(f"this client does not offer {dumps(method)}", frames.METHOD_NOT_FOUND)
        chooser = self._responder if isinstance(self._responder, RootsChooser) else None
        if method == ROOTS and not chooser:
            return list_roots(self.spec.roots)
        # A server may ask before the handshake is over.
        channel = self._connector.channel or self.channel
        with channel.paused():
            if method == ROOTS and chooser:
                choice = chooser.choose_roots(self.spec.name, params, self.spec.roots)
                return list_roots(await channel.unless_ended(choice))
            result = await channel.unless_ended(self._responder.answer(self.spec.name, method, params))
        self.on_answer(method, params, result)
        return result

    def on_request(self, message: JsonObject) -> None:
        if self._connector.channel is None:
            return
        if self._is_open and self.handshake_result.is_modern:
            self.channel.warn("server-request", "the server sent a request, which this revision forbids")
            return
        key = dumps(message["id"])
        self._answering[key] = self.start(self._reply_to(self._connector.channel, message))
        self._answering[key].add_done_callback(lambda _: self._answering.pop(key, None))

    async def _reply_to(self, channel: Channel, message: JsonObject) -> None:
        try:
            params = as_object(message.get("params"))
            result = await self._serve(message["method"], params)
            if message["method"] not in client_tasks.METHODS:
                result = client_tasks.with_related_task(
                    result, as_object(params.get("_meta")).get(client_tasks.RELATED)
                )
        except Refusal as refusal:
            channel.send(frames.error(message["id"], refusal.code, refusal.message))
        except Exception as error:
            # The server is owed an answer, but not the details.
            channel.send(frames.error(message["id"], frames.INTERNAL_ERROR, "the client failed to answer"))
            if not channel.failure:
                channel.warn("answer-failed", f"Coco could not answer {message['method']}: {error}")
        else:
            channel.send(frames.result(message["id"], result))

    async def _serve(self, method: Json, params: JsonObject) -> JsonObject:
        if "tasks" in self.spec.capabilities:
            if method in client_tasks.METHODS:
                return await self._client_tasks.serve(method, params)
            if method in (SAMPLING, ELICITATION) and "task" in params:
                return self._client_tasks.create(lambda: self.answer(method, params))
        return await self.answer(method, params)

    def on_notification(self, message: JsonObject) -> None:
        if message["method"] == "notifications/cancelled":
            request_id = as_object(message.get("params")).get("requestId")
            if task := self._answering.get(dumps(request_id)):
                task.cancel()
            elif self._is_open and self.handshake_result.is_modern:
                self.channel.fail(request_id, Failure(Step.DISCONNECT, "the server cancelled the request"))
        self._observer.on_notification(message)
        for listener in self.listeners:
            listener(message)

    def on_warning(self, observation: str, fact: str) -> None:
        self._observer.on_warning(observation, fact)

    def on_lost(self, failure: Failure) -> None:
        if self._is_open:
            self._observer.on_lost(failure)
