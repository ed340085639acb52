"""Shows the JSON of an MCP message as a tree that recognizes binary content and resource URIs."""

from coco_tui.client.content import ContentPart
from coco_tui.tui.toolkit.tree.branch import Branch, Node
from coco_tui.tui.toolkit.tree.json_branch import JsonBranch
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, as_text


class PayloadBranch(JsonBranch):
    """A JSON branch that shows images, audio and blobs by their type and size."""

    def node(self, index: int) -> Node:
        key, value = self._entry(index)
        path, mime_type = (*self._path, key), self._binary_type(key, value)
        uri = as_text(as_object(self._value).get("uri"))
        binary = ContentPart("binary", value, path, "", mime_type, uri) if mime_type else None
        return Node(value, path, binary, uri)

    def _binary_type(self, key: str | int, value: Json) -> str:
        holder = self._value
        if not isinstance(holder, dict) or not isinstance(value, str):
            return ""
        is_binary = (key == "blob" and "uri" in holder) or (
            key == "data" and holder.get("type") in ("image", "audio")
        )
        return str(holder.get("mimeType", "binary")) if is_binary else ""


def payload_branch(value: Json, path: JsonPath = ()) -> Branch:
    return PayloadBranch.of(value, path)
