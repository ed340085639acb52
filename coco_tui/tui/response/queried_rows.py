"""Shows a result's tree under its query line."""

from typing import Protocol

from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.util.json_paths import Query


class QueryOwner(Protocol):
    """Holds the query, which outlives the rows that show each of its results."""

    query: Query | None

    @property
    def editor(self) -> TextBuffer | None: ...

    def query_lines(self, width: int, is_table: bool) -> list[Line]: ...

    def advance_work(self) -> bool: ...

    def apply(self, query: Query | None) -> None: ...


class QueriedRows(TreeRows):
    """A tree of what a query selects, or of the whole result."""

    def __init__(self, root: Branch, owner: QueryOwner) -> None:
        self.owner = owner
        super().__init__(root)

    @property
    def editor(self) -> TextBuffer | None:
        return self.owner.editor or super().editor

    def above(self) -> list[Line]:
        return self.owner.query_lines(self.width, is_table=False)

    def advance_work(self) -> bool:
        return self.owner.advance_work() or super().advance_work()

    @disabled_reason("clear_query")
    def disabled_reason_clear_query(self) -> str:
        return "" if self.owner.query else IRRELEVANT

    @footer_label("clear_query")
    def label_clear_query(self) -> str:
        return "" if self.is_typing else "Clear"

    @action("clear_query")
    def action_clear_query(self) -> None:
        self.owner.apply(None)
