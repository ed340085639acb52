"""Stores collections: named, ordered lists of saved calls."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, dumps, loads
from coco_tui.util.text import first_names

if TYPE_CHECKING:
    import sqlite3

    from coco_tui.store.database import Database

_ID = "(SELECT id FROM collections WHERE name = ?)"


class SavedCall(NamedTuple):
    """One call of a collection, with its server and its expected result."""

    name: str
    method: str
    # The tool, the URI or the prompt.
    target: str
    arguments: Json
    # How to reach its server from any machine, in the form that a collection file uses.
    server: JsonObject
    # `{"result": …}` or `{"error": …}`.
    expected: JsonObject | None = None
    # Paths that a comparison leaves out.
    ignore: Sequence[str] = ()
    # The saved server that it was made on, for as long as that exists.
    server_id: int | None = None
    # The call in the history that it was made from, which knows what its variables stood for.
    call_id: int | None = None
    # These are as in a collection file. `capture` gives a path for each name, and is never changed in place.
    capture: JsonObject = {}  # noqa: RUF012
    expect: Sequence[JsonObject] = ()
    max_ms: float | None = None
    answers: JsonObject | None = None
    retry: Json = None


class Collection(NamedTuple):
    name: str
    calls: list[SavedCall]


def numbered(name: str) -> Iterator[str]:
    """Yield the names that an unnamed call may take: `add`, `add 2`, `add 3` and so on."""
    return (name if number == 1 else f"{name} {number}" for number in count(1))


def looks_like_file(name: str) -> bool:
    return "/" in name or name.lower().endswith(".json")


class CollectionStore:
    def __init__(self, database: "Database") -> None:
        self._database = database

    def sizes(self) -> dict[str, int]:
        """Return the number of calls in each collection, by name."""
        return dict(
            self._database.query(
                "SELECT name, (SELECT count(*) FROM saved_calls WHERE collection_id = collections.id) "
                "FROM collections ORDER BY name"
            )
        )

    def get(self, name: str) -> Collection:
        self._require(name)
        rows = self._database.query(
            f"SELECT name, server_id, body FROM saved_calls WHERE collection_id = {_ID} ORDER BY position",
            [name],
        )
        calls = [SavedCall(title, server_id=server_id, **loads(body)) for title, server_id, body in rows]
        return Collection(name, calls)

    def add(self, name: str, call: SavedCall) -> None:
        """Append a call to a collection, creating the collection if needed."""
        with self._database.transaction() as connection:
            _create(connection, name)
            self._append(connection, name, call)

    def put(self, collection: Collection, *, replace: bool = False) -> None:
        with self._database.transaction() as connection:
            if not replace:
                self._require_free(collection.name)
            connection.execute("DELETE FROM collections WHERE name = ?", [collection.name])
            _create(connection, collection.name)
            for call in collection.calls:
                self._append(connection, collection.name, call)

    def update(self, name: str, calls: Sequence[SavedCall]) -> None:
        """Store edited calls in place of those with the same names."""
        with self._database.transaction() as connection:
            for call in calls:
                self._require(name, call.name)
                connection.execute(
                    f"UPDATE saved_calls SET body = ? WHERE collection_id = {_ID} AND name = ?",
                    [_body(call), name, call.name],
                )

    def remove(self, name: str, call: str | None = None) -> None:
        """Remove one call, or the whole collection."""
        self._require(name, call)
        if call is None:
            self._database.erase("DELETE FROM collections WHERE name = ?", [name])
        else:
            self._database.erase(
                f"DELETE FROM saved_calls WHERE collection_id = {_ID} AND name = ?", [name, call]
            )

    def rename(self, name: str, new_name: str, call: str | None = None) -> None:
        """Rename one call, or the collection."""
        with self._database.transaction() as connection:
            self._require(name, call)
            if new_name == (name if call is None else call):
                return
            if call is None:
                self.check_new_name(new_name)
                connection.execute("UPDATE collections SET name = ? WHERE name = ?", [new_name, name])
            else:
                self._check_call_name(name, new_name)
                connection.execute(
                    f"UPDATE saved_calls SET name = ? WHERE collection_id = {_ID} AND name = ?",
                    [new_name, name, call],
                )

    def move(self, name: str, call: str, index: int) -> None:
        """Move a call to another position, counted from zero."""
        with self._database.transaction() as connection:
            self._require(name, call)
            order = [each for each in self.call_names(name) if each != call]
            order.insert(max(index, 0), call)
            connection.executemany(
                f"UPDATE saved_calls SET position = ? WHERE collection_id = {_ID} AND name = ?",
                [(position, name, each) for position, each in enumerate(order)],
            )

    def check_new_name(self, name: str) -> None:
        """Raise a CocoError unless a new collection can have this name."""
        _check_collection_name(name)
        self._require_free(name)

    def call_names(self, name: str) -> list[str]:
        sql = f"SELECT name FROM saved_calls WHERE collection_id = {_ID} ORDER BY position"
        return [call for (call,) in self._database.query(sql, [name])]

    def _append(self, connection: "sqlite3.Connection", name: str, call: SavedCall) -> None:
        self._check_call_name(name, call.name)
        connection.execute(
            f"INSERT INTO saved_calls SELECT {_ID}, coalesce(max(position) + 1, 0), ?, ?, ? "
            f"FROM saved_calls WHERE collection_id = {_ID}",
            [name, call.name, call.server_id, _body(call), name],
        )

    def _has_call(self, name: str, call: str) -> bool:
        sql = f"SELECT 1 FROM saved_calls WHERE collection_id = {_ID} AND name = ?"
        return bool(self._database.query(sql, [name, call]))

    def _check_call_name(self, name: str, call: str) -> None:
        if not call.strip():
            raise CocoError("a call needs a name")
        if self._has_call(name, call):
            raise CocoError(f"{name} already has a call named {call!r}", "Choose another name.")

    def _require(self, name: str, call: str | None = None) -> None:
        if name not in (names := list(self.sizes())):
            raise CocoError(f"no collection is named {name!r}", f"Saved: {first_names(names)}.")
        if call is not None and not self._has_call(name, call):
            calls = first_names(self.call_names(name))
            raise CocoError(f"{name} has no call named {call!r}", f"Its calls: {calls}.")

    def _require_free(self, name: str) -> None:
        if name in self.sizes():
            raise CocoError(
                f"a collection named {name!r} exists", "Choose another name, or remove that one first."
            )


def _body(call: SavedCall) -> str:
    """Return the JSON of the members that have no column and do not have their default."""
    members, defaults = call._asdict(), SavedCall._field_defaults
    del members["name"], members["server_id"]
    return dumps(
        {key: value for key, value in members.items() if key not in defaults or value != defaults[key]}
    )


def _check_collection_name(name: str) -> None:
    if not name.strip() or not name.isprintable() or looks_like_file(name):
        raise CocoError(f"{name!r} cannot name a collection", "Use one line, with no / and no .json ending.")


def _create(connection: "sqlite3.Connection", name: str) -> None:
    _check_collection_name(name)
    connection.execute("INSERT OR IGNORE INTO collections (name) VALUES (?)", [name])
