"""Shows where to sign in, and takes the address that the browser ends on."""

from urllib.parse import parse_qs, urlsplit

from coco_tui.errors import CocoError
from coco_tui.tui.dialogs.link import LinkActions
from coco_tui.tui.dialogs.server_requests import RequestDialog
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import LineInput
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import Line, paragraph
from coco_tui.tui.toolkit.widgets.pane import Panel


class _Instructions(LineInput):
    """An input line with the steps of the sign-in above it."""

    def __init__(self, url: str, redirect_uri: str, problem: str) -> None:
        super().__init__()
        scopes = " ".join(parse_qs(urlsplit(url).query).get("scope", ()))
        self._paragraphs = (
            (scopes and f"Coco asks for: {scopes}", "muted"),
            ("1. Open this link in any browser, and sign in.", "text"),
            (url, "key"),
            (f"2. The browser goes on to {redirect_uri}. If that page loads, you are done.", "text"),
            ("3. If it does not load, paste its address here.", "text"),
            (problem and f"✕ {problem}", "error"),
        )

    def above(self) -> list[Line]:
        return [line for text, role in self._paragraphs for line in paragraph(text, self.width, role, 8)]


class SignInDialog(RequestDialog, LinkActions):
    """Shows the OAuth authorization link, and takes the redirect address if the callback fails."""

    def __init__(self, host: Host, server: str, url: str, redirect_uri: str, problem: str) -> None:
        super().__init__(host, server)
        self.link = url
        self._input = _Instructions(url, redirect_uri, problem)
        self._input.width = min(self.width, host.size.width) - 4

    def panel(self) -> Panel:
        return Panel(f"Sign in to {self.server}", self._input, corner=self.queue_note)

    @footer_label("choose")
    def label_choose(self) -> str:
        return "Finish"

    @disabled_reason("choose")
    def disabled_reason_choose(self) -> str:
        return "" if self._input.buffer.text.strip() else "Paste the browser's address first"

    @action("choose")
    def action_choose(self) -> None:
        self.reply(self._input.buffer.text.strip())

    @action("abort")
    def action_abort(self) -> None:
        self.reply(CocoError("the sign-in was cancelled"))
