"""Draws the footer: the key hints, or a passing message."""

from typing import NamedTuple

from coco_tui.tui.host import Host
from coco_tui.tui.long_work import status_of_latest
from coco_tui.tui.toolkit.dispatch import bind, bind_key
from coco_tui.tui.toolkit.keys import ACTIONS, format_key, usable_key
from coco_tui.tui.toolkit.lines import GAP, Line, paragraph, width_of

MESSAGE_LINES = 2
_MESSAGE_MARKS = {"error": "✕ ", "warning": "▲ ", "ok": "✓ "}
_ALWAYS_IN_FOOTER = ("palette", "help")
_DROP_ORDER = {
    **dict.fromkeys((*_ALWAYS_IN_FOOTER, "run", "cancel", "close"), -1),
    **dict.fromkeys(("make_test", "tick", "accept_result", "ignore_path"), 0),
    **dict.fromkeys(("query", "response_mode", "toggle_log"), 0),
    **dict.fromkeys(("schema", "copy", "clear_query"), 2),
}
_LESS_NEEDED = {
    "list": ("find", "schema"),
    "response": ("toggle_raw", "schema", "find"),
    "log": ("toggle_raw", "schema"),
    "servers": ("toggle_raw", "schema", "run", "focus_response"),
}
_LABELLED = [action for action in ACTIONS.values() if action.label or action.id == "enter"]


class Message(NamedTuple):
    """A text that stands in the footer for a moment, and the role that colours it."""

    text: str
    role: str


def footer_lines(host: Host, message: Message | None, width: int) -> list[Line]:
    """Return the footer's lines. A long message takes more than one, and covers what is above."""
    if message:
        text, role = message
        lines = paragraph(
            _MESSAGE_MARKS.get(role, "") + host.masker.text(text), width - 2, role, MESSAGE_LINES
        )
        return [[(" ", role), *line] for line in lines] or [[]]
    if host.dialogs:
        return [[]]
    status = status_of_latest(host)
    lead: Line = [(f" {status} ", "text")] if status else []
    return [[*lead, *key_hints(host, width - width_of(lead))]]


def key_hints(host: Host, width: int) -> Line:
    """Return as many of the keys that work now as fit. Those that the screen shows elsewhere drop first."""
    targets, is_typing = host.targets(), host.rows.is_typing
    hints: dict[str, Line] = {}
    drop_order: dict[str, int] = {}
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
            drop_order[action.id] = 3 if bound.disabled_reason else _DROP_ORDER.get(action.id, 1)
            if action.id in _LESS_NEEDED.get(host.wanted_pane, ()):
                drop_order[action.id] = 3
    for action_id in sorted(hints, key=drop_order.__getitem__)[::-1]:
        if sum(map(width_of, hints.values())) > width:
            del hints[action_id]
    hints = dict(sorted(hints.items(), key=lambda each: each[0] not in ("run", "enter")))
    left = [span for action_id, hint in hints.items() if action_id not in _ALWAYS_IN_FOOTER for span in hint]
    right = [span for action_id in _ALWAYS_IN_FOOTER for span in hints.get(action_id, ())]
    return [*left, GAP, *right] if right else left
