"""Dates and grades a server's changes of contract, whichever part of Coco saw them first."""

import re
from typing import NamedTuple

import msgspec

from coco_tui.board.records import ContractSummary, DatedChange, Edit
from coco_tui.contract.changes import Change, spell
from coco_tui.contract.diff import Diff, diff
from coco_tui.contract.report import diff_summary
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.contract_history import ContractChange, ContractHistory
from coco_tui.store.store import Store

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
    known = store.health_checks.contract(server_id)
    history = ContractHistory(store.snapshots, server_id)
    update = history.update(known, earlier.sighting_id if earlier else 0, now, at, CHANGES_KEPT)
    changes = [*map(_dated, reversed(update.changes)), *stored_changes(store, server_id)]
    since = earlier.watched_since if earlier else update.first_seen
    return Changelog(changes[:CHANGES_KEPT], update.contract, update.previous, since, update.last_record_id)


def announcement(store: Store, server_id: int) -> Announcement | None:
    """What is new to the board's exit code, until `Checkups.announce` is given its contract. It blocks."""
    pair = store.health_checks.unannounced(server_id)
    return Announcement(server_id, diff(*pair), pair[1]) if pair else None


def _dated(change: ContractChange) -> DatedChange:
    found = change.diff
    # Changed guidance is graded cosmetic, and must not be the first to be left out.
    ranked = sorted(found.changes, key=lambda each: (each.severity != "breaking", not each.agent_follows))
    edits = tuple(map(_edit, ranked[:EDITS_KEPT]))
    return DatedChange(
        change.at, found.severity, diff_summary(found), change.server_version, edits, len(ranked) - len(edits)
    )


def _edit(change: Change) -> Edit:
    """Fit to be published. A default often repeats a setting, which may have changed since; and masking
    does not recognise a secret that was cut short."""

    def shown(quoted: re.Match[str]) -> str:
        return '"…"' if change.path[-1] in _MAY_HOLD_SETTINGS or "…" in quoted[0] else quoted[0]

    return Edit(change.severity, spell(change.path), _QUOTED.sub(shown, change.summary), change.agent_follows)
