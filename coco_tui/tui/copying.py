"""What can be copied from a row."""

from collections.abc import Callable
from typing import NamedTuple

from coco_tui.jsonvalue import dumps, format_path
from coco_tui.tui.tree.branch import Node


class Copyable(NamedTuple):
    """`key` picks it in the menu. Its text is made only then, since it may be huge."""

    key: str
    title: str
    text: Callable[[], str]


def node_copyables(node: Node) -> list[Copyable]:
    value, path = node
    found = [
        Copyable("y", "Value", lambda: value if isinstance(value, str) else dumps(value, indent=2)),
        Copyable("o", "Value on one line", lambda: dumps(value)),
        Copyable("p", "Path", lambda: format_path(path)),
    ]
    return [*found, Copyable("k", "Key", lambda: str(path[-1]))] if path else found
