"""Request timeouts, and the clock and timer that enforce them."""

import asyncio
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from coco_tui.client.failures import Failure, Step

SHORTEST_WAIT = 0.02


class Timeouts(NamedTuple):
    """The seconds to wait without a reply or progress (`quiet`), and in total (`overall`)."""

    quiet: float
    overall: float


class PausableClock:
    """A clock in seconds that stops while the user is answering the server."""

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


class DeadlineTimer:
    """One timer for all of a channel's requests, since a timer for each costs as much as its JSON."""

    def __init__(self, clock: PausableClock, callback: Callable[[], None]) -> None:
        self._clock = clock
        self._callback = callback
        self._timer: asyncio.TimerHandle | None = None
        self.due = math.inf

    def set(self, due: float) -> None:
        self.cancel()
        self.due = due
        seconds = max(due - self._clock(), SHORTEST_WAIT)
        self._timer = asyncio.get_running_loop().call_later(seconds, self._fire)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self.due = None, math.inf

    def _fire(self) -> None:
        self.cancel()
        self._callback()


def no_reply_failure(work: str, seconds: float) -> Failure:
    hint = "To wait longer, raise the timeout (--timeout)."
    return Failure(Step.TIMEOUT, f"no reply to {work} in {seconds:g} s", hint)


def max_time_failure(work: str, seconds: float) -> Failure:
    hint = "To wait longer, raise the overall limit (--max-time)."
    return Failure(Step.TIMEOUT, f"{work} was still running after {seconds:g} s", hint)
