"""The history of calls, reads and prompts."""

import json
from array import array
from collections.abc import Collection
from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.store.database import Database
from coco_tui.store.search_index import index_of, words_of

_PREVIEW = 200
_MOST_WORDS = 100
_MOST_PARAMETERS = 999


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
    # Whether null arguments were sent as such, and not left out.
    sends_null: bool = False


_RECORD = ", ".join(f"calls.{name}" for name in CallRecord._fields)


class CallSummary(NamedTuple):
    """A row of a list. `arguments` is only the beginning of their JSON text."""

    id: int
    server_id: int
    at: float
    method: str
    name: str
    status: str
    elapsed: float
    arguments: str


class StoredCall(NamedTuple):
    id: int
    server_id: int
    server_name: str
    record: CallRecord


class UnknownCall(CocoError):
    def __init__(self, call_id: int) -> None:
        super().__init__(f"the history has no call {call_id}", "It may have been deleted. See `history`.")


def _containing(word: bytes) -> str:
    # A word holds no bracket.
    return f"*{word.decode().replace('*', '[*]').replace('?', '[?]')}*"


def _of_servers(server_ids: Collection[int]) -> str:
    return f"calls WHERE server_id IN ({', '.join(f'{each:d}' for each in server_ids)})"


class CallStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, server_id: int, record: CallRecord, secret_key: str | None = None) -> None:
        columns, marks = ", ".join(record._fields), ", ?" * len(record)
        arguments = b"" if record.arguments == "null" else record.arguments.encode()
        words = index_of(f"{record.name} {record.failure}", arguments, record.reply)
        with self._database.transaction() as connection:
            call_id = connection.execute(
                f"INSERT INTO calls (server_id, secret_key, {columns}) VALUES (?, ?{marks})",
                [server_id, secret_key, *record],
            ).lastrowid
            connection.execute(
                "INSERT INTO call_words VALUES (?, ?, ?, CAST(? AS TEXT))",
                [call_id, server_id, words.isascii(), words],
            )

    def ids(self, server_id: int | None = None, query: str = "") -> "array[int]":
        """Newest first, the calls that hold every word of `query`, whole or as part of a word."""
        words = sorted(set(words_of(query)), key=len, reverse=True)
        if len(words) > _MOST_WORDS:
            raise CocoError(f"a search takes at most {_MOST_WORDS} words", "Give fewer.")
        if query.strip() and not words:
            return array("q")
        conditions: list[tuple[str, object]] = [] if server_id is None else [("server_id = ?", server_id)]
        if not all(map(bytes.isascii, words)):
            conditions.append(("is_ascii = ?", False))
        # GLOB skips to each first letter, and so is two to three times as fast as instr().
        conditions += [("words GLOB ?", _containing(word)) for word in words]
        where = " AND ".join(condition for condition, _ in conditions) or "1"
        # One row of text costs far less than a tuple for each call.
        [(listed,)] = self._database.query(
            f"SELECT group_concat(id) FROM {'call_words' if words else 'calls'} WHERE {where}",
            [value for _, value in conditions],
        )
        return array("q", sorted(json.loads(f"[{listed or ''}]"), reverse=True))

    def summary(self, call_id: int) -> CallSummary | None:
        """None where it has been deleted, as another Coco may do at any time."""
        rows = self._database.query(
            "SELECT id, server_id, at, method, name, status, elapsed, substr(arguments, 1, ?) "
            "FROM calls WHERE id = ?",
            [_PREVIEW, call_id],
        )
        return CallSummary(*rows[0]) if rows else None

    def get(self, call_id: int) -> StoredCall:
        rows = self._database.query(
            f"SELECT server_id, servers.name, {_RECORD} FROM calls JOIN servers ON servers.id = server_id "
            "WHERE calls.id = ?",
            [call_id],
        )
        if not rows:
            raise UnknownCall(call_id)
        server_id, server_name, *fields = rows[0]
        return StoredCall(call_id, server_id, server_name, CallRecord(*fields))

    def secret_key(self, call_id: int) -> str | None:
        rows = self._database.query("SELECT secret_key FROM calls WHERE id = ?", [call_id])
        return rows[0][0] if rows else None

    def called(self, server_ids: Collection[int]) -> list[tuple[str, str]]:
        """Each method and name that these servers were asked."""
        return self._database.query(f"SELECT DISTINCT method, name FROM {_of_servers(server_ids)}")

    def distinct(
        self, server_ids: Collection[int], called: Collection[tuple[str, str]]
    ) -> list[tuple[int, str, str, str, int]]:
        """Newest first, each different call of these: its last id, method, name, arguments and count."""
        wanted, rows = sorted(set(map(" ".join, called))), []
        for start in range(0, len(wanted), _MOST_PARAMETERS):
            some = wanted[start : start + _MOST_PARAMETERS]
            rows += self._database.query(
                f"SELECT max(id), method, name, arguments, count(*) FROM {_of_servers(server_ids)} "
                f"AND method || ' ' || name IN ({', '.join('?' * len(some))}) "
                "GROUP BY method, name, arguments ORDER BY 1 DESC",
                some,
            )
        return sorted(rows, reverse=True)

    def delete(self, call_id: int) -> None:
        self._database.erase("DELETE FROM calls WHERE id = ?", [call_id])

    def clear(self, server_id: int) -> int:
        """Gives the number of calls deleted."""
        return self._database.erase("DELETE FROM calls WHERE server_id = ?", [server_id])
