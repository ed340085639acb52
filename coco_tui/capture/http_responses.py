"""Checks the status and the content type with which a Streamable HTTP server takes each message."""

from typing import Any, NamedTuple

from msgspec import UNSET

from coco_tui.protocol import frames
from coco_tui.rules.findings import Fault
from coco_tui.wire.entries import Entry
from coco_tui.wire.records import parse

_MAX_REMEMBERED = 10_000
_JSON, _EVENT_STREAM = "application/json", "text/event-stream"
# A client repeats the POST after these.
_REPEATED = ("301", "302", "307", "308", "401", "403")
_ERROR_STATUSES = {frames.METHOD_NOT_FOUND: "404", **dict.fromkeys(frames.MODERN_CODES, "400")}


class _Posted(NamedTuple):
    # A request if the POST holds one, or else its notification or reply.
    message: Any
    # In a log without exchange ids: how many POSTs are under way, and whether any of them overlapped.
    under_way: int = 1
    has_overlapped: bool = False


class HttpResponses:
    """Pairs `http` events with the messages that they carried, wherever a log leaves no doubt."""

    def __init__(self) -> None:
        self._posted: dict[str, _Posted] = {}
        # By the line of a request that was answered with JSON: the status.
        self._statuses: dict[int, str] = {}

    def note_message(self, entry: Entry) -> None:
        if len(self._posted) > _MAX_REMEMBERED:
            self._posted.clear()
        posted = self._posted.get(entry.meta.exchange_id)
        if posted is None:
            posted = _Posted(entry)
        elif entry.batch_position <= 1:
            posted = _Posted(entry, posted.under_way + 1, has_overlapped=True)
        elif _is_request(entry):
            posted = posted._replace(message=entry)
        self._posted[entry.meta.exchange_id] = posted

    def exchange_fault(self, entry: Entry, line: bytes) -> Fault | None:
        """Check an `http` event."""
        meta, exchange = parse(line).meta, entry.meta.exchange_id
        status, verb = meta.get("status", ""), meta.get("method")
        kind = meta.get("response.content-type", "").partition(";")[0].strip().lower()
        # Signing in shares the log.
        if _EVENT_STREAM not in meta.get("request.accept", ""):
            return None
        if verb == "GET" and status.startswith("2") and kind != _EVENT_STREAM:
            answer = f"{status} {kind}".rstrip()
            return Fault("get-status", f"GET got {answer}, neither an event stream nor 405")
        if verb != "POST" or (status in _REPEATED and not exchange):
            return None
        posted = self._posted.pop(exchange, None)
        if posted and posted.under_way > 1:
            self._posted[exchange] = posted._replace(under_way=posted.under_way - 1)
        if posted is None or posted.has_overlapped:
            return None
        return self._post_fault(posted.message, status, kind)

    def _post_fault(self, message: Any, status: str, kind: str) -> Fault | None:
        name = message.frame.method or "a reply"
        if not _is_request(message):
            if status.startswith("2") and status != "202":
                return Fault("notification-status", f"{name} was accepted with HTTP {status}, not 202")
        elif kind == _JSON:
            if len(self._statuses) > _MAX_REMEMBERED:
                self._statuses.clear()
            self._statuses[message.number] = status
        elif status.startswith("2") and kind != _EVENT_STREAM:
            fact = f"{name} got HTTP {status} with {kind or 'no content type'}, not JSON or an event stream"
            return Fault("reply-content-type", fact)
        return None

    def error_fault(self, request: Entry, code: int) -> Fault | None:
        """Check the status that came with a JSON-RPC error."""
        status, expected = self._statuses.pop(request.number, ""), _ERROR_STATUSES.get(code)
        if status and expected and status != expected:
            return Fault("error-status", f"the error {code} came with HTTP {status}, not {expected}")
        return None


def _is_request(entry: Any) -> bool:
    return bool(entry.frame.method) and entry.frame.id is not UNSET
