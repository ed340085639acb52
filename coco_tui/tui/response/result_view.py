"""Holds a response's query, and makes the table and the tree of what it selects."""

from collections.abc import Callable, Iterator
from itertools import chain, islice

from coco_tui.client.content import parts_of
from coco_tui.client.failures import is_error_reply
from coco_tui.errors import CocoError
from coco_tui.reports.tables.finding import FoundTable, table_in_matches, table_in_result
from coco_tui.tui.response.payload import MatchesBranch, payload_branch
from coco_tui.tui.response.queried_rows import QueriedRows
from coco_tui.tui.response.query_line import QueryLine
from coco_tui.tui.response.results import distinct_parts
from coco_tui.tui.response.table import TableRows, TableSettings
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, text_of, width_of
from coco_tui.tui.toolkit.tree.branch import Branch, LinesBranch, Node
from coco_tui.tui.toolkit.tree.json_branch import preview
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.util.json_path_syntax import Filter
from coco_tui.util.json_paths import Match, ParsedTexts, Query
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, format_path
from coco_tui.util.text import as_sentence, clip, plural

# A small result is filtered before the next key is read, and a large one between keys.
_STEPS_AT_ONCE = 8
_MOST_BESIDE = 20
_BESIDE_WIDTH = 40


class ResultView:
    """The Table and Tree tabs. The query and the table's settings stay when another reply is shown."""

    def __init__(
        self, find_table: Callable[[Json, ParsedTexts], FoundTable | None] = table_in_result
    ) -> None:
        self._find_table = find_table
        self.query: Query | None = None
        self.editor: QueryLine | None = None
        self._settings = TableSettings()
        self._table: TableRows | None = None
        self._tree: QueriedRows | None = None
        self.show({}, lambda _texts: LinesBranch([]))

    def show(self, reply: JsonObject, whole_tree: Callable[[ParsedTexts], Branch]) -> None:
        self._result = {"error": reply["error"]} if is_error_reply(reply) else reply.get("result")
        self._whole_tree = whole_tree
        self._texts = ParsedTexts()
        # A tool's error is shown whole, since a query that was written for its result would hide it.
        self._is_error = is_error_reply(reply) or as_object(self._result).get("isError") is True
        self._whole_table = self._find_table(self._result, self._texts)
        self._work: Iterator[None] | None = None
        if self.query and not self._is_error:
            self._present(self.query, [], "Running the query…")
            self._start(self.query)
        else:
            self._present(None, [])

    @property
    def has_table(self) -> bool:
        return self._found is not None

    @property
    def is_sorted(self) -> bool:
        return self._settings.sort is not None

    @property
    def prefers_table(self) -> bool:
        is_asked_for = self._shown_query is not None and not self._shown_query.is_singular
        return self._found is not None and (is_asked_for or (self._found.is_main and not self._is_error))

    def table(self) -> TableRows:
        assert self._found
        self._table = self._table or TableRows(self._found.table, self, self._settings, self._beside())
        return self._table

    def tree(self) -> QueriedRows:
        if self._tree is None:
            self._tree = QueriedRows(self._branch(), self)
            self._tree.empty_text = self._empty_text or (
                f"Nothing matches. {key_for('query')} edits the query, {key_for('clear_query')} clears it."
            )
        return self._tree

    def edit(self) -> None:
        location = self._whole_table.table.location if self._whole_table else ()
        self.editor = QueryLine(self, self.query, format_path(location) if location else "")

    def stop_editing(self) -> None:
        self.editor = None

    def apply(self, query: Query | None) -> None:
        self.query = query
        if query == self._shown_query and not self._empty_text:
            self._work = None
        elif query:
            self._start(query)
        else:
            self._work = None
            self._present(None, [])

    def sample(self, query: Query, count: int) -> list[Json]:
        try:
            batches = islice(query.batches(self._result, self._texts), _STEPS_AT_ONCE)
            return [value for _, value in islice(chain.from_iterable(batches), count)]
        except CocoError:
            return []

    def advance_work(self) -> bool:
        if self._work is None:
            return False
        if next(self._work, True):
            self._work = None
        return True

    def _start(self, query: Query) -> None:
        self._work = self._select(query)
        for _ in range(_STEPS_AT_ONCE):
            self.advance_work()

    def _select(self, query: Query) -> Iterator[None]:
        matches: list[Match] = []
        try:
            for batch in query.batches(self._result, self._texts):
                matches += batch
                yield
        except CocoError as error:
            self._present(query, [], f"{as_sentence(error.message)}. {error.hint}")
        else:
            self._present(query, matches)

    def _present(self, query: Query | None, matches: list[Match], empty_text: str = "") -> None:
        self._shown_query, self._matches, self._empty_text = query, matches, empty_text
        self._found: FoundTable | None = (
            table_in_matches(query, matches, self._texts) if query else self._whole_table
        )
        self._table = self._tree = None
        self._total = self._count_candidates(query) if query else None

    def _count_candidates(self, query: Query) -> int | None:
        """Return how many values the query's last filter chose from, if they are those of one list."""
        parent = Query("", query.segments[:-1])
        if not (query.segments and parent.is_singular) or query.segments[-1].is_descendant:
            return None
        lists = [each for each in self.sample(parent, 1) if isinstance(each, list)]
        return len(lists[0]) if lists and isinstance(query.segments[-1].selectors[0], Filter) else None

    def _branch(self) -> Branch:
        if self._shown_query is None:
            return self._whole_tree(self._texts)
        if not (self._shown_query.is_singular and self._matches):
            return MatchesBranch(self._matches)
        location, value = self._matches[0]
        if value and isinstance(value, str):
            return TextBranch(value, node=Node(value, location))
        return payload_branch(value, location)

    def _beside(self) -> Line:
        """Draw what the table leaves out: the members beside its list, and the result's other content."""
        assert self._found
        line: Line = []
        for name, value in islice(self._found.beside.items(), _MOST_BESIDE):
            text = text_of(preview(value, _BESIDE_WIDTH))
            line += [(f"{name} ", "faint"), (clip(text, _BESIDE_WIDTH) + "  ", "muted")]
        location = self._found.table.location
        if self._shown_query is None and location and parts_of(self._result):
            others = [part for part in distinct_parts(self._result) if part.path[:2] != location[:2]]
            line += [(f"{plural(len(others), 'more block')} in the tree", "faint")] if others else []
        return line

    def query_lines(self, width: int, is_table: bool) -> list[Line]:
        note = self._note(is_table)
        if self.editor:
            return self.editor.lines(width, note)
        if self.query:
            path, role = self.query.text, "accent" if self._shown_query or self._work else "faint"
        elif is_table and self._found:
            path, role = self._found.table.source.removesuffix("[*]"), "faint"
        else:
            return []
        # The end of a path is the part that tells most.
        room = max(width - width_of(note), 2)
        return [[(path if len(path) <= room else "…" + path[1 - room :], role, "query"), GAP, *note]]

    def _note(self, is_table: bool) -> Line:
        if self._work:
            return [("  filtering…", "muted")]
        if is_table and self._found:
            count, noun = len(self._found.table.rows), "row"
        elif self._shown_query and not self._shown_query.is_singular:
            count, noun = len(self._matches), "value"
        else:
            return []
        text = plural(count, noun) if self._total is None else f"{count:,} of {plural(self._total, noun)}"
        return [(f"  {text}", "muted")]
