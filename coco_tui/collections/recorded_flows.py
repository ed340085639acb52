"""Makes a test of recorded calls, in which each call takes its values from the results before it."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.client import history
from coco_tui.client.calls import READ_RESOURCE, Call
from coco_tui.client.comparison import without_envelope
from coco_tui.client.given_answers import answers_in
from coco_tui.collections.editing import add_expectation, expect_value, origins_in
from coco_tui.collections.expectations import document_of, member_of
from coco_tui.collections.links import Origin, Origins, scalars_of, spelling, with_placeholders
from coco_tui.collections.saved_calls import names_of, without_call_secrets
from coco_tui.collections.servers import portable
from coco_tui.collections.variables import literal, variables_in
from coco_tui.collections.variation import any_item, ignoring, is_in_list
from coco_tui.errors import CocoError
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import Collection, SavedCall, numbered
from coco_tui.util.jsonvalue import JsonObject, JsonPath, format_path

if TYPE_CHECKING:
    from coco_tui.store.store import Store

_MOST_ECHOES = 5


class RecordedCall(NamedTuple):
    """A call from the history or a capture."""

    call: Call
    # `{"result": …}` or `{"error": …}`, or None if none came.
    answer: JsonObject | None
    server: JsonObject
    # What the server's questions were answered with, as a collection's `answers`.
    answers: JsonObject | None = None
    # The places in the result whose values the user expects.
    expected_at: Sequence[JsonPath] = ()
    # The call with its secrets, which shows where two of them are the same.
    unmasked: Call | None = None
    server_id: int | None = None
    call_id: int | None = None


def flow_from_history(store: "Store", name: str, chosen: Mapping[int, Sequence[JsonPath]]) -> Collection:
    """Make a test of these calls, each with the places to expect, oldest first. May wait for the keyring."""
    recorded, servers = [], dict[int, JsonObject]()
    for stored in sorted(map(store.calls.get, chosen), key=lambda each: each.record.at):
        if stored.server_id not in servers:
            spec = store.servers.reveal(store.servers.get(stored.server_id))
            servers[stored.server_id] = portable(spec, variables_in(list(servers.values())))
        outcome = history.outcome_of(stored.record)
        recorded.append(
            RecordedCall(
                outcome.call,
                outcome.answer,
                servers[stored.server_id],
                answers_in(outcome.output),
                chosen[stored.id],
                history.unmasked_call(store, stored.id, outcome.call),
                stored.server_id,
                stored.id,
            )
        )
    return make_flow(name, recorded)


def make_flow(name: str, recorded: Sequence[RecordedCall]) -> Collection:
    """Link the calls, keep their results to compare with, and put a variable in place of each secret."""
    if not recorded:
        raise CocoError("there is no call, read or prompt to make a test of")
    calls = _linked(recorded)
    names, redactor, captured = names_of(calls), Masker().strict, dict[str, Origin]()
    for index, each in enumerate(recorded):
        own = origins_in([calls[index]])
        saved = _expecting_echoes(calls[index], captured, own)
        for location in each.expected_at:
            saved = expect_value(saved, captured, location, saved.expected, redactor)[0]
        real = each.unmasked or each.call
        request = literal({"uri": real.name, "arguments": real.arguments})
        calls[index] = without_call_secrets(saved, redactor, names, request)
        captured |= own
    return Collection(name, calls)


def _linked(recorded: Sequence[RecordedCall]) -> list[SavedCall]:
    origins, calls = Origins(), list[SavedCall]()
    labels = {each.call.name: numbered(each.call.name or "") for each in recorded}
    for index, each in enumerate(recorded):
        target = each.call.name or ""
        is_read = each.call.method == READ_RESOURCE
        calls.append(
            SavedCall(
                next(labels[target]),
                each.call.method,
                origins.linked(target, target, "uri") if is_read else literal(target),
                origins.linked(each.call.arguments, target),
                each.server,
                each.answer and without_envelope(each.answer),
                server_id=each.server_id,
                call_id=each.call_id,
                answers=origins.linked(each.answers, target),
            )
        )
        if each.answer and "result" in each.answer:
            origins.add_result(index, target, each.answer["result"])
    for origin, variable in origins.names.items():
        saved = calls[origin.index]
        calls[origin.index] = saved._replace(capture=saved.capture | {variable: origin.capture})
    return calls


def _expecting_echoes(saved: SavedCall, earlier: dict[str, Origin], own: dict[str, Origin]) -> SavedCall:
    """Where a result repeats a captured value, expect that run's value there instead of the recorded one."""
    if not saved.expected or not (earlier or own):
        return saved
    document = document_of(saved.expected)
    varying = [origin.location for origin in own.values()]
    echoes: dict[str, JsonObject] = {}
    scalars = list(scalars_of(document))
    # A long flow has captured many values, and a result repeats few of them.
    whole = "\n".join(spelling(value) for _, value in scalars)
    earlier = {variable: origin for variable, origin in earlier.items() if origin.text in whole}
    for location, value in scalars:
        name = member_of(location)
        if location in varying or with_placeholders(value, name, earlier | own) == literal(value):
            continue
        varying.append(location)
        written = with_placeholders(value, name, earlier)
        if written != literal(value) and with_placeholders(value, name, own) == literal(value):
            # Its place in a list may differ next time.
            path, test = (
                (any_item(location), "contains")
                if is_in_list(location)
                else (format_path(location), "equals")
            )
            echoes.setdefault(f"{name} {written}", {"path": literal(path), test: written})
    for expectation in list(echoes.values())[:_MOST_ECHOES]:
        saved = add_expectation(saved, expectation)
    return ignoring(saved, map(format_path, varying))
