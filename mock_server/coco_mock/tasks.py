"""Implements tasks for revision 2025-11-25 and for the tasks extension. The SDK has neither."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from typing import Any

import mcp_types as types
from mcp import Method
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from coco_mock.input_requests import AnyResult, Ask, missing_capability, send_request
from coco_mock.state import Context, Json, is_modern

EXTENSION = "io.modelcontextprotocol/tasks"
NEEDS_EXTENSION: Json = {"extensions": {EXTENSION: {}}}
LEGACY_REVISION = "2025-11-25"
LEGACY_CAPABILITY: Json = {"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}}
TTL_MS = 3_600_000
POLL_MS = 100

Work = Callable[[Ask], Awaitable[Json]]


class TaskParams(types.RequestParams):
    task_id: str


def declares_extension(ctx: Context) -> bool:
    return ctx.session.check_client_capability(types.ClientCapabilities.model_validate(NEEDS_EXTENSION))


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class Task:
    """One tool call that runs in the background."""

    def __init__(self, task_id: str, ctx: Context, work: Work) -> None:
        self.id = task_id
        self.ctx = ctx
        self.created = self.updated = _now()
        self.status, self.message = "working", "Running the model."
        self.payload: Json = {}
        """What the status carries: `inputRequests`, `result` or `error`."""
        self.changed = asyncio.Event()
        self._answers: asyncio.Queue[Json] = asyncio.Queue()
        self._runner = asyncio.create_task(self._run(work))

    @property
    def finished(self) -> bool:
        return self.status not in ("working", "input_required")

    def describe(self) -> Json:
        unit = "Ms" if is_modern(self.ctx) else ""
        return {
            "taskId": self.id,
            "status": self.status,
            "statusMessage": self.message,
            "createdAt": self.created,
            "lastUpdatedAt": self.updated,
            f"ttl{unit}": TTL_MS,
            f"pollInterval{unit}": POLL_MS,
        }

    async def answer(self, responses: Json) -> None:
        for key in responses.keys() & self.payload.get("inputRequests", {}).keys():
            await self._set_status("working", "Running the model.")
            self._answers.put_nowait(responses[key])

    async def cancel(self) -> None:
        if not self.finished:
            self._runner.cancel()
            await self._set_status("cancelled", "Cancelled by the client.")

    async def _set_status(self, status: str, message: str, **payload: Json) -> None:
        self.status, self.message, self.payload, self.updated = status, message, payload, _now()
        self.changed.set()
        self.changed = asyncio.Event()
        if not is_modern(self.ctx):
            # The SDK has the model but leaves it out of its union of notifications.
            notification: Any = types.TaskStatusNotification.model_validate({"params": self.describe()})
            await self.ctx.session.send_notification(notification)

    async def _ask(self, key: str, request: Json) -> Json:
        await self._set_status("input_required", "Waiting for an answer.", inputRequests={key: request})
        return await self._answers.get()

    async def _run(self, work: Work) -> None:
        try:
            result = await work(self._ask)
        except MCPError as error:
            await self._set_status("failed", error.message, error=error.error.model_dump(exclude_none=True))
        else:
            # Only 2025-11-25 counts a tool error as a failed task.
            failed = result.get("isError") and not is_modern(self.ctx)
            await self._set_status("failed" if failed else "completed", "Finished.", result=result)


class TaskManager:
    """Starts tasks and serves the `tasks/*` methods."""

    def __init__(self, server: Server[Any]) -> None:
        self._tasks: dict[str, Task] = {}
        self._server = server
        self._serve("tasks/get", legacy=self._get, modern=self._get_with_payload)
        self._serve("tasks/cancel", legacy=self._cancel_unfinished, modern=self._cancel)
        self._serve("tasks/result", legacy=self._result)
        self._serve("tasks/update", modern=self._update)
        server.add_request_handler("tasks/list", types.PaginatedRequestParams, self._list)

    def start(self, ctx: Context, work: Work) -> Json:
        task = Task(f"task-{len(self._tasks) + 1}", ctx, work)
        self._tasks[task.id] = task
        return {"resultType": "task", **task.describe()} if is_modern(ctx) else {"task": task.describe()}

    def _visible(self, ctx: Context) -> dict[str, Task]:
        """A session sees its own tasks; sessionless clients share theirs."""
        return {
            task.id: task
            for task in self._tasks.values()
            if (
                is_modern(task.ctx)
                if is_modern(ctx)
                else task.ctx.session.client_params is ctx.session.client_params
            )
        }

    def _serve(self, method: str, **handlers: Callable[[Context, Task], Awaitable[Json]]) -> None:
        async def handle(ctx: Context, params: TaskParams) -> AnyResult:
            if (handler := handlers.get("modern" if is_modern(ctx) else "legacy")) is None:
                raise MCPError(types.METHOD_NOT_FOUND, "Method not found", method)
            if is_modern(ctx) and not declares_extension(ctx):
                raise missing_capability(NEEDS_EXTENSION)
            if (task := self._visible(ctx).get(params.task_id)) is None:
                raise MCPError(types.INVALID_PARAMS, f"Task not found: {params.task_id}")
            return AnyResult.model_validate(await handler(ctx, task))

        self._server.add_method(Method(method, TaskParams, AnyResult, name_param="taskId"), handle)

    async def _list(self, ctx: Context, _params: types.PaginatedRequestParams) -> Json:
        if is_modern(ctx):
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found", ctx.method)
        return {"tasks": [task.describe() for task in self._visible(ctx).values()]}

    async def _get(self, _ctx: Context, task: Task) -> Json:
        return task.describe()

    async def _get_with_payload(self, _ctx: Context, task: Task) -> Json:
        if "result" in task.payload:
            return task.describe() | {"result": {"resultType": "complete", **task.payload["result"]}}
        return task.describe() | task.payload

    async def _update(self, ctx: Context, task: Task) -> Json:
        await task.answer((ctx.params or {}).get("inputResponses", {}))
        return {}

    async def _cancel(self, _ctx: Context, task: Task) -> Json:
        await task.cancel()
        return {}

    async def _cancel_unfinished(self, _ctx: Context, task: Task) -> Json:
        if task.finished:
            raise MCPError(types.INVALID_PARAMS, f"Cannot cancel a task that is {task.status}")
        await task.cancel()
        return task.describe()

    async def _result(self, ctx: Context, task: Task) -> Json:
        """Block until the task ends, passing its questions to the client meanwhile."""
        related = {"_meta": {"io.modelcontextprotocol/related-task": {"taskId": task.id}}}
        while not task.finished:
            if task.status == "working":
                await task.changed.wait()
            for key, request in task.payload.get("inputRequests", {}).items():
                await task.answer(
                    {key: await send_request(ctx, request | {"params": request["params"] | related})}
                )
        if "result" in task.payload:
            return {**task.payload["result"], **related}
        raise MCPError(**task.payload.get("error", {"code": types.INVALID_PARAMS, "message": task.message}))
