"""Keeps a server's tab, selections and last call for the next launch."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from coco_tui.client.calls import Outcome, refuse_masked
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.protocol import primitives
from coco_tui.protocol.primitives import Tab
from coco_tui.tui.host import Host
from coco_tui.tui.views.catalog import CatalogView
from coco_tui.util.jsonvalue import JsonObject, as_text

# Parsing a larger reply would hold up the first keys. It stays in the history.
_LARGEST_RESTORED = 4 * 2**20
_LARGEST_SEARCHED = 100_000


class LastVisit:
    """Where the user was on one server. It is stored as a draft of texts, so its secrets are masked."""

    def __init__(
        self, host: Host, server: ManagedServer, catalogs: Mapping[Tab, CatalogView], tab: Callable[[], Tab]
    ) -> None:
        self._host = host
        self._server = server
        self._catalogs = catalogs
        self._tab = tab
        self.last_outcome: Outcome | None = None
        # The history's id of the last call, while that call is from an earlier launch.
        self._stored_id: int | None = None
        self._stored = host.drafts.track(server, "visit", self._describe, {})
        self._is_restoring = "method" in self._stored
        for each, catalog in catalogs.items():
            catalog.select_when_listed(as_text(self._stored.get(each.title)))

    @property
    def tab(self) -> Tab:
        stored = (tab for tab in self._catalogs if tab.title == self._stored.get("tab"))
        return next(stored, primitives.TOOLS.tab)

    def note_call(self, outcome: Outcome) -> None:
        self.last_outcome, self._stored_id = outcome, None

    def with_last_call(self, use: Callable[[Outcome], None]) -> None:
        """Pass on the last call's outcome. One from an earlier launch first gets its secrets back."""
        from coco_tui.client import history

        async def reveal(outcome: Outcome, call_id: int) -> None:
            call = await asyncio.to_thread(history.unmasked_call, self._host.store, call_id, outcome.call)
            refuse_masked(call)
            use(replace(outcome, call=call))

        if self.last_outcome and self._stored_id is not None:
            self._host.spawn(reveal(self.last_outcome, self._stored_id))
        elif self.last_outcome:
            use(self.last_outcome)

    def _describe(self) -> JsonObject:
        tab = self._tab()
        visit = self._stored | {
            "tab": tab.title if tab in self._catalogs and tab != primitives.TOOLS.tab else ""
        }
        visit |= {tab.title: catalog.selection for tab, catalog in self._catalogs.items()}
        if (outcome := self.last_outcome) and self._stored_id is None:
            entries = (catalog.entry_showing(outcome) for catalog in self._catalogs.values())
            call, entry = outcome.call, next(filter(None, entries), "")
            visit |= {"method": call.method, "name": call.name, "entry": entry}
        return {key: text for key, text in visit.items() if text}

    def restore_call(self) -> None:
        """Bring back the last call and its response in the background, once there are lists to show."""
        if self._is_restoring and self._server.lists:
            self._is_restoring = False
            self._host.spawn(self._restore_call())

    async def _restore_call(self) -> None:
        called = as_text(self._stored["method"]), as_text(self._stored.get("name"))
        found = await asyncio.to_thread(lambda: list(self._recorded(1, _LARGEST_RESTORED, called)))
        if found and self.last_outcome is None:
            self._stored_id, outcome = found[0]
            self.last_outcome = outcome
            for catalog in self._catalogs.values() if outcome.reply or outcome.failure else ():
                catalog.show_earlier(as_text(self._stored.get("entry")), outcome)

    def recent_outcomes(self, count: int) -> list[Outcome]:
        """Return the latest calls in the history, newest first, without any large reply."""
        return [outcome for _, outcome in self._recorded(count, _LARGEST_SEARCHED)]

    def _recorded(
        self, count: int, largest: int, called: tuple[str, str] | None = None
    ) -> Iterator[tuple[int, Outcome]]:
        # A history that cannot be read says so in its own view.
        with suppress(CocoError):
            for call_id, record in self._host.store.calls.latest(
                self._server.saved.id, count, largest, called
            ):
                from coco_tui.client.history import outcome_of

                yield call_id, outcome_of(record)
