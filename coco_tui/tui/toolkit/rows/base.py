"""Defines the base class of everything that a pane can show."""

from collections.abc import Callable

from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer


class Rows:
    """A scrollable sequence of lines with a cursor.

    A pane asks only for the lines in view, so no method may cost more for a higher `count`.
    """

    # Whether the cursor's row stays marked while the focus is elsewhere, as a list's selection does.
    keeps_selection = False
    # How much room `below` may need. Reserving it keeps the panes still while the cursor moves.
    lines_below = 1
    # Whether `below` stands at the foot of the pane, and not just under the last row.
    is_below_at_foot = False
    # The width of the widest row, if the pane should be no wider than that.
    natural_width: int | None = None
    # Asks for another frame soon, and with it another turn to work.
    has_deferred_work = False
    double_click_action = ""
    # Whether the key for half a page down goes first to whatever else has it, such as a tool's schema.
    shares_paging_key = False
    # Shown where there are no rows: what to do next.
    empty_text = ""

    def __init__(self) -> None:
        self.cursor = 0
        self.top = 0
        self.width = 80
        self.height = 10
        self.is_focused = False
        self.theme = ""
        self.on_move: Callable[[], None] = lambda: None

    @property
    def count(self) -> int:
        return 0

    def line(self, row: int) -> Line:
        raise NotImplementedError

    def above(self) -> list[Line]:
        """Return the lines that stay in place over the rows."""
        return []

    def below(self) -> list[Line]:
        return []

    @property
    def editor(self) -> TextBuffer | None:
        """The buffer that takes typed characters, if there is one."""
        return None

    @property
    def is_typing(self) -> bool:
        return self.editor is not None

    def insert(self, text: str) -> None:
        if self.editor:
            self.editor.insert(text)

    def advance_work(self) -> bool:
        """Do a few milliseconds of any unfinished work, and tell whether there was some."""
        return False

    def copyables(self) -> list[Copyable]:
        return []

    def click(self, row: int, x: int) -> None:
        self.move_to(row)

    def fit(self, height: int) -> None:
        """Take the pane's height, and bring the cursor into view."""
        self.height, count = max(height, 1), self.count
        self.cursor = max(min(self.cursor, count - 1), 0)
        if not self.top <= self.cursor < self.top + self.height:
            # A jump of half a page repaints far less often than a row at a time.
            self.top = self.cursor - self.height // 2
        self.top = max(min(self.top, count - self.height), 0)

    def move_to(self, row: int) -> None:
        self.cursor = max(min(row, self.count - 1), 0)
        self.on_move()

    def scroll(self, rows: int) -> None:
        self.top = max(min(self.top + rows, self.count - self.height), 0)
        self.move_to(min(max(self.cursor, self.top), self.top + self.height - 1))

    @action("down")
    def action_down(self) -> None:
        self.move_to(self.cursor + 1)

    @action("up")
    def action_up(self) -> None:
        self.move_to(self.cursor - 1)

    def turn_pages(self, pages: float) -> None:
        rows = int(self.height * pages) or (1 if pages > 0 else -1)
        self.top = max(self.top + rows, 0)
        self.move_to(self.cursor + rows)

    @action("page_down")
    def action_page_down(self) -> None:
        self.turn_pages(1)

    @action("page_up")
    def action_page_up(self) -> None:
        self.turn_pages(-1)

    @disabled_reason("half_page_down")
    def disabled_reason_half_page_down(self) -> str:
        return IRRELEVANT if self.shares_paging_key or self.is_typing or not self.count else ""

    @action("half_page_down")
    def action_half_page_down(self) -> None:
        self.turn_pages(0.5)

    @action("half_page_up")
    def action_half_page_up(self) -> None:
        self.turn_pages(-0.5)

    @action("first")
    def action_first(self) -> None:
        self.move_to(0)

    @action("last")
    def action_last(self) -> None:
        self.move_to(self.count - 1)


class EmptyRows(Rows):
    """Shows a short message in place of rows."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.empty_text = text
