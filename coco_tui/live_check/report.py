"""Builds the report of a live check."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from coco_tui.client.calls import CALL_TOOL
from coco_tui.collections.variables import literal
from coco_tui.contract.lint import finding_json
from coco_tui.live_check.result import RAISED, CheckResult, FuzzCounts, LiveFinding
from coco_tui.reports.gate import Gate
from coco_tui.reports.grouping import common_pattern, group_by, places
from coco_tui.reports.lint import LEVEL_TITLES, count_by_level
from coco_tui.reports.model import Item, ItemStatus, Report, Section
from coco_tui.rules.registry import LEVELS
from coco_tui.store.collections import Collection, SavedCall, numbered
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import plural


def check_summary(result: CheckResult, accepted: Sequence[LiveFinding] = ()) -> str:
    """Return one line, such as "1 error, 2 notes in 31 probes". Accepted findings are counted apart."""
    found = count_by_level((each.finding for each in result.findings), [each.finding for each in accepted])
    calls = sum(each.valid + each.invalid for each in result.fuzzed.values())
    tried = plural(len(result.probes), "probe") + (f" and {plural(calls, 'call')}" if result.fuzz else "")
    return f"{found} in {tried}" + (
        f"; {len(result.not_checked):,} not checked" if result.not_checked else ""
    )


def live_report(result: CheckResult, gate: Gate | None = None, *, verbose: bool = False) -> Report:
    gate = gate or Gate(LEVELS)
    judged = [
        (each, gate.status(each.finding.level, each.finding.rule, each.finding.path))
        for each in result.findings
    ]
    accepted = [each for each, status in judged if status == "accepted"]
    has_failure = any(status == "failure" for _, status in judged)

    def data() -> JsonObject:
        fuzz = result.fuzz and {
            "seed": result.fuzz.seed,
            "called": {name: asdict(counts) for name, counts in result.fuzzed.items()},
            "leftOut": result.left_out,
        }
        return {
            "serverInfo": result.server_info,
            "revisions": result.revisions,
            "ok": not (has_failure or result.not_checked),
            "findings": [_finding_json(each) | {"accepted": status == "accepted"} for each, status in judged],
            "probes": [
                {"name": each.name, "revision": each.revision, "passed": each.has_passed}
                for each in result.probes
            ],
            "notChecked": result.not_checked,
            "fuzz": fuzz,
        }

    def sections() -> Iterator[Section]:
        for level in LEVELS:
            found = [each for each, status in judged if each.finding.level == level and status != "accepted"]
            yield Section(LEVEL_TITLES[level], _items(found, gate.status_at(level), result, verbose))
        yield Section("Accepted", _items(accepted, "accepted", result, verbose))
        yield Section("Not checked", [Item(name, why, "error") for name, why in result.not_checked.items()])
        yield Section("Passed", _passed(result, verbose))
        if result.fuzz:
            called = [Item(name, describe_counts(counts)) for name, counts in result.fuzzed.items()]
            yield Section("Tools called", called, f"Repeat these calls with --seed {result.fuzz.seed}.")
            yield Section("Tools left out", _left_out(result), "Name one with --tool to have it called.")

    verdict = "FAIL" if has_failure else "INCOMPLETE" if result.not_checked else "OK"
    summary = f"{verdict} ({', '.join(result.revisions)}): {check_summary(result, accepted)}"
    commands = tuple(each.failing_call.command for each in result.findings if each.failing_call)
    return Report(data, None, "Check", summary, sections, verbose, has_failure, commands)


def failing_calls(result: CheckResult) -> Collection:
    """Return the failing calls as a collection. One with invalid arguments expects to be refused."""
    calls: list[SavedCall] = []
    for found in result.findings:
        if failing := found.failing_call:
            tool, taken = failing.call.name or "", {each.name for each in calls}
            name = next(each for each in numbered(f"{tool}: {found.finding.rule}") if each not in taken)
            expect = [] if failing.is_valid else [{"path": "$.isError", "equals": True}]
            arguments = literal(failing.call.arguments)
            calls.append(SavedCall(name, CALL_TOOL, literal(tool), arguments, result.server, expect=expect))
    return Collection("fuzz failures", calls)


def describe_counts(counts: FuzzCounts) -> str:
    text = f"{counts.valid:,} valid and {plural(counts.invalid, 'invalid call')}"
    text += f", {counts.omitted:,} more not made" if counts.omitted else ""
    return text + ("" if counts.succeeded else "; none succeeded, so no output was checked")


def _finding_json(found: LiveFinding) -> JsonObject:
    document = finding_json(found.finding) | {
        "revisions": found.revisions,
        "frames": [{verb: text} for verb, text in found.frames],
        "stderr": found.stderr,
    }
    if failing := found.failing_call:
        call = {"tool": failing.call.name, "arguments": failing.call.arguments, "valid": failing.is_valid}
        document |= {"call": call, "command": failing.command}
    return document


def _items(findings: list[LiveFinding], status: ItemStatus, result: CheckResult, verbose: bool) -> list[Item]:
    def kind(each: LiveFinding) -> tuple[object, ...]:
        found = each.finding
        return found.rule, found.fact, found.path[:1], len(found.path), tuple(each.revisions)

    items = []
    for group in sorted(group_by(findings, kind), key=len):
        first, paths = group[0], [each.finding.path for each in group]
        details = places(paths, verbose=verbose)
        if first.revisions != result.revisions and not first.failing_call:
            details.append(("only in", ", ".join(first.revisions)))
        for each in group if verbose else group[:1]:
            details += [("repeat", each.failing_call.command)] if each.failing_call else []
        # The fact says enough for a lesser finding, and a command repeats a call.
        if verbose or (first.finding.level == "error" and not first.failing_call):
            details += first.frames
        found, subject = first.finding, common_pattern(paths) or "server"
        item = Item(
            subject,
            _fact_beside_stderr(first),
            status,
            found.rule,
            found.citation,
            found.url,
            details,
            first.stderr,
        )
        items.append(item._replace(times=len(group)))
    return items


def _fact_beside_stderr(found: LiveFinding) -> str:
    """Return the fact, without the exception's words if the stderr under it begins with them."""
    fact, words = found.finding.fact, found.stderr.partition("\n")[0].partition(": ")[2]
    return RAISED if words and fact.startswith(RAISED) and fact.endswith(words) else fact


def _passed(result: CheckResult, verbose: bool) -> list[Item]:
    passed = [each for each in result.probes if each.has_passed]
    if verbose:
        return [Item(each.revision, each.name) for each in passed]
    by_revision = group_by(passed, lambda each: each.revision)
    return [Item(group[0].revision, ", ".join(each.name for each in group)) for group in by_revision]


def _left_out(result: CheckResult) -> list[Item]:
    return [
        Item(", ".join(names), result.left_out[names[0]], "skipped")
        for names in group_by(result.left_out, result.left_out.get)
    ]
