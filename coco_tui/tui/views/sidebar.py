"""Shows the saved servers at the left of the screen."""

from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.tui.copyables import config_copyables
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, shorten_middle
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank
from coco_tui.tui.views.tab_bar import STATE_MARKS


class Sidebar(EntryList[ManagedServer]):
    """Lists the saved servers, each with its connection state."""

    always_shows_filter = False
    double_click_action = "enter"

    def __init__(self, manager: ServerManager) -> None:
        def matching(query: str) -> list[ManagedServer]:
            advice = f"No servers. {key_for('add_server')} adds one."
            self.empty_text = "Nothing matches the filter." if manager.servers else advice
            self.fit_names((server.label for server in manager.servers), marks=2)
            return list(
                filter_and_rank(
                    manager.servers, query, lambda server: (server.label, server.saved.masked.address)
                )
            )

        super().__init__(matching, self._draw_server)
        self.reload()

    def copyables(self) -> list[Copyable]:
        return config_copyables(self.selected) if self.selected else []

    def _draw_server(self, server: ManagedServer) -> Line:
        return [
            STATE_MARKS[server.state],
            (shorten_middle(server.label, self.width - 2), "text" if server.spec.enabled else "faint"),
        ]
