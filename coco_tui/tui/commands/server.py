"""Handles the actions on the server that is selected in the sidebar."""

from collections.abc import Callable

from coco_tui.client.connection import State
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.views.sidebar import Sidebar


class ServerCommands:
    """Connects, opens and deletes servers. The keys work in the sidebar, and the palette anywhere."""

    def __init__(self, host: Host, sidebar: Sidebar, on_deleted: Callable[[ManagedServer], None]) -> None:
        self._host = host
        self._sidebar = sidebar
        self._on_deleted = on_deleted

    @property
    def _server(self) -> ManagedServer:
        server = self._sidebar.selected
        assert server is not None
        return server

    @property
    def _is_active(self) -> bool:
        server = self._sidebar.selected
        return server is not None and server.state in (State.CONNECTED, State.CONNECTING)

    @disabled_reason("toggle_connection", "delete_server")
    def disabled_reason_toggle_connection(self) -> str:
        return "" if self._sidebar.selected else "There is no server yet"

    @footer_label("toggle_connection")
    def label_toggle_connection(self) -> str:
        return "Disconnect" if self._is_active else "Connect"

    @action("toggle_connection")
    def action_toggle_connection(self) -> None:
        if self._is_active:
            self._host.spawn(self._server.stop())
        else:
            self._server.start()

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Open"

    @action("enter")
    def action_enter(self) -> None:
        if server := self._sidebar.selected:
            self._host.go_to(server, connect=not self._is_active)
        elif not self._host.servers:
            self._host.focus_pane("list")

    @action("delete_server")
    def action_delete_server(self) -> None:
        host, server = self._host, self._server

        async def delete() -> None:
            warning = await host.manager.delete(server)
            self._on_deleted(server)
            host.say(warning or f"Deleted {server.label}", "warning" if warning else "ok")

        question = f"{server.label} will be gone, with its history, snapshots and secrets."
        host.confirm("Delete the server?", question, "Delete it", lambda: host.spawn(delete()))
