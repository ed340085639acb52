"""Defines the base class of workspaces."""

from collections.abc import Sequence

from coco_tui.protocol.primitives import Tab
from coco_tui.tui.actions import SERVER_TABS, tab_action
from coco_tui.tui.host import Host, PaneName
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail, View


def _tab_key_handlers() -> dict[str, object]:
    """Register a handler for the key of each tab in the table, which opens the tab with that number."""

    def handlers(wanted: Tab) -> dict[str, object]:
        def find(workspace: "Workspace") -> Tab | None:
            return next((tab for tab in workspace.tabs() if tab.number == wanted.number), None)

        name = tab_action(wanted)
        return {
            f"action_{name}": action(name)(lambda self: self.show_tab(find(self))),
            f"disabled_reason_{name}": disabled_reason(name)(
                lambda self: "" if find(self) else self.reason_for_missing_tab()
            ),
        }

    return {name: handler for tab in SERVER_TABS for name, handler in handlers(tab).items()}


class Workspace:
    """Fills the screen beside the sidebar, with tabs and panels. It handles actions from any pane."""

    shows_servers = True
    # Whether going back from its upper pane returns to the sidebar's server.
    closes_on_back = False
    view: View | None = None

    # The class body gets a handler and a disabled reason for each tab, as if they were written here.
    vars().update(_tab_key_handlers())

    def __init__(self, host: Host) -> None:
        self._host = host

    def tabs(self) -> Sequence[Tab]:
        return ()

    def reason_for_missing_tab(self) -> str:
        return IRRELEVANT

    def show_tab(self, tab: Tab) -> None:
        raise NotImplementedError

    def header(self, width: int) -> Line:
        raise NotImplementedError

    def detail(self) -> Detail:
        assert self.view is not None
        return self.view.detail()

    def log_panel(self) -> Panel | None:
        return None

    def banner(self) -> Line | None:
        return None

    def before_text(self, text: str) -> None:
        """Move the focus to a field, if text that is typed outside one should go there."""

    def targets(self) -> list[object]:
        return [self.detail(), self.view, self]

    def panels(self) -> dict[PaneName, Panel | None]:
        view, detail = self.view, self.detail()
        listed = Panel(view.title, view.entries, view.badges()) if view else None
        return {
            "list": listed,
            "request": detail.upper(),
            "response": detail.lower(),
            "log": self.log_panel(),
        }

    @disabled_reason("find")
    def disabled_reason_find(self) -> str:
        return IRRELEVANT if self._host.rows.is_typing or self.view is None else ""

    @action("find")
    def action_find(self) -> None:
        """Open the list's filter, for focused rows that have no search of their own."""
        if self.view:
            self._host.focus_pane("list")
            self.view.entries.action_find()
