"""Makes a capture's calls again on a live connection, and compares what comes back."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from coco_tui.capture.exchanges import without_connection_meta
from coco_tui.capture.pages import join_pages, next_cursor
from coco_tui.capture.replay_script import ReplayScript, ReplayStep
from coco_tui.client.calls import CALL_TOOL, Call, Outcome
from coco_tui.client.comparison import compare_answers
from coco_tui.client.connection import Connection
from coco_tui.client.responder import USER_REJECTED, Refusal, Responder
from coco_tui.client.tool_list import list_tools_before
from coco_tui.contract.values import Comparison
from coco_tui.protocol.primitives import listed_by
from coco_tui.reports.differences import without_secrets
from coco_tui.util import limits
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import JsonObject, as_object, as_text
from coco_tui.util.text import milliseconds


class RecordedAnswers:
    """Answers a question as the same one was answered, else with the next unused answer of its kind."""

    def __init__(self, script: ReplayScript, fallback: Responder) -> None:
        self._answers = {method: list(answers) for method, answers in script.answers.items()}
        self._fallback = fallback

    async def answer(self, server: str, method: str, params: JsonObject) -> JsonObject:
        if not (answers := self._answers.get(method)):
            return await self._fallback.answer(server, method, params)
        question = without_connection_meta(params)
        index = next(
            (n for n, (asked, _) in enumerate(answers) if without_connection_meta(asked) == question), 0
        )
        reply = answers.pop(index)[1]
        if "error" in reply:
            error = as_object(reply["error"])
            raise Refusal(as_text(error.get("message")), error.get("code", USER_REJECTED))
        return as_object(without_connection_meta(reply["result"]))


class ReplayedCall(NamedTuple):
    """The outcome of one replayed step, and how it compares with the recorded reply."""

    step: ReplayStep
    outcome: Outcome
    # None where nothing was compared.
    comparison: Comparison | None

    @property
    def status(self) -> Literal["ok", "differ", "fail"]:
        if self.outcome.failure:
            return "fail"
        return "differ" if self.comparison and self.comparison.differences else "ok"

    def to_json(self) -> JsonObject:
        call, problem = self.step.call, self.outcome.problem
        return {
            "line": self.step.number + 1,
            "method": call.method,
            **({} if self.step.name is None else {"name": self.step.name}),
            "id": self.step.id,
            "status": self.status,
            "latency_ms": milliseconds(self.outcome.elapsed),
            **({"error": problem} if problem else {}),
            "orig_resp": self.step.reply,
            "new_resp": self.outcome.answer,
            **(self.comparison.to_json() if self.comparison and self.comparison.differences else {}),
        }


async def replay(
    script: ReplayScript, connection: Connection, *, compares: bool, delay: float, ignore: Sequence[str] = ()
) -> AsyncIterator[ReplayedCall]:
    """Send each step in turn, and yield what came of it."""
    ignore = list(map(_from_reply, ignore))
    connection.calls.waits_for_stderr = False
    if script.tools:
        await list_tools_before(connection, CALL_TOOL)
    # A cursor means something only to the server that gave it.
    cursors: dict[str, str] = {}
    for index, step in enumerate(script.steps):
        await asyncio.sleep(delay if index else 0)
        call = step.call
        if call.name is None and (cursor := cursors.get(as_text(as_object(call.arguments).get("cursor")))):
            call = _at_cursor(call, cursor)
        outcome = await connection.run(call)
        if listed_by(call.method):
            outcome = await _with_later_pages(connection, step, outcome)
        answer = outcome.answer
        if recorded_cursor := next_cursor(step.reply):
            cursors[recorded_cursor] = next_cursor(answer)
        masker = connection.report_masker(call)
        comparison = None
        if compares and step.reply and answer:
            comparison = compare_answers(call.method, step.reply, answer, ignore, is_whole=True)
            comparison = without_secrets(comparison, masker)
        yield ReplayedCall(step, outcome, comparison)


def _from_reply(path: str) -> str:
    """Return a path that starts at the reply. It may start inside the result, as the paths of `run` do."""
    first = parse_loose_path(path).segments[0]
    if first.is_singular and first.selectors[0] in ("result", "error"):
        return path
    rest = path.removeprefix("$")
    return f"$.result{rest}" if rest.startswith((".", "[")) else f"$.result.{rest}"


def _at_cursor(call: Call, cursor: str) -> Call:
    return call._replace(arguments={**as_object(call.arguments), "cursor": cursor})


async def _with_later_pages(connection: Connection, step: ReplayStep, outcome: Outcome) -> Outcome:
    """Read a listing as far as the recorded client did: to its end, or for as many pages."""
    most = limits.LIST_PAGES if step.reply and not next_cursor(step.reply) else step.pages
    pages, seen, elapsed = [], {""}, outcome.elapsed
    while answer := outcome.answer:
        pages.append(answer)
        if len(pages) >= most or (cursor := next_cursor(answer)) in seen:
            return replace(outcome, elapsed=elapsed, reply=join_pages(step.call.method, pages))
        seen.add(cursor)
        outcome = await connection.run(_at_cursor(step.call, cursor))
        elapsed += outcome.elapsed
    return outcome
