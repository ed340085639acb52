"""Defines the base class of dialogs, and what they need from the application."""

from collections.abc import Callable
from typing import Protocol

from textual.geometry import Region, Size

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import paragraph
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.typeahead_guard import TypeaheadGuard
from coco_tui.tui.toolkit.widgets.pane import Panel

_BORDER_AND_MARGINS = 4
_NARROWEST_SURROUND = 10


class DialogHost(Protocol):
    """What dialogs, and the rows that open them, need from the application."""

    @property
    def dialogs(self) -> list["Dialog"]:
        """The open dialogs, with the topmost last."""

    @property
    def typeahead_guard(self) -> TypeaheadGuard: ...
    @property
    def size(self) -> Size: ...
    def open(self, dialog: "Dialog") -> None: ...
    def repaint_soon(self) -> None: ...

    def say(self, text: str, role: str = "text") -> None:
        """Show a short message until the next key."""

    def open_waiting_dialog(self) -> None:
        """Open a dialog that was held back while another was open, if there is one."""


class Dialog:
    """A panel that is centred over the screen and takes the keyboard until it closes."""

    width = 64
    # How many rows it wants, where that should not follow its content.
    row_count: int | None = None
    # A dialog whose panel changes overrides `panel` instead.
    _panel: Panel

    def __init__(self, app: DialogHost) -> None:
        self.app = app

    def panel(self) -> Panel:
        return self._panel

    def region(self, screen: Size) -> Region:
        panel = self.panel()
        # A sliver of the panes beside it would only be clutter.
        width = self.width if self.width + _NARROWEST_SURROUND <= screen.width else screen.width
        inner = width - _BORDER_AND_MARGINS
        prose = sum(len(paragraph(text, inner, most=screen.height)) for text, _ in panel.heading)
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
            self.app.open_waiting_dialog()
            self.app.repaint_soon()

    def close_then(self, then: Callable[[], object] = lambda: None) -> None:
        """Close this dialog alone, and run `then`. Whatever that opens comes before any waiting dialog."""
        self.app.dialogs.remove(self)
        then()
        self.app.open_waiting_dialog()

    @disabled_reason("close")
    def disabled_reason_close(self) -> str:
        rows = self.panel().rows
        return IRRELEVANT if isinstance(rows, TreeRows) and rows.is_querying else ""

    @action("close")
    def action_close(self) -> None:
        self.close()
