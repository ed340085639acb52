"""Defines the workspace of one server."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.calls import Call, Outcome
from coco_tui.client.catalog import ListItem
from coco_tui.client.connection import ConnectionEvent, State
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.protocol import primitives
from coco_tui.protocol.primitives import HISTORY_TAB, SERVER_TAB, Tab
from coco_tui.schema.field import Field
from coco_tui.store.contract_history import ContractStatus
from coco_tui.tui.actions import SERVER_TABS
from coco_tui.tui.commands.era import EraCommands, other_era_note
from coco_tui.tui.commands.export import ExportCommands
from coco_tui.tui.commands.sign_in import SignInCommands
from coco_tui.tui.commands.testing import TestingCommands
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.host import Host, PaneName
from coco_tui.tui.log_drawer.drawer import LogDrawer
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, bind, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import ACTIONS, key_for
from coco_tui.tui.toolkit.lines import Line, Span
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail, Page, View
from coco_tui.tui.views.catalog import CatalogView
from coco_tui.tui.views.contract_banner import banner, status_note
from coco_tui.tui.views.items import ItemDetail
from coco_tui.tui.views.resources import ANY_URI
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.tui.views.server import CHANGES, CHECK, LINT, PING, PROBE, SEND_RAW, SETTINGS, STATS, ServerView
from coco_tui.tui.views.tab_bar import numbered_tabs, server_header
from coco_tui.tui.workspaces.base import Workspace
from coco_tui.tui.workspaces.last_visit import LastVisit
from coco_tui.util.jsonvalue import Json, JsonPath

if TYPE_CHECKING:
    from coco_tui.tui.form.recent_values import RecentValues
    from coco_tui.tui.views.history import HistoryView
    from coco_tui.tui.views.settings import SettingsDetail
    from coco_tui.util.tracebacks.model import Frame


class ServerWorkspace(Workspace):
    """Holds a server's views and log drawer. They keep their state while another server is shown."""

    view: View

    def __init__(self, host: Host, server: ManagedServer) -> None:
        super().__init__(host)
        self.server = server
        if not server.is_starting:
            server.load_last_snapshot()
        self._server_view = ServerView(host, server, lambda: self.settings, self._stats)
        self._catalogs = {
            tab: CatalogView(host, server, tab.title, [each.name for each in shown], self._suggest)
            for tab, shown in primitives.tabs().items()
        }
        self._testing = TestingCommands(
            host, server, self.detail, self._show_collection, lambda: self.view.on_call()
        )
        self._visit = LastVisit(host, server, self._catalogs, lambda: self._tab)
        self._open(self._visit.tab)
        self.log_drawer = LogDrawer(server)
        self._sign_in = SignInCommands(host, server)
        self._era = EraCommands(host, server)
        self._exports = ExportCommands(host, server, self._show_collection)
        # How the contract changed, until the user has looked at it.
        self._unseen_change = ""
        self._contract_status: ContractStatus | None = None
        self._showed_settings = self._shows_settings
        self._read_contract_status()

    @cached_property
    def history(self) -> "HistoryView":
        from coco_tui.tui.views.history import HistoryView

        return HistoryView(self._host, self.server, self._testing)

    @cached_property
    def settings(self) -> "SettingsDetail":
        from coco_tui.tui.views.settings import SettingsDetail

        return SettingsDetail(self._host, self.server)

    @cached_property
    def _recent_values(self) -> "RecentValues":
        from coco_tui.tui.form.recent_values import RecentValues

        return RecentValues(self.server, self._visit.recent_outcomes)

    def _suggest(self, owner: str, field: Field) -> Sequence[Suggestion]:
        return self._recent_values.suggest(owner, field)

    @property
    def last_outcome(self) -> Outcome | None:
        return self._visit.last_outcome

    def header(self, width: int) -> Line:
        return server_header(self.server, numbered_tabs(self.tabs(), self._tab, width), width)

    def targets(self) -> list[object]:
        return [*super().targets(), self._testing, self._sign_in, self._era, self._exports]

    @property
    def _shows_settings(self) -> bool:
        """Whether the settings replace the form.

        After a failed restart the form stays, since the next change to a watched file restarts it again.
        """
        server = self.server
        return server.is_offline and not (server.restarted_by and server.is_watching and server.lists)

    def panels(self) -> dict[PaneName, Panel | None]:
        self._visit.restore_call()
        panels = super().panels()
        if self.view.needs_connection and self.server.is_offline:
            panels["response"] = self.settings.lower()
        return panels

    def detail(self) -> Detail:
        if self.view.needs_connection and self._shows_settings:
            return self.settings
        if self.view.needs_connection and self.server.is_starting and not self.view.entries.count:
            advice = f"{key_for('toggle_log')} shows what it has said so far, and {key_for('cancel')} stops."
            return Page("Connecting", f"Waiting for {self.server.label}.\n{advice}")
        return self.view.detail()

    def log_panel(self) -> Panel:
        corner: list[Span] = []
        if self._contract_status and not self._unseen_change:
            corner = [(status_note(self._contract_status), "faint", "show_changes")]
        return self.log_drawer.panel(corner, is_shown=self._host.is_log_shown)

    def _stats(self) -> Detail:
        from coco_tui.tui.views.stats import StatsDetail

        rows = self.log_drawer.read()
        return StatsDetail(rows.log, self.server.log.flush) if rows else Page(STATS, self.server.log.stopped)

    @action("show_stats")
    def action_show_stats(self) -> None:
        self.show_server_entry(STATS)

    def banner(self) -> Line | None:
        if self._contract_status and self._unseen_change:
            return banner(self._contract_status, self._unseen_change, self._host.rows.is_typing)
        return None

    def _read_contract_status(self) -> None:
        contract_status = self.server.history_recorder.contract_status
        if contract_status is not self._contract_status:
            self._contract_status, self._unseen_change = contract_status, ""
            if contract_status and contract_status.kind == "changed" and contract_status.diff:
                from coco_tui.reports.diff import diff_summary

                self._unseen_change = diff_summary(contract_status.diff)

    def ask_for_placeholders(self) -> None:
        if (
            self.server.spec.placeholders
            and self._host.shown_server is self.server
            and not self._host.dialogs
        ):
            self._sign_in.ask_for_placeholders()

    def on_change(self, change: ConnectionEvent, text: str) -> None:
        if change is ConnectionEvent.STATE:
            if self.server.state is State.FAILED:
                self.server.load_last_snapshot()
                self.ask_for_placeholders()
            elif self.server.is_connected:
                self._testing.on_restart()
            if self._shows_settings != self._showed_settings and self.view.needs_connection:
                self._guard_typeahead()
            self._showed_settings = self._shows_settings
        elif change is ConnectionEvent.CONTRACT:
            self._read_contract_status()
        for view in (*self._catalogs.values(), self._server_view):
            view.on_change(change, text)

    def _guard_typeahead(self) -> None:
        """Keep typing from reaching the wrong form when the settings and a tool's form swap places."""
        if self._host.shown_server is self.server and self._host.wanted_pane in ("request", "response"):
            self._host.focus_pane("list")
            if not self._host.dialogs:
                self._host.typeahead_guard.field_vanished()

    def tabs(self) -> Sequence[Tab]:
        """Return the server's tabs. An extension's tab appears only if the server has the extension."""
        return [
            tab
            for tab in SERVER_TABS
            if tab == self._tab or tab not in self._catalogs or self._catalogs[tab].is_offered
        ]

    def reason_for_missing_tab(self) -> str:
        return other_era_note(self.server) or IRRELEVANT

    def _open(self, tab: Tab) -> None:
        self._tab = tab
        self.view = self.history if tab == HISTORY_TAB else self._catalogs.get(tab, self._server_view)

    def show_tab(self, tab: Tab) -> None:
        self._open(tab)
        self.view.on_shown()
        self._host.focus_pane("list")

    def _show_collection(self, name: str) -> None:
        self.show_tab(HISTORY_TAB)
        self.history.refresh(select=name)

    def _show_item(self, call: Call) -> ItemDetail:
        if (primitive := primitives.used_by(call.method)) is None:
            raise CocoError(f"{call.method} has no form")
        detail = self._catalogs[primitive.tab].show(call.name or "")
        self._host.go_to(self.server, connect=self.server.is_offline)
        self._open(primitive.tab)
        return detail

    def open_in_form(self, call: Call) -> None:
        detail = self._show_item(call)
        detail.load(
            {"uri": call.name} if detail.item is ANY_URI else {} if call.arguments is None else call.arguments
        )
        self._host.focus_pane("request")

    def open_item(self, item: ListItem, path: JsonPath, value: Json) -> None:
        tab = primitives.PRIMITIVES[item.kind].tab
        self._host.go_to(self.server, connect=self.server.is_offline)
        self._open(tab)
        detail = self._catalogs[tab].show(item.key, item.kind)
        self._host.focus_pane("request")
        if path:
            detail.put(path, value)

    def note_call(self, outcome: Outcome) -> None:
        self._visit.note_call(outcome)
        self._recent_values.note(outcome)
        self.view.on_call()

    @disabled_reason("rerun")
    def disabled_reason_rerun(self) -> str:
        return "" if self.last_outcome else "Nothing has been run yet"

    @action("rerun")
    def action_rerun(self) -> None:
        self._visit.with_last_call(self._rerun)

    def _rerun(self, earlier: Outcome) -> None:
        focus = self._host.wanted_pane
        detail = self._show_item(earlier.call)
        self._host.focus_pane(focus)
        if not detail.response.is_running:
            from coco_tui.tui.dialogs.confirm_rerun import confirm_rerun

            confirm_rerun(self._host, [(self.server, earlier.call)], lambda: detail.latest.rerun(earlier))

    def _crashed_frame(self) -> "Frame | None":
        """Return the user's frame in the traceback that the response pane shows."""
        detail, failure = self.detail(), self.server.failure
        if detail is vars(self).get("settings") or (self.view.needs_connection and self.server.is_offline):
            crash = failure.crash if failure else None
        else:
            crash = detail.response.crash if isinstance(detail, RunnableDetail) else None
        return crash.frame if crash else None

    @disabled_reason("open_source")
    def disabled_reason_open_source(self) -> str:
        return "" if self._crashed_frame() else IRRELEVANT

    @action("open_source")
    def action_open_source(self) -> None:
        from coco_tui.tui.system.external_editor import open_frame

        if frame := self._crashed_frame():
            self._host.spawn(open_frame(self._host, self.server.spec, frame))

    @action("show_changes")
    def action_show_changes(self) -> None:
        self._unseen_change = ""
        self._server_view.by_title[CHANGES].invalidate()
        self.show_server_entry(CHANGES)

    @action("show_lint")
    def action_show_lint(self) -> None:
        self.show_server_entry(LINT)

    @action("show_check")
    def action_show_check(self) -> None:
        self.show_server_entry(CHECK)

    def show_server_entry(self, title: str) -> None:
        self._open(SERVER_TAB)
        self._server_view.show(title)
        self._host.focus_pane("request")

    @footer_label("edit_server")
    def label_edit_server(self) -> str:
        return "Edit" if self._host.focused_pane == "servers" else ""

    @action("edit_server")
    def action_edit_server(self) -> None:
        if self.detail() is self.settings:
            self._host.focus_pane("request")
        else:
            self.show_server_entry(SETTINGS)

    @action("send_raw")
    def action_send_raw(self) -> None:
        self.show_server_entry(SEND_RAW)

    def _run_server_entry(self, title: str) -> None:
        self.show_server_entry(title)
        if bound := bind(ACTIONS["run"], [self.detail()]):
            self._host.perform(bound)

    @disabled_reason("ping")
    def disabled_reason_ping(self) -> str:
        return self._server_view.by_title[PING].disabled_reason()

    @action("ping")
    def action_ping(self) -> None:
        self._run_server_entry(PING)

    @disabled_reason("probe")
    def disabled_reason_probe(self) -> str:
        return self._server_view.by_title[PROBE].disabled_reason()

    @action("probe")
    def action_probe(self) -> None:
        self._run_server_entry(PROBE)

    @action("reconnect")
    def action_reconnect(self) -> None:
        self.server.start()

    @footer_label("reload")
    def label_reload(self) -> str:
        return ""

    @disabled_reason("reload")
    def disabled_reason_reload(self) -> str:
        return "" if self.server.is_connected else "Connect to use this"

    @action("reload")
    def action_reload(self) -> None:
        async def reload() -> None:
            await self.server.load_lists()
            self._host.say("Lists reloaded", "ok")

        self._host.spawn(reload())

    @disabled_reason("clear_log")
    def disabled_reason_clear_log(self) -> str:
        return "" if self.server.log.lines or self.server.log.stopped else "The log is empty"

    @action("clear_log")
    def action_clear_log(self) -> None:
        def clear() -> None:
            self._server_view.by_title[STATS].invalidate()
            self.log_drawer.clear()

        self._host.confirm(
            "Clear the log?", f"{self.server.log.lines:,} records will be gone.", "Clear it", clear
        )
