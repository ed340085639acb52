"""Defines the dialog for a server's request for roots."""

from collections.abc import Collection

from coco_tui.client.features import DEPRECATED
from coco_tui.tui.dialogs.server_requests import RefusableDialog
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.jsonvalue import JsonObject


class RootsDialog(RefusableDialog):
    """Lets the user edit the roots for this answer. It starts with those of the settings."""

    row_count = 5
    refusal = "the user refused to give the roots"
    # Whether the answer also holds for the server's later requests.
    is_standing = False

    def __init__(self, host: Host, server: str, params: JsonObject, roots: Collection[str]) -> None:
        super().__init__(host, server, params)
        self._editor = Editor("\n".join(roots), placeholder="No roots. Type a folder, or send none.")
        self._editor.buffer.caret = len(self._editor.buffer.text)

    def panel(self) -> Panel:
        heading = [("The folders or URIs that it may work in, one on each line.", "text")]
        heading += [(f"{DEPRECATED}.", "faint")] if self.is_modern else []
        return Panel(f"{self.server} asks for roots", self._editor, corner=self.queue_note, heading=heading)

    @footer_label("submit")
    def label_submit(self) -> str:
        return "Send"

    @action("submit")
    def action_submit(self) -> None:
        self.reply(tuple(filter(None, map(str.strip, self._editor.buffer.text.split("\n")))))

    @action("always_submit")
    def action_always_submit(self) -> None:
        self.is_standing = True
        self.action_submit()
