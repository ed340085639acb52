"""Runs a call to its final reply, through input rounds, header retries and tasks."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from coco_tui.client.calls import CALL_TOOL, OPERATIONS, Call, Progress
from coco_tui.client.failures import Failure, HttpFailure, Step, rpc_error_of
from coco_tui.client.replies import Reply
from coco_tui.client.responder import Refusal
from coco_tui.client.session import Session
from coco_tui.client.timeouts import SHORTEST_WAIT, Timeouts, max_time_failure
from coco_tui.protocol import frames
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps

_DEFAULT_POLL = 1.0
_CANCEL_TIMEOUTS = Timeouts(2, 2)


class CallRunner:
    """Sends the one or more requests that make up a single call."""

    def __init__(self, session: Session, call: Call, on_progress: Callable[[Progress], None]) -> None:
        self._session = session
        self._call = call
        self._on_progress = on_progress
        self._timeouts = session.timeouts(call.timeout)
        self._rounds = 0

    def run(self) -> Awaitable[Reply]:
        call, session = self._call, self._session
        if call.name is None or call.method not in OPERATIONS:
            return session.request(call.method, call.params, self._timeouts)
        if session.handshake_result.is_modern:
            return self._run_modern()
        if "tasks" in session.handshake_result.capabilities and self._needs_task():
            return self._run_as_task()
        return self._send(call.params)

    async def _run_as_task(self) -> Reply:
        call, session = self._call, self._session
        reply = await self._send({**call.params, "task": {}})
        task = as_object(reply.message.get("result")).get("task")
        if not isinstance(task, dict):
            return reply
        # The request's progress token lasts as long as its task.
        with session.channel.listen_for_progress(reply.message["id"], self._report):
            return replace(await self._follow_task(task), sent=reply.sent)

    def _needs_task(self) -> bool:
        call, session = self._call, self._session
        if call.method != CALL_TOOL or not session.handshake_result.offers(
            "tasks", "requests", "tools", "call"
        ):
            return False
        support = as_object(session.tool(call.name or "").get("execution")).get("taskSupport")
        is_wanted = support == "required" or (support == "optional" and call.as_task)
        return is_wanted and "tasks" in session.spec.capabilities

    def _send(self, params: JsonObject) -> Awaitable[Reply]:
        return self._session.request(self._call.method, params, self._timeouts, self._report)

    def _report(self, params: JsonObject) -> None:
        done, total = _number(params.get("progress")), _number(params.get("total"))
        self._on_progress(Progress(as_text(params.get("message")), done, total, params))

    async def _run_modern(self) -> Reply:
        reply = await self._send_with_fresh_headers(self._call.params)
        # A call of several requests lasts from the first of them to the last reply.
        sent = reply.sent
        while True:
            result = as_object(reply.message.get("result"))
            kind = result.get("resultType", "complete")
            if kind == "complete":
                reply.sent = sent
                return reply
            if kind == "task":
                return replace(await self._follow_task(result), sent=sent)
            if kind != "input_required":
                raise Failure(
                    Step.REPLY, f"the result has the unknown resultType {dumps(kind)}", "See it in the log."
                )
            retry = dict(self._call.params)
            if responses := await self._gather_input(as_object(result.get("inputRequests"))):
                retry["inputResponses"] = responses
            if "requestState" in result:
                retry["requestState"] = result["requestState"]
            reply = await self._send(retry)

    async def _send_with_fresh_headers(self, params: JsonObject) -> Reply:
        """Send the call. On a header mismatch it has not run, so reload the tools and send it again."""
        may_retry = self._session.mirrors_headers and self._call.method == CALL_TOOL
        try:
            reply = await self._send(params)
            if not may_retry or as_object(reply.message.get("error")).get("code") != frames.HEADER_MISMATCH:
                return reply
        except HttpFailure as failure:
            if not may_retry or rpc_error_of(failure).get("code") != frames.HEADER_MISMATCH:
                raise
        await self._session.read_list("tools")
        return await self._send(params)

    async def _gather_input(self, requests: JsonObject) -> JsonObject:
        self._rounds += 1
        if self._rounds > limits.INPUT_ROUNDS:
            raise Failure(
                Step.LIMIT, f"the server asked for input more than {limits.INPUT_ROUNDS} times in one call"
            )
        responses = {}
        for key, request in requests.items():
            method, params = as_object(request).get("method"), as_object(as_object(request).get("params"))
            try:
                responses[key] = await self._session.answer(method, params)
            except Refusal as refusal:
                # This era has no way to send an error in place of an answer.
                raise Failure(
                    Step.REPLY, f"the call needs input, but {refusal.message}", refusal.hint
                ) from None
        return responses

    async def _follow_task(self, task: JsonObject) -> Reply:
        if not isinstance(task_id := task.get("taskId"), str):
            raise Failure(Step.REPLY, "the server made a task without a taskId")
        follow = (
            self._poll_extension_task if self._session.handshake_result.is_modern else self._await_core_task
        )
        try:
            return await follow({"taskId": task_id}, task)
        except (asyncio.CancelledError, Failure):
            if task.get("status") not in ("completed", "failed", "cancelled"):
                with suppress(Failure):
                    await self._session.request("tasks/cancel", {"taskId": task_id}, _CANCEL_TIMEOUTS)
            raise

    async def _await_core_task(self, identity: JsonObject, task: JsonObject) -> Reply:
        deadline = self._session.channel.clock() + self._timeouts.overall
        while self._report_status(task) == "working":
            await self._poll(identity, task, "pollInterval", deadline)
        # The server holds this reply until the task ends, and asks for any input meanwhile.
        timeouts = Timeouts(self._timeouts.overall, self._timeouts.overall)
        return await self._session.request("tasks/result", identity, timeouts)

    async def _poll_extension_task(self, identity: JsonObject, task: JsonObject) -> Reply:
        deadline = self._session.channel.clock() + self._timeouts.overall
        answered: set[str] = set()
        while True:
            if self._report_status(task) == "input_required":
                requests = {
                    key: each
                    for key, each in as_object(task.get("inputRequests")).items()
                    if key not in answered
                }
                if requests:
                    answered.update(requests)
                    responses = await self._gather_input(requests)
                    await self._session.result("tasks/update", {**identity, "inputResponses": responses})
            reply = await self._poll(identity, task, "pollIntervalMs", deadline)
            member = {"completed": "result", "failed": "error"}.get(as_text(task.get("status")))
            if member in task:
                message = {"jsonrpc": "2.0", "id": reply.message.get("id"), member: task[member]}
                return Reply(message, dumps(message).encode(), reply.arrived)
            if task.get("status") not in ("working", "input_required"):
                _end_without_result(task)

    def _report_status(self, task: JsonObject) -> str:
        status = as_text(task.get("status"))
        words = f"task {status.replace('_', ' ')}", as_text(task.get("statusMessage"))
        self._on_progress(Progress(": ".join(filter(None, words))))
        return status

    async def _poll(
        self, identity: JsonObject, task: JsonObject, interval_name: str, deadline: float
    ) -> Reply:
        """Wait for the task's poll interval, update `task` in place and return the reply."""
        interval = _number(task.get(interval_name))
        pause = _DEFAULT_POLL if interval is None else max(interval / 1000, SHORTEST_WAIT)
        if (left := deadline - self._session.channel.clock()) <= 0:
            raise max_time_failure("the task", self._timeouts.overall)
        if task.get("status") in ("working", "input_required"):
            await self._session.channel.unless_ended(asyncio.sleep(min(pause, left)))
        reply = await self._session.request("tasks/get", identity, self._timeouts)
        current = reply.result_of("tasks/get")
        task.clear()
        task.update(current)
        return reply


def _end_without_result(task: JsonObject) -> NoReturn:
    message = f"the task ended as {dumps(task.get('status'))} with no result"
    raise Failure(Step.REPLY, message, evidence=as_text(task.get("statusMessage")))


def _number(value: Json) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and abs(value) < 1e300 else None
