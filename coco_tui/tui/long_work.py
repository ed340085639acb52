"""Runs long work in the background, where the footer shows its progress and the cancel key stops it."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Iterator
from time import monotonic
from typing import Any

from coco_tui.tui.host import Host
from coco_tui.util.text import format_size

_REPAINT_SECONDS = 0.25


class LongWork:
    """One piece of work. Cancelling does not end its threads, so they call `check` between their steps."""

    def __init__(self, host: Host, title: str) -> None:
        self._host = host
        self._title = title
        # What has been done so far. Any thread may set it.
        self.progress = ""
        self.is_cancelled = False
        self._is_finishing = False
        self._lock = threading.Lock()
        self._started = monotonic()

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self._host.running.append(self)
        self._job = self._host.spawn(work)
        self._job.add_done_callback(lambda _: self._end())
        self._repaint()

    def _repaint(self) -> None:
        self._host.repaint_soon()
        self._timer = asyncio.get_running_loop().call_later(_REPAINT_SECONDS, self._repaint)

    def _end(self) -> None:
        self._timer.cancel()
        if self in self._host.running:
            self._host.running.remove(self)
        self._host.repaint_soon()

    def status(self) -> str:
        seconds = int(monotonic() - self._started)
        return " · ".join(filter(None, (f"{self._title}…", self.progress, f"{seconds} s" if seconds else "")))

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = not self._is_finishing and self._job.cancel()
        if self.is_cancelled:
            self._end()
            self._host.say(f"Cancelled: {self._title}", "warning")
        else:
            self._host.say(f"Too late to cancel: {self._title}", "warning")

    def check(self) -> None:
        """End the calling thread's work if it has been cancelled."""
        if self.is_cancelled:
            raise asyncio.CancelledError

    def counted(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the chunks, and show their size. After the last one, the work can no longer be cancelled."""
        size = 0
        for chunk in chunks:
            self.check()
            size += len(chunk)
            self.progress = format_size(size)
            yield chunk
        with self._lock:
            self.check()
            self._is_finishing = True


def status_of_latest(host: Host) -> str:
    """Return the status of the long work that was started last, if any is running."""
    return next((each.status() for each in reversed(host.running) if isinstance(each, LongWork)), "")
