"""A collection's run as text, JSON and JUnit."""

from collections import Counter
from collections.abc import Sequence

from coco_tui.contract.values import ABSENT, Difference
from coco_tui.exchange import history
from coco_tui.exchange.collections import Trial, Verdict
from coco_tui.exchange.junit import Case, junit_xml
from coco_tui.jsonvalue import JsonObject, dumps, format_path
from coco_tui.text import clip, format_duration, inert, inert_block, milliseconds, plural

_VALUE_WIDTH = 100
_CONTEXT = 30


def details(trial: Trial) -> str:
    """Why it did not pass, in lines that are safe to show."""
    if not trial.comparison:
        return inert_block(trial.problem)
    lines = [inert(_describe(each)) for each in trial.comparison.differences]
    return "\n".join(lines + ["… and more"] * trial.comparison.truncated)


def trial_text(trial: Trial) -> str:
    time = f"  {format_duration(trial.outcome.elapsed)}" if trial.outcome else ""
    heading = f"{trial.verdict:8}  {inert(trial.saved.name)}{time}"
    return "\n".join([heading, *(f"{'':10}{line}" for line in details(trial).splitlines())])


def summary(trials: Sequence[Trial]) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in _counts(trials).items() if count)
    compared = sum(trial.comparison is not None for trial in trials)
    return f"{plural(len(trials), 'call')}: {counts}; {compared or 'none'} compared with a saved result"


def to_json(name: str, trials: Sequence[Trial]) -> JsonObject:
    return {"collection": name, "summary": _counts(trials), "calls": list(map(_trial_json, trials))}


def to_junit(name: str, trials: Sequence[Trial]) -> str:
    return junit_xml(name, list(map(_case, trials)))


def _counts(trials: Sequence[Trial]) -> dict[str, int]:
    counts = Counter(trial.verdict for trial in trials)
    return {verdict.value: counts[verdict] for verdict in Verdict}


def _case(trial: Trial) -> Case:
    case = Case(trial.saved.name, trial.outcome.elapsed if trial.outcome else 0, "", details(trial))
    if trial.verdict is Verdict.PASSED:
        return case
    return case._replace(fault="failure" if trial.verdict is Verdict.MISMATCH else "error")


def _trial_json(trial: Trial) -> JsonObject:
    entry: JsonObject = {"name": trial.saved.name, "verdict": trial.verdict.value}
    if trial.problem:
        entry["problem"] = trial.problem
    if trial.comparison:
        entry |= trial.comparison.to_json()
    if outcome := trial.outcome:
        entry |= {"status": outcome.status.value, **(history.answer_of(outcome) or {})}
        entry["elapsedMs"] = milliseconds(outcome.elapsed)
    return entry


def _describe(difference: Difference) -> str:
    saved, got = ("nothing" if value is ABSENT else dumps(value) for value in difference[1:])
    # Long values are shown from just before the place where they part.
    shared = next((index for index, (a, b) in enumerate(zip(saved, got, strict=False)) if a != b), 0)
    if shared > _VALUE_WIDTH - _CONTEXT:
        saved, got = "…" + saved[shared - _CONTEXT :], "…" + got[shared - _CONTEXT :]
    return f"{format_path(difference.path)}: saved {clip(saved, _VALUE_WIDTH)}, got {clip(got, _VALUE_WIDTH)}"
