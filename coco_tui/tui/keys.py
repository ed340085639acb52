"""Which keys run each action: the table's, or the user's own."""

from collections.abc import Mapping, Sequence

from coco_tui.tui.actions import ACTIONS, Action

# Textual's names, and what people call those keys.
EVERYDAY_NAMES = {"escape": "esc", "pagedown": "pgdn", "pageup": "pgup", "ctrl+@": "ctrl+space"}
_ARROWS = {"left": "←", "right": "→", "up": "↑", "down": "↓"}
_RUNNING = ("run", "rerun", "send_anyway", "run_as_task", "run_with_timeout")

_keys: dict[str, list[str]] = {}
_actions: dict[str, list[Action]] = {}


def remap(chosen: Mapping[str, Sequence[str]]) -> None:
    """A key that is new to an action leaves every action that had it by default."""
    defaults = {action.id: action.keys.split() for action in ACTIONS.values()}
    taken = {key for action_id, keys in chosen.items() for key in keys if key not in defaults[action_id]}
    for action_id, usual in defaults.items():
        _keys[action_id] = list(chosen.get(action_id, (key for key in usual if key not in taken)))
    # A run may make a server ask something, and a second press must not answer it.
    running = {key for action_id in _RUNNING for key in _keys[action_id]}
    if running.intersection(_keys["submit"]):
        others = [key for key in _keys["submit"] if key not in running]
        _keys["submit"] = others or [key for key in defaults["submit"] if key not in running]
    _actions.clear()
    for action_id, keys in _keys.items():
        for key in keys:
            _actions.setdefault(key, []).append(ACTIONS[action_id])


remap({})


def keys_of(action_id: str) -> Sequence[str]:
    return _keys[action_id]


def actions_on(key: str) -> Sequence[Action]:
    return _actions.get(key, ())


def usable_key(action_id: str, is_typing: bool = False) -> str:
    """Its first key that a text field would not take for typing, or nothing."""
    return next(
        (key for key in _keys[action_id] if not (is_typing and (len(key) == 1 or key == "space"))), ""
    )


def spell_key(key: str, *, short: bool = False) -> str:
    modifiers, plus, base = EVERYDAY_NAMES.get(key, key).rpartition("+")
    name = modifiers + plus + _ARROWS.get(base, base)
    return name.replace("ctrl+", "^") if short else name


def key_for(action_id: str, is_typing: bool = False) -> str:
    """How to run the action, for use in a sentence."""
    return spell_key(usable_key(action_id, is_typing)) or f"“{ACTIONS[action_id].title}” in the palette"
