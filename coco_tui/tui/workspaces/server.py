"""Everything on screen for one server. It stays as it was left while another server is shown."""

from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Outcome
from coco_tui.client.connection import ConnectionEvent, State
from coco_tui.client.manager import ManagedServer
from coco_tui.store.contract_history import ContractStatus
from coco_tui.tui.contract_banner import banner, quiet_note
from coco_tui.tui.copying import request_copyables
from coco_tui.tui.export_commands import ExportCommands
from coco_tui.tui.sign_in_commands import SignInCommands
from coco_tui.tui.status_bars import server_header
from coco_tui.tui.toolkit.dispatch import action, bind, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import ACTIONS, key_for
from coco_tui.tui.toolkit.lines import Line, Span
from coco_tui.tui.toolkit.rows.base import Notice
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail, Page, View
from coco_tui.tui.views.catalog import CatalogView
from coco_tui.tui.views.items import ItemDetail
from coco_tui.tui.views.resources import ANY_URI
from coco_tui.tui.views.server import CHANGES, LINT, PING, PROBE, SEND_RAW, SETTINGS, STATS, ServerView
from coco_tui.tui.workspaces.base import Workspace

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.log_drawer.rows import LogRows
    from coco_tui.tui.views.history import HistoryView
    from coco_tui.tui.views.settings import SettingsDetail


