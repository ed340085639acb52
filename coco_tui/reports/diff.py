"""Builds the report of a contract diff."""

from collections import Counter
from collections.abc import Iterator, Sequence

from coco_tui.contract.changes import SEVERITIES, Change
from coco_tui.contract.diff import Diff
from coco_tui.contract.impact import Impact, RefusedCall
from coco_tui.contract.values import ABSENT
from coco_tui.reports.gate import Gate
from coco_tui.reports.grouping import (
    common_pattern,
    group_by,
    group_changes,
    is_whole_entry,
    places,
    some_names,
)
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.reports.word_diff import word_diff, word_runs
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.text import clip, plural

_VALUE_LENGTH = 300
# Guidance that adds no words is folded when there are more groups of it than this.
_MAX_SHORTENED = 10


def diff_summary(diff: Diff, accepted: Sequence[Change] = ()) -> str:
    """Return one line, such as "1 breaking, 2 compatible". Accepted changes are counted apart."""
    counts = Counter(diff.counts()) - Counter(change.severity for change in accepted)
    parts = [f"{counts[severity]:,} {severity}" for severity in SEVERITIES if severity in counts]
    line = ", ".join([*parts, f"{len(accepted):,} accepted"] if accepted else parts) or "no changes"
    if followed := sum(change.agent_follows for change in diff.changes):
        line += f" ({followed:,} of them {'changes' if followed == 1 else 'change'} agent guidance)"
    return line + (f"; {', '.join(diff.not_compared)} not compared" if diff.not_compared else "")


def diff_report(
    diff: Diff,
    impact: Impact | None = None,
    gate: Gate | None = None,
    *,
    verbose: bool = False,
    has_failed_list: bool = True,
) -> Report:
    """Build the report. Without `has_failed_list`, a missing list was never asked for, and is no error."""
    gate = gate or Gate(SEVERITIES)
    judged = [(each, gate.status(each.severity, each.rule, each.path)) for each in diff.changes]
    accepted = [change for change, status in judged if status == "accepted"]

    def data() -> JsonObject:
        changes = [change.to_json() | {"accepted": status == "accepted"} for change, status in judged]
        return diff.to_json() | {"changes": changes} | (impact.to_json() if impact else {})

    def section(severity: str, changes: list[Change]) -> Section:
        status = gate.status_at(severity)
        if verbose or severity == "breaking" or status == "failure":
            return Section(severity.capitalize(), _items(changes, status, verbose))
        return Section(severity.capitalize(), _counts_by_rule(changes))

    def sections() -> Iterator[Section]:
        remaining = [change for change, status in judged if status != "accepted"]
        guidance = [each for each in remaining if each.agent_follows and each.severity != "breaking"]
        others = [each for each in remaining if not each.agent_follows or each.severity == "breaking"]
        graded = [
            section(severity, [each for each in others if each.severity == severity])
            for severity in SEVERITIES
        ]
        yield graded[0]
        if impact:
            note = "There are older ones too." if impact.truncated else ""
            refused = list(map(_refused_call, impact.refusals))
            yield Section("Recorded calls that would now be refused", refused, note, has_test_cases=False)
        unread: ItemStatus = "error" if has_failed_list else "passed"
        yield Section("Not compared", [Item(name, why, unread) for name, why in diff.not_compared.items()])
        yield Section("Accepted", _accepted_items(accepted, verbose))
        yield _guidance_section(guidance, gate, verbose)
        yield from graded[1:]

    has_failure = any(status == "failure" for _, status in judged)
    summary = diff_summary(diff, accepted)
    return Report(data, None, "Contract changes", summary, sections, verbose, has_failure)


def _items(changes: list[Change], status: ItemStatus, verbose: bool) -> list[Item]:
    return [_item(group, status, verbose) for group in group_changes(changes)]


def _accepted_items(changes: list[Change], verbose: bool) -> list[Item]:
    if verbose:
        return _items(changes, "accepted", verbose)
    breaks = _items([each for each in changes if each.severity == "breaking"], "accepted", verbose)
    others = _counts_by_rule([each for each in changes if each.severity != "breaking"])
    return [
        *(item._replace(message=f"{item.message} (breaking)", details=item.details[:1]) for item in breaks),
        *(item._replace(status="accepted") for item in others),
    ]


def _guidance_section(changes: list[Change], gate: Gate, verbose: bool) -> Section:
    """List the changes that an agent follows. Only those that merely remove words may be folded."""
    groups = group_changes(changes)
    shortened = [
        each
        for each in groups
        if gate.status_at(each[0].severity) == "passed" and only_removes_words(each[0])
    ]
    folded = [] if verbose or len(shortened) <= _MAX_SHORTENED else shortened
    hidden = set(map(id, folded))
    items = [
        _item(each, gate.status_at(each[0].severity), verbose) for each in groups if id(each) not in hidden
    ]
    note = f"And {plural(sum(map(len, folded)), 'change')} that only remove text, which -v shows."
    return Section("Changed guidance, which an agent follows", items, note if folded else "")


def only_removes_words(change: Change) -> bool:
    texts = reworded_texts(change)
    return texts is not None and all(run.kind != "added" for run in word_runs(*texts))


def reworded_texts(change: Change) -> tuple[str, str] | None:
    """Return the old and the new text of a changed description or of changed instructions."""
    before, after = ("" if each is ABSENT else each for each in (change.before, change.after))
    is_prose = change.agent_follows and change.path[-1] in ("description", "instructions")
    return (before, after) if is_prose and isinstance(before, str) and isinstance(after, str) else None


def _counts_by_rule(changes: list[Change]) -> list[Item]:
    return [
        Item(group[0].rule, some_names(each.item or str(each.path[0]) for each in group), times=len(group))
        for group in sorted(group_by(changes, lambda change: change.rule), key=len)
    ]


def _item(group: list[Change], status: ItemStatus, verbose: bool) -> Item:
    change = next((each for each in group if not each.unproven), group[0])
    paths = [each.path for each in group]
    details = [*places(paths, verbose=verbose), *_values(change, len(group) == 1, verbose)]
    if is_whole_entry(change) and len(group) > 1 and not verbose:
        # With a removal, the names are all there is to know.
        details = [("in", ", ".join(str(each.item) for each in group))]
    if change.example is not ABSENT:
        label = "now possible" if change.side == "output" else "now refused"
        label += f" in {change.item}" if len(group) > 1 else ""
        details.append((label, clip(dumps(change.example), 10 * _VALUE_LENGTH)))
    message = change.summary + (" (unproven: no example was confirmed)" if change.unproven else "")
    return Item(common_pattern(paths), message, status, change.rule, details=details, times=len(group))


def _values(change: Change, is_alone: bool, verbose: bool) -> list[tuple[str, str]]:
    if is_whole_entry(change) or (change.path[-1] == "required" and not is_alone):
        return []
    if (texts := reworded_texts(change)) and (words := word_diff(*texts, verbose=verbose)):
        return [("text", words)]
    values = {"before": change.before, "after": change.after}
    spelled = {label: dumps(value) for label, value in values.items() if value is not ABSENT}
    if change.agent_follows and not verbose and all(text in change.summary for text in spelled.values()):
        return []
    is_whole = verbose or change.agent_follows
    return [(label, text if is_whole else clip(text, _VALUE_LENGTH)) for label, text in spelled.items()]


def _refused_call(refusal: RefusedCall) -> Item:
    call = refusal.call
    times = f" (called {call.times:,} times)" if call.times > 1 else ""
    return Item(f"#{call.id} {call.method} {call.name}{times}", "; ".join(refusal.reasons))
