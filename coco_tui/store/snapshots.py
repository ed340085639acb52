"""Stores each server's contract snapshots over time, and the pinned baselines."""

import hashlib
import re
import sqlite3
import time
from itertools import groupby
from typing import NamedTuple

from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.store.database import Database
from coco_tui.util.jsonvalue import dumps, loads
from coco_tui.util.text import first_names

_LABEL = re.compile(r"\w[\w.+/-]{0,99}\Z")
# The limit is per server, since some declare something new at every start.
MAX_RECORDS = 1000


class SnapshotRecord(NamedTuple):
    """One time that a contract was seen, or the last of several `times` in a row.

    `client` says how Coco presented itself, since servers adapt their lists to the client.
    """

    id: int
    at: float
    digest: str
    client: str
    document_id: int
    times: int = 1
    # Whether the board or the gateway took it, perhaps with nobody looking.
    is_unattended: bool = False


class ContractPeriod(NamedTuple):
    """A span of time with one unchanged contract. `client` and `document_id` are its last record's."""

    first_seen: float
    last_seen: float
    times: int
    digest: str
    client: str
    document_id: int


class Pin(NamedTuple):
    """A snapshot that is kept under a label, as a baseline."""

    label: str
    at: float
    source: str
    document_id: int


class SnapshotStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self, server_id: int, snapshot: Snapshot, client: str = "", is_unattended: bool = False
    ) -> SnapshotRecord:
        document = snapshot.to_json()
        text = dumps(document)
        with self._database.transaction() as connection:
            values = time.time(), document["digest"], client, _store_document(connection, text)
            connection.execute(
                "INSERT INTO snapshots (server_id, at, digest, client, document_id, is_unattended) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [server_id, *values, is_unattended],
            )
            self._prune(connection, server_id)
            return self.records(server_id, 1)[0]

    def _prune(self, connection: sqlite3.Connection, server_id: int) -> None:
        """Keep only the first and last of equal records in a row, and drop the oldest past the limit."""
        [(count,)] = connection.execute("SELECT count(*) FROM snapshots WHERE server_id = ?", [server_id])
        newest = self.records(server_id, -1 if count > MAX_RECORDS else 3)
        for _, run in groupby(newest, lambda each: (each.document_id, each.client, each.is_unattended)):
            if len(repeats := list(run)[:-1]) > 1:
                times = sum(each.times for each in repeats)
                connection.execute("UPDATE snapshots SET times = ? WHERE id = ?", [times, repeats[0].id])
                connection.executemany(
                    "DELETE FROM snapshots WHERE id = ?", [[each.id] for each in repeats[1:]]
                )
        if count > MAX_RECORDS:
            connection.execute(
                "DELETE FROM snapshots WHERE id IN "
                "(SELECT id FROM snapshots WHERE server_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                [server_id, MAX_RECORDS],
            )

    def records(self, server_id: int, limit: int = -1, after: int = 0) -> list[SnapshotRecord]:
        """List the records with an id above `after`, newest first."""
        rows = self._database.query(
            f"SELECT {', '.join(SnapshotRecord._fields)} FROM snapshots "
            "WHERE server_id = ? AND id > ? ORDER BY id DESC LIMIT ?",
            [server_id, after, limit],
        )
        return [SnapshotRecord(*row) for row in rows]

    def records_since(self, server_id: int, since: float) -> list[SnapshotRecord]:
        """List the records since a time, oldest first, starting with each client's last one before it."""
        rows = self._database.query(
            f"SELECT {', '.join(SnapshotRecord._fields)} FROM snapshots "
            "WHERE server_id = ? AND (at >= ? OR id IN "
            "(SELECT max(id) FROM snapshots WHERE server_id = ? AND at < ? GROUP BY client)) ORDER BY id",
            [server_id, since] * 2,
        )
        return [SnapshotRecord(*row) for row in rows]

    def last_record(self, server_id: int, client: str) -> SnapshotRecord | None:
        """Return the record that the user saw last as this client, or failing that as any.

        Where only the board or the gateway has looked, it is the oldest, since every change is new.
        """
        rows = self._database.query(
            f"SELECT {', '.join(SnapshotRecord._fields)} FROM snapshots "
            "WHERE server_id = ? ORDER BY client = ? DESC, is_unattended, "
            "CASE WHEN is_unattended THEN id ELSE -id END LIMIT 1",
            [server_id, client],
        )
        return SnapshotRecord(*rows[0]) if rows else None

    def timeline(self, server_id: int) -> list[ContractPeriod]:
        """List the periods in which the contract stayed the same, newest first."""
        runs = (list(run) for _, run in groupby(self.records(server_id), lambda each: each.digest))
        return [
            ContractPeriod(
                run[-1].at,
                run[0].at,
                sum(each.times for each in run),
                run[0].digest,
                run[0].client,
                run[0].document_id,
            )
            for run in runs
        ]

    def recent(self, server_id: int, back: int = 0) -> Snapshot | None:
        """Return the newest snapshot, or the one `back` steps before it."""
        for record in self.records(server_id, back + 1):
            if (back := back - record.times) < 0:
                return self.read(record.document_id)
        return None

    def read(self, document_id: int) -> Snapshot:
        rows = self._database.query("SELECT text FROM documents WHERE id = ?", [document_id])
        if not rows:
            raise CocoError("this snapshot has been deleted")
        return Snapshot.from_json(loads(rows[0][0]))

    def pin(self, label: str, snapshot: Snapshot, source: str) -> None:
        """Pin a baseline, replacing one of the same label. `source` must hold no secret."""
        label = checked_label(label)
        if snapshot.errors:
            raise CocoError(f"a baseline must be whole, and this one lacks its {', '.join(snapshot.errors)}")
        text = dumps(snapshot.to_json())
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO pins VALUES (?, ?, ?, ?)",
                [label, time.time(), source, _store_document(connection, text)],
            )
            _delete_unused_documents(connection)

    def pins(self) -> list[Pin]:
        return [Pin(*row) for row in self._database.query("SELECT * FROM pins ORDER BY at DESC")]

    def find_pin(self, label: str) -> Pin:
        pins = self.pins()
        if pin := next((pin for pin in pins if pin.label == label.removeprefix("@")), None):
            return pin
        labels = first_names(f"@{pin.label}" for pin in pins)
        raise CocoError(f"no baseline is pinned as @{label.removeprefix('@')}", f"Pinned: {labels}.")

    def unpin(self, label: str) -> None:
        pin = self.find_pin(label)
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM pins WHERE label = ?", [pin.label])
            _delete_unused_documents(connection)


def checked_label(label: str) -> str:
    """Validate a baseline's label, and return it without its @."""
    label = label.removeprefix("@")
    if not _LABEL.match(label):
        raise CocoError(f"{label!r} is not a label", "Use letters, digits and . _ + / -, such as v1.2.")
    return label


def _store_document(connection: sqlite3.Connection, text: str) -> int:
    digest = hashlib.sha256(text.encode()).hexdigest()
    connection.execute("INSERT OR IGNORE INTO documents (hash, text) VALUES (?, ?)", [digest, text])
    return int(connection.execute("SELECT id FROM documents WHERE hash = ?", [digest]).fetchone()[0])


def _delete_unused_documents(connection: sqlite3.Connection) -> None:
    connection.execute(
        "DELETE FROM documents "
        "WHERE id NOT IN (SELECT document_id FROM snapshots UNION SELECT document_id FROM pins)"
    )
