"""Keeps the board's dated list of each server's contract changes, in a form that may be published."""

import re
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from coco_tui.board.records import ContractSummary, DatedChange, Edit
from coco_tui.contract.changes import Change, format_location
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.contract_history import ContractChange, ContractHistory
from coco_tui.store.store import Store

if TYPE_CHECKING:
    from coco_tui.contract.diff import Diff

CHANGES_KEPT = 50
EDITS_KEPT = 200
_MAY_HOLD_SETTINGS = ("default", "const")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"?')


class Changelog(NamedTuple):
    """A server's changes, newest first. `baseline` is the contract that was known before this check."""

    changes: list[DatedChange]
    contract: Snapshot
    baseline: Snapshot
    watched_since: float
    last_record_id: int


class Announcement(NamedTuple):
    """The difference between a contract and the one that the board reported last."""

    server_id: int
    diff: "Diff"
    contract: Snapshot


def stored_changes(store: Store, server_id: int) -> list[DatedChange]:
    """Return the changes that earlier checks stored, newest first."""
    return msgspec.convert(store.health_checks.changes(server_id), list[DatedChange])


def update_changelog(
    store: Store, server_id: int, earlier: ContractSummary | None, now: Snapshot, at: float
) -> Changelog:
    """Add the changes since the last check, up to the contract `now`, to the stored ones. It blocks."""
    known = store.health_checks.contract(server_id)
    history = ContractHistory(store.snapshots, server_id)
    update = history.update(known, earlier.sighting_id if earlier else 0, now, at, CHANGES_KEPT)
    changes = [*map(_dated_change, reversed(update.changes)), *stored_changes(store, server_id)]
    since = earlier.watched_since if earlier else update.first_seen
    return Changelog(changes[:CHANGES_KEPT], update.contract, update.previous, since, update.last_record_id)


def announcement(store: Store, server_id: int) -> Announcement | None:
    """Return the change that the board's exit code has not reported yet, if there is one. It blocks."""
    pair = store.health_checks.unannounced(server_id)
    if not pair:
        return None
    from coco_tui.contract.diff import diff

    return Announcement(server_id, diff(*pair), pair[1])


def _dated_change(change: ContractChange) -> DatedChange:
    from coco_tui.reports.diff import diff_summary

    found = change.diff
    # Changed guidance is graded cosmetic, and must not be the first to be left out.
    ranked = sorted(found.changes, key=lambda each: (each.severity != "breaking", not each.agent_follows))
    edits = tuple(map(_publishable_edit, ranked[:EDITS_KEPT]))
    return DatedChange(
        change.at, found.severity, diff_summary(found), change.server_version, edits, len(ranked) - len(edits)
    )


def _publishable_edit(change: Change) -> Edit:
    """Return the change without the quoted values that could give a secret away.

    A default often repeats a setting, which may have changed since, and masking does not recognise a secret
    that was cut short.
    """

    def shown(quoted: re.Match[str]) -> str:
        return '"…"' if change.path[-1] in _MAY_HOLD_SETTINGS or "…" in quoted[0] else quoted[0]

    return Edit(
        change.severity,
        format_location(change.path),
        _QUOTED.sub(shown, change.summary),
        change.agent_follows,
    )
