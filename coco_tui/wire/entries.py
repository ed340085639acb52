"""Decodes many lines of a log at once, just far enough to pair, count and check them."""

from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from coco_tui.wire.records import Record, RecordKind, members, parse, text_of, value_of
from coco_tui.wire.summary import is_tool_error

_ABSENT = Raw()


class Message(Struct, gc=False):
    """A JSON-RPC message with unparsed payloads. An id of an invalid type stays JSON text, as bytes."""

    jsonrpc: Literal["2.0", ""] = ""
    id: int | str | float | UnsetType | None = UNSET
    method: str = ""
    params: Raw = _ABSENT
    result: Raw = _ABSENT
    error: Raw = _ABSENT


class Origin(Struct, gc=False, frozen=True):
    """The session and the HTTP exchange that an entry belongs to."""

    session_id: str = ""
    # One HTTP request and its response.
    exchange_id: str = ""


class Entry(Struct, gc=False):
    """One decoded log line: a message, an event or a damaged line. Each member of a batch is an entry."""

    ts: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    dir: Literal["c2s", "s2c", ""] = ""
    transport: Literal["stdio", "http", "sse", ""] = ""
    frame: Message | None = None
    meta: Origin = Origin()
    event: str = ""
    # The fields below are not read from the line. The space in their names keeps them from matching a key.
    number: int = msgspec.field(default=0, name=" number")
    # The entry that a reply answers, or the open request whose id a request repeats.
    paired_request: Any = msgspec.field(default=None, name=" earlier")
    # The position in a batch, counted from 1.
    batch_position: int = msgspec.field(default=0, name=" place")
    # The code that reads the entries may use this to carry data from a request to its reply.
    note: Any = msgspec.field(default=None, name=" note")


class _BriefParams(Struct, gc=False, frozen=True):
    name: str = ""


class _BriefResult(Struct, gc=False, frozen=True):
    is_error: bool = msgspec.field(default=False, name="isError")


class BriefMessage(Struct, gc=False):
    """A message whose payloads are reduced to `params.name` and `result.is_error`, in one decoding."""

    id: int | str | float | UnsetType | None = UNSET
    method: str = ""
    params: _BriefParams = _BriefParams()
    result: _BriefResult = _BriefResult()
    error: Raw = _ABSENT


class _BriefEntry(Entry, gc=False):
    frame: BriefMessage | None = None  # type: ignore[assignment]


class _FrameLine(Struct, gc=False):
    frame: Raw


_decode = msgspec.json.Decoder(Entry).decode
_decode_brief = msgspec.json.Decoder(_BriefEntry).decode
_decode_frame_line = msgspec.json.Decoder(_FrameLine).decode


def decode(lines: list[bytes], first: int, is_brief: bool) -> tuple[Sequence[int], list[Entry]]:
    """Decode lines that are numbered from `first`. Return each entry's line number, and the entries."""
    entries: list[Entry] = []
    numbers: list[int] = []
    rest, number = map(_decode_brief if is_brief else _decode, lines), first
    while True:
        try:
            # What was decoded before an exception stays in the list.
            entries.extend(rest)
        except (ValueError, RecursionError):
            odd = number + len(entries) - len(numbers)
            recovered = _decode_leniently(parse(lines[odd - first]), _brief_message if is_brief else _message)
            entries += recovered
            numbers += [*range(number, odd), *[odd] * len(recovered)]
            number = odd + 1
        else:
            remaining = range(number, first + len(lines))
            return [*numbers, *remaining] if numbers else remaining, entries


def find_damaged(lines: list[bytes]) -> list[int]:
    """Return the indexes of the damaged lines, in half the time that decoding takes."""
    damaged: list[int] = []
    rest = iter(lines)
    while True:
        try:
            deque(map(_decode_frame_line, rest), maxlen=0)
            return damaged
        except (ValueError, RecursionError):
            index = len(lines) - rest.__length_hint__() - 1  # type: ignore[attr-defined]
            if parse(lines[index]).kind is RecordKind.DAMAGED:
                damaged.append(index)


def _decode_leniently(record: Record, read_message: Callable[[Record], Any]) -> list[Entry]:
    """Build entries from a line that the fast decoder refused."""
    if record.kind is RecordKind.BLANK:
        return []
    origin = Origin(record.meta.get("session_id", ""), record.meta.get("exchange_id", ""))
    direction: Any = record.direction
    transport: Any = record.transport
    return [
        Entry(
            record.time,
            direction,
            transport,
            read_message(part) if part.frame else None,
            origin,
            record.event,
            batch_position=0 if part is record else place,
        )
        for place, part in enumerate(record.parts(), 1)
    ]


def _message(record: Record) -> Message:
    found = members(record.frame)
    request_id = value_of(record.id) if record.id else UNSET
    return Message(
        "2.0" if value_of(found.get("jsonrpc")) == "2.0" else "",
        record.id if isinstance(request_id, bool | list | dict) else request_id,  # type: ignore[arg-type]
        record.method,
        *(found.get(name, _ABSENT) for name in ("params", "result", "error")),
    )


def _brief_message(record: Record) -> BriefMessage:
    whole = _message(record)
    name = _BriefParams(text_of(members(whole.params).get("name")))
    return BriefMessage(whole.id, whole.method, name, _BriefResult(is_tool_error(whole.result)), whole.error)
