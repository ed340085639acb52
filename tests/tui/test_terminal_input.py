"""The keys that Coco reads from the terminal's bytes."""

import pytest
from textual import events

from coco_tui.tui.system import terminal_input
from coco_tui.tui.system.terminal_input import KeyParser


def keys(text):
    return [event.key for event in KeyParser().feed(text) if isinstance(event, events.Key)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\x1b4", ["escape", "4"]),
        ("\x1bjj", ["escape", "j", "j"]),
        ("\x1b/", ["escape", "slash"]),
        ("\x1b\r", ["escape", "enter"]),
        ("\x1b\x12", ["escape", "ctrl+r"]),
        ("\x1b\x1b1\x1b[A", ["escape", "escape", "1", "up"]),
        ("\x1bOP\x1bb\x1b[Z", ["f1", "ctrl+left", "shift+tab"]),
        ("\x1b[200~a\x1b[201~", []),
    ],
)
def test_escape_and_a_key_that_arrive_together_stay_two_keys(text, expected):
    assert keys(text) == expected


def test_an_alt_key_that_the_user_bound_stays_one_key(monkeypatch):
    monkeypatch.setattr(terminal_input, "actions_on", lambda key: key == "alt+r")
    assert keys("\x1br\x1bs") == ["alt+r", "escape", "s"]
