"""Feeds a log to its checks or its statistics, between key presses."""

import threading
from collections.abc import Callable
from typing import Protocol

from coco_tui.wire.index import LogIndex

_CHUNK_BYTES = 2**15
_LONG_LINE = 2**17


class LineConsumer(Protocol):
    """Takes a log's lines in order, and counts those that it has taken."""

    lines: int

    def feed(self, lines: list[bytes]) -> None: ...


class LogFeeder:
    """Passes a log's unread lines to a consumer, a chunk at a time."""

    def __init__(self, log: LogIndex, consumer: LineConsumer, flush: Callable[[], object]) -> None:
        self._log = log
        self._consumer = consumer
        self._flush = flush
        self._worker: threading.Thread | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a thread is changing the consumer, which must then not be read."""
        return self._worker is not None

    @property
    def is_behind(self) -> bool:
        return self.is_busy or self._consumer.lines < len(self._log)

    def step(self) -> bool:
        """Feed one chunk, and tell whether there may be more."""
        if self._worker:
            self._worker.join(0.002)
            self._worker = self._worker if self._worker.is_alive() else None
        elif self.is_behind:
            lines = self._log.read_chunk(self._consumer.lines, _CHUNK_BYTES)
            if len(lines[-1]) < _LONG_LINE:
                self._consumer.feed(lines)
            else:
                # Validating a huge result against its schema can take seconds.
                self._worker = threading.Thread(target=self._consumer.feed, args=[lines], daemon=True)
                self._worker.start()
        else:
            self._flush()
            return self._log.scan()
        return True
