"""Defines the only Textual screen, which draws the navigator's panels into fixed widgets."""

from textual.app import ComposeResult
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.screen import Screen
from textual.widget import Widget

from coco_tui.tui.host import Host
from coco_tui.tui.navigator import Navigator
from coco_tui.tui.screen.focus import PANES
from coco_tui.tui.screen.footer import Message, footer_lines, key_hints
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.theme import page_colour
from coco_tui.tui.toolkit.widgets.line_widget import LineWidget, WidgetRow
from coco_tui.tui.toolkit.widgets.pane import DialogPane, Pane

_SETTLING_SECONDS = 0.1
_LAYERS = {"dialog": 1, "footer": 2}


class _FixedLayout(Layout):
    """A Textual layout that puts each widget in the region computed for it."""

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
    """Holds the five panes, the three bars and the dialog pane. No widget is added later."""

    DEFAULT_CSS = "MainScreen { overflow: hidden hidden; }"

    def __init__(self, host: Host, navigator: Navigator) -> None:
        super().__init__()
        self._host = host
        self._navigator = navigator
        self.panes = {name: Pane(name) for name in PANES}
        self.bars = {name: LineWidget(name) for name in ("tabs", "banner", "footer")}
        self.dialog_pane = DialogPane("dialog")
        self.panes["log"].dims_without_focus = True
        self.is_ready = False
        # Set shortly after launch. Work that would delay the first frames waits for it.
        self.has_settled = False
        self.shown_rows: list[Rows] = []
        self._fixed_layout = _FixedLayout()

    @property
    def layout(self) -> Layout:
        return self._fixed_layout

    def compose(self) -> ComposeResult:
        yield from (*self.bars.values(), *self.panes.values(), self.dialog_pane)

    def on_mount(self) -> None:
        self.is_ready = True
        self._host.repaint()
        self.set_timer(_SETTLING_SECONDS, self._settle)

    def _settle(self) -> None:
        self.has_settled = True
        self._host.repaint()

    def on_resize(self) -> None:
        self._host.repaint()

    def picture(self) -> str:
        """Return the screen as an SVG."""
        from coco_tui.tui.screen.svg import screen_svg

        return screen_svg(self._compositor.render_strips(), page_colour(self.app.theme), self.app.ansi_theme)

    def draw(self, message: Message | None) -> None:
        host, navigator, size = self._host, self._navigator, self._host.size
        panels, banner = navigator.panels(), navigator.banner()
        navigator.focus.wanted = focus = navigator.focus.among(panels)
        regions = dict(navigator.layout.place(size, focus, panels, banner is not None))
        self.shown_rows = [
            panel.rows for name, panel in panels.items() if name in regions and regions[name].height > 1
        ]
        columns = ("list", "request", "response") if navigator.layout.is_side_by_side else ("list", "request")
        self.panes["log"].divider_columns = [regions[name].x for name in columns if name in regions]
        for name, pane in self.panes.items():
            if region := regions.get(name):
                pane.junction = "" if region.x == 0 else "┬" if name in columns else "├"
                pane.show(panels[name], region.size, name == focus and not host.dialogs, bool(host.dialogs))
        if host.dialogs:
            dialog = host.dialogs[-1]
            regions["dialog"] = region = dialog.region(size)
            self.dialog_pane.show_dialog(dialog.panel(), key_hints(host, region.width - 4), region.size)
            self.shown_rows.append(self.dialog_pane.rows)
        # Input methods, screen readers and magnifiers follow the terminal's cursor.
        active = self.dialog_pane if host.dialogs else self.panes[focus]
        if active.id in regions:
            self.app.cursor_position = regions[active.id].offset + active.caret
        footer = footer_lines(host, message, size.width)[: max(size.height - 1, 1)]
        regions["footer"] = regions["footer"].grow((len(footer) - 1, 0, 0, 0))
        lines = {"tabs": [navigator.workspace.header(size.width)], "banner": [banner or []], "footer": footer}
        for bar_name, bar in self.bars.items():
            bar.draw(
                [WidgetRow(line, "raised") for line in lines[bar_name]],
                Size(size.width, len(lines[bar_name])),
            )
        if regions != self._fixed_layout.regions:
            self._fixed_layout.regions = regions
            self._clear_arrangement_cache()
            self.refresh(layout=True)
