"""Turns a live source into a connection. Every front end gets its connections here."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from coco_tui.api.context import OperationContext, describe_server
from coco_tui.api.early_start import resolve
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.config.secret_detection import masked
from coco_tui.protocol import revisions

if TYPE_CHECKING:
    from coco_tui.client.manager import ManagedServer, ServerManager
    from coco_tui.store.servers import SavedServer
    from coco_tui.wire.recorder import Sink


def client_context(context: OperationContext, **overrides: Any) -> ClientContext:
    """Build what a connection needs from its front end. `overrides` are fields of ClientContext."""
    fields: dict[str, Any] = {
        "masker": context.masker,
        "responder": context.responder(),
        "secrets": context.opened_store.secrets if context.opened_store else None,
        "on_change": context.on_change,
        "follows_changes": context.follows_changes,
        "shows_secrets": context.shows_secrets,
    }
    return ClientContext(**fields | overrides)


def prepare(
    context: OperationContext,
    source: str,
    *,
    record: bool = True,
    sink: "Sink | None" = None,
    **overrides: Any,
) -> Connection:
    """Return a connection that is not yet open, for a front end that works with one server at a time.

    Its calls are recorded only if a database was named or the source is `server:NAME`.
    `sink` gets the lines of its log, as the front end's own sink does.
    """
    saved, spec = resolve(context, source, save=bool(context.database) and record)
    given = context.settings
    if "timeout" in given and "startup_timeout" not in given:
        spec = replace(spec, startup_timeout=given["timeout"])
    if "roots" not in given and "capabilities" not in given:
        spec = replace(spec, capabilities=tuple(name for name in spec.capabilities if name != "roots"))
    history_recorder = None
    if saved and record:
        from coco_tui.client.history_recorder import HistoryRecorder

        history_recorder = HistoryRecorder(context.store, saved)
    if spec.oauth:
        overrides.setdefault("sign_in", context.sign_in())
    sink = _joined(context.wire_sink(), sink)
    return Connection(spec, client_context(context, **overrides), sink, history_recorder)


def _joined(first: "Sink | None", second: "Sink | None") -> "Sink | None":
    if first is None or second is None:
        return first or second

    def both(line: bytes) -> None:
        first(line)
        second(line)

    return both


def prepare_unattended(context: OperationContext, saved: "SavedServer", sink: "Sink") -> Connection:
    """Return a connection to a saved server for a check that nobody watches. Its secrets are not yet read."""
    from coco_tui.client.history_recorder import HistoryRecorder

    history_recorder = HistoryRecorder(context.store, saved, is_unattended=True)
    return Connection(saved.masked, client_context(context), sink, history_recorder)


@asynccontextmanager
async def connected(
    context: OperationContext,
    source: str,
    *,
    record: bool = True,
    meanwhile: Callable[[], object] | None = None,
    sink: "Sink | None" = None,
) -> AsyncIterator[Connection]:
    """Connect for the length of a block. `meanwhile` is work to do while a stdio server starts."""
    connection = prepare(context, source, record=record, sink=sink)
    context.status("Connecting", masked(connection.spec).address)
    try:
        await connection.connect(meanwhile=meanwhile)
        agreed = connection.live.handshake_result
        revision = f"{agreed.revision} {revisions.era(agreed.revision)}"
        context.status("Connected", f"{describe_server(agreed.server_info)} ({revision})")
        yield connection
    finally:
        await connection.disconnect()
        await connection.stored()


def open_manager(
    context: OperationContext, *, is_unattended: bool = False, **overrides: Any
) -> "ServerManager":
    """Return a manager of the saved servers, for a front end that keeps many connected.

    Unless it is unattended, the servers' questions and events go to what attaches to its `front_end`.
    """
    from coco_tui.client.front_end_relay import FrontEndRelay
    from coco_tui.client.manager import ServerManager

    store, relay = context.store, FrontEndRelay()
    if not is_unattended:
        overrides |= {"responder": relay, "sign_in": relay, "on_change": relay.on_change}
    shared = client_context(context, follows_changes=True, **overrides)
    return ServerManager(store, shared, is_unattended=is_unattended, front_end=relay)


def start_managed(context: OperationContext, manager: "ServerManager", source: str) -> "ManagedServer":
    """Begin to connect a source as one of the manager's servers. A new address is saved."""
    saved, spec = resolve(context, source, save=True)
    assert saved
    server = manager.get(saved.id)
    server.use(replace(spec, name=saved.name))
    server.start()
    return server
