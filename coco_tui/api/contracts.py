"""Reads, compares and lints the contract of any source: a live server, a file, `saved:` or `@label`."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.api.context import OperationContext
from coco_tui.client import sources
from coco_tui.contract import apps
from coco_tui.contract.snapshot import Snapshot
from coco_tui.errors import CocoError
from coco_tui.protocol import revisions
from coco_tui.protocol.primitives import PRIMITIVES, Primitive
from coco_tui.util import files
from coco_tui.util.jsonvalue import Json, parse_json
from coco_tui.util.text import plural

if TYPE_CHECKING:
    from coco_tui.client.apps import AppRead
    from coco_tui.client.connection import Connection
    from coco_tui.contract.diff import Diff
    from coco_tui.contract.impact import Impact
    from coco_tui.contract.lint import LintResult
    from coco_tui.rules.findings import Fault, Finding
    from coco_tui.store.servers import SavedServer
    from coco_tui.wire.recorder import Sink

# A source as a user writes it, or a snapshot that was already read.
Source = str | Snapshot
# What a server declared, and what it did that lint has rules for.
Observed = tuple[Snapshot, dict[str, str]]
# More to read from a live server, once its lists are there.
ReadMore = Callable[["Connection"], Awaitable[None]]


class Compared(NamedTuple):
    """The changes between two contracts, and the recorded calls that they would break."""

    diff: "Diff"
    impact: "Impact | None"
    has_failed_list: bool


class Linted(NamedTuple):
    """The findings in one contract."""

    result: "LintResult"
    has_failed_list: bool


def snapshot(context: OperationContext, source: Source) -> Snapshot:
    return _observe(context, [source])[0][0]


def tools(context: OperationContext, source: str, read_more: ReadMore | None = None) -> list[Json]:
    """Return a source's tools. A live server is asked for no other list."""
    taken = _observe(context, [source], ["tools"], read_more)[0][0]
    if "tools" in taken.errors:
        raise CocoError(f"the tools could not be listed\n{taken.errors['tools']}")
    return taken.lists.get("tools", [])


def tools_and_app(context: OperationContext, source: str, tool: str) -> "tuple[list[Json], AppRead | None]":
    """Return a source's tools and, from a live server, the App of this one if it has any."""
    found: list[AppRead] = []

    async def read_more(connection: "Connection") -> None:
        if uri := apps.resource_uri(connection.live.tool(tool)):
            from coco_tui.client.apps import read_app

            found.append(await read_app(connection, uri))

    return tools(context, source, read_more), found[0] if found else None


def extension_entries(context: OperationContext, source: str, primitive: Primitive) -> list[Json]:
    """Return the list of an extension, such as skills. A live server is asked for no other list."""
    from coco_tui.api.extensions import undeclared

    context.extension = primitive
    taken = _observe(context, [source], [primitive.name])[0][0]
    if primitive.name in taken.errors:
        raise CocoError(f"the {primitive.name} could not be listed\n{taken.errors[primitive.name]}")
    entries = taken.lists.get(primitive.name)
    if entries is not None and (entries or taken.revision not in revisions.LEGACY):
        return entries
    if entries is None and primitive.is_declared(taken.capabilities):
        raise CocoError(f"the snapshot is from before Coco read {primitive.name}", "Take a new one.")
    raise undeclared(primitive, taken.revision, is_session=sources.is_session(source))


def diff(context: OperationContext, before: Source, after: Source, server: str | None = None) -> Compared:
    """Compare two contracts. The impact is on the calls of `server`, or of the saved servers named."""
    from coco_tui.contract import diff as engine

    named = [side for side in (after, before) if isinstance(side, str)]
    if named == ["-", "-"]:
        raise CocoError("stdin can be read only once", "Give - for only one side.")
    owners = [context.store.servers.find(server)] if server else _owners(context, *named)
    (old, _), (new, _) = _observe(context, [before, after])
    found, impact = engine.diff(old, new), None
    if owners:
        from coco_tui.client.history_recorder import history_impact

        impact = history_impact(context.store, [each.id for each in owners], new, old)
    return Compared(found, impact, has_failed_list(old) or has_failed_list(new))


def lint(context: OperationContext, source: Source) -> Linted:
    from coco_tui.contract import lint as engine

    traffic: list[Finding] = []
    in_apps: list[Fault] = []
    if isinstance(source, str) and sources.is_live(source):
        from coco_tui.capture.checks import LogChecker
        from coco_tui.client.apps import app_faults

        async def read_apps(connection: "Connection") -> None:
            in_apps.extend(await app_faults(connection))

        checker = LogChecker()
        [(taken, observations)] = context.run(
            _read_live(context, [source], checker.feed_line, read_more=read_apps)
        )
        traffic = checker.server_findings()
    else:
        from coco_tui.wire.logfile import is_capture

        taken, observations = snapshot(context, source), {}
        if isinstance(source, str) and source != "-" and is_capture(Path(source)):
            from coco_tui.capture.recorded_contract import traffic_findings_in

            traffic = traffic_findings_in(Path(source))
    others = other_contracts(context, source)
    return Linted(engine.lint(taken, observations, traffic, in_apps, others=others), has_failed_list(taken))


