"""The ways out for what is on screen: the clipboard, a pager and files."""

import mimetypes
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from urllib.parse import unquote

from coco_tui.errors import CocoError
from coco_tui.tui.copying import deliver
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.secrets import use_masker
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import BinaryContent
from coco_tui.util.jsonvalue import dumps

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp


def safe_name(suggestion: str, suffix: str = "") -> str:
    """A server's suggestion as a plain file name, which can neither leave a folder nor hide in it."""
    last = re.split(r"[/\\]", unquote(re.split("[?#]", suggestion)[0]).rstrip("/"))[-1]
    stem = re.sub(r"[^\w.-]+", "-", last).strip(".-")[:60] or "coco"
    return stem if stem.lower().endswith(suffix) else stem + suffix


def offers_at_focus(app: "CocoApp") -> list[Copyable]:
    offers = [*app.rows.copyables(), *([] if app.dialogs else app.navigator.copyables())]
    if not offers:
        raise CocoError("There is no value here")
    return offers


def save_value(app: "CocoApp") -> None:
    node = app.rows.node if isinstance(app.rows, TreeRows) else None
    if binary := node.binary if node else app.navigator.detail.first_binary():
        _save_binary(app, binary)
    else:
        offer = offers_at_focus(app)[0]
        deliver(app, offer, lambda text: _save_text(app, offer.title, text))


def _save_text(app: "CocoApp", title: str, text: str) -> None:
    name = safe_name(title.lower(), ".json" if text.startswith(("{", "[")) else ".txt")
    offer_file(app, name, lambda: [text.encode(errors="backslashreplace")])


def _save_binary(app: "CocoApp", part: BinaryContent) -> None:
    name = safe_name(part.uri or part.type or "content")
    suffix = "" if "." in name else mimetypes.guess_extension(part.mime_type) or ".bin"
    offer_file(app, name + suffix, lambda: [part.decode()])


def save_json(app: "CocoApp", name: str, make: Callable[[], object]) -> None:
    def content() -> Iterable[bytes]:
        yield dumps(make(), indent=2).encode() + b"\n"

    offer_file(app, name, content)


def save_screen(app: "CocoApp") -> None:
    earlier = app.masker

    def capture() -> None:
        picture = app.export_screenshot(title="Coco", simplify=True)
        use_masker(app, earlier)
        app.handle(lambda: offer_file(app, "coco.svg", lambda: [picture.encode()]))

    # Once the palette is out of the picture.
    use_masker(app, app.manager.client_context.masker.strict)
    app.call_after_refresh(capture)
