"""Finds a collection, and runs it on the servers that it names."""

import copy
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.api.context import OperationContext
from coco_tui.api.early_start import server_started_early
from coco_tui.client.sources import SAVED_SERVER, is_session, override
from coco_tui.collections import file_format
from coco_tui.collections.captures import check_variables
from coco_tui.collections.servers import SETTINGS, saved_server_of, settings_of, spec_of
from coco_tui.collections.variables import expand, variables_in
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.errors import CocoError
from coco_tui.store.collections import Collection, SavedCall, looks_like_file
from coco_tui.util.jsonvalue import dumps

# The client is imported while the server starts.
if TYPE_CHECKING:
    from coco_tui.client.connection import Connection


def find_collection(context: OperationContext, name: str) -> Collection:
    """Return the saved collection of this name, or the one in this file."""
    path = _file_of(context, name)
    return file_format.read(path) if path else context.existing_store().collections.get(name)


def save_updates(context: OperationContext, name: str, results: Sequence[CallResult]) -> int:
    """Keep the results that a run accepted, where `find_collection` found the calls. Return their number."""
    calls = [result.saved for result in results if result.verdict is Verdict.UPDATED]
    if calls and (path := _file_of(context, name)):
        file_format.save_results(path, calls)
    elif calls:
        context.store.collections.update(name, calls)
    return len(calls)


def _file_of(context: OperationContext, name: str) -> Path | None:
    """Return the file that a name means. A saved collection comes before a file with no `.json` ending."""
    if looks_like_file(name):
        return Path(name)
    with suppress(CocoError):
        if name in context.existing_store().collections.sizes():
            return None
    return Path(name) if Path(name).is_file() else None


def only_server_started_early(
    context: OperationContext, collection: Collection, source: str | None
) -> AbstractContextManager[object]:
    """Start the server of a run that has just one, if no variable has a say in how it is started."""
    check_variables(collection.calls)
    first, starting = collection.calls[0], ExitStack()
    is_only = all(
        (each.server, each.server_id) == (first.server, first.server_id) for each in collection.calls
    )
    if source or (is_only and not variables_in(first.server)):
        # The run meets the same error, and reports it for each call.
        with suppress(CocoError):
            own, source = (context, source) if source else _own_server(context, first)
            starting.enter_context(server_started_early(own, source))
    return starting


async def run_calls(
    context: OperationContext,
    collection: Collection,
    source: str | None,
    on_result: Callable[[CallResult], object],
    *,
    compare: bool = True,
    ignore: Sequence[str] = (),
    update: bool = False,
    on_connect_error: Callable[[CocoError], None] = lambda _: None,
) -> None:
    """Run each call on `source`, or else on its own server, and then disconnect them all."""
    from coco_tui.api.connections import connected
    from coco_tui.collections.runner import run_collection

    @cache
    def key_of(own_source: str) -> int | str:
        name = saved_server_of({"source": own_source})
        return context.store.servers.find(name).id if name else own_source

    def server_of(saved: SavedCall) -> int | str:
        """A saved server has one session, whether a call was recorded on it or only names it."""
        if source or saved.server_id is not None:
            return source or saved.server_id or ""
        return key_of(saved.server["source"]) if saved.server.keys() == {"source"} else dumps(saved.server)

    async def connect(_: int | str, saved: SavedCall) -> "Connection":
        try:
            route = (context, source) if source else _own_server(context, saved)
            return await stack.enter_async_context(connected(*route))
        except CocoError as error:
            on_connect_error(error)
            raise

    async with AsyncExitStack() as stack:
        await run_collection(
            collection, server_of, connect, on_result, compare=compare, ignore=ignore, update=update
        )


def _own_server(context: OperationContext, saved: SavedCall) -> tuple[OperationContext, str]:
    if saved.server_id is not None:
        return context, SAVED_SERVER + context.store.servers.get(saved.server_id).name
    name = saved_server_of(saved.server)
    if context.database or name:
        # Opened now, the copy shares it and it is closed at the end.
        _ = context.store
    own = copy.copy(context)
    source = SAVED_SERVER + name if name else str(expand(saved.server.get("source", "")))
    if name or is_session(source):
        own.settings = settings = settings_of(saved.server)
        for key, value in context.settings.items():
            settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
        return own, source
    spec = override(spec_of(saved.server), context.settings)
    own.words = spec.command
    own.settings = context.settings | {name: getattr(spec, name) for name in SETTINGS.values()}
    return own, spec.url or "stdio"
