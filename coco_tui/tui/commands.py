"""Actions that belong to no pane."""

from typing import TYPE_CHECKING

from coco_tui.tui.dispatch import IRRELEVANT
from coco_tui.tui.theme import DARK, LIGHT

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp
    from coco_tui.tui.copying import Copyable


class ScreenCommands:
    def __init__(self, app: "CocoApp") -> None:
        self._app = app

    def action_palette(self) -> None:
        from coco_tui.tui.dialogs.palette import open_palette

        open_palette(self._app)

    def action_help(self) -> None:
        from coco_tui.tui.dialogs.help import open_help

        open_help(self._app)

    def action_about(self) -> None:
        from coco_tui.tui.dialogs.help import open_about

        open_about(self._app)

    def action_switch_theme(self) -> None:
        app = self._app
        app.theme = LIGHT.name if app.theme == DARK.name else DARK.name
        app.remember("theme", app.theme)

    def obstacle_find(self) -> str:
        return IRRELEVANT if self._app.rows.is_typing else ""

    def action_find(self) -> None:
        """Where the focused rows have no search of their own, the list's filter is meant."""
        self._app.main.focus_pane("list")
        self._app.desk.place.view.entries.action_find()

    def action_copy(self) -> None:
        from coco_tui.tui.clipboard import open_copy_menu

        app = self._app
        offers: list[Copyable] = [*app.rows.copyables(), *app.desk.copyables()]
        open_copy_menu(app, offers)
