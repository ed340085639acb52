"""Turns a click into a move of the focus and an action."""

from typing import cast

from textual import events

from coco_tui.tui.host import Host, PaneName
from coco_tui.tui.toolkit.dispatch import bind
from coco_tui.tui.toolkit.keys import ACTIONS
from coco_tui.tui.toolkit.widgets.line_widget import LineWidget
from coco_tui.tui.toolkit.widgets.pane import DialogPane, Pane

_RIGHT_BUTTON = 3


def route_click(host: Host, widget: LineWidget, event: events.Click, action_id: str) -> None:
    """React to a click. `action_id` is the clicked span's action, if it has one."""
    if isinstance(widget, Pane):
        if host.dialogs and not isinstance(widget, DialogPane):
            return
        if not host.dialogs:
            host.focus_pane(cast(PaneName, widget.id))
        if event.button == _RIGHT_BUTTON:
            widget.point_at(event.y)
            action_id = "copy"
        elif widget.click_row(event.x, event.y) and event.chain > 1:
            action_id = action_id or widget.rows.double_click_action
    if action_id and (bound := bind(ACTIONS[action_id], host.targets())):
        host.perform(bound)
