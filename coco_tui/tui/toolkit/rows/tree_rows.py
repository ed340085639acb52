"""Shows a tree in a pane, and handles folding, searching and copying."""

import re
from collections.abc import Iterator

from coco_tui.tui.toolkit.copyable import Copyable, node_copyables
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import Line, highlight, text_of
from coco_tui.tui.toolkit.rows.searchable import SearchableRows
from coco_tui.tui.toolkit.tree.branch import Address, Branch, Node, TreeContext
from coco_tui.tui.toolkit.tree.text import TextBranch

_MOST_MATCHES = 10_000
_CACHED_LINES = 1000


class TreeRows(SearchableRows):
    """The visible rows of a tree of branches, with a cursor."""

    def __init__(self, root: Branch) -> None:
        super().__init__()
        self.pattern: re.Pattern[str] | None = None
        self._matches: list[Address] = []
        self._match = 0
        # Unfinished work by name, so that new work of a kind replaces the old.
        self._jobs: dict[str, Iterator[None]] = {}
        self.set_root(root)

    def set_root(self, root: Branch) -> None:
        self.root = root
        root.context = self._context = TreeContext()
        self._is_started = False
        self._jobs.clear()
        self._lines: dict[int, Line] = {}
        self._lines_version = -1
        # After `end`, the cursor stays last while more rows are made.
        self.follows_end = False

    def fit(self, height: int) -> None:
        context = self._context
        is_reshaped = (context.width, context.theme) != (self.width, self.theme)
        if is_reshaped or abs(context.height - height) > 2 or not self._is_started:
            context.width, context.height, context.theme = self.width, height, self.theme
            self._rewrap()
        if self.follows_end:
            self.cursor, self.top = self.count - 1, self.count - height
        super().fit(height)

    def _rewrap(self) -> None:
        if not self._is_started:
            self._is_started = True
            self.root.start()
            self.root.unfold_first_values()
            return
        for branch in list(self._context.wrapped_branches):
            branch.start()
        self.root.changed()
        if self.pattern and self._context.wrapped_branches:
            self._search(jump=False)

    @property
    def count(self) -> int:
        return self.root.size if self._is_started else 0

    def line(self, row: int) -> Line:
        if self._lines_version != self._context.version or len(self._lines) > _CACHED_LINES:
            self._lines, self._lines_version = {}, self._context.version
        if row not in self._lines:
            branch, index = self.root.locate(row)
            line = highlight(branch.line(index), self.pattern and branch.highlight_pattern(self.pattern))
            self._lines[row] = [(" " * branch.indent, "text"), *line]
        return self._lines[row]

    def below(self) -> list[Line]:
        if not (self.is_querying or self.query.text):
            return []
        if self._matches:
            more = "+" if "search" in self._jobs or len(self._matches) == _MOST_MATCHES else ""
            note: Line = [(f"{self._match + 1:,} of {len(self._matches):,}{more}", "muted")]
        else:
            note = [("searching…", "muted") if "search" in self._jobs else ("no match", "warning")]
        return [self.query_line("search", note if self.query.text else None)]

    def advance_work(self) -> bool:
        for branch, steps in self._context.unfinished.items():
            if next(steps, True):
                del self._context.unfinished[branch]
            branch.changed()
            return True
        for name, steps in self._jobs.items():
            if next(steps, True):
                del self._jobs[name]
            return True
        return False

    def start_job(self, name: str, work: Iterator[None]) -> None:
        self._jobs[name] = work

    def move_to(self, row: int) -> None:
        self.follows_end = False
        super().move_to(row)

    @action("last")
    def action_last(self) -> None:
        super().action_last()
        self.follows_end = True

    @property
    def node(self) -> Node | None:
        if not self.count:
            return None
        branch, index = self.root.locate(self.cursor)
        return branch.node(index)

    @property
    def has_node(self) -> bool:
        return self.node is not None

    def copyables(self) -> list[Copyable]:
        return node_copyables(node) if (node := self.node) else []

    def click(self, row: int, x: int) -> None:
        self.move_to(row)
        self.action_toggle_fold()

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        return ""

    @action("enter")
    def action_enter(self) -> None:
        if self.is_querying:
            super().action_enter()
        else:
            self.action_toggle_fold()

    @action("toggle_fold")
    def action_toggle_fold(self) -> None:
        if self.count:
            branch, index = self.root.locate(self.cursor)
            if index in branch.unfolded:
                branch.fold(index)
            else:
                self._unfold(branch, index)

    @action("unfold")
    def action_unfold(self) -> None:
        if self.count:
            branch, index = self.root.locate(self.cursor)
            if index in branch.unfolded:
                self.action_down()
            else:
                self._unfold(branch, index)

    def _unfold(self, branch: Branch, index: int) -> None:
        if child := branch.unfold(index):
            self.follows_end = False
            if branch is self.root:
                child.unfold_first_values()
            # Show as much of it as fits under its own row.
            self.top = max(self.top, min(self.cursor, self.cursor + child.size + 1 - self.height))

    @action("fold")
    def action_fold(self) -> None:
        if not self.count:
            return
        branch, index = self.root.locate(self.cursor)
        if index in branch.unfolded:
            branch.fold(index)
        elif branch.parent:
            self.move_to(branch.parent.row_of(branch.index))

    @action("unfold_all")
    def action_unfold_all(self) -> None:
        self.start_job("unfold", self._unfold_beneath(self.root, range(self.root.entry_count)))

    def _unfold_beneath(self, top: Branch, indexes: range) -> Iterator[None]:
        waiting = [(top, iter(indexes))]
        while waiting:
            branch, remaining = waiting[-1]
            for index in remaining:
                if branch.holds_structure(index) and (child := branch.unfold(index)):
                    waiting.append((child, iter(range(child.entry_count))))
                    break
            else:
                waiting.pop()
            yield

    @action("fold_all")
    def action_fold_all(self) -> None:
        self._jobs.pop("unfold", None)
        index = self.top_index if self.count else 0
        for unfolded in list(self.root.unfolded)[::-1]:
            self.root.fold(unfolded)
        self.move_to(index)

    @property
    def top_index(self) -> int:
        """The index of the root's entry that the cursor is at or beneath."""
        branch, index = self.root.locate(self.cursor)
        while branch.parent:
            branch, index = branch.parent, branch.index
        return index

    def on_query(self, text: str) -> None:
        self.pattern = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._search(jump=True)

    def _search(self, jump: bool) -> None:
        self._matches, self._match = [], 0
        self._context.version += 1
        self._jobs.pop("search", None)
        if self.pattern:
            self.start_job("search", self._collect(self.pattern, jump))

    def _collect(self, pattern: re.Pattern[str], jump: bool) -> Iterator[None]:
        for address in self.root.matches(pattern):
            if address:
                self._matches.append(address)
                if jump and len(self._matches) == 1:
                    self._show_match(0)
                if len(self._matches) == _MOST_MATCHES:
                    return
            yield

    def _show_match(self, number: int) -> None:
        self._match = number % len(self._matches)
        *steps, index = self._matches[self._match]
        branch = self.root
        for step in steps:
            branch = branch.unfold(step) or branch
        self.move_to(branch.row_of(index))
        shown = text_of(branch.line(index))[: branch.width]
        if (
            self.pattern
            and not branch.highlight_pattern(self.pattern).search(shown)
            and isinstance(text := branch.unfold(index), TextBranch)
        ):
            self.start_job("reveal", self._reveal_in(text, self.pattern))

    def _reveal_in(self, text: Branch, pattern: re.Pattern[str]) -> Iterator[None]:
        for address in text.matches(pattern):
            if address:
                self.move_to(text.row_of(address[0]))
                return
            yield

    @disabled_reason("next_match", "previous_match")
    def disabled_reason_next_match(self) -> str:
        return "" if self._matches else IRRELEVANT

    @action("next_match")
    def action_next_match(self) -> None:
        self._show_match(self._match + 1)

    @action("previous_match")
    def action_previous_match(self) -> None:
        self._show_match(self._match - 1)
