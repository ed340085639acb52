"""Keys that were meant for one thing must not act on another that has taken its place."""

import math
import time

_BURST_SECONDS = 1.5
_REACTION_SECONDS = 0.6


class TypeaheadGuard:
    def __init__(self) -> None:
        self._last_typed = self._last_stray = self._last_dropped = -math.inf
        self._last_surprise = -math.inf
        self._last_key = ""

    def note_surprise(self) -> None:
        """A dialog has opened that no key asked for."""
        self._last_surprise = time.monotonic()
        self.field_vanished()

    def is_blind(self, key: str, *, had_a_use: bool) -> bool:
        """Whether a key was pressed before its user can have seen a dialog that has just opened.

        It was if it repeats the last key, or had a use in what the dialog covers. A held key stays blind.
        """
        now = time.monotonic()
        is_blind = (had_a_use or key == self._last_key) and now - self._last_surprise < _REACTION_SECONDS
        self._last_key, self._last_surprise = key, now if is_blind else -math.inf
        return is_blind

    def note_choice(self) -> None:
        """The last letter chose from a menu, so it was not typing."""
        self._last_typed = -math.inf

    def note_stray(self) -> None:
        """A letter did nothing, so someone may be typing a word where there is no field."""
        self._last_stray = time.monotonic()

    @property
    def are_flying(self) -> bool:
        return time.monotonic() - self._last_stray < _BURST_SECONDS

    def note_typed(self) -> None:
        self._last_typed = time.monotonic()

    def field_vanished(self) -> None:
        self._last_dropped = self._last_typed

    def drops(self, is_printable: bool) -> bool:
        """Whether a key belongs to typing whose field has gone. A pause, or any other key, ends that."""
        now = time.monotonic()
        is_dropped = is_printable and now - self._last_dropped < _BURST_SECONDS
        self._last_dropped = now if is_dropped else -math.inf
        if not is_printable:
            self._last_typed = self._last_stray = -math.inf
        return is_dropped
