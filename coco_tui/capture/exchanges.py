"""Reads a log as requests paired with replies, and turns recorded requests into calls."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec import UNSET

from coco_tui.capture.pages import join_pages, next_cursor
from coco_tui.client.calls import OPERATIONS, READ_RESOURCE, Call
from coco_tui.protocol.frames import META_PREFIX
from coco_tui.protocol.primitives import listed_by
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.wire.entries import Message
from coco_tui.wire.logfile import LogFile
from coco_tui.wire.pairing import ReplyMatcher
from coco_tui.wire.records import NULL, Record, RecordKind, value_of


@dataclass(slots=True)
class Exchange:
    """A request or notification on line `number`. Its payloads are parsed only when asked for."""

    number: int
    direction: str
    session: str
    message: Message
    transport: str = ""
    # The HTTP request that carried it, or whose response did.
    http_exchange: str = ""
    answer: Message | None = None
    # The replies to the requests for a listing's further pages, once `with_pages_joined` has found them.
    later_pages: list[JsonObject] | None = None

    @property
    def method(self) -> str:
        return self.message.method

    @property
    def is_request(self) -> bool:
        return self.message.id is not UNSET

    @property
    def params(self) -> Json:
        return value_of(self.message.params)

    @property
    def reply(self) -> JsonObject | None:
        """The reply's `result` or `error`, under that name."""
        if self.answer is None:
            return None
        if self.answer.error and self.answer.error != NULL:
            return {"error": value_of(self.answer.error)}
        reply = {"result": value_of(self.answer.result)}
        return join_pages(self.method, [reply, *self.later_pages]) if self.later_pages else reply

    @property
    def result(self) -> JsonObject:
        return as_object(as_object(self.reply).get("result"))


def exchanges(log: LogFile) -> Iterator[Exchange]:
    """Yield each exchange when it begins, and each request again when its `answer` arrives."""
    pairer = ReplyMatcher()
    for lines, first in log:
        for entry in pairer.read(lines, first):
            if entry.frame and entry.frame.method:
                origin = entry.meta
                entry.note = Exchange(
                    entry.number,
                    entry.dir,
                    origin.session_id,
                    entry.frame,
                    entry.transport,
                    origin.exchange_id,
                )
                yield entry.note
            elif entry.paired_request:
                exchange: Exchange = entry.paired_request.note
                exchange.answer, exchange.session = entry.frame, exchange.session or entry.meta.session_id
                yield exchange


def all_exchanges(log: LogFile) -> list[Exchange]:
    return [exchange for exchange in exchanges(log) if exchange.answer is None]


def with_pages_joined(found: list[Exchange]) -> list[Exchange]:
    """Return the exchanges, with each listing's later pages made part of its first."""
    awaited: dict[tuple[str, str, str], Exchange] = {}
    kept = []
    for exchange in found:
        if listed_by(exchange.method) and (reply := exchange.reply):
            cursor = as_text(as_object(exchange.params).get("cursor"))
            first = awaited.pop((exchange.session, exchange.method, cursor), exchange)
            if cursor := next_cursor(reply):
                awaited[exchange.session, exchange.method, cursor] = first
            if first is not exchange:
                first.later_pages = first.later_pages or []
                first.later_pages.append(reply)
                continue
        kept.append(exchange)
    return kept


def call_of(record: Record) -> Call | None:
    """Return the call that a client's request makes, or None for any other record."""
    if record.kind is not RecordKind.REQUEST or record.direction != "c2s":
        return None
    return as_call(record.method, value_of(record.payload))


def as_call(method: str, params: Json) -> Call:
    fields = as_object(params)
    name = fields.get("uri" if method == READ_RESOURCE else "name")
    if method in OPERATIONS and isinstance(name, str):
        sends_null = fields.get("arguments", {}) is None
        return Call(method, name, fields.get("arguments"), as_task="task" in fields, sends_null=sends_null)
    return Call(method, arguments=without_connection_meta(params))


def without_connection_meta(body: Json) -> Json:
    """Return params or a result without the `_meta` fields that belong to one connection."""
    if not isinstance(body, dict) or not isinstance(body.get("_meta"), dict):
        return body
    rest = dict(body)
    meta = {
        name: value
        for name, value in rest.pop("_meta").items()
        if name != "progressToken" and not name.startswith(META_PREFIX)
    }
    return {**rest, "_meta": meta} if meta else rest
