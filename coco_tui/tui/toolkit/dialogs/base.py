"""What every dialog has: a panel, a place and a way out."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from textual.geometry import Region, Size

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import paragraph
from coco_tui.tui.toolkit.rows.document import Document
from coco_tui.tui.toolkit.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

_BORDER_AND_MARGINS = 4
_NARROWEST_SURROUND = 10


class Dialog:
    width = 64
    # How many rows it wants, where that should not follow its content.
    row_count: int | None = None

    def __init__(self, app: "CocoApp") -> None:
        self.app = app

    def panel(self) -> Panel:
        raise NotImplementedError

    def region(self, screen: Size) -> Region:
        panel = self.panel()
        # A sliver of the panes beside it would only be clutter.
        width = self.width if self.width + _NARROWEST_SURROUND <= screen.width else screen.width
        prose = sum(len(paragraph(text, width - _BORDER_AND_MARGINS)) for text, _ in panel.heading)
        rows = self.row_count or max(panel.rows.count, 1) + len(panel.rows.above()) + len(panel.rows.below())
        height = max(min(2 + prose + rows, screen.height - 3), min(screen.height, 3))
        return Region(
            (screen.width - width) // 2,
            max((screen.height - height) // 3, min(screen.height - height, 1)),
            width,
            height,
        )

    def close(self) -> None:
        if self in self.app.dialogs:
            # Whatever it opened goes with it.
            del self.app.dialogs[self.app.dialogs.index(self) :]
            self.app.navigator.request_queue.present()
            self.app.repaint_soon()

    def give_way(self, then: Callable[[], object] = lambda: None) -> None:
        """Close, but keep what it opened. Whatever `then` opens comes before a server's question."""
        self.app.dialogs.remove(self)
        then()
        self.app.navigator.request_queue.present()

    @disabled_reason("close")
    def disabled_reason_close(self) -> str:
        rows = self.panel().rows
        return IRRELEVANT if isinstance(rows, Document) and rows.is_querying else ""

    @action("close")
    def action_close(self) -> None:
        self.close()
