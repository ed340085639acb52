"""Keeps many saved servers connected at once, each with its own log."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from coco_tui.client.calls import Call, Outcome, Progress
from coco_tui.client.catalog import Listing
from coco_tui.client.connection import LONG_FRAME, ClientContext, Connection, ConnectionEvent, State
from coco_tui.client.failures import Failure
from coco_tui.client.front_end_relay import FrontEndRelay
from coco_tui.client.history_recorder import HistoryRecorder
from coco_tui.client.sources import delete_server
from coco_tui.config.server_spec import MaskedSpec, ServerSpec
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.store.display_names import display_name
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store
from coco_tui.wire.live_log import LiveLogFile

if TYPE_CHECKING:
    from coco_tui.client.file_watcher import FileWatcher


class ManagedServer(Connection):
    """A connection to a saved server, with its own log, history and file watcher."""

    history_recorder: HistoryRecorder

    def __init__(self, manager: "ServerManager", saved: SavedServer) -> None:
        self._manager = manager
        # Beside the database, since the temporary folder is often in memory.
        self.log = LiveLogFile(manager.store.database.path.parent, lambda: manager.on_log(self))
        history_recorder = HistoryRecorder(
            manager.store,
            saved,
            tracks_changes=not manager.is_unattended,
            is_unattended=manager.is_unattended,
        )
        super().__init__(saved.known_spec, manager.client_context, self.log.append, history_recorder)
        # The file whose change caused the current connect; empty where the user asked for it.
        self.restarted_by = ""
        self._is_due_to_connect = False
        # Whether a process of this server has been started and sent the handshake.
        self.is_launched = False
        self._files: FileWatcher | None = None
        # The stored settings, with their secrets, that `spec` was made from. None until those are read.
        self.base = None if saved.has_secrets else saved.stored_spec
        self._last_snapshot: Snapshot | None = None
        self._connecting: set[asyncio.Task[None]] = set()

    @property
    def saved(self) -> SavedServer:
        return self.history_recorder.server

    @property
    def label(self) -> str:
        """Its name; or, where that is only its address, what it calls itself."""
        if not self.saved.is_unnamed:
            return self.saved.name
        reported = self.live.handshake_result.server_info.get("name") if self.is_connected else None
        if isinstance(reported, str) and reported:
            self.history_recorder.reported_name = self.masker.text(reported)
        others = ((each.saved, each.history_recorder.reported_name) for each in self._manager.servers)
        return display_name(self.saved, self.history_recorder.reported_name, others)

    def use(self, spec: ServerSpec) -> None:
        """Take these settings, with their real secrets, for the next connect."""
        self.spec = spec

    async def reveal(self) -> ServerSpec:
        """Return the settings with their real secrets, which are read if they have not been yet."""
        if isinstance(self.spec, MaskedSpec):
            self.spec = self.base = await asyncio.to_thread(
                self.history_recorder.store.servers.reveal, self.saved
            )
        return self.spec

    def load_last_snapshot(self) -> Snapshot | None:
        """Return the last stored contract, and use its lists until the live ones are read."""
        if self._last_snapshot is None:
            self._last_snapshot = self.history_recorder.store.snapshots.recent(self.saved.id)
            for kind, entries in self._last_snapshot.lists.items() if self._last_snapshot else ():
                self.lists.setdefault(kind, Listing(kind, entries))
        return self._last_snapshot

    def export_log(self) -> Iterator[bytes]:
        """Return the log's content, to be read in a thread. Long frames are masked strictly only now."""
        mask = self.masker.strict.json
        return (
            b"\n".join(mask(line) if len(line) > LONG_FRAME else line for line in block.split(b"\n"))
            for block in self.log.blocks()
        )

    @property
    def is_modern(self) -> bool:
        """Whether it is connected, and in the modern era."""
        return self.is_connected and self.live.handshake_result.is_modern

    @property
    def is_watching(self) -> bool:
        """Whether its files are watched, which lasts from a start until a stop, even after a failure."""
        return self._files is not None and not self._files.has_failed

    @property
    def is_starting(self) -> bool:
        """Whether it has been started and has not yet connected or failed."""
        return self._is_due_to_connect or self.state is State.CONNECTING

    @property
    def is_offline(self) -> bool:
        return not (self.is_connected or self.is_starting)

    async def ready(self) -> None:
        """Connect if need be, and wait for that. A failure shows in the state."""
        if self.is_offline:
            self.start()
        while self._connecting:
            await asyncio.wait(self._connecting)

    def start(self, restarted_by: str = "") -> asyncio.Task[None]:
        """Connect, or reconnect, and read the lists in the background. A failure shows in the state."""
        earlier = self._cancel_connecting()
        self.restarted_by = restarted_by
        self._is_due_to_connect = True
        self._follow_watch_setting()

        async def connect() -> None:
            if earlier:
                await asyncio.wait(earlier)
            with suppress(Failure):
                with self._files.starting() if self._files else nullcontext():
                    await self.connect(self._prepare, self._note_launch)
                await self.load_lists()

        task = asyncio.create_task(connect())
        self._connecting.add(task)
        task.add_done_callback(self._connecting.discard)
        return task

    def _note_launch(self) -> None:
        self.is_launched = True

    async def _prepare(self) -> ServerSpec:
        self._is_due_to_connect = False
        self.history_recorder.begin_session()
        if self._files:
            # Wait for the watcher, so that an edit just after the launch is not missed.
            await self._files.armed.wait()
        if isinstance(self.spec, ServerSpec) and self.base is None:
            # It was started with this run's options, which a later edit must tell from what is stored.
            with suppress(CocoError):
                self.base = await asyncio.to_thread(self.history_recorder.store.servers.reveal, self.saved)
        return await self.reveal()

    async def run(
        self,
        call: Call,
        on_progress: Callable[[Progress], None] = lambda _: None,
        before_recording: Callable[[Outcome], None] | None = None,
    ) -> Outcome:
        with self._files.calling() if self._files else nullcontext():
            return await super().run(call, on_progress, before_recording)

    async def adjust(self, **settings: object) -> None:
        await super().adjust(**settings)
        if self.state is not State.DISCONNECTED:
            self._follow_watch_setting()

    def _follow_watch_setting(self) -> None:
        paths = self.spec.watch if self.spec.command else ()
        if self._files and (self._files.paths != paths or self._files.has_failed):
            self._stop_watching()
        if paths and not self._files:
            from coco_tui.client.file_watcher import FileWatcher

            warn = partial(self.announce, ConnectionEvent.WARNING)
            self._files = FileWatcher(paths, self.history_recorder.store.database.path, self.start, warn)

    def _stop_watching(self) -> None:
        if self._files:
            self._files.close()
            self._files = None

    async def stop(self) -> None:
        self._is_due_to_connect = False
        self._stop_watching()
        if earlier := self._cancel_connecting():
            await asyncio.wait(earlier)
        # A start that came meanwhile has the last word.
        if self._connecting.issubset(earlier):
            await self.disconnect()

    def _cancel_connecting(self) -> list[asyncio.Task[None]]:
        for task in self._connecting:
            if not task.cancelling():
                task.cancel()
        return list(self._connecting)


