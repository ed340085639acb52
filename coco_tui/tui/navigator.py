"""Decides which workspace is on screen, and moves between workspaces."""

import os
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.client.calls import OPERATIONS, Call, Outcome, Status
from coco_tui.client.catalog import ListItem
from coco_tui.client.connection import Connection, ConnectionEvent, State
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.tui.commands.server import ServerCommands
from coco_tui.tui.dialogs.request_queue import RequestQueue
from coco_tui.tui.host import Host, PaneName
from coco_tui.tui.screen.focus import PaneFocus
from coco_tui.tui.screen.layout import PaneLayout
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.tui.views.sidebar import Sidebar
from coco_tui.tui.workspaces.base import Workspace
from coco_tui.tui.workspaces.server import ServerWorkspace
from coco_tui.util.jsonvalue import Json, JsonPath, as_object
from coco_tui.util.text import as_sentence

if TYPE_CHECKING:
    from coco_tui.tui.workspaces.board import BoardWorkspace
    from coco_tui.tui.workspaces.capture import CaptureWorkspace
    from coco_tui.tui.workspaces.welcome import WelcomeWorkspace


class Navigator:
    """Owns the sidebar, the workspaces and the focus, and passes the servers' events to them."""

    workspace: Workspace

    def __init__(
        self, host: Host, manager: ServerManager, server: ManagedServer | None, capture: Path | None
    ) -> None:
        self._host = host
        self._manager = manager
        panes = as_object(host.settings.get("panes"))
        if server and server.attachment:
            # The log is where a session's other calls appear.
            panes = panes | {"log_open": True}
        self.layout = PaneLayout(panes, partial(host.remember, "panes"))
        self.focus = PaneFocus(self.layout, self.panels, self.reload_servers)
        self._server_workspaces: dict[ManagedServer, ServerWorkspace] = {}
        self.request_queue = RequestQueue(host)
        self.sidebar = Sidebar(manager)
        self._server_commands = ServerCommands(host, self.sidebar, self._forget)
        manager.front_end.attach(self.request_queue, self._on_change)
        manager.on_log = self._on_log
        last = next((each for each in host.servers if each.saved.id == host.settings.get("server")), None)
        if shown := server or last:
            self.sidebar.select(id(shown))
        first = self.sidebar.selected
        self.workspace = self.workspace_of(first) if first else self.welcome
        self.sidebar.on_move = self.follow_sidebar
        if host.servers and not server:
            self.focus.wanted = "servers"
        self.capture: CaptureWorkspace | None = None
        if capture:
            from coco_tui.tui.workspaces import capture as capture_workspace

            self.capture = capture_workspace.CaptureWorkspace(host, capture)
            self.action_show_recording()

    @cached_property
    def welcome(self) -> "WelcomeWorkspace":
        from coco_tui.tui.workspaces.welcome import WelcomeWorkspace

        return WelcomeWorkspace(self._host)

    @cached_property
    def _board(self) -> "BoardWorkspace":
        from coco_tui.tui.workspaces.board import BoardWorkspace

        return BoardWorkspace(self._host)

    @property
    def server_workspace(self) -> ServerWorkspace | None:
        return self.workspace if isinstance(self.workspace, ServerWorkspace) else None

    @property
    def detail(self) -> Detail:
        return self.workspace.detail()

    def workspace_of(self, server: ManagedServer) -> ServerWorkspace:
        if server not in self._server_workspaces:
            self._server_workspaces[server] = ServerWorkspace(self._host, server)
        return self._server_workspaces[server]

    def follow_sidebar(self) -> None:
        if server := self.sidebar.selected:
            self.workspace = self.workspace_of(server)
        elif not (self.server_workspace and self.server_workspace.server in self._host.servers):
            self.workspace = self.welcome

    def go_to(self, server: ManagedServer, *, connect: bool = False) -> None:
        self.sidebar.query.replace("")
        self.sidebar.select(id(server))
        self.focus.move_to("list")
        self._host.remember("server", server.saved.id)
        if connect:
            server.start()

    def reload_servers(self) -> None:
        """Read the saved servers again, since another Coco or the command line may have changed them."""
        known = list(self._manager.servers)
        self._manager.refresh()
        if self._manager.servers != known:
            self._forget(*set(known) - set(self._manager.servers))

    def _forget(self, *servers: ManagedServer) -> None:
        for server in servers:
            self._server_workspaces.pop(server, None)
        self.sidebar.reload()

    def panels(self) -> dict[PaneName, Panel]:
        self.layout.has_other_servers = len(self._host.servers) > bool(self.server_workspace)
        sidebar = Panel("Servers", self.sidebar) if self.workspace.shows_servers else None
        panels: dict[PaneName, Panel | None] = {"servers": sidebar, **self.workspace.panels()}
        return {name: panel for name, panel in panels.items() if panel}

    def banner(self) -> Line | None:
        return self.request_queue.banner() or self.workspace.banner()

    def targets(self) -> list[object]:
        on_servers = [self._server_commands] if self.focus.wanted == "servers" else []
        return [*on_servers, *self.workspace.targets(), self, self.focus]

    def is_shown(self, detail: object) -> bool:
        return detail is self.detail

    def open_item(
        self, server: ManagedServer, item: ListItem, path: JsonPath = (), value: Json = None
    ) -> None:
        self.workspace_of(server).open_item(item, path, value)

    def open_in_form(self, server: ManagedServer, call: Call) -> None:
        self.workspace_of(server).open_in_form(call)

    @action("palette")
    def action_palette(self) -> None:
        from coco_tui.tui.dialogs.palette import open_palette

        targets = self._host.targets()
        open_palette(self._host, [*targets, self._server_commands] if self.server_workspace else targets)

    @action("focus_servers", "back")
    def action_focus_servers(self) -> None:
        if not self.workspace.shows_servers:
            self.follow_sidebar()
        self.focus.move_to("servers")

    @disabled_reason("back")
    def disabled_reason_back(self) -> str:
        closes = self.workspace.closes_on_back and self.focus.pane == "request" and not self.layout.is_zoomed
        return "" if closes else IRRELEVANT

    @disabled_reason("focus_response")
    def disabled_reason_focus_response(self) -> str:
        return "" if "response" in self.panels() else IRRELEVANT

    @footer_label("focus_response")
    def label_focus_response(self) -> str:
        if self.focus.pane == "response":
            return ""
        return "Response" if isinstance(self.detail, RunnableDetail) else "Detail"

    @action("focus_response")
    def action_focus_response(self) -> None:
        self.focus.move_to("response")

    @action("add_server")
    def action_add_server(self) -> None:
        from coco_tui.tui.workspaces.welcome import ADD

        self.workspace = self.welcome
        self.welcome.view.show(ADD)
        self.focus.move_to("request")

    @disabled_reason("show_recording")
    def disabled_reason_show_recording(self) -> str:
        return "" if self.capture and self.workspace is not self.capture else IRRELEVANT

    @action("show_recording")
    def action_show_recording(self) -> None:
        if self.capture:
            self.workspace = self.capture
            self.focus.move_to("request")

    @footer_label("overview")
    def label_overview(self) -> str:
        return "Board" if self.focus.wanted == "servers" else ""

    @action("overview")
    def action_overview(self) -> None:
        self._board.board.reload()
        self.workspace = self._board
        self.focus.move_to("request")

    @action("import_servers")
    def action_import_servers(self) -> None:
        from coco_tui.tui.workspaces.welcome import IMPORT

        self.workspace = self.welcome
        self.welcome.view.by_title[IMPORT].invalidate()
        self.welcome.view.show(IMPORT)
        self.focus.move_to("list")

    @disabled_reason("export_config")
    def disabled_reason_export_config(self) -> str:
        return "" if self._host.servers else "There is no server yet"

    @action("export_config")
    def action_export_config(self) -> None:
        from coco_tui.config.importers.writing import export
        from coco_tui.tui.system.save_files import save_json

        specs = [each.saved.masked for each in self._host.servers]
        save_json(self._host, "mcp-servers.json", lambda: export(specs))

    @footer_label("add_server")
    def label_add_server(self) -> str:
        return "Add" if self.focus.wanted == "servers" else ""

    @footer_label("cancel")
    def label_cancel(self) -> str:
        return "" if self.disabled_reason_cancel() else "Cancel"

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        is_connecting = self.server_workspace and self.server_workspace.server.is_starting
        return "" if self._host.running or is_connecting else f"Nothing is running. {key_for('quit')} quits."

    @action("cancel")
    def action_cancel(self) -> None:
        if self.server_workspace and self.server_workspace.server.is_starting:
            self._host.spawn(self.server_workspace.server.stop())
        else:
            self._host.running[-1].cancel()

    def note_outcome(self, detail: object, server: ManagedServer, outcome: Outcome) -> None:
        if outcome.call.method in OPERATIONS:
            self.workspace_of(server).note_call(outcome)
        self.request_queue.offer_required_pages(server, outcome)
        is_offline = self.server_workspace and self.server_workspace.server.state is State.FAILED
        if detail is self.detail:
            self.layout.give_room_to_response()
        elif not is_offline:
            name = outcome.call.name or outcome.call.method
            is_fine = outcome.status is Status.OK
            self._host.say(
                f"Finished: {name}" if is_fine else f"{name}: {outcome.problem}", "ok" if is_fine else "error"
            )

    def _on_log(self, server: ManagedServer) -> None:
        if self.workspace is self._server_workspaces.get(server):
            self._host.repaint_soon()

    def _on_change(self, connection: Connection, change: ConnectionEvent, text: str) -> None:
        if not isinstance(connection, ManagedServer):
            return
        if server_workspace := self._server_workspaces.get(connection):
            server_workspace.on_change(change, text)
        is_shown = server_workspace is self.workspace
        prefix = "" if is_shown else f"{connection.label}: "
        if change is ConnectionEvent.WARNING:
            self._host.say(prefix + as_sentence(text), "warning")
        elif change is ConnectionEvent.NOT_STORED:
            self._host.say(f"Not recorded: {' · '.join(text.splitlines())}", "error")
        elif (
            change is ConnectionEvent.CONTRACT
            and not is_shown
            and (contract_status := connection.history_recorder.contract_status)
        ):
            if contract_status.kind == "changed" and contract_status.diff:
                self._host.say(f"{prefix}its contract changed ({contract_status.diff.severity})", "warning")
        elif change is ConnectionEvent.STATE and connection.is_connected and connection.restarted_by:
            again = (
                f" · {key_for('rerun', self._host.rows.is_typing)} runs the last call again"
                if server_workspace and server_workspace.last_outcome
                else ""
            )
            self._host.say(
                f"{prefix}Restarted: {os.path.basename(connection.restarted_by)} changed{again}", "ok"
            )
        elif change is ConnectionEvent.RESOURCE:
            self._host.say(f"{prefix}Updated: {text}")
        elif (
            change is ConnectionEvent.STATE
            and connection.failure
            and not (server_workspace and is_shown and server_workspace.view.needs_connection)
        ):
            self._host.say(prefix + as_sentence(connection.failure.headline), "error")
        self._host.repaint_soon(at_once=is_shown and change is ConnectionEvent.LISTS)
