"""Provides the widgets that show a title above some rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from textual import events
from textual.geometry import Offset, Size, clamp

from coco_tui.tui.toolkit.description import description_lines
from coco_tui.tui.toolkit.lines import GAP, Line, Role, Span, paragraph, width_of
from coco_tui.tui.toolkit.rows.base import EmptyRows, Rows
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer
from coco_tui.tui.toolkit.theme import BADGE_ROLES, DARK
from coco_tui.tui.toolkit.widgets.line_widget import LineWidget, WidgetRow
from coco_tui.tui.toolkit.widgets.selection import Selection

_LEFT_BUTTON = 1
_WHEEL_ROWS = 3
_HEADING_LINES = 2
_TITLE_MARGINS = 5
_TALLEST = 200
_FOCUSED_ROLES: dict[Role, Role] = {
    "strong": "focused_title",
    **{role: f"focused_{role}" for role in BADGE_ROLES},
}
# Colours stay, so that the theme picker's preview shows them.
_BEHIND_DIALOG_ROLES: dict[Role, Role] = {"text": "faint", "strong": "faint", "muted": "faint"}
# From this height a pane shows the start of its description, even if its rows must then scroll.
_DESCRIBED_HEIGHT = 8


class Panel(NamedTuple):
    """The content of a pane.

    `heading` and `description` stand between the title and the rows. The description takes the room that is
    left over, and ends with `more` where it is cut.
    """

    title: str
    rows: Rows
    badges: Sequence[Span] = ()
    corner: Sequence[Span] = ()
    heading: Sequence[tuple[str, str]] = ()
    description: str = ""
    more: Sequence[Span] = ()

    def described(self, width: int, most: int) -> list[Line]:
        return description_lines(
            self.description, width, self.rows.theme or DARK.name, most, [GAP, *self.more]
        )

    def natural_height(self, width: int, *, is_brief: bool = False) -> int:
        """Return the height that shows everything, or if `is_brief` only the start of the description."""
        prose = sum(len(paragraph(text, width - 3, role, _HEADING_LINES)) for text, role in self.heading)
        if described := len(self.described(width - 3, _HEADING_LINES if is_brief else _TALLEST)):
            prose += described + (not is_brief)
        return 1 + prose + len(self.rows.above()) + max(self.rows.count, 1) + self.rows.lines_below


class Pane(LineWidget):
    """A widget that shows a panel. Its title rule and its left border can be dragged to resize it."""

    background = "page"
    dims_without_focus = False

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.rows: Rows = EmptyRows()
        # Where its rule meets the line on its left, if it has one there.
        self.junction = ""
        # The columns at which lines from above end on its rule.
        self.divider_columns: list[int] = []
        self._first_row = 1
        self._dragged_edge = ""
        self._selection: Selection | None = None
        self._was_dragged = False

    def show(self, panel: Panel, size: Size, is_focused: bool, is_behind_dialog: bool) -> None:
        self.rows = panel.rows
        shown = [
            self._title(panel, size.width, is_focused),
            *self._body(panel, size.width, size.height - 1, is_focused),
        ]
        if is_behind_dialog:
            shown = [row._replace(line=_with_roles(row.line, _BEHIND_DIALOG_ROLES)) for row in shown]
        self.draw(shown, size)

    def _title(self, panel: Panel, width: int, is_focused: bool) -> WidgetRow:
        rule: Span = ("━", "accent") if is_focused else ("─", "rule")
        for line, corner in _shorter_titles(panel):
            if width_of(line + corner) + _TITLE_MARGINS <= width:
                break
        line = _with_roles(line, _FOCUSED_ROLES) if is_focused else line
        for column in self.divider_columns:
            if (gap := column - 1 - width_of(line)) >= 0 and column + width_of(
                corner
            ) + _TITLE_MARGINS < width:
                line += [(rule[0] * gap, rule[1]), ("┷" if is_focused else "┴", rule[1])]
        line += [GAP, (" ", "text"), *corner, (" ", "text")] if corner else []
        return WidgetRow(line, self.background, ((self.junction, "rule"), rule), (rule,), rule)

    def _edges(self, thumb: bool) -> tuple[Span, tuple[Span, ...]]:
        return ("│" if self.junction else "", "rule"), (("▕", "muted") if thumb else (" ", "text"),)

    def _heading_lines(self, room: int, panel: Panel) -> int:
        """Return the most lines that one paragraph of the heading may take."""
        share = room // max(len(panel.heading), 1)
        return clamp(share, 1, _HEADING_LINES if self.rows.count > room else 2 * _HEADING_LINES)

    def _body(self, panel: Panel, width: int, height: int, is_focused: bool) -> list[WidgetRow]:
        if height <= 0:
            return []
        rows = panel.rows
        border, right = self._edges(thumb=False)
        rows.width = max(width - len(border[0]) - 1 - sum(len(span[0]) for span in right), 8)
        rows.is_focused, rows.theme = is_focused, self.app.theme
        most = self._heading_lines(height - min(rows.count, height // 2) - 1, panel)
        heading = [line for text, role in panel.heading for line in paragraph(text, rows.width, role, most)]
        spare = (
            height
            - len(heading)
            - max(rows.count, 1)
            - (rows.lines_below if is_focused or height >= _DESCRIBED_HEIGHT else 0)
        )
        least = _HEADING_LINES if height >= _DESCRIBED_HEIGHT else min(spare, _HEADING_LINES)
        if described := panel.described(rows.width, max(spare - 1, least)):
            heading += [*described, []] if spare > len(described) else described
        below = rows.below()[: max(height - 1, 0)]
        above = [*heading, *rows.above()][: max(height - len(below) - 1, 0)]
        room = height - len(above) - len(below)
        rows.fit(room)
        self._first_row = 1 + len(above)

        def plain(line: Line) -> WidgetRow:
            return WidgetRow(line, self.background, (border, (" ", "text")), right)

        count = rows.count
        shown = [
            self._row(rows, row, count, is_focused) for row in range(rows.top, min(rows.top + room, count))
        ]
        if not count:
            shown = [plain(line) for line in paragraph(rows.empty_text, rows.width, "muted")[:room]]
        blank = room - len(shown)
        gap = blank if rows.is_below_at_foot else min(blank, 1)
        return [*map(plain, above), *shown, *map(plain, [*[[]] * gap, *below, *[[]] * (blank - gap)])]

    def _row(self, rows: Rows, row: int, count: int, is_focused: bool) -> WidgetRow:
        length = max(rows.height * rows.height // count, 1)
        start = round(rows.top / max(count - rows.height, 1) * (rows.height - length))
        border, right = self._edges(thumb=count > rows.height and start <= row - rows.top < start + length)
        line, background, marker = rows.line(row), self.background, (" ", "text")
        if row == rows.cursor and is_focused:
            background, marker = "cursor", ("▌", "accent")
        elif row == rows.cursor and rows.keeps_selection:
            background, marker = "raised", ("▏", "accent")
            line = _with_roles(line, {"text": "accent"})
        elif self.dims_without_focus and not is_focused:
            line = _with_roles(line, {"text": "muted", "strong": "muted", "muted": "faint"})
        return WidgetRow(line, background, (border, marker), right, edge_background=self.background)

    def _caret_column(self, widget_row: WidgetRow) -> int | None:
        spans = self._laid_out(widget_row) if any(span[1] == "caret" for span in widget_row.line) else []
        return next((width_of(spans[:place]) for place, span in enumerate(spans) if span[1] == "caret"), None)

    @property
    def caret(self) -> Offset:
        """Where the caret is drawn, or else where the cursor's row begins."""
        for y, widget_row in enumerate(self._shown if self.rows.is_typing else ()):
            if (x := self._caret_column(widget_row)) is not None:
                return Offset(x, y)
        return Offset(len(self.junction), self._first_row + self.rows.cursor - self.rows.top)

    def _row_at(self, y: int) -> int | None:
        row = self.rows.top + y - self._first_row
        is_on_rows = y >= self._first_row and row < min(self.rows.count, self.rows.top + self.rows.height)
        return row if is_on_rows else None

    def point_at(self, y: int) -> None:
        """Move the cursor to the row on a line, without acting on it."""
        if (row := self._row_at(y)) is not None:
            self.rows.move_to(row)

    def click_row(self, x: int, y: int) -> bool:
        """Pass a click to the caret's line or to the row under it, and tell whether there is such a row."""
        rows, row = self.rows, self._row_at(y)
        if rows.editor and (caret := self._caret_column(self._shown[y])) is not None:
            rows.editor.move_by_cells(x - caret)
        elif row is not None:
            rows.click(row, max(x - 1 - len(self.junction), 0))
            if rows.editor and rows.cursor == row:
                self._place_caret(rows.editor, self._shown[y], x)
        return row is not None

    def _place_caret(self, editor: TextBuffer, clicked: WidgetRow, x: int) -> None:
        """Put the caret of a field that was just clicked under the mouse. Until then it showed its start."""
        before, editor.caret, self.rows.is_focused = editor.caret, editor.line_start, True
        start = self._caret_column(clicked._replace(line=self.rows.line(self.rows.cursor)))
        if start is None or x < start:
            editor.caret = before
        else:
            editor.move_by_cells(x - start)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self.host.handle(lambda: self.rows.scroll(_WHEEL_ROWS))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self.host.handle(lambda: self.rows.scroll(-_WHEEL_ROWS))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._was_dragged = False
        if event.button == _LEFT_BUTTON:
            self._dragged_edge = "left" if event.x == 0 and self.junction else "top" if event.y == 0 else ""
            self._selection = None if self._dragged_edge else Selection(event.offset)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._dragged_edge:
            point = Offset(event.screen_x, event.screen_y)
            self.host.handle(lambda: self.host.drag_edge(self.id or "", self._dragged_edge, point))
        elif self._selection:
            self._selection.end = Offset(event.x, max(event.y, 1))
            self.host.handle(lambda: None)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        selected = [
            self.render_line(y).crop(row.selected.start, row.selected.stop).text.rstrip()
            for y, row in enumerate(self._shown)
            if row.selected
        ]
        self._dragged_edge, self._selection, self._was_dragged = "", None, bool(selected)
        self.release_mouse()
        if text := "\n".join(selected).strip("\n"):
            self.host.handle(lambda: self.host.copy_selection(text))
        elif selected:
            self.host.handle(lambda: None)

    def on_click(self, event: events.Click) -> None:
        # Textual reports the end of a drag as a click.
        if self._was_dragged:
            event.prevent_default()

    def draw(self, widget_rows: list[WidgetRow], size: Size) -> None:
        if selection := self._selection:
            widget_rows = [
                row._replace(selected=selection.columns(y, row, size.width))
                for y, row in enumerate(widget_rows)
            ]
        super().draw(widget_rows, size)


