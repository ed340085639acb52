"""Reads the last known contracts of the saved servers."""

from collections.abc import Collection

from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.store import Store


def other_contracts(store: Store, own_ids: Collection[int]) -> dict[str, Snapshot]:
    """Return the newest snapshot of each saved server but these, by the server's name. It blocks."""
    return {
        server.name: snapshot
        for server in store.servers.all()
        if server.id not in own_ids and (snapshot := store.snapshots.recent(server.id))
    }
