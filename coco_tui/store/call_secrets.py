"""Keeps the real values of a recorded call's masked strings, so that the call can be sent again."""

import os
from collections.abc import Iterator
from contextlib import suppress

from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.store.calls import CallRecord
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import Json, dumps, loads, map_strings


def add_call(store: Store, server_id: int, record: CallRecord, name: str, arguments: Json) -> None:
    """Store a masked record. `name` and `arguments` are the real ones. May wait for the keyring."""
    has_mask = MASK in record.name or MASK in record.arguments
    hidden = (
        list(_masked_values([record.name, loads(record.arguments)], [name, arguments])) if has_mask else []
    )
    key = f"call-{os.urandom(12).hex()}" if hidden else None
    # The call comes first, so that no crash leaves a secret that belongs to nothing.
    store.calls.add(server_id, record, key)
    if key:
        store.secrets.put(key, dumps(hidden))


def reveal_call(store: Store, call_id: int, name: str, arguments: Json) -> tuple[str, Json]:
    """Restore the secrets in a recorded name and arguments. A mask stays where no value was kept."""
    stored = None
    if key := store.calls.secret_key(call_id):
        with suppress(CocoError):
            stored = store.secrets.get(key)
    values = iter(loads(stored or "[]"))
    name, arguments = map_strings(
        [name, arguments], lambda text: next(values, text) if MASK in text else text
    )
    return name, arguments


def delete_call(store: Store, call_id: int) -> None:
    """Delete a call with its secrets. May wait for the keyring."""
    store.calls.delete(call_id)
    store.servers.delete_orphaned_secrets()


def delete_calls(store: Store, server_id: int) -> None:
    """Delete a server's calls with their secrets. May wait for the keyring."""
    store.calls.clear(server_id)
    store.servers.delete_orphaned_secrets()


def _masked_values(masked: Json, real: Json) -> Iterator[str]:
    if isinstance(masked, dict):
        masked, real = list(masked.values()), list(real.values())
    if isinstance(masked, list):
        for pair in zip(masked, real, strict=True):
            yield from _masked_values(*pair)
    elif isinstance(masked, str) and MASK in masked:
        yield real
