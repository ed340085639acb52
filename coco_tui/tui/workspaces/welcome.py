"""Ways to get a server in: what an empty first launch shows, and where `ctrl+n` leads."""

from typing import TYPE_CHECKING

from coco_tui.tui.start import DEMO
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.keys import actions_on, key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.views.base import Detail, Entry, MenuView, Page
from coco_tui.tui.views.settings import SettingsDetail
from coco_tui.tui.workspaces.base import Workspace

if TYPE_CHECKING:
    from coco_tui.config.importers.reading import ImportScan
    from coco_tui.tui.app import CocoApp

ADD, IMPORT, _PASTE = "Add a server", "Import servers", "Paste a config"
_LIST_ACTIONS = ("up", "down", "find", "help")


class WelcomeWorkspace(Workspace):
    view: MenuView

    def __init__(self, app: "CocoApp") -> None:
        self._app = app
        entries = [
            Entry(ADD, lambda: SettingsDetail(app, None)),
            Entry(IMPORT, self._discovered),
            Entry(_PASTE, self._paste),
            Entry("Try the demo", lambda: _Demo(app)),
        ]
        self.view = MenuView("Start", entries)
        self.view.entries.always_shows_filter = False

    def header(self, width: int) -> Line:
        return [(" Coco", "title"), ("  Inspect and debug MCP servers", "muted")]

    def before_text(self, text: str) -> None:
        main, entry = self._app.main, self.view.entries.selected
        is_command = any(text.isupper() or action.id in _LIST_ACTIONS for action in actions_on(text))
        if main.focus_name == "list" and entry and entry.title in (ADD, _PASTE) and not is_command:
            main.focus_pane("request")

    def _discovered(self) -> Detail:
        from coco_tui.config.importers.reading import discover
        from coco_tui.tui.views.importing import ImportListDetail

        return ImportListDetail(self._app, discover)

    def _paste(self) -> Detail:
        from coco_tui.tui.views.importing import ImportListDetail, PasteConfigDetail

        def offer(found: "ImportScan") -> None:
            self.view.all[IMPORT].detail = ImportListDetail(self._app, lambda: found)
            self.view.show(IMPORT)

        return PasteConfigDetail(self._app, offer)


class _Demo(Page):
    def __init__(self, app: "CocoApp") -> None:
        text = "A small weather server that comes with Coco. It has every kind of tool, resource and prompt."
        super().__init__("Try the demo", f"{text}\n\n{key_for('enter')} adds it and connects.")
        self._app = app

    @footer_label("run")
    def label_run(self) -> str:
        return "Connect"

    @action("run", "enter")
    def action_run(self) -> None:
        async def connect() -> None:
            manager = self._app.manager
            known = next((each for each in manager.servers if each.spec.command == DEMO.command), None)
            self._app.navigator.go_to(known or await manager.save(DEMO), connect=True)

        self._app.spawn(connect())
