"""Holds a server's reply, and works out which request an unparsable one answers."""

from dataclasses import dataclass

from coco_tui.client.failures import Failure, RpcFailure, Step, is_error_reply
from coco_tui.util import limits
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import clip

_ID_FIRST = lazy_pattern(
    rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\s*,(?!\s*"method")'
)
_ID_LAST = lazy_pattern(rb'"id"\s*:\s*(\d{1,18})\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*\Z')
_REPLY_START = lazy_pattern(rb'\s*\{[^{]*"(?:result|error)"')
_CALL_START = lazy_pattern(rb'\s*\{[^{]*"method"\s*:')
_MESSAGE_START = lazy_pattern(rb'\{\s*"(?:jsonrpc|id|result|error)"')
_HEAD, _TAIL = 2000, 80


@dataclass(slots=True, eq=False, repr=False)
class Reply:
    """A server's reply, parsed and raw, with the times of the request and of its arrival."""

    message: JsonObject
    raw: bytes
    # The log's own times, in nanoseconds. Arrival precedes parsing, so they measure the server and not Coco.
    arrived: int = 0
    sent: int = 0

    @property
    def elapsed(self) -> float:
        """The round trip in seconds, to the microsecond, exactly as the log gives it."""
        return max(self.arrived // 1000 - self.sent // 1000, 0) / 1e6

    def result_of(self, method: str) -> JsonObject:
        if is_error_reply(self.message):
            raise RpcFailure(method, self.message["error"])
        result = self.message["result"]
        if not isinstance(result, dict):
            raise Failure(
                Step.REPLY, f"the result of {method} is not an object", evidence=clip(dumps(result), 200)
            )
        return result


def answered_id(text: bytes) -> int | None:
    """Return the id of an unparsable reply, if it is the first or last member."""
    found = _REPLY_START.match(text) and (_ID_FIRST.match(text) or _ID_LAST.search(text[-_TAIL:]))
    return int(found[1]) if found else None


def is_broken_reply(text: bytes) -> bool:
    """Return whether unparsable text was meant as a reply, rather than being a stray print."""
    ends = _head_and_tail(text).lstrip()
    is_call = not _REPLY_START.match(ends) and (b'"method"' in ends or b'"params"' in ends)
    return ends.startswith(b"{") and b'"jsonrpc"' in ends and not is_call


class GarbledReplyFinder:
    """Finds a reply in noise: one that follows a print, spans several lines, or is a Python dict."""

    def __init__(self) -> None:
        self._text = b""

    def answered_id(self, line: bytes) -> int | None:
        line = _head_and_tail(line).replace(b"'", b'"')
        self._text = line if line.startswith(b"{") else _head_and_tail(self._text + line)
        for text in (self._text, *(line[start.start() :] for start in _MESSAGE_START.finditer(line))):
            if (found := answered_id(text)) is not None and b'"jsonrpc"' in text:
                self._text = b""
                return found
        return None


def _head_and_tail(text: bytes) -> bytes:
    return text if len(text) <= _HEAD + _TAIL else text[:_HEAD] + text[-_TAIL:]


def may_be_reply(beginning: bytes) -> bool:
    return not _CALL_START.match(beginning)


def unreadable_failure(text: bytes, reason: str) -> Failure:
    evidence = clip(text[:2000].decode(errors="backslashreplace"), 400)
    return Failure(Step.REPLY, f"the reply cannot be read: {reason}", "The log holds all of it.", evidence)


def oversized_failure() -> Failure:
    return Failure(
        Step.LIMIT,
        f"the server sent a message above {limits.MESSAGE_BYTES // 2**20} MiB, which Coco does not read",
        "Ask it for less at a time.",
    )


def out_of_memory_failure() -> Failure:
    return Failure(
        Step.LIMIT, "there is not enough memory for the server's message", "Ask it for less at a time."
    )
