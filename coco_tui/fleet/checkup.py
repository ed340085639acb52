"""Checks saved servers side by side, and stores what it finds."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from coco_tui.client.connection import Surroundings
from coco_tui.contract.snapshot import Snapshot
from coco_tui.fleet.records import Checkup, Declared, Health, RuleCount
from coco_tui.fleet.rows import Row, told_apart
from coco_tui.fleet.visit import Visit, visit
from coco_tui.jsonvalue import as_text
from coco_tui.store.database import StoreError
from coco_tui.store.library import Library
from coco_tui.store.servers import SavedServer

if TYPE_CHECKING:
    from coco_tui.fleet.changelog import Changelog

CONCURRENCY = 8
# A check that is still running after this long is only waiting, and lets the next one start.
TURN_SECONDS = 2.0
MOST_AT_ONCE = 64


async def check(
    library: Library,
    server: SavedServer,
    surroundings: Surroundings | None = None,
    inputs: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> Row:
    """Check it over a connection of its own, and store the snapshot and the checkup.

    A server's failure is in the row; only the database's is raised. A disabled server is left alone.
    Of `surroundings` only the known secrets are used. `inputs` answer its placeholders. `timeout` is for
    each reply, and replaces the server's own.
    """
    if not server.sealed.enabled:
        return Row(server, _last_checkup(library, server))
    found = await visit(library, server, surroundings, dict(inputs or {}), timeout)
    checkup, changelog = await asyncio.to_thread(_assess, library, server, found)
    try:
        await library.write(_store, library, server, checkup, changelog)
    except StoreError:
        # One that was deleted meanwhile has nothing to be stored with.
        if any(each.id == server.id for each in library.servers.all()):
            raise
    return Row(server, checkup)


async def check_all(
    library: Library,
    servers: Sequence[SavedServer],
    on_row: Callable[[Row], None] = lambda _: None,
    surroundings: Surroundings | None = None,
    inputs: Mapping[int, Mapping[str, str]] | None = None,
    timeout: float | None = None,
    concurrency: int = CONCURRENCY,
) -> list[Row]:
    """The rows in the order of `servers`. `on_row` gets each once it is known. `inputs` go by server id."""
    turns, seats = asyncio.Semaphore(concurrency), asyncio.Semaphore(max(concurrency, MOST_AT_ONCE))

    async def one(server: SavedServer) -> Row:
        async with seats:
            row = await check(library, server, surroundings, (inputs or {}).get(server.id), timeout)
        on_row(row)
        return row

    checks: list[asyncio.Task[Row]] = []

    async def begin(server: SavedServer) -> None:
        async with turns:
            checks.append(group.create_task(one(server)))
            await asyncio.wait(checks[-1:], timeout=TURN_SECONDS)

    try:
        async with asyncio.TaskGroup() as group:
            for server in servers:
                group.create_task(begin(server))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    rows = {each.result().server.id: each.result() for each in checks}
    return told_apart(rows[server.id] for server in servers)


def _last_checkup(library: Library, server: SavedServer) -> Checkup | None:
    report = library.checkups.report(server.id)
    return msgspec.convert(report, Checkup) if report else None


def _assess(library: Library, server: SavedServer, found: Visit) -> "tuple[Checkup, Changelog | None]":
    from coco_tui.fleet.changelog import catch_up

    last = _last_checkup(library, server)
    declared, changelog = last.declared if last else None, None
    if found.snapshot:
        changelog = catch_up(library, server.id, declared, found.snapshot, found.at)
        declared = _declared(found, found.snapshot, changelog)
    checkup = Checkup(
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
    return checkup, changelog


def _declared(found: Visit, snapshot: Snapshot, changelog: "Changelog") -> Declared:
    from coco_tui.contract.lint import lint
    from coco_tui.contract.report import lint_summary

    report = lint(snapshot, found.observations)
    rules = Counter((each.level, each.rule) for each in report.findings)
    urls = {each.rule: each.url for each in report.findings}
    return Declared(
        at=found.at,
        name=as_text(snapshot.server_info.get("name")),
        version=as_text(snapshot.server_info.get("version")),
        revision=snapshot.revision,
        counts={name: len(entries) for name, entries in snapshot.lists.items()},
        lint=lint_summary(report),
        findings=tuple(RuleCount(level, rule, urls[rule], count) for (level, rule), count in rules.items()),
        last_change=replace(changelog.changes[0], edits=(), omitted=0) if changelog.changes else None,
        watched_since=changelog.watched_since,
        sighting_id=changelog.sighting_id,
    )


def _store(library: Library, server: SavedServer, checkup: Checkup, changelog: "Changelog | None") -> None:
    report = msgspec.to_builtins(checkup)
    if changelog:
        changes = msgspec.to_builtins(changelog.changes)
        library.checkups.put(server.id, report, changes, changelog.contract, changelog.baseline)
    else:
        library.checkups.put_report(server.id, report)
