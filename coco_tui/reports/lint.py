"""Builds the report of a contract's lint."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from coco_tui.contract.changes import format_location
from coco_tui.contract.lint import LintResult, finding_json
from coco_tui.contract.sizes import TOKEN_ESTIMATE, DefinitionSize, total
from coco_tui.reports.gate import Gate
from coco_tui.reports.grouping import common_pattern, group_by, places
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.rules.findings import Finding
from coco_tui.rules.registry import LEVELS
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_size, plural

LEVEL_TITLES = {
    "error": "Breaks the revision (MUST)",
    "warning": "Against the revision's advice (SHOULD)",
    "interop": "Legal, but refused by popular clients",
    "note": "Notes",
}
_LARGEST = 10


def count_by_level(findings: Iterable[Finding], accepted: Sequence[Finding]) -> str:
    """Return words such as "1 error, 2 notes". The findings that are `accepted` are counted apart."""
    counts = Counter(each.level for each in findings) - Counter(each.level for each in accepted)
    nouns = {"interop": "client refusal"}
    parts = [plural(counts[level], nouns.get(level, level)) for level in LEVELS if level in counts]
    return ", ".join([*parts, f"{len(accepted):,} accepted"] if accepted else parts) or "no findings"


def lint_summary(result: LintResult, accepted: Sequence[Finding] = ()) -> str:
    line = count_by_level(result.findings, accepted)
    return line + (f"; {', '.join(result.not_checked)} not checked" if result.not_checked else "")


def lint_report(
    result: LintResult, gate: Gate | None = None, *, verbose: bool = False, has_failed_list: bool = True
) -> Report:
    """Build the report. Without `has_failed_list`, an unchecked list was never asked for, and is no error."""
    gate = gate or Gate(LEVELS)
    judged = [(each, gate.status(each.level, each.rule, each.path)) for each in result.findings]
    accepted = [finding for finding, status in judged if status == "accepted"]

    def data() -> JsonObject:
        findings = [finding_json(finding) | {"accepted": status == "accepted"} for finding, status in judged]
        return result.to_json() | {"findings": findings}

    def sections() -> Iterator[Section]:
        for level in LEVELS:
            findings = [each for each, status in judged if each.level == level and status != "accepted"]
            yield Section(LEVEL_TITLES[level], _items(findings, gate.status_at(level), verbose))
        yield Section("Accepted", _items(accepted, "accepted", verbose))
        unread: ItemStatus = "error" if has_failed_list else "passed"
        yield Section("Not checked", [Item(name, why, unread) for name, why in result.not_checked.items()])
        yield _sizes(result.sizes)

    revision = f"Revision {result.revision}{' (assumed)' if result.assumed else ''}"
    has_failure = any(status == "failure" for _, status in judged)
    summary = f"{revision}: {lint_summary(result, accepted)}"
    return Report(data, None, "Lint", summary, sections, verbose, has_failure)


def _items(findings: list[Finding], status: ItemStatus, verbose: bool) -> list[Item]:
    items = []
    for group in group_by(findings, lambda each: (each.rule, each.fact, each.path[:1], len(each.path))):
        first, paths = group[0], [each.path for each in group]
        item = Item(
            common_pattern(paths) or "server", first.fact, status, first.rule, first.citation, first.url
        )
        items.append(item._replace(details=places(paths, verbose=verbose), times=len(group)))
    return sorted(items, key=lambda item: item.times)


def _sizes(sizes: list[DefinitionSize]) -> Section:
    def measure(size: DefinitionSize) -> str:
        sent = f"about {plural(size.estimated_tokens, 'token')}" if size.sent_size else "nothing"
        return f"{sent} sent to a model; whole, {format_size(size.size)} or {size.definition_tokens:,} tokens"

    return Section(
        f"The {_LARGEST} largest definitions" if len(sizes) > _LARGEST else "Sizes",
        [Item(format_location(each.path), measure(each)) for each in sizes[:_LARGEST]],
        f"{plural(len(sizes), 'definition')}: {measure(total(sizes))} ({TOKEN_ESTIMATE}).",
        has_test_cases=False,
    )
