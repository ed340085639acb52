"""Reads a server's lists, however many pages and faults they have."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from coco_tui.client.failures import Failure, Step, rpc_error_of
from coco_tui.contract.headers import InvalidHeaderMark, header_parameters
from coco_tui.protocol import frames
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.util.text import clip

Fetch = Callable[[str, JsonObject | None], Awaitable[JsonObject]]


class ListItem(NamedTuple):
    """One entry of a list. `key` is its name or URI; `problem` says why it is malformed."""

    kind: str
    key: str
    raw: Json
    problem: str = ""

    @property
    def definition(self) -> JsonObject:
        return as_object(self.raw)

    @property
    def about(self) -> JsonObject:
        """The part of the definition that has its name and description."""
        return PRIMITIVES[self.kind].about(self.raw) if self.kind in PRIMITIVES else self.definition


@dataclass
class Listing:
    """One of a server's lists, such as its tools, as far as it could be read."""

    kind: str
    entries: list[Json] = field(default_factory=list)
    # With a failure, `entries` holds the pages that were read before it.
    failure: Failure | None = None
    warning: str = ""
    # On modern HTTP, a wrong x-mcp-header mark makes a tool or an event type unusable.
    checks_header_marks: bool = False
    # Whether the server declares the list but does not know its method, where that is allowed.
    is_absent: bool = False

    @cached_property
    def items(self) -> list[ListItem]:
        key_name = PRIMITIVES[self.kind].key
        seen: set[str] = set()
        items = []
        for entry in self.entries:
            key = as_text(as_object(entry).get(key_name))
            problem = self._problem(entry, key) or (
                f"another entry has the same {key_name}" if key in seen else ""
            )
            seen.add(key)
            items.append(ListItem(self.kind, key, entry, problem))
        return items

    def find(self, key: str) -> ListItem | None:
        return self._by_key.get(key)

    @cached_property
    def _by_key(self) -> dict[str, ListItem]:
        return {item.key: item for item in reversed(self.items)}

    def _problem(self, entry: Json, key: str) -> str:
        if not isinstance(entry, dict):
            return "this entry is not an object"
        if not key:
            return f"this entry has no {PRIMITIVES[self.kind].key}"
        if self.kind not in ("tools", "events"):
            return ""
        if self.kind == "tools" and not isinstance(entry.get("inputSchema"), dict):
            return "its inputSchema is missing or not an object"
        try:
            if self.checks_header_marks:
                header_parameters(entry.get("inputSchema"))
        except InvalidHeaderMark as error:
            return error.message
        return ""


async def read_list(listing: Listing, fetch: Fetch, *, is_modern: bool) -> None:
    primitive = PRIMITIVES[listing.kind]
    # Servers declare an extension in the handshake too, and yet serve it only in the modern era.
    may_lack_method = primitive.may_lack_method or (primitive.is_extension and not is_modern)
    try:
        await _read_pages(listing, fetch)
    except Failure as failure:
        listing.is_absent = may_lack_method and rpc_error_of(failure).get("code") == frames.METHOD_NOT_FOUND
        if not listing.is_absent:
            listing.failure = failure


async def _read_pages(listing: Listing, fetch: Fetch) -> None:
    method = PRIMITIVES[listing.kind].list_method
    pages: dict[str, list[Json]] = {}
    params: JsonObject | None = None
    for _ in range(limits.LIST_PAGES):
        result = await fetch(method, params)
        page = result.get(listing.kind)
        if not isinstance(page, list):
            raise Failure(Step.REPLY, f"the result of {method} has no `{listing.kind}` list")
        cursor = result.get("nextCursor")
        spelled = dumps(cursor)
        if pages.get(spelled) != page:
            listing.entries += page
        if cursor is None:
            return
        if spelled in pages:
            listing.warning = (
                f"{method} repeated the cursor {clip(spelled, 60)}, so the list may be incomplete"
            )
            return
        pages[spelled] = page
        params = {"cursor": cursor}
    raise Failure(
        Step.LIMIT, f"{method} has more than {limits.LIST_PAGES:,} pages", "Coco shows the ones it read."
    )
