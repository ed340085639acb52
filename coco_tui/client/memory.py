"""Records one saved server's calls and contracts."""

import asyncio
import time
from collections.abc import Callable

from coco_tui.auth.masking import Masker
from coco_tui.client.calls import Outcome
from coco_tui.contract.snapshot import Snapshot
from coco_tui.jsonvalue import as_text, dumps
from coco_tui.store.calls import CallRecord
from coco_tui.store.library import Library
from coco_tui.store.servers import SavedServer


class Memory:
    def __init__(self, library: Library, server: SavedServer) -> None:
        self.library = library
        self.server = server
        self.reported_name = server.reported_name

    def record_call(self, outcome: Outcome, masker: Masker) -> asyncio.Future[None]:
        call = outcome.call
        record = CallRecord(
            at=time.time() - outcome.elapsed,
            method=call.method,
            name=_storable(masker.text(call.name or "")),
            status=outcome.status,
            elapsed=outcome.elapsed,
            failure=_storable(str(outcome.failure or "")),
            arguments=masker.json(dumps(call.arguments).encode()).decode(),
            reply=outcome.raw,
        )
        return self.library.write(self.library.calls.add, self.server.id, record)

    def record_snapshot(self, take: Callable[[], Snapshot], client: str) -> asyncio.Future[None]:
        """One with a list missing is left out, since it would pass for a change of contract."""

        def store() -> None:
            snapshot = take()
            if not snapshot.errors:
                self.library.snapshots.add(self.server.id, snapshot, client)
            name = _storable(as_text(snapshot.server_info.get("name")))
            if name != self.server.reported_name:
                self.library.servers.note_reported_name(self.server.id, name)

        return self.library.write(store)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
