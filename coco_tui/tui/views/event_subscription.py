"""Follows an event type in the background, through reconnections, and stores its cursor."""

import asyncio
import hashlib
import json
import time
from collections import deque

from coco_tui.client.event_feed import EventFeed
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import EVENTS
from coco_tui.tui.host import Host
from coco_tui.tui.response.event_table import EventTable
from coco_tui.tui.toolkit.lines import Span
from coco_tui.util.jsonvalue import Json, as_object
from coco_tui.util.text import as_sentence

_TICK = 0.25
_SHOWN_WARNINGS = 2
_CURSORS = "eventCursors"
_MOST_CURSORS = 100
_SECONDS_BETWEEN_SAVES = 5


class Subscription:
    """An event type with one set of arguments: its events so far, and the task that follows them."""

    def __init__(self, host: Host, server: ManagedServer, name: str, arguments: Json) -> None:
        self._host, self._server = host, server
        self._key = cursor_key(server, name, arguments)
        self.warnings: deque[str] = deque(maxlen=_SHOWN_WARNINGS)
        self.feed = EventFeed(server, name, arguments, self._warn, saved_cursor(host, self._key))
        self.table = EventTable(lambda: host.masker)
        self.task: asyncio.Task[None] | None = None
        self.failure: CocoError | None = None
        self.mode = ""
        self._is_confirmed = False

    def start(self, mode: str) -> None:
        self.stop()
        self.mode, self.failure = mode, None
        self.warnings.clear()
        self.task = self._host.spawn(self._run(), is_endless=True)
        self._host.spawn(self._until_started())

    def stop(self) -> None:
        task, self.task = self.task, None
        if task:
            task.cancel()
        self.feed.close()
        self.save_cursor()

    def status(self) -> Span:
        if self.task is None:
            return ("✕ ended", "error") if self.failure else ("○ stopped", "muted")
        if not self._server.is_connected:
            return "◌ not connected", "warning"
        if self.feed.trouble or not self._is_confirmed:
            return "◌ retrying" if self.feed.trouble else "◌ starting", "warning"
        return "● live", "ok"

    def save_cursor(self) -> None:
        if self.feed.cursor != saved_cursor(self._host, self._key):
            saved = as_object(self._host.settings.get(_CURSORS))
            others = [each for each in saved.items() if each[0] != self._key][1 - _MOST_CURSORS :]
            self._host.remember(_CURSORS, {**dict(others), self._key: self.feed.cursor})

    def _warn(self, text: str) -> None:
        self.warnings.append(f"▲ {time.strftime('%H:%M:%S')} {as_sentence(text)}.")
        self._host.repaint_soon()

    async def _until_started(self) -> None:
        """Give a screenshot something to wait for: the confirmation and the first events."""
        while self.task and self._server.is_connected and not self._is_confirmed:
            await asyncio.sleep(_TICK)
        await asyncio.sleep(_TICK)
        self.table.catch_up()

    async def _run(self) -> None:
        showing = asyncio.create_task(self._keep_showing())
        try:
            while self._server in self._host.servers:
                if self._server.is_connected:
                    await self._follow_session()
                await asyncio.sleep(_TICK)
        except CocoError as error:
            self.failure = error
            self._host.say(f"{self.feed.name}: {error.message}", "error")
        finally:
            showing.cancel()
        self.task = None
        self.stop()

    async def _follow_session(self) -> None:
        """Take events until the connection ends. The next one resumes from the cursor."""
        session, self._is_confirmed = self._server.live, False
        # The definition says which arguments go into headers, and the other era has no events at all.
        if EVENTS.name not in session.lists or not EVENTS.is_declared(session.handshake_result.capabilities):
            return
        try:
            await self.feed.open(self.mode)
            self._is_confirmed = True
            while True:
                self.table.add(await self.feed.take())
        except CocoError:
            if session is self._server.session:
                raise
            self._warn(f"the connection ended; once it is back, {self.feed.resumption}")

    async def _keep_showing(self) -> None:
        """Renew the table a few times a second at most, however fast the events come."""
        shown, saved_at = None, 0.0
        while True:
            await asyncio.sleep(_TICK)
            self.table.catch_up()
            if (state := (self.table.total, self.table.unshown, self.status())) != shown:
                shown = state
                self._host.repaint_soon()
            if time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                saved_at = time.monotonic()
                self.save_cursor()


def cursor_key(server: ManagedServer, name: str, arguments: Json) -> str:
    """Return what a cursor is stored under. It is a digest, since arguments may hold secrets."""
    parts = [server.saved.id, server.saved.masked.address, name, arguments]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:24]


def saved_cursor(host: Host, key: str) -> Json:
    return as_object(host.settings.get(_CURSORS)).get(key)
