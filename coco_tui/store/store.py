"""Opens the database and the secret store, and groups their tables in one object."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, TypeVar

from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.calls import CallStore
from coco_tui.store.collections import CollectionStore
from coco_tui.store.database import Database
from coco_tui.store.drafts import DraftStore
from coco_tui.store.health_checks import HealthCheckStore
from coco_tui.store.servers import ServerStore
from coco_tui.store.settings import SettingsStore
from coco_tui.store.snapshots import SnapshotStore
from coco_tui.util import paths

if TYPE_CHECKING:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

P = ParamSpec("P")
T = TypeVar("T")


class Store:
    """Everything that Coco stores, with one attribute for each kind of data."""

    def __init__(self, path: Path | None = None, secrets: SecretStore | None = None) -> None:
        self.database = Database(path or paths.default_database())
        self.secrets = secrets or SecretStore(paths.secrets_file())
        self.servers = ServerStore(self.database, self.secrets)
        self.calls = CallStore(self.database)
        self.collections = CollectionStore(self.database)
        self.snapshots = SnapshotStore(self.database)
        self.health_checks = HealthCheckStore(self.database)
        self.settings = SettingsStore(self.database)
        self.drafts = DraftStore(self.database)
        self._writer: ThreadPoolExecutor | None = None
        # What cannot be cleared now stays on record for the next start.
        with suppress(CocoError):
            self.servers.delete_orphaned_secrets()

    def write(self, change: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[T]":
        """Make a change off the event loop, in order. It is made even if nobody waits for it."""
        # A command that only reads starts a quarter sooner without these.
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        self._writer = self._writer or ThreadPoolExecutor(max_workers=1)
        return asyncio.shield(asyncio.wrap_future(self._writer.submit(change, *args, **kwargs)))

    def close(self) -> None:
        if self._writer:
            self._writer.shutdown()
        self.database.close()
