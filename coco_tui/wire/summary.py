"""Summarises a log record for display in one line."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import format_duration
from coco_tui.wire.records import Record, RecordKind, members, text_of

_ARROWS = {"c2s": "→", "s2c": "←"}
_EVENT_TITLES = {"invalid_json": "not JSON-RPC", "http_body": "HTTP error body"}
_TITLE_LENGTH = 400
_IS_ERROR = lazy_pattern(rb'"isError"\s*:\s*true')


class Summary(NamedTuple):
    """The columns of a record's line. They hold the server's text, which is not sanitized yet."""

    clock: str
    arrow: str
    title: str
    id: str
    latency: str
    detail: str
    is_error: bool


def summarize(record: Record, detail_length: int | None = None) -> Summary:
    """Summarise a record. The caller fills in a reply's latency, since that needs the request."""
    time = record.time
    clock = time.time().isoformat("milliseconds") if time else ""
    if record.kind is RecordKind.BLANK:
        return Summary(
            "",
            "·",
            "comment" if record.line else "blank line",
            "",
            "",
            _text(record.line, detail_length),
            False,
        )
    if record.kind is RecordKind.DAMAGED:
        return Summary(clock, "✕", "damaged line", "", "", _text(record.line, detail_length), True)
    if record.kind is RecordKind.EVENT:
        return _summarize_event(record, clock, detail_length)
    title, payload, is_error = record.method, record.payload, False
    if record.kind is RecordKind.REQUEST and record.method in ("tools/call", "prompts/get"):
        params = members(payload)
        title = f"{title} {text_of(params.get('name'))}"
        payload = params.get("arguments", b"")
    elif record.is_reply:
        is_error = record.kind is RecordKind.ERROR or is_tool_error(record.payload)
        title = "error" if record.kind is RecordKind.ERROR else "result isError" if is_error else "result"
    elif record.kind is RecordKind.OTHER:
        title = "batch" if record.is_batch else "not a message"
    request_id = f"#{_text(record.id, 40)}" if record.id else ""
    arrow = _ARROWS.get(record.direction, "?")
    detail = _text(memoryview(payload), detail_length)
    return Summary(clock, arrow, title[:_TITLE_LENGTH], request_id, "", detail, is_error)


def latency_between(asked: datetime | None, answered: datetime | None) -> str:
    return format_duration(max((answered - asked).total_seconds(), 0)) if answered and asked else ""


def is_tool_error(result: bytes | msgspec.Raw) -> bool:
    return (
        bool(_IS_ERROR.search(memoryview(result))) and bytes(members(result).get("isError", b"")) == b"true"
    )


def event_text(record: Record) -> str:
    # `raw` is mcp-scope's name for it.
    return record.meta.get("text") or record.meta.get("raw", "")


def _latency(milliseconds: str) -> str:
    try:
        return format_duration(float(milliseconds) / 1000)
    except (ValueError, OverflowError):
        # A log that another program wrote may hold anything here.
        return ""


def _summarize_event(record: Record, clock: str, detail_length: int | None) -> Summary:
    meta = record.meta
    title, latency = _EVENT_TITLES.get(record.event, record.event), ""
    is_error = record.event in ("invalid_json", "warning", "error")
    if record.event == "http":
        status = meta.get("status", "failed")
        title, latency = f"HTTP {meta.get('method', '')} {status}", _latency(meta.get("elapsed_ms", ""))
        detail = " ".join(
            filter(None, (meta.get("url"), meta.get("response.content-type"), meta.get("error")))
        )
        is_error = not status.startswith(("2", "3")) and status != "405"
    elif record.event == "stderr":
        detail = event_text(record)[:detail_length].expandtabs()
    else:
        if record.event == "invalid_json" and meta.get("transport", "stdio") == "stdio":
            title = "noise"
        detail = event_text(record) or "  ".join(f"{name}: {value}" for name, value in meta.items())
    return Summary(clock, "!" if is_error else "·", title, "", latency, detail[:detail_length], is_error)


def _text(data: bytes | memoryview, length: int | None) -> str:
    return bytes(data[:length]).decode(errors="replace")
