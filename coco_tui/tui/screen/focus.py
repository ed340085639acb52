"""Tracks which pane has the focus, and handles the actions that move between panes or resize them."""

from collections.abc import Callable, Mapping
from typing import get_args

from coco_tui.tui.host import PaneName
from coco_tui.tui.screen.layout import PaneLayout
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.widgets.pane import Panel

PANES: tuple[PaneName, ...] = get_args(PaneName)
_INWARD: dict[PaneName, PaneName] = {"servers": "list", "list": "request"}
_OUTWARD: dict[PaneName, PaneName] = {"response": "request", "request": "list"}


class PaneFocus:
    """The focus among the panes. If the wanted pane has nothing to show, a neighbour takes the focus."""

    def __init__(
        self,
        layout: PaneLayout,
        panels: Callable[[], Mapping[PaneName, Panel]],
        on_servers_focused: Callable[[], None],
    ) -> None:
        self._layout = layout
        self._panels = panels
        self._on_servers_focused = on_servers_focused
        self.wanted: PaneName = "list"
        self._before_log: PaneName = "list"

    def among(self, panels: Mapping[PaneName, Panel]) -> PaneName:
        """Return the focused pane, given those that have something to show."""
        if self.wanted in panels:
            return self.wanted
        return "list" if self.wanted != "response" and "list" in panels else "request"

    @property
    def pane(self) -> PaneName:
        return self.among(self._panels())

    @property
    def rows(self) -> Rows:
        panels = self._panels()
        return panels[self.among(panels)].rows

    def move_to(self, pane: PaneName) -> None:
        if pane == "log":
            self._layout.is_log_open = True
            if self.wanted != "log":
                self._before_log = self.wanted
        elif pane == "servers":
            self._on_servers_focused()
        self.wanted = pane

    def _cycle(self, step: int) -> None:
        panels = self._panels()
        skipped = {"log": not self._layout.is_log_open, "servers": self._layout.is_sidebar_folded}
        focus = self.among(panels)
        stops = [name for name in PANES if name == focus or (name in panels and not skipped.get(name))]
        self.move_to(stops[(stops.index(focus) + step) % len(stops)])

    @action("next")
    def action_next(self) -> None:
        self._cycle(1)

    @action("previous")
    def action_previous(self) -> None:
        self._cycle(-1)

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Open" if self.pane == "list" else ""

    @action("enter", "right")
    def action_enter(self) -> None:
        self.move_to(_INWARD.get(self.pane, self.pane))

    @action("back")
    def action_back(self) -> None:
        if self._layout.is_zoomed:
            self._layout.is_zoomed = False
        else:
            self.move_to(self._before_log if self.pane == "log" else _OUTWARD.get(self.pane, "servers"))

    @action("left")
    def action_left(self) -> None:
        if self.pane == "list":
            self.move_to("servers")

    @action("half_page_down")
    def action_half_page_down(self) -> None:
        """Page rows that share the key, when nothing else has taken it."""
        self.rows.turn_pages(0.5)

    @disabled_reason("toggle_log")
    def disabled_reason_toggle_log(self) -> str:
        return "" if "log" in self._panels() else "Select a server first"

    @footer_label("toggle_log")
    def label_toggle_log(self) -> str:
        return "" if self.disabled_reason_toggle_log() else "Log"

    @action("toggle_log")
    def action_toggle_log(self) -> None:
        if self.pane == "log":
            self._layout.is_log_open = self._layout.is_zoomed = False
            self.move_to(self._before_log)
        else:
            self.move_to("log")

    @footer_label("zoom")
    def label_zoom(self) -> str:
        if self._layout.is_zoomed:
            return "Unzoom"
        return "Zoom" if self.pane in ("response", "log") else ""

    @action("zoom")
    def action_zoom(self) -> None:
        self._layout.is_zoomed = not self._layout.is_zoomed

    @action("wider")
    def action_wider(self) -> None:
        self._layout.move_side(self.pane, 2)

    @action("narrower")
    def action_narrower(self) -> None:
        self._layout.move_side(self.pane, -2)

    @action("taller")
    def action_taller(self) -> None:
        self._layout.resize_height(self.pane, 1)

    @action("shorter")
    def action_shorter(self) -> None:
        self._layout.resize_height(self.pane, -1)
