"""Converts calls from the history into saved calls, with variables in place of their secrets."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from coco_tui.client import history
from coco_tui.client.comparison import without_envelope
from coco_tui.client.secret_variables import VariableNames, masks_to_variables, secret_at
from coco_tui.collections.expectations import kind_of
from coco_tui.collections.servers import portable, server_without_secrets
from coco_tui.collections.variables import literal, variables_in
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import Collection, SavedCall, numbered
from coco_tui.util.json_paths import parse_loose_path
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, map_strings

if TYPE_CHECKING:
    from coco_tui.secrets.masking import Redactor
    from coco_tui.store.store import Store


def add_recorded(
    store: "Store",
    collection: str,
    call_id: int,
    name: str = "",
    *,
    keep_result: bool = True,
    ignore: Sequence[str] = (),
) -> SavedCall:
    """Add a call from the history, by default under its tool's name. May wait for the keyring."""
    for path in ignore:
        parse_loose_path(path)
    stored = store.calls.get(call_id)
    record, outcome = stored.record, history.outcome_of(stored.record)
    answer = outcome.answer if keep_result else None
    taken = set(store.collections.call_names(collection))
    earlier = store.collections.get(collection).calls if taken else []
    spec = store.servers.reveal(store.servers.get(stored.server_id))
    plain = portable(spec)
    others = [call.server for call in earlier if call.server_id != stored.server_id and call.server != plain]
    saved = SavedCall(
        name or next(each for each in numbered(record.name) if each not in taken),
        record.method,
        literal(record.name),
        literal(outcome.call.arguments),
        portable(spec, variables_in([others, [_request(call) for call in earlier]])),
        answer and without_envelope(answer),
        ignore,
        stored.server_id,
        call_id,
    )
    names = names_of([*earlier, saved])
    _recall_secrets(store, earlier, names)
    saved = without_call_secrets(saved, Masker().strict, names, _real_request(store, call_id))
    store.collections.add(collection, saved)
    return saved


def without_secrets(collection: Collection) -> Collection:
    """Return the collection with a variable such as `${PASSWORD}` for each secret, and its results masked."""
    redactor, names = Masker().strict, names_of(collection.calls)
    servers = {dumps(call.server): call.server for call in collection.calls}
    hidden = {key: server_without_secrets(server, names) for key, server in servers.items()}
    calls = [call._replace(server=hidden[dumps(call.server)]) for call in collection.calls]
    return collection._replace(
        calls=[without_call_secrets(call, redactor, names, _request(call)) for call in calls]
    )


def import_collection(store: "Store", collection: Collection, *, replace: bool) -> list[str]:
    """Save a collection without its secrets. Gives the variables that now stand for them."""
    hidden = without_secrets(collection)
    store.collections.put(hidden, replace=replace)
    known = names_of(collection.calls).secrets
    return [name for name in names_of(hidden.calls).secrets if name not in known]


def _request(saved: SavedCall) -> JsonObject:
    return {"uri": saved.target, "arguments": saved.arguments}


def _real_request(store: "Store", call_id: int) -> Json:
    call = history.unmasked_call(store, call_id, history.call_of(store.calls.get(call_id).record))
    return literal({"uri": call.name, "arguments": call.arguments})


def names_of(calls: Sequence[SavedCall]) -> VariableNames:
    """Return the variables that these calls use or capture, which no secret may be named after."""
    used = variables_in([[call.server, _request(call), call.answers, call.expect] for call in calls])
    return VariableNames([*used, *(name for call in calls for name in call.capture)])


def _recall_secrets(store: "Store", calls: Sequence[SavedCall], names: VariableNames) -> None:
    """Note what the variables of these calls stood for, as far as the history still has them."""
    from coco_tui.store.calls import UnknownCall

    for call in calls:
        if call.call_id and any(names.secrets[name] is None for name in variables_in(_request(call))):
            with suppress(UnknownCall):
                real = _strings(_real_request(store, call.call_id))
                for text, real_text in zip(_strings(_request(call)), real, strict=True):
                    for place, name in enumerate(variables_in(text)):
                        names.secrets[name] = secret_at(real_text, place)


def _strings(value: Json) -> list[str]:
    if isinstance(value, dict | list):
        return [
            text for each in (value.values() if isinstance(value, dict) else value) for text in _strings(each)
        ]
    return [value] if isinstance(value, str) else []


def without_call_secrets(
    saved: SavedCall, redactor: "Redactor", names: VariableNames, real: Json
) -> SavedCall:
    """Put a variable in place of each of the call's secrets. `real` is its request before masking."""
    target, arguments = redactor.call(saved.target, saved.arguments)
    named = _with_variables(_request(saved), {"uri": target, "arguments": arguments}, names, real)

    def hidden(value: Json) -> Json:
        masked = redactor.value(value)
        return value if masked is value else _with_variables(value, masked, names, value)

    # A mask in an expectation matches anything, but one in an answer would be sent.
    answers = _with_variables(saved.answers, redactor.value(saved.answers), names, saved.answers)

    def hidden_expectation(entry: JsonObject) -> JsonObject:
        """Hide the expected value if the last name in the path shows it to be a secret."""
        if (test := kind_of(entry)) not in ("equals", "contains"):
            return entry
        member = "".join(re.findall(r"[A-Za-z_][\w-]*", entry["path"])[-1:])
        return entry | {test: hidden({member: entry[test]})[member]}

    return saved._replace(
        name=redactor.text(saved.name),
        target=named["uri"],
        arguments=named["arguments"],
        expected=redactor.value(saved.expected),
        answers=answers,
        expect=list(map(hidden_expectation, saved.expect)) or saved.expect,
    )


def _with_variables(written: Json, masked: Json, names: VariableNames, real: Json) -> Json:
    """Put a variable in place of each mask, and keep the variables that were written."""
    originals = iter(_strings(written))

    def keeping_variables(text: str) -> str:
        original = next(originals)
        return text if variables_in(text) == variables_in(original) else original

    kept = map_strings(masked, keeping_variables)
    return masks_to_variables(kept, lambda variable: f"${{{variable}}}", names, real)
