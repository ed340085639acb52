"""Provides branches of wrapped text. Long text is wrapped a chunk at a time."""

import re
from collections.abc import Iterator, Sequence

from coco_tui.tui.toolkit.lines import Line, Role, paragraph, wrap
from coco_tui.tui.toolkit.tree.branch import Branch, Matches, Node
from coco_tui.util.text import sanitize_block

_CHUNK_LENGTH = 2**16


class WrappedBranch(Branch):
    """A branch whose rows depend on the width. The first are made at once, and the rest between keys."""

    def __init__(self, node: Node | None = None) -> None:
        super().__init__()
        self._node = node
        self._lines: list[Line] = []

    @property
    def entry_count(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> Line:
        return self._lines[index]

    def node(self, index: int) -> Node | None:
        return self._node or super().node(index)

    def make_rows(self) -> Iterator[None]:
        """Make the rows afresh, yielding after each piece."""
        raise NotImplementedError

    def start(self) -> None:
        self.context.wrapped_branches.add(self)
        self.context.unfinished[self] = steps = self.make_rows()
        next(steps, None)
        self.changed()

    def finish(self) -> Iterator[None]:
        while (steps := self.context.unfinished.get(self)) and next(steps, True) is None:
            self.changed()
            yield


class TextBranch(WrappedBranch):
    """A branch of plain text of any length."""

    def __init__(self, text: str, role: Role = "text", node: Node | None = None) -> None:
        super().__init__(node)
        self._text = text
        self._role = role
        self._rows: list[str] = []

    @property
    def entry_count(self) -> int:
        return len(self._rows)

    def line(self, index: int) -> Line:
        return [(self._rows[index].removesuffix("\n"), self._role)]

    def make_rows(self) -> Iterator[None]:
        self._rows = []
        rows = self._rows
        text = self._text.replace("\r\n", "\n")
        for start in range(0, len(text), _CHUNK_LENGTH):
            unfinished = rows.pop() if rows and not rows[-1].endswith("\n") else ""
            rows += wrap(
                sanitize_block((unfinished + text[start : start + _CHUNK_LENGTH]).expandtabs(4)), self.width
            )
            yield

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        yield from self.finish()
        rows = self._rows
        for index, row in enumerate(rows):
            # A match may run on into the next row.
            found = pattern.search(row + rows[index + 1] if index + 1 < len(rows) else row)
            if found and found.start() < len(row):
                yield (index,)
            elif index % 2000 == 0:
                yield None


class ParagraphsBranch(WrappedBranch):
    """A branch of a few short paragraphs, each in a role of its own. Empty ones are left out."""

    def __init__(self, paragraphs: Sequence[tuple[str, Role]], node: Node | None = None) -> None:
        super().__init__(node)
        self._paragraphs = paragraphs

    def make_rows(self) -> Iterator[None]:
        self._lines = [line for text, role in self._paragraphs for line in paragraph(text, self.width, role)]
        yield


class KeyValueBranch(WrappedBranch):
    """A branch with names in one column and their wrapped values in the next."""

    def __init__(self, facts: dict[str, str]) -> None:
        super().__init__()
        self._facts = facts
        self._values: list[str] = []

    def node(self, index: int) -> Node:
        return Node(self._values[index])

    def make_rows(self) -> Iterator[None]:
        column = max(map(len, self._facts)) + 2
        self._lines, self._values = [], []
        for name, value in self._facts.items():
            for row, line in enumerate(paragraph(value, self.width - column, most=8)):
                self._lines.append([(("" if row else name).ljust(column), "muted"), *line])
                self._values.append(value)
        yield
