"""Computes where each pane is, from the terminal's size and the sizes that the user chose."""

from collections.abc import Callable, Mapping

from textual.geometry import Offset, Region, Size, clamp

from coco_tui.tui.form.rows import FormRows
from coco_tui.tui.host import PaneName
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.rows.entry_list import EntryList
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.jsonvalue import Json, JsonObject

# Below this width the servers show only while they have the focus.
_FOLDING_WIDTH = 100
_ROOMY_HEIGHT = 30
_NARROWEST = 10
_NARROWEST_DETAIL = 30
_SHORTEST = 3
_USUAL_SHARE = 0.42
_LIST_SHARE = 0.58


class PaneLayout:
    """The regions of the panes, with the zoom and the sizes that are remembered between launches."""

    def __init__(self, chosen: JsonObject, remember: Callable[[JsonObject], None]) -> None:
        self._chosen = chosen
        self._remember = remember
        self._size = Size(80, 24)
        self.regions: dict[str, Region] = {}
        self.is_zoomed = False

    def _choice(self, name: str, default: float) -> float:
        value = self._chosen.get(name)
        return value if isinstance(value, int | float) else default

    def _choose(self, name: str, value: Json) -> None:
        if self._chosen.get(name) != value:
            self._chosen[name] = value
            self._remember(dict(self._chosen))

    @property
    def is_sidebar_folded(self) -> bool:
        return self._size.width < _FOLDING_WIDTH

    @property
    def is_log_open(self) -> bool:
        return bool(self._choice("log_open", self._size.height >= _ROOMY_HEIGHT))

    @is_log_open.setter
    def is_log_open(self, is_open: bool) -> None:
        self._choose("log_open", is_open)

    def place(
        self, size: Size, focus: PaneName, panes: Mapping[PaneName, Panel], has_banner: bool
    ) -> dict[str, Region]:
        """Return the region of each bar, and of each of `panes` that fits."""
        self._size = size
        width, height = size
        top, bottom = 1 + has_banner, max(height - 1, 2)
        regions = {"tabs": Region(0, 0, width, 1), "footer": Region(0, bottom, width, 1)}
        if has_banner:
            regions["banner"] = Region(0, 1, width, 1)
        if self.is_zoomed:
            regions[focus] = Region(0, top, width, bottom - top)
        else:
            if "log" in panes:
                rows = self._log_height(bottom - top)
                bottom -= rows
                regions["log"] = Region(0, bottom, width, rows)
            regions |= self._columns(Region(0, top, width, max(bottom - top, 1)), focus, panes)
        self.regions = regions
        return regions

    def _log_height(self, room: int) -> int:
        if not self.is_log_open:
            return 1
        share = self._choice("log", 0.22 if self._size.height >= _ROOMY_HEIGHT else 0.4)
        return max(min(max(round(share * room), _SHORTEST), room - 2 * _SHORTEST), 1)

    def _columns(self, area: Region, focus: PaneName, panes: Mapping[PaneName, Panel]) -> dict[str, Region]:
        regions: dict[str, Region] = {}
        shown = {name for name in ("servers", "list") if name in panes}
        if area.width < _FOLDING_WIDTH and focus != "servers":
            shown.discard("servers")
        elif area.width < _FOLDING_WIDTH and "list" in shown and not panes["list"].rows.count:
            shown.discard("list")
        defaults = {"servers": clamp(area.width // 6, 20, 30), "list": min(12 + area.width * 3 // 20, 38)}
        for name in ("servers", "list"):
            if name in shown:
                widest = max(area.width - _NARROWEST_DETAIL, _NARROWEST)
                width = int(clamp(self._choice(name, defaults[name]), _NARROWEST, widest))
                regions[name], area = area.split_vertical(width)
        if "response" in panes:
            share = self._choice("request", _default_request_share(area, focus, panes))
            rows = clamp(
                round(share * area.height), min(_SHORTEST, area.height), max(area.height - _SHORTEST, 1)
            )
            area, regions["response"] = area.split_horizontal(rows)
        regions["request"] = area
        return regions

    def drag(self, pane: str, edge: str, point: Offset) -> None:
        """Move a pane's left or top edge to a point."""
        regions = self.regions
        if self.is_zoomed or pane not in regions:
            return
        if edge == "left":
            neighbour = "servers" if pane == "list" or "list" not in regions else "list"
            if neighbour in regions:
                self._choose(neighbour, clamp(point.x - regions[neighbour].x, _NARROWEST, self._size.width))
        elif pane == "response":
            height = regions["request"].height + regions["response"].height
            self._choose("request", round(clamp((point.y - regions["request"].y) / height, 0, 1), 3))
        elif pane == "log" and point.y != regions["log"].y:
            room = regions["log"].bottom - regions["request"].y
            self._choose("log", round(clamp((regions["log"].bottom - point.y) / room, 0, 1), 3))
            self.is_log_open = True

    def move_side(self, pane: PaneName, columns: int) -> None:
        right_of = {"servers": "list" if "list" in self.regions else "request"}.get(pane, "request")
        if right_of in self.regions:
            self.drag(right_of, "left", self.regions[right_of].offset + Offset(columns, 0))

    def resize_height(self, pane: PaneName, rows: int) -> None:
        has_split = pane in ("request", "response") and "response" in self.regions
        lower = "response" if has_split else "log"
        if lower in self.regions:
            self.drag(lower, "top", self.regions[lower].offset + Offset(0, -rows if pane == lower else rows))


def _default_request_share(area: Region, focus: PaneName, panes: Mapping[PaneName, Panel]) -> float:
    """Return the share of the height that the request takes until the user chooses one."""
    request, has_response = panes["request"], not isinstance(panes["response"].rows, EmptyRows)
    natural = request.natural_height(area.width) / area.height
    if isinstance(request.rows, EntryList):
        return clamp(natural, _USUAL_SHARE, _LIST_SHARE)
    if focus == "request":
        least = natural if has_response and isinstance(request.rows, FormRows) else _USUAL_SHARE
        return clamp(natural, min(least, _USUAL_SHARE), 0.6 if has_response else 1)
    # It holds still while a list is browsed, and makes way for a response.
    return min(natural, _USUAL_SHARE) if has_response else _USUAL_SHARE
