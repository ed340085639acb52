"""Provides the common dialogs: a menu, a confirmation, a picker, an input, a viewer and an editor."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual.geometry import Region, Size

from coco_tui.errors import CocoError
from coco_tui.tui.toolkit.dialogs.base import Dialog, DialogHost
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.lines import GAP, Line, paragraph
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank, fuzzy_rank
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.text import sanitize

_INVALID_IN_NAMES = re.compile("[\0\ud800-\udfff]")
_BORDERS_AND_FILTER = 3


class MenuItem(NamedTuple):
    """One choice in a menu or a picker."""

    key: str
    title: str
    run: Callable[[], object]
    # Why it cannot be chosen now.
    disabled_reason: str = ""


class _ChoiceDialog(Dialog):
    """A dialog that runs the chosen item and closes."""

    rows: "_MenuRows | _PickerRows"

    @action("choose")
    def action_choose(self) -> None:
        if item := self.rows.selected:
            self.choose(item)

    def choose(self, item: MenuItem) -> None:
        if item.disabled_reason:
            self.app.say(item.disabled_reason, "warning")
        else:
            self.app.typeahead_guard.note_choice()
            self.close_then(item.run)


class _MenuRows(Rows):
    is_typing = True

    def __init__(self, items: Sequence[MenuItem], choose: Callable[[MenuItem], None]) -> None:
        super().__init__()
        self._items = items
        self._choose = choose

    @property
    def count(self) -> int:
        return len(self._items)

    @property
    def selected(self) -> MenuItem:
        return self._items[self.cursor]

    def line(self, row: int) -> Line:
        item = self._items[row]
        key_role, role = ("faint", "faint") if item.disabled_reason else ("accent", "text")
        return [(f"{item.key:1}  ", key_role), (item.title, role), GAP, (item.disabled_reason, "faint")]

    def insert(self, text: str) -> None:
        if item := next((item for item in self._items if item.key == text), None):
            self._choose(item)
        elif text in ("j", "k"):
            self.move_to(self.cursor + (1 if text == "j" else -1))

    def click(self, row: int, x: int) -> None:
        self._choose(self._items[row])


class Menu(_ChoiceDialog):
    """A dialog in which each item is chosen by a letter of its own."""

    width = 58

    def __init__(self, app: DialogHost, title: str, items: Sequence[MenuItem], question: str = "") -> None:
        super().__init__(app)
        self.rows = _MenuRows(items, self.choose)
        self._panel = Panel(title, self.rows, heading=[(question, "text")] if question else ())


class Confirmation(Menu):
    """A yes-or-no menu that ignores a `y` which seems to be part of a typed word."""

    def __init__(
        self, app: DialogHost, title: str, question: str, verb: str, then: Callable[[], object]
    ) -> None:
        super().__init__(
            app, title, [MenuItem("n", "Cancel", lambda: None), MenuItem("y", verb, then)], question
        )

    def choose(self, item: MenuItem) -> None:
        if item.key == "y" and self.app.typeahead_guard.is_typing_without_field:
            self.app.typeahead_guard.note_unused_letter()
            self.app.say("That looked like typing. To confirm, pause and press y again.", "warning")
        else:
            super().choose(item)


class _PickerRows(EntryList[MenuItem]):
    empty_text = "Nothing matches."

    def __init__(self, items: Sequence[MenuItem], choose: Callable[[MenuItem], None], is_fuzzy: bool) -> None:
        rank = fuzzy_rank if is_fuzzy else filter_and_rank
        super().__init__(
            lambda query: rank(items, query, lambda item: (item.title, item.key)), self._draw_item
        )
        self._choose = choose
        self.is_querying = True
        self.reload()

    @staticmethod
    def _draw_item(item: MenuItem) -> Line:
        note = (f" {item.disabled_reason}", "faint") if item.disabled_reason else (f" {item.key}", "accent")
        return [(item.title, "faint" if item.disabled_reason else "text"), GAP, note]

    def click(self, row: int, x: int) -> None:
        self._choose(self.entries[row])


class Picker(_ChoiceDialog):
    """A dialog whose list is filtered by typing. An item's `key` is only shown."""

    def __init__(
        self,
        app: DialogHost,
        title: str,
        items: Sequence[MenuItem],
        width: int = 64,
        *,
        is_fuzzy: bool = False,
    ) -> None:
        super().__init__(app)
        self.width = width
        self.row_count = min(len(items), 16) + 1
        self.rows = _PickerRows(items, self.choose, is_fuzzy)
        self._panel = Panel(title, self.rows)

    def region(self, screen: Size) -> Region:
        """Shrink to the matches from below, so that the line being typed stays in its place."""
        whole = super().region(screen)
        return whole._replace(height=min(whole.height, _BORDERS_AND_FILTER + max(self.rows.count, 1)))

    @classmethod
    def of_texts(
        cls,
        app: DialogHost,
        title: str,
        texts: Sequence[str],
        then: Callable[[int], object],
        selected: int = 0,
    ) -> "Picker":
        picker = cls(
            app, title, [MenuItem("", text, partial(then, index)) for index, text in enumerate(texts)]
        )
        picker.rows.move_to(selected)
        return picker


class LineInput(Rows):
    """A single line of editable text."""

    count = 1

    def __init__(self, text: str = "", *, hidden: bool = False) -> None:
        super().__init__()
        self._hidden = hidden
        self.buffer = TextBuffer(text)

    @property
    def editor(self) -> TextBuffer:
        return self.buffer

    def line(self, row: int) -> Line:
        return self.buffer.line(self.width, hidden=self._hidden)


class InputDialog(Dialog):
    """A dialog that asks for one line of text."""

    def __init__(
        self,
        app: DialogHost,
        title: str,
        question: str,
        then: Callable[[str], object],
        text: str = "",
        hidden: bool = False,
    ) -> None:
        super().__init__(app)
        self._input = LineInput(text, hidden=hidden)
        self._panel = Panel(title, self._input, heading=[(question, "muted")])
        self._then = then

    @footer_label("choose")
    def label_choose(self) -> str:
        return "OK"

    @action("choose")
    def action_choose(self) -> None:
        text = self._input.buffer.text
        if found := _INVALID_IN_NAMES.search(text):
            raise CocoError(f"{sanitize(found[0])} cannot be part of a name or a path", "Erase it.")
        # If the answer is refused, the dialog stays, with what was typed.
        self._then(text)
        self.close_then()


class ViewerDialog(Dialog):
    """A dialog that shows text or a tree, read-only."""

    def __init__(self, app: DialogHost, title: str, root: Branch, width: int = 100, rows: int = 40) -> None:
        super().__init__(app)
        self.width, self.row_count = width, rows
        self._panel = Panel(title, TreeRows(root))

    @classmethod
    def of_text(cls, app: DialogHost, title: str, text: str) -> "ViewerDialog":
        rows = len(paragraph(text, min(app.size.width, 78) - 6, most=40))
        return cls(app, title, TextBranch(text, node=Node(text)), 76, rows)


class EditorDialog(Dialog):
    """A dialog that edits several lines of text. Closing it keeps the text."""

    width, row_count = 100, 20

    def __init__(self, app: DialogHost, title: str, editor: Editor, on_change: Callable[[str], None]) -> None:
        super().__init__(app)
        self._editor = editor
        self._panel = Panel(title, editor)
        self._on_change = on_change

    @footer_label("close")
    def label_close(self) -> str:
        return "Done"

    def close(self) -> None:
        self._on_change(self._editor.buffer.text)
        super().close()
