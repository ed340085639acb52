"""Opens the command palette, which lists the actions, the servers and what they offer."""

from collections.abc import Iterator, Sequence
from functools import partial

from coco_tui.client.manager import ManagedServer
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.tui.actions import GROUPS, NOT_IN_PALETTE
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dialogs.basic import MenuItem, Picker
from coco_tui.tui.toolkit.dispatch import bind, bind_key
from coco_tui.tui.toolkit.keys import Action, format_key, usable_key
from coco_tui.util.jsonvalue import as_text

_ONLY_KEYS = (
    "palette",
    "take_suggestion",
    "previous_option",
    "next_option",
    "clear_option",
    "fold",
    "unfold",
    "toggle_fold",
)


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
    for server in sorted(host.servers, key=lambda server: server is not host.shown_server):
        items += _entries(host, server)
    items.sort(key=lambda item: bool(item.disabled_reason))
    host.open(Picker(host, "Commands", items, 76, is_fuzzy=True))


def _entries(host: Host, server: ManagedServer) -> Iterator[MenuItem]:
    for kind, listing in server.lists.items():
        note = PRIMITIVES[kind].noun + ("" if server is host.shown_server else f" · {server.label}")
        for item in listing.items:
            if item.key and not item.problem:
                name = as_text(item.definition.get("name")) or item.key
                title = name if name == item.key else f"{name}  {item.key}"
                yield MenuItem(note, title, partial(host.open_item, server, item))
