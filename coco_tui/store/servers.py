"""Stores the saved servers. The database holds a numbered reference in place of each secret."""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from coco_tui.config.secret_detection import masked, saved_name
from coco_tui.config.secret_references import (
    extract_secrets,
    has_secret_references,
    mask_references,
    restore_secrets,
)
from coco_tui.config.server_spec import MaskedSpec, ServerSpec
from coco_tui.config.setting_syntax import is_url, split_command
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store import drafts
from coco_tui.store.database import Database
from coco_tui.util.jsonvalue import dumps, loads
from coco_tui.util.text import first_names

_COLUMNS = "id, name, reported_name, spec, secret_key"
_RECORD_ORPHAN = "INSERT OR IGNORE INTO loose_secrets VALUES (?)"


@dataclass(frozen=True)
class SavedServer:
    """A server's row in the database. `stored_spec` has references in place of its secrets."""

    id: int
    name: str
    # What the server called itself when it last connected.
    reported_name: str
    stored_spec: ServerSpec
    # Names its entries in the secret store.
    secret_key: str

    @cached_property
    def masked(self) -> MaskedSpec:
        return mask_references(self.stored_spec)

    @property
    def known_spec(self) -> ServerSpec | MaskedSpec:
        """The settings as far as they are known without the secret store."""
        return self.masked if self.has_secrets else self.stored_spec

    @cached_property
    def is_unnamed(self) -> bool:
        """Whether the server was given no name, and so is saved under its address."""
        return self.name == self.masked.address

    @cached_property
    def has_secrets(self) -> bool:
        return has_secret_references(self.stored_spec)


