"""Shows the connection debugger, which checks the way to an HTTP server step by step."""

import asyncio
from contextlib import aclosing

from coco_tui.client.manager import ManagedServer
from coco_tui.client.probe.report import ProbeStep, Stage, Verdict
from coco_tui.client.probe.runner import probe
from coco_tui.client.probe.token_claims import claim_lines
from coco_tui.tui.commands.sign_in import http_disabled_reason
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, pad
from coco_tui.tui.toolkit.rows.base import EmptyRows, Rows
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import ParagraphsBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail

_STAGES = list(Stage)
_ROLES = {Verdict.PASSED: "ok", Verdict.WARNING: "warning", Verdict.FAILED: "error", Verdict.SKIPPED: "faint"}


class _StepRows(Rows):
    """One row for each step of the debugger, with its verdict."""

    keeps_selection = True
    count = len(_STAGES)

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[ProbeStep] = []
        self.is_running = False

    def line(self, row: int) -> Line:
        name = pad(_STAGES[row].replace("authorization server", "auth server"), 22)
        if row >= len(self.steps):
            is_current = self.is_running and row == len(self.steps)
            return [("◌ " if is_current else "  ", "warning"), (name, "text" if is_current else "faint")]
        step = self.steps[row]
        role = _ROLES[step.verdict]
        return [
            (f"{step.verdict.mark} ", role),
            (name, "text"),
            (step.finding, "muted" if role == "ok" else role),
        ]


class ProbeDetail(Detail):
    """Runs the connection debugger, and shows what each step sent and received."""

    def __init__(self, host: Host, server: ManagedServer) -> None:
        self._host = host
        self._server = server
        self._rows = _StepRows()
        self._documents: dict[int, TreeRows] = {}
        self._job: asyncio.Task[None] | None = None

    def upper(self) -> Panel:
        return Panel("Connection debugger", self._rows)

    def lower(self) -> Panel:
        row, steps = self._rows.cursor, self._rows.steps
        if row >= len(steps):
            plain = f"{key_for('run')} walks the steps. It sends no credentials and registers nothing."
            advice = f"{plain}\n{key_for('probe_with_login')} goes on to register, sign in and try the token."
            return Panel("Step", EmptyRows(self.disabled_reason_run() or advice))
        if row not in self._documents:
            self._documents[row] = TreeRows(_report(steps[row]))
        step = steps[row]
        return Panel(
            step.stage[0].upper() + step.stage[1:],
            self._documents[row],
            [(step.verdict, _ROLES[step.verdict])],
        )

    @disabled_reason("run", "probe_with_login")
    def disabled_reason_run(self) -> str:
        return "It is still running" if self._rows.is_running else http_disabled_reason(self._server)

    @action("run")
    def action_run(self) -> None:
        self._job = self._host.spawn(self._walk(login=False))

    @action("probe_with_login")
    def action_probe_with_login(self) -> None:
        self._job = self._host.spawn(self._walk(login=True))

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self._rows.is_running else IRRELEVANT

    @action("cancel")
    def action_cancel(self) -> None:
        if self._job:
            self._job.cancel()

    async def _walk(self, login: bool) -> None:
        rows = self._rows
        rows.steps, rows.is_running, self._documents = [], True, {}
        try:
            await self._server.reveal()
            spec = self._server.effective_spec()
            async with aclosing(probe(spec, self._server.client_context, login=login)) as walk:
                async for step in walk:
                    rows.steps.append(step)
                    if step.verdict is not Verdict.SKIPPED:
                        rows.cursor = len(rows.steps) - 1
                    self._host.repaint_soon()
        finally:
            rows.is_running = False


def _report(step: ProbeStep) -> SectionsBranch:
    summary = ParagraphsBranch(
        [(step.finding, "text"), (step.advice and f"Change: {step.advice}", "warning")]
    )
    sections = [Section([("Finding", "strong")], summary, Node(f"{step.finding}\n{step.advice}".strip()))]
    if claims := "\n".join(claim_lines(step.claims)):
        sections.append(
            Section([("The token's claims", "strong")], ParagraphsBranch([(claims, "text")]), Node(claims))
        )
    for exchange in step.exchanges:
        messages = [(f"→ {exchange.request_text}", "muted"), (f"← {exchange.reply_text}", "text")]
        whole = Node(f"{exchange.request_text}\n\n{exchange.reply_text}")
        sections.append(
            Section(
                [(exchange.headline, "key")],
                ParagraphsBranch(messages),
                whole,
                step.verdict is Verdict.FAILED,
            )
        )
    return SectionsBranch(sections)
