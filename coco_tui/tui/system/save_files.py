"""Saves text, binary content and JSON to files that the user names."""

import mimetypes
import re
from collections.abc import Callable, Iterable
from urllib.parse import unquote

from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.tree.branch import BinaryContent
from coco_tui.util.jsonvalue import dumps


def safe_name(suggestion: str, suffix: str = "") -> str:
    """Turn a server's suggestion into a plain file name, which cannot leave a folder or be hidden."""
    last = re.split(r"[/\\]", unquote(re.split("[?#]", suggestion)[0]).rstrip("/"))[-1]
    stem = re.sub(r"[^\w.-]+", "-", last).strip(".-")[:60] or "coco"
    return stem if stem.lower().endswith(suffix) else stem + suffix


def save_text(host: Host, title: str, text: str, suffix: str = "") -> None:
    is_html = re.match(r"(?i)\s*<(?:!doctype )?html", text)
    guess = ".json" if text.startswith(("{", "[")) else ".html" if is_html else ".txt"
    name = safe_name(title.lower(), suffix or guess)
    offer_file(host, name, lambda: [text.encode(errors="backslashreplace")])


def save_binary(host: Host, part: BinaryContent) -> None:
    name = safe_name(part.uri or part.type or "content")
    suffix = "" if "." in name else mimetypes.guess_extension(part.mime_type) or ".bin"
    offer_file(host, name + suffix, lambda: [part.decode()])


def save_json(host: Host, name: str, make: Callable[[], object]) -> None:
    def content() -> Iterable[bytes]:
        yield dumps(make(), indent=2).encode() + b"\n"

    offer_file(host, name, content)
