"""Schedules garbage collection, because a full one walks every large result and stalls the screen."""

import gc
import sys
import time

from coco_tui.util import jsonvalue

_EVERY_SECONDS = 30
# In objects: what a collection walks in some 30 ms, and what is worth a pause.
_SMALL_HEAP = 600_000
_LARGE_HEAP = 5_000_000


class GcScheduler:
    """Runs full collections between keys, and only while they are cheap or memory has grown a lot."""

    def __init__(self) -> None:
        self._last = time.monotonic()
        self._survivors = 0

    def start(self) -> None:
        gc.freeze()
        gc.set_threshold(20_000, 5, 50)
        gc.enable()
        jsonvalue.after_large_parse[:] = [_promote]

    def collect_if_due(self) -> None:
        if time.monotonic() - self._last > _EVERY_SECONDS:
            self._last = time.monotonic()
            if not _SMALL_HEAP < sys.getallocatedblocks() < max(_LARGE_HEAP, 2 * self._survivors):
                gc.collect()
                self._survivors = sys.getallocatedblocks()


def _promote() -> None:
    """Move parsed JSON, which has no cycles, to the oldest generation without walking it."""
    gc.freeze()
    gc.unfreeze()
