"""Stops keys that were meant for one field or dialog from acting on another that has replaced it."""

import math
import time

_BURST_SECONDS = 1.5
_REACTION_SECONDS = 0.6


class TypeaheadGuard:
    """Tells from the timing of recent keys whether the next one was typed ahead of the screen."""

    def __init__(self) -> None:
        self._last_typed = self._last_unused_letter = self._last_dropped = -math.inf
        self._last_unasked_dialog = -math.inf
        self._last_key = ""

    def note_unasked_dialog(self) -> None:
        """Record that a dialog has opened that no key asked for."""
        self._last_unasked_dialog = time.monotonic()
        self.field_vanished()

    def is_too_soon(self, key: str, *, works_behind_dialog: bool) -> bool:
        """Tell whether a key was pressed before the user can have seen a dialog that has just opened.

        Such a key repeats the last one, or does something in the pane behind the dialog. While it is
        held down, each repeat counts as too soon.
        """
        now = time.monotonic()
        is_new_dialog = now - self._last_unasked_dialog < _REACTION_SECONDS
        is_too_soon = is_new_dialog and (works_behind_dialog or key == self._last_key)
        self._last_key, self._last_unasked_dialog = key, now if is_too_soon else -math.inf
        return is_too_soon

    def note_choice(self) -> None:
        """Record that the last letter chose from a menu, and so was not typing."""
        self._last_typed = -math.inf

    def note_unused_letter(self) -> None:
        """Record that a letter did nothing, so someone may be typing a word where there is no field."""
        self._last_unused_letter = time.monotonic()

    @property
    def is_typing_without_field(self) -> bool:
        return time.monotonic() - self._last_unused_letter < _BURST_SECONDS

    def note_typed(self) -> None:
        self._last_typed = time.monotonic()

    def field_vanished(self) -> None:
        self._last_dropped = self._last_typed

    def drops(self, is_printable: bool) -> bool:
        """Tell whether a key belongs to typing whose field has gone. A pause, or any other key, ends that."""
        now = time.monotonic()
        is_dropped = is_printable and now - self._last_dropped < _BURST_SECONDS
        self._last_dropped = now if is_dropped else -math.inf
        if not is_printable:
            self._last_typed = self._last_unused_letter = -math.inf
        return is_dropped
