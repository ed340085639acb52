"""Records one saved server's calls and contracts."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.client.call_output import masked_output
from coco_tui.client.calls import CALL_TOOL, Outcome
from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.protocol import revisions
from coco_tui.secrets.masking import Masker
from coco_tui.store.call_secrets import add_call
from coco_tui.store.calls import CallRecord
from coco_tui.store.contract_history import ContractHistory, ContractStatus
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import JsonError, JsonObject, as_text, dumps, loads

if TYPE_CHECKING:
    from coco_tui.contract.impact import Impact
    from coco_tui.secrets.masking import Redactor


@dataclass
class _SessionDigests:
    """The digests of the contracts that one session last saw and last stored."""

    seen: str = ""
    stored: str = ""


class HistoryRecorder:
    """Stores a saved server's calls and contracts.

    With `tracks_changes`, it keeps `contract_status`. With `is_unattended`, nobody is looking, so a change
    that it stores is still new to the user.
    """

    def __init__(
        self,
        store: Store,
        server: SavedServer,
        *,
        tracks_changes: bool = False,
        is_unattended: bool = False,
    ) -> None:
        self.contract_status: ContractStatus | None = None
        self.latest_snapshot: Snapshot | None = None
        self._tracks_changes = tracks_changes
        self._is_unattended = is_unattended
        self._digests = _SessionDigests()
        self._in_order = asyncio.Lock()
        self._comparison: asyncio.Future[ContractStatus] | None = None
        self.store = store
        self.server = server
        self.reported_name = server.reported_name

    def record_call(self, outcome: Outcome, masker: Masker, tool: JsonObject) -> asyncio.Future[None]:
        """Store a call. `tool` is the called tool's definition, or empty if it was not listed."""
        at = time.time() - outcome.elapsed
        return self.store.write(self._store_call, at, outcome, masker.strict, tool)

    @cached_property
    def _stored_tools(self) -> dict[str, list[JsonObject]]:
        snapshot = self.store.snapshots.recent(self.server.id)
        return by_key("tools", snapshot.lists.get("tools", [])) if snapshot else {}

    def _store_call(self, at: float, outcome: Outcome, redactor: "Redactor", tool: JsonObject) -> None:
        call = outcome.call
        if call.method == CALL_TOOL:
            redactor.learn_tools([tool] if tool else self._stored_tools.get(call.name or "", []))
        name, arguments = redactor.call(call.name or "", call.arguments)
        reply = redactor.json(outcome.raw)
        output = masked_output(outcome.output, redactor)
        record = CallRecord(
            at=at,
            method=call.method,
            name=_storable(name),
            status=outcome.status,
            elapsed=outcome.elapsed,
            failure=_storable(redactor.text(outcome.failure.describe() if outcome.failure else "")),
            arguments=dumps(arguments),
            reply=reply,
            sends_null=call.sends_null,
            output=_storable(dumps(output)) if output else "",
        )
        add_call(self.store, self.server.id, record, call.name or "", call.arguments)

    def begin_session(self) -> None:
        """Start a new session, whose contract is stored and reported even if it is unchanged."""
        self._digests = _SessionDigests()

    def record_snapshot(self, take: Callable[[], Snapshot], client: str) -> asyncio.Future[None]:
        """Store the contract, and end once `contract_status` is current. An unchanged reload keeps it."""
        stored = self.store.write(self._store, take, client, self._digests)
        return asyncio.ensure_future(self._publish(stored))

    def _store(
        self, take: Callable[[], Snapshot], capabilities: str, digests: _SessionDigests
    ) -> ContractStatus | None:
        snapshot, snapshots = take(), self.store.snapshots
        digest = snapshot.digest()
        if digest == digests.seen:
            return None
        client = f"{revisions.era(snapshot.revision)} {capabilities or 'no capabilities'}"
        history = ContractHistory(snapshots, self.server.id)
        status = history.status(snapshot, digest, client) if self._tracks_changes else None
        self.latest_snapshot = snapshot
        # One with a list missing would later pass for a change of contract.
        if not snapshot.errors and digest != digests.stored:
            snapshots.add(self.server.id, snapshot, client, self._is_unattended)
            digests.stored = digest
        digests.seen = digest
        name = _storable(as_text(snapshot.server_info.get("name")))
        if name != self.server.reported_name:
            self.store.servers.note_reported_name(self.server.id, name)
        return status

    async def _publish(self, stored: "asyncio.Future[ContractStatus | None]") -> None:
        async with self._in_order:
            status = await stored
            if status and self._tracks_changes and status.needs_diff:
                # Not on the writer's thread, where calls would wait for it.
                self._comparison = _in_background(status.with_diff)
                await asyncio.wait([self._comparison])
                status = None if self._comparison.cancelled() else self._comparison.result()
            self.contract_status = status or self.contract_status

    def stop_tracking(self) -> None:
        """Give up any comparison under way, so that quitting need not wait for it."""
        self._tracks_changes = False
        if self._comparison:
            self._comparison.cancel()


def history_impact(
    store: Store, server_ids: Collection[int], after: Snapshot, before: Snapshot | None = None
) -> "Impact":
    """Return the recorded calls that `after` refuses and `before` did not, newest first. It blocks."""
    from coco_tui.contract.impact import ImpactAnalyzer, RecordedCall

    analyzer = ImpactAnalyzer(after, before)
    affected = [each for each in store.calls.called(server_ids) if analyzer.may_affect(*each)]
    rows = store.calls.distinct(server_ids, affected) if affected else []

    def calls() -> Iterator[RecordedCall]:
        for call_id, method, name, arguments, times in rows:
            if not analyzer.passes_quick_check(method, name, arguments):
                # Arguments past the nesting limit cannot be judged.
                with suppress(JsonError):
                    yield RecordedCall(call_id, method, name, loads(arguments), times)

    return analyzer.impact(calls())


def _in_background(work: Callable[[], ContractStatus]) -> asyncio.Future[ContractStatus]:
    """Run work on a daemon thread, since a pool's threads would delay the process's exit."""
    future: Future[ContractStatus] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(future)


def _storable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
