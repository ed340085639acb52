"""Edits text at a caret. Textual's own inputs pass escape sequences through, and slow down on long text."""

import re
from collections import deque
from collections.abc import Callable, MutableSequence
from typing import TypeAlias

from rich.cells import cell_len

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import Line, Role
from coco_tui.util.text import sanitize

_UNDO_STEPS = 50
_LONGEST_WORD = 200
_WORD_BEFORE = re.compile(r"(?:\w+|[^\w\s]+)?\s*\Z")
_WORD_AFTER = re.compile(r"\s*(?:\w+|[^\w\s]+)?")
_States: TypeAlias = MutableSequence[tuple[str, int]]


class TextBuffer:
    """Editable text with a caret and an undo history."""

    def __init__(
        self, text: str = "", on_change: Callable[[str], None] = lambda _: None, *, multiline: bool = False
    ) -> None:
        self.text = text
        self.caret = len(text)
        self._on_change = on_change
        self._multiline = multiline
        self._history: deque[tuple[str, int]] = deque(maxlen=_UNDO_STEPS)
        self._undone: list[tuple[str, int]] = []
        # Where the last typed character ended, so that a word is undone as one.
        self._typed_to = -1

    def insert(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not self._multiline and "\n" in text:
            text = text.strip("\n").replace("\n", " ")
        continues_word = self._typed_to == self.caret and len(text) == 1 and text.isalnum()
        self._splice(self.caret, self.caret, text, remember=not continues_word)
        self._typed_to = self.caret

    def replace(self, text: str) -> None:
        self._splice(0, len(self.text), text)

    def _splice(self, start: int, stop: int, text: str = "", remember: bool = True) -> None:
        if remember and (text or start < stop):
            self._history.append((self.text, self.caret))
        if text or start < stop:
            self._undone.clear()
        self.text = self.text[:start] + text + self.text[stop:]
        self.caret, self._typed_to = start + len(text), -1
        self._on_change(self.text)

    @property
    def line_start(self) -> int:
        return self.text.rfind("\n", 0, self.caret) + 1

    @property
    def line_end(self) -> int:
        end = self.text.find("\n", self.caret)
        return len(self.text) if end < 0 else end

    def _word_start(self) -> int:
        match = _WORD_BEFORE.search(self.text, max(self.caret - _LONGEST_WORD, 0), self.caret)
        return match.start() if match else self.caret

    def line(self, width: int, role: Role = "text", *, hidden: bool = False) -> Line:
        text = "•" * len(self.text) if hidden else self.text
        return with_caret(text, self.caret, width, role)

    def move_by_cells(self, cells: int) -> None:
        """Move the caret along its line, to the character that is drawn so many cells from it."""
        start, end = self.line_start, self.line_end
        while cells < 0 and self.caret > start:
            self.caret -= 1
            cells += cell_len(on_one_line(self.text[self.caret]))
        while self.caret < end and (cells := cells - cell_len(on_one_line(self.text[self.caret]))) >= 0:
            self.caret += 1

    @action("caret_left")
    def action_caret_left(self) -> None:
        self.caret = max(self.caret - 1, 0)

    @action("caret_right")
    def action_caret_right(self) -> None:
        self.caret = min(self.caret + 1, len(self.text))

    @action("word_left")
    def action_word_left(self) -> None:
        self.caret = self._word_start()

    @action("word_right")
    def action_word_right(self) -> None:
        if match := _WORD_AFTER.match(self.text, self.caret):
            self.caret = match.end()

    @action("line_start")
    def action_line_start(self) -> None:
        self.caret = self.line_start

    @action("line_end")
    def action_line_end(self) -> None:
        self.caret = self.line_end

    @action("erase_left")
    def action_erase_left(self) -> None:
        self._splice(max(self.caret - 1, 0), self.caret)

    @action("erase_right")
    def action_erase_right(self) -> None:
        self._splice(self.caret, self.caret + 1)

    @action("erase_word")
    def action_erase_word(self) -> None:
        self._splice(self._word_start(), self.caret)

    @action("erase_to_start")
    def action_erase_to_start(self) -> None:
        self._splice(self.line_start, self.caret)

    @action("erase_to_end")
    def action_erase_to_end(self) -> None:
        self._splice(self.caret, self.line_end)

    @disabled_reason("new_line")
    def disabled_reason_new_line(self) -> str:
        return "" if self._multiline else IRRELEVANT

    @action("new_line")
    def action_new_line(self) -> None:
        self.insert("\n")

    @disabled_reason("undo")
    def disabled_reason_undo(self) -> str:
        return "" if self._history else IRRELEVANT

    @action("undo")
    def action_undo(self) -> None:
        self._step(self._history, self._undone)

    @disabled_reason("redo")
    def disabled_reason_redo(self) -> str:
        return "" if self._undone else IRRELEVANT

    @action("redo")
    def action_redo(self) -> None:
        self._step(self._undone, self._history)

    def _step(self, source: _States, target: _States) -> None:
        if source:
            target.append((self.text, self.caret))
            (self.text, self.caret), self._typed_to = source.pop(), -1
            self._on_change(self.text)


def on_one_line(text: str) -> str:
    return sanitize(text.replace("\n", "↵"))


def with_caret(text: str, caret: int, width: int, role: Role) -> Line:
    """Draw the part of the text around the caret that fits in `width` cells."""
    room = max(width - 3, 1)
    before = on_one_line(text[max(caret - room - 1, 0) : caret])
    if cell_len(before) > room:
        while cell_len(before) >= room and before:
            before = before[1:]
        before = "…" + before
    under = on_one_line(text[caret : caret + 1])
    after = on_one_line(text[caret + 1 : caret + 1 + width])
    return [(before, role), (under if cell_len(under) else " " + under, "caret"), (after, role)]
