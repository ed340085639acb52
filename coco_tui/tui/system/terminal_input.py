"""Adjusts how Textual reads the terminal. It has no settings for these changes."""

import codecs
from collections.abc import Iterable
from functools import partial

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

from coco_tui.tui.system.terminal_background import SCHEME_REPORTS, AnswerReader, BackgroundReport
from coco_tui.tui.toolkit.keys import actions_on

_ESCAPE = "\x1b"
# After Escape, these begin a longer sequence, or spell a move by word, its deletion or shift+tab.
_CONTINUATIONS = "[Obf\x7f\t"


class KeyParser(XTermParser):
    """Reads Escape and the next key as two keys, also when a slow link delivers them together."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._answer_reader = AnswerReader()

    def feed(self, data: str) -> Iterable[Message]:
        ready = self._answer_reader.respell(data)
        # Empty data means the end of the input.
        return super().feed(ready) if ready or not data else ()

    def _sequence_to_key_events(self, sequence: str, alt: bool = False) -> Iterable[events.Key]:
        if sequence in SCHEME_REPORTS:
            return [BackgroundReport(SCHEME_REPORTS[sequence])]
        read = super()._sequence_to_key_events
        if len(sequence) != 2 or sequence[0] != _ESCAPE or sequence[1] in _CONTINUATIONS:
            return read(sequence, alt)
        with_alt = list(read(sequence[1], alt=True))
        if any(event.key.startswith("alt+") and actions_on(event.key) for event in with_alt):
            return with_alt
        return [events.Key("escape", _ESCAPE), *read(sequence[1])]


def adjust_input_driver() -> None:
    """Let any text that the terminal sends reach a field. Call it before the application runs."""
    from textual.drivers import linux_driver

    driver = vars(linux_driver)
    driver["XTermParser"] = KeyParser
    # With these, a terminal spells an input method's commit as one escape sequence, and Textual types out
    # any sequence of more than 32 characters. Keys such as ctrl+enter are still told apart without them.
    driver["KITTY_REPORT_ALL_KEYS"] = driver["KITTY_REPORT_ASSOCIATED_TEXT"] = 0
    # A pasted byte that is not UTF-8 would end the application.
    driver["getincrementaldecoder"] = lambda encoding: partial(
        codecs.getincrementaldecoder(encoding), "replace"
    )
