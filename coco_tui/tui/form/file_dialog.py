"""Asks for a file to put into a field, and completes its path."""

import os
from collections.abc import Callable
from pathlib import Path

from coco_tui.errors import CocoError
from coco_tui.schema.file_values import ArgumentFile
from coco_tui.tui.toolkit.dialogs.base import Dialog, DialogHost
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.lines import Line
from coco_tui.tui.toolkit.rows.entry_list import EntryList
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.files import paths_from, read_bytes

# A field's text is copied at each key.
_LARGEST_FILE = 8 * 2**20


class _PathRows(EntryList[str]):
    """The paths that begin with what is typed."""

    empty_text = "No file begins with this."

    def __init__(self) -> None:
        super().__init__(self._paths, self._draw_path)
        self.is_querying = True
        self.reload()

    @staticmethod
    def _paths(typed: str) -> list[str]:
        return [] if "\0" in typed else paths_from(os.path.expanduser(typed))

    @staticmethod
    def _draw_path(path: str) -> Line:
        is_folder = path.endswith("/")
        return [(f"{Path(path).name}/", "key") if is_folder else (Path(path).name, "text")]

    def above(self) -> list[Line]:
        return [[("path ", "muted"), *self.query.line(self.width - 5)]]


class FileDialog(Dialog):
    """A dialog that reads a file. It stays open if `then` refuses the file."""

    width, row_count = 70, 11

    def __init__(self, app: DialogHost, title: str, then: Callable[[ArgumentFile], None]) -> None:
        super().__init__(app)
        self._rows = _PathRows()
        self._panel = Panel(title, self._rows)
        self._then = then

    @footer_label("complete_query")
    def label_complete(self) -> str:
        return "Complete"

    @action("complete_query")
    def action_complete(self) -> None:
        rows = self._rows
        shared = os.path.commonprefix(list(rows.entries))  # noqa: RUF071
        is_longer = len(shared) > len(os.path.expanduser(rows.query.text)) and not rows.cursor
        self._go_to(shared if is_longer else rows.selected or rows.query.text)

    def _go_to(self, path: str) -> None:
        self._rows.query.replace(path)
        self._rows.move_to(0)

    @action("choose")
    def action_choose(self) -> None:
        path = self._rows.selected
        if path is None:
            raise CocoError("There is no such file", "Check the path.")
        if path.endswith("/"):
            self._go_to(path)
        elif not os.path.isfile(path):
            raise CocoError(f"{path} is not a regular file")
        else:
            self._then(ArgumentFile(Path(path), read_bytes(Path(path), _LARGEST_FILE)))
            self.close_then()
