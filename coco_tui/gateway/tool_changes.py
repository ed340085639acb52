"""Which of a server's tools have changed lately, whichever part of Coco saw it first."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from coco_tui.contract.changes import SEVERITIES, Severity, spell
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.snapshots import SnapshotRecord, SnapshotStore
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_utc

_FLAGGED_SECONDS = 7 * 24 * 3600
# Some servers declare something new at every start.
_MOST_STEPS = 20
_MOST_SUMMARIES = 10


class _Move(NamedTuple):
    at: float
    tool: str
    severity: Severity
    summary: str
    agent_follows: bool


class ToolChanges:
    def __init__(self, snapshots: SnapshotStore, server_id: int) -> None:
        self._snapshots, self._server_id = snapshots, server_id
        self._by_tool: dict[str, list[_Move]] = {}
        self._stored_step = lru_cache(2 * _MOST_STEPS)(self._compare_stored)

    def __len__(self) -> int:
        """The number of tools that had changed at the last refresh."""
        return len(self._by_tool)

    def refresh(self, current: Snapshot | None) -> None:
        """It blocks. `current` is the contract as it is now, if the server is up."""
        now = time.time()
        trail = _trail(self._snapshots.records_since(self._server_id, now - _FLAGGED_SECONDS))
        steps = [(a, b) for a, b in pairwise(trail) if a.digest != b.digest and b.at > now - _FLAGGED_SECONDS]
        moves = [move for step in steps[-_MOST_STEPS:] for move in self._stored_step(*step)]
        # A contract that lacks a list is not stored.
        if trail and current and current.errors:
            moves += _compare(self._snapshots.read(trail[-1].document_id), current, now, is_same_client=True)
        by_tool = defaultdict(list)
        for move in moves:
            by_tool[move.tool].append(move)
        self._by_tool = by_tool

    def flag(self, tool: str) -> JsonObject | None:
        since = time.time() - _FLAGGED_SECONDS
        if not (moves := [move for move in self._by_tool.get(tool, ()) if move.at > since]):
            return None
        worst_first = sorted(moves, key=lambda move: (SEVERITIES.index(move.severity), -move.at))
        return {
            "severity": worst_first[0].severity,
            "noticed": format_utc(moves[-1].at),
            "instructionsChanged": any(move.agent_follows for move in moves),
            "changes": list(dict.fromkeys(move.summary for move in worst_first))[:_MOST_SUMMARIES],
        }

    def _compare_stored(self, before: SnapshotRecord, after: SnapshotRecord) -> list[_Move]:
        old, new = (self._snapshots.read(each.document_id) for each in (before, after))
        return list(_compare(old, new, after.at, is_same_client=before.client == after.client))


def _trail(sightings: list[SnapshotRecord]) -> list[SnapshotRecord]:
    """Servers fit their lists to the client. So this keeps to the newest sighting's client, and turns to
    another only for the time before that one's first."""
    trail: list[SnapshotRecord] = []
    while sightings:
        trail[:0] = [each for each in sightings if each.client == sightings[-1].client]
        sightings = [each for each in sightings if each.id < trail[0].id]
    return trail


def _compare(before: Snapshot, after: Snapshot, at: float, *, is_same_client: bool) -> Iterator[_Move]:
    from coco_tui.contract.diff import diff

    for change in diff(before, after).changes:
        place = spell(change.path[2:])
        # A whole tool that comes or goes may only be on offer to one of the clients.
        if change.list_name == "tools" and change.item is not None and (place or is_same_client):
            summary = f"{place}: {change.summary}" if place else change.summary
            yield _Move(at, change.item, change.severity, summary, change.agent_follows)
