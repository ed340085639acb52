"""Stores what was typed into each server's forms, as rows of the settings table under one prefix."""

import sqlite3
from collections.abc import Mapping

from coco_tui.store.database import Database
from coco_tui.util.jsonvalue import Json, dumps, loads

PREFIX = "draft/"


class DraftStore:
    """Keeps one draft for each server and form. The caller masks its secrets."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, server_id: int, form: str) -> Json:
        rows = self._database.query("SELECT value FROM settings WHERE key = ?", [_key(server_id, form)])
        return loads(rows[0][0]) if rows else None

    def put_all(self, drafts: Mapping[tuple[int, str], Json]) -> None:
        """Store each draft, or delete it where it is None. A deleted server's are dropped."""
        with self._database.transaction() as connection:
            for (server_id, form), draft in drafts.items():
                key = _key(server_id, form)
                connection.execute("DELETE FROM settings WHERE key = ?", [key])
                if draft is not None:
                    connection.execute(
                        "INSERT INTO settings SELECT ?, ? FROM servers WHERE id = ?",
                        [key, dumps(draft), server_id],
                    )


def delete_all(connection: sqlite3.Connection, server_id: int) -> None:
    """Delete a server's drafts, within the transaction that deletes it."""
    connection.execute("DELETE FROM settings WHERE key GLOB ?", [f"{PREFIX}{server_id}/*"])


def _key(server_id: int, form: str) -> str:
    # It is slow to import, and most commands have no use for it.
    import hashlib

    # A form may be named by a URI, which can be long and can hold a secret.
    return f"{PREFIX}{server_id}/{hashlib.sha256(dumps(form).encode()).hexdigest()[:32]}"
