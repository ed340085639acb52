"""Fills the log drawer with a server's live wire log."""

from typing import TYPE_CHECKING

from coco_tui.client.manager import ManagedServer
from coco_tui.tui.copyables import request_copyables
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.log_drawer.rows import LogRows


class LogDrawer:
    """One server's log drawer. The log is first read, and its reader imported, when it is needed."""

    def __init__(self, server: ManagedServer) -> None:
        self._server = server
        self._rows: LogRows | None = None

    def panel(self, corner: list[Span], *, is_shown: bool) -> Panel:
        log = self._server.log
        log.is_watched = True
        badges: list[Span] = [
            (f"{log.lines:,}", "muted"),
            (f" ▲ {log.stopped}" if log.stopped else "", "warning"),
        ]
        if log.lines and is_shown:
            self.read()
        empty = EmptyRows(
            "" if log.lines else "Every message, stderr line and HTTP exchange will appear here."
        )
        return Panel("Log", self._rows or empty, badges, corner)

    def read(self) -> "LogRows | None":
        """Return the log's rows, or None if nothing has been written."""
        log = self._server.log
        if self._rows is None and (descriptor := log.flush()) is not None:
            from coco_tui.tui.log_drawer.rows import LogRows
            from coco_tui.wire.index import LogIndex

            self._rows = LogRows(LogIndex(descriptor), log.flush)
            self._rows.copy_request = lambda frame: request_copyables(self._server, lambda: frame)[1:]
        return self._rows

    def clear(self) -> None:
        self._rows = None
        self._server.log.clear()
