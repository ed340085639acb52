"""Implements the server side of the protocol for both eras, independent of the transport."""

import asyncio
import itertools
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coco_tui.client.failures import is_error_reply
from coco_tui.client.responder import USER_REJECTED, Refusal
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import INVALID_REQUEST, META_PREFIX
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.serving import revision_compat
from coco_tui.serving.request import ClientRequest, DropConnection, RpcError, Send, is_valid_id
from coco_tui.serving.service import Service, method_not_found
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps

VERSION = f"{META_PREFIX}protocolVersion"

_CLIENT_CAPABILITIES = f"{META_PREFIX}clientCapabilities"
_RESOURCE_UPDATED = "notifications/resources/updated"
# By notification, its switch in `subscriptions/listen`.
_LIST_CHANGES = {each.list_changed: each.listen_switch for each in PRIMITIVES.values() if each.list_changed}
_WITH_BATCHES = revisions.STREAMABLE


class Reply(NamedTuple):
    """A reply, or a batch's replies. `status` is for HTTP."""

    frame: Json
    status: int = 200


# Stands for the reply where the transport is to break the connection instead.
DROPPED = Reply(None, 0)


class ServerSession:
    """The protocol state for one client: a stdio process, an HTTP session or one modern request."""

    def __init__(self, service: Service, *, is_persistent: bool = True) -> None:
        # What the handshake agreed on, if there was one.
        self.revision = ""
        self._capabilities: JsonObject = {}
        self._service = service
        self._is_persistent = is_persistent
        self._running: dict[Json, asyncio.Task[Reply]] = {}
        self._long_lived: set[asyncio.Task[Reply]] = set()
        self._pending_questions: dict[Json, asyncio.Future[JsonObject]] = {}
        self._question_ids = itertools.count(1)

    def receive(self, frame: Json, send: Send) -> "asyncio.Future[Reply] | None":
        """Handle a frame and return its future reply, or None if none is due.

        Cancelling the future cancels the request, and the other way round.
        """
        if not isinstance(frame, list):
            return self._receive_message(frame, send)
        if self.revision != _WITH_BATCHES or not frame:
            return _resolved(
                self.refusal(INVALID_REQUEST, f"a batch needs {_WITH_BATCHES}, and a message in it")
            )
        pending = list(filter(None, (self._receive_message(message, send) for message in frame)))
        return asyncio.ensure_future(_batch(pending)) if pending else None

    def refusal(self, code: int, message: str, request_id: Json = None, status: int = 400) -> Reply:
        reply = frames.error(request_id, code, message)
        # Later revisions leave out an id that cannot be read; the earlier ones follow JSON-RPC.
        if request_id is None and not "" < self.revision < revisions.DIALECTS:
            del reply["id"]
        return Reply(reply, status)

    @contextmanager
    def send_announcements(self, send: Send) -> Iterator[None]:
        """Send the service's notifications outside requests, once a handshake has been made."""
        with self._listening(lambda notification: send(notification) if self.revision else None, self):
            yield

    @contextmanager
    def _listening(self, send: Send, owner: Hashable) -> Iterator[None]:
        self._service.listeners[send] = owner
        try:
            yield
        finally:
            del self._service.listeners[send]

    async def finish(self, seconds: float) -> None:
        """Wait up to `seconds` for the running requests to end."""
        if tasks := set(self._running.values()) - self._long_lived:
            await asyncio.wait(tasks, timeout=seconds)

    def close(self) -> None:
        for task in self._running.values():
            task.cancel()

    def _receive_message(self, frame: Json, send: Send) -> "asyncio.Future[Reply] | None":
        message = as_object(frame)
        request_id, method = message.get("id"), message.get("method")
        is_usable = is_valid_id(request_id)
        if "method" not in message and ("result" in message or "error" in message):
            if is_usable and (asked := self._pending_questions.get(request_id)) and not asked.done():
                asked.set_result(message)
            return None
        if message.get("jsonrpc") != "2.0" or not isinstance(method, str) or ("id" in message) != is_usable:
            problem = 'a request needs "jsonrpc": "2.0", a method, and a string or an integer as its id'
            return _resolved(self.refusal(INVALID_REQUEST, problem, request_id if is_usable else None))
        if not is_usable:
            cancelled = as_object(message.get("params")).get("requestId")
            if method == "notifications/cancelled" and is_valid_id(cancelled) and cancelled in self._running:
                self._running[cancelled].cancel()
            return None
        if request_id in self._running and not self._running[request_id].done():
            return _resolved(
                self.refusal(INVALID_REQUEST, "that id belongs to a running request", request_id)
            )
        if method == "initialize":
            # This is handled synchronously, since the next frame may depend on it.
            return _resolved(self._initialize(request_id, as_object(message.get("params"))))
        task = self._running[request_id] = asyncio.create_task(self._answer(message, send))
        if method in frames.LONG_LIVED_METHODS:
            self._long_lived.add(task)
            task.add_done_callback(self._long_lived.discard)
        task.add_done_callback(
            lambda _: self._running.get(request_id) is task and self._running.pop(request_id)
        )
        return task

    def _initialize(self, request_id: Json, params: JsonObject) -> Reply:
        if self.revision:
            return self.refusal(INVALID_REQUEST, "the handshake is already done", request_id)
        if not isinstance(wanted := params.get("protocolVersion"), str):
            return self.refusal(frames.INVALID_PARAMS, "initialize needs a protocolVersion", request_id)
        self.revision = wanted if wanted in revisions.LEGACY else revisions.LEGACY[-1]
        self._capabilities = as_object(params.get("capabilities"))
        result = {"protocolVersion": self.revision, "serverInfo": self._service.server_info}
        return Reply(frames.result(request_id, result | self._features()))

    def _features(self) -> JsonObject:
        service = self._service
        instructions = {"instructions": service.instructions} if service.instructions else {}
        return {"capabilities": service.capabilities, **instructions}

    async def _answer(self, message: JsonObject, send: Send) -> Reply:
        request_id = message["id"]
        try:
            request = self._request(message, send)
            result = await self._result(message["method"], request)
            result = revision_compat.with_result_envelope(result, request.revision, self._service.server_info)
            return Reply(frames.result(request_id, result))
        except DropConnection:
            return DROPPED
        except RpcError as refused:
            return Reply({"jsonrpc": "2.0", "id": request_id, "error": refused.error}, refused.status)
        # The client is owed a reply, and the other calls go on.
        except Exception as error:
            self._service.warn(f"a request failed: {type(error).__name__}: {error}")
            problem = f"the {self._service.noun} failed: see its stderr"
            return self.refusal(frames.INTERNAL_ERROR, problem, request_id, 500)

    def _request(self, message: JsonObject, send: Send) -> ClientRequest:
        params = message.get("params")
        if not isinstance(params, dict | None):
            raise RpcError(frames.INVALID_PARAMS, "params must be an object", 400)
        params = params or {}
        meta = as_object(params.get("_meta"))
        revision, capabilities = meta.get(VERSION), meta.get(_CLIENT_CAPABILITIES)
        is_early_ping = revision is None and message["method"] == "ping"
        if is_early_ping or (self.revision and revision in (None, self.revision)):
            return ClientRequest(
                message["id"], params, self.revision, self._capabilities, self, send, self._ask
            )
        if isinstance(revision, str) and revision not in revisions.MODERN:
            raise unsupported_version_error(revision)
        if not isinstance(revision, str) or not isinstance(capabilities, dict):
            problem = f"send initialize first, or give {VERSION} and {_CLIENT_CAPABILITIES} in _meta"
            raise RpcError(frames.INVALID_PARAMS, problem, 400)
        owner: Hashable = self if self._is_persistent else dumps(meta.get(f"{META_PREFIX}clientInfo"))
        return ClientRequest(message["id"], params, revision, capabilities, owner, send, None)

    async def _result(self, method: str, request: ClientRequest) -> JsonObject:
        is_modern = revisions.is_modern(request.revision)
        if method not in ("ping", "server/discover", "subscriptions/listen"):
            return await self._service.answer(method, request)
        if is_modern == (method == "ping"):
            raise method_not_found(method, request, f"{request.revision} does not have it.")
        if method == "server/discover":
            versions = {"supportedVersions": list(revisions.MODERN)}
            return versions | self._features() | revision_compat.UNCACHED
        if method == "subscriptions/listen":
            await self._listen(request)
        return {}

    async def _listen(self, request: ClientRequest) -> None:
        """Send the notifications that the client asks for and the service offers, until cancelled."""
        granted = _granted(as_object(request.params.get("notifications")), self._service.capabilities)

        def send(method: str, params: JsonObject) -> None:
            meta = as_object(params.get("_meta")) | {f"{META_PREFIX}subscriptionId": request.id}
            request.send(frames.notification(method, params | {"_meta": meta}))

        def send_if_granted(notification: JsonObject) -> None:
            method, params = notification["method"], as_object(notification.get("params"))
            if _LIST_CHANGES.get(method) in granted or (
                method == _RESOURCE_UPDATED and params.get("uri") in granted.get("resourceSubscriptions", ())
            ):
                send(method, params)

        send("notifications/subscriptions/acknowledged", {"notifications": granted})
        with self._listening(send_if_granted, request.owner):
            await asyncio.Future()

    async def _ask(self, send: Send, method: str, params: JsonObject) -> JsonObject:
        question_id = f"coco-{next(self._question_ids)}"
        asked = self._pending_questions[question_id] = asyncio.get_running_loop().create_future()
        send(frames.request(question_id, method, params))
        try:
            reply = await asked
        except asyncio.CancelledError:
            send(frames.notification("notifications/cancelled", {"requestId": question_id}))
            raise
        finally:
            del self._pending_questions[question_id]
        if is_error_reply(reply):
            error = as_object(reply["error"])
            code = error["code"] if type(error.get("code")) is int else USER_REJECTED
            raise Refusal(as_text(error.get("message")) or "the client refused", code)
        return as_object(reply["result"])


