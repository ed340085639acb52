"""The snapshot that any source stands for, live or recorded."""

import re
from pathlib import Path

from coco_tui import files
from coco_tui.auth.detection import mask_url
from coco_tui.cli.invocation import Invocation
from coco_tui.cli.live import connected
from coco_tui.client import sources
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.text import plural

_SAVED = re.compile(r"saved:(.*?)(?:~([0-9]{1,9}))?", re.DOTALL)


async def snapshot_of(invocation: Invocation, source: str) -> Snapshot:
    if sources.is_live(source):
        async with connected(invocation, source) as connection:
            session = connection.live
            await connection.load_lists()
            return connection.snapshot(session)
    if saved := _SAVED.fullmatch(source):
        return _stored(invocation, saved[1], int(saved[2] or 0))
    if source.startswith("@"):
        snapshots = invocation.library.snapshots
        return snapshots.read(snapshots.find_pin(source).document_id)
    return _from_file(source)


def recorded_observations(source: str) -> dict[str, str]:
    """What a capture shows that lint has rules for. Empty for any other source."""
    from coco_tui.capture.declared import is_capture, observations_in

    return observations_in(Path(source)) if is_capture(Path(source)) else {}


def failed_lists(unread: dict[str, str]) -> dict[str, str]:
    """Leaves out the lists that a captured client merely never asked for, which is no failure."""
    from coco_tui.capture.declared import NOT_ASKED

    return {
        name: why for name, why in unread.items() if not all(NOT_ASKED in side for side in why.split("; "))
    }


def _stored(invocation: Invocation, name: str, back: int) -> Snapshot:
    server = invocation.library.servers.find(name)
    if snapshot := invocation.library.snapshots.recent(server.id, back):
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
    from coco_tui.capture.declared import is_capture, snapshot_in

    if is_capture(path):
        return snapshot_in(path)
    document = files.read_json(path)
    try:
        return Snapshot.from_json(document)
    except CocoError as error:
        raise CocoError(f"{path}: {error.message}", error.hint) from None
