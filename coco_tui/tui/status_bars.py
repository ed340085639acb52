"""The lines at the top and the bottom of the screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from coco_tui.client.connection import State
from coco_tui.client.manager import ManagedServer
from coco_tui.protocol import revisions
from coco_tui.tui.toolkit.dispatch import bind, bind_key
from coco_tui.tui.toolkit.keys import ACTIONS, format_key, usable_key
from coco_tui.tui.toolkit.lines import GAP, Line, Span, paragraph, width_of
from coco_tui.util.jsonvalue import as_text
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

STATE_MARKS: dict[State, Span] = {
    State.CONNECTED: ("● ", "ok"),
    State.CONNECTING: ("◌ ", "warning"),
    State.DISCONNECTED: ("○ ", "faint"),
    State.FAILED: ("✕ ", "error"),
}
_VIEWS = [ACTIONS[f"view_{number}"].title for number in range(1, 6)]
MESSAGE_LINES = 2
_MESSAGE_MARKS = {"error": "✕ ", "warning": "▲ ", "ok": "✓ "}
_ALWAYS_IN_FOOTER = ("palette", "help")
_EXPENDABILITY = {
    **dict.fromkeys((*_ALWAYS_IN_FOOTER, "run", "cancel", "close", "toggle_log"), 0),
    **dict.fromkeys(("schema", "copy"), 2),
}
_LESS_NEEDED = {
    "list": ("find", "schema"),
    **dict.fromkeys(("servers", "response", "log"), ("toggle_raw", "schema")),
}
_LABELLED = [action for action in ACTIONS.values() if action.label or action.id == "enter"]


def numbered_tabs(titles: Sequence[str], chosen: str, width: int) -> Line:
    tabs: Line = []
    for number, title in enumerate(titles, 1):
        is_chosen, action = title == chosen, f"view_{number}"
        tabs += [
            (f" {format_key(usable_key(action), short=True)} ", "accent" if is_chosen else "faint", action)
        ]
        tabs += [(title, "chosen" if is_chosen else "muted", action), (" " * (width >= 80), "text")]
    return tabs


def server_header(server: ManagedServer, view: str, width: int) -> Line:
    tabs = numbered_tabs(_VIEWS, view, width)
    return [*tabs, GAP, *_server_summary(server, width - width_of(tabs) - 2), (" ", "text")]


def _server_summary(server: ManagedServer, room: int) -> Line:
    details = [server.state.value]
    if server.is_connected:
        handshake_result = server.live.handshake_result
        version, revision = (
            clip(as_text(handshake_result.server_info.get("version")), 16),
            handshake_result.revision,
        )
        details = [
            f"{version} · {revision} {revisions.era(revision)}",
            f"{version} · {revision}",
            f"· {revision}",
        ]
    caution = " ▲ TLS unverified" * bool(server.spec.url and not server.spec.verify_tls)
    caution += " ◉ watch" * server.is_watching
    name = clip(server.label, max(min(room - 2 - len(caution), 32), 4))
    detail = next((f" {each.lstrip()}" for each in details if len(name + each + caution) + 3 <= room), "")
    return [
        STATE_MARKS[server.state],
        (name, "strong", "focus_servers"),
        (detail, "muted"),
        (caution, "warning"),
    ]


def footer_lines(app: "CocoApp", width: int) -> list[Line]:
    """A long message rises over what is above the footer."""
    if app.message:
        text, role = app.message
        lines = paragraph(
            _MESSAGE_MARKS.get(role, "") + app.masker.text(text), width - 2, role, MESSAGE_LINES
        )
        return [[(" ", role), *line] for line in lines] or [[]]
    return [[] if app.dialogs else key_hints(app, width)]


def key_hints(app: "CocoApp", width: int) -> Line:
    """The keys that work now, as many as fit. Those that the screen hints at elsewhere go first."""
    targets, is_typing = app.targets(), app.rows.is_typing
    hints: dict[str, Line] = {}
    expendability: dict[str, int] = {}
    for action in _LABELLED:
        key, bound = usable_key(action.id, is_typing), bind(action, targets)
        if key and bound and bound.label and (taken := bind_key(key, targets)) and taken.action is action:
            if any(hint[1][0] == f"{bound.label} " for hint in hints.values()):
                continue
            key_role, label_role = ("faint", "faint") if bound.disabled_reason else ("accent", "muted")
            hints[action.id] = [
                (f" {format_key(key, short=True)} ", key_role, action.id),
                (f"{bound.label} ", label_role, action.id),
            ]
            expendability[action.id] = 3 if bound.disabled_reason else _EXPENDABILITY.get(action.id, 1)
            if action.id in _LESS_NEEDED.get(app.main.wanted_focus, ()):
                expendability[action.id] = 3
    for action_id in sorted(hints, key=expendability.__getitem__)[::-1]:
        if sum(map(width_of, hints.values())) > width:
            del hints[action_id]
    hints = dict(sorted(hints.items(), key=lambda each: each[0] not in ("run", "enter")))
    left = [span for action_id, hint in hints.items() if action_id not in _ALWAYS_IN_FOOTER for span in hint]
    right = [span for action_id in _ALWAYS_IN_FOOTER for span in hints.get(action_id, ())]
    return [*left, GAP, *right] if right else left
