"""Draws the line at the top of the screen: the numbered tabs and a summary of the server."""

from collections.abc import Sequence

from coco_tui.client.connection import State
from coco_tui.client.manager import ManagedServer
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import Tab
from coco_tui.tui.actions import tab_action
from coco_tui.tui.toolkit.keys import format_key, usable_key
from coco_tui.tui.toolkit.lines import GAP, Line, Span, width_of
from coco_tui.util.jsonvalue import as_text
from coco_tui.util.text import clip

STATE_MARKS: dict[State, Span] = {
    State.CONNECTED: ("● ", "ok"),
    State.CONNECTING: ("◌ ", "warning"),
    State.DISCONNECTED: ("○ ", "faint"),
    State.FAILED: ("✕ ", "error"),
}
_SUMMARY_WIDTH = 26


def numbered_tabs(tabs: Sequence[Tab], chosen: Tab, width: int) -> Line:
    line: Line = []
    is_roomy = sum(len(f" {tab.number} {tab.title} ") for tab in tabs) + _SUMMARY_WIDTH <= width
    for tab in tabs:
        action_id = tab_action(tab)
        key_role, title_role = ("tab", "tab") if tab == chosen else ("faint", "muted")
        line += [
            (f" {format_key(usable_key(action_id), short=True)} ", key_role, action_id),
            (tab.title, title_role, action_id),
            (" " if is_roomy else "", title_role),
        ]
    return line


def server_header(server: ManagedServer, tabs: Line, width: int) -> Line:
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
    caution = " ▲ TLS unverified" if server.spec.url and not server.spec.verify_tls else ""
    caution += " ◉ watch" if server.is_watching else ""
    label = server.attachment.source if server.attachment else server.label
    name = clip(label, max(min(room - 2 - len(caution), 32), 4))
    detail = next((f" {each.lstrip()}" for each in details if len(name + each + caution) + 3 <= room), "")
    return [
        STATE_MARKS[server.state],
        (name, "strong", "focus_servers"),
        (detail, "muted"),
        (caution, "warning"),
    ]
