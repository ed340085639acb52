"""The one screen: places the panes, fills them from the desk, and moves the focus between them."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.screen import Screen
from textual.widget import Widget

from coco_tui.tui.pane_layout import FOLDING_WIDTH, PaneLayout
from coco_tui.tui.status_bars import footer_lines, key_hints
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.widgets.line_widget import LineWidget, WidgetRow
from coco_tui.tui.toolkit.widgets.pane import DialogPane, Pane, Panel
from coco_tui.tui.views.runnable import RunnableDetail

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

PANES = ("servers", "list", "request", "response", "log")
_SETTLING_SECONDS = 0.1
_LAYERS = {"dialog": 1, "footer": 2}
_BACK = {"response": "request", "request": "list", "list": "servers"}


class _Placed(Layout):
    name = "placed"

    def __init__(self) -> None:
        self.regions: dict[str, Region] = {}

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        return [
            WidgetPlacement(
                self.regions[child.id], NULL_OFFSET, NULL_SPACING, child, _LAYERS.get(child.id, 0)
            )
            for child in children
            if child.id in self.regions
        ]


class MainScreen(Screen[None], inherit_bindings=False):
    DEFAULT_CSS = "MainScreen { overflow: hidden hidden; }"

    def __init__(self, app: "CocoApp", pane_layout: PaneLayout) -> None:
        super().__init__()
        self._coco = app
        self.pane_layout = pane_layout
        self.panes = {name: Pane(name) for name in PANES}
        self.bars = {name: LineWidget(name) for name in ("tabs", "banner", "footer")}
        self.box = DialogPane("dialog")
        self.is_ready = False
        # Whether the first moments after launch are over, and with them any hurry.
        self.has_settled = False
        self.shown_rows: list[Rows] = []
        self._placed = _Placed()
        self.wanted_focus = "list"
        self._before_log = "list"

    @property
    def layout(self) -> Layout:
        return self._placed

    def compose(self) -> ComposeResult:
        yield from (*self.bars.values(), *self.panes.values(), self.box)

    def on_mount(self) -> None:
        self.is_ready = True
        self._coco.repaint()
        self.set_timer(_SETTLING_SECONDS, self._settle)

    def _settle(self) -> None:
        self.has_settled = True
        self._coco.repaint()

    def on_resize(self) -> None:
        self._coco.repaint()

    def _focus_among(self, panels: dict[str, Panel]) -> str:
        stand_in = "request" if self.wanted_focus == "response" else "list"
        return next(name for name in (self.wanted_focus, stand_in, "request") if name in panels)

    @property
    def focus_name(self) -> str:
        return self._focus_among(self._coco.navigator.panels())

    @property
    def focused_rows(self) -> Rows:
        panels = self._coco.navigator.panels()
        return panels[self._focus_among(panels)].rows

    def focus_pane(self, name: str) -> None:
        if name == "log":
            self.pane_layout.is_log_open = True
            if self.wanted_focus != "log":
                self._before_log = self.wanted_focus
        elif name == "servers" and self.is_ready:
            self._coco.navigator.look_at_saved_servers()
        self.wanted_focus = name

    def draw(self) -> None:
        app, size = self._coco, self._coco.size
        panels, banner = app.navigator.panels(), app.navigator.banner()
        self.wanted_focus = focus = self._focus_among(panels)
        regions = dict(self.pane_layout.place(size, focus, panels, banner is not None))
        self.shown_rows = [
            panel.rows for name, panel in panels.items() if name in regions and regions[name].height > 1
        ]
        self.panes["log"].divider_columns = [
            regions[name].x for name in ("list", "request") if name in regions
        ]
        for name, pane in self.panes.items():
            if region := regions.get(name):
                pane.junction = "" if region.x == 0 else "├" if name == "response" else "┬"
                pane.show(panels[name], region.size, name == focus and not app.dialogs)
        if app.dialogs:
            dialog = app.dialogs[-1]
            regions["dialog"] = region = dialog.region(size)
            self.box.show_dialog(dialog.panel(), key_hints(app, region.width - 4), region.size)
            self.shown_rows.append(self.box.rows)
        footer = footer_lines(app, size.width)[: max(size.height - 1, 1)]
        regions["footer"] = regions["footer"].grow((len(footer) - 1, 0, 0, 0))
        lines = {"tabs": [app.navigator.place.header(size.width)], "banner": [banner or []], "footer": footer}
        for name, bar in self.bars.items():
            ground = "page" if name == "tabs" else "raised"
            bar.draw([WidgetRow(line, ground) for line in lines[name]], Size(size.width, len(lines[name])))
        if regions != self._placed.regions:
            self._placed.regions = regions
            self._clear_arrangement_cache()
            self.refresh(layout=True)

    def _cycle(self, step: int) -> None:
        panels = self._coco.navigator.panels()
        skipped = {"log": not self.pane_layout.is_log_open, "servers": self._coco.size.width < FOLDING_WIDTH}
        focus = self._focus_among(panels)
        stops = [name for name in PANES if name == focus or (name in panels and not skipped.get(name))]
        self.focus_pane(stops[(stops.index(focus) + step) % len(stops)])

    @action("next")
    def action_next(self) -> None:
        self._cycle(1)

    @action("previous")
    def action_previous(self) -> None:
        self._cycle(-1)

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Open" if self.focus_name == "list" else ""

    @action("enter", "right")
    def action_enter(self) -> None:
        self.focus_pane({"servers": "list", "list": "request"}.get(self.focus_name, self.focus_name))

    @action("back")
    def action_back(self) -> None:
        if self.pane_layout.is_zoomed:
            self.pane_layout.is_zoomed = False
        elif self.focus_name == "log":
            self.focus_pane(self._before_log)
        else:
            self.focus_pane(_BACK.get(self.focus_name, "servers"))

    @action("left")
    def action_left(self) -> None:
        if self.focus_name == "list":
            self.focus_pane("servers")

    @action("focus_servers")
    def action_focus_servers(self) -> None:
        if not self._coco.navigator.place.shows_servers:
            self._coco.navigator.follow_sidebar()
        self.focus_pane("servers")

    @disabled_reason("focus_response")
    def disabled_reason_focus_response(self) -> str:
        return "" if "response" in self._coco.navigator.panels() else IRRELEVANT

    @footer_label("focus_response")
    def label_focus_response(self) -> str:
        if self.focus_name == "response":
            return ""
        return "Response" if isinstance(self._coco.navigator.detail, RunnableDetail) else "Detail"

    @action("focus_response")
    def action_focus_response(self) -> None:
        self.focus_pane("response")

    @disabled_reason("toggle_log")
    def disabled_reason_toggle_log(self) -> str:
        return "" if "log" in self._coco.navigator.panels() else "Select a server first"

    @footer_label("toggle_log")
    def label_toggle_log(self) -> str:
        return "" if self.disabled_reason_toggle_log() else "Log"

    @action("toggle_log")
    def action_toggle_log(self) -> None:
        if self.focus_name == "log":
            self.pane_layout.is_log_open = self.pane_layout.is_zoomed = False
            self.focus_pane(self._before_log)
        else:
            self.focus_pane("log")

    @footer_label("zoom")
    def label_zoom(self) -> str:
        if self.pane_layout.is_zoomed:
            return "Unzoom"
        return "Zoom" if self.focus_name in ("response", "log") else ""

    @action("zoom")
    def action_zoom(self) -> None:
        self.pane_layout.is_zoomed = not self.pane_layout.is_zoomed

    @action("wider")
    def action_wider(self) -> None:
        self.pane_layout.move_side(self.focus_name, 2)

    @action("narrower")
    def action_narrower(self) -> None:
        self.pane_layout.move_side(self.focus_name, -2)

    @action("taller")
    def action_taller(self) -> None:
        self.pane_layout.heighten(self.focus_name, 1)

    @action("shorter")
    def action_shorter(self) -> None:
        self.pane_layout.heighten(self.focus_name, -1)
