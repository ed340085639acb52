"""Makes saved calls out of recorded ones, and calls to send out of saved ones."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING

from coco_tui.client import history
from coco_tui.client.calls import Call
from coco_tui.client.comparison import without_envelope
from coco_tui.collections.servers import expand, literal, portable
from coco_tui.config.secret_variables import masks_to_variables
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import SavedCall
from coco_tui.util.json_paths import parse_path

if TYPE_CHECKING:
    from coco_tui.store.store import Store


def numbered(name: str) -> Iterator[str]:
    """Yield the names that an unnamed call may take: `add`, `add 2`, `add 3` and so on."""
    return (name if number == 1 else f"{name} {number}" for number in count(1))


def add_recorded(
    store: "Store",
    collection: str,
    call_id: int,
    name: str = "",
    *,
    keep_result: bool = True,
    ignore: Sequence[str] = (),
) -> SavedCall:
    """Unnamed, it takes its tool's name, numbered if that is taken. May wait for the keyring."""
    for path in ignore:
        parse_path(path)
    stored = store.calls.get(call_id)
    record, outcome = stored.record, history.outcome_of(stored.record)
    answer = history.answer_of(outcome) if keep_result else None
    taken = set(store.collections.call_names(collection))
    saved = SavedCall(
        name or next(each for each in numbered(record.name) if each not in taken),
        record.method,
        literal(record.name),
        literal(outcome.call.arguments),
        portable(store.servers.reveal(store.servers.get(stored.server_id))),
        answer and without_envelope(answer),
        ignore,
        stored.server_id,
    )
    saved = without_call_secrets(saved)
    store.collections.add(collection, saved)
    return saved


def without_call_secrets(saved: SavedCall) -> SavedCall:
    """The call with a variable such as `${PASSWORD}` for each secret that it sends, and its result masked."""
    redactor = Masker().strict
    target, arguments = redactor.call(saved.target, saved.arguments)
    named = masks_to_variables({"uri": target, "arguments": arguments}, lambda variable: f"${{{variable}}}")
    return saved._replace(
        name=redactor.text(saved.name),
        target=named["uri"],
        arguments=named["arguments"],
        expected=redactor.value(saved.expected),
    )


def call_of(saved: SavedCall) -> Call:
    """Raises a CocoError for a masked value or a variable that is not set."""
    call = Call(saved.method, expand(saved.target), expand(saved.arguments))
    history.refuse_masked(call)
    return call
