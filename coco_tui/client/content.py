"""Flattens the content of a call, read or prompt result into one list of parts."""

import base64
import binascii
from typing import Literal, NamedTuple

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonPath, as_list, as_object, as_text, dumps
from coco_tui.util.text import format_size


class ContentPart(NamedTuple):
    """One piece of content. `body` is its text, its base64 data or, for other kinds, the whole block."""

    kind: Literal["text", "binary", "other"]
    body: Json
    # Where `body` is in the result.
    path: JsonPath
    type: str = ""
    mime_type: str = ""
    uri: str = ""
    role: str = ""

    @property
    def size(self) -> int:
        """The size of binary content, in bytes."""
        return len(self.body) * 3 // 4 - int(self.body[-2:].count("="))

    def decode(self) -> bytes:
        try:
            return base64.b64decode("".join(self.body.split()), validate=True)
        except (binascii.Error, ValueError):
            raise CocoError("the server's data is not valid base64") from None

    def data(self) -> bytes:
        """Return the bytes of text or binary content."""
        return self.decode() if self.kind == "binary" else str(self.body).encode(errors="surrogatepass")

    def describe(self) -> str:
        size = format_size(self.size) if self.kind == "binary" else ""
        return " · ".join(filter(None, (self.role, self.type, self.mime_type, size, self.uri)))


def parts_of(result: Json) -> list[ContentPart]:
    result = as_object(result)
    parts = [_block(block, ("content", i)) for i, block in enumerate(as_list(result.get("content")))]
    parts += [_resource(each, ("contents", i)) for i, each in enumerate(as_list(result.get("contents")))]
    for i, message in enumerate(as_list(result.get("messages"))):
        role = as_text(as_object(message).get("role"))
        if "content" in as_object(message):
            parts.append(_block(message["content"], ("messages", i, "content"))._replace(role=role))
        else:
            parts.append(ContentPart("other", message, ("messages", i), role=role))
    return parts


def read_part(result: Json, uri: str) -> ContentPart:
    """Return the one text or binary content that a read gave for this URI."""
    found = [part for part in parts_of(result) if part.path[0] == "contents" and part.uri == uri]
    if len(found) != 1 or found[0].kind == "other":
        raise CocoError("the result does not hold exactly one text or blob with this URI")
    return found[0]


def plain_text(result: Json) -> str:
    """Return the result's text, with a one-line description of each part that is not text."""
    parts = parts_of(result)
    if not parts:
        return dumps(as_object(result).get("structuredContent", result), indent=2)

    def spell(part: ContentPart) -> str:
        if part.kind == "text":
            return f"{part.role}: {part.body}" if part.role else str(part.body)
        return f"[{part.describe()}]" if part.kind == "binary" or part.uri else dumps(part.body)

    return "\n".join(map(spell, parts))


def _block(block: Json, path: JsonPath) -> ContentPart:
    fields = as_object(block)
    kind, mime_type = as_text(fields.get("type")), as_text(fields.get("mimeType"))
    if kind == "text" and isinstance(fields.get("text"), str):
        return ContentPart("text", fields["text"], (*path, "text"), kind, mime_type)
    if kind in ("image", "audio") and isinstance(fields.get("data"), str):
        return ContentPart("binary", fields["data"], (*path, "data"), kind, mime_type)
    if kind == "resource" and "resource" in fields:
        return _resource(fields["resource"], (*path, "resource"))._replace(type=kind)
    return ContentPart("other", block, path, kind, mime_type, as_text(fields.get("uri")))


def _resource(contents: Json, path: JsonPath) -> ContentPart:
    fields = as_object(contents)
    mime_type, uri = as_text(fields.get("mimeType")), as_text(fields.get("uri"))
    if isinstance(fields.get("text"), str):
        return ContentPart("text", fields["text"], (*path, "text"), "", mime_type, uri)
    if isinstance(fields.get("blob"), str):
        return ContentPart("binary", fields["blob"], (*path, "blob"), "", mime_type, uri)
    return ContentPart("other", contents, path, "", mime_type, uri)
