"""Carries calls to their servers, and the servers' progress and questions back to the callers.

Each side keeps to its own era. A question reaches a handshake-era client as a request. For a modern
client the call ends in `input_required` and waits here, still running, until the client's retry.
"""

import asyncio
import os
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeAlias

from coco_tui.client.calls import Progress
from coco_tui.client.responder import CAPABILITY_FOR, Refusal
from coco_tui.protocol import frames
from coco_tui.serving import revision_compat
from coco_tui.serving.request import ClientRequest, RpcError
from coco_tui.util.jsonvalue import JsonObject, as_object, as_text

Work: TypeAlias = Callable[[Callable[[Progress], None]], Awaitable[JsonObject]]

ANSWER_SECONDS = 600
_current: ContextVar["_RelayedCall | None"] = ContextVar("relay", default=None)


class _RelayedCall:
    """One running call, with the server's questions that its client has not yet answered."""

    def __init__(self, request: ClientRequest, server: str) -> None:
        self.request = request
        self.server = server
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # The rest is for a modern client that can answer questions.
        self.task: asyncio.Task[JsonObject] | None = None
        self.questions: dict[str, tuple[JsonObject, asyncio.Future[JsonObject]]] = {}
        self.wakeup: asyncio.Event | None = None
        self.is_suspended = False

    def report(self, progress: Progress) -> None:
        if progress.verbatim and progress.done is not None and not self.is_suspended:
            self.request.report(revision_compat.without_hop_meta(progress.verbatim))

    async def ask(self, method: str, params: JsonObject) -> JsonObject:
        request = self.request
        params = revision_compat.convert_server_request(
            method, params, request.revision, request.capabilities
        )
        if request.ask:
            return await request.ask(request.send, method, params)
        assert self.wakeup
        key, answer = os.urandom(6).hex(), asyncio.get_running_loop().create_future()
        self.questions[key] = {"method": method, "params": params}, answer
        self.wakeup.set()
        try:
            return as_object(await answer)
        finally:
            del self.questions[key]

    def open_questions(self) -> JsonObject:
        return {key: asked for key, (asked, answer) in self.questions.items() if not answer.done()}


class CallRelay:
    """Runs calls and, as the upstream servers' Responder, routes each question to the right client."""

    def __init__(self) -> None:
        self._running: dict[_RelayedCall, None] = {}
        self._suspended: dict[str, tuple[_RelayedCall, asyncio.TimerHandle]] = {}

    async def run(self, request: ClientRequest, server: str, work: Work) -> JsonObject:
        relay = _RelayedCall(request, server)
        if request.ask or request.capabilities.keys().isdisjoint(CAPABILITY_FOR.values()):
            return await self._run_tracked(relay, work)
        changed = relay.wakeup = asyncio.Event()
        relay.task = asyncio.create_task(self._run_tracked(relay, work))
        relay.task.add_done_callback(lambda _: changed.set())
        return await self._await_result_or_input(relay)

    async def resume(self, request: ClientRequest) -> JsonObject:
        """Continue the suspended call that `requestState` names. A retry never runs a tool again."""
        state = as_text(request.params.get("requestState"))
        relay, expiry = self._suspended.get(state, (None, None))
        if not relay or not expiry or _call_identity(relay.request) != _call_identity(request):
            raise RpcError(frames.INVALID_PARAMS, "requestState is unknown, used, expired or of another call")
        del self._suspended[state]
        expiry.cancel()
        relay.request, relay.is_suspended = request, False
        answers = as_object(request.params.get("inputResponses"))
        for key in answers.keys() & relay.open_questions().keys():
            relay.questions[key][1].set_result(answers[key])
        return await self._await_result_or_input(relay)

    def close(self) -> None:
        for state in list(self._suspended):
            self._abandon(state)

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        calls = [relay for relay in self._running if relay.server == server]
        if (current := _current.get()) and current in calls:
            calls = [current]
        # On stdio, a handshake-era server does not say which call it asks about.
        if not calls:
            raise Refusal("no call is running, so there is nobody to ask")
        if len({relay.request.owner for relay in calls}) > 1:
            raise Refusal("several clients are calling this server, so Coco cannot tell which to ask")
        chosen = min(reversed(calls), key=lambda relay: relay.is_suspended)
        asking = asyncio.ensure_future(chosen.ask(method, params))
        ended = asyncio.ensure_future(asyncio.wait([relay.ended for relay in calls]))
        try:
            await asyncio.wait([asking, ended], timeout=ANSWER_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            if not asking.done() or asking.cancelled():
                raise Refusal("the client gave no answer")
            return asking.result()
        finally:
            asking.cancel()
            ended.cancel()

    async def _run_tracked(self, relay: _RelayedCall, work: Work) -> JsonObject:
        _current.set(relay)
        self._running[relay] = None
        try:
            return await work(relay.report)
        finally:
            del self._running[relay]
            relay.ended.set_result(None)

    async def _await_result_or_input(self, relay: _RelayedCall) -> JsonObject:
        assert relay.task
        assert relay.wakeup
        try:
            while not (questions := relay.open_questions()):
                if relay.task.done():
                    return relay.task.result()
                relay.wakeup.clear()
                await relay.wakeup.wait()
        except asyncio.CancelledError:
            _cancel(relay)
            raise
        state, relay.is_suspended = os.urandom(18).hex(), True
        self._suspended[state] = (
            relay,
            asyncio.get_running_loop().call_later(ANSWER_SECONDS, self._abandon, state),
        )
        return {"resultType": "input_required", "inputRequests": questions, "requestState": state}

    def _abandon(self, state: str) -> None:
        relay, expiry = self._suspended.pop(state)
        expiry.cancel()
        _cancel(relay)


def current_request() -> ClientRequest:
    """Return the request that the running work answers. A modern client's retry replaces the first one."""
    relay = _current.get()
    assert relay
    return relay.request


def _cancel(relay: _RelayedCall) -> None:
    for _, answer in relay.questions.values():
        answer.cancel()
    if relay.task:
        relay.task.cancel()
        # Retrieve the exception, so that asyncio does not log it as unhandled.
        relay.task.add_done_callback(lambda task: task.cancelled() or task.exception())


def _call_identity(request: ClientRequest) -> object:
    return request.params.get("name"), request.params.get("uri"), request.params.get("arguments") or {}
