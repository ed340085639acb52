"""Ways to get a server in: what an empty first launch shows, and where `ctrl+n` leads."""

from typing import TYPE_CHECKING

from coco_tui.tui.actions import key_for
from coco_tui.tui.place import Place
from coco_tui.tui.start import DEMO
from coco_tui.tui.views.base import Entry, MenuView, Page
from coco_tui.tui.views.settings import SettingsDetail

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

ADD = "Add a server"


class Welcome(Place):
    title = "Coco"
    subtitle = "Inspect and debug MCP servers"
    view: MenuView

    def __init__(self, app: "CocoApp") -> None:
        entries = [Entry(ADD, lambda: SettingsDetail(app, None)), Entry("Try the demo", lambda: _Demo(app))]
        self.view = MenuView("Start", entries)
        self.view.entries.always_shows_filter = False


class _Demo(Page):
    def __init__(self, app: "CocoApp") -> None:
        text = "A small weather server that comes with Coco. It has every kind of tool, resource and prompt."
        super().__init__("Try the demo", f"{text}\n\n{key_for('enter')} adds it and connects.")
        self._app = app

    def label_run(self) -> str:
        return "Connect"

    def action_run(self) -> None:
        async def connect() -> None:
            manager = self._app.manager
            known = next((each for each in manager.servers if each.spec.command == DEMO.command), None)
            self._app.desk.go_to(known or await manager.save(DEMO), connect=True)

        self._app.spawn(connect())

    action_enter = action_run
