"""Defines the base classes of views, which are lists, and of the details shown beside them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from coco_tui.client.connection import ConnectionEvent
from coco_tui.client.content import ContentPart
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, Span
from coco_tui.tui.toolkit.rows.base import EmptyRows, Rows
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank
from coco_tui.tui.toolkit.widgets.pane import Panel


class Detail:
    """Fills the request and response panes for one entry. It handles actions from any pane."""

    def upper(self) -> Panel:
        raise NotImplementedError

    def lower(self) -> Panel | None:
        return None

    def copyables(self) -> list[Copyable]:
        return []

    def first_binary(self) -> ContentPart | None:
        return None


class Page(Detail):
    """A detail that shows rows or a text under a title, and has nothing to run."""

    def __init__(self, title: str, rows: Rows | str) -> None:
        self._panel = Panel(title, EmptyRows(rows) if isinstance(rows, str) else rows)

    def upper(self) -> Panel:
        return self._panel


class View:
    """The content of one tab: a list of entries, and a detail for the selected one."""

    title: str
    entries: EntryList[Any]
    # Without a connection, the server's settings stand in for the detail.
    needs_connection = False

    def detail(self) -> Detail:
        raise NotImplementedError

    def badges(self) -> list[Span]:
        return []

    def on_change(self, change: ConnectionEvent, text: str) -> None:
        pass

    def on_shown(self) -> None:
        pass

    def on_call(self) -> None:
        """A call has ended while this view is shown."""


class MenuEntry:
    """A named detail that is made when it is first shown. `disabled_reason` says why it is unusable."""

    def __init__(
        self, title: str, make: Callable[[], Detail], disabled_reason: Callable[[], str] = str
    ) -> None:
        self.title = title
        self.disabled_reason = disabled_reason
        self._make = make

    @cached_property
    def detail(self) -> Detail:
        return self._make()

    def invalidate(self) -> None:
        vars(self).pop("detail", None)


class MenuView(View):
    """A view with a fixed list of entries."""

    entries: EntryList[MenuEntry]

    def __init__(self, title: str, entries: Sequence[MenuEntry]) -> None:
        self.title = title
        self.by_title = {entry.title: entry for entry in entries}
        self.entries = EntryList(
            lambda query: filter_and_rank(entries, query, lambda entry: (entry.title, "")),
            _draw,
            lambda entry: entry.title,
        )
        self.entries.empty_text = "Nothing matches the filter."
        self.entries.fit_names(entry.title for entry in entries)
        self.entries.reload()

    def show(self, title: str) -> None:
        self.entries.query.replace("")
        self.entries.select(title)

    def detail(self) -> Detail:
        entry = self.entries.selected
        return entry.detail if entry else Page(self.title, "")


def _draw(entry: MenuEntry) -> Line:
    return [(entry.title, "faint" if entry.disabled_reason() else "text")]


def no_match_advice() -> str:
    return f"Change the filter, or clear it with {key_for('back')}."


def tabs(names: dict[str, str], chosen: str) -> list[Span]:
    """Draw the small tabs in a pane's corner. `names` maps each to the action that a click runs."""
    spans: list[Span] = []
    for name, action in names.items():
        spans += [(" │ ", "rule"), (name, "chosen") if name == chosen else (name, "faint", action)]
    return spans[1:]
