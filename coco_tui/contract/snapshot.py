"""Everything a server declares, as the server spelled it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps

FORMAT_VERSION = 1


class ListKind(NamedTuple):
    method: str
    capability: str
    key: str
    noun: str


# By the member that holds the list, in a list result and in a snapshot alike.
LISTS = {
    "tools": ListKind("tools/list", "tools", "name", "tool"),
    "resources": ListKind("resources/list", "resources", "uri", "resource"),
    "resourceTemplates": ListKind("resources/templates/list", "resources", "uriTemplate", "template"),
    "prompts": ListKind("prompts/list", "prompts", "name", "prompt"),
}


def by_key(list_name: str, entries: list[Json]) -> dict[str, list[JsonObject]]:
    """The entries that can be called, by name or URI. A faulty server may repeat one."""
    named: dict[str, list[JsonObject]] = {}
    for entry in entries:
        key = as_object(entry).get(LISTS[list_name].key)
        if isinstance(key, str):
            named.setdefault(key, []).append(entry)
    return named


@dataclass(frozen=True)
class Snapshot:
    """`lists` holds the lists that were read whole; `errors` says why any other was not."""

    revision: str = ""
    server_info: JsonObject = field(default_factory=dict)
    capabilities: JsonObject | None = None
    instructions: str = ""
    lists: dict[str, list[Json]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        """Names the contract, whatever the order of its keys and of each list's entries."""
        import hashlib
        import json

        def canonical(value: Json) -> str:
            return json.dumps(value, sort_keys=True)

        lists = {name: sorted(map(canonical, entries)) for name, entries in self.lists.items()}
        text = canonical([self.capabilities, self.instructions, lists])
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()

    def to_json(self) -> JsonObject:
        return {
            "snapshotVersion": FORMAT_VERSION,
            "digest": self.digest(),
            "protocolVersion": self.revision,
            "serverInfo": self.server_info,
            "capabilities": self.capabilities,
            **({"instructions": self.instructions} if self.instructions else {}),
            **self.lists,
            **({"errors": self.errors} if self.errors else {}),
        }

    @classmethod
    def from_json(cls, document: Json) -> "Snapshot":
        """Read a snapshot, or any object with a list in it, such as a `tools/list` result."""
        if not isinstance(document, dict) or not ({"snapshotVersion", *LISTS} & document.keys()):
            raise CocoError(
                "not a snapshot: it has no tools, resources or prompts", "Write one with `snapshot --out`."
            )
        version = document.get("snapshotVersion", FORMAT_VERSION)
        if not isinstance(version, int | float):
            raise CocoError("the snapshot's snapshotVersion is not a number", "Correct the file.")
        if version != FORMAT_VERSION:
            raise CocoError(
                f"snapshot format {dumps(version)} is unknown to this Coco", "Upgrade Coco to read it."
            )
        errors = {name: str(reason) for name, reason in as_object(document.get("errors")).items()}
        if document.get("nextCursor"):
            # The entries on later pages would pass for removed.
            errors |= {name: "the file holds only one page of it" for name in LISTS if name in document}
        lists = {name: document.get(name, []) for name in LISTS if name not in errors}
        for name, entries in lists.items():
            if not isinstance(entries, list):
                raise CocoError(f"not a snapshot: `{name}` is not a list", "Write one with `snapshot --out`.")
        capabilities = document.get("capabilities")
        return cls(
            revision=as_text(document.get("protocolVersion")),
            server_info=as_object(document.get("serverInfo")),
            capabilities=capabilities if isinstance(capabilities, dict) else None,
            instructions=as_text(document.get("instructions")),
            lists=lists,
            errors=errors,
        )
