"""Edits several lines of text in a pane."""

import re
from collections.abc import Callable

from coco_tui.tui.toolkit.dispatch import action
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer, with_caret
from coco_tui.tui.toolkit.tree.json_branch import embedded_json

_JSON_TOKEN = re.compile(
    r'(?P<key>"(?:[^"\\]|\\.)*"(?=\s*:))|(?P<string>"(?:[^"\\]|\\.)*"?)'
    r"|(?P<number>-?\d[\d.eE+-]*|true|false|null)|(?P<muted>[][{}:,\s]+)|(?P<text>.)"
)


class Editor(Rows):
    """A multi-line text editor. It never reformats, indents or completes what is typed."""

    def __init__(self, text: str = "", *, is_json: bool = False, placeholder: str = "") -> None:
        super().__init__()
        self._placeholder = placeholder
        self.buffer = TextBuffer(text, self._on_change, multiline=True)
        self.buffer.caret = 0
        self.problem = ""
        self.on_edit: Callable[[], None] = lambda: None
        self._is_json = is_json
        self._lines = text.split("\n")

    def insert(self, text: str) -> None:
        is_whole = (
            self._is_json
            and self.buffer.caret in (0, len(self.buffer.text))
            and isinstance(embedded_json(text), dict)
        )
        # One object beside another is never JSON, so pasting one there means to replace the other.
        if is_whole and embedded_json(self.buffer.text) is not None:
            self.buffer.replace("")
        self.buffer.insert(text)

    def _on_change(self, text: str) -> None:
        self._lines = text.split("\n")
        self.problem = ""
        self.on_edit()

    @property
    def editor(self) -> TextBuffer:
        return self.buffer

    @property
    def count(self) -> int:
        return len(self._lines)

    def fit(self, height: int) -> None:
        self.cursor = self._caret_row()
        super().fit(height)

    def _caret_row(self) -> int:
        return self.buffer.text.count("\n", 0, self.buffer.caret)

    def line(self, row: int) -> Line:
        text = self._lines[row]
        if not self.buffer.text:
            return [(" ", "caret" if self.is_focused else "text"), (self._placeholder, "faint")]
        if row == self.cursor and self.is_focused:
            return with_caret(text, self.buffer.caret - self.buffer.line_start, self.width, "text")
        text = text[: 2 * self.width]
        return (
            [(token[0], str(token.lastgroup)) for token in _JSON_TOKEN.finditer(text)]
            if self._is_json
            else [(text, "text")]
        )

    def below(self) -> list[Line]:
        return [[(f"✕ {self.problem}", "error")]] if self.problem else []

    def move_to(self, row: int) -> None:
        self._place_caret(row, self.buffer.caret - self.buffer.line_start)

    def click(self, row: int, x: int) -> None:
        self._place_caret(row, x)

    def _place_caret(self, row: int, column: int) -> None:
        self.cursor = row = max(min(row, self.count - 1), 0)
        self.buffer.caret = sum(map(len, self._lines[:row])) + row + min(column, len(self._lines[row]))

    @action("down")
    def action_down(self) -> None:
        self.move_to(self._caret_row() + 1)

    @action("up")
    def action_up(self) -> None:
        self.move_to(self._caret_row() - 1)

    @action("enter")
    def action_enter(self) -> None:
        self.buffer.insert("\n")
