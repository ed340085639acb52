"""Actions that belong to no pane."""

from typing import TYPE_CHECKING

from coco_tui.tui.secrets import REVEALING, use_masker
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.theme import DARK, LIGHT

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp


class ScreenCommands:
    def __init__(self, app: "CocoApp") -> None:
        self._app = app

    @action("palette")
    def action_palette(self) -> None:
        from coco_tui.tui.dialogs.palette import open_palette

        open_palette(self._app)

    @action("help")
    def action_help(self) -> None:
        from coco_tui.tui.dialogs.help import open_help

        open_help(self._app)

    @action("about")
    def action_about(self) -> None:
        from coco_tui.tui.dialogs.help import open_about

        open_about(self._app)

    @action("switch_theme")
    def action_switch_theme(self) -> None:
        app = self._app
        app.theme = LIGHT.name if app.theme == DARK.name else DARK.name
        app.remember("theme", app.theme)

    @disabled_reason("find")
    def disabled_reason_find(self) -> str:
        return IRRELEVANT if self._app.rows.is_typing or self._app.navigator.place.view is None else ""

    @action("find")
    def action_find(self) -> None:
        """Where the focused rows have no search of their own, the list's filter is meant."""
        if view := self._app.navigator.place.view:
            self._app.main.focus_pane("list")
            view.entries.action_find()

    @action("reveal_secrets")
    def action_reveal_secrets(self) -> None:
        app = self._app
        is_revealed = app.masker is REVEALING
        use_masker(app, app.manager.client_context.masker if is_revealed else REVEALING)
        app.say("Secrets are masked again" if is_revealed else "Secrets in responses are shown")

    @action("save_screen")
    def action_save_screen(self) -> None:
        from coco_tui.tui.exports import save_screen

        save_screen(self._app)


class ValueCommands:
    """For the value at the focus, in a pane or in a dialog."""

    def __init__(self, app: "CocoApp") -> None:
        self._app = app

    @disabled_reason("copy", "page", "save_value")
    def disabled_reason_copy(self) -> str:
        return IRRELEVANT if self._app.dialogs and not isinstance(self._app.rows, TreeRows) else ""

    @footer_label("copy")
    def label_copy(self) -> str:
        return "Copy" if self._app.navigator.server_workspace or isinstance(self._app.rows, TreeRows) else ""

    @action("copy")
    def action_copy(self) -> None:
        from coco_tui.tui.clipboard import open_copy_menu
        from coco_tui.tui.exports import offers_at_focus

        open_copy_menu(self._app, offers_at_focus(self._app))

    @action("page")
    def action_page(self) -> None:
        from coco_tui.tui.copying import deliver
        from coco_tui.tui.exports import offers_at_focus
        from coco_tui.tui.external_editor import page

        deliver(self._app, offers_at_focus(self._app)[0], lambda text: self._app.spawn(page(self._app, text)))

    @action("save_value")
    def action_save_value(self) -> None:
        from coco_tui.tui.exports import save_value

        save_value(self._app)
