"""Adds a line for typing a filter or a search to a pane's rows."""

import weakref

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import GAP, Line, width_of
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer


class SearchableRows(Rows):
    """Rows with a query. `/` starts typing, `enter` keeps the text, and a second `esc` clears it."""

    is_below_at_foot = True

    def __init__(self) -> None:
        super().__init__()
        # No cycle, so that large rows are freed as soon as they are dropped.
        rows = weakref.proxy(self)
        self.query = TextBuffer(on_change=lambda text: rows.on_query(text))
        self.is_querying = False

    def on_query(self, text: str) -> None:
        raise NotImplementedError

    @property
    def editor(self) -> TextBuffer | None:
        return self.query if self.is_querying else None

    def query_line(self, placeholder: str, note: Line | None = None) -> Line:
        note = [(" ", "text"), *note] if note else []
        if self.is_querying and self.is_focused:
            typed = self.query.line(self.width - 2 - width_of(note))
            return [("/ ", "title"), *typed, ("" if self.query.text else placeholder, "faint"), GAP, *note]
        if self.query.text:
            return [("/ ", "accent", "find"), (self.query.text, "strong", "find"), GAP, *note]
        return [(f"/ {placeholder}", "faint", "find")]

    @action("find")
    def action_find(self) -> None:
        self.is_querying = True

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        return "" if self.is_querying else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        self.is_querying = False

    @disabled_reason("back")
    def disabled_reason_back(self) -> str:
        return "" if self.is_querying or self.query.text else IRRELEVANT

    @action("back")
    def action_back(self) -> None:
        if not self.is_querying:
            self.query.replace("")
        self.is_querying = False
