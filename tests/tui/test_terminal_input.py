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


@pytest.mark.parametrize("end", ["\x07", "\x1b\\"])
@pytest.mark.parametrize(
    ("colour", "is_dark"),
    [("rgb:ffff/ffff/dddd", False), ("rgb:1e/1e/2e", True), ("rgba:f/f/f/f", False), ("unknown", True)],
)
def test_the_terminals_answer_about_its_background_is_no_key_wherever_a_read_ends(colour, is_dark, end):
    text = f"a\x1b]11;{colour}{end}b"
    for cut in range(1, len(text)):
        parser = KeyParser()
        first, report, last = [*parser.feed(text[:cut]), *parser.feed(text[cut:])]
        assert (first.key, report.is_dark, last.key) == ("a", is_dark, "b")


def test_a_bracket_after_escape_is_still_typed():
    parser = KeyParser()
    typed = [event.character for part in ("\x1b", "]", "1") for event in parser.feed(part)]
    assert typed == ["\x1b", "]", "1"]
