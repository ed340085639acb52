"""Works out what changed in a saved server's contract, and when, from its stored snapshots.

The TUI's banner, the gateway's flags and the board's changelog all come from here, so each of them reports a
change whichever one saw it first. Servers fit their lists to the client, so snapshots that were taken as the
same client are compared wherever there are any. Everything here blocks.
"""

import time
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING, Literal, NamedTuple

from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.snapshots import SnapshotRecord, SnapshotStore
from coco_tui.util.jsonvalue import as_text

if TYPE_CHECKING:
    from coco_tui.contract.diff import Diff

_CACHED_CHANGES = 40


class ContractChange(NamedTuple):
    """A new contract that was first seen `at`, and how it differs from the one before it."""

    at: float
    diff: "Diff"
    server_version: str
    is_same_client: bool = True


@dataclass(frozen=True)
class ContractStatus:
    """How a contract compares with the one that the user saw last.

    "incomplete" means that a list could not be read and the others did not change. It has a `diff`, as
    "changed" has.
    """

    kind: Literal["first", "unchanged", "incomplete", "changed"]
    after: Snapshot
    before: Snapshot | None = None
    last_seen: float = 0
    # The client as which `before` was taken, if that was another one.
    other_client: str = ""
    diff: "Diff | None" = None

    @property
    def needs_diff(self) -> bool:
        return self.before is not None and self.before is not self.after

    def with_diff(self) -> "ContractStatus":
        """Return the status with its two contracts compared, which may take seconds."""
        diff = _compare(self.before or self.after, self.after, self.last_seen).diff
        if diff.changes:
            return replace(self, kind="changed", diff=diff)
        return replace(self, kind="incomplete" if diff.not_compared else "unchanged", diff=diff)


class HistoryUpdate(NamedTuple):
    """What has happened since a reader last looked. `changes` come oldest first."""

    changes: list[ContractChange]
    # The current contract and the one before it. A list that cannot be read now keeps its last entries.
    contract: Snapshot
    previous: Snapshot
    first_seen: float
    last_record_id: int


class ContractHistory:
    """The changes to one saved server's contract."""

    def __init__(self, snapshots: SnapshotStore, server_id: int) -> None:
        self._snapshots, self._server_id = snapshots, server_id
        self._stored_change = lru_cache(_CACHED_CHANGES)(self._compare_stored)

    def status(self, current: Snapshot, digest: str, client: str) -> ContractStatus:
        """Pair a contract that is not stored yet with the one that the user saw last, without the diff."""
        last = self._snapshots.last_record(self._server_id, client)
        if last is None:
            return ContractStatus("first", current)
        before = current if last.digest == digest else self._snapshots.read(last.document_id)
        other_client = "" if last.client == client else last.client
        return ContractStatus("unchanged", current, before, last.at, other_client)

    def changes_since(self, since: float, current: Snapshot | None, limit: int) -> list[ContractChange]:
        """Return the last `limit` changes after a time, oldest first, up to `current` if it is known."""
        records = _comparable(self._snapshots.records_since(self._server_id, since))
        changes = self._changes_among(records, limit, since)
        # A snapshot that lacks a list is never stored.
        if records and current and current.errors:
            changes.append(_compare(self._snapshots.read(records[-1].document_id), current, time.time()))
        return [each for each in changes if each.diff.changes]

    def update(
        self, known: Snapshot | None, last_record_id: int, current: Snapshot, at: float, limit: int
    ) -> HistoryUpdate:
        """Follow the contract from `known`, through the records after `last_record_id`, to `current`."""
        stored = self._snapshots.records(self._server_id, after=last_record_id)
        digest = current.digest()
        own = None if current.errors else next((each for each in stored if each.digest == digest), None)
        records = [
            each for each in reversed(stored) if own and each.client == own.client and each.id < own.id
        ]
        changes = self._changes_among(records, limit)
        if records:
            if known and known.digest() != records[0].digest:
                changes.insert(
                    0, _compare(known, self._snapshots.read(records[0].document_id), records[0].at)
                )
            known = self._snapshots.read(records[-1].document_id)
        if known:
            current = _with_unread_lists(current, known)
            if current.digest() != known.digest():
                changes.append(_compare(known, current, at))
        return HistoryUpdate(
            changes=[each for each in changes if each.diff.changes][-limit:],
            contract=current,
            previous=known or current,
            first_seen=records[0].at if records else at,
            last_record_id=stored[0].id if stored else last_record_id,
        )

    def _changes_among(
        self, records: list[SnapshotRecord], limit: int, since: float = 0
    ) -> list[ContractChange]:
        pairs = [(old, new) for old, new in pairwise(records) if old.digest != new.digest and new.at > since]
        return [self._stored_change(*pair) for pair in pairs[-limit:]]

    def _compare_stored(self, before: SnapshotRecord, after: SnapshotRecord) -> ContractChange:
        old, new = (self._snapshots.read(each.document_id) for each in (before, after))
        return _compare(old, new, after.at)._replace(is_same_client=before.client == after.client)


def _compare(before: Snapshot, after: Snapshot, at: float) -> ContractChange:
    from coco_tui.contract.diff import diff

    return ContractChange(at, diff(before, after), as_text(after.server_info.get("version")))


def _comparable(records: list[SnapshotRecord]) -> list[SnapshotRecord]:
    """Keep the newest client's records, and another client's only from the time before those."""
    kept: list[SnapshotRecord] = []
    while records:
        kept[:0] = [each for each in records if each.client == records[-1].client]
        records = [each for each in records if each.id < kept[0].id]
    return kept


def _with_unread_lists(snapshot: Snapshot, known: Snapshot) -> Snapshot:
    """Fill in the lists that could not be read, so that a change to one is found once it can be."""
    kept = {name: known.lists[name] for name in snapshot.errors if name in known.lists}
    errors = {name: "it could not be read" for name in snapshot.errors if name not in kept}
    return replace(snapshot, lists=snapshot.lists | kept, errors=errors)
