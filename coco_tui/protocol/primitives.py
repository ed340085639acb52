"""The table of primitives: the kinds of thing that a server lists, such as tools and prompts.

Listing, reloading, snapshots, diff, lint, captures, the board and the TUI's tabs all read this table.
"""

from typing import NamedTuple

from coco_tui.protocol import events
from coco_tui.util.jsonvalue import Json, JsonObject, as_object


class Tab(NamedTuple):
    """A tab of the TUI, and the digit key that opens it. Keys 4 and 5 belong to History and Server."""

    title: str
    number: int


class Primitive(NamedTuple):
    """One kind of list that a server may offer."""

    # The member that holds the list, both in a list result and in a snapshot.
    name: str
    noun: str
    list_method: str
    # The method that calls, reads or gets one entry.
    use_method: str
    # The member that identifies an entry.
    key: str
    # The capability that offers the list. With `is_extension`, it is a key of `capabilities.extensions`.
    capability: str
    tab: Tab
    # What lint cites for an entry: a section of the specification, or the URL of an extension's own.
    spec_section: str
    # The notification that announces a change to the list, if there is one.
    list_changed: str = ""
    # An extension's list is left out of snapshots and tabs unless the server declares the extension.
    is_extension: bool = False
    # Whether "method not found" means an empty list, although the server declares the capability.
    may_lack_method: bool = False
    # The member that holds an entry's name and description, if the entry does not hold them itself.
    described_in: str = ""

    def about(self, entry: Json) -> JsonObject:
        """Return the part of an entry that has its name and description."""
        return as_object(as_object(entry).get(self.described_in) if self.described_in else entry)

    def _declaration(self, capabilities: JsonObject | None) -> Json:
        declared = as_object(capabilities)
        return (as_object(declared.get("extensions")) if self.is_extension else declared).get(self.capability)

    def is_declared(self, capabilities: JsonObject | None) -> bool:
        """Return whether a server's capabilities offer this list."""
        return _is_on(self._declaration(capabilities))

    def announces_changes(self, capabilities: JsonObject | None) -> bool:
        settings = as_object(self._declaration(capabilities))
        return bool(self.list_changed) and _is_on(settings.get("listChanged"))

    @property
    def listen_switch(self) -> str:
        """The member of a `subscriptions/listen` filter that asks for this list's changes."""
        return f"{self.capability.rpartition('/')[2]}ListChanged"

    def applies_to(self, capabilities: JsonObject | None) -> bool:
        """Return whether this list is part of the contract of a server with these capabilities."""
        return not self.is_extension or self.is_declared(capabilities)


def _is_on(value: Json) -> bool:
    return value is not None and value is not False


TOOLS = Primitive(
    name="tools",
    noun="tool",
    list_method="tools/list",
    use_method="tools/call",
    key="name",
    capability="tools",
    tab=Tab("Tools", 1),
    spec_section="server/tools#tool",
    list_changed="notifications/tools/list_changed",
)
RESOURCES = Primitive(
    name="resources",
    noun="resource",
    list_method="resources/list",
    use_method="resources/read",
    key="uri",
    capability="resources",
    tab=Tab("Resources", 2),
    spec_section="server/resources#resource",
    list_changed="notifications/resources/list_changed",
)
RESOURCE_TEMPLATES = RESOURCES._replace(
    name="resourceTemplates",
    noun="template",
    list_method="resources/templates/list",
    key="uriTemplate",
    spec_section="server/resources#resource-templates",
    may_lack_method=True,
)
PROMPTS = Primitive(
    name="prompts",
    noun="prompt",
    list_method="prompts/list",
    use_method="prompts/get",
    key="name",
    capability="prompts",
    tab=Tab("Prompts", 3),
    spec_section="server/prompts#prompt",
    list_changed="notifications/prompts/list_changed",
)
SKILLS = Primitive(
    name="skills",
    noun="skill",
    list_method="skills/list",
    use_method="skills/get",
    key="uri",
    capability="io.modelcontextprotocol/skills",
    tab=Tab("Skills", 6),
    spec_section="https://modelcontextprotocol.io/seps/2640-skills-extension",
    is_extension=True,
    described_in="frontmatter",
)
EVENTS = Primitive(
    name="events",
    noun="event type",
    list_method="events/list",
    use_method=events.POLL,
    key="name",
    capability="io.modelcontextprotocol/events",
    tab=Tab("Events", 7),
    spec_section="https://github.com/modelcontextprotocol/ext-events/blob/main/specification/beta/events/events.mdx",
    list_changed="notifications/events/list_changed",
    is_extension=True,
)

PRIMITIVES = {each.name: each for each in (TOOLS, RESOURCES, RESOURCE_TEMPLATES, PROMPTS, SKILLS, EVENTS)}
HISTORY_TAB, SERVER_TAB = Tab("History", 4), Tab("Server", 5)


def listed_by(method: str) -> Primitive | None:
    """Return the primitive that a method such as `tools/list` lists."""
    return next((each for each in PRIMITIVES.values() if each.list_method == method), None)


def used_by(method: str) -> Primitive | None:
    """Return the first primitive whose entries a method such as `tools/call` uses."""
    return next((each for each in PRIMITIVES.values() if each.use_method == method), None)


def schema_list_of(method: Json) -> str:
    """Return the list whose entry has the `inputSchema` of a request's arguments, or "" if there is none."""
    return TOOLS.name if method == TOOLS.use_method else EVENTS.name if method in events.REQUESTS else ""


def changed_by(notification: str) -> list[str]:
    """Return the names of the lists whose change a notification announces."""
    return [name for name, each in PRIMITIVES.items() if notification and each.list_changed == notification]


def tabs() -> dict[Tab, list[Primitive]]:
    """Return each tab with the primitives that it shows, in the order of the table."""
    shown: dict[Tab, list[Primitive]] = {}
    for each in PRIMITIVES.values():
        shown.setdefault(each.tab, []).append(each)
    return shown


def server_tabs() -> list[Tab]:
    """Return every tab that a server can have, in the order of their keys."""
    return sorted([*tabs(), HISTORY_TAB, SERVER_TAB], key=lambda tab: tab.number)
