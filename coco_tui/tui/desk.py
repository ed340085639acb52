"""Which server is on screen, and what each pane shows of it."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from coco_tui.client.calls import OPERATIONS, Outcome, Status
from coco_tui.client.connection import Change, Connection, State
from coco_tui.client.manager import ManagedServer
from coco_tui.text import as_sentence
from coco_tui.tui.bench import Bench
from coco_tui.tui.copying import Copyable
from coco_tui.tui.dispatch import IRRELEVANT
from coco_tui.tui.inbox import Inbox
from coco_tui.tui.keys import key_for
from coco_tui.tui.lines import Line
from coco_tui.tui.place import Place
from coco_tui.tui.sidebar import ServerCommands, Sidebar
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.response import Response
from coco_tui.tui.views.runnable import Runnable
from coco_tui.tui.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.overview import Overview
    from coco_tui.tui.recording import Recording
    from coco_tui.tui.welcome import Welcome


class SettingsForm(Protocol):
    """A form whose edits are lost unless they are saved."""

    @property
    def is_unsaved(self) -> bool: ...

    @property
    def subject(self) -> str: ...


class Desk:
    place: Place

    def __init__(self, app: "CocoApp", server: ManagedServer | None, capture: Path | None) -> None:
        self._app = app
        self._benches: dict[ManagedServer, Bench] = {}
        self.settings_forms: set[SettingsForm] = set()
        self.running: list[Response] = []
        self.inbox = Inbox(app)
        self.server_commands = ServerCommands(app)
        self.sidebar = Sidebar(app.manager)
        surroundings = app.manager.surroundings
        surroundings.responder = surroundings.sign_in = self.inbox
        surroundings.on_change = self._on_change
        app.manager.on_log = self._on_log
        last = next(
            (each for each in app.manager.servers if each.saved.id == app.settings.get("server")), None
        )
        if shown := server or last:
            self.sidebar.select(id(shown))
        first = self.sidebar.selected
        self.place = self.bench_of(first) if first else self.welcome
        self.sidebar.on_move = self.follow_sidebar
        if app.manager.servers and not server:
            app.main.focus_pane("servers")
        self.recording: Recording | None = None
        if capture:
            from coco_tui.tui import recording

            self.recording = recording.Recording(app, capture)
            self.action_show_recording()

    @cached_property
    def welcome(self) -> "Welcome":
        from coco_tui.tui.welcome import Welcome

        return Welcome(self._app)

    @cached_property
    def _overview(self) -> "Overview":
        from coco_tui.tui.overview import Overview

        return Overview(self._app)

    @property
    def bench(self) -> Bench | None:
        return self.place if isinstance(self.place, Bench) else None

    @property
    def detail(self) -> Detail:
        return self.place.detail()

    def bench_of(self, server: ManagedServer) -> Bench:
        if server not in self._benches:
            self._benches[server] = Bench(self._app, server)
        return self._benches[server]

    def follow_sidebar(self) -> None:
        if server := self.sidebar.selected:
            self.place = self.bench_of(server)
        elif not (self.bench and self.bench.server in self._app.manager.servers):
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
            self._benches.pop(server, None)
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
        return self.inbox.banner() or self.place.banner()

    def targets(self) -> list[object]:
        on_servers = [self.server_commands] if self._app.main.wanted_focus == "servers" else []
        return [*on_servers, *self.place.targets(), self.inbox, self]

    def copyables(self) -> list[Copyable]:
        return self.detail.copyables() if self._app.main.wanted_focus not in ("log", "servers") else []

    def action_add_server(self) -> None:
        from coco_tui.tui.welcome import ADD

        self.place = self.welcome
        self.welcome.view.show(ADD)
        self._app.main.focus_pane("request")

    def obstacle_show_recording(self) -> str:
        return "" if self.recording and self.place is not self.recording else IRRELEVANT

    def action_show_recording(self) -> None:
        if self.recording:
            self.place = self.recording
            self._app.main.focus_pane("request")

    def label_overview(self) -> str:
        return "Board" if self._app.main.wanted_focus == "servers" else ""

    def action_overview(self) -> None:
        self._overview.board.reload()
        self.place = self._overview
        self._app.main.focus_pane("request")

    def action_import_servers(self) -> None:
        from coco_tui.tui.welcome import IMPORT

        self.place = self.welcome
        self.welcome.view.all[IMPORT].forget()
        self.welcome.view.show(IMPORT)
        self._app.main.focus_pane("list")

    def obstacle_export_config(self) -> str:
        return "" if self._app.manager.servers else "There is no server yet"

    def action_export_config(self) -> None:
        from coco_tui.exchange.configs.writing import export
        from coco_tui.tui.exports import save_json

        specs = [each.saved.masked for each in self._app.manager.servers]
        save_json(self._app, "mcp-servers.json", lambda: export(specs))

    def label_add_server(self) -> str:
        return "Add" if self._app.main.wanted_focus == "servers" else ""

    def label_cancel(self) -> str:
        return "" if self.obstacle_cancel() else "Cancel"

    def obstacle_cancel(self) -> str:
        is_connecting = self.bench and self.bench.server.is_starting
        return "" if self.running or is_connecting else f"Nothing is running. {key_for('quit')} quits."

    def action_cancel(self) -> None:
        if self.bench and self.bench.server.is_starting:
            self._app.spawn(self.bench.server.stop())
        else:
            self.running[-1].cancel()

    def on_outcome(self, detail: Runnable, outcome: Outcome) -> None:
        """A call that ends out of sight says so in the footer."""
        if outcome.call.method in OPERATIONS:
            self.bench_of(detail.server).note_call(outcome)
        is_offline = self.bench and self.bench.server.state is State.FAILED
        if detail is not self.detail and not is_offline:
            name = outcome.call.name or outcome.call.method
            is_fine = outcome.status is Status.OK
            self._app.say(
                f"Finished: {name}" if is_fine else f"{name}: {outcome.problem}", "ok" if is_fine else "error"
            )

    def _on_log(self, server: ManagedServer) -> None:
        if self.place is self._benches.get(server):
            self._app.repaint_soon()

    def _on_change(self, connection: Connection, change: Change, text: str) -> None:
        if not isinstance(connection, ManagedServer):
            return
        if bench := self._benches.get(connection):
            bench.on_change(change, text)
        is_shown = bench is self.place
        prefix = "" if is_shown else f"{connection.label}: "
        if change is Change.WARNING:
            self._app.say(prefix + as_sentence(text), "warning")
        elif change is Change.NOT_STORED:
            self._app.say(f"Not recorded: {' · '.join(text.splitlines())}", "error")
        elif change is Change.CONTRACT and not is_shown and (news := connection.memory.news):
            if news.kind == "changed" and news.diff:
                self._app.say(f"{prefix}its contract changed ({news.diff.severity})", "warning")
        elif change is Change.STATE and connection.is_connected and connection.restarted_by:
            again = f" · {key_for('rerun', self._app.rows.is_typing)} runs the last call again" * bool(
                bench and bench.last_outcome
            )
            self._app.say(
                f"{prefix}Restarted: {os.path.basename(connection.restarted_by)} changed{again}", "ok"
            )
        elif change is Change.RESOURCE:
            self._app.say(f"{prefix}Updated: {text}")
        elif (
            change is Change.STATE
            and connection.failure
            and not (bench and is_shown and bench.view.needs_connection)
        ):
            self._app.say(prefix + as_sentence(connection.failure.headline), "error")
        self._app.repaint_soon(at_once=is_shown and change is Change.LISTS)
