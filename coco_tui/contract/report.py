"""Diffs and lint reports as plain text and as Markdown, in which a server's text stays text."""

import re

from coco_tui.contract.changes import SEVERITIES, Change, format_location
from coco_tui.contract.diff import Diff
from coco_tui.contract.impact import Impact, RefusedCall
from coco_tui.contract.lint import TOKEN_ESTIMATE, DefinitionSize, LintResult
from coco_tui.contract.lint_rules import LEVELS
from coco_tui.contract.values import ABSENT
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.text import clip, format_size, plural, sanitize

LEVEL_TITLES = {
    "error": "Breaks the revision (MUST)",
    "warning": "Against the revision's advice (SHOULD)",
    "interop": "Legal, but refused by popular clients",
    "note": "Notes",
}
_FOLLOWED_TITLE = "Changed guidance, which an agent follows"
_REFUSED_TITLE = "Recorded calls that would now be refused"
_UNPROVEN = "unproven: no example was confirmed"
_VALUE_LENGTH = 300
_LARGEST = 10
_HARMLESS_WORD = re.compile(r"""[("]?(?:[A-Za-z']+|-?[0-9][0-9,.-]*)[)"]?[,.:;]?""")


def diff_summary(diff: Diff) -> str:
    """One line, such as "1 breaking, 2 compatible"."""
    counts = diff.counts()
    parts = [f"{counts[severity]:,} {severity}" for severity in SEVERITIES if severity in counts]
    line = ", ".join(parts) or "no changes"
    if followed := sum(change.agent_follows for change in diff.changes):
        line += f"; {followed:,} to agent guidance"
    return line + (f"; {', '.join(diff.not_compared)} not compared" if diff.not_compared else "")


def lint_summary(report: LintResult) -> str:
    counts = report.counts()
    nouns = {"interop": "client refusal"}
    line = ", ".join(plural(counts[level], nouns.get(level, level)) for level in LEVELS if level in counts)
    return (line or "no findings") + (
        f"; {', '.join(report.not_checked)} not checked" if report.not_checked else ""
    )


def _sections(diff: Diff) -> list[tuple[str, list[Change]]]:
    graded = [
        change for change in diff.changes if not (change.agent_follows and change.severity == "cosmetic")
    ]
    sections = [
        (each.capitalize(), [change for change in graded if change.severity == each]) for each in SEVERITIES
    ]
    sections.insert(1, (_FOLLOWED_TITLE, [change for change in diff.changes if change.agent_follows]))
    return [(title, changes) for title, changes in sections if changes]


def _details(change: Change) -> list[tuple[str, str]]:
    details = []
    if change.item is None or len(change.path) > 2:
        for label, value in (("before", change.before), ("after", change.after)):
            # Guidance is shown whole: a clipped tail is where an unwelcome instruction would hide.
            if value is not ABSENT:
                details.append(
                    (label, dumps(value) if change.agent_follows else clip(dumps(value), _VALUE_LENGTH))
                )
    if change.example is not ABSENT:
        label = "now possible" if change.side == "output" else "now refused"
        details.append((label, clip(dumps(change.example), 10 * _VALUE_LENGTH)))
    return details


def _refusal(refusal: RefusedCall) -> str:
    call = refusal.call
    times = f" (called {call.times:,} times)" * (call.times > 1)
    return f"#{call.id} {call.method} {call.name}{times}: {'; '.join(refusal.reasons)}"


def _refusals(impact: Impact | None) -> list[str]:
    return [*map(_refusal, impact.refusals), *["and older ones"] * impact.truncated] if impact else []


def diff_text(diff: Diff, impact: Impact | None = None) -> str:
    lines = [diff_summary(diff)]
    for title, changes in _sections(diff):
        lines += ["", title]
        for change in changes:
            lines.append(
                f"  {format_location(change.path)}: {change.summary}" + f" ({_UNPROVEN})" * change.unproven
            )
            lines += [f"    {label}: {value}" for label, value in _details(change)]
    if refusals := _refusals(impact):
        lines += ["", _REFUSED_TITLE, *(f"  {refusal}" for refusal in refusals)]
    if diff.not_compared:
        lines += ["", "Not compared", *(f"  {name}: {why}" for name, why in diff.not_compared.items())]
    return _joined(lines)


