"""Reads one line of a log, without parsing its payload."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

import msgspec

from coco_tui.jsonvalue import Json, JsonError, as_object, as_text, dumps, loads

Members: TypeAlias = dict[str, msgspec.Raw]

_decode_members = msgspec.json.Decoder(Members).decode


class Kind(StrEnum):
    REQUEST = "req"
    RESULT = "res"
    ERROR = "err"
    NOTIFICATION = "ntf"
    # A batch, or JSON that is no message.
    OTHER = "other"
    EVENT = "event"
    DAMAGED = "damaged"


@dataclass(slots=True)
class Record:
    """`frame`, `id` and `payload` (the params, result or error) are JSON text, as it was on the wire."""

    line: bytes
    kind: Kind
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
        return self.kind in (Kind.RESULT, Kind.ERROR)


def members(text: bytes | msgspec.Raw) -> Members:
    """An object's members, each as its own JSON text. Empty for anything but an object."""
    try:
        return _decode_members(text)
    except msgspec.ValidationError:
        return {}
    except (ValueError, RecursionError):
        # msgspec refuses a lone surrogate, which is legal JSON.
        whole = as_object(value_of(text))
        return {name: msgspec.Raw(dumps(member).encode()) for name, member in whole.items()}


def value_of(text: bytes | msgspec.Raw | None) -> Json:
    """None for what is absent or cannot be parsed."""
    try:
        return loads(bytes(text)) if text else None
    except JsonError:
        return None


def parse(line: bytes) -> Record:
    parts = members(line)
    record = Record(
        line,
        Kind.DAMAGED,
        timestamp=as_text(value_of(parts.get("ts"))),
        direction=as_text(value_of(parts.get("dir"))),
        transport=as_text(value_of(parts.get("transport"))),
        event=as_text(value_of(parts.get("event"))),
        meta={name: str(value) for name, value in as_object(value_of(parts.get("meta"))).items()},
    )
    if record.event:
        record.kind = Kind.EVENT
    elif "frame" in parts:
        _read_frame(record, parts["frame"])
    return record


def _read_frame(record: Record, frame: msgspec.Raw) -> None:
    message = members(frame)
    record.frame = frame
    record.id = bytes(message.get("id", b""))
    if "method" in message:
        record.kind = Kind.REQUEST if record.id else Kind.NOTIFICATION
        record.method = as_text(value_of(message["method"]))
        record.payload = message.get("params", b"")
    elif "error" in message:
        record.kind, record.payload = Kind.ERROR, message["error"]
    elif "result" in message:
        record.kind, record.payload = Kind.RESULT, message["result"]
    else:
        record.kind, record.payload = Kind.OTHER, frame