class ServerManager:
    """Holds a ManagedServer for each saved server, and saves, updates and deletes them."""

    def __init__(
        self,
        store: Store,
        client_context: ClientContext,
        *,
        is_unattended: bool = False,
        front_end: FrontEndRelay | None = None,
    ) -> None:
        self.store = store
        self.is_unattended = is_unattended
        # What an interactive front end attaches to, once it runs.
        self.front_end = front_end or FrontEndRelay()
        self.client_context = client_context
        self.on_log: Callable[[ManagedServer], None] = lambda _server: None
        self.servers: list[ManagedServer] = []
        self.refresh()

    def refresh(self) -> None:
        """Reload the saved servers, which another process may have changed. Those in use stay as they are."""
        stored = {saved.id: saved for saved in self.store.servers.all()}
        for server in list(self.servers):
            saved = stored.pop(server.saved.id, None)
            if not server.is_offline or server.is_watching:
                continue
            if saved is None:
                self._drop(server)
            elif saved.stored_spec != server.saved.stored_spec:
                server.history_recorder.server, server.spec = saved, saved.known_spec
                server.base = None if saved.has_secrets else saved.stored_spec
        self.servers += [ManagedServer(self, saved) for saved in stored.values()]

    def _drop(self, server: ManagedServer) -> None:
        if server in self.servers:
            self.servers.remove(server)
            server.log.clear()

    def get(self, server_id: int) -> ManagedServer:
        if all(server.saved.id != server_id for server in self.servers):
            self.refresh()
        return next(server for server in self.servers if server.saved.id == server_id)

    async def save(self, spec: ServerSpec, existing: ManagedServer | None = None) -> ManagedServer:
        """Save a server. An edit keeps what another process has changed meanwhile in other settings."""
        servers = self.store.servers

        def store() -> tuple[SavedServer, ServerSpec]:
            merged = spec
            # Where the stored settings are gone, unreadable or at odds with these, these stand.
            with suppress(CocoError):
                if existing and existing.base:
                    both = spec.rebased(existing.base, servers.reveal(servers.get(existing.saved.id)))
                    both.check()
                    merged = both
            return servers.save(merged, existing.saved if existing else None), merged

        saved, spec = await self.store.write(store)
        server = self.get(saved.id)
        server.history_recorder.server = saved
        server.base = replace(spec, name=saved.name)
        server.use(server.base)
        return server

    async def update(self, server: ManagedServer, **settings: Any) -> None:
        """Store only these settings: neither this run's options, nor over another Coco's changes."""
        servers = self.store.servers

        def store() -> tuple[SavedServer, ServerSpec]:
            saved = servers.get(server.saved.id)
            spec = replace(servers.reveal(saved), **settings)
            return servers.save(spec, saved), spec

        await server.reveal()
        server.history_recorder.server, stored = await self.store.write(store)
        # This run's options stay on top of what is stored now.
        spec = await server.reveal()
        spec = spec.rebased(server.base, stored) if server.base else spec
        server.spec, server.base = replace(spec, **settings), stored

    async def delete(self, server: ManagedServer) -> str:
        """Delete a server. Return a warning if its OAuth credentials could not be deleted with it."""
        await server.stop()
        await server.stored()
        warning = await delete_server(self.store, server.saved, server.inputs)
        self._drop(server)
        return warning

    async def close(self) -> None:
        await asyncio.gather(*(server.stop() for server in self.servers))
        for server in self.servers:
            server.history_recorder.stop_tracking()
            await server.stored()
            server.log.clear()
