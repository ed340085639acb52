"""Writes the capture file. A failure to write never stops the proxied traffic."""

import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from coco_tui.errors import CocoError
from coco_tui.protocol import frames
from coco_tui.protocol.frames import Direction, TransportKind
from coco_tui.secrets.masking import Masker
from coco_tui.util import posix
from coco_tui.util.files import write_all
from coco_tui.util.jsonvalue import JsonError, loads
from coco_tui.wire.recorder import Recorder

_PRIVATE = 0o600


class _JsonRpcMarker(msgspec.Struct, gc=False):
    jsonrpc: msgspec.Raw


_decode_marker = msgspec.json.Decoder(_JsonRpcMarker).decode


def new_id() -> str:
    return os.urandom(4).hex()


class CaptureWriter:
    """Appends whole lines in single writes, so that several captures can share the file."""

    def __init__(self, path: Path, masker: Masker | None, warn: Callable[[str], None]) -> None:
        """Open the file. Without a masker, messages are recorded unmasked."""
        self.masker = masker or Masker()
        self._mask: Callable[[bytes], bytes] = masker.json if masker else bytes
        self._path = path
        self._warn = warn
        self._pending: list[bytes] = []
        self._descriptor: int | None = None
        try:
            self._descriptor = self._open()
        except OSError as error:
            self.stop(error.strerror or str(error))

    def _open(self) -> int:
        descriptor = os.open(self._path, os.O_RDWR | os.O_APPEND | os.O_CREAT, _PRIVATE)
        status = os.fstat(descriptor)
        if os.path.samestat(status, os.fstat(1)) and not stat.S_ISCHR(status.st_mode):
            raise CocoError(f"{self._path} is stdout, which belongs to the client", "Name a file with -o.")
        if stat.S_ISREG(status.st_mode):
            if status.st_mode & 0o077:
                os.chmod(descriptor, _PRIVATE)
            if status.st_size and posix.read_at(descriptor, 1, status.st_size - 1) != b"\n":
                self._pending.append(b"\n")
        return descriptor

    def stop(self, reason: str) -> None:
        self._descriptor = None
        with suppress(OSError):
            self._warn(f"cannot record to {self._path}: {reason}\nThe traffic still flows, unrecorded.")

    def recorder(
        self, transport: TransportKind, clock: Callable[[], int] = time.time_ns, **meta: str
    ) -> "ConnectionRecorder":
        return ConnectionRecorder(Recorder(self._pending.append, self._mask, clock), transport, meta)

    def flush(self) -> None:
        data = b"".join(self._pending)
        self._pending.clear()
        try:
            if self._descriptor is not None:
                write_all(self._descriptor, data)
        except OSError as error:
            self.stop(error.strerror or str(error))


class ConnectionRecorder:
    """Records one connection, or one HTTP exchange. Each of its lines carries the same `meta`."""

    def __init__(self, recorder: Recorder, transport: TransportKind, meta: dict[str, str]) -> None:
        self.transport = transport
        self._recorder = recorder
        self._meta: dict[str, str] = {}
        self.label(**meta)

    def label(self, **meta: str) -> None:
        self._meta |= {name: value for name, value in meta.items() if value}
        self._recorder.label_frames(**self._meta)

    def event(self, event: str, /, **meta: str) -> None:
        self._recorder.event(event, **meta, **self._meta)

    def message(self, direction: Direction, raw: bytes, at: int = 0) -> None:
        """Record a frame, or an `invalid_json` event if the bytes are not JSON-RPC."""
        if not (raw := raw.strip()):
            return
        if reason := _invalid_frame_reason(raw):
            text = raw.decode(errors="backslashreplace")
            self.event("invalid_json", dir=direction, transport=self.transport, text=text, reason=reason)
        else:
            self._recorder.frame(direction, self.transport, raw, at)


def _invalid_frame_reason(raw: bytes) -> str:
    try:
        _decode_marker(raw)
        # msgspec does not look inside the strings that it skips.
        raw.decode()
        return ""
    except (ValueError, RecursionError):
        pass
    if raw.startswith(b"\xef\xbb\xbf"):
        return "it starts with a byte-order mark"
    try:
        return "" if frames.messages_in(loads(raw)) else "JSON, but not JSON-RPC"
    except JsonError as error:
        return error.message
