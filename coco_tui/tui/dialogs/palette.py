"""Opens the command palette, which lists every action and every server."""

from collections.abc import Sequence
from functools import partial

from coco_tui.tui.actions import GROUPS, NOT_IN_PALETTE
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import MenuItem, Picker
from coco_tui.tui.toolkit.dispatch import bind, bind_key
from coco_tui.tui.toolkit.keys import Action, format_key, usable_key

_ONLY_KEYS = ("palette", "previous_option", "next_option", "clear_option", "fold", "unfold", "toggle_fold")


def _key_here(host: Host, action: Action) -> str:
    key = usable_key(action.id, host.rows.is_typing)
    bound = bind_key(key, host.targets())
    return format_key(key) if bound and bound.action is action else ""


def open_palette(host: Host, targets: Sequence[object]) -> None:
    items = []
    for group, actions in GROUPS.items():
        for action in actions if group not in NOT_IN_PALETTE else ():
            if action.id in _ONLY_KEYS:
                continue
            if bound := bind(action, targets):
                items.append(
                    MenuItem(_key_here(host, action), action.title, bound.handler, bound.disabled_reason)
                )
            elif action.needs:
                items.append(MenuItem("", action.title, lambda: None, action.needs))
    items += [MenuItem("", f"Go to {server.label}", partial(host.go_to, server)) for server in host.servers]
    host.open(Picker(host, "Commands", sorted(items, key=lambda item: bool(item.disabled_reason)), 76))
