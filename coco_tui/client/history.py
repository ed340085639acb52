"""Converts stored call records to calls, outcomes and JSON."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from coco_tui.client.calls import Call, Outcome
from coco_tui.client.failures import Failure, Step
from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import JsonObject, dumps, loads
from coco_tui.util.text import milliseconds, sanitize

# A run of a file has no use for the database, whose modules take a tenth of its start-up.
if TYPE_CHECKING:
    from coco_tui.store.calls import CallRecord, CallStore, StoredCall
    from coco_tui.store.store import Store


def call_of(record: "CallRecord") -> Call:
    return Call(record.method, record.name, loads(record.arguments), sends_null=bool(record.sends_null))


def unmasked_call(store: "Store", call_id: int, call: Call) -> Call:
    """Return a recorded call with its secrets restored. This may block on the keyring."""
    from coco_tui.store.call_secrets import reveal_call

    name, arguments = reveal_call(store, call_id, call.name or "", call.arguments)
    return call._replace(name=name, arguments=arguments)


def masked_record(record: "CallRecord") -> "CallRecord":
    """Mask a record for output, since Coco 0.1 stored the secrets inside calls unmasked."""
    if record.is_masked:
        return record
    redactor = Masker().strict
    name, arguments = redactor.call(record.name, loads(record.arguments))
    reply, failure = redactor.json(record.reply), redactor.text(record.failure)
    return record._replace(name=name, arguments=dumps(arguments), reply=reply, failure=failure)


def outcome_of(record: "CallRecord") -> Outcome:
    reply = loads(record.reply) if record.reply else None
    failure = None
    if record.failure:
        headline, _, evidence = record.failure.partition("\n")
        step, _, message = headline.partition(": ")
        failure = Failure(Step(step), message, evidence=evidence)
    is_masked = MASK.encode() in record.reply
    output = loads(record.output) if record.output else {}
    return Outcome(call_of(record), record.elapsed, reply, record.reply, failure, is_masked, output)


def recorded_id(calls: "CallStore", server_id: int, outcome: Outcome) -> int | None:
    """Return the id under which an outcome was stored. Its duration, to the nanosecond, tells it apart."""
    for summary in map(calls.summary, calls.ids(server_id)):
        if summary and (summary.method, summary.elapsed) == (outcome.call.method, outcome.elapsed):
            return summary.id
    return None


def to_json(stored: "StoredCall") -> JsonObject:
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
        **(outcome.answer or {"error": {"message": record.failure or outcome.problem}}),
        "elapsedMs": milliseconds(record.elapsed),
        **({"output": outcome.output} if outcome.output else {}),
    }


def entries(
    calls: "CallStore", ids: Iterable[int], secrets_from: "Store | None" = None
) -> Iterator[JsonObject]:
    """Yield the calls as JSON one at a time, leaving out any that were deleted meanwhile."""
    for stored in calls.each(ids):
        record = stored.record
        if secrets_from:
            call = unmasked_call(secrets_from, stored.id, call_of(record))
            record = record._replace(name=call.name or "", arguments=dumps(call.arguments))
        else:
            record = masked_record(record)
        yield to_json(stored if record is stored.record else stored._replace(record=record))


def json_lines(
    calls: "CallStore", ids: Iterable[int], secrets_from: "Store | None" = None
) -> Iterator[bytes]:
    return (sanitize(dumps(entry)).encode() + b"\n" for entry in entries(calls, ids, secrets_from))
