"""Builds the report of a collection's run."""

from collections import Counter
from collections.abc import Sequence

from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.contract.values import Difference
from coco_tui.reports.differences import excerpts
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.util.jsonvalue import JsonObject, format_path
from coco_tui.util.text import format_duration, milliseconds, plural, sanitize, sanitize_block

_STATUSES: dict[Verdict, ItemStatus] = {
    Verdict.MISMATCH: "failure",
    Verdict.FAILED: "error",
    Verdict.SKIPPED: "skipped",
}


def run_report(name: str, results: Sequence[CallResult]) -> Report:
    """Return the report. Its text is empty, since `result_lines` gives each call's as the run goes on."""
    return Report(
        lambda: {"collection": name, "summary": _counts(results), "calls": list(map(_result_json, results))},
        tuple,
        name,
        summary(results),
        lambda: [Section("Calls", list(map(_item, results)))],
    )


def result_lines(result: CallResult) -> list[str]:
    """Return one call's lines of the text report."""
    time = f"  {format_duration(result.outcome.elapsed)}" if result.outcome else ""
    attempts = f", attempt {result.attempts:,}" if result.attempts > 1 else ""
    heading = f"{result.verdict:8}  {result.saved.name}{time}{attempts}"
    return [heading, *(f"{'':10}{line}" for line in details(result).splitlines())]


def details(result: CallResult) -> str:
    """Return why a call did not pass, in lines that are safe to show."""
    if result.verdict in (Verdict.PASSED, Verdict.RAN):
        return ""
    lines = [sanitize(each.describe()) for each in result.unmet]
    lines += [result.problem] if result.problem else []
    if result.comparison:
        lines += (sanitize(_describe(each)) for each in result.comparison.differences)
        lines += ["… and more"] if result.comparison.truncated else []
    lines += [f"after {result.attempts:,} attempts"] if result.attempts > 1 else []
    # When a server exits, the problem already quotes the end of its stderr.
    if result.stderr and result.stderr not in result.problem:
        lines += ["stderr:", *(f"  {line}" for line in result.stderr.split("\n"))]
    return sanitize_block("\n".join(lines).replace("\r\n", "\n").expandtabs(4))


def summary(results: Sequence[CallResult]) -> str:
    """Return one line that counts the verdicts."""
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in _counts(results).items() if count)
    compared = sum(result.comparison is not None for result in results)
    checked = sum(len(result.saved.expect) for result in results if result.outcome and result.outcome.reply)
    parts = [f"{plural(checked, 'expectation')} checked"] if checked else []
    parts += [f"{compared or 'none'} compared with a saved result"] if compared or not checked else []
    return f"{plural(len(results), 'call')}: {counts}; {', '.join(parts)}"


def _counts(results: Sequence[CallResult]) -> dict[str, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict.value: counts[verdict] for verdict in Verdict}


def _item(result: CallResult) -> Item:
    status, seconds = _STATUSES.get(result.verdict, "passed"), result.outcome.elapsed if result.outcome else 0
    return Item(result.saved.name, result.verdict.value, status, output=details(result), seconds=seconds)


def _result_json(result: CallResult) -> JsonObject:
    entry: JsonObject = {"name": result.saved.name, "verdict": result.verdict.value}
    if result.problem:
        entry["problem"] = result.problem
    if result.stderr:
        entry["stderr"] = result.stderr
    if result.unmet:
        entry["unmet"] = [each.to_json() for each in result.unmet]
    if result.attempts > 1:
        entry["attempts"] = result.attempts
    if result.comparison:
        entry |= result.comparison.to_json()
    if outcome := result.outcome:
        entry |= {"status": outcome.status.value, **(result.answer or {})}
        entry["elapsedMs"] = milliseconds(outcome.elapsed)
    return entry


def _describe(difference: Difference) -> str:
    saved, got = excerpts(difference, "nothing")
    return f"{format_path(difference.path)}: saved {saved}, got {got}"