def _granted(wanted: JsonObject, capabilities: JsonObject) -> JsonObject:
    """Return the part of a `subscriptions/listen` filter that the capabilities offer."""
    granted: JsonObject = {
        each.listen_switch: True
        for each in PRIMITIVES.values()
        if wanted.get(each.listen_switch) is True and each.announces_changes(capabilities)
    }
    uris = as_list(wanted.get("resourceSubscriptions"))
    if uris and as_object(capabilities.get("resources")).get("subscribe"):
        granted["resourceSubscriptions"] = uris
    return granted


def unsupported_version_error(revision: str) -> RpcError:
    data = {"requested": revision, "supported": list(reversed(revisions.ALL))}
    return RpcError(frames.UNSUPPORTED_VERSION, "Unsupported protocol version", 400, data=data)


def _resolved(answer: Reply) -> "asyncio.Future[Reply]":
    future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
    future.set_result(answer)
    return future


async def _batch(pending: "list[asyncio.Future[Reply]]") -> Reply:
    answers = await asyncio.gather(*pending, return_exceptions=True)
    if any(answer is DROPPED for answer in answers):
        return DROPPED
    if replies := [answer.frame for answer in answers if isinstance(answer, Reply)]:
        return Reply(replies)
    raise asyncio.CancelledError
