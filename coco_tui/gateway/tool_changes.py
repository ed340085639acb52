"""Reports which of a server's tools have changed recently, from its stored snapshots."""

import time
from typing import NamedTuple

from coco_tui.contract.changes import SEVERITIES, Severity, format_location
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.contract_history import ContractHistory
from coco_tui.store.snapshots import SnapshotStore
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import format_utc

_FLAGGED_SECONDS = 7 * 24 * 3600
# Some servers declare something new at every start.
_MAX_CONTRACTS = 20
_MAX_SUMMARIES = 10


class _ToolChange(NamedTuple):
    at: float
    severity: Severity
    summary: str
    agent_follows: bool


class ToolChanges:
    """The recent changes to one server's tools, by the name of the tool."""

    def __init__(self, snapshots: SnapshotStore, server_id: int) -> None:
        self._history = ContractHistory(snapshots, server_id)
        self._by_tool: dict[str, list[_ToolChange]] = {}

    def __len__(self) -> int:
        """Return the number of tools that had changed at the last refresh."""
        return len(self._by_tool)

    def refresh(self, current: Snapshot | None) -> None:
        """Reload the changes, blocking. `current` is the live contract, if the server is up."""
        by_tool: dict[str, list[_ToolChange]] = {}
        for dated in self._history.changes_since(time.time() - _FLAGGED_SECONDS, current, _MAX_CONTRACTS):
            for change in dated.diff.changes:
                place = format_location(change.path[2:])
                # A whole tool that comes or goes may only be on offer to one of the clients.
                if (
                    change.list_name == "tools"
                    and change.item is not None
                    and (place or dated.is_same_client)
                ):
                    summary = f"{place}: {change.summary}" if place else change.summary
                    by_tool.setdefault(change.item, []).append(
                        _ToolChange(dated.at, change.severity, summary, change.agent_follows)
                    )
        self._by_tool = by_tool

    def flag(self, tool: str) -> JsonObject | None:
        """Return what a client is told about a tool's recent changes, or None if there are none."""
        since = time.time() - _FLAGGED_SECONDS
        if not (changes := [each for each in self._by_tool.get(tool, ()) if each.at > since]):
            return None
        worst_first = sorted(changes, key=lambda each: (SEVERITIES.index(each.severity), -each.at))
        return {
            "severity": worst_first[0].severity,
            "noticed": format_utc(changes[-1].at),
            "instructionsChanged": any(each.agent_follows for each in changes),
            "changes": list(dict.fromkeys(each.summary for each in worst_first))[:_MAX_SUMMARIES],
        }
