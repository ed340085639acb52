"""A collection's run as text, JSON and JUnit."""

from collections import Counter
from collections.abc import Sequence

from coco_tui.client import history
from coco_tui.collections.runner import CallResult, Verdict
from coco_tui.contract.values import Difference
from coco_tui.reports.differences import excerpts
from coco_tui.reports.junit import Case, junit_xml
from coco_tui.util.jsonvalue import JsonObject, format_path
from coco_tui.util.text import format_duration, milliseconds, plural, sanitize, sanitize_block


def details(trial: CallResult) -> str:
    """Return why a call did not pass, in lines that are safe to show."""
    lines = [trial.problem] if trial.problem else []
    if trial.comparison:
        lines += (sanitize(_describe(each)) for each in trial.comparison.differences)
        lines += ["… and more"] if trial.comparison.truncated else []
    # A server that exits has its last words in the problem already.
    if trial.stderr and trial.stderr not in trial.problem:
        lines += ["stderr:", *(f"  {line}" for line in trial.stderr.split("\n"))]
    return sanitize_block("\n".join(lines).replace("\r\n", "\n").expandtabs(4))


def trial_text(trial: CallResult) -> str:
    time = f"  {format_duration(trial.outcome.elapsed)}" if trial.outcome else ""
    heading = f"{trial.verdict:8}  {sanitize(trial.saved.name)}{time}"
    return "\n".join([heading, *(f"{'':10}{line}" for line in details(trial).splitlines())])


def summary(trials: Sequence[CallResult]) -> str:
    counts = ", ".join(f"{count} {verdict}" for verdict, count in _counts(trials).items() if count)
    compared = sum(trial.comparison is not None for trial in trials)
    return f"{plural(len(trials), 'call')}: {counts}; {compared or 'none'} compared with a saved result"


def to_json(name: str, trials: Sequence[CallResult]) -> JsonObject:
    return {"collection": name, "summary": _counts(trials), "calls": list(map(_trial_json, trials))}


def to_junit(name: str, trials: Sequence[CallResult]) -> str:
    return junit_xml(name, list(map(_case, trials)))


def _counts(trials: Sequence[CallResult]) -> dict[str, int]:
    counts = Counter(trial.verdict for trial in trials)
    return {verdict.value: counts[verdict] for verdict in Verdict}


def _case(trial: CallResult) -> Case:
    case = Case(trial.saved.name, trial.outcome.elapsed if trial.outcome else 0, "", details(trial))
    if trial.verdict in (Verdict.PASSED, Verdict.RAN):
        return case
    return case._replace(fault="failure" if trial.verdict is Verdict.MISMATCH else "error")


def _trial_json(trial: CallResult) -> JsonObject:
    entry: JsonObject = {"name": trial.saved.name, "verdict": trial.verdict.value}
    if trial.problem:
        entry["problem"] = trial.problem
    if trial.stderr:
        entry["stderr"] = trial.stderr
    if trial.comparison:
        entry |= trial.comparison.to_json()
    if outcome := trial.outcome:
        entry |= {"status": outcome.status.value, **(history.answer_of(outcome) or {})}
        entry["elapsedMs"] = milliseconds(outcome.elapsed)
    return entry


def _describe(difference: Difference) -> str:
    saved, got = excerpts(difference, "nothing")
    return f"{format_path(difference.path)}: saved {saved}, got {got}"
