"""The event loop behind the synchronous Python API.

It has a thread of its own, so the API works from any thread, also one that runs another loop.
"""

import asyncio
import atexit
import gc
import os
import threading
from collections.abc import Coroutine
from concurrent import futures
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_jobs: set["Job[Any]"] = set()


class Job(Generic[T]):
    """A coroutine on the loop. `future` is done only when the coroutine has finished cleaning up."""

    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self.future: futures.Future[T] = futures.Future()
        self._loop = _running_loop()
        _jobs.add(self)
        self._loop.call_soon_threadsafe(self._start, work)

    def _start(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(work)
        self._task.add_done_callback(self._finish)

    def _finish(self, task: asyncio.Task[T]) -> None:
        _jobs.discard(self)
        if error := futures.CancelledError() if task.cancelled() else task.exception():
            self.future.set_exception(error)
        else:
            self.future.set_result(task.result())

    def cancel(self) -> None:
        # A second cancellation would cut the clean-up short.
        self._loop.call_soon_threadsafe(lambda: self._task.cancelling() or self._task.cancel())

    def stop(self) -> None:
        """Cancel the coroutine, and wait for its end. A forked child leaves its parent's jobs alone."""
        if self in _jobs:
            self.cancel()
            self.future.exception()

    def result(self) -> T:
        """Wait for the result. An interruption, such as Ctrl-C, stops the coroutine."""
        try:
            return self.future.result()
        finally:
            self.stop()


def _running_loop() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            # A daemon thread does not delay the exit, and still runs while `_stop_all` waits for it.
            threading.Thread(target=_loop.run_forever, name="coco", daemon=True).start()
        return _loop


@atexit.register
def _stop_all() -> None:
    jobs = list(_jobs)
    for job in jobs:
        job.cancel()
    for job in jobs:
        with suppress(KeyboardInterrupt):
            job.stop()


def _reset_in_child() -> None:
    global _loop, _lock
    if _jobs:
        # Collecting the parent's connections here would run their clean-up on pipes that it still uses.
        gc.freeze()
    _loop, _lock = None, threading.Lock()
    _jobs.clear()


os.register_at_fork(after_in_child=_reset_in_child)
