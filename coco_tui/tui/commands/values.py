"""Handles the actions that copy, send, page or save the value at the focus."""

from collections.abc import Callable
from functools import partial

from coco_tui.errors import CocoError
from coco_tui.tui.copyables import deliver
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.runnable import RunnableDetail


class ValueCommands:
    """The actions on the value at the focus, in a pane or in a dialog."""

    def __init__(self, host: Host, detail: Callable[[], Detail]) -> None:
        self._host = host
        self._detail = detail

    def _offers(self) -> list[Copyable]:
        host = self._host
        is_on_detail = not host.dialogs and host.wanted_pane not in ("log", "servers")
        if offers := [*host.rows.copyables(), *(self._detail().copyables() if is_on_detail else ())]:
            return offers
        raise CocoError("There is no value here")

    @disabled_reason("copy", "page", "save_value")
    def disabled_reason_copy(self) -> str:
        return IRRELEVANT if self._host.dialogs and not isinstance(self._host.rows, TreeRows) else ""

    @footer_label("copy")
    def label_copy(self) -> str:
        return "Copy" if self._host.shown_server or isinstance(self._host.rows, TreeRows) else ""

    @action("copy")
    def action_copy(self) -> None:
        from coco_tui.tui.system.clipboard import open_copy_menu

        open_copy_menu(self._host, self._offers())

    @action("page")
    def action_page(self) -> None:
        from coco_tui.tui.system.external_editor import page

        deliver(self._host, self._offers()[0], lambda text: self._host.spawn(page(self._host, text)))

    def _traffic_rows(self) -> TreeRows | None:
        host = self._host
        is_on_traffic = host.shown_server and not host.dialogs and host.wanted_pane in ("response", "log")
        return rows if is_on_traffic and isinstance(rows := host.rows, TreeRows) else None

    @footer_label("send_value")
    def label_send_value(self) -> str:
        return (
            "To field"
            if self._host.wanted_pane == "response" and isinstance(self._detail(), RunnableDetail)
            else ""
        )

    @disabled_reason("send_value")
    def disabled_reason_send_value(self) -> str:
        return "" if (rows := self._traffic_rows()) and rows.has_node else IRRELEVANT

    @action("send_value")
    def action_send_value(self) -> None:
        from coco_tui.tui.form.send_value import open_field_picker

        host, detail = self._host, self._detail()
        outcome = detail.response.outcome if isinstance(detail, RunnableDetail) else None
        source = outcome.call.name if outcome and host.wanted_pane == "response" else ""
        if (rows := self._traffic_rows()) and (node := rows.node) and host.shown_server:
            open_field_picker(host, host.shown_server, source or "", node)

    def _exports(self) -> list[Copyable]:
        return [offer for offer in self._host.rows.copyables() if offer.suffix]

    @disabled_reason("export_table")
    def disabled_reason_export_table(self) -> str:
        return "" if isinstance(self._host.rows, TreeRows) and self._exports() else IRRELEVANT

    @action("export_table")
    def action_export_table(self) -> None:
        from coco_tui.tui.system.save_files import save_text
        from coco_tui.tui.toolkit.dialogs.basic import Menu, MenuItem

        host = self._host

        def export(offer: Copyable) -> None:
            deliver(host, offer, lambda text: save_text(host, "table", text, offer.suffix))

        items = [MenuItem(offer.key, offer.title, partial(export, offer)) for offer in self._exports()]
        host.open(Menu(host, "Export", items))

    @action("save_value")
    def action_save_value(self) -> None:
        from coco_tui.tui.system.save_files import save_binary, save_text

        host = self._host
        node = host.rows.node if isinstance(host.rows, TreeRows) else None
        if binary := node.binary if node else self._detail().first_binary():
            save_binary(host, binary)
        else:
            offer = self._offers()[0]
            deliver(host, offer, lambda text: save_text(host, offer.title, text))
