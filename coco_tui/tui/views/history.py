"""Defines the History view, which lists the collections and every call made to a server."""

import asyncio
from array import array
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from operator import neg
from typing import overload

from coco_tui.client import history
from coco_tui.client.call_labels import PAGE_SIZE, ArgumentLabel, labelled_calls
from coco_tui.client.calls import Call, Outcome, Status, refuse_masked
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.store.call_filter import parse_filter
from coco_tui.store.call_secrets import delete_call, delete_calls
from coco_tui.store.calls import CallSummary
from coco_tui.tui.commands.testing import TestingCommands
from coco_tui.tui.copyables import request_copyables
from coco_tui.tui.dialogs.collecting import ask_for_collection
from coco_tui.tui.dialogs.confirm_rerun import confirm_rerun
from coco_tui.tui.host import Host
from coco_tui.tui.response.differences import compare_outcomes, count_differences, differences_branch
from coco_tui.tui.response.pane import STATUS_MARKS
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dialogs.basic import ViewerDialog
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.rows.entry_list import EntryList
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail, Page, View, no_match_advice
from coco_tui.tui.views.collection import CollectionDetail
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.util.text import format_timestamp

# A collection's name, or a call's id.
Key = str | int
# One search at a time, so that those which typing has outrun are dropped unrun.
_SEARCHER = ThreadPoolExecutor(1)
_LIST_WIDTH = 40
_TERMS = "status: tool: since:"


class _HistoryKeys(Sequence[Key]):
    """The collections' names followed by the calls' ids, without an object for each call."""

    def __init__(self, names: list[str], ids: "array[int]") -> None:
        self.names, self.ids = names, ids

    def __len__(self) -> int:
        return len(self.names) + len(self.ids)

    @overload
    def __getitem__(self, index: int) -> Key: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Key]: ...

    def __getitem__(self, index: int | slice) -> Key | Sequence[Key]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self.names[index] if index < len(self.names) else self.ids[index - len(self.names)]


class _HistoryList(EntryList[Key]):
    """The history's list, whose filter searches the database."""

    entries: _HistoryKeys
    search: Callable[[], object]

    def on_query(self, text: str) -> None:
        self.search()

    def above(self) -> list[Line]:
        lines = super().above()
        return [*lines, [(_TERMS, "faint")]] if self.is_querying else lines

    def select(self, identity: Hashable) -> bool:
        names, ids = self.entries.names, self.entries.ids
        try:
            self.move_to(
                len(names) + ids.index(identity) if isinstance(identity, int) else names.index(str(identity))
            )
        except ValueError:
            return False
        return True


