"""Edits the text of the current field, which may have several lines or a suggested value."""

from typing import NamedTuple

from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer


class TextLine(NamedTuple):
    """The offsets at which a line of a text starts and ends."""

    start: int
    end: int


class FieldEditor(TextBuffer):
    """A field's text buffer."""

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
