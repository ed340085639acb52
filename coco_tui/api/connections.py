"""Turns a live source into a connection. Every front end gets its connections here."""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coco_tui.api.context import OperationContext, describe_server
from coco_tui.api.early_start import resolve
from coco_tui.client import sources
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.config.secret_detection import masked
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import EVENTS

if TYPE_CHECKING:
    from coco_tui.client.kept.attach import Attachment
    from coco_tui.client.manager import ManagedServer, ServerManager
    from coco_tui.store.servers import SavedServer
    from coco_tui.store.store import Store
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
    attach: bool = True,
    **overrides: Any,
) -> Connection:
    """Return a connection that is not yet open, for a front end that works with one server at a time.

    Its calls are recorded only if a database was named or the source is `server:NAME`.
    `sink` gets the lines of its log, as the front end's own sink does.
    Without `attach`, a session only lends its settings, and the connection is a separate one.
    """
    given = context.settings
    if sources.is_session(source):
        attachment = _find_session(context, source)
        if attach and _lacks_era_for_extension(context, attachment):
            context.status("Using", f"a separate connection, since {source} is in the legacy era")
        elif attach:
            return _prepare_attached(context, attachment, record, sink, overrides)
        saved, spec = (
            None,
            attachment.for_own_connection(sources.override(attachment.spec, given), context.masker),
        )
    else:
        saved, spec = resolve(context, source, save=bool(context.database) and record)
        if "roots" not in given and "capabilities" not in given:
            spec = replace(spec, capabilities=tuple(name for name in spec.capabilities if name != "roots"))
    if "timeout" in given and "startup_timeout" not in given:
        spec = replace(spec, startup_timeout=given["timeout"])
    if context.extension and not spec.protocol:
        spec = replace(spec, protocol="auto")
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


def _find_session(context: OperationContext, source: str) -> "Attachment":
    from coco_tui.client.kept.attach import Attachment

    given = context.settings
    if context.words:
        raise CocoError("words after -- need the source `stdio`", "Leave them out for a session.")
    return Attachment(source, given.get("startup_timeout", given.get("timeout", ServerSpec.startup_timeout)))


def _lacks_era_for_extension(context: OperationContext, attachment: "Attachment") -> bool:
    """Return whether discovery, which the session never tried, may find the extension that is wanted."""
    agreed, extension = attachment.handshake_result, context.extension
    if (
        not extension
        or attachment.spec.protocol
        or agreed.is_modern
        or extension.is_declared(agreed.capabilities)
    ):
        return False
    # A second process would have events of its own, and none of the session's.
    return extension is not EVENTS or bool(attachment.spec.url)


def _attached_settings(context: OperationContext, attachment: "Attachment") -> ServerSpec:
    """Return a session's settings with this run's own. Any other setting is refused."""
    from coco_tui.client.kept.attach import OWN_SETTINGS

    if fixed := [name for name in context.settings if name not in OWN_SETTINGS]:
        from coco_tui.api.keywords import flag_of

        raise attachment.refuse(flag_of(fixed[0]))
    return sources.override(attachment.spec, context.settings)


def _saved_for(store: "Store", attachment: "Attachment") -> "SavedServer":
    """Return the session's server in this database, where it is added if it is new."""
    matches = attachment.saved_in(store) or store.servers.at_address(attachment.spec)
    return matches[0] if matches else store.servers.save(replace(attachment.spec, name=""))


def _prepare_attached(
    context: OperationContext,
    attachment: "Attachment",
    record: bool,
    sink: "Sink | None",
    overrides: dict[str, Any],
) -> Connection:
    """Its calls are recorded in the database that this run names, or else in the session's, if it has one."""
    spec = _attached_settings(context, attachment)
    history_recorder, saved = None, attachment.description["saved"]
    if record and (context.database or saved):
        from coco_tui.client.history_recorder import HistoryRecorder

        store = context.store if context.database else context.store_at(Path(saved[0]))
        history_recorder = HistoryRecorder(store, _saved_for(store, attachment))
    connection = Connection(
        spec, client_context(context, **overrides), _joined(context.wire_sink(), sink), history_recorder
    )
    connection.attachment = attachment
    return connection


def prepare_unattended(context: OperationContext, saved: "SavedServer", sink: "Sink") -> Connection:
    """Return a connection to a saved server for a check that nobody watches. Its secrets are not yet read."""
    from coco_tui.client.history_recorder import HistoryRecorder

    history_recorder = HistoryRecorder(context.store, saved, is_unattended=True)
    return Connection(saved.masked, client_context(context), sink, history_recorder)


def connected(
    context: OperationContext,
    source: str,
    *,
    record: bool = True,
    meanwhile: Callable[[], object] | None = None,
    sink: "Sink | None" = None,
) -> AbstractAsyncContextManager[Connection]:
    """Connect for the length of a block. `meanwhile` is work to do while a stdio server starts."""
    return opened(context, prepare(context, source, record=record, sink=sink), meanwhile)


@asynccontextmanager
async def opened(
    context: OperationContext, connection: Connection, meanwhile: Callable[[], object] | None = None
) -> AsyncIterator[Connection]:
    """Open a prepared connection for the length of a block."""
    attachment = connection.attachment
    context.status("Connecting", attachment.source if attachment else masked(connection.spec).address)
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
    if sources.is_session(source):
        attachment = _find_session(context, source)
        spec = _attached_settings(context, attachment)
        server = manager.get(_saved_for(context.store, attachment).id)
        server.attachment, attachment.log_sink = attachment, server.log.append
    else:
        saved, spec = resolve(context, source, save=True)
        assert saved
        server = manager.get(saved.id)
    server.use(replace(spec, name=server.saved.name))
    server.start()
    return server