def diff_markdown(diff: Diff, impact: Impact | None = None) -> str:
    lines = ["# Contract changes", "", f"**{diff_summary(diff)}**"]
    for title, changes in _sections(diff):
        lines += ["", f"## {title}", ""]
        for change in changes:
            lines.append(
                f"- {_code(format_location(change.path))}: {_prose(change.summary)}"
                + f" (*{_UNPROVEN}*)" * change.unproven
            )
            lines += [f"  - {label}: {_code(value)}" for label, value in _details(change)]
    if refusals := _refusals(impact):
        lines += ["", f"## {_REFUSED_TITLE}", "", *(f"- {_code(refusal)}" for refusal in refusals)]
    if diff.not_compared:
        lines += [
            "",
            "## Not compared",
            "",
            *(f"- {name}: {_code(why)}" for name, why in diff.not_compared.items()),
        ]
    return _joined(lines)


def _heading(report: LintResult) -> str:
    return f"Revision {report.revision}{' (assumed)' * report.assumed}: {lint_summary(report)}"


def _measure(size: DefinitionSize) -> str:
    return f"{format_size(size.size)}, about {plural(size.estimated_tokens, 'token')}"


def _total(report: LintResult) -> str:
    total = DefinitionSize((), sum(each.size for each in report.sizes))
    largest = f" The {_LARGEST} largest:" * (len(report.sizes) > _LARGEST)
    return f"{plural(len(report.sizes), 'definition')}: {_measure(total)} ({TOKEN_ESTIMATE}).{largest}"


def lint_text(report: LintResult) -> str:
    lines = [_heading(report)]
    for level in filter(report.counts().get, LEVELS):
        lines += ["", LEVEL_TITLES[level]]
        for each in (finding for finding in report.findings if finding.level == level):
            lines += [
                f"  {format_location(each.path) or 'server'}: {each.fact}",
                f"    {each.rule} [{each.citation}]",
            ]
    if report.not_checked:
        lines += ["", "Not checked", *(f"  {name}: {why}" for name, why in report.not_checked.items())]
    if report.sizes:
        lines += [
            "",
            _total(report),
            *(f"  {format_location(each.path)}: {_measure(each)}" for each in report.sizes[:_LARGEST]),
        ]
    return _joined(lines)


def lint_markdown(report: LintResult) -> str:
    lines = ["# Lint", "", f"**{_prose(_heading(report))}**"]
    for level in filter(report.counts().get, LEVELS):
        lines += ["", f"## {LEVEL_TITLES[level]}", ""]
        for each in (finding for finding in report.findings if finding.level == level):
            lines.append(
                f"- {_code(format_location(each.path) or 'server')}: {_prose(each.fact)} "
                f"([{each.rule}]({each.url}))"
            )
    if report.not_checked:
        lines += ["", "## Not checked", ""]
        lines += [f"- {_prose(name)}: {_code(why)}" for name, why in report.not_checked.items()]
    if report.sizes:
        lines += ["", "## Sizes", "", _total(report), ""]
        lines += [
            f"- {_code(format_location(each.path))}: {_measure(each)}" for each in report.sizes[:_LARGEST]
        ]
    return _joined(lines)


def _joined(lines: list[str]) -> str:
    return "".join(sanitize(line) + "\n" for line in lines)


def _code(text: str) -> str:
    """A code span: the one place where GitHub also leaves mentions, issue numbers and addresses alone."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    padding = " " if not text or text[0] in "` " or text[-1] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _prose(text: str) -> str:
    """Words as they are, but from the first to the last that Markdown might act on, as code."""
    words = text.split(" ")
    active = [index for index, word in enumerate(words) if not _HARMLESS_WORD.fullmatch(word)]
    if not active:
        return text
    span = slice(active[0], active[-1] + 1)
    words[span] = [_code(" ".join(words[span]))]
    return " ".join(words)
