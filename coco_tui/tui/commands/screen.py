"""Handles the actions for the help, the theme, masking and screenshots."""

from collections.abc import Callable

from textual.app import App

from coco_tui.secrets.masking import Masker
from coco_tui.tui.host import Host
from coco_tui.tui.screen.masking import REVEALING
from coco_tui.tui.system.terminal_background import announced_as_dark
from coco_tui.tui.toolkit.dispatch import action
from coco_tui.tui.toolkit.theme import AUTOMATIC, DARK, LIGHT, THEMES


class ScreenCommands:
    """The actions that concern the whole screen."""

    def __init__(self, host: Host, app: App[None], pane_title: Callable[[], str]) -> None:
        self._host = host
        self._app = app
        self._pane_title = pane_title
        announced = announced_as_dark()
        # Until the terminal answers, its last answer spares the user a flash of the wrong theme.
        self._is_terminal_dark = (
            host.settings.get("is_terminal_dark") is not False if announced is None else announced
        )
        stored = host.settings.get("theme")
        self._shown_theme = next((name for name in THEMES if name == stored), AUTOMATIC)
        self._show_theme(self._shown_theme)

    def _show_theme(self, name: str) -> None:
        self._shown_theme = name
        self._app.theme = (DARK if self._is_terminal_dark else LIGHT).name if name == AUTOMATIC else name

    def _choose_theme(self, name: str) -> None:
        self._show_theme(name)
        self._host.remember("theme", name)

    def note_terminal_background(self, is_dark: bool) -> None:
        self._is_terminal_dark = is_dark
        self._show_theme(self._shown_theme)
        if self._host.settings.get("is_terminal_dark", True) != is_dark:
            self._host.remember("is_terminal_dark", is_dark)

    @action("help")
    def action_help(self) -> None:
        from coco_tui.tui.dialogs.help import open_help

        open_help(self._host, self._pane_title())

    @action("about")
    def action_about(self) -> None:
        from coco_tui.tui.dialogs.help import open_about

        open_about(self._host)

    @action("pick_theme")
    def action_pick_theme(self) -> None:
        from coco_tui.tui.dialogs.themes import ThemePicker

        self._host.open(ThemePicker(self._host, self._shown_theme, self._show_theme, self._choose_theme))

    @action("switch_theme")
    def action_switch_theme(self) -> None:
        self._choose_theme((LIGHT if self._app.current_theme.dark else DARK).name)

    def _use_masker(self, masker: Masker) -> None:
        self._host.masker = masker
        self._host.repaint()
        for widget in self._app.screen.walk_children():
            widget.refresh()

    @action("reveal_secrets")
    def action_reveal_secrets(self) -> None:
        host = self._host
        is_revealed = host.masker is REVEALING
        self._use_masker(host.manager.client_context.masker if is_revealed else REVEALING)
        host.say("Secrets are masked again" if is_revealed else "Secrets in responses are shown")

    @action("save_screen")
    def action_save_screen(self) -> None:
        from coco_tui.tui.dialogs.saving import offer_file

        host, earlier = self._host, self._host.masker

        def capture() -> None:
            picture = self._app.export_screenshot()
            self._use_masker(earlier)
            host.handle(lambda: offer_file(host, "coco.svg", lambda: [picture.encode()]))

        self._use_masker(host.manager.client_context.masker.strict)
        # The palette must be out of the picture first.
        self._app.call_after_refresh(capture)
