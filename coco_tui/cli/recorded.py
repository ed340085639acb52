"""The snapshot that any source stands for, live or recorded."""

from pathlib import Path

from coco_tui.cli.invocation import Invocation
from coco_tui.client import sources
from coco_tui.config.secret_detection import mask_url
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.util import files
from coco_tui.util.text import plural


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


def _recorded(invocation: Invocation, source: str) -> Snapshot:
    if invocation.words:
        raise CocoError("words after -- need the source `stdio`", "Leave them out for a recorded source.")
    if saved := sources.parse_saved_snapshot(source):
        return _stored(invocation, *saved)
    if source.startswith("@"):
        snapshots = invocation.store.snapshots
        return snapshots.read(snapshots.find_pin(source).document_id)
    return _from_file(source)


def _stored(invocation: Invocation, name: str, back: int) -> Snapshot:
    server = invocation.store.servers.find(name)
    if snapshot := invocation.store.snapshots.recent(server.id, back):
        return snapshot
    shortage = f"fewer than {plural(back + 1, 'snapshot')}" if back else "no snapshot"
    raise CocoError(
        f"{server.name} has {shortage}", "Record one with `snapshot --db FILE SOURCE` or a server: source."
    )


def _from_file(source: str) -> Snapshot:
    path = Path(source)
    if not path.exists():
        hint = "Write stdio:COMMAND, an http(s):// URL, server:NAME, saved:NAME, @LABEL or a file's path."
        raise CocoError(f"{mask_url(source)!r} is neither a source nor a file", hint)
    from coco_tui.wire.logfile import is_capture

    if is_capture(path):
        from coco_tui.capture.recorded_contract import snapshot_in

        return snapshot_in(path)
    document = files.read_json(path)
    try:
        return Snapshot.from_json(document)
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None
