"""Letters that were meant as text must not run commands."""

import math
import time

_BURST_SECONDS = 1.5


class Strays:
    def __init__(self) -> None:
        self._last_typed = self._last_stray = self._last_dropped = -math.inf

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
