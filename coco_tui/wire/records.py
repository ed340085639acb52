"""Reads one line of a log, without parsing its payload."""

from codecs import BOM_UTF8
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

import msgspec

from coco_tui.util.jsonvalue import Json, JsonError, as_list, as_object, as_text, dumps, loads

Members: TypeAlias = dict[str, msgspec.Raw]
NULL = msgspec.Raw(b"null")


class _Envelope(msgspec.Struct, gc=False):
    ts: str = ""
    dir: str = ""
    transport: str = ""
    event: str = ""
    meta: dict[str, str] = {}
    frame: msgspec.Raw = msgspec.Raw()


_decode_members = msgspec.json.Decoder(Members).decode
_decode_envelope = msgspec.json.Decoder(_Envelope).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_decode_text = msgspec.json.Decoder(str).decode


class RecordKind(StrEnum):
    """The kinds of log line."""

    REQUEST = "req"
    RESULT = "res"
    ERROR = "err"
    NOTIFICATION = "ntf"
    # A batch, or JSON that is no message.
    OTHER = "other"
    EVENT = "event"
    DAMAGED = "damaged"
    # A blank line, or a comment that a person added.
    BLANK = "blank"


@dataclass(slots=True)
class Record:
    """One parsed log line. `frame`, `id` and `payload` (params, result or error) stay raw JSON text."""

    line: bytes
    kind: RecordKind
    timestamp: str = ""
    direction: str = ""
    transport: str = ""
    event: str = ""
    meta: dict[str, str] = field(default_factory=dict)
    frame: bytes | msgspec.Raw = b""
    method: str = ""
    id: bytes = b""
    payload: bytes | msgspec.Raw = b""

    @property
    def time(self) -> datetime | None:
        try:
            return datetime.fromisoformat(self.timestamp).astimezone()
        except (ValueError, OverflowError):
            return None

    @property
    def is_reply(self) -> bool:
        return self.kind in (RecordKind.RESULT, RecordKind.ERROR)

    @property
    def is_batch(self) -> bool:
        return self.kind is RecordKind.OTHER and memoryview(self.frame)[0] == ord("[")

    def parts(self) -> list["Record"]:
        """Return a record for each member of a batch, or else the record itself."""
        if not self.is_batch:
            return [self]
        return [_read_frame(replace(self), item) for item in items(self.frame)] or [self]


def members(text: bytes | msgspec.Raw) -> Members:
    """Split a JSON object into its members' raw text. Any other value has no members."""
    try:
        return _decode_members(text)
    except msgspec.ValidationError:
        return {}
    except (ValueError, RecursionError):
        # msgspec refuses a lone surrogate, which is legal JSON.
        whole = as_object(value_of(text))
        return {name: msgspec.Raw(dumps(member).encode()) for name, member in whole.items()}


def items(text: bytes | msgspec.Raw) -> list[msgspec.Raw]:
    """Split a JSON array into its items' raw text. Any other value has no items."""
    try:
        return _decode_items(text)
    except (ValueError, RecursionError):
        return [msgspec.Raw(dumps(item).encode()) for item in as_list(value_of(text))]


def value_of(text: bytes | msgspec.Raw | None) -> Json:
    """Parse JSON text. Return None if it is absent or invalid."""
    try:
        return loads(bytes(text)) if text else None
    except JsonError:
        return None


def text_of(text: bytes | msgspec.Raw | None) -> str:
    """Parse a JSON string. Return an empty string for any other value."""
    try:
        return _decode_text(text) if text else ""
    except (ValueError, RecursionError):
        return as_text(value_of(text))


def parse(line: bytes) -> Record:
    line = line.removeprefix(BOM_UTF8).rstrip()
    try:
        found = _decode_envelope(line)
    except (ValueError, RecursionError):
        found = _decode_leniently(line)
    record = Record(line, RecordKind.DAMAGED, found.ts, found.dir, found.transport, found.event, found.meta)
    if found.event:
        record.kind = RecordKind.EVENT
    elif found.frame and found.frame != NULL:
        _read_frame(record, found.frame)
    elif not line or line.lstrip().startswith((b"#", b"//")):
        record.kind = RecordKind.BLANK
    return record


def _decode_leniently(line: bytes) -> _Envelope:
    parts = members(line)
    ts, direction, transport, event = (
        text_of(parts.get(name)) for name in ("ts", "dir", "transport", "event")
    )
    meta = {name: str(value) for name, value in as_object(value_of(parts.get("meta"))).items()}
    return _Envelope(ts, direction, transport, event, meta, parts.get("frame", msgspec.Raw()))


def _read_frame(record: Record, frame: msgspec.Raw) -> Record:
    message = members(frame)
    record.frame = frame
    record.id = bytes(message.get("id", b""))
    if "method" in message:
        record.kind = RecordKind.REQUEST if record.id else RecordKind.NOTIFICATION
        record.method = text_of(message["method"])
        record.payload = message.get("params", b"")
    elif "error" in message and not (message["error"] == NULL and "result" in message):
        record.kind, record.payload = RecordKind.ERROR, message["error"]
    elif "result" in message:
        record.kind, record.payload = RecordKind.RESULT, message["result"]
    else:
        record.kind, record.payload = RecordKind.OTHER, frame
    return record
