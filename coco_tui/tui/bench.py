"""Everything on screen for one server. It stays as it was left while another server is shown."""

from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.connection import Change, State
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.access import AccessCommands
from coco_tui.tui.actions import ACTIONS, key_for
from coco_tui.tui.dispatch import bind
from coco_tui.tui.lines import Span
from coco_tui.tui.place import Place
from coco_tui.tui.rows.base import Notice, Rows
from coco_tui.tui.views.base import Detail, MenuView, Page
from coco_tui.tui.views.catalog import CatalogView
from coco_tui.tui.views.server import PING, PROBE, SEND_RAW, SETTINGS, ServerView
from coco_tui.tui.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.views.settings import SettingsDetail


class Bench(Place):
    def __init__(self, app: "CocoApp", server: ManagedServer) -> None:
        self._app = app
        self.server = server
        if server.state is not State.CONNECTING:
            server.recall()
        self._server_view = ServerView(app, server, lambda: self.settings)
        self.views = [
            CatalogView(app, server, "Tools", ["tools"]),
            CatalogView(app, server, "Resources", ["resources", "resourceTemplates"]),
            CatalogView(app, server, "Prompts", ["prompts"]),
            MenuView("History", []),
            self._server_view,
        ]
        self.view = self.views[0]
        self.commands = [AccessCommands(app, server)]
        self._log_rows: Rows | None = None
        self._was_offline = self._is_offline

    @cached_property
    def settings(self) -> "SettingsDetail":
        from coco_tui.tui.views.settings import SettingsDetail

        return SettingsDetail(self._app, self.server)

    @property
    def _is_offline(self) -> bool:
        return self.server.state in (State.DISCONNECTED, State.FAILED)

    def detail(self) -> Detail:
        if self.view.needs_connection and self._is_offline:
            return self.settings
        if (
            self.view.needs_connection
            and self.server.state is State.CONNECTING
            and not self.view.entries.count
        ):
            advice = f"{key_for('toggle_log')} shows what it has said so far, and {key_for('cancel')} stops."
            return Page("Connecting", f"Waiting for {self.server.label}.\n{advice}")
        return self.view.detail()

    def log_panel(self) -> Panel:
        log = self.server.log
        badges: list[Span] = [
            (f"{log.lines:,}", "muted"),
            (f" ▲ {log.stopped}" * bool(log.stopped), "warning"),
        ]
        # The reader's imports can wait until the lists are on screen.
        is_due = self._app.main.has_settled or self._app.main.wanted_focus == "log"
        if self._log_rows is None and log.lines and is_due and self._app.main.arrangement.is_log_open:
            from coco_tui.tui.rows.log import LogRows
            from coco_tui.wire.index import LogIndex

            if (descriptor := log.flush()) is not None:
                self._log_rows = LogRows(LogIndex(descriptor), log.flush)
        empty = Notice("" if log.lines else "Every message, stderr line and HTTP exchange will appear here.")
        return Panel("Log", self._log_rows or empty, badges)

    def on_change(self, change: Change, text: str) -> None:
        if change is Change.STATE:
            if self.server.state is State.FAILED:
                self.server.recall()
            if self._is_offline != self._was_offline and self.view.needs_connection:
                self._keep_keys_from_straying()
            self._was_offline = self._is_offline
        for view in self.views:
            view.on_change(change, text)

    def _keep_keys_from_straying(self) -> None:
        """The settings and a tool's form swap places, and typing meant for one must not reach the other."""
        main = self._app.main
        if self._app.desk.place is self and main.wanted_focus in ("request", "response"):
            main.focus_pane("list")

    def show_view(self, number: int) -> None:
        self.view = self.views[number - 1]
        self.view.on_shown()
        self._app.main.focus_pane("list")

    def action_view_1(self) -> None:
        self.show_view(1)

    def action_view_2(self) -> None:
        self.show_view(2)

    def action_view_3(self) -> None:
        self.show_view(3)

    def action_view_4(self) -> None:
        self.show_view(4)

    def action_view_5(self) -> None:
        self.show_view(5)

    def show_server_entry(self, title: str) -> None:
        self.view = self._server_view
        self._server_view.show(title)
        self._app.main.focus_pane("request")

    def label_edit_server(self) -> str:
        return "Edit" if self._app.main.focus_name == "servers" else ""

    def action_edit_server(self) -> None:
        if self.detail() is self.settings:
            self._app.main.focus_pane("request")
        else:
            self.show_server_entry(SETTINGS)

    def action_send_raw(self) -> None:
        self.show_server_entry(SEND_RAW)

    def _run_server_entry(self, title: str) -> None:
        self.show_server_entry(title)
        if bound := bind(ACTIONS["run"], [self.detail()]):
            self._app.perform(bound)

    def obstacle_ping(self) -> str:
        return self._server_view.all[PING].obstacle()

    def action_ping(self) -> None:
        self._run_server_entry(PING)

    def obstacle_probe(self) -> str:
        return self._server_view.all[PROBE].obstacle()

    def action_probe(self) -> None:
        self._run_server_entry(PROBE)

    def action_reconnect(self) -> None:
        self.server.start()

    def obstacle_reload(self) -> str:
        return "" if self.server.is_connected else "Connect to use this"

    def action_reload(self) -> None:
        async def reload() -> None:
            await self.server.load_lists()
            self._app.say("Lists reloaded", "ok")

        self._app.spawn(reload())

    def obstacle_clear_log(self) -> str:
        return "" if self.server.log.lines or self.server.log.stopped else "The log is empty"

    def action_clear_log(self) -> None:
        def clear() -> None:
            self._log_rows = None
            self.server.log.clear()

        self._app.confirm(
            "Clear the log?", f"{self.server.log.lines:,} records will be gone.", "Clear it", clear
        )