class HistoryView(View):
    """Lists the collections and recorded calls, and compares or deletes calls."""

    title = "History"
    entries: _HistoryList

    def __init__(self, host: Host, server: ManagedServer, testing: TestingCommands) -> None:
        self.testing = testing
        self._host = host
        self._server = server
        self._store = host.store
        self._found = _HistoryKeys([], array("q"))
        self._search: asyncio.Task[None] | None = None
        self._page = lru_cache(maxsize=16)(self._read_page)
        # Why the filter cannot be read.
        self._mistake = ""
        self._sizes: dict[str, int] = {}
        self._shown: tuple[Key, Detail] | None = None
        self._marked: int | None = None
        self.entries = _HistoryList(lambda _query: self._found, self._draw, lambda key: key)
        self.entries.search = lambda: self.refresh(to_newest=True)
        self.entries.natural_width = _LIST_WIDTH
        self.entries.reload()

    def on_shown(self) -> None:
        self.refresh(to_newest=True)

    def on_call(self) -> None:
        self.refresh()

    def refresh(self, *, to_newest: bool = False, select: Key | None = None) -> "asyncio.Task[None]":
        query, store, server_id = self.entries.query.text, self._store, self._server.saved.id

        async def search() -> None:
            await self._server.stored()
            try:
                (words, only), self._mistake = parse_filter(query), ""
            except CocoError as error:
                ids, self._mistake = array("q"), f"{error.message}. {error.hint}"
            else:
                ids = await asyncio.wrap_future(_SEARCHER.submit(store.calls.ids, server_id, words, only))
            self._sizes = store.collections.sizes()
            names = [name for name in self._sizes if query.strip().lower() in name.lower()]
            has_new_call = ids[:1] != self._found.ids[:1]
            self._found = _HistoryKeys(names, ids)
            self._page.cache_clear()
            self.entries.empty_text = "Nothing matches the filter." if query else "No calls yet."
            self.entries.reload()
            if select is not None:
                self._shown = None
                self.entries.select(select)
            elif to_newest and has_new_call and ids:
                self.entries.select(ids[0])

        if self._search:
            self._search.cancel()
        self._search = self._host.spawn(search())
        return self._search

    def _read_page(self, page: int) -> dict[int, tuple[CallSummary, list[ArgumentLabel]]]:
        ids = self._found.ids[page * PAGE_SIZE : (page + 1) * PAGE_SIZE]
        return labelled_calls(self._store.calls, ids, self._host.masker.strict)

    def _draw(self, key: Key) -> Line:
        if isinstance(key, str):
            return [("≡ ", "accent"), (key, "strong"), GAP, (f" {self._sizes.get(key, 0)}", "faint")]
        page = self._page(bisect_left(self._found.ids, -key, key=neg) // PAGE_SIZE)
        if key not in page:
            return [("(deleted)", "faint")]
        call, labels = page[key]
        mark, role, *_ = STATUS_MARKS[Status(call.status)]
        status: Span = ("◆ ", "accent") if key == self._marked else (f"{mark[0]} ", role)
        # A string mostly speaks for itself, and a number or a flag needs its name.
        values: Line = [
            (f" {each.text if each.is_string else each}", "string" if each.differs else "faint")
            for each in labels
        ]
        ticked = self.testing.ticked
        box: Line = [("[x] ", "accent") if key in ticked else ("[ ] ", "faint")] if ticked else []
        return [
            *box,
            status,
            (call.name, "text"),
            *values,
            GAP,
            (f" {format_timestamp(call.at, brief=True)}", "faint"),
        ]

    def badges(self) -> list[Span]:
        return [(f"{len(self._found.ids):,}", "muted")]

    def detail(self) -> Detail:
        key = self.entries.selected
        if key is None:
            advice = f"Every call, read and prompt is kept here. {key_for('view_1')} shows the tools."
            return Page(
                self.title, self._mistake or (no_match_advice() if self.entries.query.text else advice)
            )
        if self._shown is None or self._shown[0] != key:
            try:
                host, server = self._host, self._server
                self._shown = (
                    key,
                    (
                        CollectionDetail(host, server, self, key)
                        if isinstance(key, str)
                        else RecordedCallDetail(host, server, self, key)
                    ),
                )
            except CocoError as error:
                self._shown = key, Page(self.title, str(error))
        return self._shown[1]

    def _selected_call(self) -> int:
        key = self.entries.selected
        assert isinstance(key, int)
        return key

    @disabled_reason("mark", "delete_entry", "add_to_collection")
    def disabled_reason_mark(self) -> str:
        return (
            "" if isinstance(self.entries.selected, int) and self._host.wanted_pane != "log" else IRRELEVANT
        )

    @footer_label("mark")
    def label_mark(self) -> str:
        return "Compare" if self._marked in (None, self.entries.selected) else "Compare with ◆"

    @action("mark")
    def action_mark(self) -> None:
        selected, marked = self._selected_call(), self._marked
        self._marked = selected if marked is None else None
        if marked is None:
            self._host.say(
                f"Marked. Select another call, and press {key_for('mark')} to compare their results."
            )
        elif marked != selected:
            self._host.spawn(self._compare(*sorted((marked, selected))))

    async def _compare(self, older: int, newer: int) -> None:
        def outcome(call_id: int) -> Outcome:
            return history.outcome_of(self._store.calls.get(call_id).record)

        comparison = await asyncio.to_thread(lambda: compare_outcomes(outcome(older), outcome(newer)))
        title = f"#{older} → #{newer}: {count_differences(comparison)}"
        rows = min(len(comparison.differences) + 8, 30)
        self._host.open(ViewerDialog(self._host, title, differences_branch(comparison), rows=rows))

    @disabled_reason("tick")
    def disabled_reason_tick(self) -> str:
        return self.disabled_reason_mark() if self._host.wanted_pane == "list" else IRRELEVANT

    @action("tick")
    def action_tick(self) -> None:
        self.testing.toggle_tick(self._selected_call())
        self.entries.move_to(self.entries.cursor + 1)

    @disabled_reason("make_test")
    def disabled_reason_make_test(self) -> str:
        return IRRELEVANT if self.testing.ticked else self.disabled_reason_mark()

    @action("make_test")
    def action_make_test(self) -> None:
        """With nothing ticked, make a test of the selected call alone."""
        self.testing.make_test({self._selected_call(): []})

    @action("add_to_collection")
    def action_add_to_collection(self) -> None:
        ask_for_collection(self._host, self._selected_call(), self.refresh)

    @action("delete_entry")
    def action_delete_entry(self) -> None:
        call_id = self._selected_call()

        async def delete() -> None:
            await self._store.write(delete_call, self._store, call_id)
            self._marked = None if self._marked == call_id else self._marked
            self.testing.forget_call(call_id)
            self.refresh()

        self._host.confirm("Delete this call?", "", "Delete it", lambda: self._host.spawn(delete()))

    @disabled_reason("clear_history")
    def disabled_reason_clear_history(self) -> str:
        return IRRELEVANT if self._host.wanted_pane == "log" else ""

    @action("clear_history")
    def action_clear_history(self) -> None:
        async def clear() -> None:
            await self._store.write(delete_calls, self._store, self._server.saved.id)
            self._marked = None
            self.testing.clear_ticks()
            self.refresh()

        question = f"Every recorded call to {self._server.label} will be gone. Collections stay."
        self._host.confirm("Clear the history?", question, "Clear it", lambda: self._host.spawn(clear()))


class RecordedCallDetail(RunnableDetail):
    """Shows a recorded call and its response, and replays it."""

    def __init__(self, host: Host, server: ManagedServer, view: HistoryView, call_id: int) -> None:
        super().__init__(host, server)
        self._view = view
        record = host.store.calls.get(call_id).record
        self._recorded = history.outcome_of(record)
        self.response.show(self._recorded)
        call = self._recorded.call
        self._call_id = call_id
        is_bare = call.arguments in (None, {})
        arguments = EmptyRows("No arguments.") if is_bare else TreeRows(payload_branch(call.arguments))
        corner = [(f"#{call_id} · {format_timestamp(record.at)}", "muted")]
        self._panel = Panel(record.name, arguments, [(record.method, "muted")], corner)

    def upper(self) -> Panel:
        return self._panel

    def copyables(self) -> list[Copyable]:
        return [*super().copyables(), *request_copyables(self.server, lambda: self._recorded.call)]

    @footer_label("run")
    def label_run(self) -> str:
        return "Replay"

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return super().disabled_reason_run() if self.response.is_running else ""

    @action("run")
    def action_run(self) -> None:
        self._with_secrets(self._run)

    def _with_secrets(self, use: Callable[[Call], object]) -> None:
        call, store = self._recorded.call, self.host.store

        async def reveal() -> None:
            use(await asyncio.to_thread(history.unmasked_call, store, self._call_id, call))

        if store.calls.secret_key(self._call_id):
            self.host.spawn(reveal())
        else:
            use(call)

    def _run(self, call: Call) -> None:
        refuse_masked(call)
        if self.server.is_offline:
            self.server.start()
        confirm_rerun(self.host, [(self.server, self._recorded.call)], lambda: self._replay(call))

    def _replay(self, call: Call) -> None:
        if not self.response.is_running:
            self.send(call)

    async def examine(self, outcome: Outcome) -> None:
        """Select the replay, which is a call of its own, and compare it with the recorded one."""
        is_shown = self.host.is_shown(self)
        await asyncio.wait([self._view.refresh(to_newest=is_shown)])
        detail = self._view.detail()
        if isinstance(detail, RecordedCallDetail) and is_shown:
            await detail.response.compare_with(self._recorded, "the replayed call")

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        self._with_secrets(lambda call: self.host.open_in_form(self.server, call))
