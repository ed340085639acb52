"""Runs the live check of a server, and shows its findings with their frames and failing calls."""

import asyncio
from dataclasses import replace
from typing import NamedTuple

from coco_tui.client.connection import Connection
from coco_tui.client.manager import ManagedServer
from coco_tui.client.responder import DecliningResponder
from coco_tui.collections.file_format import to_bytes
from coco_tui.contract.changes import format_location
from coco_tui.errors import CocoError
from coco_tui.live_check.fuzzing import reason_to_leave_out
from coco_tui.live_check.report import check_summary, describe_counts, failing_calls, live_report
from coco_tui.live_check.result import CheckResult, FailingCall, FuzzOptions, LiveFinding
from coco_tui.live_check.runner import LiveCheck
from coco_tui.reports.grouping import some_names
from coco_tui.reports.render import render
from coco_tui.store.saved_contracts import other_contracts
from coco_tui.tui.host import Host
from coco_tui.tui.log_drawer.branch import LEVEL_MARKS
from coco_tui.tui.log_drawer.rows import LogRows
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import dumps
from coco_tui.wire.index import LogIndex
from coco_tui.wire.live_log import LiveLogFile

_MARKS: dict[str, Span] = {"passed": ("✓ ", "ok"), "not checked": ("? ", "warning")}


class _Remark(NamedTuple):
    """A row that is no finding: a probe that passed, a tool, or something that was not checked."""

    state: str
    subject: str
    text: str


