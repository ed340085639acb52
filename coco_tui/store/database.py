"""Opens and migrates the SQLite file, and runs queries and transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from coco_tui.errors import CocoError
from coco_tui.store.migrations import MIGRATIONS
from coco_tui.util import posix

_APPLICATION_ID = 0x436F636F
_BUSY_SECONDS = 15
_PRAGMAS = "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
_OLDEST_SQLITE = (3, 26)


class StoreError(CocoError):
    """The database cannot be opened, read or written."""


class Database:
    """The SQLite file. Each thread has its own connection, so a long write never holds up a reader."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connections: dict[int, sqlite3.Connection] = {}
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            raise StoreError(
                f"this Python has SQLite {sqlite3.sqlite_version}, and Coco needs 3.26",
                "Install Coco with a newer Python: `uv tool install --managed-python`.",
            )
        with self._as_store_errors():
            if not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            # A write-ahead log needs memory that all users of the file share, which two hosts cannot.
            self._is_on_network = posix.is_on_network(path)
            try:
                version = self._version()
                if self._is_on_network:
                    self._leave_wal()
                if version < len(MIGRATIONS):
                    self._migrate()
            except BaseException:
                self.close()
                raise

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._as_store_errors():
            return self._connection().execute(sql, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._as_store_errors(), self._connection() as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def erase(self, sql: str, parameters: Sequence[object]) -> int:
        """Delete rows and their copies in the write-ahead log. Return the number of rows."""
        with self.transaction() as connection:
            count = connection.execute(sql, parameters).rowcount
        self.empty_log()
        return count

    def empty_log(self) -> None:
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self) -> sqlite3.Connection:
        thread = threading.get_ident()
        if thread not in self._connections:
            connection = sqlite3.connect(
                self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
            self._connections[thread] = connection
            connection.executescript(_PRAGMAS)
            # Only with a write-ahead log is NORMAL safe against a power cut.
            if _uses_wal(connection):
                connection.execute("PRAGMA synchronous = NORMAL")
        return self._connections[thread]

    def _version(self) -> int:
        [(application, version, tables)] = self.query(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        )
        if application != _APPLICATION_ID and (application or version or tables):
            raise StoreError(f"{self.path} is another program's database", "Name another file with --db.")
        if version > len(MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer Coco (format {version})",
                "Upgrade Coco, or name another file with --db. The file was not changed.",
            )
        return int(version)

    def _leave_wal(self) -> None:
        try:
            if _uses_wal(connection := self._connection()):
                connection.executescript("PRAGMA synchronous = FULL; PRAGMA journal_mode = DELETE;")
        except sqlite3.OperationalError as error:
            # While an earlier Coco has it open, the change waits for a later start.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise

    def _migrate(self) -> None:
        # SQLite does not wait for another process when it changes the journal mode.
        with posix.locked(self.path.parent):
            # A search reads a whole table, which takes fewer reads with larger pages.
            self.query("PRAGMA page_size = 16384")
            # Only a new file: an old one may be local here, and on the network for other hosts.
            if not self._is_on_network and not self._version():
                self.query("PRAGMA journal_mode = WAL")
                self.query("PRAGMA synchronous = NORMAL")
            with self.transaction() as connection:
                for statements in MIGRATIONS[self._version() :]:
                    for statement in statements:
                        connection.execute(statement)
                connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _as_store_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"cannot open {self.path}: {error.strerror}", "Check the path.") from None
        except UnicodeEncodeError:
            raise StoreError("a name holds bytes that are not text", "Choose another name.") from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if "FOREIGN KEY" in str(error):
                raise StoreError("another Coco has deleted this server", "Add it again.") from None
            raise StoreError(
                f"cannot use {self.path}: {error}", _NEXT_STEPS.get(code, "Check the file.")
            ) from None


def _uses_wal(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA journal_mode").fetchall() == [("wal",)]


_DAMAGED = "The file was not changed. Move it away to start afresh, or name another with --db."
_NEXT_STEPS = {
    sqlite3.SQLITE_BUSY: "Another program is holding it. Try again.",
    sqlite3.SQLITE_FULL: "Free some disk space. What was stored before is intact.",
    sqlite3.SQLITE_IOERR: "Check the disk and its free space.",
    sqlite3.SQLITE_READONLY: "Check the permissions of the file and its folder.",
    sqlite3.SQLITE_CANTOPEN: "Check the path, and the permissions of the file and its folder.",
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
}
