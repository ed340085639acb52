"""Which server is on screen, and what each pane shows of it."""

from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.calls import Outcome, Status
from coco_tui.client.connection import Change, Connection, State
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.actions import key_for
from coco_tui.tui.bench import Bench
from coco_tui.tui.copying import Copyable
from coco_tui.tui.inbox import Inbox
from coco_tui.tui.lines import Line
from coco_tui.tui.place import Place
from coco_tui.tui.sidebar import ServerCommands, Sidebar
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.response import Response
from coco_tui.tui.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.welcome import Welcome


class Desk:
    place: Place

    def __init__(self, app: "CocoApp", server: ManagedServer | None) -> None:
        self._app = app
        self._benches: dict[ManagedServer, Bench] = {}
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
        self._follow_sidebar()
        self.sidebar.on_move = self._follow_sidebar
        if app.manager.servers and not server:
            app.main.focus_pane("servers")

    @cached_property
    def welcome(self) -> "Welcome":
        from coco_tui.tui.welcome import Welcome

        return Welcome(self._app)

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

    def _follow_sidebar(self) -> None:
        server = self.sidebar.selected
        self.place = self.bench_of(server) if server else self.welcome

    def go_to(self, server: ManagedServer, *, connect: bool = False) -> None:
        self.sidebar.query.replace("")
        self.sidebar.select(id(server))
        self._app.main.focus_pane("list")
        self._app.remember("server", server.saved.id)
        if connect:
            server.start()

    def forget(self, server: ManagedServer) -> None:
        self._benches.pop(server, None)
        self.sidebar.reload()

    def panels(self) -> dict[str, Panel]:
        view, detail = self.place.view, self.detail
        panels = {
            "servers": Panel("Servers", self.sidebar),
            "list": Panel(view.title, view.entries, view.badges()),
            "request": detail.upper(),
            "response": detail.lower(),
            "log": self.place.log_panel(),
        }
        return {name: panel for name, panel in panels.items() if panel}

    def banner(self) -> Line | None:
        return self.inbox.banner()

    def targets(self) -> list[object]:
        on_servers = [self.server_commands] if self._app.main.wanted_focus == "servers" else []
        return [*on_servers, self.detail, self.place.view, self.place, *self.place.commands, self.inbox, self]

    def copyables(self) -> list[Copyable]:
        return self.detail.copyables() if self._app.main.wanted_focus not in ("log", "servers") else []

    def action_add_server(self) -> None:
        from coco_tui.tui.welcome import ADD

        self.place = self.welcome
        self.welcome.view.show(ADD)
        self._app.main.focus_pane("request")

    def label_add_server(self) -> str:
        return "Add" if self._app.main.wanted_focus == "servers" else ""

    def label_cancel(self) -> str:
        return "" if self.obstacle_cancel() else "Cancel"

    def obstacle_cancel(self) -> str:
        is_connecting = self.bench and self.bench.server.state is State.CONNECTING
        return "" if self.running or is_connecting else f"Nothing is running. {key_for('quit')} quits."

    def action_cancel(self) -> None:
        if self.bench and self.bench.server.state is State.CONNECTING:
            self._app.spawn(self.bench.server.stop())
        else:
            self.running[-1].cancel()

    def on_outcome(self, detail: Detail, outcome: Outcome) -> None:
        """A call that ends out of sight says so in the footer."""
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
            self._app.say(f"{prefix}{text}", "warning")
        elif change is Change.NOT_STORED:
            self._app.say(f"Not recorded: {' · '.join(text.splitlines())}", "error")
        elif change is Change.RESOURCE:
            self._app.say(f"{prefix}Updated: {text}")
        elif (
            change is Change.STATE
            and connection.failure
            and not (is_shown and self.place.view.needs_connection)
        ):
            self._app.say(f"{prefix}{connection.failure.headline}", "error")
        self._app.repaint_soon(at_once=is_shown and change is Change.LISTS)