class CheckDetail(ListDetail[LiveFinding | _Remark]):
    """Checks the server on connections of its own, with a log of their own, so the user's is untouched."""

    title = "Check"

    def __init__(self, host: Host, server: ManagedServer) -> None:
        super().__init__(lambda entry: entry if isinstance(entry, _Remark) else id(entry))
        self._host = host
        self._server = server
        self._log = LiveLogFile(host.store.database.path.parent, lambda: None)
        self._log_rows: LogRows | None = None
        # The finding whose frames are shown in place of its description.
        self._opened: object = None
        self._result: CheckResult | None = None
        self._job: asyncio.Task[None] | None = None
        self._step = self._ending = ""
        advice = (
            f"{key_for('run')} tries what a client may do, on new connections. It calls no tool.\n"
            "If you choose to fuzz, it also calls the read-only tools, with generated arguments."
        )
        self.fill([], advice)

    def heading(self) -> list[tuple[str, str]]:
        if self._job:
            return [(f"◌ {self._step}", "warning")]
        if self._result is None or not self._result.revisions:
            return []
        summary = check_summary(self._result).capitalize()
        seed = f" Seed {self._result.fuzz.seed}." if self._result.fuzz else ""
        return [(f"{self._ending}{summary}.{seed}", "warning" if self._ending else "muted")]

    def badges(self) -> list[Span]:
        return [(", ".join(self._result.revisions), "muted")] if self._result else []

    def draw(self, entry: LiveFinding | _Remark) -> Line:
        if isinstance(entry, _Remark):
            mark = _MARKS.get(entry.state, ("· ", "faint"))
            return [
                mark,
                (entry.subject, "text"),
                (f" {entry.text}", "muted"),
                GAP,
                (f" {entry.state}", "faint"),
            ]
        found = entry.finding
        sign, role, *_ = LEVEL_MARKS[found.level]
        name = f"{found.path[1]} " if len(found.path) > 1 else ""
        fact = found.fact, "muted" if name else "text"
        return [(sign, role), (name, "text"), fact, GAP, (f" {found.level}", role)]

    def describe(self, entry: LiveFinding | _Remark) -> Branch:
        if isinstance(entry, _Remark):
            advice = {"To call it": f"{key_for('run')} offers that"} if entry.state == "left out" else {}
            return KeyValueBranch({"About": entry.subject, entry.state.capitalize(): entry.text, **advice})
        found, failing = entry.finding, entry.failing_call
        facts = {
            "Fact": found.fact,
            "At": format_location(found.path),
            "Arguments": dumps(self._host.masker.strict.value(failing.call.arguments)) if failing else "",
            "Rule": f"{found.rule} ({found.level}) in {', '.join(entry.revisions)}",
            "See": found.url,
            "Stderr": entry.stderr,
        }
        return KeyValueBranch({name: text for name, text in facts.items() if text})

    def lower(self) -> Panel | None:
        if self._log_rows and self._opened is not None and self._opened is self.rows.selected:
            return Panel("Log of the check", self._log_rows)
        self._opened = None
        return super().lower()

    def copyables(self) -> list[Copyable]:
        result, failing = self._result, self._failing_call
        if result is None or self._job:
            return []
        found = [Copyable("c", "The failing call as a command", lambda: failing.command)] if failing else []
        if any(each.failing_call for each in result.findings):
            title = "The failing calls as a collection file"
            found.append(Copyable("f", title, lambda: to_bytes(failing_calls(result)).decode()))
        masker = self._host.masker.strict
        return [
            *found,
            Copyable("m", "The report as Markdown", lambda: render(live_report(result), "markdown", masker)),
        ]

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return "The check is still running" if self._job else ""

    @action("run")
    def action_run(self) -> None:
        items = [
            MenuItem("c", "Check", lambda: self._start(None)),
            MenuItem("f", "Check and fuzz the read-only tools", lambda: self._confirm_fuzzing([])),
        ]
        if isinstance(entry := self.rows.selected, _Remark) and entry.state == "left out":
            name = entry.subject
            items.append(MenuItem("t", f"Fuzz those, and {name} too", lambda: self._confirm_fuzzing([name])))
        self._host.open(Menu(self._host, "Check the server", items))

    def _confirm_fuzzing(self, named: list[str]) -> None:
        listing = self._server.lists.get("tools")
        safe = (
            [item.key for item in listing.items if not reason_to_leave_out(item.definition)]
            if listing
            else []
        )
        question = "The tools that declare themselves read-only will be called, with generated arguments"
        question += f": {some_names(safe)}." if safe else ". None is listed now."
        if named:
            question += f"\n\nSo will {named[0]}, although it may change or send real data."
        self._host.confirm(
            "Fuzz the tools", question, "Fuzz", lambda: self._start(FuzzOptions.of(None, named))
        )

    def _start(self, fuzz: FuzzOptions | None) -> None:
        self._log_rows, self._ending, self._step = None, "", "connecting"
        self._log.clear()
        self._result = result = CheckResult(fuzz=fuzz)
        self.fill([], "Nothing so far.")
        job = self._host.spawn(self._check(result))
        self._job = job
        self._host.running.append(self)
        job.add_done_callback(self._finish)

    async def _check(self, result: CheckResult) -> None:
        def on_progress(step: str, done: int, total: int) -> None:
            self._step = f"{step} ({done + 1} of {total})" if total else step
            self._refill(result)

        server = self._server
        # Nobody would want to answer a question for each generated call.
        context = replace(server.client_context, responder=DecliningResponder())
        try:
            spec = await server.reveal()
            if server.attachment:
                spec = server.attachment.for_own_connection(spec, server.masker)
            model = Connection(spec, context)
            model.inputs = server.inputs
            others = await asyncio.to_thread(other_contracts, self._host.store, [server.saved.id])
            await LiveCheck(model, result, self._log.append, on_progress, others=others).run()
        except CocoError as error:
            result.not_checked["the server"] = str(error)

    def _finish(self, job: asyncio.Task[None]) -> None:
        assert self._result
        self._job, self._ending = None, "Cancelled. " if job.cancelled() else ""
        self._host.running.remove(self)
        self._refill(self._result)

    def _refill(self, result: CheckResult) -> None:
        remarks = [
            *(_Remark("not checked", name, why) for name, why in result.not_checked.items()),
            *(_Remark("called", name, describe_counts(counts)) for name, counts in result.fuzzed.items()),
            *(_Remark("left out", name, why) for name, why in result.left_out.items()),
            *(_Remark("passed", each.name, each.revision) for each in result.probes if each.has_passed),
        ]
        is_at_top = self.rows.cursor == 0
        self.fill([*result.findings, *remarks], "Nothing so far." if self._job else "Cancelled.")
        # The worst finding comes to the top, and the selection waits there for it.
        if is_at_top:
            self.rows.cursor = 0
        self._host.repaint_soon()

    def cancel(self) -> None:
        if self._job and not self._job.cancelling():
            self._step = "stopping the server"
            self._job.cancel()

    @footer_label("enter")
    def label_enter(self) -> str:
        return "" if self.disabled_reason_enter() else "Frames"

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        entry = self.rows.selected
        has_frames = isinstance(entry, LiveFinding) and entry.finding.number >= 0
        return "" if has_frames and self._host.focused_pane == "request" else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        entry, descriptor = self.rows.selected, self._log.flush()
        if (
            not isinstance(entry, LiveFinding)
            or descriptor is None
            or entry.finding.number >= self._log.lines
        ):
            raise CocoError(f"The frames were not kept: {self._log.stopped}")
        self._log_rows = rows = self._log_rows or LogRows(LogIndex(descriptor), self._log.flush)
        while len(rows.log) <= entry.finding.number and rows.log.scan():
            pass
        rows.on_query("")
        rows.show_line(entry.finding.number)
        self._opened = entry
        self._host.focus_pane("response")

    @property
    def _failing_call(self) -> FailingCall | None:
        entry = self.rows.selected
        return entry.failing_call if isinstance(entry, LiveFinding) else None

    @disabled_reason("open_in_form")
    def disabled_reason_open_in_form(self) -> str:
        return "" if self._failing_call else IRRELEVANT

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        if failing := self._failing_call:
            self._host.open_in_form(self._server, failing.call)
