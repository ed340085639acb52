"""Shows a capture file's log, its statistics and the findings of the checks."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from coco_tui.capture.exchanges import call_of
from coco_tui.client.calls import OPERATIONS, Call
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import Tab
from coco_tui.rules.findings import Finding
from coco_tui.tui.host import Host
from coco_tui.tui.log_drawer.branch import LEVEL_MARKS
from coco_tui.tui.log_drawer.rows import LogRows
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.tui.views.stats import StatsDetail
from coco_tui.tui.views.tab_bar import numbered_tabs
from coco_tui.tui.workspaces.base import Workspace
from coco_tui.util.text import format_size, plural
from coco_tui.wire.index import LogIndex

_TABS = _LOG, _STATS, _FINDINGS = Tab("Log", 1), Tab("Stats", 2), Tab("Check", 3)
_POLL_SECONDS = 0.25


class CaptureWorkspace(Workspace):
    """The workspace of a capture file, which it follows as the file grows."""

    shows_servers = False

    def __init__(self, host: Host, path: Path) -> None:
        super().__init__(host)
        self.path = path
        self._file = path.open("rb", buffering=0)
        self._tab = _LOG
        self._reset()

    def _reset(self) -> None:
        self._size = os.fstat(self._file.fileno()).st_size
        self.log = LogRows(LogIndex(self._file.fileno()))
        self.log.follows_end = False
        self.log.empty_text = "The file is empty. Records appear here as they are written."
        vars(self).pop("_details", None)

    @cached_property
    def _details(self) -> dict[Tab, Detail]:
        return {
            _LOG: _LogDetail(self._host, self.log),
            _STATS: StatsDetail(self.log.log, lambda: None),
            _FINDINGS: _FindingsDetail(self.log, self._show_line),
        }

    async def follow(self) -> None:
        """Notice when the file grows, is cut, or is replaced."""
        try:
            while True:
                await asyncio.sleep(_POLL_SECONDS)
                with suppress(OSError):
                    self._check_file()
        finally:
            self._file.close()

    def _check_file(self) -> None:
        now = self.path.stat()
        if not os.path.samestat(now, os.fstat(self._file.fileno())):
            stale, self._file = self._file, self.path.open("rb", buffering=0)
            stale.close()
            self._reset()
        elif self.log.log.has_shrunk:
            self._reset()
        elif now.st_size == self._size:
            return
        self._size = now.st_size
        self.log.log.scan()
        self._host.repaint_soon()

    def header(self, width: int) -> Line:
        return [
            *numbered_tabs(_TABS, self._tab, width),
            GAP,
            (self.path.name, "strong"),
            (f" {format_size(self._size)} ", "muted"),
        ]

    def detail(self) -> Detail:
        return self._details[self._tab]

    def tabs(self) -> Sequence[Tab]:
        return _TABS

    def show_tab(self, tab: Tab) -> None:
        self._tab = tab
        self._host.focus_pane("request")

    def _show_line(self, number: int) -> None:
        self.show_tab(_LOG)
        self.log.show_line(number)

    @action("make_test")
    def action_make_test(self) -> None:
        from coco_tui.api.capture_flows import flow_from_capture
        from coco_tui.collections.saved_calls import without_secrets
        from coco_tui.tui.dialogs.new_test import ask_for_test
        from coco_tui.tui.views.collection_run import CollectionRun

        host = self._host
        ask_for_test(
            host,
            self.path.name.partition(".")[0] or "capture",
            lambda name: without_secrets(flow_from_capture(self.path))._replace(name=name),
            lambda name: {each.label: CollectionRun(host, each, name, host.repaint) for each in host.servers},
        )

    @action("toggle_log")
    def action_toggle_log(self) -> None:
        self.show_tab(_LOG)

    @footer_label("toggle_log")
    def label_toggle_log(self) -> str:
        return ""


class _LogDetail(Detail):
    """Shows the capture's records, and loads a recorded call into a server's form."""

    def __init__(self, host: Host, rows: LogRows) -> None:
        self._host = host
        self._rows = rows
        # The footer asks in every frame, and a record may be huge.
        self._call_at = lru_cache(1)(lambda number: call_of(rows.log.record(number)))

    def upper(self) -> Panel:
        rows = self._rows
        number = rows.number
        position: list[Span] = [] if number is None else [(f"line {number + 1:,}", "muted")]
        partial_line: list[Span] = (
            [(" ▲ the last line is cut short", "warning")] if rows.log.has_partial_line else []
        )
        return Panel("Log", rows, [(f"{len(rows.log):,}", "muted"), *partial_line], position)

    def _call(self) -> Call | None:
        rows = self._rows
        if rows.number is None:
            return None
        partner = rows.log.partner(rows.number)
        call = self._call_at(rows.number if partner is None else min(partner, rows.number))
        return call if call and call.name is not None and call.method in OPERATIONS else None

    @disabled_reason("open_in_form")
    def disabled_reason_open_in_form(self) -> str:
        return "" if self._call() else "Select a call, read or prompt"

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        host, call, servers = self._host, self._call(), list(self._host.servers)
        if call is None or not servers:
            raise CocoError("There is no saved server to call", f"{key_for('add_server')} adds one.")

        async def load(server: ManagedServer) -> None:
            host.say(f"Connecting to {server.label}…")
            await server.ready()
            if server.failure:
                raise server.failure
            host.open_in_form(server, call)
            host.say(f"Loaded. {key_for('show_recording')} goes back to the capture.")

        labels = [server.label for server in servers]
        host.pick(
            f"Load {call.name} into the form of", labels, lambda index: host.spawn(load(servers[index]))
        )


class _FindingsDetail(ListDetail[Finding]):
    """Lists what the protocol checks find in the capture."""

    title = "Check"

    def __init__(self, log: LogRows, show_line: Callable[[int], None]) -> None:
        super().__init__()
        self._log = log
        self._show_line = show_line
        self._shown = -1
        self.fill([], "Checking…")

    def advance_work(self) -> bool:
        if self._log.checker.step():
            return True
        if (total := self._log.checks.counts.total()) == self._shown:
            return False
        self._shown = total
        self.fill(self._log.checks.findings(), "The checks found nothing.")
        return True

    def badges(self) -> list[Span]:
        counts = ", ".join(plural(count, level) for level, count in list(self._log.checks.counts.items()))
        return [(counts, "muted"), (" ◌ checking" if self._log.checker.is_behind else "", "warning")]

    def draw(self, entry: Finding) -> Line:
        return [
            LEVEL_MARKS[entry.level],
            (f"{entry.number + 1:>7,}  ", "muted"),
            (entry.fact, "text"),
            GAP,
            (f" {entry.rule}", "faint"),
        ]

    def describe(self, entry: Finding) -> Branch:
        return KeyValueBranch(
            {"Fact": entry.fact, "Rule": f"{entry.rule} ({entry.level})", "See": entry.url or entry.citation}
        )

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        return "" if self.rows.selected else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        if finding := self.rows.selected:
            self._show_line(finding.number)
