"""Shows where to sign in: a link whose redirect can be pasted back, or a device code."""

from coco_tui.client.authorizer import DeviceCode, DeviceFlowChosen, SignInPage
from coco_tui.errors import CocoError
from coco_tui.tui.dialogs.link import LinkActions
from coco_tui.tui.dialogs.server_requests import RequestDialog
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import LineInput
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, paragraph
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.util.text import format_duration


class _Instructions(LineInput):
    """An input line with the steps of the sign-in above it."""

    def __init__(self, page: SignInPage) -> None:
        super().__init__()
        scopes = " ".join(page.scopes)
        soon = f" within {page.lifetime:g} s" if page.lifetime else ""
        device = f"{key_for('use_device_code')} gives a short code instead, with nothing to paste."
        self._paragraphs = (
            (scopes and f"Coco asks for: {scopes}", "muted"),
            (device if page.has_device_flow else "", "muted"),
            (f"1. Open this link in any browser{soon}, and sign in.", "text"),
            (page.url, "key"),
            (f"2. The browser goes on to {page.redirect_uri}. If that page loads, you are done.", "text"),
            ("3. If it does not load, paste its address here.", "text"),
            (page.problem and f"✕ {page.problem}", "error"),
        )

    def above(self) -> list[Line]:
        return [line for text, role in self._paragraphs for line in paragraph(text, self.width, role, 8)]


class _LinkDialog(RequestDialog, LinkActions):
    """A dialog that waits while the user signs in at its link."""

    @action("abort")
    def action_abort(self) -> None:
        self.reply(CocoError("the sign-in was cancelled"))


class SignInDialog(_LinkDialog):
    """Shows the OAuth authorization link, and takes the redirect address if the callback fails."""

    def __init__(self, host: Host, server: str, page: SignInPage) -> None:
        super().__init__(host, server)
        self.link = page.url
        self._has_device_flow = page.has_device_flow
        self._input = _Instructions(page)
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

    @disabled_reason("use_device_code")
    def disabled_reason_use_device_code(self) -> str:
        return "" if self._has_device_flow else IRRELEVANT

    @action("use_device_code")
    def action_use_device_code(self) -> None:
        self.reply(DeviceFlowChosen())


class _DeviceSteps(Rows):
    """The steps of the device flow, with the code to enter."""

    count = 0

    def __init__(self, code: DeviceCode) -> None:
        super().__init__()
        self._code = code

    def above(self) -> list[Line]:
        code, width = self._code, self.width
        waiting = f"◌ This closes once you have approved it. The code lasts {format_duration(code.lifetime)}."
        return [
            *paragraph("1. Open this link in any browser.", width),
            *paragraph(code.url, width, "key", 4),
            [],
            *paragraph("2. Enter this code, and sign in.", width),
            *paragraph(code.user_code, width, "strong", 2),
            [],
            *paragraph(waiting, width, "muted"),
        ]


class DeviceCodeDialog(_LinkDialog):
    """Shows the code of the device flow. Its link has the code filled in, where the provider offers that."""

    width = 72

    def __init__(self, host: Host, server: str, code: DeviceCode) -> None:
        super().__init__(host, server)
        self.link = code.complete_url
        self._steps = _DeviceSteps(code)
        self._steps.width = min(self.width, host.size.width) - 4

    def panel(self) -> Panel:
        return Panel(f"Sign in to {self.server}", self._steps, corner=self.queue_note)
