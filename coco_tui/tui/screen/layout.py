"""Computes where each pane is, from the terminal's size and the sizes that the user chose."""

from collections.abc import Callable, Mapping

from textual.geometry import Offset, Region, Size, clamp

from coco_tui.tui.form.rows import FormRows
from coco_tui.tui.host import PaneName
from coco_tui.tui.toolkit.rows.base import EmptyRows
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.rows.entry_list import EntryList
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.jsonvalue import Json, JsonObject

# Below this width the servers show only while they have the focus.
_FOLDING_WIDTH = 100
# From this width the request and the response stand side by side.
_WIDE = 160
_WIDEST_REQUEST = 72
_REQUEST_BESIDE_TABLE = 48
_ROOMY_HEIGHT = 30
_NARROWEST_LIST = 18
_LIST_MARGINS = 3
_FIELDS_BESIDE_RESPONSE = 4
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
        self.is_side_by_side = False
        # Whether the sidebar has a server to offer besides the one on screen.
        self.has_other_servers = False
        self._is_reading = False
        self._request_cursor: int | None = None

    def _choice(self, name: str, default: float) -> float:
        value = self._chosen.get(name)
        return value if isinstance(value, int | float) else default

    def _choose(self, name: str, value: Json) -> None:
        if self._chosen.get(name) != value:
            self._chosen[name] = value
            self._remember(dict(self._chosen))

    @property
    def is_sidebar_folded(self) -> bool:
        return self._size.width < _FOLDING_WIDTH or not self.has_other_servers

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
        self._size, self.is_side_by_side = size, False
        width, height = size
        top, bottom = 1 + has_banner, max(height - 1, 2)
        regions = {"tabs": Region(0, 0, width, 1), "footer": Region(0, bottom, width, 1)}
        if has_banner:
            regions["banner"] = Region(0, 1, width, 1)
        if self.is_zoomed:
            regions[focus] = Region(0, top, width, bottom - top)
        else:
            if "log" in panes:
                rows = self._log_height(bottom - top, focus == "log")
                bottom -= rows
                regions["log"] = Region(0, bottom, width, rows)
            regions |= self._columns(Region(0, top, width, max(bottom - top, 1)), focus, panes)
        self.regions = regions
        return regions

    def _log_height(self, room: int, is_focused: bool) -> int:
        if not self.is_log_open:
            return 1
        share = self._choice("log", 0.4 if is_focused or self._size.height < _ROOMY_HEIGHT else 0.22)
        return max(min(max(round(share * room), _SHORTEST), room - 2 * _SHORTEST), 1)

    def _columns(self, area: Region, focus: PaneName, panes: Mapping[PaneName, Panel]) -> dict[str, Region]:
        regions: dict[str, Region] = {}
        shown = {name for name in ("servers", "list") if name in panes}
        if self.is_sidebar_folded and focus != "servers":
            shown.discard("servers")
        elif area.width < _FOLDING_WIDTH and "list" in shown and not panes["list"].rows.count:
            shown.discard("list")
        for name in ("servers", "list"):
            if name in shown:
                widest = max(area.width - _NARROWEST_DETAIL, _NARROWEST)
                width = int(
                    clamp(self._choice(name, self._list_width(name, panes[name])), _NARROWEST, widest)
                )
                regions[name], area = area.split_vertical(width)
        if "response" in panes:
            area, regions["response"] = self._split(area, focus, panes)
        regions["request"] = area
        return regions

    def _list_width(self, name: str, panel: Panel) -> int:
        widest = clamp(self._size.width * 3 // 10, 28, 48)
        if name == "servers" and not self.is_sidebar_folded:
            # A server that never connected is named by its whole command.
            widest = min(self._size.width // 5, widest)
        natural = panel.rows.natural_width
        return widest if natural is None else clamp(natural + _LIST_MARGINS, _NARROWEST_LIST, widest)

    def _split(self, area: Region, focus: PaneName, panes: Mapping[PaneName, Panel]) -> tuple[Region, Region]:
        """Divide an area between the request and the response."""
        # A list of findings has long rows. The screen's width decides, so that every tab is laid out alike.
        if self._size.width >= _WIDE and not isinstance(panes["request"].rows, EntryList):
            spare = area.width - (panes["response"].rows.natural_width or 0) - _LIST_MARGINS
            usual = clamp(spare, _REQUEST_BESIDE_TABLE, _WIDEST_REQUEST)
            share = self._choice("request_width", min(_USUAL_SHARE, usual / area.width))
            if area.width >= 2 * _NARROWEST_DETAIL:
                self.is_side_by_side = True
                width = clamp(round(share * area.width), _NARROWEST_DETAIL, area.width - _NARROWEST_DETAIL)
                return area.split_vertical(width)
        share = self._choice("request", self._request_height(area, focus, panes) / area.height)
        most = max(area.height - _SHORTEST, 1)
        return area.split_horizontal(clamp(round(share * area.height), min(_SHORTEST, area.height), most))

    def give_room_to_response(self) -> None:
        """Give the response the room, until the cursor moves in the request."""
        self._is_reading, self._request_cursor = True, None

    def _request_height(self, area: Region, focus: PaneName, panes: Mapping[PaneName, Panel]) -> float:
        """Return the rows that the request takes until the user chooses its size."""
        request, usual = panes["request"], _USUAL_SHARE * area.height
        cursor = request.rows.cursor if focus == "request" else -1
        if focus == "request" and self._request_cursor not in (None, cursor):
            self._is_reading = False
        self._request_cursor = cursor
        if isinstance(request.rows, EntryList):
            return clamp(request.natural_height(area.width), usual, _LIST_SHARE * area.height)
        is_short = self._size.height < _ROOMY_HEIGHT
        if isinstance(panes["response"].rows, EmptyRows) and not panes["response"].badges:
            # It holds still while a list is browsed.
            resting = area.height if is_short else _LIST_SHARE * area.height
            return max(resting, request.natural_height(area.width)) if focus == "request" else resting
        natural = request.natural_height(area.width, is_brief=True)
        is_form = isinstance(request.rows, FormRows | Editor)
        if focus == "request" and not (self._is_reading and is_form):
            least = natural if isinstance(request.rows, FormRows) else usual
            return clamp(natural, min(least, usual), 0.6 * area.height)
        if is_short and is_form:
            below = request.rows.lines_below if focus == "request" else 0
            return 1 + clamp(request.rows.count, 1, _FIELDS_BESIDE_RESPONSE) + below + len(request.heading)
        return min(natural, usual)

    def drag(self, pane: str, edge: str, point: Offset) -> None:
        """Move a pane's left or top edge to a point."""
        regions = self.regions
        if self.is_zoomed or pane not in regions:
            return
        if pane == "response" and self.is_side_by_side:
            if edge == "left":
                width = regions["request"].width + regions["response"].width
                self._choose("request_width", round(clamp((point.x - regions["request"].x) / width, 0, 1), 3))
        elif edge == "left":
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
        if self.is_side_by_side and pane in ("request", "response"):
            right_of = "response"
        if right_of in self.regions:
            self.drag(right_of, "left", self.regions[right_of].offset + Offset(columns, 0))

    def resize_height(self, pane: PaneName, rows: int) -> None:
        has_split = pane in ("request", "response") and "response" in self.regions
        lower = "response" if has_split and not self.is_side_by_side else "log"
        if lower in self.regions:
            self.drag(lower, "top", self.regions[lower].offset + Offset(0, -rows if pane == lower else rows))
