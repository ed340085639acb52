"""Reads a server's lists again when it says that they have changed."""

import asyncio
from collections.abc import Awaitable, Callable, Collection

from coco_tui.client.session import Session

# Changes come in bursts.
_PAUSE = 0.1


class ListReloader:
    """Reloads the lists that are marked as stale, once for each burst of notifications."""

    def __init__(self, load: Callable[[set[str]], Awaitable[None]], is_ready: Callable[[], bool]) -> None:
        self._load = load
        self._is_ready = is_ready
        self._stale: set[str] = set()
        self._task: asyncio.Task[None] | None = None

    def mark(self, kinds: Collection[str], session: Session) -> None:
        self._stale.update(kinds)
        if self._task is None or self._task.done():
            self._task = session.start(self._reload())

    async def _reload(self) -> None:
        while self._stale:
            await asyncio.sleep(_PAUSE)
            if self._is_ready():
                kinds, self._stale = self._stale, set()
                await self._load(kinds)