def other_contracts(context: OperationContext, source: Source) -> dict[str, Snapshot]:
    """Return the last known contracts of the saved servers other than this source."""
    try:
        if not context.has_database():
            return {}
        from coco_tui.store import saved_contracts

        owners = _owners(context, source) if isinstance(source, str) else []
        return saved_contracts.other_contracts(context.store, [each.id for each in owners])
    except CocoError as error:
        context.warn(f"tool names were not compared with those of the saved servers: {error.message}")
        return {}


def has_failed_list(taken: Snapshot) -> bool:
    """Return whether a list is missing. One that a captured client never asked for counts only for tools."""
    if not taken.errors or "tools" in taken.errors:
        return bool(taken.errors)
    from coco_tui.capture.recorded_contract import NOT_REQUESTED

    return any(reason != NOT_REQUESTED.get(kind) for kind, reason in taken.errors.items())


def _observe(
    context: OperationContext,
    sides: Sequence[Source],
    kinds: Collection[str] = PRIMITIVES,
    read_more: ReadMore | None = None,
) -> list[Observed]:
    live = [side for side in sides if isinstance(side, str) and sources.is_live(side)]
    # Recorded sides first: connecting records a snapshot, which changes what saved:NAME means.
    recorded = [
        side if isinstance(side, Snapshot) else None if side in live else _recorded(context, side)
        for side in sides
    ]
    read = context.run(_read_live(context, live, None, kinds, read_more)) if live else []
    return [(each, {}) if each else read.pop(0) for each in recorded]


async def _read_live(
    context: OperationContext,
    sides: Sequence[str],
    sink: "Sink | None" = None,
    kinds: Collection[str] = PRIMITIVES,
    read_more: ReadMore | None = None,
) -> list[Observed]:
    """Read the servers side by side."""
    # The client and asyncio are half of the start-up, and recorded sources need neither.
    import asyncio

    from coco_tui.api.connections import connected

    async def read(source: str) -> Observed:
        async with connected(context, source, sink=sink) as connection:
            session = connection.live
            await connection.load_lists(kinds)
            if read_more and connection.is_connected:
                await read_more(connection)
        # Some faults show only while disconnecting.
        return connection.contract(session), connection.observations

    tasks = [asyncio.ensure_future(read(side)) for side in sides]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            if not task.cancelling():
                task.cancel()
        # Each stops its server before it ends.
        await asyncio.gather(*tasks, return_exceptions=True)


def _owners(context: OperationContext, *sides: str) -> "list[SavedServer]":
    """Return the saved servers that these sources name."""
    owners = []
    for source in sides:
        if saved := sources.parse_saved_snapshot(source):
            owners.append(context.store.servers.find(saved[0]))
        elif source.startswith(sources.SAVED_SERVER):
            owners.append(context.store.servers.find(source.removeprefix(sources.SAVED_SERVER)))
        elif sources.is_session(source) and (context.database or context.has_database()):
            from coco_tui.client.kept.attach import Attachment

            owners += Attachment(source).saved_in(context.store)
        elif context.database and sources.is_address(source):
            owners += context.store.servers.at_address(sources.parse_address(source))
    return owners


def _recorded(context: OperationContext, source: str) -> Snapshot:
    if context.words:
        raise CocoError("words after -- need the source `stdio`", "Leave them out for a recorded source.")
    if saved := sources.parse_saved_snapshot(source):
        return _stored(context, *saved)
    if source.startswith("@"):
        snapshots = context.store.snapshots
        return snapshots.read(snapshots.find_pin(source).document_id)
    if source == "-":
        return _from_document("stdin", parse_json("stdin", files.read_standard_input()))
    return _from_file(source)


def _stored(context: OperationContext, name: str, back: int) -> Snapshot:
    server = context.store.servers.find(name)
    if snapshot := context.store.snapshots.recent(server.id, back):
        return snapshot
    from coco_tui.store.snapshots import MAX_RECORDS

    if back >= MAX_RECORDS:
        raise CocoError(
            f"Coco keeps only the newest {MAX_RECORDS:,} snapshots of a server",
            "Use `pin` to keep one longer.",
        )
    shortage = f"fewer than {plural(back + 1, 'snapshot')}" if back else "no snapshot"
    raise CocoError(
        f"{server.name} has {shortage}", "Record one with `snapshot --db FILE SOURCE` or a server: source."
    )


def _from_file(source: str) -> Snapshot:
    path = Path(source)
    if not path.exists():
        hint = "Write stdio:COMMAND, an http(s):// URL, server:NAME, saved:NAME, @LABEL or a file's path."
        from coco_tui.config.secret_detection import mask_url

        raise CocoError(f"{mask_url(source)!r} is neither a source nor a file", hint)
    from coco_tui.wire.logfile import is_capture

    if is_capture(path):
        from coco_tui.capture.recorded_contract import snapshot_in

        return snapshot_in(path)
    return _from_document(str(path), files.read_json(path))


def _from_document(origin: str, document: Json) -> Snapshot:
    try:
        return Snapshot.from_json(document)
    except CocoError as error:
        raise CocoError(f"{origin}: {error.message}", error.hint) from None
