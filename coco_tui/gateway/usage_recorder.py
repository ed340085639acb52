"""Records the gateway's searches and calls, and which search led to which call."""

import asyncio
import os
import re
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from coco_tui.config.secret_detection import mask_url, secrets_in, weak_values_in
from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.gateway import tool_names
from coco_tui.gateway.tool_text import encodable
from coco_tui.secrets.classification import is_distinctive, is_secret_name, looks_random
from coco_tui.secrets.masking import Masker
from coco_tui.store.gateway_usage import GatewayCall, GatewaySearch, UsageStore
from coco_tui.store.store import Store

_FLUSH_SECONDS = 0.2
_RECENT_SEARCHES = 64
_FOLLOW_SECONDS = 300
_DECLARED = re.compile(r"""\b(?=([\w-]+)(\s*:\s*|\s+is\s+|\s+to\s+|\s+)("[^"]+"|'[^']+'|\S+))""")


@dataclass
class _RecentSearch:
    search_id: int
    at: float
    owner: Hashable
    names: list[str]
    is_followed: bool = False


class UsageRecorder:
    """Stores the searches and calls that `stats --gateway` reports, with secrets masked."""

    def __init__(self, store: Store, masker: Masker, warn: Callable[[str], None]) -> None:
        self._usage = UsageStore(store.database)
        self._store = store
        self._masker = masker
        self._warn = warn
        self._unwritten: list[GatewaySearch | GatewayCall] = []
        self._searches: deque[_RecentSearch] = deque(maxlen=_RECENT_SEARCHES)

    def record_search(self, owner: Hashable, request: str, found: list[str]) -> None:
        search = _RecentSearch(int.from_bytes(os.urandom(7)), time.time(), owner, found)
        self._searches.appendleft(search)
        self._queue(GatewaySearch(search.search_id, search.at, request, len(found)))

    def begin_call(
        self, owner: Hashable, server_id: int, name: str, is_direct: bool
    ) -> Callable[[str, float | None], None]:
        """Return a function that records the call's status and its round-trip time, if any."""
        at, started = time.time(), time.perf_counter()
        trace, tool = self._originating_search(owner, name, is_direct), tool_names.split(name)[1]
        return lambda status, elapsed: self._queue(
            GatewayCall(
                server_id, at, tool, status, elapsed or time.perf_counter() - started, is_direct, *trace
            )
        )

    def _originating_search(
        self, owner: Hashable, name: str, is_direct: bool
    ) -> tuple[int | None, int | None]:
        """Return the id of the search that led to a call, and the tool's rank in its results."""
        since = time.time() - _FOLLOW_SECONDS
        searches = [search for search in self._searches if search.owner == owner and search.at > since]
        for search in searches:
            if name in search.names:
                search.is_followed = True
                return search.search_id, search.names.index(name) + 1
        if searches and not searches[0].is_followed and not is_direct:
            searches[0].is_followed = True
            return searches[0].search_id, None
        return None, None

    def _queue(self, row: GatewaySearch | GatewayCall) -> None:
        """Queue a row for a batched write, since a transaction costs more than a quick call."""
        if not self._unwritten:
            asyncio.get_running_loop().call_later(_FLUSH_SECONDS, self.flush)
        self._unwritten.append(row)

    def flush(self) -> None:
        rows, self._unwritten = self._unwritten, []
        if rows:
            self._store.write(self._save, rows)

    def _save(self, rows: list[GatewaySearch | GatewayCall]) -> None:
        try:
            self._usage.add([self._storable(row) for row in rows])
        except CocoError as error:
            self._warn(f"not recorded: {error}")

    def _storable(self, row: GatewaySearch | GatewayCall) -> GatewaySearch | GatewayCall:
        if isinstance(row, GatewaySearch):
            known = self._saved_secrets.text(self._masker.text(row.request))
            return row._replace(request=mask_likely_secrets(encodable(known)))
        return row._replace(tool=encodable(self._masker.text(row.tool)))

    @cached_property
    def _saved_secrets(self) -> Masker:
        """A masker for the secrets of all saved servers, including those that are not served."""
        masker, servers = Masker(), self._store.servers
        for saved in servers.all():
            with suppress(CocoError):
                spec = servers.reveal(saved)
                masker.add([*secrets_in(spec), *filter(is_distinctive, weak_values_in(spec))])
        return masker


def mask_likely_secrets(request: str) -> str:
    """Mask known token formats, random-looking words and values introduced as passwords."""
    request = re.sub(
        r"[\w=+-]{16,}", lambda word: MASK if looks_random(word[0]) else word[0], mask_url(request)
    )
    declared = [
        value
        for name, link, value in _DECLARED.findall(request)
        # "password reset" and "a token to use" give nothing away.
        if is_secret_name(name) and (link.strip() in (":", "is") or not value.rstrip(".,?!").isalpha())
    ]
    return Masker(value for value in declared if MASK not in value).text(request)
