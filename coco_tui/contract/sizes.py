"""Measures definitions: what a model is sent of each, and the whole."""

from typing import NamedTuple

from coco_tui.contract.changes import format_location
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object, dumps

_BYTES_PER_TOKEN = 4
TOKEN_ESTIMATE = f"an estimate: one token per {_BYTES_PER_TOKEN} bytes of compact JSON"


class DefinitionSize(NamedTuple):
    """The size of one definition and of the part that a model is sent, in bytes of compact JSON."""

    path: JsonPath
    size: int
    sent_size: int

    @property
    def estimated_tokens(self) -> int:
        """The tokens that a model is sent with every request."""
        return -(-self.sent_size // _BYTES_PER_TOKEN)

    @property
    def definition_tokens(self) -> int:
        return -(-self.size // _BYTES_PER_TOKEN)

    def to_json(self) -> JsonObject:
        return {
            "path": format_location(self.path),
            "bytes": self.size,
            "sentBytes": self.sent_size,
            "estimatedTokens": self.estimated_tokens,
            "definitionTokens": self.definition_tokens,
        }


def measure(path: JsonPath, definition: Json, encoded: str) -> DefinitionSize:
    """Measure a list's entry or the instructions. `encoded` is its compact JSON."""
    size = len(encoded.encode())
    if path[0] == "instructions":
        return DefinitionSize(path, size, size)
    # Prompts and resources reach a model only when the user or the client picks one.
    entry = as_object(definition)
    fields = as_object({"tools": entry, "skills": entry.get("frontmatter")}.get(str(path[0])))
    sent = {key: fields[key] for key in ("name", "description", "inputSchema") if key in fields}
    return DefinitionSize(path, size, len(dumps(sent).encode()) if sent else 0)


def total(sizes: list[DefinitionSize]) -> DefinitionSize:
    return DefinitionSize((), sum(each.size for each in sizes), sum(each.sent_size for each in sizes))
