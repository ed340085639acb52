"""Sends any method with any params, or one frame as written."""

from coco_tui.client.calls import RAW_FRAME, Call
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.tui.form.arguments import Arguments
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import action, footer_label
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import tabs
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.util.jsonvalue import JsonObject, dumps

_SCHEMA = {
    "type": "object",
    "properties": {
        "method": {"type": "string", "description": "Such as tools/list."},
        "params": {"description": "Any JSON. Coco adds only the `_meta` that the revision requires."},
        "notification": {
            "type": "boolean",
            "default": False,
            "description": "Send it without an id. Methods under notifications/ always are.",
        },
    },
    "required": ["method"],
}


class SendRawDetail(RunnableDetail):
    """Edits and sends a raw request, notification or frame."""

    def __init__(self, host: Host, server: ManagedServer) -> None:
        super().__init__(host, server)
        self._arguments = Arguments(host, _SCHEMA)
        self._arguments.restore(host.drafts.track(server, "raw method", self._arguments.draft, {}))
        frame = host.drafts.track(server, "raw frame", self._frame_draft, {}).get("raw", "")
        self._frame = Editor(frame, is_json=True, placeholder="Type or paste one frame.")
        self._composed = ""
        self._shows_frame = False

    def _frame_draft(self) -> JsonObject:
        text = self._frame.buffer.text
        return {"raw": text} if text.strip() and text != self._composed else {}

    def upper(self) -> Panel:
        if self._shows_frame:
            rows, tab, note = (
                self._frame,
                "Frame",
                "This text is sent on one line as it stands, valid or not.",
            )
        else:
            rows, tab, note = self._arguments.rows, "Method", "Any method, with any params."  # type: ignore[assignment]
        corner = tabs(dict.fromkeys(("Method", "Frame"), "toggle_raw"), tab)
        return Panel("Send raw", rows, corner=corner, heading=[(note, "muted")])

    @footer_label("toggle_raw")
    def label_toggle_raw(self) -> str:
        return "Method" if self._shows_frame else "Frame"

    @action("toggle_raw")
    def action_toggle_raw(self) -> None:
        self.host.focus_pane("request")
        values = {} if self._shows_frame else self._arguments.value()
        # A frame that was edited by hand stays.
        if values.get("method") and self._frame.buffer.text == self._composed and self.server.is_connected:
            session = self.server.live
            request_id = None if _is_notification(values) else session.channel.next_id()
            self._composed = dumps(
                session.compose(values["method"], values.get("params"), request_id), indent=2
            )
            self._frame = Editor(self._composed, is_json=True)
        self._shows_frame = not self._shows_frame

    @footer_label("run")
    def label_run(self) -> str:
        return "Send"

    @action("run")
    def action_run(self) -> None:
        if self._shows_frame:
            if not (text := self._frame.buffer.text).strip():
                raise CocoError("Type a frame first")
            _refuse_mask(text)
            self.start(Call(RAW_FRAME, arguments=text), lambda: self.server.send_frame(text))
            return
        values = self._arguments.value()
        if not isinstance(values.get("method"), str):
            raise CocoError("Type a method first")
        _refuse_mask(dumps(values))
        call = Call(values["method"], arguments=values.get("params"))
        if _is_notification(values):
            self.start(call, lambda: self.server.send_notification(call.method, call.arguments))
        else:
            self.send(call)


def _refuse_mask(text: str) -> None:
    """Refuse text that holds a masked secret, as a restored draft may."""
    if MASK in text:
        raise CocoError(f"Not sent: {MASK} stands for a secret", "Type the real value.")


def _is_notification(values: dict[str, object]) -> bool:
    return values.get("notification") is True or str(values["method"]).startswith("notifications/")
