"""The history of calls, reads and prompts."""

from typing import NamedTuple

from coco_tui.store.database import Database


class CallRecord(NamedTuple):
    """Every field is already masked. `reply` is the reply's own frame, or empty where none came."""

    at: float
    method: str
    name: str
    status: str
    elapsed: float
    failure: str
    arguments: str
    reply: bytes


class Calls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, server_id: int, record: CallRecord) -> None:
        columns, marks = ", ".join(record._fields), ", ?" * len(record)
        with self._database.transaction() as connection:
            connection.execute(
                f"INSERT INTO calls (server_id, {columns}) VALUES (?{marks})", [server_id, *record]
            )
