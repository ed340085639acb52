"""Checks saved servers side by side, and stores what it finds."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from coco_tui.board.linting import RoundLinter
from coco_tui.board.records import ContractSummary, Health, HealthCheck
from coco_tui.board.rows import BoardRow, with_distinct_labels
from coco_tui.board.server_check import ServerCheck, check_server
from coco_tui.client.connection import ClientContext
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.database import StoreError
from coco_tui.store.servers import SavedServer
from coco_tui.store.store import Store
from coco_tui.util.jsonvalue import as_text

if TYPE_CHECKING:
    from coco_tui.board.changelog import Changelog

CONCURRENCY = 8
# A check that is still running after this long is only waiting, and lets the next one start.
SLOW_CHECK_SECONDS = 2.0
MAX_RUNNING = 64


async def check(
    store: Store,
    server: SavedServer,
    client_context: ClientContext | None = None,
    inputs: Mapping[str, str] | None = None,
    timeout: float | None = None,
    linter: RoundLinter | None = None,
) -> BoardRow:
    """Check a server over a connection of its own, and store the snapshot and the result.

    A server's failure is in the row; only the database's is raised. A disabled server is left alone.
    Of `client_context` only the known secrets are used. `inputs` answer its placeholders. `timeout` is for
    each reply, and replaces the server's own.
    """
    if not server.stored_spec.enabled:
        return BoardRow(server, _last_check(store, server))
    found = await check_server(store, server, client_context, dict(inputs or {}), timeout)
    linter = linter or await asyncio.to_thread(RoundLinter, store)
    health_check, changelog = await asyncio.to_thread(_build_health_check, store, server, found, linter)
    return await _stored_row(store, server, health_check, changelog)


async def _stored_row(
    store: Store, server: SavedServer, health_check: HealthCheck, changelog: "Changelog | None"
) -> BoardRow:
    try:
        await store.write(_store, store, server, health_check, changelog)
    except StoreError:
        # One that was deleted meanwhile has nothing to be stored with.
        if any(each.id == server.id for each in store.servers.all()):
            raise
    return BoardRow(server, health_check)


async def check_all(
    store: Store,
    servers: Sequence[SavedServer],
    on_row: Callable[[BoardRow], None] = lambda _: None,
    client_context: ClientContext | None = None,
    inputs: Mapping[int, Mapping[str, str]] | None = None,
    timeout: float | None = None,
    concurrency: int = CONCURRENCY,
) -> list[BoardRow]:
    """Return the rows in the order of `servers`. `inputs` go by server id.

    `on_row` gets each row early, and again if the others' new tools change its lint.
    """
    linter = await asyncio.to_thread(RoundLinter, store)
    starting, running = asyncio.Semaphore(concurrency), asyncio.Semaphore(max(concurrency, MAX_RUNNING))

    async def check_one(server: SavedServer) -> BoardRow:
        async with running:
            row = await check(store, server, client_context, (inputs or {}).get(server.id), timeout, linter)
        on_row(row)
        return row

    checks: list[asyncio.Task[BoardRow]] = []

    async def begin(server: SavedServer) -> None:
        async with starting:
            checks.append(group.create_task(check_one(server)))
            await asyncio.wait(checks[-1:], timeout=SLOW_CHECK_SECONDS)

    try:
        async with asyncio.TaskGroup() as group:
            for server in servers:
                group.create_task(begin(server))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    rows = {each.result().server.id: each.result() for each in checks}
    for server_id, found in (await asyncio.to_thread(linter.outdated)).items():
        server, first = rows[server_id].server, rows[server_id].health_check
        assert first is not None
        assert first.declared
        declared = await asyncio.to_thread(linter.add_lint, server, found, first.declared)
        if declared != first.declared:
            rows[server_id] = await _stored_row(store, server, replace(first, declared=declared), None)
            on_row(rows[server_id])
    return with_distinct_labels(rows[server.id] for server in servers)


def _last_check(store: Store, server: SavedServer) -> HealthCheck | None:
    report = store.health_checks.report(server.id)
    return msgspec.convert(report, HealthCheck) if report else None


def _build_health_check(
    store: Store, server: SavedServer, found: ServerCheck, linter: RoundLinter
) -> "tuple[HealthCheck, Changelog | None]":
    from coco_tui.board.changelog import update_changelog

    last = _last_check(store, server)
    declared, changelog = last.declared if last else None, None
    if found.snapshot:
        changelog = update_changelog(store, server.id, declared, found.snapshot, found.at)
        declared = linter.add_lint(server, found, _summarize_contract(found, found.snapshot, changelog))
    health_check = HealthCheck(
        at=found.at,
        health=found.health,
        since=last.since if last and last.health is found.health else found.at,
        # Whether a stored sign-in is in use shows only once the server answers.
        auth=last.auth if last and found.health is Health.DOWN and found.auth == "none" else found.auth,
        transport=found.transport or (last.transport if last else ""),
        connect_seconds=found.connect_seconds,
        latency=found.latency,
        cause=found.cause,
        problem=found.problem,
        hint=found.hint,
        declared=declared,
    )
    return health_check, changelog


def _summarize_contract(found: ServerCheck, snapshot: Snapshot, changelog: "Changelog") -> ContractSummary:
    return ContractSummary(
        at=found.at,
        name=as_text(snapshot.server_info.get("name")),
        version=as_text(snapshot.server_info.get("version")),
        revision=snapshot.revision,
        counts={name: len(entries) for name, entries in snapshot.lists.items()},
        lint="",
        findings=(),
        last_change=replace(changelog.changes[0], edits=(), omitted=0) if changelog.changes else None,
        watched_since=changelog.watched_since,
        sighting_id=changelog.last_record_id,
    )


def _store(
    store: Store, server: SavedServer, health_check: HealthCheck, changelog: "Changelog | None"
) -> None:
    report = msgspec.to_builtins(health_check)
    if changelog:
        changes = msgspec.to_builtins(changelog.changes)
        store.health_checks.put(server.id, report, changes, changelog.contract, changelog.baseline)
    else:
        store.health_checks.put_report(server.id, report)