class ServerWorkspace(Workspace):
    view: View

    def __init__(self, app: "CocoApp", server: ManagedServer) -> None:
        self._app = app
        self.server = server
        if not server.is_starting:
            server.load_last_snapshot()
        self._server_view = ServerView(app, server, lambda: self.settings, self._stats)
        self._catalogs = {
            CALL_TOOL: CatalogView(app, server, "Tools", ["tools"]),
            READ_RESOURCE: CatalogView(app, server, "Resources", ["resources", "resourceTemplates"]),
            GET_PROMPT: CatalogView(app, server, "Prompts", ["prompts"]),
        }
        self.view = self._catalogs[CALL_TOOL]
        self._access = SignInCommands(app, server)
        self._transfer = ExportCommands(app, server)
        self.last_outcome: Outcome | None = None
        # How the contract changed, until the user has looked at it.
        self._unseen_change = ""
        self._contract_status: ContractStatus | None = None
        self._log_rows: LogRows | None = None
        self._showed_settings = self._shows_settings
        self._take_news()

    @cached_property
    def history(self) -> "HistoryView":
        from coco_tui.tui.views.history import HistoryView

        return HistoryView(self._app, self.server)

    @cached_property
    def settings(self) -> "SettingsDetail":
        from coco_tui.tui.views.settings import SettingsDetail

        return SettingsDetail(self._app, self.server)

    def header(self, width: int) -> Line:
        return server_header(self.server, self.view.title, width)

    def targets(self) -> list[object]:
        return [*super().targets(), self._access, self._transfer]

    @property
    def _shows_settings(self) -> bool:
        """Whether they stand in for a form. After a failed restart the form stays, as the next is near."""
        server = self.server
        return server.is_offline and not (server.restarted_by and server.is_watching and server.lists)

    def panels(self) -> dict[str, Panel | None]:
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
        log = self.server.log
        log.is_watched = True
        badges: list[Span] = [
            (f"{log.lines:,}", "muted"),
            (f" ▲ {log.stopped}" * bool(log.stopped), "warning"),
        ]
        # The reader's imports can wait until the lists are on screen.
        is_due = self._app.main.has_settled or self._app.main.wanted_focus == "log"
        if log.lines and is_due and self._app.main.pane_layout.is_log_open:
            self._read_log()
        empty = Notice("" if log.lines else "Every message, stderr line and HTTP exchange will appear here.")
        contract_status: list[Span] = []
        if self._contract_status and not self._unseen_change:
            contract_status = [(quiet_note(self._contract_status), "faint", "show_changes")]
        return Panel("Log", self._log_rows or empty, badges, contract_status)

    def _read_log(self) -> "LogRows | None":
        log = self.server.log
        if self._log_rows is None and (descriptor := log.flush()) is not None:
            from coco_tui.tui.log_drawer.rows import LogRows
            from coco_tui.wire.index import LogIndex

            self._log_rows = LogRows(LogIndex(descriptor), log.flush)
            self._log_rows.spell_request = lambda frame: request_copyables(self.server, lambda: frame)[1:]
        return self._log_rows

    def stderr_since(self, first_record: int) -> str:
        rows = self._read_log()
        return rows.stderr_since(first_record) if rows else ""

    def _stats(self) -> Detail:
        from coco_tui.tui.views.stats import StatsDetail

        rows = self._read_log()
        return StatsDetail(rows.log, self.server.log.flush) if rows else Page(STATS, self.server.log.stopped)

    @action("show_stats")
    def action_show_stats(self) -> None:
        self.show_server_entry(STATS)

    def banner(self) -> Line | None:
        if self._contract_status and self._unseen_change:
            return banner(self._contract_status, self._unseen_change, self._app.rows.is_typing)
        return None

    def _take_news(self) -> None:
        contract_status = self.server.history_recorder.contract_status
        if contract_status is not self._contract_status:
            self._contract_status, self._unseen_change = contract_status, ""
            if contract_status and contract_status.kind == "changed" and contract_status.diff:
                from coco_tui.contract.report import diff_summary

                self._unseen_change = diff_summary(contract_status.diff)

    def ask_for_placeholders(self) -> None:
        if self.server.spec.placeholders and self._app.navigator.place is self and not self._app.dialogs:
            self._access.ask_for_placeholders()

    def on_change(self, change: ConnectionEvent, text: str) -> None:
        if change is ConnectionEvent.STATE:
            if self.server.state is State.FAILED:
                self.server.load_last_snapshot()
                self.ask_for_placeholders()
            if self._shows_settings != self._showed_settings and self.view.needs_connection:
                self._keep_keys_from_straying()
            self._showed_settings = self._shows_settings
        elif change is ConnectionEvent.CONTRACT:
            self._take_news()
        for view in (*self._catalogs.values(), self._server_view):
            view.on_change(change, text)

    def _keep_keys_from_straying(self) -> None:
        """The settings and a tool's form swap places, and typing meant for one must not reach the other."""
        main = self._app.main
        if self._app.navigator.place is self and main.wanted_focus in ("request", "response"):
            main.focus_pane("list")
            if not self._app.dialogs:
                self._app.typeahead_guard.field_vanished()

    def show_view(self, number: int) -> None:
        self.view = (
            self.history if number == 4 else [*self._catalogs.values(), self._server_view][min(number, 4) - 1]
        )
        self.view.on_shown()
        self._app.main.focus_pane("list")

    @action("view_1")
    def action_view_1(self) -> None:
        self.show_view(1)

    @action("view_2")
    def action_view_2(self) -> None:
        self.show_view(2)

    @action("view_3")
    def action_view_3(self) -> None:
        self.show_view(3)

    @action("view_4")
    def action_view_4(self) -> None:
        self.show_view(4)

    @action("view_5")
    def action_view_5(self) -> None:
        self.show_view(5)

    def _show_item(self, call: Call) -> ItemDetail:
        catalog = self._catalogs[call.method]
        detail = catalog.show(call.name or "")
        self._app.navigator.go_to(self.server, connect=self.server.is_offline)
        self.view = catalog
        return detail

    def open_in_form(self, call: Call) -> None:
        detail = self._show_item(call)
        detail.load(
            {"uri": call.name} if detail.item is ANY_URI else {} if call.arguments is None else call.arguments
        )
        self._app.main.focus_pane("request")

    def note_call(self, outcome: Outcome) -> None:
        self.last_outcome = outcome
        self.view.on_call()

    @disabled_reason("rerun")
    def disabled_reason_rerun(self) -> str:
        return "" if self.last_outcome else "Nothing has been run yet"

    @action("rerun")
    def action_rerun(self) -> None:
        if earlier := self.last_outcome:
            focus = self._app.main.wanted_focus
            detail = self._show_item(earlier.call)
            self._app.main.focus_pane(focus)
            if not detail.response.is_running:
                from coco_tui.tui.reruns import confirm_rerun

                confirm_rerun(self._app, [(self.server, earlier.call)], lambda: detail.latest.rerun(earlier))

    @action("show_changes")
    def action_show_changes(self) -> None:
        self._unseen_change = ""
        self._server_view.all[CHANGES].forget()
        self.show_server_entry(CHANGES)

    @action("show_lint")
    def action_show_lint(self) -> None:
        self.show_server_entry(LINT)

    def show_server_entry(self, title: str) -> None:
        self.view = self._server_view
        self._server_view.show(title)
        self._app.main.focus_pane("request")

    @footer_label("edit_server")
    def label_edit_server(self) -> str:
        return "Edit" if self._app.main.focus_name == "servers" else ""

    @action("edit_server")
    def action_edit_server(self) -> None:
        if self.detail() is self.settings:
            self._app.main.focus_pane("request")
        else:
            self.show_server_entry(SETTINGS)

    @action("send_raw")
    def action_send_raw(self) -> None:
        self.show_server_entry(SEND_RAW)

    def _run_server_entry(self, title: str) -> None:
        self.show_server_entry(title)
        if bound := bind(ACTIONS["run"], [self.detail()]):
            self._app.perform(bound)

    @disabled_reason("ping")
    def disabled_reason_ping(self) -> str:
        return self._server_view.all[PING].disabled_reason()

    @action("ping")
    def action_ping(self) -> None:
        self._run_server_entry(PING)

    @disabled_reason("probe")
    def disabled_reason_probe(self) -> str:
        return self._server_view.all[PROBE].disabled_reason()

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
            self._app.say("Lists reloaded", "ok")

        self._app.spawn(reload())

    @disabled_reason("clear_log")
    def disabled_reason_clear_log(self) -> str:
        return "" if self.server.log.lines or self.server.log.stopped else "The log is empty"

    @action("clear_log")
    def action_clear_log(self) -> None:
        def clear() -> None:
            self._log_rows = None
            self._server_view.all[STATS].forget()
            self.server.log.clear()

        self._app.confirm(
            "Clear the log?", f"{self.server.log.lines:,} records will be gone.", "Clear it", clear
        )
