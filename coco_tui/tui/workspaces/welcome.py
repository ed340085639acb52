"""Shows the start page, which has the ways to add a server."""

from typing import TYPE_CHECKING

from coco_tui.tui.demo import DEMO
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.keys import actions_on, key_for
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.views.base import Detail, MenuEntry, MenuView, Page
from coco_tui.tui.views.settings import SettingsDetail
from coco_tui.tui.workspaces.base import Workspace

if TYPE_CHECKING:
    from coco_tui.config.importers.reading import ImportScan

ADD, IMPORT, _PASTE = "Add a server", "Import servers", "Paste a config"
_LIST_ACTIONS = ("up", "down", "find", "help")


class WelcomeWorkspace(Workspace):
    """The workspace of a first launch, and of the actions that add or import servers."""

    view: MenuView

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        entries = [
            MenuEntry(ADD, lambda: SettingsDetail(host, None)),
            MenuEntry(IMPORT, self._discovered),
            MenuEntry(_PASTE, self._paste),
            MenuEntry("Try the demo", lambda: _DemoPage(host)),
        ]
        self.view = MenuView("Start", entries)
        self.view.entries.always_shows_filter = False

    def header(self, width: int) -> Line:
        return [(" Coco", "title"), ("  Inspect and debug MCP servers", "muted")]

    def before_text(self, text: str) -> None:
        host, entry = self._host, self.view.entries.selected
        is_command = any(text.isupper() or action.id in _LIST_ACTIONS for action in actions_on(text))
        if host.focused_pane == "list" and entry and entry.title in (ADD, _PASTE) and not is_command:
            host.focus_pane("request")

    def _discovered(self) -> Detail:
        from coco_tui.config.importers.reading import discover
        from coco_tui.tui.views.importing import ImportListDetail

        return ImportListDetail(self._host, discover)

    def _paste(self) -> Detail:
        from coco_tui.tui.views.importing import ImportListDetail, PasteConfigDetail

        def offer(found: "ImportScan") -> None:
            self.view.by_title[IMPORT].detail = ImportListDetail(self._host, lambda: found)
            self.view.show(IMPORT)

        return PasteConfigDetail(self._host, offer)


class _DemoPage(Page):
    """Offers to add the demo server and connect to it."""

    def __init__(self, host: Host) -> None:
        text = "A small weather server that comes with Coco. It has a few tools, resources and prompts."
        super().__init__("Try the demo", f"{text}\n\n{key_for('enter')} adds it and connects.")
        self._host = host

    @footer_label("run")
    def label_run(self) -> str:
        return "Connect"

    @action("run", "enter")
    def action_run(self) -> None:
        async def connect() -> None:
            host = self._host
            known = next((each for each in host.servers if each.spec.command == DEMO.command), None)
            host.go_to(known or await host.manager.save(DEMO), connect=True)

        self._host.spawn(connect())
