"""Handles the actions for the help, the theme, masking and screenshots."""

from textual.app import App

from coco_tui.secrets.masking import Masker
from coco_tui.tui.host import Host
from coco_tui.tui.screen.masking import REVEALING
from coco_tui.tui.toolkit.dispatch import action
from coco_tui.tui.toolkit.theme import DARK, LIGHT


class ScreenCommands:
    """The actions that concern the whole screen."""

    def __init__(self, host: Host, app: App[None]) -> None:
        self._host = host
        self._app = app

    @action("help")
    def action_help(self) -> None:
        from coco_tui.tui.dialogs.help import open_help

        open_help(self._host)

    @action("about")
    def action_about(self) -> None:
        from coco_tui.tui.dialogs.help import open_about

        open_about(self._host)

    @action("switch_theme")
    def action_switch_theme(self) -> None:
        self._app.theme = LIGHT.name if self._app.theme == DARK.name else DARK.name
        self._host.remember("theme", self._app.theme)

    def _use_masker(self, masker: Masker) -> None:
        self._host.masker = masker
        self._host.repaint()
        for widget in self._app.screen.walk_children():
            widget.refresh()

    @action("reveal_secrets")
    def action_reveal_secrets(self) -> None:
        host = self._host
        is_revealed = host.masker is REVEALING
        self._use_masker(host.client_context.masker if is_revealed else REVEALING)
        host.say("Secrets are masked again" if is_revealed else "Secrets in responses are shown")

    @action("save_screen")
    def action_save_screen(self) -> None:
        from coco_tui.tui.dialogs.saving import offer_file

        host, earlier = self._host, self._host.masker

        def capture() -> None:
            picture = self._app.export_screenshot(title="Coco", simplify=True)
            self._use_masker(earlier)
            host.handle(lambda: offer_file(host, "coco.svg", lambda: [picture.encode()]))

        self._use_masker(host.client_context.masker.strict)
        # The palette must be out of the picture first.
        self._app.call_after_refresh(capture)
