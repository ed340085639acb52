"""Checks what one connection says about its tasks."""

from collections.abc import Iterator
from datetime import datetime

from coco_tui.protocol import revisions
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import JsonObject, as_object, as_text

_MAX_TASKS = 10_000
_FINAL = ("completed", "failed", "cancelled")
# In the extension: by status, the member that `tasks/get` must give with it.
_OUTCOMES = {"completed": "result", "failed": "error", "input_required": "inputRequests"}


class TaskHistory:
    """Remembers which tasks have ended, and on which line."""

    def __init__(self) -> None:
        self._ended: dict[tuple[str, str], tuple[str, int]] = {}

    def creation_faults(
        self, task: JsonObject, capabilities: JsonObject | None, revision: str
    ) -> Iterator[Fault]:
        """Check a new task. `capabilities` are those that must allow it, or None if they are not known."""
        if not revisions.is_modern(revision):
            if (status := task.get("status")) in (*_FINAL, "input_required"):
                yield _fault(f"a new task is {status}, but must begin as working")
            if capabilities is not None and "tasks" not in capabilities:
                yield Fault(
                    "capability-undeclared", "a task needs `tasks`, which its creator did not declare"
                )
        elif capabilities is not None and f"{META_PREFIX}tasks" not in as_object(
            capabilities.get("extensions")
        ):
            fact = f"a task needs the extension `{META_PREFIX}tasks`, which the client did not declare"
            yield Fault("capability-undeclared", fact)
        yield from _time_faults(task)

    def status_faults(self, task: JsonObject, owner: str, number: int, asked_at: int) -> Iterator[Fault]:
        """Check a status on line `number`. It is no older than line `asked_at`, but may be overtaken."""
        key, status = (owner, as_text(task.get("taskId"))), as_text(task.get("status"))
        final, ended_at = self._ended.get(key, ("", 0))
        if final and status not in ("", final) and (status in _FINAL or ended_at < asked_at):
            yield _fault(f"the task {brief(key[1])} is {status}, but was {final} on line {ended_at + 1}")
        elif status in _FINAL and not final and key[1]:
            if len(self._ended) > _MAX_TASKS:
                self._ended.clear()
            self._ended[key] = status, number
        yield from _time_faults(task)

    def reply_faults(
        self, method: str, result: JsonObject, owner: str, number: int, asked_at: int, revision: str
    ) -> Iterator[Fault]:
        """Check the result of `tasks/get`, `tasks/cancel` or `tasks/result`."""
        status = as_text(result.get("status"))
        if method == "tasks/result":
            if f"{META_PREFIX}related-task" not in as_object(result.get("_meta")):
                yield _fault(f"the result of tasks/result lacks {META_PREFIX}related-task in its _meta")
            return
        if revisions.is_modern(revision):
            if method == "tasks/get" and status in _OUTCOMES and _OUTCOMES[status] not in result:
                yield _fault(f"the task is {status}, but has no {_OUTCOMES[status]}")
        elif method == "tasks/cancel" and status not in ("", "cancelled"):
            yield _fault(f"tasks/cancel succeeded, but the task is {status}")
        yield from self.status_faults(result, owner, number, asked_at)


def _time_faults(task: JsonObject) -> Iterator[Fault]:
    for name in ("createdAt", "lastUpdatedAt"):
        if isinstance(time := task.get(name), str):
            try:
                datetime.fromisoformat(time.upper())
            except ValueError:
                yield _fault(f"{name} is {brief(time)}, not an ISO 8601 time")


def _fault(fact: str) -> Fault:
    return Fault("task-invalid", fact)
