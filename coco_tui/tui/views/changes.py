"""Shows how a contract changed, and which recorded calls that breaks."""

import asyncio
from collections.abc import Sequence

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, Call
from coco_tui.client.history_recorder import history_impact
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.changes import Change, format_location
from coco_tui.contract.diff import Diff
from coco_tui.contract.impact import Impact, RefusedCall
from coco_tui.contract.snapshot import Snapshot
from coco_tui.contract.values import ABSENT
from coco_tui.reports.diff import diff_report, diff_summary, reworded_texts
from coco_tui.reports.grouping import group_by, some_names
from coco_tui.reports.render import render
from coco_tui.reports.tables.formats import to_markdown
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch, ParagraphsBranch, TextBranch
from coco_tui.tui.views.change_rows import ChangeRow, WordDiffBranch, change_rows, visible
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import plural

SEVERITY_MARKS: dict[str, Span] = {
    "breaking": ("✕ ", "error"),
    "compatible": ("+ ", "ok"),
    "cosmetic": ("· ", "muted"),
}
_METHODS = {"tools": CALL_TOOL, "prompts": GET_PROMPT}


class ChangesDetail(ListDetail[ChangeRow | RefusedCall]):
    """Lists the changes between two snapshots, and the recorded calls that would be refused."""

    title = "Changes"

    def __init__(
        self,
        host: Host,
        server: ManagedServer,
        diff: Diff,
        sides: tuple[Snapshot, Snapshot],
        caption: str,
    ) -> None:
        super().__init__()
        self._host = host
        self._server = server
        self._diff = diff
        self._caption = caption
        self._summary = diff_summary(diff)
        self._impact = Impact()
        self._top_rows = change_rows(diff.changes)
        self._refill()
        if diff.severity == "breaking":
            host.spawn(self._find_impact(*sides))

    async def _find_impact(self, before: Snapshot, after: Snapshot) -> None:
        store, ids = self._host.store, [self._server.saved.id]
        self._impact = await asyncio.to_thread(history_impact, store, ids, after, before)
        self._refill()

    def _refill(self) -> None:
        rows = list(visible(self._top_rows))
        breaking = sum(row.changes[0].severity == "breaking" for row in rows)
        self.fill([*rows[:breaking], *self._impact.refusals, *rows[breaking:]], "The contracts are the same.")

    def _words(self, entry: ChangeRow | RefusedCall) -> tuple[str, str]:
        """The filter finds a folded row by the changes inside it too."""
        inside = entry.changes if isinstance(entry, ChangeRow) and entry.children else []
        name, text = super()._words(entry)
        return name, " ".join([text, *(f"{each.item or ''} {each.summary}" for each in inside)])

    def heading(self) -> list[tuple[str, str]]:
        refused = sum(refusal.call.times for refusal in self._impact.refusals)
        more = " and more" if self._impact.truncated else ""
        impact = f"{plural(refused, 'recorded call')}{more} would be refused."
        return [(f"{self._caption}: {self._summary}.", "muted"), *([(impact, "error")] if refused else [])]

    def draw(self, entry: ChangeRow | RefusedCall) -> Line:
        if isinstance(entry, RefusedCall):
            call = entry.call
            return [
                ("↺ ", "error"),
                (call.name, "text"),
                (f" {dumps(call.arguments)}", "faint"),
                GAP,
                (" refused", "error"),
            ]
        change, count = entry.changes[0], len(entry.changes)
        mark, role, *_ = SEVERITY_MARKS[change.severity]
        is_guidance = change.agent_follows and role == "muted"
        word: Span = (" guidance", "warning") if is_guidance else (f" {change.severity}", role)
        arrow = ("▾ " if entry.is_open else "▸ ") if entry.children else ""
        line: Line = [("  " * entry.depth + mark, role), (arrow, "muted")]
        if entry.title:
            return [*line, (entry.title, "text"), GAP, word]
        name = change.item or format_location(change.path)
        if count > 1:
            is_in_one = change.item and all(each.item == change.item for each in entry.changes)
            name = f"{name} {count:,} ×" if is_in_one else f"{count:,} ×"
        field = _field(change) if all(_field(each) == _field(change) for each in entry.changes) else ""
        return [*line, (name, "text"), (field, "key"), (f" {change.summary}", "muted"), GAP, word]

    def describe(self, entry: ChangeRow | RefusedCall) -> Branch:
        if isinstance(entry, RefusedCall):
            call = entry.call
            words = [(f"Call #{call.id} in the history would now be refused.", "text")]
            words += [(reason, "error") for reason in entry.reasons]
            return SectionsBranch(
                [
                    Section([(call.name, "strong")], ParagraphsBranch(words)),
                    _value("Arguments", call.arguments),
                ]
            )
        if entry.title:
            rules = sorted(group_by(entry.changes, lambda each: each.rule), key=len)
            counts = {f"{each[0].rule} ({len(each):,})": _names(each) for each in rules}
            return SectionsBranch([Section([(entry.title, "strong")], KeyValueBranch(counts))])
        return _describe_group(entry.changes)

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Fold" if isinstance(row := self.rows.selected, ChangeRow) and row.is_open else "Unfold"

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        row = self.rows.selected
        return (
            "" if self._host.rows is self.rows and isinstance(row, ChangeRow) and row.children else IRRELEVANT
        )

    @action("enter")
    def action_enter(self) -> None:
        if isinstance(row := self.rows.selected, ChangeRow):
            row.is_open = not row.is_open
            self._refill()

    def _call(self) -> Call | None:
        entry = self.rows.selected
        if isinstance(entry, RefusedCall):
            return Call(entry.call.method, entry.call.name, entry.call.arguments)
        change = entry.changes[0] if entry and not entry.title else None
        if (
            change
            and change.side == "input"
            and change.list_name in _METHODS
            and change.example is not ABSENT
        ):
            return Call(_METHODS[change.list_name], change.item, change.example)
        return None

    @footer_label("open_in_form")
    def label_open_in_form(self) -> str:
        return "Try example"

    @disabled_reason("open_in_form")
    def disabled_reason_open_in_form(self) -> str:
        return "" if self._call() else "This change has no example of arguments"

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        if call := self._call():
            self._host.open_in_form(self._server, call)

    def copyables(self) -> list[Copyable]:
        report = diff_report(self._diff, self._impact, verbose=True)
        return [
            Copyable("m", "All changes as Markdown", lambda: render(report, "markdown")),
            Copyable("b", "All changes as a Markdown table", lambda: _as_table(self._diff.changes)),
            Copyable("t", "All changes as text", lambda: render(report, "text")),
        ]


