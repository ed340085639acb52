"""Turns a file into the value of an argument, in the encoding that the argument's schema asks for."""

import base64
import re
from typing import NamedTuple, Protocol

from coco_tui.errors import CocoError
from coco_tui.schema.shapes import Kind, Shape
from coco_tui.util.jsonvalue import Json, as_text, parse_json

TEXT, JSON, BASE64, BASE64URL, DATA_URL = "text", "JSON", "base64", "base64url", "a data URL"
_ENCODINGS = {"base64": BASE64, "byte": BASE64, "base64url": BASE64URL, "data-url": DATA_URL}
# With one of these words, a description names base64 as only one possibility.
_HEDGE = r"\b(or|not|no|never|if|when|unless|otherwise|either|for binary)\b"


class FilePath(Protocol):
    """What this package needs of a path, since it does no I/O."""

    @property
    def name(self) -> str: ...


class ArgumentFile(NamedTuple):
    """A file that was read for an argument."""

    path: FilePath
    data: bytes

    def value(self, encoding: str) -> Json:
        if encoding == BASE64URL:
            return base64.urlsafe_b64encode(self.data).decode()
        if encoding == BASE64:
            return base64.b64encode(self.data).decode()
        if encoding == DATA_URL:
            from mimetypes import guess_type

            media_type = guess_type(self.path.name)[0] or "application/octet-stream"
            return f"data:{media_type};base64,{self.value(BASE64)}"
        try:
            text = self.data.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise CocoError(
                f"{self.path} is not UTF-8 text, and the argument's schema does not ask for base64",
                "Save it as UTF-8, or encode it as base64 first.",
            ) from None
        return parse_json(self.path, text) if encoding == JSON else text


def file_encoding(shape: Shape | None, name: str) -> str:
    """Return how a file goes into an argument. Many schemas ask for base64 only in a name or in prose."""
    if shape is None:
        return TEXT
    text = next((each for each in shape.branches or [shape] if each.kind in (Kind.TEXT, Kind.JSON)), None)
    if text is None:
        return JSON
    keywords = shape.keywords | text.keywords
    for keyword in ("contentEncoding", "format"):
        if encoding := _ENCODINGS.get(as_text(keywords.get(keyword)).lower()):
            return encoding
    description = as_text(keywords.get("description")).lower()
    is_described = re.search(r"base[- ]?64", description) and not re.search(_HEDGE, description)
    return BASE64 if is_described or re.search("(?i)base64|b64", name) else TEXT
