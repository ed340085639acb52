"""Edits the text of the current field, which may have several lines or a suggested value."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer


class TextLine(NamedTuple):
    """The offsets at which a line of a text starts and ends."""

    start: int
    end: int


class Suggestion(NamedTuple):
    """A text for a field, and where it comes from."""

    text: str
    origin: str


class FieldEditor(TextBuffer):
    """A field's text buffer."""

    def __init__(
        self,
        text: str,
        on_change: Callable[[str], None],
        suggestions: Callable[[], Sequence[Suggestion]],
        *,
        multiline: bool,
    ) -> None:
        super().__init__(text, on_change, multiline=multiline)
        self.suggestions = suggestions

    @property
    def suggestion(self) -> Suggestion | None:
        """The best value that continues what is typed, while the caret is at its end."""
        if self.caret < len(self.text):
            return None
        best = next((each for each in self.suggestions() if each.text.startswith(self.text)), None)
        return best if best and best.text != self.text else None

    @disabled_reason("take_suggestion")
    def disabled_reason_take_suggestion(self) -> str:
        return "" if self.suggestion else IRRELEVANT

    @action("take_suggestion")
    def action_take_suggestion(self) -> None:
        if suggestion := self.suggestion:
            self.replace(suggestion.text)

    def lines_around(self, most: int) -> list[TextLine]:
        """Return at most so many lines around the caret. The cost does not depend on their total."""
        text, lines = self.text, [TextLine(self.line_start, self.line_end)]
        while len(lines) < most and (lines[0].start or lines[-1].end < len(text)):
            if lines[0].start and (len(lines) % 2 or lines[-1].end == len(text)):
                end = lines[0].start - 1
                lines.insert(0, TextLine(text.rfind("\n", 0, end) + 1, end))
            else:
                start = lines[-1].end + 1
                end = text.find("\n", start)
                lines.append(TextLine(start, len(text) if end < 0 else end))
        return lines

    def move_by_line(self, step: int) -> bool:
        """Move the caret a line up or down, and tell whether there is such a line."""
        column = self.caret - self.line_start
        beyond = self.line_end + 1 if step > 0 else self.line_start - 1
        if not 0 <= beyond <= len(self.text):
            return False
        self.caret = beyond
        self.caret = min(self.line_start + column, self.line_end)
        return True
