"""When to collect garbage. A full collection walks every large result, and would hold the screen."""

import gc
import sys
import time

from coco_tui.util import jsonvalue

_EVERY_SECONDS = 30
# In objects: what a collection walks in some 30 ms, and what is worth a pause.
_SMALL_HEAP = 600_000
_LARGE_HEAP = 5_000_000


class GcScheduler:
    def __init__(self) -> None:
        self._last = time.monotonic()
        self._survivors = 0

    def start(self) -> None:
        gc.freeze()
        gc.set_threshold(20_000, 5, 50)
        gc.enable()
        jsonvalue.after_large_parse[:] = [_promote]

    def sweep_if_due(self) -> None:
        if time.monotonic() - self._last > _EVERY_SECONDS:
            self._last = time.monotonic()
            if not _SMALL_HEAP < sys.getallocatedblocks() < max(_LARGE_HEAP, 2 * self._survivors):
                gc.collect()
                self._survivors = sys.getallocatedblocks()


def _promote() -> None:
    """JSON has no cycles: this moves it to the oldest generation without a walk through it."""
    gc.freeze()
    gc.unfreeze()
