"""Manages the servers behind the gateway: their connections, tools and retries."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from coco_tui.api.connections import open_manager
from coco_tui.api.context import OperationContext
from coco_tui.client.catalog import Listing
from coco_tui.client.connection import Connection, ConnectionEvent, State
from coco_tui.client.failures import Failure, Step
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.client.responder import Responder
from coco_tui.client.sources import SAVED_SERVER
from coco_tui.errors import CocoError
from coco_tui.gateway import tool_names
from coco_tui.gateway.tool_changes import ToolChanges
from coco_tui.gateway.tool_filter import ToolFilter
from coco_tui.secrets.masking import Masker
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import JsonObject
from coco_tui.util.text import clip, plural
from coco_tui.wire.recorder import Recorder

# Just after the launch a search waits for servers: this long at most, and this long after the last came up.
_LONGEST_WAIT, _WAIT_AFTER_LAST = 10.0, 3.0
_FIRST_RETRY, _SLOWEST_RETRY = 2.0, 300.0


class Upstream:
    """One server behind the gateway, with its last known tools and its retry state."""

    def __init__(self, server: ManagedServer, prefix: str) -> None:
        self.server = server
        self.prefix = prefix
        # By their own names. They outlive the connection, so that a call can bring the server back.
        self.tools: dict[str, JsonObject] = {}
        # The names that the filter has left out. They are never in `tools`, which every route goes through.
        self.hidden: set[str] = set()
        self.changes = ToolChanges(server.history_recorder.store.snapshots, server.saved.id)
        self.refresh_lock = asyncio.Lock()
        # Whether its first connect has ended, one way or the other.
        self.has_reported = False
        self.reported_count: int | None = None
        self.retry_at, self.retry_pause = 0.0, _FIRST_RETRY
        self.listing: Listing | None = None

    @property
    def is_ready(self) -> bool:
        server = self.server
        return server.is_connected and not server.is_starting and "tools" in server.live.lists

    @property
    def is_down(self) -> bool:
        return self.server.state is State.FAILED and not self.server.is_starting

    @property
    def problem(self) -> str:
        if self.is_ready:
            failure = self.listing and self.listing.failure
            return f"its tools could not be listed ({failure.headline})" if failure else ""
        return (
            f"down ({self.server.failure.headline})" if self.is_down and self.server.failure else "starting"
        )

    def start(self) -> None:
        # An empty context keeps the connection from inheriting the call that started it.
        contextvars.Context().run(self.server.start)


class UpstreamPool:
    """Starts the upstream servers, follows their tool lists and restarts those that fail."""

    def __init__(
        self,
        store: Store,
        masker: Masker,
        responder: Responder,
        wanted: Collection[str],
        tool_filter: ToolFilter,
        say: Callable[[str, str], None],
        warn: Callable[[str], None],
    ) -> None:
        self.on_tools: Callable[[], None] = lambda: None
        self._filter, self._say, self._warn = tool_filter, say, warn
        self._manager = open_manager(
            OperationContext(store, masker),
            is_unattended=True,
            responder=responder,
            on_change=self._on_change,
            # An agent's calls are many, and their results may be private, so they are only counted.
            records_calls=False,
            exits_quickly=True,
        )
        chosen = _select_servers(self._manager, wanted)
        prefixes = tool_names.prefixes([server.saved for server in self._manager.servers])
        self._by_server: dict[Connection, Upstream] = {
            server: Upstream(server, prefixes[server.saved.id]) for server in chosen
        }
        self.by_prefix = {upstream.prefix: upstream for upstream in self._by_server.values()}
        self._changed = asyncio.Event()
        self._launched = self._startup_deadline = 0.0
        self._reloads: dict[Upstream, asyncio.Task[None]] = {}
        self._refreshes: set[asyncio.Task[None]] = set()

    def __iter__(self) -> Iterator[Upstream]:
        return iter(self.by_prefix.values())

    def start(self) -> None:
        self._launched = time.monotonic()
        self._startup_deadline = self._launched + _LONGEST_WAIT
        for upstream in self:
            # The gateway has no log view, so no wire log is kept.
            upstream.server.recorder = Recorder(None)
            with suppress(CocoError):
                upstream.server.load_last_snapshot()
            self._update_tools(upstream)
            upstream.start()

    async def close(self) -> None:
        self.on_tools = lambda: None
        await self._manager.close()

    def tools(self) -> dict[str, JsonObject]:
        return {
            tool_names.qualify(each.prefix, name): tool for each in self for name, tool in each.tools.items()
        }

    async def wait_for_startup(self, is_enough: Callable[[], bool] = lambda: False) -> None:
        """Wait briefly for the servers that are still starting after the launch."""
        while not (all(each.has_reported for each in self) or is_enough()):
            if (left := self._startup_deadline - time.monotonic()) <= 0:
                return
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._changed.wait()

    def retry_failed(self) -> None:
        """Retry failed servers in the background with backoff, so that their tools can be found."""
        for upstream in self:
            if upstream.problem not in ("", "starting") and time.monotonic() >= upstream.retry_at:
                upstream.retry_at = time.monotonic() + upstream.retry_pause
                upstream.retry_pause = min(2 * upstream.retry_pause, _SLOWEST_RETRY)
                if upstream.is_down:
                    upstream.start()
                else:
                    self.reload_tools(upstream)

    async def ensure_connected(self, upstream: Upstream) -> None:
        """Wait until the server can be called, starting it if it is down. Raise its Failure."""
        if upstream.is_down:
            upstream.start()
        while not upstream.is_ready:
            if upstream.is_down:
                raise upstream.server.failure or Failure(Step.DISCONNECT, "the server is gone")
            await self._changed.wait()

    def reload_tools(self, upstream: Upstream) -> asyncio.Task[None]:
        """List the server's tools again, since not every server announces changes."""
        if upstream not in self._reloads or self._reloads[upstream].done():

            async def read() -> None:
                with suppress(Failure):
                    await upstream.server.load_lists(["tools"])

            self._reloads[upstream] = asyncio.create_task(read())
        return self._reloads[upstream]

    def _on_change(self, connection: Connection, change: ConnectionEvent, text: str) -> None:
        upstream = self._by_server.get(connection)
        if upstream is None:
            return
        if change is ConnectionEvent.WARNING:
            self._warn(f"{upstream.prefix}: {text}")
        elif change is ConnectionEvent.NOT_STORED:
            self._warn(f"not recorded: {text}")
        elif change is ConnectionEvent.LISTS:
            self._update_tools(upstream)
        elif change is ConnectionEvent.CONTRACT:
            self._schedule_refresh(upstream)
        elif change is ConnectionEvent.STATE and connection.failure:
            self._warn(f"{upstream.prefix} is down: {connection.failure}")
            upstream.reported_count = None
            self._schedule_refresh(upstream)
        self._wake()

    def _wake(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()

    def _update_tools(self, upstream: Upstream) -> None:
        listing = upstream.server.lists.get("tools")
        if listing is None or listing is upstream.listing:
            return
        upstream.listing = listing
        tools = {item.key: item.definition for item in listing.items if not item.problem}
        hidden = {
            name for name, tool in tools.items() if not self._filter.admits(upstream.prefix, name, tool)
        }
        upstream.hidden = (upstream.hidden - tools.keys()) | hidden
        if upstream.server.is_connected:
            self._report_listing(upstream, listing, len(tools), len(hidden))
        # A list that broke off says nothing about the tools that it lacks.
        tools = upstream.tools | tools if listing.failure else tools
        upstream.tools = {name: tool for name, tool in tools.items() if name not in hidden}
        self.on_tools()

    def _report_listing(self, upstream: Upstream, listing: Listing, count: int, hidden: int) -> None:
        if listing.failure:
            self._warn(f"{upstream.prefix}: its tools could not be listed: {listing.failure}")
            return
        upstream.retry_pause = _FIRST_RETRY
        if upstream.reported_count == count:
            return
        upstream.reported_count = count
        offered = f", of which {count - hidden} offered" if hidden else ""
        self._say("Listed", f"{upstream.prefix}: {plural(count, 'tool')}{offered}")
        if left_out := [item for item in listing.items if item.problem]:
            first = upstream.server.masker.text(f"{clip(left_out[0].key, 60)!r}: {left_out[0].problem}")
            self._warn(f"{upstream.prefix}: {plural(len(left_out), 'tool')} left out, such as {first}")
        if not upstream.has_reported and time.monotonic() < self._startup_deadline:
            self._startup_deadline = min(time.monotonic() + _WAIT_AFTER_LAST, self._launched + _LONGEST_WAIT)

    def _schedule_refresh(self, upstream: Upstream) -> None:
        review = asyncio.create_task(self._refresh_changes(upstream))
        self._refreshes.add(review)
        review.add_done_callback(self._refreshes.discard)

    async def _refresh_changes(self, upstream: Upstream) -> None:
        """Refresh the change flags. A server counts as started only then, so the first search has them."""
        async with upstream.refresh_lock:
            current, flagged = upstream.server.history_recorder.latest_snapshot, len(upstream.changes)
            try:
                await asyncio.to_thread(upstream.changes.refresh, current)
            except CocoError as error:
                self._warn(f"{upstream.prefix}: its changes cannot be flagged: {error}")
        if (count := len(upstream.changes)) > flagged:
            self._say("Changed", f"{upstream.prefix}: the contract of {plural(count, 'tool')}")
        if not upstream.has_reported:
            upstream.has_reported = True
            if all(each.has_reported for each in self):
                for option, pattern in self._filter.unmatched:
                    self._warn(f"no server lists {pattern}, given to {option}")
            self.on_tools()
        self._wake()


def _select_servers(manager: ServerManager, wanted: Collection[str]) -> list[ManagedServer]:
    find = manager.store.servers.find
    chosen = [manager.get(find(name.removeprefix(SAVED_SERVER)).id) for name in wanted]
    if chosen := chosen or [server for server in manager.servers if server.spec.enabled]:
        return chosen
    if manager.servers:
        raise CocoError("every saved server is disabled", "Name the ones to serve.")
    raise CocoError("no server is saved", "Add one with `servers add NAME SOURCE` or `import-config`.")