class ServerStore:
    def __init__(self, database: Database, secrets: SecretStore) -> None:
        self._database = database
        self._secrets = secrets

    def all(self) -> list[SavedServer]:
        return [_from_row(row) for row in self._database.query(f"SELECT {_COLUMNS} FROM servers ORDER BY id")]

    def get(self, server_id: int) -> SavedServer:
        rows = self._database.query(f"SELECT {_COLUMNS} FROM servers WHERE id = ?", [server_id])
        if not rows:
            raise CocoError("this server has been deleted", "Add it again.")
        return _from_row(rows[0])

    def find(self, wanted: str) -> SavedServer:
        """Find a server by its name, by its command line or URL, or by the name that it reports."""
        for name in (wanted, wanted.removeprefix("server:")):
            if rows := self._database.query(f"SELECT {_COLUMNS} FROM servers WHERE name = ?", [name]):
                return _from_row(rows[0])
        servers, matches, wanted = self.all(), [], wanted.removeprefix("server:")
        with suppress(CocoError):
            line = wanted.removeprefix("stdio:")
            spec = ServerSpec(url=wanted) if is_url(wanted) else ServerSpec(command=split_command(line))
            matches = self.at_address(spec)
        matches = matches or [server for server in servers if server.reported_name == wanted]
        if not matches:
            names = first_names(server.name for server in servers)
            raise CocoError(f"no saved server is named {wanted!r}", f"Saved: {names}.")
        return single_match(matches)

    def at_address(self, spec: ServerSpec) -> list[SavedServer]:
        address = masked(spec).address
        return [
            each
            for each in self.all()
            if each.masked.address == address or self._has_masked_address(each, spec)
        ]

    def _has_masked_address(self, server: SavedServer, spec: ServerSpec) -> bool:
        """Return whether the server has this address once the secrets in it are restored."""
        start, mask, _ = server.masked.address.partition(MASK)
        with suppress(CocoError):
            if mask and spec.address.startswith(start.removesuffix("'")):
                return self.reveal(server).address == spec.address
        return False

    def names(self) -> set[str]:
        return {name for (name,) in self._database.query("SELECT name FROM servers")}

    def save(self, spec: ServerSpec, existing: SavedServer | None = None) -> SavedServer:
        """Add a server, or replace the settings of `existing`. May wait for the keyring."""
        [server_id] = self._write([spec], existing)
        return self.get(server_id)

    def add_all(self, specs: Sequence[ServerSpec]) -> None:
        """Add all the servers or none, with one write of the secrets file. May wait for the keyring."""
        self._write(specs, None)

    def _write(self, specs: Sequence[ServerSpec], existing: SavedServer | None) -> list[int]:
        rows = [(saved_name(spec), *extract_secrets(replace(spec, name=""))) for spec in specs]
        # An edit takes a new key too, so that the settings and their secrets change in one commit.
        keys = [f"server-{os.urandom(12).hex()}" for _ in rows]
        held = {key: dumps(secrets) for key, (_, _, secrets) in zip(keys, rows, strict=True) if secrets}
        own_id, ids = existing.id if existing else None, []
        for name, _, _ in rows:
            # Check first too, so that a taken name fails before the keyring is asked.
            self._require_free(name, own_id)
        try:
            with self._changing_secrets(list(held)) as connection:
                for key, (name, stored_spec, _) in zip(keys, rows, strict=True):
                    self._require_free(name, own_id)
                    before = self._database.query(f"SELECT {_COLUMNS} FROM servers WHERE id = ?", [own_id])
                    cursor = connection.execute(
                        "INSERT INTO servers (id, name, spec, secret_key) VALUES (?, ?, ?, ?) "
                        "ON CONFLICT (id) DO UPDATE SET "
                        "name = excluded.name, spec = excluded.spec, secret_key = excluded.secret_key",
                        [own_id, name, dumps(replace(stored_spec, name=name).to_json()), key],
                    )
                    ids.append(own_id or cursor.lastrowid or 0)
                    if key in held:
                        connection.execute("DELETE FROM loose_secrets WHERE key = ?", [key])
                    if before and (old := _from_row(before[0])).has_secrets:
                        connection.execute(_RECORD_ORPHAN, [old.secret_key])
                # Inside the transaction, so that references are never stored without their secrets.
                self._secrets.put_all(held)
        finally:
            with suppress(CocoError):
                self.delete_orphaned_secrets()
        return ids

    def _require_free(self, name: str, own_id: int | None) -> None:
        if self._database.query("SELECT 1 FROM servers WHERE name = ? AND id IS NOT ?", [name, own_id]):
            raise CocoError(f"a server named {name!r} is already saved", "Choose another name.")

    @contextmanager
    def _changing_secrets(self, keys: list[str]) -> Iterator[sqlite3.Connection]:
        """Open a transaction after recording the keys as possible orphans, so that a crash leaks none."""
        while True:
            with self._database.transaction() as connection:
                # Checked anew each time, since another Coco may clear the record between two transactions.
                noted = connection.executemany(_RECORD_ORPHAN, [[key] for key in keys]).rowcount
                if noted <= 0:
                    yield connection
                    return

    def delete_orphaned_secrets(self) -> bool:
        """Delete the secrets that an unfinished change left without a server. May wait for the keyring.

        Return False if a locked keyring may still hold some.
        """
        if not self._database.query("SELECT 1 FROM loose_secrets LIMIT 1"):
            return True
        with self._database.transaction() as connection:
            orphans = {key for (key,) in connection.execute("SELECT key FROM loose_secrets")}
            owners = self._database.query(
                f"SELECT {_COLUMNS} FROM servers WHERE secret_key IN (SELECT key FROM loose_secrets)"
            )
            orphans -= {owner.secret_key for owner in map(_from_row, owners) if owner.has_secrets}
            deleted = [self._secrets.delete(key) for key in orphans]
            connection.execute("DELETE FROM loose_secrets")
        return all(deleted)

    def reveal(self, server: SavedServer) -> ServerSpec:
        """Return the settings with their real secrets. May wait for the keyring."""
        if server.has_secrets:
            # The secret store has only the newest secrets, which another Coco may have renumbered.
            server = self.get(server.id)
        return (
            restore_secrets(server.stored_spec, self.secrets_of(server))
            if server.has_secrets
            else server.stored_spec
        )

    def secrets_of(self, server: SavedServer) -> list[str]:
        stored = self._secrets.get(server.secret_key)
        if stored is None and (newer := self.get(server.id)).secret_key != server.secret_key:
            # Another Coco has edited it meanwhile.
            return self.secrets_of(newer)
        if stored is None:
            raise CocoError(
                f"the secrets of {server.name} are missing", "Edit the server and enter them again."
            )
        return list(loads(stored))

    def note_reported_name(self, server_id: int, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE servers SET reported_name = ? WHERE id = ?", [name, server_id])

    def delete(self, server: SavedServer) -> bool:
        """Delete the server with its calls, snapshots, drafts and secrets. May wait for the keyring.

        Return False if a locked keyring may still hold its secrets.
        """
        with self._database.transaction() as connection:
            # As it is stored now: another Coco may have given it secrets.
            rows = self._database.query(f"SELECT {_COLUMNS} FROM servers WHERE id = ?", [server.id])
            if rows and (stored := _from_row(rows[0])).has_secrets:
                connection.execute(_RECORD_ORPHAN, [stored.secret_key])
            connection.execute("DELETE FROM servers WHERE id = ?", [server.id])
            drafts.delete_all(connection, server.id)
        self._database.empty_log()
        return self.delete_orphaned_secrets()


def single_match(matches: list[SavedServer]) -> SavedServer:
    if len(matches) > 1:
        names = ", ".join(server.name for server in matches)
        raise CocoError(f"{len(matches)} saved servers match: {names}", "Use the name of one.")
    return matches[0]


def _from_row(row: Any) -> SavedServer:
    server_id, name, reported_name, spec, secret_key = row
    return SavedServer(server_id, name, reported_name, ServerSpec.from_json(loads(spec)), secret_key)
