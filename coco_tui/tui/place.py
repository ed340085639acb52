"""What fills the screen beside the servers."""

from collections.abc import Sequence

from coco_tui.tui.views.base import Detail, View
from coco_tui.tui.widgets.pane import Panel


class Place:
    """It takes actions from any pane."""

    view: View
    # Stand at the top of the screen, unless the place is a server's, with its tabs.
    title = ""
    subtitle = ""
    # Further holders of actions.
    commands: Sequence[object] = ()

    def detail(self) -> Detail:
        return self.view.detail()

    def log_panel(self) -> Panel | None:
        return None
