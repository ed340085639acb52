"""Defines the branches that a tree is made of. Finding a row costs the same however many there are."""

import re
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

from coco_tui.tui.toolkit.lines import Line, text_of
from coco_tui.tui.toolkit.tree.fold_index import FoldIndex
from coco_tui.util.jsonvalue import Json, JsonPath

INDENT = 2
Address: TypeAlias = tuple[int, ...]
# A search yields None now and then, so that the screen can answer a key.
Matches: TypeAlias = Iterator[Address | None]


class BinaryContent(Protocol):
    """Encoded bytes in a document, with what is needed to name a file for them."""

    @property
    def type(self) -> str: ...
    @property
    def mime_type(self) -> str: ...
    @property
    def uri(self) -> str: ...
    def decode(self) -> bytes: ...


class Node(NamedTuple):
    """The value that a row stands for, and its path in the document."""

    value: Json
    path: JsonPath = ()
    # Set where the value is binary content in base64.
    binary: BinaryContent | None = None
    # The URI that the value belongs to or links to.
    uri: str = ""


@dataclass
class TreeContext:
    """The size, theme and unfinished work that all the branches of one tree share."""

    width: int = 80
    height: int = 10
    theme: str = ""
    # Counts the changes to which rows there are.
    version: int = 0
    # The branches whose rows depend on the size, and those that have not yet made all of them.
    wrapped_branches: "weakref.WeakSet[Branch]" = field(default_factory=weakref.WeakSet)
    unfinished: dict["Branch", Iterator[None]] = field(default_factory=dict)


class Branch:
    """A run of entries, one row each. An unfolded entry is followed by the rows of its own branch."""

    context: TreeContext
    # Weak, so that a large document is freed as soon as it is dropped, without the collector.
    _parent: "weakref.ref[Branch] | None" = None
    # The index of its entry in the parent.
    index = 0
    depth = 0

    def __init__(self) -> None:
        self.unfolded: dict[int, Branch] = {}

    @property
    def parent(self) -> "Branch | None":
        return self._parent() if self._parent else None

    @property
    def entry_count(self) -> int:
        raise NotImplementedError

    def line(self, index: int) -> Line:
        """Return the entry's row, without its indentation."""
        raise NotImplementedError

    def branch_for(self, index: int) -> "Branch | None":
        """Make a new branch for the entry, if it can unfold."""
        return None

    def node(self, index: int) -> Node | None:
        return self.parent.node(self.index) if self.parent else None

    def holds_structure(self, index: int) -> bool:
        """Tell whether unfolding everything includes this entry."""
        return False

    def start(self) -> None:
        """Make the rows. This is called once the width is known, and after each resize if the rows wrap."""

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        for index in range(self.entry_count):
            if pattern.search(text_of(self.line(index))):
                yield (index,)
            elif index % 200 == 0:
                yield None

    def highlight_pattern(self, pattern: re.Pattern[str]) -> re.Pattern[str]:
        """Return the pattern that marks, in this branch's rows, what `matches` found."""
        return pattern

    @property
    def width(self) -> int:
        return max(self.context.width - self.indent, 8)

    @property
    def indent(self) -> int:
        # Deep nesting must leave room for its values.
        return min(self.depth * INDENT, self.context.width // 2)

    def marker(self, index: int) -> tuple[str, str]:
        return ("▾ " if index in self.unfolded else "▸ ", "muted")

    @property
    def size(self) -> int:
        return self.entry_count + (self._current_folds().added if self.unfolded else 0)

    def _current_folds(self) -> FoldIndex:
        return self._folds.updated(self.unfolded)

    def changed(self) -> None:
        self.context.version += 1
        branch = self
        while (parent := branch.parent) is not None:
            parent._folds.stale.add(branch.index)
            branch = parent

    @cached_property
    def _folds(self) -> FoldIndex:
        return FoldIndex()

    def locate(self, row: int) -> tuple["Branch", int]:
        """Return the branch and the index of the entry at a row."""
        branch = self
        while branch.unfolded and (above := branch._current_folds().unfolded_above(row)):
            index, beneath = above
            child = branch.unfolded[index]
            if beneath == 0 or beneath > child.size:
                return branch, index + max(beneath - child.size, 0)
            branch, row = child, beneath - 1
        return branch, row

    def row_of(self, index: int) -> int:
        """Return the entry's row in the whole tree."""
        row = self._current_folds().row_of(index) if self.unfolded else index
        return row + self.parent.row_of(self.index) + 1 if self.parent else row

    def unfold(self, index: int) -> "Branch | None":
        if index not in self.unfolded and (child := self.branch_for(index)):
            child.context, child.index, child.depth = self.context, index, self.depth + 1
            child._parent = weakref.ref(self)
            self.unfolded[index] = child
            child.start()
            child.changed()
        return self.unfolded.get(index)

    def fold(self, index: int) -> None:
        if child := self.unfolded.pop(index, None):
            self.context.unfinished.pop(child, None)
            child.changed()

    def unfold_first_values(self) -> None:
        """Unfold as far as it takes to show something worth reading."""


class LinesBranch(Branch):
    """A branch of fixed lines."""

    def __init__(self, lines: Sequence[Line]) -> None:
        super().__init__()
        self._lines = lines

    @property
    def entry_count(self) -> int:
        return len(self._lines)

    def line(self, index: int) -> Line:
        return self._lines[index]


class Section(NamedTuple):
    """A heading with an optional foldable body."""

    heading: Line
    body: Branch | None = None
    node: Node | None = None
    is_open: bool = True


class SectionsBranch(Branch):
    """A branch of headings, each over a body of any kind."""

    _OPEN_AT_FIRST = 50

    def __init__(self, sections: Sequence[Section]) -> None:
        super().__init__()
        self._sections = sections

    @property
    def entry_count(self) -> int:
        return len(self._sections)

    def line(self, index: int) -> Line:
        section = self._sections[index]
        return [self.marker(index), *section.heading] if section.body else section.heading

    def branch_for(self, index: int) -> Branch | None:
        return self._sections[index].body

    def node(self, index: int) -> Node | None:
        return self._sections[index].node

    def holds_structure(self, index: int) -> bool:
        return self._sections[index].body is not None

    def unfold_first_values(self) -> None:
        for index, section in enumerate(self._sections[: self._OPEN_AT_FIRST]):
            if section.is_open and (body := self.unfold(index)):
                body.unfold_first_values()

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        for index, section in enumerate(self._sections):
            yield (index,) if pattern.search(text_of(section.heading)) else None
            was_folded = index not in self.unfolded
            if body := self.unfold(index):
                found = False
                for address in body.matches(pattern):
                    found = found or address is not None
                    yield address and (index, *address)
                if was_folded and not found:
                    self.fold(index)