def _shorter_titles(panel: Panel) -> Iterator[tuple[Line, Line]]:
    """Yield the title and its corner, whole at first and then ever shorter.

    The tabs lose their dividers, and then the title loses the badges that follow a dot. Only after that
    does a count stand in for the tabs that are not chosen.
    """
    badges, corner = [span for span in panel.badges if span[0]], list(panel.corner)

    def title() -> Line:
        return [(f" {panel.title} ", "strong"), *badges, *([(" ", "text")] if badges else [])]

    yield title(), corner
    if chosen := [span for span in corner if span[1] == "chosen"]:
        others = [span for span in corner if span[1] not in ("chosen", "rule")]
        corner = [(" ", "text") if span[1] == "rule" else span for span in corner]
        yield title(), corner
        while badges and badges[-1][0].startswith(" · "):
            badges.pop()
            yield title(), corner
        yield title(), [*chosen, (f" +{len(others)}" if others else "", "faint")]


def _with_roles(line: Line, roles: Mapping[Role, Role]) -> Line:
    return [(span[0], roles.get(span[1], span[1]), *span[2:]) for span in line]  # type: ignore[misc]


class DialogPane(Pane):
    """A pane with a border all round and key hints on its bottom edge."""

    background = "raised"

    def show_dialog(self, panel: Panel, keys: Line, size: Size) -> None:
        self.rows = panel.rows
        rule: Span = ("─", "accent")
        title = self._title(panel, size.width, True)._replace(
            left=(("╭", "accent"), rule), right=(rule, ("╮", "accent")), fill=rule
        )
        bottom = WidgetRow(
            [GAP, *keys], self.background, (("╰", "accent"), rule), (rule, ("╯", "accent")), rule
        )
        self.draw([title, *self._body(panel, size.width, size.height - 2, True), bottom], size)

    def _edges(self, thumb: bool) -> tuple[Span, tuple[Span, ...]]:
        return ("│", "accent"), (*super()._edges(thumb)[1], ("│", "accent"))

    def _heading_lines(self, room: int, panel: Panel) -> int:
        # A dialog is sized for its prose, which is often the question itself. Where the screen is too
        # small, the longest paragraphs are cut, so that none pushes a later one out.
        room = max(room + 1, 1)
        heights = [len(paragraph(text, panel.rows.width, most=room)) for text, _ in panel.heading]
        fitting = (most for most in range(room, 1, -1) if sum(min(each, most) for each in heights) <= room)
        return next(fitting, 1)
