"""Dates and grades a server's changes of contract, whichever part of Coco saw them first."""

import re
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import msgspec

from coco_tui.board.records import ContractSummary, DatedChange, Edit
from coco_tui.contract.changes import Change, spell
from coco_tui.contract.diff import Diff, diff
from coco_tui.contract.report import diff_summary
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import as_text

CHANGES_KEPT = 50
EDITS_KEPT = 200
_MAY_HOLD_SETTINGS = ("default", "const")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"?')


class Changelog(NamedTuple):
    """`changes` come newest first. `baseline` is the contract that was known before this checkup."""

    changes: list[DatedChange]
    contract: Snapshot
    baseline: Snapshot
    watched_since: float
    sighting_id: int


class Announcement(NamedTuple):
    """How the contract differs from the one that the board reported last."""

    server_id: int
    diff: Diff
    contract: Snapshot


def stored_changes(store: Store, server_id: int) -> list[DatedChange]:
    """Newest first."""
    return msgspec.convert(store.health_checks.changes(server_id), list[DatedChange])


def catch_up(
    store: Store, server_id: int, earlier: ContractSummary | None, now: Snapshot, at: float
) -> Changelog:
    """Go from the last checkup's contract, through the snapshots stored since, to `now`. It blocks."""
    records = store.snapshots.records(server_id, after=earlier.sighting_id if earlier else 0)
    newest_id = records[0].id if records else earlier.sighting_id if earlier else 0
    # Servers fit their lists to the client, so only what was seen as the same one compares.
    digest = now.digest()
    own = None if now.errors else next((each for each in records if each.digest == digest), None)
    alike = [each for each in reversed(records) if own and each.client == own.client and each.id < own.id]
    firsts = [next(run) for _, run in groupby(alike, lambda each: each.digest)][-CHANGES_KEPT:]

    known = store.health_checks.contract(server_id)
    changes = stored_changes(store, server_id)

    def step(snapshot: Snapshot, seen_at: float) -> Snapshot:
        if known is None:
            return snapshot
        snapshot = _completed(snapshot, known)
        if snapshot.digest() != known.digest() and (found := diff(known, snapshot)).changes:
            changes.insert(0, _dated(found, snapshot, seen_at))
        return snapshot

    for sighting in firsts:
        known = step(store.snapshots.read(sighting.document_id), sighting.at)
    contract = step(now, at)
    since = earlier.watched_since if earlier else firsts[0].at if firsts else at
    return Changelog(changes[:CHANGES_KEPT], contract, known or contract, since, newest_id)


def announcement(store: Store, server_id: int) -> Announcement | None:
    """What is new to the board's exit code, until `Checkups.announce` is given its contract. It blocks."""
    pair = store.health_checks.unannounced(server_id)
    return Announcement(server_id, diff(*pair), pair[1]) if pair else None


def _completed(snapshot: Snapshot, known: Snapshot) -> Snapshot:
    """A list that cannot be read stands as it was, so that a change to it is found once it can."""
    kept = {name: known.lists[name] for name in snapshot.errors if name in known.lists}
    errors = {name: "it could not be read" for name in snapshot.errors if name not in kept}
    return replace(snapshot, lists=snapshot.lists | kept, errors=errors)


def _dated(found: Diff, after: Snapshot, at: float) -> DatedChange:
    # Changed guidance is graded cosmetic, and must not be the first to be left out.
    ranked = sorted(found.changes, key=lambda each: (each.severity != "breaking", not each.agent_follows))
    edits = tuple(map(_edit, ranked[:EDITS_KEPT]))
    version = as_text(after.server_info.get("version"))
    return DatedChange(at, found.severity, diff_summary(found), version, edits, len(ranked) - len(edits))


def _edit(change: Change) -> Edit:
    """Fit to be published. A default often repeats a setting, which may have changed since; and masking
    does not recognise a secret that was cut short."""

    def shown(quoted: re.Match[str]) -> str:
        return '"…"' if change.path[-1] in _MAY_HOLD_SETTINGS or "…" in quoted[0] else quoted[0]

    return Edit(change.severity, spell(change.path), _QUOTED.sub(shown, change.summary), change.agent_follows)
