"""Each server's contracts over time."""

import time

from coco_tui.contract.snapshot import Snapshot
from coco_tui.jsonvalue import dumps, loads
from coco_tui.store.database import Database


class Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, server_id: int, snapshot: Snapshot) -> None:
        document = snapshot.to_json()
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT INTO snapshots (server_id, at, digest, document) VALUES (?, ?, ?, ?)",
                [server_id, time.time(), document["digest"], dumps(document)],
            )

    def recent(self, server_id: int, back: int = 0) -> Snapshot | None:
        """The newest snapshot, or the one `back` steps before it."""
        rows = self._database.query(
            "SELECT document FROM snapshots WHERE server_id = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
            [server_id, back],
        )
        return Snapshot.from_json(loads(rows[0][0])) if rows else None
