"""The snapshot that any source stands for, live or recorded."""

from pathlib import Path

from coco_tui.cli.invocation import Invocation
from coco_tui.client import sources
from coco_tui.contract.snapshot import Snapshot


def snapshots_of(invocation: Invocation, *sides: str) -> list[Snapshot]:
    # Recorded sides first: connecting records a snapshot, which changes what saved:NAME means.
    recorded = {side: _recorded(invocation, side) for side in sides if not sources.is_live(side)}
    taken = _live(invocation, [side for side in sides if side not in recorded])
    return [recorded[side] if side in recorded else taken.pop(0)[0] for side in sides]


def observe(invocation: Invocation, source: str) -> tuple[Snapshot, dict[str, str]]:
    """The snapshot, and what a live or captured server did that lint has rules for."""
    if sources.is_live(source):
        return _live(invocation, [source])[0]
    from coco_tui.wire.logfile import is_capture

    taken = _recorded(invocation, source)
    if not is_capture(Path(source)):
        return taken, {}
    from coco_tui.capture.recorded_contract import observations_in

    return taken, observations_in(Path(source))


def has_failed_list(unread: dict[str, str]) -> bool:
    """A list that a captured client merely never asked for is no failure, unless it is the tools."""
    if not unread or "tools" in unread:
        return bool(unread)
    from coco_tui.capture.recorded_contract import NOT_ASKED

    return not all(NOT_ASKED in side for why in unread.values() for side in why.split("; "))


def _live(invocation: Invocation, sides: list[str]) -> list[tuple[Snapshot, dict[str, str]]]:
    if not sides:
        return []
    # The client and asyncio are half of the start-up, and recorded sources need neither.
    from coco_tui.cli.live import read_contracts

    return read_contracts(invocation, sides)
