"""A snapshot holds everything that a server declares, exactly as the server sent it."""

from dataclasses import dataclass, field

from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text, dumps

FORMAT_VERSION = 1


def by_key(list_name: str, entries: list[Json]) -> dict[str, list[JsonObject]]:
    """Group a list's entries by name or URI, which a faulty server may repeat. Others are left out."""
    named: dict[str, list[JsonObject]] = {}
    for entry in entries:
        key = as_object(entry).get(PRIMITIVES[list_name].key)
        if isinstance(key, str):
            named.setdefault(key, []).append(entry)
    return named


@dataclass(frozen=True)
class Snapshot:
    """A server's contract at one moment.

    `lists` holds the lists that were read whole, and `errors` says why any other was not. An extension's list
    is in neither unless the server declares the extension.
    """

    revision: str = ""
    server_info: JsonObject = field(default_factory=dict)
    capabilities: JsonObject | None = None
    instructions: str = ""
    lists: dict[str, list[Json]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        """Return a hash of the contract that does not depend on the order of keys or of entries."""
        import hashlib
        import json

        def canonical(value: Json) -> str:
            return json.dumps(value, sort_keys=True)

        # An extension's list counts only once it has entries, so that digests from before it stay valid.
        lists = {
            name: sorted(map(canonical, entries))
            for name, entries in self.lists.items()
            if entries or not PRIMITIVES[name].is_extension
        }
        text = canonical([self.capabilities, self.instructions, lists])
        return "sha256:" + hashlib.sha256(text.encode()).hexdigest()

    def missing_lists(self) -> list[str]:
        """Return the names of the lists that belong to this contract but are not in the snapshot."""
        expected = (name for name, each in PRIMITIVES.items() if each.applies_to(self.capabilities))
        return [name for name in expected if name not in self.lists]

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
        if not isinstance(document, dict) or not ({"snapshotVersion", *PRIMITIVES} & document.keys()):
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
            errors |= {name: "the file holds only one page of it" for name in PRIMITIVES if name in document}
        lists = {
            name: document.get(name, [])
            for name, primitive in PRIMITIVES.items()
            if name not in errors and (name in document or not primitive.is_extension)
        }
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
