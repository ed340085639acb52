"""The base class of the two HTTP transports, which send each message as its own POST."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Coroutine, Mapping
from typing import Any

import httpx2

from coco_tui.client.authorizer import Authorizer
from coco_tui.client.failures import Failure, HttpFailure, Step, describe_rpc_error
from coco_tui.client.replies import out_of_memory_failure
from coco_tui.client.transports.base import Transport, TransportListener
from coco_tui.client.transports.http_endpoint import HttpEndpoint, http_failure
from coco_tui.client.transports.sse_parser import SseEvent
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol import frames
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, loads
from coco_tui.util.text import clip

GRACE_SECONDS = 2.0
_FIRST_WITH_VERSION_HEADER = "2025-06-18"
_UNREACHABLE = (Step.PROXY, Step.NAME_LOOKUP, Step.TCP, Step.TLS)


class HttpTransport(Transport):
    def __init__(self, spec: ServerSpec, link: TransportListener, authorizer: Authorizer | None) -> None:
        super().__init__(link)
        self._endpoint = HttpEndpoint(spec, link, authorizer)
        self._tasks: set[asyncio.Task[None]] = set()
        self._notification_posts: set[asyncio.Task[None]] = set()
        self._by_request: dict[Json, asyncio.Task[None]] = {}

    @property
    def endpoint(self) -> HttpEndpoint:
        """The endpoint, for requests that the transport itself would never make."""
        return self._endpoint

    @abstractmethod
    async def _post(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None: ...

    def _version_header(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.revision} if self.revision >= _FIRST_WITH_VERSION_HEADER else {}

    def send(self, raw: bytes, awaited: list[Json], headers: Mapping[str, str]) -> None:
        task = self._start(self._post(raw, awaited, headers), awaited)
        if not awaited:
            self._notification_posts.add(task)
            task.add_done_callback(self._notification_posts.discard)
        for request_id in awaited:
            self._by_request[request_id] = task

    async def flush(self) -> None:
        if self._notification_posts:
            await asyncio.wait(self._notification_posts, timeout=GRACE_SECONDS)

    def abandon(self, request_id: Json, grace: float) -> None:
        if task := self._by_request.pop(request_id, None):
            timer = asyncio.get_running_loop().call_later(grace, task.cancel)
            task.add_done_callback(lambda _: timer.cancel())

    async def close(self) -> dict[str, str]:
        await self.flush()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            await self._end_session()
        finally:
            await self._endpoint.close()
        return {}

    async def _end_session(self) -> None:
        pass

    def _start(self, work: Coroutine[Any, Any, None], awaited: list[Json]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(lambda _: self._finish(task, awaited))
        return task

    def _finish(self, task: asyncio.Task[None], awaited: list[Json]) -> None:
        self._tasks.discard(task)
        for request_id in awaited:
            if self._by_request.get(request_id) is task:
                del self._by_request[request_id]
        if task.cancelled() or (error := task.exception()) is None:
            return
        failure = as_failure(error)
        if failure.step in _UNREACHABLE:
            self._link.on_connection_lost(failure)
        elif not awaited:
            self._link.warn("message-refused", failure.headline)
        for request_id in awaited:
            self._link.fail(request_id, failure)

    def _deliver(self, event: SseEvent, arrived: int, awaited: list[Json] | None = None) -> None:
        if event.name == "message":
            self._link.receive(event.data, arrived, awaited)
        else:
            self._link.recorder.event(
                "sse", name=event.name, text=event.data.decode(errors="backslashreplace")
            )

    def _read_error_response(
        self, response: httpx2.Response, body: bytes, awaited: list[Json]
    ) -> HttpFailure:
        """Log an error's body. If it is the reply to a request, that request ends with it."""
        arrived, reply = time.time_ns(), reply_in(body)
        error = reply.get("error")
        is_rpc_error = isinstance(error, dict) and "code" in error
        failure = http_failure(
            response, body, f" ({clip(describe_rpc_error(error), 200)})" if is_rpc_error else ""
        )
        failure.rpc_error = error if is_rpc_error else None
        if reply.get("id") is None and reply:
            # The status says more than an error that names no request.
            for request_id in awaited:
                if request_id is not None:
                    self._link.fail(request_id, failure)
        if _holds_messages(body):
            self._link.receive(body, arrived, awaited)
        elif body.strip():
            self._link.recorder.event("http_body", text=body.decode(errors="backslashreplace"))
        return failure


def reply_in(body: bytes) -> JsonObject:
    try:
        return as_object(loads(body))
    except JsonError:
        return {}


def _holds_messages(body: bytes) -> bool:
    try:
        return bool(frames.messages_in(loads(body)))
    except JsonError:
        return False


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, MemoryError):
        return out_of_memory_failure()
    if isinstance(error, CocoError):
        return Failure(Step.AUTHORIZATION, error.message, error.hint)
    return Failure(Step.HTTP, f"{type(error).__name__}: {error}")
