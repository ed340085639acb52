"""The saved servers. Their secrets never reach the database: a numbered seal stands in for each."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from coco_tui.auth.detection import masked
from coco_tui.auth.masking import MASK
from coco_tui.auth.sealing import has_seals, seal, unseal
from coco_tui.auth.secret_store import SecretStore
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import dumps, loads
from coco_tui.server_spec import ServerSpec, is_url, split_command
from coco_tui.store.database import Database

_COLUMNS = "id, name, reported_name, spec, secret_key"


@dataclass(frozen=True)
class SavedServer:
    id: int
    name: str
    # What the server called itself when it last connected.
    reported_name: str
    sealed: ServerSpec
    # Names its entries in the secret store.
    secret_key: str

    @cached_property
    def masked(self) -> ServerSpec:
        return unseal(self.sealed, None)

    @cached_property
    def is_unnamed(self) -> bool:
        """A server that was given no name is saved under its address."""
        return self.name == self.masked.address

    @cached_property
    def has_secrets(self) -> bool:
        return has_seals(self.sealed)


class Servers:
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
        """By its name, by any spelling of its command line or its URL, or by the name it reports."""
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
            names = ", ".join(server.name for server in servers[:10])
            raise CocoError(f"no saved server is named {wanted!r}", f"Saved: {names or 'none'}.")
        return only(matches)

    def at_address(self, spec: ServerSpec) -> list[SavedServer]:
        address = masked(spec).address
        return [each for each in self.all() if each.masked.address == address or self._hides(each, spec)]

    def _hides(self, server: SavedServer, spec: ServerSpec) -> bool:
        """Whether its address is this one, with a part masked for being equal to a secret kept elsewhere."""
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
        saved = self.get(server_id)
        if existing and existing.has_secrets and not saved.has_secrets:
            self._secrets.delete(existing.secret_key)
        return saved

    def add_all(self, specs: Sequence[ServerSpec]) -> None:
        """All or none, with one write of the secrets' file. May wait for the keyring."""
        self._write(specs, None)

    def _write(self, specs: Sequence[ServerSpec], existing: SavedServer | None) -> list[int]:
        own_id, ids, held = existing.id if existing else None, [], {}
        with self._database.transaction() as connection:
            for spec in specs:
                name = saved_name(spec)
                if self._database.query(
                    "SELECT 1 FROM servers WHERE name = ? AND id IS NOT ?", [name, own_id]
                ):
                    raise CocoError(f"a server named {name!r} is already saved", "Choose another name.")
                sealed, secrets = seal(replace(spec, name=""))
                key = existing.secret_key if existing else f"server-{os.urandom(12).hex()}"
                ids += connection.execute(
                    "INSERT INTO servers (id, name, spec, secret_key) VALUES (?, ?, ?, ?) "
                    "ON CONFLICT (id) DO UPDATE SET name = excluded.name, spec = excluded.spec RETURNING id",
                    [own_id, name, dumps(replace(sealed, name=name).to_json()), key],
                ).fetchall()
                if secrets:
                    held[key] = dumps(secrets)
            # Inside the transaction, so that seals are never stored without their secrets.
            self._secrets.put_all(held)
        return [server_id for (server_id,) in ids]

    def reveal(self, server: SavedServer) -> ServerSpec:
        """The settings with their secrets. May wait for the keyring."""
        return unseal(server.sealed, self.secrets_of(server)) if server.has_secrets else server.sealed

    def secrets_of(self, server: SavedServer) -> list[str]:
        stored = self._secrets.get(server.secret_key)
        if stored is None:
            raise CocoError(
                f"the secrets of {server.name} are missing", "Edit the server and enter them again."
            )
        return list(loads(stored))

    def note_reported_name(self, server_id: int, name: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE servers SET reported_name = ? WHERE id = ?", [name, server_id])

    def delete(self, server: SavedServer) -> bool:
        """Delete the server with its calls, snapshots and secrets. May wait for the keyring.

        False where a locked keyring may still hold its secrets.
        """
        self._database.erase("DELETE FROM servers WHERE id = ?", [server.id])
        return not server.has_secrets or self._secrets.delete(server.secret_key)


def saved_name(spec: ServerSpec) -> str:
    shown = masked(spec)
    return shown.name or shown.address


def only(matches: list[SavedServer]) -> SavedServer:
    if len(matches) > 1:
        names = ", ".join(server.name for server in matches)
        raise CocoError(f"{len(matches)} saved servers match: {names}", "Use the name of one.")
    return matches[0]


def _from_row(row: Any) -> SavedServer:
    server_id, name, reported_name, spec, secret_key = row
    return SavedServer(server_id, name, reported_name, ServerSpec.from_json(loads(spec)), secret_key)
