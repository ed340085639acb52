"""Makes saved calls out of recorded ones, and runs them."""

from collections.abc import Sequence
from enum import StrEnum
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.client.calls import CALL_TOOL, Call, Outcome, Status
from coco_tui.contract.values import Comparison
from coco_tui.errors import CocoError
from coco_tui.exchange import history
from coco_tui.exchange.collection_compare import compare_answers, parse_path, without_envelope
from coco_tui.exchange.collection_servers import expand, literal, portable
from coco_tui.jsonvalue import as_object
from coco_tui.store.collections import SavedCall

if TYPE_CHECKING:
    from coco_tui.client.connection import Connection
    from coco_tui.store.library import Library


class Verdict(StrEnum):
    PASSED = "passed"
    MISMATCH = "mismatch"
    FAILED = "failed"


class Trial(NamedTuple):
    """What came of one saved call. It has no outcome if nothing was sent, and a problem if it failed."""

    saved: SavedCall
    outcome: Outcome | None = None
    comparison: Comparison | None = None
    problem: str = ""

    @property
    def verdict(self) -> Verdict:
        if self.problem:
            return Verdict.FAILED
        return Verdict.MISMATCH if self.comparison and self.comparison.differences else Verdict.PASSED


def add_recorded(
    library: "Library",
    collection: str,
    call_id: int,
    name: str = "",
    *,
    keep_result: bool = True,
    ignore: Sequence[str] = (),
) -> SavedCall:
    """Unnamed, it takes its tool's name, numbered if that is taken. May wait for the keyring."""
    for path in ignore:
        parse_path(path)
    stored = library.calls.get(call_id)
    record, outcome = stored.record, history.outcome_of(stored.record)
    answer = history.answer_of(outcome) if keep_result else None
    taken = set(library.collections.call_names(collection))
    names = (record.name if number == 1 else f"{record.name} {number}" for number in count(1))
    saved = SavedCall(
        name or next(each for each in names if each not in taken),
        record.method,
        literal(record.name),
        literal(outcome.call.arguments),
        portable(library.servers.reveal(library.servers.get(stored.server_id))),
        answer and without_envelope(answer),
        ignore,
        stored.server_id,
    )
    library.collections.add(collection, saved)
    return saved


def call_of(saved: SavedCall) -> Call:
    """Raises a CocoError for a masked value or a variable that is not set."""
    call = Call(saved.method, expand(saved.target), expand(saved.arguments))
    history.refuse_masked(call)
    return call


async def run_saved(
    connection: "Connection", saved: SavedCall, *, compare: bool = False, ignore: Sequence[str] = ()
) -> Trial:
    """Whatever goes wrong with the call is in the trial, so that a run can go on to the next."""
    try:
        call, session = call_of(saved), connection.live
        # A tool's definition says which headers it needs, and whether it runs as a task.
        needs_definition = session.mirrors_headers or session.agreement.offers("tasks")
        if call.method == CALL_TOOL and needs_definition and "tools" not in session.lists:
            await connection.load_lists(["tools"])
    except CocoError as error:
        return Trial(saved, problem=str(error))
    outcome = await connection.run(call)
    if (answer := history.answer_of(outcome)) is None:
        return Trial(saved, outcome, problem=str(outcome.failure))
    if compare and saved.expected:
        paths = [*ignore, *saved.ignore]
        return Trial(saved, outcome, compare_answers(saved.method, saved.expected, answer, paths))
    is_as_saved = outcome.status in (Status.OK, _saved_status(saved))
    return Trial(saved, outcome, problem="" if is_as_saved else outcome.problem)


def _saved_status(saved: SavedCall) -> Status:
    return Outcome(Call(saved.method), 0, as_object(saved.expected)).status
