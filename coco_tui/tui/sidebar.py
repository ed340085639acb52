"""The list of servers, and what can be done to the selected one."""

from typing import TYPE_CHECKING

from coco_tui.client.connection import State
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.tui.copying import config_copyables
from coco_tui.tui.status_bars import STATE_MARKS
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, abridged
from coco_tui.tui.toolkit.rows.entries import EntryList, ranked

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp


class Sidebar(EntryList[ManagedServer]):
    always_shows_filter = False
    double_click_action = "enter"

    def __init__(self, manager: ServerManager) -> None:
        def matching(query: str) -> list[ManagedServer]:
            advice = f"No servers. {key_for('add_server')} adds one."
            self.empty_text = "Nothing matches the filter." if manager.servers else advice
            return list(
                ranked(manager.servers, query, lambda server: (server.label, server.saved.masked.address))
            )

        super().__init__(matching, self._draw_server)
        self.reload()

    def copyables(self) -> list[Copyable]:
        return config_copyables(self.selected.spec) if self.selected else []

    def _draw_server(self, server: ManagedServer) -> Line:
        return [
            STATE_MARKS[server.state],
            (abridged(server.label, self.width - 2), "text" if server.spec.enabled else "faint"),
        ]


class ServerCommands:
    """Their keys work only in the sidebar; the palette has them wherever a server is shown."""

    def __init__(self, app: "CocoApp") -> None:
        self._app = app

    @property
    def _server(self) -> ManagedServer:
        server = self._app.navigator.sidebar.selected
        assert server is not None
        return server

    @property
    def _is_active(self) -> bool:
        server = self._app.navigator.sidebar.selected
        return server is not None and server.state in (State.CONNECTED, State.CONNECTING)

    @disabled_reason("toggle_connection", "delete_server")
    def disabled_reason_toggle_connection(self) -> str:
        return "" if self._app.navigator.sidebar.selected else "There is no server yet"

    @footer_label("toggle_connection")
    def label_toggle_connection(self) -> str:
        return "Disconnect" if self._is_active else "Connect"

    @action("toggle_connection")
    def action_toggle_connection(self) -> None:
        if self._is_active:
            self._app.spawn(self._server.stop())
        else:
            self._server.start()

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Open"

    @action("enter")
    def action_enter(self) -> None:
        if server := self._app.navigator.sidebar.selected:
            self._app.navigator.go_to(server, connect=not self._is_active)
        elif not self._app.manager.servers:
            self._app.main.focus_pane("list")

    @action("delete_server")
    def action_delete_server(self) -> None:
        app, server = self._app, self._server

        async def delete() -> None:
            warning = await app.manager.delete(server)
            app.navigator.forget(server)
            app.say(warning or f"Deleted {server.label}", "warning" if warning else "ok")

        question = f"{server.label} will be gone, with its history, snapshots and secrets."
        app.confirm("Delete the server?", question, "Delete it", lambda: app.spawn(delete()))
