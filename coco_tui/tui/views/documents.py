"""Defines the base of the details that show some replies as a document of their own."""

from coco_tui.client.calls import Outcome, Status
from coco_tui.secrets.masking import Masker
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, disabled_reason
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.items import ItemDetail


class DocumentDetail(ItemDetail):
    """Puts a document, such as a skill's Markdown, in the response's Tree tab. The other tabs stay."""

    _made: tuple[Outcome, Masker, TreeRows | None] | None = None

    def document(self, outcome: Outcome) -> Branch | None:
        """Return the document for a masked, successful outcome, or None to show it as usual."""
        raise NotImplementedError

    def forget_document(self) -> None:
        self._made = None

    @property
    def _document_rows(self) -> TreeRows | None:
        outcome, masker = self.response.outcome, self.host.masker
        if outcome is None or outcome.status is not Status.OK:
            return None
        if self._made is None or self._made[0] is not outcome or self._made[1] is not masker:
            branch = self.document(outcome.masked(masker))
            self._made = outcome, masker, None if branch is None else TreeRows(branch)
        return self._made[2]

    def lower(self) -> Panel:
        panel, rows = super().lower(), self._document_rows
        if (
            rows is None
            or self.response.mode != "Tree"
            or (self.response.is_running and self.response.is_slow)
        ):
            return panel
        return panel._replace(rows=rows)

    @disabled_reason("query")
    def disabled_reason_query(self) -> str:
        return self.disabled_reason_response_mode() if self._document_rows is None else IRRELEVANT
