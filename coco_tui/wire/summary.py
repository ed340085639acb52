"""A log record in one line's worth of words."""

import re
from typing import NamedTuple

from coco_tui.jsonvalue import as_text
from coco_tui.text import format_duration
from coco_tui.wire.records import Kind, Record, members, value_of

_ARROWS = {"c2s": "→", "s2c": "←"}
_EVENT_TITLES = {"invalid_json": "noise"}
_IS_ERROR = re.compile(rb'"isError"\s*:\s*true')


class Summary(NamedTuple):
    """The texts are the server's, and not yet safe to print."""

    clock: str
    arrow: str
    title: str
    id: str
    latency: str
    detail: str
    is_error: bool


def summarize(record: Record, request: Record | None = None, detail_length: int | None = None) -> Summary:
    """`request` is what the record answers, if that is known."""
    time = record.time
    clock = time.strftime("%H:%M:%S.%f")[:-3] if time else ""
    if record.kind is Kind.DAMAGED:
        return Summary(clock, "✕", "damaged line", "", "", _text(record.line, detail_length), True)
    if record.kind is Kind.EVENT:
        return _summarize_event(record, clock, detail_length)
    title, payload, is_error = record.method, record.payload, False
    if record.kind is Kind.REQUEST and record.method in ("tools/call", "prompts/get"):
        params = members(payload)
        title = f"{title} {as_text(value_of(params.get('name')))}"
        payload = params.get("arguments", b"")
    elif record.is_reply:
        is_error = record.kind is Kind.ERROR or is_tool_error(record)
        title = "error" if record.kind is Kind.ERROR else "result isError" if is_error else "result"
    elif record.kind is Kind.OTHER:
        title = "batch" if bytes(memoryview(record.frame)[:1]) == b"[" else "not a message"
    asked = request.time if request and record.is_reply else None
    latency = format_duration(max((time - asked).total_seconds(), 0)) if time and asked else ""
    request_id = f"#{_text(record.id, 40)}" if record.id else ""
    arrow = _ARROWS.get(record.direction, "?")
    return Summary(
        clock, arrow, title, request_id, latency, _text(memoryview(payload), detail_length), is_error
    )


def is_tool_error(record: Record) -> bool:
    payload = memoryview(record.payload)
    return bool(_IS_ERROR.search(payload)) and bytes(members(record.payload).get("isError", b"")) == b"true"


def _summarize_event(record: Record, clock: str, detail_length: int | None) -> Summary:
    meta = record.meta
    title, latency = _EVENT_TITLES.get(record.event, record.event), ""
    is_error = record.event in ("invalid_json", "warning")
    if record.event == "http":
        status = meta.get("status", "failed")
        title, latency = f"HTTP {meta.get('method', '')} {status}", f"{meta.get('elapsed_ms', '?')} ms"
        detail = " ".join(
            filter(None, (meta.get("url"), meta.get("response.content-type"), meta.get("error")))
        )
        is_error = not status.startswith(("2", "3")) and status != "405"
    else:
        detail = meta.get("text") or "  ".join(f"{name}: {value}" for name, value in meta.items())
    return Summary(clock, "!" if is_error else "·", title, "", latency, detail[:detail_length], is_error)


def _text(data: bytes | memoryview, length: int | None) -> str:
    return bytes(data[:length]).decode(errors="replace")
