"""Describes the texts that can be copied from a row."""

from collections.abc import Callable
from typing import NamedTuple

from coco_tui.tui.toolkit.tree.branch import Node
from coco_tui.util.jsonvalue import Json, dumps, format_path


class Copyable(NamedTuple):
    """An item of the copy menu. Its text may be huge, so it is made only when `key` picks the item."""

    key: str
    title: str
    text: Callable[[], str]
    # The value that the text is made from, where that may be large. `text` must then be a pure function.
    value: Json = None
    # The file name's ending, for a text that can also be exported.
    suffix: str = ""


def node_copyables(node: Node) -> list[Copyable]:
    value, path = node.value, node.path
    found = [
        Copyable("y", "Value", lambda: value if isinstance(value, str) else dumps(value, indent=2), value),
        Copyable("o", "Value on one line", lambda: dumps(value), value),
        Copyable("p", "Path", lambda: format_path(path)),
    ]
    if path:
        found.append(Copyable("n", "Key", lambda: str(path[-1])))
    if node.uri:
        found.append(Copyable("u", "URI", lambda: node.uri))
    return found
