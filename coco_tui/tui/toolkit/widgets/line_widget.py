"""Defines the base class of every widget."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, cast

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.geometry import Offset, Region, Size
from textual.strip import Strip
from textual.widget import Widget

from coco_tui.tui.toolkit.lines import Line, Span, action_at, lay_out, width_of
from coco_tui.tui.toolkit.theme import role_styles


class WidgetHost(Protocol):
    """What the widgets need from the Textual application that they are mounted in."""

    has_few_colours: bool

    def mask_line(self, line: Line) -> Line:
        """Hide the secrets that run across several spans."""

    def mask_text(self, text: str) -> str:
        """Hide the secrets in one span's text."""

    def handle(self, change: Callable[[], object]) -> None:
        """Make a change, report its failure, and repaint."""

    def click(self, widget: "LineWidget", event: events.Click, action_id: str) -> None:
        """React to a click. `action_id` is the clicked span's action, if it has one."""

    def copy_selection(self, text: str) -> None:
        """Put the text that was selected with the mouse on the clipboard."""

    def drag_edge(self, pane: str, edge: str, to: Offset) -> None:
        """Move a pane's left or top edge to a point on the screen."""


class WidgetRow(NamedTuple):
    """One row of a widget: a line between two edges that are never clipped."""

    line: Line
    background: str = "page"
    left: tuple[Span, ...] = ()
    right: tuple[Span, ...] = ()
    fill: Span = (" ", "text")
    # The edges' background, where it differs from the line's.
    edge_background: str = ""
    # The columns that the mouse has selected.
    selected: range = range(0)


class LineWidget(Widget):
    """A widget that shows a list of lines, and repaints only those that changed."""

    ALLOW_SELECT = False

    def __init__(self, name: str) -> None:
        super().__init__(id=name)
        self.auto_links = False
        self._shown: list[WidgetRow] = []
        self._drawn_for = (Size(), "")

    @property
    def host(self) -> WidgetHost:
        return cast("WidgetHost", self.app)

    def draw(self, widget_rows: list[WidgetRow], size: Size) -> None:
        before, self._shown = self._shown, widget_rows
        if self._drawn_for != (size, self.app.theme) or len(before) != len(widget_rows):
            self._drawn_for = size, self.app.theme
            self.refresh()
        elif changed := [
            Region(0, y, size.width, 1) for y, old in enumerate(before) if old != widget_rows[y]
        ]:
            self.refresh(*changed)

    def _laid_out(self, widget_row: WidgetRow) -> Line:
        room = max(self._drawn_for[0].width - width_of([*widget_row.left, *widget_row.right]), 0)
        host = self.host
        return [
            *widget_row.left,
            *lay_out(host.mask_line(widget_row.line), room, host.mask_text, widget_row.fill),
            *widget_row.right,
        ]

    def render_line(self, y: int) -> Strip:
        widget_row = self._shown[y] if y < len(self._shown) else WidgetRow([])
        spans, theme, has_few_colours = self._laid_out(widget_row), self.app.theme, self.host.has_few_colours
        inner = role_styles(theme, widget_row.background, has_few_colours)
        outer = role_styles(theme, widget_row.edge_background or widget_row.background, has_few_colours)
        segments: list[Segment] = []
        for position, (text, role, *_) in enumerate(spans):
            is_edge = position < len(widget_row.left[:1]) or position >= len(spans) - len(widget_row.right)
            roles = outer if is_edge else inner
            style = roles[role] if isinstance(role, str) else roles["ground"] + role
            last = segments[-1].style if segments else None
            # Each change of style costs some forty bytes, and blanks look the same in any colour.
            is_alike = last is not None and (
                last == style
                or (
                    text.isspace()
                    and last.bgcolor == style.bgcolor
                    and not any(map(_shows_on_blanks, (last, style)))
                )
            )
            if is_alike:
                segments[-1] = Segment(segments[-1].text + text, last)
            elif text:
                segments.append(Segment(text, style))
        strip = Strip(segments).adjust_cell_length(self.size.width, inner["ground"])
        if selected := widget_row.selected:
            marked = Strip([Segment(strip.crop(selected.start, selected.stop).text, inner["caret"])])
            return Strip.join([strip.crop(0, selected.start), marked, strip.crop(selected.stop)])
        return strip

    def on_click(self, event: events.Click) -> None:
        if event.y < len(self._shown):
            self.host.click(self, event, action_at(self._laid_out(self._shown[event.y]), event.x))


def _shows_on_blanks(style: Style) -> bool:
    return bool(style.reverse or style.underline or style.strike)
