"""Implements the server side of the protocol for both eras, independent of the transport."""

import asyncio
import itertools
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coco_tui.client.failures import is_error_reply
from coco_tui.client.request_metadata import PREFIX
from coco_tui.client.responder import USER_REJECTED, Refusal
from coco_tui.gateway import revision_compat
from coco_tui.gateway.builtin_tools import INSTRUCTIONS
from coco_tui.gateway.request import ClientRequest, RpcError, Send, is_valid_id
from coco_tui.gateway.tool_service import Gateway
from coco_tui.protocol import frames, revisions
from coco_tui.protocol.frames import INVALID_REQUEST
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip

VERSION = f"{PREFIX}protocolVersion"

_CLIENT_CAPABILITIES = f"{PREFIX}clientCapabilities"
_SERVER_FEATURES = {"capabilities": {"tools": {"listChanged": True}}, "instructions": INSTRUCTIONS}
_UNCACHED = {"ttlMs": 0, "cacheScope": "private"}
_LIST_CHANGED = "notifications/tools/list_changed"
_WITH_BATCHES = "2025-03-26"


class Reply(NamedTuple):
    """A reply, or a batch's replies. `status` is for HTTP."""

    frame: Json
    status: int = 200


class ServerSession:
    """The protocol state for one client: a stdio process, an HTTP session or one modern request."""

    def __init__(self, gateway: Gateway, *, is_persistent: bool = True) -> None:
        # What the handshake agreed on, if there was one.
        self.revision = ""
        self._capabilities: JsonObject = {}
        self._gateway = gateway
        self._is_persistent = is_persistent
        self._running: dict[Json, asyncio.Task[Reply]] = {}
        self._subscriptions: set[Json] = set()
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
        if request_id is None and not "" < self.revision < "2025-11-25":
            del reply["id"]
        return Reply(reply, status)

    @contextmanager
    def notify_list_changes(self, send: Send, params: Json = None) -> Iterator[None]:
        def announce() -> None:
            if params or self.revision:
                send(frames.notification(_LIST_CHANGED, params))

        self._gateway.listeners.add(announce)
        try:
            yield
        finally:
            self._gateway.listeners.discard(announce)

    async def finish(self, seconds: float) -> None:
        """Wait up to `seconds` for the running requests to end."""
        if tasks := [task for key, task in self._running.items() if key not in self._subscriptions]:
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
        result = {
            "protocolVersion": self.revision,
            "serverInfo": revision_compat.SERVER_INFO,
            **_SERVER_FEATURES,
        }
        return Reply(frames.result(request_id, result))

    async def _answer(self, message: JsonObject, send: Send) -> Reply:
        request_id = message["id"]
        try:
            request = self._request(message, send)
            result = await self._result(message["method"], request)
            return Reply(
                frames.result(request_id, revision_compat.with_result_envelope(result, request.revision))
            )
        except RpcError as refused:
            return Reply({"jsonrpc": "2.0", "id": request_id, "error": refused.error}, refused.status)
        # The client is owed a reply, and the other calls go on.
        except Exception as error:
            self._gateway.warn(
                self._gateway.masker.text(f"a request failed: {type(error).__name__}: {error}")
            )
            return self.refusal(frames.INTERNAL_ERROR, "the gateway failed: see its stderr", request_id, 500)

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
        owner: Hashable = self if self._is_persistent else dumps(meta.get(f"{PREFIX}clientInfo"))
        return ClientRequest(message["id"], params, revision, capabilities, owner, send, None)

    async def _result(self, method: str, request: ClientRequest) -> JsonObject:
        is_modern = revisions.is_modern(request.revision)
        if method == "tools/call":
            return await self._gateway.call(request)
        if method == "tools/list":
            if request.params.get("cursor") is not None:
                raise RpcError(frames.INVALID_PARAMS, "the list has one page, so no cursor is valid")
            return {
                "tools": await self._gateway.list_tools(request.revision),
                **(_UNCACHED if is_modern else {}),
            }
        if method == "ping" and not is_modern:
            return {}
        if method == "server/discover" and is_modern:
            return {"supportedVersions": list(revisions.MODERN), **_SERVER_FEATURES, **_UNCACHED}
        if method == "subscriptions/listen" and is_modern:
            await self._listen(request)
        problem = f"Method not found: {clip(method, 100)}. The gateway serves only tools."
        raise RpcError(frames.METHOD_NOT_FOUND, problem, 404 if is_modern else 200)

    async def _listen(self, request: ClientRequest) -> None:
        """Send list-changed notifications until cancelled."""
        is_wanted = as_object(request.params.get("notifications")).get("toolsListChanged") is True
        label = {"_meta": {f"{PREFIX}subscriptionId": request.id}}
        granted = {"notifications": {"toolsListChanged": True} if is_wanted else {}}
        request.send(frames.notification("notifications/subscriptions/acknowledged", label | granted))
        send: Callable[[JsonObject], None] = request.send if is_wanted else lambda _: None
        self._subscriptions.add(request.id)
        try:
            with self.notify_list_changes(send, label):
                await asyncio.Future()
        finally:
            self._subscriptions.discard(request.id)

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
            raise Refusal(as_text(error.get("message")) or "the gateway's client refused", code)
        return as_object(reply["result"])


def unsupported_version_error(revision: str) -> RpcError:
    data = {"requested": revision, "supported": list(reversed(revisions.ALL))}
    return RpcError(frames.UNSUPPORTED_VERSION, "Unsupported protocol version", 400, data=data)


def _resolved(answer: Reply) -> "asyncio.Future[Reply]":
    future: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
    future.set_result(answer)
    return future


async def _batch(pending: "list[asyncio.Future[Reply]]") -> Reply:
    answers = await asyncio.gather(*pending, return_exceptions=True)
    if replies := [answer.frame for answer in answers if isinstance(answer, Reply)]:
        return Reply(replies)
    raise asyncio.CancelledError
