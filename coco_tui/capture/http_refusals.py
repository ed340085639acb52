"""Finds the messages in a log that failed at the HTTP level, and whether a retry succeeded."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from coco_tui.protocol.frames import HANDSHAKE_METHODS
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.wire.entries import Entry
from coco_tui.wire.records import parse

# Most exchanges succeed, and this spares parsing their events.
_MAY_BE_REFUSAL = lazy_pattern(rb'"status": *"?[45]|"error":')
_MAX_REMEMBERED = 10_000
# JSON-RPC errors travel with these statuses, so with a reply they are an ordinary answer.
_CARRY_REPLIES = ("400", "404")


@dataclass
class _FailedExchange:
    # The message's method, or "" for an exchange without a message.
    method: str
    status: str
    fact: str


class HttpRefusals:
    """Collects HTTP errors by log line, for the log checker."""

    def __init__(self) -> None:
        # By exchange: the line and the method of the client's message.
        self._sent: dict[str, tuple[int, str]] = {}
        # By line.
        self.found: dict[int, _FailedExchange] = {}
        # By method: the line of its last request that got a result.
        self._last_succeeded: dict[str, int] = {}

    def note_message(self, entry: Entry, method: str) -> None:
        if len(self._sent) > _MAX_REMEMBERED:
            self._sent.clear()
        self._sent[entry.meta.exchange_id] = entry.number, method

    def note_exchange(self, entry: Entry, line: bytes) -> str:
        """Take an `http` event, and return the method of the message that it refused, if any.

        In a log without exchange ids, a POST carries the client's latest message.
        """
        exchange = entry.meta.exchange_id
        sent = self._sent.pop(exchange, None) if exchange or b'"POST"' in line else None
        if not _MAY_BE_REFUSAL.search(line):
            return ""
        meta = parse(line).meta
        verb, url, status = (str(meta.get(name, "")) for name in ("method", "url", "status"))
        if status[:1] in ("4", "5"):
            ending = f"was refused with HTTP {status} {_status_phrases().get(status, '')}".rstrip()
        elif "error" in meta:
            ending = f"did not reach the server: {meta['error']}"
        else:
            return ""
        if sent:
            self.found[sent[0]] = _FailedExchange(sent[1], status, f"{sent[1]} {ending}")
        # A server need not offer a stream, the end of a session or any metadata.
        elif verb != "DELETE" and status != "405" and "/.well-known/" not in url:
            self.found[entry.number] = _FailedExchange("", status, f"{verb} {url} {ending}")
        return sent[1] if sent else ""

    def note_reply(self, request: Entry, method: str, is_error: bool) -> None:
        refusal = self.found.get(request.number)
        if not is_error:
            self._last_succeeded[method] = request.number
        if refusal and (not is_error or refusal.status in _CARRY_REPLIES):
            del self.found[request.number]

    def findings(self) -> Iterator[tuple[int, str, str]]:
        """Yield the line, the rule and the fact of each refusal."""
        last_of_all = max(self._last_succeeded.values(), default=-1)
        for number, refusal in self.found.items():
            is_request = refusal.method and not refusal.method.startswith("notifications/")
            needs_retry = is_request and refusal.method not in HANDSHAKE_METHODS
            later = self._last_succeeded.get(refusal.method, -1) if needs_retry else last_of_all
            # Signing in, renewing a session and finding the era all begin with a 4xx.
            if later > number and refusal.status.startswith("4"):
                yield number, "http-retried", f"{refusal.fact}, and a later request was served"
            else:
                yield number, "http-refused", refusal.fact


@cache
def _status_phrases() -> dict[str, str]:
    from http import HTTPStatus

    return {str(status.value): status.phrase for status in HTTPStatus}