def _as_table(changes: Sequence[Change]) -> str:
    titles = ("Severity", "Where", "Change", "Rule")
    ordered = sorted(changes, key=lambda each: list(SEVERITY_MARKS).index(each.severity))
    cells = ((each.severity, format_location(each.path), each.summary, each.rule) for each in ordered)
    return to_markdown([dict(zip(titles, row, strict=True)) for row in cells], [(title,) for title in titles])


def _describe_group(changes: list[Change]) -> Branch:
    """Describe the first of some identical changes, and say where the others are."""
    change = changes[0]
    unproven = "Unproven: no rule could clear it, and no example was confirmed."
    others = some_names(
        each.item if each.item and each.item != change.item else format_location(each.path)
        for each in changes[1:]
    )
    words = [
        (f"{change.summary}  [{change.rule}]", "text"),
        (f"The same in {others}." if len(changes) > 1 else "", "muted"),
        (unproven if change.unproven else "", "warning"),
        ("An agent reads this and acts on it." if change.agent_follows else "", "warning"),
    ]
    sections = [
        Section([(format_location(change.path), "key")], ParagraphsBranch(words), Node(change.to_json()))
    ]
    if (texts := reworded_texts(change)) and (word_diff := WordDiffBranch(*texts)).runs:
        sections.append(Section([("Changed words", "strong")], word_diff))
    example = "Example that is now possible" if change.side == "output" else "Example that is now refused"
    values = {example: change.example, "Before": change.before, "After": change.after}
    sections += [_value(title, value) for title, value in values.items() if value is not ABSENT]
    return SectionsBranch(sections)


def _names(changes: list[Change]) -> str:
    return some_names(each.item or format_location(each.path) for each in changes)


def _field(change: Change) -> str:
    """Name the argument or result field that changed, without the schema's keywords around it."""
    names, steps = [], iter(change.path[2:] if change.item else ())
    for step in steps:
        if step in ("properties", "arguments") and (name := next(steps, None)) is not None:
            names.append(str(name))
    return f" {'.'.join(names)}" if names else ""


def _value(title: str, value: Json) -> Section:
    body = TextBranch(value, "string") if isinstance(value, str) and value else payload_branch(value)
    return Section([(title, "strong")], body, Node(value))
