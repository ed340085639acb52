"""Reads the user's own keys from the config file."""

import difflib
import tomllib
from pathlib import Path

from textual.keys import Keys

from coco_tui.errors import CocoError
from coco_tui.tui.toolkit.keys import ACTIONS, EVERYDAY_NAMES
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json

_NAMED_KEYS = {key.value for key in Keys if "<" not in key.value} | {"ctrl+enter"}
_TEXTUAL_NAMES = {everyday: name for name, everyday in EVERYDAY_NAMES.items()}
# A terminal sends the same byte for both.
_INDISTINCT = {"ctrl+h": "backspace", "ctrl+i": "tab", "ctrl+m": "enter", "ctrl+[": "esc"}
_EXAMPLE = 'Under [keys], write lines such as: run = ["ctrl+e", "f5"]'


def key_named(word: str) -> str | None:
    """Return Textual's name for a key that is not a character, if the word names one."""
    name = _TEXTUAL_NAMES.get(word, word)
    return name if name in _NAMED_KEYS else None


def read_keys(path: Path) -> dict[str, list[str]]:
    try:
        config = tomllib.loads(files.read_text(path))
    except (ValueError, RecursionError) as error:
        raise CocoError(f"{path} is not TOML: {error}", _EXAMPLE) from None
    table = config.pop("keys", {})
    try:
        if config or not isinstance(table, dict):
            raise CocoError(f"{next(iter(config), 'keys')!r} is not a setting", _EXAMPLE)
        return {action_id: _keys_for(action_id, keys) for action_id, keys in table.items()}
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None


def _keys_for(action_id: str, keys: Json) -> list[str]:
    if action_id not in ACTIONS:
        guess = "".join(f"Did you mean {each}? " for each in difflib.get_close_matches(action_id, ACTIONS, 1))
        raise CocoError(
            f"there is no action {action_id!r}", f"{guess}The manual's page on keys names every action."
        )
    words = keys.split() if isinstance(keys, str) else keys
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise CocoError(f"{action_id} needs a key or a list of keys", _EXAMPLE)
    return [_key(word) for word in words]


def _key(word: str) -> str:
    if len(word) == 1 and word.isprintable():
        return "space" if word == " " else word
    name = word.lower()
    if name in _INDISTINCT:
        raise CocoError(f"a terminal sends {word} as {_INDISTINCT[name]}", "Choose another key.")
    if found := key_named(name):
        return found
    raise CocoError(
        f"{word!r} is not a key", "Write one character, or a name such as ctrl+e, f7 or shift+tab."
    )
