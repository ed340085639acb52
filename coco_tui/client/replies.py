"""A server's reply, and what can be told of one that cannot be parsed."""

import re
from dataclasses import dataclass

from coco_tui import limits
from coco_tui.client.failures import Failure, RpcFailure, Step, is_error_reply
from coco_tui.jsonvalue import JsonObject, dumps
from coco_tui.text import clip

_ID_FIRST = re.compile(rb'\s*\{\s*(?:"jsonrpc"\s*:\s*"2.0"\s*,\s*)?"id"\s*:\s*(\d{1,18})\s*,(?!\s*"method")')
_ID_LAST = re.compile(rb'"id"\s*:\s*(\d{1,18})\s*(?:,\s*"jsonrpc"\s*:\s*"2.0"\s*)?\}\s*\Z')
_REPLY_START = re.compile(rb'\s*\{[^{]*"(?:result|error)"')
_CALL_START = re.compile(rb'\s*\{[^{]*"method"\s*:')


@dataclass(slots=True)
class Reply:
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
    """The id of an unreadable reply, where it stands at either end."""
    found = _REPLY_START.match(text) and (_ID_FIRST.match(text) or _ID_LAST.search(text[-80:]))
    return int(found[1]) if found else None


def may_be_reply(beginning: bytes) -> bool:
    return not _CALL_START.match(beginning)


def unreadable(text: bytes, reason: str) -> Failure:
    evidence = clip(text[:2000].decode(errors="backslashreplace"), 400)
    return Failure(Step.REPLY, f"the reply cannot be read: {reason}", "The log holds all of it.", evidence)


def oversized() -> Failure:
    return Failure(
        Step.LIMIT,
        f"the server sent a message above {limits.MESSAGE_BYTES // 2**20} MiB, which Coco does not read",
        "Ask it for less at a time.",
    )


def out_of_memory() -> Failure:
    return Failure(
        Step.LIMIT, "there is not enough memory for the server's message", "Ask it for less at a time."
    )
