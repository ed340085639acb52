"""Shows where a server's contract breaks the specification or popular clients' limits."""

import asyncio
from collections.abc import Iterable

from coco_tui.capture.checks import LogChecker
from coco_tui.client.apps import app_faults
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.changes import format_location
from coco_tui.contract.lint import LintResult, lint
from coco_tui.contract.sizes import TOKEN_ESTIMATE, DefinitionSize, total
from coco_tui.reports.lint import lint_report, lint_summary
from coco_tui.reports.render import render
from coco_tui.rules.findings import Finding
from coco_tui.store.saved_contracts import other_contracts
from coco_tui.tui.host import Host
from coco_tui.tui.log_drawer.branch import LEVEL_MARKS
from coco_tui.tui.long_work import LongWork
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.text import format_size, plural


class LintDetail(ListDetail[Finding | DefinitionSize]):
    """Lists the lint findings, and the size of each definition."""

    title = "Lint"

    def __init__(self, host: Host, server: ManagedServer) -> None:
        super().__init__()
        self._report: LintResult | None = None
        self._summary = ""
        self._host = host
        self._server = server
        self.action_run()

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return "" if self._work.is_cancelled else IRRELEVANT

    @action("run")
    def action_run(self) -> None:
        self.fill([], "Linting…")
        self._work = LongWork(self._host, "Linting")
        self._work.start(self._check(self._work))

    def upper(self) -> Panel:
        if self._work.is_cancelled:
            self.rows.empty_text = f"The lint was cancelled. {key_for('run')} starts it again."
        return super().upper()

    async def _check(self, work: LongWork) -> None:
        host, server = self._host, self._server
        snapshot = (
            await asyncio.to_thread(server.snapshot, server.live)
            if server.is_connected
            else server.load_last_snapshot()
        )
        if snapshot is None:
            self.fill([], f"There is no contract to check yet. {key_for('reconnect')} connects.")
            return
        in_apps = await app_faults(server) if server.is_connected and "tools" in server.live.lists else []
        traffic = await asyncio.to_thread(_traffic_findings, server.log.blocks(), server.log.lines, work)
        work.progress = "the definitions"
        others = await asyncio.to_thread(other_contracts, host.store, [server.saved.id])
        observations = dict(server.observations)
        self._report = found = await asyncio.to_thread(
            lint, snapshot, observations, traffic, in_apps, others=others
        )
        tokens = plural(total(found.sizes).estimated_tokens, "token")
        self._summary = f"{lint_summary(found).capitalize()}. A model is sent about {tokens}."
        self.fill([*found.findings, *found.sizes], "The server lists nothing.")

    def badges(self) -> list[Span]:
        return [(self._report.revision, "muted")] if self._report else []

    def heading(self) -> list[tuple[str, str]]:
        return [(self._summary, "muted")]

    def draw(self, entry: Finding | DefinitionSize) -> Line:
        name = str(entry.path[1]) if len(entry.path) > 1 else format_location(entry.path) or "server"
        if isinstance(entry, DefinitionSize):
            sent = f" ~{plural(entry.estimated_tokens, 'token')} ·" if entry.sent_size else ""
            size = f"{sent} {format_size(entry.size)}"
            return [("  size of ", "faint"), (name, "text"), GAP, (size, "muted")]
        mark, role, *_ = LEVEL_MARKS[entry.level]
        return [(mark, role), (name, "text"), (f" {entry.fact}", "muted"), GAP, (f" {entry.level}", role)]

    def describe(self, entry: Finding | DefinitionSize) -> Branch:
        place = format_location(entry.path) or "the server"
        if isinstance(entry, DefinitionSize):
            sent = f"{plural(entry.estimated_tokens, 'token')} ({TOKEN_ESTIMATE})"
            whole = f"{format_size(entry.size)}, {plural(entry.definition_tokens, 'token')}"
            return KeyValueBranch({"Of": place, "Sent to a model": sent, "Whole": whole})
        return KeyValueBranch(
            {"Fact": entry.fact, "At": place, "Rule": f"{entry.rule} ({entry.level})", "See": entry.url}
        )

    def copyables(self) -> list[Copyable]:
        found = self._report
        return (
            [Copyable("m", "The report as Markdown", lambda: render(lint_report(found), "markdown"))]
            if found
            else []
        )


def _traffic_findings(blocks: Iterable[bytes], total_lines: int, work: LongWork) -> list[Finding]:
    """Return what the server did wrong since it was last connected."""
    checker = LogChecker()
    for block in blocks:
        work.check()
        work.progress = f"{checker.lines:,} of {plural(total_lines, 'log line')}"
        checker.feed(block.split(b"\n")[:-1])
    return checker.server_findings(checker.connected_at)
