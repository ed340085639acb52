"""Recorded calls as the client knows them, and as JSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime

from coco_tui.auth.masking import MASK
from coco_tui.client.calls import Call, Outcome, Status
from coco_tui.client.failures import Failure, Step
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import JsonObject, as_object, dumps, loads
from coco_tui.store.calls import CallRecord, Calls, StoredCall, UnknownCall
from coco_tui.text import inert, milliseconds


def call_of(record: CallRecord) -> Call:
    return Call(record.method, record.name, loads(record.arguments))


def outcome_of(record: CallRecord) -> Outcome:
    reply = loads(record.reply) if record.reply else None
    failure = None
    if record.failure:
        headline, _, evidence = record.failure.partition("\n")
        step, _, message = headline.partition(": ")
        failure = Failure(Step(step), message, evidence=evidence)
    is_masked = MASK.encode() in record.reply
    return Outcome(call_of(record), record.elapsed, reply, record.reply, failure, is_masked)


def refuse_masked(call: Call) -> None:
    """Comes before any recorded call is sent again."""
    if MASK in dumps(call.params):
        raise CocoError(
            f"this call held a secret, which was stored as {MASK}, so it is not sent",
            "Put the value in its place; in a collection, write ${VARIABLE}.",
        )


def answer_of(outcome: Outcome) -> JsonObject | None:
    """`{"result": …}` or `{"error": …}`, where the server answered."""
    if outcome.reply is None:
        return None
    member = "error" if outcome.status is Status.RPC_ERROR else "result"
    return {member: as_object(outcome.reply).get(member)}


def to_json(stored: StoredCall) -> JsonObject:
    record, outcome = stored.record, outcome_of(stored.record)
    at = datetime.fromtimestamp(record.at, UTC).isoformat(timespec="milliseconds")
    return {
        "id": stored.id,
        "server": stored.server_name,
        "at": at.replace("+00:00", "Z"),
        "method": record.method,
        "name": record.name,
        "arguments": outcome.call.arguments,
        "status": record.status,
        **(answer_of(outcome) or {"error": {"message": record.failure or outcome.problem}}),
        "elapsedMs": milliseconds(record.elapsed),
    }


def entries(calls: Calls, ids: Iterable[int]) -> Iterator[JsonObject]:
    """One call is in memory at a time. Those deleted meanwhile are left out."""
    for call_id in ids:
        with suppress(UnknownCall):
            yield to_json(calls.get(call_id))


def json_lines(calls: Calls, ids: Iterable[int]) -> Iterator[bytes]:
    return (inert(dumps(entry)).encode() + b"\n" for entry in entries(calls, ids))
