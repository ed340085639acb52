"""What fills the screen beside the servers."""

from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail, View


class Workspace:
    """It takes actions from any pane."""

    shows_servers = True
    view: View | None = None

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
        """Text has come while no field has the focus. The place may move it to one."""

    def targets(self) -> list[object]:
        return [self.detail(), self.view, self]

    def panels(self) -> dict[str, Panel | None]:
        view, detail = self.view, self.detail()
        listed = Panel(view.title, view.entries, view.badges()) if view else None
        return {
            "list": listed,
            "request": detail.upper(),
            "response": detail.lower(),
            "log": self.log_panel(),
        }
