"""Writes the log format: one JSON line per frame or event."""

import time
from collections.abc import Callable
from typing import get_args

from coco_tui.protocol.frames import Direction, TransportKind
from coco_tui.util.jsonvalue import dumps

Sink = Callable[[bytes], None]
_ROUTES = {
    (direction, transport): f'"dir":"{direction}","transport":"{transport}","frame":'.encode()
    for direction in get_args(Direction)
    for transport in get_args(TransportKind)
}


class Recorder:
    """Writes frames and events to a sink as log lines, after `mask` has hidden their secrets.

    Without a sink it does nothing. `mask` takes and returns JSON text.
    """

    def __init__(
        self,
        sink: Sink | None,
        mask: Callable[[bytes], bytes] = bytes,
        clock: Callable[[], int] = time.time_ns,
    ) -> None:
        self._clock = clock
        self._sink = sink
        self._mask = mask
        self._frame_end = b"}\n"
        self._second = -1
        self._line_start = b""
        self._stamped_at = 0
        self._frame_stamp = b""

    @property
    def is_recording(self) -> bool:
        return self._sink is not None

    def label_frames(self, **meta: str) -> None:
        """Set the `meta` of every later frame."""
        self._frame_end = b',"meta":%b}\n' % dumps(meta).encode() if meta else b"}\n"

    def frame(self, direction: Direction, transport: TransportKind, raw: bytes, at: int = 0) -> None:
        """Record a frame. `raw` must be valid JSON, so that its line breaks can become spaces.

        `at` is when it crossed the wire, by the recorder's clock. The default is now.
        """
        if self._sink:
            # The frames of one read arrived together.
            if not at or at != self._stamped_at:
                self._stamped_at, self._frame_stamp = at, self._stamp(at)
            text = self._mask(raw).replace(b"\n", b" ").replace(b"\r", b" ")
            self._sink(b"".join((self._frame_stamp, _ROUTES[direction, transport], text, self._frame_end)))

    def event(self, event: str, /, **meta: str) -> None:
        if self._sink:
            details = self._mask(dumps(meta).encode())
            self._sink(b'%b"event":"%b","meta":%b}\n' % (self._stamp(), event.encode(), details))

    def _stamp(self, at: int = 0) -> bytes:
        second, micros = divmod((at or self._clock()) // 1000, 1_000_000)
        if second != self._second:
            self._second = second
            self._line_start = time.strftime('{"ts":"%Y-%m-%dT%H:%M:%S', time.gmtime(second)).encode()
        return b'%b.%06dZ",' % (self._line_start, micros)
