"""Builds the copy menu's entries for requests and server configs, and produces an entry's text."""

import asyncio
import shlex
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from coco_tui.client.calls import Call
from coco_tui.client.connection import Connection
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.host import Host
from coco_tui.tui.long_work import LongWork
from coco_tui.tui.system.stoppable import compute_stoppably
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.util.jsonvalue import Json, dumps

_MANY_MEMBERS = 10_000
_CHARACTERS_PER_MEMBER = 200


def deliver(host: Host, copyable: Copyable, then: Callable[[str], object]) -> None:
    """Pass on the masked text: at once, or from a thread where making it would freeze the screen."""

    async def later() -> None:
        text = await compute_stoppably(copyable.text)
        # The masker is shared, so it must not be stopped halfway.
        then(await asyncio.to_thread(host.masker.text, text))

    if _is_large(copyable.value):
        LongWork(host, "Preparing the text").start(later())
    else:
        then(host.masker.text(copyable.text()))


def _is_large(value: Json) -> bool:
    waiting, seen = [value], 0
    while waiting and seen < _MANY_MEMBERS:
        if isinstance(holder := waiting.pop(), str):
            seen += len(holder) // _CHARACTERS_PER_MEMBER
        elif isinstance(holder, dict | list):
            seen += len(holder)
            waiting += islice(holder.values() if isinstance(holder, dict) else holder, _MANY_MEMBERS)
    return seen >= _MANY_MEMBERS


def request_copyables(server: Connection, request: Callable[[], Call | bytes]) -> list[Copyable]:
    from coco_tui.client import request_snippets

    found = [
        Copyable("q", "Request as JSON-RPC", lambda: request_snippets.jsonrpc_text(server, request())),
        Copyable("m", "Request as a coco-mcp line", lambda: request_snippets.cli_line(server, request())),
    ]
    curl = Copyable("c", "Request as curl", lambda: request_snippets.curl_line(server, request()))
    return [*found, curl] if server.spec.url else found


def config_copyables(server: ManagedServer) -> list[Copyable]:
    from coco_tui.capture.client_config import wrap, wrap_saved
    from coco_tui.config.importers.writing import export

    spec, file = server.spec, Path("capture.jsonl")
    if spec.oauth or server.is_signed_in:
        wrapped = wrap_saved(server.saved.name, file, server.history_recorder.store.database.path)
    else:
        wrapped = wrap(spec, file)
    found = [
        Copyable("y", "Config for a client", lambda: dumps(export([spec]), indent=2)),
        Copyable("w", "Config wrapped in capture", lambda: dumps(export([wrapped.spec]), indent=2)),
    ]
    proxy = Copyable("x", "The capture command that it needs", lambda: shlex.join(wrapped.proxy))
    return [*found, proxy] if wrapped.proxy else found
