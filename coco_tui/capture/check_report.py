"""Builds the report of a log's check."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from coco_tui.reports.gate import Gate
from coco_tui.reports.grouping import group_by, some_names
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.rules.findings import Finding
from coco_tui.rules.registry import LEVELS
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.capture.checks import LogChecker

_TITLES = {"error": "Errors", "warning": "Warnings", "interop": "Refused by popular clients", "note": "Notes"}


def has_passed(checker: "LogChecker", gate: Gate) -> bool:
    return not any(count for level, count in checker.counts.items() if level in gate.failing_levels)


def check_report(file: str, checker: "LogChecker", gate: Gate, *, verbose: bool = False) -> Report:
    """Build the report from a checker that has been fed the whole log."""
    findings, errors, warnings = checker.findings(), checker.counts["error"], checker.counts["warning"]
    omitted = checker.counts.total() + checker.accepted - len(findings)
    counts = [plural(checker.frames, "frame"), plural(errors, "error"), plural(warnings, "warning")]
    counts += [f"{checker.accepted:,} accepted"] if checker.accepted else []
    summary = f"{'OK' if has_passed(checker, gate) else 'FAIL'}: {', '.join(counts)}"
    more = f"and {plural(omitted, 'more finding')} of the same rules" if omitted else ""

    def data() -> JsonObject:
        return {
            "file": file,
            "frames": checker.frames,
            "issues": [_finding_json(each) for each in findings],
            "omitted": omitted,
            "errors": errors,
            "warns": warnings,
            "accepted": checker.accepted,
            "ok": has_passed(checker, gate),
        }

    def lines() -> Iterator[str]:
        for each in findings:
            level = f"accepted {each.level}" if each.is_accepted else each.level
            yield f"line {each.number + 1}: {level} {each.rule}: {each.fact}  [{each.citation}]"
        yield from filter(None, [more, summary])

    def sections() -> Iterator[Section]:
        for level in LEVELS:
            found = [each for each in findings if each.level == level and not each.is_accepted]
            yield Section(_TITLES[level], _items(found, gate.status_at(level), verbose))
        accepted = [each for each in findings if each.is_accepted]
        yield Section("Accepted", _items(accepted, "accepted", verbose))
        yield Section("Not listed", [Item("omitted", more)] if more else [], has_test_cases=False)

    return Report(data, lines, f"Check of {file}", summary, sections, verbose)


def _finding_json(finding: Finding) -> JsonObject:
    return {
        "line": finding.number + 1,
        # mcp-scope's two names and words.
        "severity": {"error": "error", "warning": "warn"}.get(finding.level, "info"),
        "msg": finding.fact,
        "rule": finding.rule,
        "level": finding.level,
        "citation": finding.citation,
        "url": finding.url,
        "accepted": finding.is_accepted,
    }


def _items(findings: list[Finding], status: ItemStatus, verbose: bool) -> list[Item]:
    items = []
    for group in sorted(group_by(findings, lambda each: (each.rule, each.fact)), key=len):
        first, others = group[0], [str(each.number + 1) for each in group[1:]]
        item = Item(f"line {first.number + 1}", first.fact, status, first.rule, first.citation, first.url)
        details = [("also on", ", ".join(others) if verbose else some_names(others))] if others else []
        items.append(item._replace(details=details, times=len(group)))
    return items
