"""Makes a capture's calls again on a live connection, and compares what comes back."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Literal, NamedTuple

from coco_tui.capture.exchanges import without_plumbing
from coco_tui.capture.script import Script, Step
from coco_tui.client.calls import CALL_TOOL, Outcome, Status
from coco_tui.client.connection import Connection
from coco_tui.client.responder import USER_REJECTED, Refusal, Responder
from coco_tui.contract.values import Comparison, compare
from coco_tui.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.text import milliseconds

_SAME = Comparison([], False)


class RecordedAnswers:
    """Answers a question as the same one was answered, else with the next unused answer of its kind."""

    def __init__(self, script: Script, fallback: Responder) -> None:
        self._answers = {method: list(answers) for method, answers in script.answers.items()}
        self._fallback = fallback

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        if not (answers := self._answers.get(method)):
            return await self._fallback.answer(server, method, params)
        question = without_plumbing(params)
        index = next((n for n, (asked, _) in enumerate(answers) if without_plumbing(asked) == question), 0)
        reply = answers.pop(index)[1]
        if "error" in reply:
            error = as_object(reply["error"])
            raise Refusal(as_text(error.get("message")), error.get("code", USER_REJECTED))
        return as_object(without_plumbing(reply["result"]))


class Replayed(NamedTuple):
    step: Step
    outcome: Outcome
    comparison: Comparison

    @property
    def status(self) -> Literal["ok", "differ", "fail"]:
        return "fail" if self.outcome.failure else "differ" if self.comparison.differences else "ok"

    def to_json(self) -> JsonObject:
        call, problem = self.step.call, self.outcome.problem
        return {
            "line": self.step.number + 1,
            "method": call.method,
            **({} if call.name is None else {"name": call.name}),
            "id": self.step.id,
            "status": self.status,
            "latency_ms": milliseconds(self.outcome.elapsed),
            **({"error": problem} if problem else {}),
            "orig_resp": self.step.reply,
            "new_resp": _body(self.outcome),
            **(self.comparison.to_json() if self.comparison.differences else {}),
        }


async def replay(
    script: Script, connection: Connection, *, compares: bool, delay: float
) -> AsyncIterator[Replayed]:
    session = connection.live
    needs_tools = session.mirrors_headers or any(step.call.as_task for step in script.steps)
    if needs_tools and any(step.call.method == CALL_TOOL for step in script.steps):
        # Their definitions say which arguments go into headers, and which tools run as tasks.
        await session.read_list("tools")
    # A cursor means something only to the server that gave it.
    cursors: dict[str, Json] = {}
    for index, step in enumerate(script.steps):
        await asyncio.sleep(delay if index else 0)
        call, params = step.call, as_object(step.call.arguments)
        if call.name is None and (cursor := cursors.get(as_text(params.get("cursor")))):
            call = replace(call, arguments={**params, "cursor": cursor})
        outcome = await connection.run(call)
        if recorded_cursor := as_text(as_object(as_object(step.reply).get("result")).get("nextCursor")):
            cursors[recorded_cursor] = as_object(outcome.result).get("nextCursor")
        body = _body(outcome)
        yield Replayed(
            step,
            outcome,
            compare(_essence(step.reply), _essence(body)) if compares and step.reply and body else _SAME,
        )


def _body(outcome: Outcome) -> JsonObject | None:
    if outcome.reply is None:
        return None
    return (
        {"error": outcome.reply["error"]}
        if outcome.status is Status.RPC_ERROR
        else {"result": outcome.result}
    )


def _essence(reply: JsonObject) -> JsonObject:
    """Without what changes from one connection to the next."""
    result = without_plumbing(reply.get("result"))
    if not isinstance(result, dict):
        return reply
    result = {name: value for name, value in result.items() if name != "resultType"}
    return {"result": result | ({"nextCursor": "(a cursor)"} if result.get("nextCursor") else {})}
