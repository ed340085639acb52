"""Runs the tasks that a 2025-11-25 server asks of Coco, which the server polls while the user answers."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from coco_tui.client.responder import Refusal
from coco_tui.protocol import frames
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text

METHODS = ("tasks/get", "tasks/result", "tasks/cancel", "tasks/list")
RELATED = f"{META_PREFIX}related-task"
_POLL_MILLISECONDS = 1000


def with_related_task(result: JsonObject, task: Json) -> JsonObject:
    """Label a result with the task that it belongs to, if any, as 2025-11-25 requires."""
    return {**result, "_meta": as_object(result.get("_meta")) | {RELATED: task}} if task else result


def _now() -> str:
    from datetime import UTC, datetime

    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class _Task:
    def __init__(self, state: JsonObject) -> None:
        self.state = state
        self.outcome: JsonObject | Refusal | None = None
        self.ended = asyncio.Event()
        self.work: asyncio.Task[None] | None = None

    def end(self, status: str, outcome: JsonObject | Refusal) -> None:
        self.state.update(status=status, lastUpdatedAt=_now())
        if isinstance(outcome, Refusal):
            self.state["statusMessage"] = outcome.message
        self.outcome = outcome
        self.ended.set()


class ClientTasks:
    """The client-side tasks of one session."""

    def __init__(self, start: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]) -> None:
        self._start = start
        self._tasks: dict[str, _Task] = {}

    def create(self, answer: Callable[[], Awaitable[JsonObject]]) -> JsonObject:
        task_id, now = os.urandom(16).hex(), _now()
        state = {"taskId": task_id, "status": "working", "createdAt": now, "lastUpdatedAt": now, "ttl": None}
        self._tasks[task_id] = task = _Task({**state, "pollInterval": _POLL_MILLISECONDS})
        created = {"task": dict(task.state)}

        async def work() -> None:
            try:
                task.end("completed", await answer())
            except Refusal as refusal:
                task.end("failed", refusal)
            except Exception:
                task.end("failed", Refusal("the client failed to answer", frames.INTERNAL_ERROR))

        task.work = self._start(work())
        return created

    async def serve(self, method: str, params: JsonObject) -> JsonObject:
        if method == "tasks/list":
            return {"tasks": [dict(task.state) for task in self._tasks.values()]}
        task = self._tasks.get(as_text(params.get("taskId")))
        if task is None:
            raise Refusal("there is no such task", frames.INVALID_PARAMS)
        if method == "tasks/result":
            await task.ended.wait()
            if isinstance(task.outcome, Refusal):
                raise task.outcome
            return with_related_task(as_object(task.outcome), {"taskId": task.state["taskId"]})
        if method == "tasks/cancel":
            if task.ended.is_set() or task.work is None:
                raise Refusal("the task has already ended", frames.INVALID_PARAMS)
            task.work.cancel()
            task.end("cancelled", Refusal("the task was cancelled", frames.INTERNAL_ERROR))
        return dict(task.state)
