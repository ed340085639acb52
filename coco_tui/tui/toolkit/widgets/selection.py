"""Follows a drag of the mouse over a pane's text."""

from textual.geometry import Offset

from coco_tui.tui.toolkit.lines import width_of
from coco_tui.tui.toolkit.widgets.line_widget import WidgetRow


class Selection:
    """The cells from where the button went down to where the mouse is, in reading order."""

    def __init__(self, start: Offset) -> None:
        self._start = self.end = start

    @property
    def is_drag(self) -> bool:
        """Whether the mouse has moved further than it slips during a click."""
        return self.end.y != self._start.y or abs(self.end.x - self._start.x) > 1

    def columns(self, y: int, row: WidgetRow, width: int) -> range:
        """Return the selected columns of a row, which never include its edges."""
        first, last = sorted((self._start, self.end), key=lambda point: point.transpose)
        if not (self.is_drag and first.y <= y <= last.y):
            return range(0)
        left, right = width_of([*row.left]), width - width_of([*row.right])
        return range(
            max(first.x, left) if y == first.y else left, min(last.x + 1, right) if y == last.y else right
        )
