"""Notes searches and calls, and which search led to which call."""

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
from coco_tui.errors import CocoError
from coco_tui.gateway import names
from coco_tui.gateway.tool_text import encodable
from coco_tui.secrets.classification import is_distinctive, is_secret_name, looks_random
from coco_tui.secrets.masking import MASK, Masker
from coco_tui.store.gateway_usage import GatewayCall, GatewaySearch, UsageStore
from coco_tui.store.store import Store

_GATHER_SECONDS = 0.2
_RECENT_SEARCHES = 64
_FOLLOW_SECONDS = 300
_DECLARED = re.compile(r"""\b(?=([\w-]+)(\s*:\s*|\s+is\s+|\s+to\s+|\s+)("[^"]+"|'[^']+'|\S+))""")


@dataclass
class _Offer:
    search_id: int
    at: float
    owner: Hashable
    names: list[str]
    is_followed: bool = False


class UsageRecorder:
    def __init__(self, store: Store, masker: Masker, warn: Callable[[str], None]) -> None:
        self._usage = UsageStore(store.database)
        self._store = store
        self._masker = masker
        self._warn = warn
        self._unwritten: list[GatewaySearch | GatewayCall] = []
        self._offers: deque[_Offer] = deque(maxlen=_RECENT_SEARCHES)

    def note_search(self, owner: Hashable, request: str, found: list[str]) -> None:
        offer = _Offer(int.from_bytes(os.urandom(7)), time.time(), owner, found)
        self._offers.appendleft(offer)
        self.note(GatewaySearch(offer.search_id, offer.at, request, len(found)))

    def begin_call(
        self, owner: Hashable, server_id: int, name: str, is_direct: bool
    ) -> Callable[[str, float | None], None]:
        """Gives the function that notes how the call ended, and its round trip if it had one."""
        at, started = time.time(), time.perf_counter()
        trace, tool = self._trace(owner, name, is_direct), names.split(name)[1]
        return lambda status, elapsed: self.note(
            GatewayCall(
                server_id, at, tool, status, elapsed or time.perf_counter() - started, is_direct, *trace
            )
        )

    def _trace(self, owner: Hashable, name: str, is_direct: bool) -> tuple[int | None, int | None]:
        """The search that a call follows from, and the tool's place among its results."""
        since = time.time() - _FOLLOW_SECONDS
        offers = [offer for offer in self._offers if offer.owner == owner and offer.at > since]
        for offer in offers:
            if name in offer.names:
                offer.is_followed = True
                return offer.search_id, offer.names.index(name) + 1
        if offers and not offers[0].is_followed and not is_direct:
            offers[0].is_followed = True
            return offers[0].search_id, None
        return None, None

    def note(self, row: GatewaySearch | GatewayCall) -> None:
        """Rows are gathered, since a transaction costs more than a quick call does."""
        if not self._unwritten:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)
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
            return row._replace(request=scrubbed(encodable(known)))
        return row._replace(tool=encodable(self._masker.text(row.tool)))

    @cached_property
    def _saved_secrets(self) -> Masker:
        """Also those of servers that are not served, or have not connected."""
        masker, servers = Masker(), self._store.servers
        for saved in servers.all():
            with suppress(CocoError):
                spec = servers.reveal(saved)
                masker.add([*secrets_in(spec), *filter(is_distinctive, weak_values_in(spec))])
        return masker


def scrubbed(request: str) -> str:
    """Without what looks secret: known kinds of token, random words, and what is said to be a password."""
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
