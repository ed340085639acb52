"""Which server is on screen, and what each pane shows of it."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from coco_tui.client.calls import OPERATIONS, Outcome, Status
from coco_tui.client.connection import Connection, ConnectionEvent, State
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.request_queue import RequestQueue
from coco_tui.tui.sidebar import ServerCommands, Sidebar
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.response import Response
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.tui.workspaces.base import Workspace
from coco_tui.tui.workspaces.server import ServerWorkspace
from coco_tui.util.text import as_sentence

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.workspaces.board import BoardWorkspace
    from coco_tui.tui.workspaces.capture import CaptureWorkspace
    from coco_tui.tui.workspaces.welcome import WelcomeWorkspace


class SettingsForm(Protocol):
    """A form whose edits are lost unless they are saved."""

    @property
    def is_unsaved(self) -> bool: ...

    @property
    def subject(self) -> str: ...


class Navigator:
    place: Workspace

    def __init__(self, app: "CocoApp", server: ManagedServer | None, capture: Path | None) -> None:
        self._app = app
        self._server_workspaces: dict[ManagedServer, ServerWorkspace] = {}
        self.settings_forms: set[SettingsForm] = set()
        self.running: list[Response] = []
        self.request_queue = RequestQueue(app)
        self.server_commands = ServerCommands(app)
        self.sidebar = Sidebar(app.manager)
        client_context = app.manager.client_context
        client_context.responder = client_context.sign_in = self.request_queue
        client_context.on_change = self._on_change
        app.manager.on_log = self._on_log
        last = next(
            (each for each in app.manager.servers if each.saved.id == app.settings.get("server")), None
        )
        if shown := server or last:
            self.sidebar.select(id(shown))
        first = self.sidebar.selected
        self.place = self.workspace_of(first) if first else self.welcome
        self.sidebar.on_move = self.follow_sidebar
        if app.manager.servers and not server:
            app.main.focus_pane("servers")
        self.recording: CaptureWorkspace | None = None
        if capture:
            from coco_tui.tui.workspaces import capture as capture_workspace

            self.recording = capture_workspace.CaptureWorkspace(app, capture)
            self.action_show_recording()

    @cached_property
    def welcome(self) -> "WelcomeWorkspace":
        from coco_tui.tui.workspaces.welcome import WelcomeWorkspace

        return WelcomeWorkspace(self._app)

    @cached_property
    def _overview(self) -> "BoardWorkspace":
        from coco_tui.tui.workspaces.board import BoardWorkspace

        return BoardWorkspace(self._app)

    @property
    def server_workspace(self) -> ServerWorkspace | None:
        return self.place if isinstance(self.place, ServerWorkspace) else None

    @property
    def detail(self) -> Detail:
        return self.place.detail()

    def workspace_of(self, server: ManagedServer) -> ServerWorkspace:
        if server not in self._server_workspaces:
            self._server_workspaces[server] = ServerWorkspace(self._app, server)
        return self._server_workspaces[server]

    def follow_sidebar(self) -> None:
        if server := self.sidebar.selected:
            self.place = self.workspace_of(server)
        elif not (self.server_workspace and self.server_workspace.server in self._app.manager.servers):
            self.place = self.welcome

    def go_to(self, server: ManagedServer, *, connect: bool = False) -> None:
        self.sidebar.query.replace("")
        self.sidebar.select(id(server))
        self._app.main.focus_pane("list")
        self._app.remember("server", server.saved.id)
        if connect:
            server.start()

    def look_at_saved_servers(self) -> None:
        """Another Coco, or the command line, may have changed them."""
        known = list(self._app.manager.servers)
        self._app.manager.refresh()
        if self._app.manager.servers != known:
            self.forget(*set(known) - set(self._app.manager.servers))

    def forget(self, *servers: ManagedServer) -> None:
        for server in servers:
            self._server_workspaces.pop(server, None)
        self.sidebar.reload()

    def unsaved_settings(self) -> list[str]:
        """The names of the servers whose settings have been edited and not saved."""
        return sorted({form.subject for form in self.settings_forms if form.is_unsaved})

    def panels(self) -> dict[str, Panel]:
        panels = {
            "servers": Panel("Servers", self.sidebar) if self.place.shows_servers else None,
            **self.place.panels(),
        }
        return {name: panel for name, panel in panels.items() if panel}

    def banner(self) -> Line | None:
        return self.request_queue.banner() or self.place.banner()

    def targets(self) -> list[object]:
        on_servers = [self.server_commands] if self._app.main.wanted_focus == "servers" else []
        return [*on_servers, *self.place.targets(), self.request_queue, self]

    def copyables(self) -> list[Copyable]:
        return self.detail.copyables() if self._app.main.wanted_focus not in ("log", "servers") else []

    @action("add_server")
    def action_add_server(self) -> None:
        from coco_tui.tui.workspaces.welcome import ADD

        self.place = self.welcome
        self.welcome.view.show(ADD)
        self._app.main.focus_pane("request")

    @disabled_reason("show_recording")
    def disabled_reason_show_recording(self) -> str:
        return "" if self.recording and self.place is not self.recording else IRRELEVANT

    @action("show_recording")
    def action_show_recording(self) -> None:
        if self.recording:
            self.place = self.recording
            self._app.main.focus_pane("request")

    @footer_label("overview")
    def label_overview(self) -> str:
        return "Board" if self._app.main.wanted_focus == "servers" else ""

    @action("overview")
    def action_overview(self) -> None:
        self._overview.board.reload()
        self.place = self._overview
        self._app.main.focus_pane("request")

    @action("import_servers")
    def action_import_servers(self) -> None:
        from coco_tui.tui.workspaces.welcome import IMPORT

        self.place = self.welcome
        self.welcome.view.all[IMPORT].forget()
        self.welcome.view.show(IMPORT)
        self._app.main.focus_pane("list")

    @disabled_reason("export_config")
    def disabled_reason_export_config(self) -> str:
        return "" if self._app.manager.servers else "There is no server yet"

    @action("export_config")
    def action_export_config(self) -> None:
        from coco_tui.config.importers.writing import export
        from coco_tui.tui.exports import save_json

        specs = [each.saved.masked for each in self._app.manager.servers]
        save_json(self._app, "mcp-servers.json", lambda: export(specs))

    @footer_label("add_server")
    def label_add_server(self) -> str:
        return "Add" if self._app.main.wanted_focus == "servers" else ""

    @footer_label("cancel")
    def label_cancel(self) -> str:
        return "" if self.disabled_reason_cancel() else "Cancel"

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        is_connecting = self.server_workspace and self.server_workspace.server.is_starting
        return "" if self.running or is_connecting else f"Nothing is running. {key_for('quit')} quits."

    @action("cancel")
    def action_cancel(self) -> None:
        if self.server_workspace and self.server_workspace.server.is_starting:
            self._app.spawn(self.server_workspace.server.stop())
        else:
            self.running[-1].cancel()

    def on_outcome(self, detail: RunnableDetail, outcome: Outcome) -> None:
        """A call that ends out of sight says so in the footer."""
        if outcome.call.method in OPERATIONS:
            self.workspace_of(detail.server).note_call(outcome)
        is_offline = self.server_workspace and self.server_workspace.server.state is State.FAILED
        if detail is not self.detail and not is_offline:
            name = outcome.call.name or outcome.call.method
            is_fine = outcome.status is Status.OK
            self._app.say(
                f"Finished: {name}" if is_fine else f"{name}: {outcome.problem}", "ok" if is_fine else "error"
            )

    def _on_log(self, server: ManagedServer) -> None:
        if self.place is self._server_workspaces.get(server):
            self._app.repaint_soon()

    def _on_change(self, connection: Connection, change: ConnectionEvent, text: str) -> None:
        if not isinstance(connection, ManagedServer):
            return
        if server_workspace := self._server_workspaces.get(connection):
            server_workspace.on_change(change, text)
        is_shown = server_workspace is self.place
        prefix = "" if is_shown else f"{connection.label}: "
        if change is ConnectionEvent.WARNING:
            self._app.say(prefix + as_sentence(text), "warning")
        elif change is ConnectionEvent.NOT_STORED:
            self._app.say(f"Not recorded: {' · '.join(text.splitlines())}", "error")
        elif (
            change is ConnectionEvent.CONTRACT
            and not is_shown
            and (contract_status := connection.history_recorder.contract_status)
        ):
            if contract_status.kind == "changed" and contract_status.diff:
                self._app.say(f"{prefix}its contract changed ({contract_status.diff.severity})", "warning")
        elif change is ConnectionEvent.STATE and connection.is_connected and connection.restarted_by:
            again = f" · {key_for('rerun', self._app.rows.is_typing)} runs the last call again" * bool(
                server_workspace and server_workspace.last_outcome
            )
            self._app.say(
                f"{prefix}Restarted: {os.path.basename(connection.restarted_by)} changed{again}", "ok"
            )
        elif change is ConnectionEvent.RESOURCE:
            self._app.say(f"{prefix}Updated: {text}")
        elif (
            change is ConnectionEvent.STATE
            and connection.failure
            and not (server_workspace and is_shown and server_workspace.view.needs_connection)
        ):
            self._app.say(prefix + as_sentence(connection.failure.headline), "error")
        self._app.repaint_soon(at_once=is_shown and change is ConnectionEvent.LISTS)
