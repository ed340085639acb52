"""Holds the declared actions and the keys that run them, by default or by the user's choice."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

# Textual's names, and what people call those keys.
EVERYDAY_NAMES = {"escape": "esc", "pagedown": "pgdn", "pageup": "pgup", "ctrl+@": "ctrl+space"}
_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}


class Action(NamedTuple):
    """A row in the table of actions."""

    id: str
    # As Textual names them, with spaces between. A single character works only outside text fields.
    keys: str
    title: str
    # Its name in the footer, if it belongs there.
    label: str = ""
    # Keeps it in the palette, dimmed, where nothing near the focus has it.
    needs: str = ""


ACTIONS: dict[str, Action] = {}
_never_share: dict[str, Sequence[str]] = {}
_keys: dict[str, list[str]] = {}
_actions: dict[str, list[Action]] = {}


def declare_actions(actions: Iterable[Action], never_share_keys: Mapping[str, Sequence[str]]) -> None:
    """Take the application's table of actions. This must come before any class registers a handler."""
    ACTIONS.update((action.id, action) for action in actions)
    _never_share.update(never_share_keys)
    remap({})


def remap(chosen: Mapping[str, Sequence[str]]) -> None:
    """Apply the user's keys. A key that is new to an action leaves those that had it by default."""
    defaults = {action.id: action.keys.split() for action in ACTIONS.values()}
    taken = {key for action_id, keys in chosen.items() for key in keys if key not in defaults[action_id]}
    for action_id, usual in defaults.items():
        _keys[action_id] = list(chosen.get(action_id, (key for key in usual if key not in taken)))
    for action_id, rivals in _never_share.items():
        reserved = {key for rival in rivals for key in _keys[rival]}
        if reserved.intersection(_keys[action_id]):
            others = [key for key in _keys[action_id] if key not in reserved]
            _keys[action_id] = others or [key for key in defaults[action_id] if key not in reserved]
    _actions.clear()
    for action_id, keys in _keys.items():
        for key in keys:
            _actions.setdefault(key, []).append(ACTIONS[action_id])


def keys_of(action_id: str) -> Sequence[str]:
    return _keys[action_id]


def actions_on(key: str) -> Sequence[Action]:
    return _actions.get(key, ())


def usable_key(action_id: str, is_typing: bool = False) -> str:
    """Return the action's first key that a text field would not take for typing, or an empty string."""
    return next(
        (key for key in _keys[action_id] if not (is_typing and (len(key) == 1 or key == "space"))), ""
    )


def format_key(key: str, *, short: bool = False) -> str:
    modifiers, plus, base = EVERYDAY_NAMES.get(key, key).rpartition("+")
    name = modifiers + plus + _ARROWS.get(base, base)
    return name.replace("ctrl+", "^") if short else name


def key_for(action_id: str, is_typing: bool = False) -> str:
    """Say how to run the action, for use in a sentence."""
    return format_key(usable_key(action_id, is_typing)) or f"“{ACTIONS[action_id].title}” in the palette"
