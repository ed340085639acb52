"""Time as a request's timeouts count it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coco_tui.client.failures import Failure, Step

SHORTEST_WAIT = 0.02


class Patience(NamedTuple):
    """Seconds to wait for a sign of life, and in all."""

    quiet: float
    overall: float


class Clock:
    """Seconds that pass only while nobody is answering the server."""

    def __init__(self) -> None:
        self._time = asyncio.get_running_loop().time
        self._pauses = 0
        self._paused_at = 0.0
        self._paused_total = 0.0

    def __call__(self) -> float:
        return (self._paused_at if self._pauses else self._time()) - self._paused_total

    @contextmanager
    def paused(self) -> Iterator[None]:
        if not self._pauses:
            self._paused_at = self._time()
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._paused_total += self._time() - self._paused_at


class Deadline:
    """Calls `expire` once patience with a request has run out."""

    def __init__(
        self, clock: Clock, method: str, patience: Patience, expire: Callable[[Failure], None]
    ) -> None:
        self._clock = clock
        self._method = method
        self._patience = patience
        self._expire = expire
        self._started = self._last_sign = clock()
        self._check_in(min(patience))

    def note_sign_of_life(self) -> None:
        self._last_sign = self._clock()

    def cancel(self) -> None:
        self._timer.cancel()

    def _check_in(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self._check)

    def _check(self) -> None:
        quiet, overall = self._patience
        quiet_end, overall_end = self._last_sign + quiet, self._started + overall
        if (left := min(quiet_end, overall_end) - self._clock()) > 0:
            self._check_in(max(left, SHORTEST_WAIT))
        elif quiet_end <= overall_end:
            hint = "To wait longer, raise the timeout (--timeout)."
            self._expire(Failure(Step.TIMEOUT, f"no reply to {self._method} in {quiet:g} s", hint))
        else:
            self._expire(overran(self._method, overall))


def overran(work: str, seconds: float) -> Failure:
    hint = "To wait longer, raise the overall limit (--max-time)."
    return Failure(Step.TIMEOUT, f"{work} was still running after {seconds:g} s", hint)
