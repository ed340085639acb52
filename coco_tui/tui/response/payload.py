"""Shows the JSON of an MCP message as a tree that recognizes binary content and resource URIs."""

from coco_tui.client.content import ContentPart
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.json_branch import JsonBranch
from coco_tui.util.json_paths import TEXT_JSON, Match, is_text_block
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, as_text


class PayloadBranch(JsonBranch):
    """A JSON branch that shows images, audio and blobs by their type and size."""

    def node(self, index: int) -> Node:
        key, value = self._entry(index)
        path, mime_type = (*self._path, key), self._binary_type(key, value)
        uri = as_text(as_object(self._value).get("uri"))
        binary = ContentPart("binary", value, path, "", mime_type, uri) if mime_type else None
        return Node(value, path, binary, uri)

    @classmethod
    def of(cls, value: Json, path: JsonPath = ()) -> Branch:
        # What unfolds beneath a subclass is a plain payload.
        return super().of(value, path) if cls is PayloadBranch else PayloadBranch.of(value, path)

    def branch_for(self, index: int) -> Branch | None:
        branch = super().branch_for(index)
        if (
            isinstance(branch, PayloadBranch)
            and self._entry(index)[0] == "text"
            and is_text_block(self._value)
        ):
            branch._path = (*self._path, TEXT_JSON)
        return branch

    def _binary_type(self, key: str | int, value: Json) -> str:
        holder = self._value
        if not isinstance(holder, dict) or not isinstance(value, str):
            return ""
        is_binary = (key == "blob" and "uri" in holder) or (
            key == "data" and holder.get("type") in ("image", "audio")
        )
        return str(holder.get("mimeType", "binary")) if is_binary else ""


class ReplyBranch(PayloadBranch):
    """A whole reply. Its paths begin inside the result, as those of queries and expectations do."""

    def node(self, index: int) -> Node:
        node = super().node(index)
        return node._replace(path=()) if node.path == ("result",) else node


class MatchesBranch(PayloadBranch):
    """The values that a query selected, as a list in which each keeps its own path."""

    def __init__(self, matches: list[Match]) -> None:
        super().__init__([value for _, value in matches])
        self._matches = matches

    def node(self, index: int) -> Node:
        location, value = self._matches[index]
        return Node(value, location)


def payload_branch(value: Json, path: JsonPath = ()) -> Branch:
    return PayloadBranch.of(value, path)
