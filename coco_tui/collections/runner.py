"""Runs a collection's calls in order, and gives each a verdict. Every front end uses this loop."""

from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from coco_tui.client import history
from coco_tui.client.call_stderr import run_with_stderr
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.comparison import compare_answers
from coco_tui.client.content import plain_text
from coco_tui.client.tool_list import list_tools_before
from coco_tui.collections.saved_calls import call_of
from coco_tui.contract.values import Comparison
from coco_tui.errors import CocoError
from coco_tui.reports.differences import without_secrets
from coco_tui.store.collections import Collection, SavedCall
from coco_tui.util.jsonvalue import as_object, dumps
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.client.connection import Connection

Server = TypeVar("Server", bound=Hashable)
_PROBLEM_LENGTH = 4000


class Verdict(StrEnum):
    """How one saved call turned out."""

    PASSED = "passed"
    # The call was answered, and nothing was compared.
    RAN = "ran"
    MISMATCH = "mismatch"
    FAILED = "failed"


class CallResult(NamedTuple):
    """The verdict on one saved call, with its evidence."""

    saved: SavedCall
    verdict: Verdict
    # None if nothing was sent.
    outcome: Outcome | None = None
    comparison: Comparison | None = None
    # Where the call went wrong: why, in the server's own words, and what it wrote to stderr meanwhile.
    problem: str = ""
    stderr: str = ""


async def run_collection(
    collection: Collection,
    server_of: Callable[[SavedCall], Server],
    connect: Callable[[Server, SavedCall], Awaitable["Connection"]],
    *,
    compare: bool = True,
    ignore: Sequence[str] = (),
) -> AsyncIterator[CallResult]:
    """Yield a result for each call. A call that goes wrong does not stop the rest.

    `server_of` tells the calls' servers apart. `connect` is awaited once for each server, with the first
    call that needs it, and its owner closes the connections. Either may raise a CocoError.
    """
    connections: dict[Server, Connection | CocoError] = {}

    async def connection_for(saved: SavedCall) -> "Connection":
        if (server := server_of(saved)) not in connections:
            try:
                connections[server] = await connect(server, saved)
            except CocoError as error:
                connections[server] = CocoError(f"not sent: {error.message}")
                raise CocoError(f"not sent: {error}") from None
        if isinstance(connection := connections[server], CocoError):
            raise connection.with_traceback(None)
        return connection

    for saved in collection.calls:
        try:
            call = call_of(saved)
            result = await _run_call(await connection_for(saved), saved, call, compare, ignore)
        except CocoError as error:
            result = CallResult(saved, Verdict.FAILED, problem=str(error))
        yield result


async def _run_call(
    connection: "Connection", saved: SavedCall, call: Call, compare: bool, ignore: Sequence[str]
) -> CallResult:
    await list_tools_before(connection, call.method)
    outcome, stderr = await run_with_stderr(connection, call)
    verdict, comparison = _judge(saved, outcome, compare, ignore)
    # Reports end up in CI logs and artifacts.
    masker = connection.report_masker(call)
    if verdict in (Verdict.PASSED, Verdict.RAN):
        return CallResult(saved, verdict, outcome, comparison)
    comparison = comparison and without_secrets(comparison, masker)
    problem = clip(masker.text(_problem(outcome)), _PROBLEM_LENGTH)
    stderr = masker.text(stderr)
    return CallResult(saved, verdict, outcome, comparison, problem, stderr)


def _judge(
    saved: SavedCall, outcome: Outcome, compare: bool, ignore: Sequence[str]
) -> tuple[Verdict, Comparison | None]:
    if (answer := history.answer_of(outcome)) is None:
        return Verdict.FAILED, None
    if compare and saved.expected:
        comparison = compare_answers(saved.method, saved.expected, answer, [*ignore, *saved.ignore])
        return Verdict.MISMATCH if comparison.differences else Verdict.PASSED, comparison
    saved_status = Outcome(outcome.call, 0, as_object(saved.expected)).status
    return Verdict.RAN if outcome.status in (Status.OK, saved_status) else Verdict.FAILED, None


def _problem(outcome: Outcome) -> str:
    if outcome.failure:
        return str(outcome.failure)
    if outcome.status is Status.TOOL_ERROR and (words := plain_text(outcome.result).strip()):
        return f"{outcome.problem}: {words}"
    data = as_object(as_object(outcome.reply).get("error")).get("data")
    return outcome.problem if data is None else f"{outcome.problem}\n{dumps(data)}"
