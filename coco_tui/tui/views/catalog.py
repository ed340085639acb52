"""Defines the view that lists a server's tools, resources or prompts."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from coco_tui.client.calls import Outcome
from coco_tui.client.catalog import Listing, ListItem
from coco_tui.client.connection import ConnectionEvent
from coco_tui.client.manager import ManagedServer
from coco_tui.contract.apps import app_mark
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES, SKILLS
from coco_tui.schema.field import Field
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span, shorten_middle, width_of
from coco_tui.tui.toolkit.rows.entry_list import EntryList, filter_and_rank
from coco_tui.tui.views.base import Detail, Page, View, no_match_advice
from coco_tui.tui.views.items import ItemDetail
from coco_tui.tui.views.prompts import PromptDetail
from coco_tui.tui.views.resources import ANY_URI, ResourceDetail, TemplateDetail
from coco_tui.tui.views.tools import ToolDetail, safety_mark
from coco_tui.util.jsonvalue import as_text

_DETAILS: dict[str, type[ItemDetail]] = {
    "tools": ToolDetail,
    "prompts": PromptDetail,
    "resourceTemplates": TemplateDetail,
}
_Suggest: TypeAlias = Callable[[str, Field], Sequence[Suggestion]]


class CatalogView(View):
    """Lists the primitives of one tab, and keeps a detail for each entry that was opened."""

    entries: EntryList[ListItem]
    needs_connection = True

    def __init__(
        self, host: Host, server: ManagedServer, title: str, kinds: Sequence[str], suggest: _Suggest
    ) -> None:
        self.title = title
        self._host = host
        self._server = server
        self._kinds = kinds
        self._suggest = suggest
        # The entry that an earlier launch had selected, until its list arrives.
        self._awaited = ""
        # The response from an earlier launch, until its entry is opened.
        self._earlier: dict[str, Outcome] = {}
        self._details: dict[tuple[str, str], ItemDetail] = {}
        self._updated: set[str] = set()
        # The skills that the user opened by their URIs.
        self._unlisted: dict[str, ListItem] = {}
        # The selected entry and its row, once the server no longer lists it.
        self._gone: tuple[int, ListItem] | None = None
        self.entries = EntryList(self._matching, self._draw, _identity)
        self.entries.shares_paging_key = True
        self.on_change(ConnectionEvent.LISTS, "")

    @property
    def is_offered(self) -> bool:
        """Whether the server has this tab. Offline, its last snapshot tells."""
        server = self._server
        capabilities = server.live.handshake_result.capabilities if server.is_connected else None
        if capabilities is None and any(listing.entries for listing in self._listings):
            return True
        return any(PRIMITIVES[kind].applies_to(capabilities) for kind in self._kinds)

    @property
    def _listings(self) -> list[Listing]:
        return [self._server.lists[kind] for kind in self._kinds if kind in self._server.lists]

    def _matching(self, query: str) -> Sequence[ListItem]:
        items = [item for listing in self._listings for item in listing.items]
        # It stays through a restart, or its form would give way to a neighbour's.
        if self.entries.selected is ANY_URI or (
            "resources" in self._kinds
            and self._server.is_connected
            and self._server.live.handshake_result.offers("resources")
        ):
            items += [ANY_URI] if len(self._listings) == len(self._kinds) else []
        if self._unlisted:
            items = [*(item for item in items if item.key not in self._unlisted), *self._unlisted.values()]
        if self._gone:
            items.insert(*self._gone)
        if not query:
            self.entries.fit_names(map(_name, items), marks=4)
        found = filter_and_rank(items, query, _searchable)
        self.entries.empty_text = "Nothing matches the filter." if items else self._empty_text(brief=True)
        return found

    def _draw(self, item: ListItem) -> Line:
        server = self._server
        role = "faint" if not server.is_connected or item is ANY_URI else "text"
        name = _name(item)
        if item.problem:
            return [("✕ ", "error"), (name, role)]
        marks: Line = [(" {}", "faint")] if item.kind == "resourceTemplates" else []
        marks += [(" gone", "warning")] if self._is_gone(item) else []
        if detail := self._details.get((item.kind, item.key)):
            marks += detail.marks()
        if "resources" in self._kinds and (uris := self._uris_of(item) & server.subscribed):
            marks.append((" updated", "warning") if uris & self._updated else (" ◉", "accent"))
        marks += [(" app", "accent")] if item.kind == "tools" and app_mark(item.raw) else []
        if item.kind == "tools" and (mark := safety_mark(item.definition))[0]:
            marks.append(mark)
        return [
            (shorten_middle(name, self.entries.width - width_of(marks) - bool(marks)), role),
            *([GAP] if marks else []),
            *marks,
        ]

    def _uris_of(self, item: ListItem) -> set[str]:
        detail = self._details.get((item.kind, item.key))
        return {item.key, *(detail.subscribed if isinstance(detail, ResourceDetail) else ())}

    def badges(self) -> list[Span]:
        listings = self._listings
        total = sum(len(listing.entries) for listing in listings)
        count = f"{self.entries.count:,}/{total:,}" if self.entries.query.text else f"{total:,}"
        is_faulty = any(listing.failure or listing.warning for listing in listings)
        return [(count, "muted"), (" ▲" if is_faulty else "", "warning")] if listings else []

    def detail(self) -> Detail:
        item = self.entries.selected
        if item is None:
            is_filtered = self.entries.query.text
            return Page(self.title, no_match_advice() if is_filtered else self._empty_text())
        key = item.kind, item.key + item.problem
        if key not in self._details or self._details[key].item.raw != item.raw:
            detail = _detail_type(item.kind)(self._host, self._server, item)
            draft = self._host.drafts.track(
                self._server, " ".join(key), lambda: detail.arguments.draft(), item.definition
            )
            if previous := self._details.get(key):
                detail.take_over(previous)
            else:
                detail.arguments.restore(draft)
            detail.on_run = lambda outcome: self._updated.discard(outcome.call.name or "")
            detail.suggest = partial(self._suggest, item.key)
            self._details[key] = detail
        response = self._details[key].response
        if (earlier := self._earlier.pop(" ".join(key), None)) and not (response.outcome or response.task):
            response.show(earlier)
            response.outdate()
        self._details[key].list_warning = (
            "▲ The server no longer lists this." if self._is_gone(item) else self._list_warning()
        )
        return self._details[key]

    @property
    def selection(self) -> str:
        """The selected entry's kind and key. It is empty for the first, which is selected anyway."""
        item = self.entries.selected
        is_moved = self.entries.cursor or self.entries.query.text
        return f"{item.kind} {item.key}" if item and is_moved else self._awaited

    def select_when_listed(self, selection: str) -> None:
        self._awaited = selection
        self._select_awaited()

    def _select_awaited(self) -> None:
        kind, _, key = self._awaited.partition(" ")
        is_untouched = not (self.entries.cursor or self.entries.query.text)
        is_found = bool(kind) and is_untouched and self.entries.select((kind, key, ""))
        if is_found or not is_untouched or (kind in self._server.lists and self._server.is_connected):
            self._awaited = ""

    def entry_showing(self, outcome: Outcome) -> str:
        """Return the kind and key of the entry whose response this is, or an empty string."""
        showing = (key for key, detail in self._details.items() if detail.response.outcome is outcome)
        return " ".join(next(showing, ()))

    def show_earlier(self, entry: str, outcome: Outcome) -> None:
        self._earlier = {entry: outcome}

    def show(self, key: str, kind: str = "") -> ItemDetail:
        """Select an entry by its name or URI. A resource that is not listed is read as any URI."""
        self.entries.query.replace("")
        kind = kind or self._kinds[0]
        is_found = self.entries.select((kind, key, "")) or self.entries.select((ANY_URI.kind, "", ""))
        detail = self.detail()
        if not is_found or not isinstance(detail, ItemDetail):
            raise CocoError(f"{self._server.label} lists no {PRIMITIVES[kind].noun} named {key}")
        return detail

    @disabled_reason("open_skill")
    def disabled_reason_open_skill(self) -> str:
        return "" if SKILLS.name in self._kinds and self._server.is_connected else IRRELEVANT

    @action("open_skill")
    def action_open_skill(self) -> None:
        from coco_tui.client.skills import find_file

        async def open_skill(uri: str) -> None:
            skill, _ = await find_file(self._server, uri.strip())
            if not any(listing.find(skill.uri) for listing in self._listings):
                self._unlisted[skill.uri] = ListItem(SKILLS.name, skill.uri, skill.entry)
                self.entries.reload()
            self.show(skill.uri)

        self._host.ask("Open a skill", "Its URI:", lambda uri: self._host.spawn(open_skill(uri)))

    def _list_warning(self) -> str:
        return " ".join(
            f"▲ {PRIMITIVES[each.kind].list_method}: {each.failure.message}"
            if each.failure
            else f"▲ {each.warning}"
            for each in self._listings
            if each.failure or each.warning
        )

    def _empty_text(self, brief: bool = False) -> str:
        server, noun = self._server, self.title.lower()
        if server.is_starting:
            return "Connecting…"
        if not server.is_connected:
            return "Not connected."
        if len(self._listings) < len(self._kinds):
            return "Loading…"
        if failure := next((listing.failure for listing in self._listings if listing.failure), None):
            return "The list failed." if brief else f"{failure}\n\n{key_for('reload')} asks again."
        if brief:
            return f"No {noun}."
        if not PRIMITIVES[self._kinds[0]].is_declared(server.live.handshake_result.capabilities):
            return f"The server doesn't offer {noun}. {key_for('view_5')} shows what it does offer."
        if self._listings[0].is_absent:
            return f"The server has {noun} only in the modern era. {key_for('switch_era')} reconnects in it."
        return f"The server lists no {noun}. {key_for('reload')} asks again."

    def _reload(self) -> None:
        """Reload the list. The selection never slides to a neighbour, which the next key would then run."""
        selected, self._gone = self.entries.selected, None
        is_whole = not any(listing.failure for listing in self._listings)
        if selected is None or selected is ANY_URI or selected.key in self._unlisted or not is_whole:
            self.entries.reload()
            return
        items = (item for listing in self._listings for item in listing.items)
        namesakes = [item for item in items if (item.kind, item.key) == (selected.kind, selected.key)]
        self._gone = None if namesakes else (self.entries.cursor, selected)
        self.entries.reload()
        if namesakes and all(item.problem != selected.problem for item in namesakes):
            self.entries.select(_identity(namesakes[0]))

    def _is_gone(self, item: ListItem) -> bool:
        return self._gone is not None and self._gone[1] is item

    def on_change(self, change: ConnectionEvent, text: str) -> None:
        if change in (ConnectionEvent.LISTS, ConnectionEvent.STATE):
            self._reload()
            self._select_awaited()
        elif change is ConnectionEvent.RESOURCE:
            self._updated.add(text)


def _detail_type(kind: str) -> type[ItemDetail]:
    if kind == SKILLS.name:
        from coco_tui.tui.views.skills import SkillDetail

        return SkillDetail
    if kind == "events":
        from coco_tui.tui.views.events import EventDetail

        return EventDetail
    return _DETAILS.get(kind, ResourceDetail)


def _name(item: ListItem) -> str:
    return as_text(item.about.get("name")) or item.key or "(unnamed)"


def _identity(item: ListItem) -> tuple[str, str, str]:
    return item.kind, item.key, item.problem


def _searchable(item: ListItem) -> tuple[str, str]:
    name, title, description = (as_text(item.about.get(key)) for key in ("name", "title", "description"))
    return name, f"{item.key} {title} {description}"
