"""What can be copied from a row."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from coco_tui.client.calls import Call
from coco_tui.client.connection import Connection
from coco_tui.jsonvalue import dumps, format_path
from coco_tui.server_spec import ServerSpec
from coco_tui.tui.tree.branch import Node


class Copyable(NamedTuple):
    """`key` picks it in the menu. Its text is made only then, since it may be huge."""

    key: str
    title: str
    text: Callable[[], str]


def node_copyables(node: Node) -> list[Copyable]:
    value, path, _ = node
    found = [
        Copyable("y", "Value", lambda: value if isinstance(value, str) else dumps(value, indent=2)),
        Copyable("o", "Value on one line", lambda: dumps(value)),
        Copyable("p", "Path", lambda: format_path(path)),
    ]
    return [*found, Copyable("k", "Key", lambda: str(path[-1]))] if path else found


def request_copyables(server: Connection, request: Callable[[], Call | bytes]) -> list[Copyable]:
    from coco_tui.exchange import commands

    found = [
        Copyable("j", "Request as JSON-RPC", lambda: commands.jsonrpc_text(server, request())),
        Copyable("m", "Request as a coco-mcp line", lambda: commands.cli_line(server, request())),
    ]
    curl = Copyable("c", "Request as curl", lambda: commands.curl_line(server, request()))
    return [*found, curl] if server.spec.url else found


def config_copyables(spec: ServerSpec) -> list[Copyable]:
    from coco_tui.capture.wrapping import wrap
    from coco_tui.exchange.configs.writing import export

    wrapped = wrap(spec, Path("capture.jsonl"))
    found = [
        Copyable("y", "Config for a client", lambda: dumps(export([spec]), indent=2)),
        Copyable("w", "Config wrapped in capture", lambda: dumps(export([wrapped.spec]), indent=2)),
    ]
    proxy = Copyable("x", "The capture command that it needs", lambda: shlex.join(wrapped.proxy))
    return [*found, proxy] if wrapped.proxy else found
