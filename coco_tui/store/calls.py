"""Stores the history of tool calls, resource reads and prompt requests."""

import json
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.store.call_filter import CallFilter
from coco_tui.store.database import Database
from coco_tui.store.search_index import index_of, words_of

_PREVIEW_LENGTH = 2**14
_MAX_WORDS = 100
_MAX_PARAMETERS = 999
_CALLS_PER_READ = 200
_SMALL_CALL = 2**15
_BY_TIME = "calls INDEXED BY calls_by_time"
# A test in SQL, and the value of its one parameter.
_Condition = tuple[str, object]


class CallRecord(NamedTuple):
    """One finished call, with its secrets masked. `reply` is the reply's frame, or empty if none came."""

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
    # The call's output as JSON text, or empty if it had none.
    output: str = ""
    # False for a call that Coco 0.1 stored, which may hold secrets.
    is_masked: bool = True


_RECORD = ", ".join(f"calls.{name}" for name in CallRecord._fields)


class CallSummary(NamedTuple):
    """A call as a list shows it. `arguments` is only the beginning of their JSON text."""

    id: int
    server_id: int
    at: float
    method: str
    name: str
    status: str
    elapsed: float
    arguments: str


class StoredCall(NamedTuple):
    """A call record with its id and its server."""

    id: int
    server_id: int
    server_name: str
    record: CallRecord


class UnknownCall(CocoError):
    def __init__(self, call_id: int) -> None:
        super().__init__(f"the history has no call {call_id}", "It may have been deleted. See `history`.")


