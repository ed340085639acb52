"""The verdict on one call of a collection, and the rules that lead to it."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from coco_tui.client.calls import Outcome, Status
from coco_tui.client.content import plain_text
from coco_tui.collections.expectations import Unmet, allows_failure
from coco_tui.contract.values import Comparison
from coco_tui.store.collections import SavedCall
from coco_tui.util.jsonvalue import JsonObject, as_object, dumps


class Verdict(StrEnum):
    """How one saved call turned out."""

    PASSED = "passed"
    # The call was answered, and nothing was checked.
    RAN = "ran"
    # Its new result was accepted in place of the saved one.
    UPDATED = "updated"
    MISMATCH = "mismatch"
    FAILED = "failed"
    # It needs a value that was not captured.
    SKIPPED = "skipped"

    @property
    def is_fine(self) -> bool:
        return self in (Verdict.PASSED, Verdict.RAN, Verdict.UPDATED)


class CallResult(NamedTuple):
    """The verdict on one saved call, with its evidence. What explains a failure is masked."""

    # With the verdict `updated`, it has the new result.
    saved: SavedCall
    verdict: Verdict
    # None if nothing was sent.
    outcome: Outcome | None = None
    comparison: Comparison | None = None
    # Where the call went wrong: why, in the server's own words, and what it wrote to stderr meanwhile.
    problem: str = ""
    stderr: str = ""
    unmet: Sequence[Unmet] = ()
    attempts: int = 1
    # For a skipped call, the name of the call that went wrong.
    cause: str = ""
    # The outcome's `{"result": …}` or `{"error": …}`, without the captured secrets.
    answer: JsonObject | None = None
    # The real values that it captured, by name. No report holds them.
    captured: JsonObject = {}  # noqa: RUF012
    # The part of `problem` that is Coco's advice, which a front end may reword.
    hint: str = ""


def is_unexpected_error(saved: SavedCall, outcome: Outcome) -> bool:
    """Return whether the call got an error that neither its saved result nor its expectations foresee."""
    if (status := outcome.status) is Status.OK or any(map(allows_failure, saved.expect)):
        return False
    return status is not Outcome(outcome.call, 0, as_object(saved.expected)).status


def verdict_of(
    saved: SavedCall, outcome: Outcome, comparison: Comparison | None, unmet: Sequence[Unmet]
) -> Verdict:
    """Judge a call that was answered."""
    if unmet or (comparison and comparison.differences):
        return Verdict.MISMATCH
    if comparison:
        return Verdict.PASSED
    if is_unexpected_error(saved, outcome):
        return Verdict.FAILED
    return Verdict.PASSED if saved.expect or saved.capture or saved.max_ms else Verdict.RAN


def problem_of(outcome: Outcome) -> str:
    """Return what went wrong with a call, in the server's own words where it gave any."""
    if outcome.failure:
        return str(outcome.failure)
    if outcome.status is Status.TOOL_ERROR and (words := plain_text(outcome.result).strip()):
        return f"{outcome.problem}: {words}"
    error: JsonObject = as_object(as_object(outcome.reply).get("error"))
    return outcome.problem if error.get("data") is None else f"{outcome.problem}\n{dumps(error['data'])}"
