"""Shows how a contract changed, and which recorded calls that breaks."""

import asyncio

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, Call
from coco_tui.client.history_recorder import history_impact
from coco_tui.client.manager import ManagedServer
from coco_tui.contract import report
from coco_tui.contract.changes import Change, format_location
from coco_tui.contract.diff import Diff
from coco_tui.contract.impact import Impact, RefusedCall
from coco_tui.contract.snapshot import Snapshot
from coco_tui.contract.values import ABSENT
from coco_tui.tui.host import Host
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import ParagraphsBranch, TextBranch
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import Json, dumps
from coco_tui.util.text import plural

SEVERITY_MARKS: dict[str, Span] = {
    "breaking": ("✕ ", "error"),
    "compatible": ("+ ", "ok"),
    "cosmetic": ("· ", "muted"),
}
_METHODS = {"tools": CALL_TOOL, "prompts": GET_PROMPT}


class ChangesDetail(ListDetail[Change | RefusedCall]):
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
        self._summary = report.diff_summary(diff)
        self._impact = Impact()
        self.fill(diff.changes, "The contracts are the same.")
        if diff.severity == "breaking":
            host.spawn(self._find_impact(*sides))

    async def _find_impact(self, before: Snapshot, after: Snapshot) -> None:
        store, ids = self._host.store, [self._server.saved.id]
        self._impact = await asyncio.to_thread(history_impact, store, ids, after, before)
        changes = self._diff.changes
        breaking = sum(change.severity == "breaking" for change in changes)
        self.fill([*changes[:breaking], *self._impact.refusals, *changes[breaking:]])

    def heading(self) -> list[tuple[str, str]]:
        refused = sum(refusal.call.times for refusal in self._impact.refusals)
        more = " and more" if self._impact.truncated else ""
        impact = f"{plural(refused, 'recorded call')}{more} would be refused."
        return [(f"{self._caption}: {self._summary}.", "muted"), *([(impact, "error")] if refused else [])]

    def draw(self, entry: Change | RefusedCall) -> Line:
        if isinstance(entry, RefusedCall):
            call = entry.call
            return [
                ("↺ ", "error"),
                (call.name, "text"),
                (f" {dumps(call.arguments)}", "faint"),
                GAP,
                (" refused", "error"),
            ]
        mark, role, *_ = SEVERITY_MARKS[entry.severity]
        word: Span = (
            (" guidance", "warning")
            if entry.agent_follows and role == "muted"
            else (f" {entry.severity}", role)
        )
        return [
            (mark, role),
            (entry.item or format_location(entry.path), "text"),
            (_field(entry), "key"),
            (f" {entry.summary}", "muted"),
            GAP,
            word,
        ]

    def describe(self, entry: Change | RefusedCall) -> Branch:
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
        words = [
            (entry.summary, "text"),
            (
                "Unproven: no rule could clear it, and no example was confirmed." if entry.unproven else "",
                "warning",
            ),
            ("An agent reads this and acts on it." if entry.agent_follows else "", "warning"),
        ]
        example = "Example that is now possible" if entry.side == "output" else "Example that is now refused"
        values = {example: entry.example, "Before": entry.before, "After": entry.after}
        sections = [
            Section([(format_location(entry.path), "key")], ParagraphsBranch(words), Node(entry.to_json()))
        ]
        return SectionsBranch(
            [*sections, *(_value(title, value) for title, value in values.items() if value is not ABSENT)]
        )

    def _call(self) -> Call | None:
        entry = self.rows.selected
        if isinstance(entry, RefusedCall):
            return Call(entry.call.method, entry.call.name, entry.call.arguments)
        if entry and entry.side == "input" and entry.list_name in _METHODS and entry.example is not ABSENT:
            return Call(_METHODS[entry.list_name], entry.item, entry.example)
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
        diff, impact = self._diff, self._impact
        return [
            Copyable("m", "All changes as Markdown", lambda: report.diff_markdown(diff, impact)),
            Copyable("t", "All changes as text", lambda: report.diff_text(diff, impact)),
        ]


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