def _glob_for(word: bytes) -> str:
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
        output = json.loads(record.output).values() if record.output else ()
        words = index_of(" ".join([record.name, record.failure, *output]), arguments, record.reply)
        with self._database.transaction() as connection:
            call_id = connection.execute(
                f"INSERT INTO calls (server_id, secret_key, {columns}) VALUES (?, ?{marks})",
                [server_id, secret_key, *record],
            ).lastrowid
            connection.execute(
                "INSERT INTO call_words VALUES (?, ?, ?, CAST(? AS TEXT))",
                [call_id, server_id, words.isascii(), words],
            )

    def ids(
        self, server_id: int | None = None, query: str = "", only: CallFilter | None = None
    ) -> "array[int]":
        """Return, newest first, the calls that pass `only` and hold every word of `query`, or part of one."""
        words = sorted(set(words_of(query)), key=len, reverse=True)
        if len(words) > _MAX_WORDS:
            raise CocoError(f"a search takes at most {_MAX_WORDS} words", "Give fewer.")
        if query.strip() and not words:
            return array("q")
        scope: list[_Condition] = [] if server_id is None else [("server_id = ?", server_id)]
        facts = self._conditions(only, scope) if only else []
        found = self._select(_BY_TIME, scope + facts) if facts else None
        if words and found != []:
            conditions = [] if all(map(bytes.isascii, words)) else [("is_ascii = ?", False)]
            # GLOB skips to each first letter, and so is two to three times as fast as instr().
            globs = [("words GLOB ?", _glob_for(word)) for word in words]
            bounds = [("id >= ?", min(found)), ("id <= ?", max(found))] if found else []
            holding = self._select("call_words", [*scope, *bounds, *conditions, *globs])
            found = list(filter(set(holding).__contains__, found)) if found else holding
        return array("q", sorted(self._select("calls", scope) if found is None else found, reverse=True))

    def _select(self, table: str, conditions: Sequence[_Condition]) -> list[int]:
        where = " AND ".join(condition for condition, _ in conditions) or "1"
        # One row of text costs far less than a tuple for each call.
        [(listed,)] = self._database.query(
            f"SELECT group_concat(id) FROM {table} WHERE {where}", [value for _, value in conditions]
        )
        ids: list[int] = json.loads(f"[{listed or ''}]")
        return ids

    def _conditions(self, only: CallFilter, scope: list[_Condition]) -> list[_Condition]:
        name = only.name.replace("[", "[[]").replace("?", "[?]")
        if name and only.takes_partial_name and not self._select(_BY_TIME, [*scope, ("name GLOB ?", name)]):
            name = f"*{name}*"
        conditions: list[_Condition] = [
            ("at >= ?", only.since),
            ("at <= ?", only.until),
            # No status is part of another.
            ("instr(?, status)", " ".join(only.statuses) or None),
            ("name GLOB ?", name or None),
        ]
        return [each for each in conditions if each[1] is not None]

    def summary(self, call_id: int) -> CallSummary | None:
        """Return a call's summary, or None if it was deleted, as another Coco may do at any time."""
        rows = self._database.query(
            "SELECT id, server_id, at, method, name, status, elapsed, substr(arguments, 1, ?) "
            "FROM calls WHERE id = ?",
            [_PREVIEW_LENGTH, call_id],
        )
        return CallSummary(*rows[0]) if rows else None

    def get(self, call_id: int) -> StoredCall:
        if not (found := self._stored([call_id])):
            raise UnknownCall(call_id)
        return found[call_id]

    def each(self, ids: Iterable[int]) -> Iterator[StoredCall]:
        """Yield the calls that still exist. Small ones are read together, and large ones one at a time."""
        remaining = iter(ids)
        while some := list(islice(remaining, _CALLS_PER_READ)):
            small = self._stored(some, f"length(reply) + length(arguments) <= {_SMALL_CALL}")
            for call_id in some:
                if call := small.get(call_id) or self._stored([call_id]).get(call_id):
                    yield call

    def _stored(self, ids: list[int], condition: str = "1") -> dict[int, StoredCall]:
        rows = self._database.query(
            f"SELECT calls.id, server_id, servers.name, {_RECORD} FROM calls JOIN servers "
            f"ON servers.id = server_id WHERE calls.id IN ({', '.join('?' * len(ids))}) AND {condition}",
            ids,
        )
        return {row[0]: StoredCall(row[0], row[1], row[2], CallRecord._make(row[3:])) for row in rows}

    def latest(
        self, server_id: int, count: int, largest: int, called: tuple[str, str] | None = None
    ) -> list[tuple[int, CallRecord]]:
        """Return the newest calls after their ids, or those of one method and name.

        A reply of more than `largest` bytes is left empty.
        """
        reply = f"CASE WHEN length(reply) <= {largest:d} THEN reply ELSE x'' END"
        only = "AND method = ? AND name = ?" if called else ""
        rows = self._database.query(
            f"SELECT id, {_RECORD.replace('calls.reply', reply)} FROM calls "
            f"WHERE server_id = ? {only} ORDER BY id DESC LIMIT ?",
            [server_id, *(called or ()), count],
        )
        return [(call_id, CallRecord(*fields)) for call_id, *fields in rows]

    def secret_key(self, call_id: int) -> str | None:
        rows = self._database.query("SELECT secret_key FROM calls WHERE id = ?", [call_id])
        return rows[0][0] if rows else None

    def called(self, server_ids: Collection[int]) -> list[tuple[str, str]]:
        """List each method and name that was called on these servers."""
        return self._database.query(f"SELECT DISTINCT method, name FROM {_of_servers(server_ids)}")

    def distinct(
        self, server_ids: Collection[int], called: Collection[tuple[str, str]]
    ) -> list[tuple[int, str, str, str, int]]:
        """List each distinct call, newest first, as its last id, method, name, arguments and count."""
        wanted, rows = sorted(set(map(" ".join, called))), []
        for start in range(0, len(wanted), _MAX_PARAMETERS):
            some = wanted[start : start + _MAX_PARAMETERS]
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
        """Delete a server's calls, and return how many there were."""
        return self._database.erase("DELETE FROM calls WHERE server_id = ?", [server_id])
