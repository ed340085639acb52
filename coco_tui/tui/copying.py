"""What can be copied from a row."""

import asyncio
import shlex
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.client.calls import Call
from coco_tui.client.connection import Connection
from coco_tui.config.server_spec import ServerSpec
from coco_tui.tui.toolkit.tree.branch import Node
from coco_tui.util.jsonvalue import Json, dumps, format_path

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

_MANY_MEMBERS = 10_000
_CHARACTERS_PER_MEMBER = 200


class Copyable(NamedTuple):
    """`key` picks it in the menu. Its text is made only then, since it may be huge."""

    key: str
    title: str
    text: Callable[[], str]
    # The value that the text spells, where that may be large.
    value: Json = None

    def deliver(self, app: "CocoApp", then: Callable[[str], object]) -> None:
        """Hand on the masked text: at once, or from a thread where making it would hold the screen."""

        def make() -> str:
            return app.masker.text(self.text())

        async def later() -> None:
            then(await asyncio.to_thread(make))

        if _is_large(self.value):
            app.say("Writing it out…")
            app.spawn(later())
        else:
            then(make())


def _is_large(value: Json) -> bool:
    waiting, seen = [value], 0
    while waiting and seen < _MANY_MEMBERS:
        if isinstance(holder := waiting.pop(), str):
            seen += len(holder) // _CHARACTERS_PER_MEMBER
        elif isinstance(holder, dict | list):
            seen += len(holder)
            waiting += islice(holder.values() if isinstance(holder, dict) else holder, _MANY_MEMBERS)
    return seen >= _MANY_MEMBERS


def node_copyables(node: Node) -> list[Copyable]:
    value, path = node.value, node.path
    found = [
        Copyable("y", "Value", lambda: value if isinstance(value, str) else dumps(value, indent=2), value),
        Copyable("o", "Value on one line", lambda: dumps(value), value),
        Copyable("p", "Path", lambda: format_path(path)),
    ]
    found += [Copyable("n", "Key", lambda: str(path[-1]))] * bool(path)
    return found + [Copyable("u", "URI", lambda: node.uri)] * bool(node.uri)


def request_copyables(server: Connection, request: Callable[[], Call | bytes]) -> list[Copyable]:
    from coco_tui.client import request_snippets

    found = [
        Copyable("q", "Request as JSON-RPC", lambda: request_snippets.jsonrpc_text(server, request())),
        Copyable("m", "Request as a coco-mcp line", lambda: request_snippets.cli_line(server, request())),
    ]
    curl = Copyable("c", "Request as curl", lambda: request_snippets.curl_line(server, request()))
    return [*found, curl] if server.spec.url else found


def config_copyables(spec: ServerSpec) -> list[Copyable]:
    from coco_tui.capture.client_config import wrap
    from coco_tui.config.importers.writing import export

    wrapped = wrap(spec, Path("capture.jsonl"))
    found = [
        Copyable("y", "Config for a client", lambda: dumps(export([spec]), indent=2)),
        Copyable("w", "Config wrapped in capture", lambda: dumps(export([wrapped.spec]), indent=2)),
    ]
    proxy = Copyable("x", "The capture command that it needs", lambda: shlex.join(wrapped.proxy))
    return [*found, proxy] if wrapped.proxy else found
