"""The status board's rows: read from what is stored, refreshed by checking servers, and put into cells."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from coco_tui.client.connection import Surroundings
from coco_tui.contract.snapshot import Snapshot
from coco_tui.fleet.records import Checkup, DatedChange, Declared, Health, RuleCount
from coco_tui.fleet.visit import Visit, configured_auth, visit
from coco_tui.jsonvalue import as_text
from coco_tui.store.database import StoreError
from coco_tui.store.library import Library
from coco_tui.store.servers import SavedServer
from coco_tui.text import format_duration, format_moment, inert

if TYPE_CHECKING:
    from coco_tui.fleet.changelog import Changelog

COLUMNS = ("Server", "Status", "Latency", "Auth", "Revision", "Lint", "Last change", "Checked")
CONCURRENCY = 8
# A check that is still running after this long is only waiting, and lets the next one start.
TURN_SECONDS = 2.0
MOST_AT_ONCE = 64


@dataclass(frozen=True)
class Row:
    server: SavedServer
    checkup: Checkup | None = None

    @property
    def health(self) -> Health:
        if not self.server.sealed.enabled:
            return Health.DISABLED
        return self.checkup.health if self.checkup else Health.UNCHECKED

    @property
    def is_failing(self) -> bool:
        return self.health in (Health.DOWN, Health.LOCKED, Health.DEGRADED)

    @property
    def is_named(self) -> bool:
        """A server that was given no name is saved under its address."""
        return self.server.name != self.server.masked.address

    @property
    def label(self) -> str:
        reported = self.declared.name if self.declared else self.server.reported_name
        return self.server.name if self.is_named else reported or self.server.name

    @property
    def auth(self) -> str:
        return self.checkup.auth if self.checkup else configured_auth(self.server.masked)

    @property
    def latency(self) -> float | None:
        return self.checkup.latency if self.checkup and self.health is not Health.DISABLED else None

    @property
    def declared(self) -> Declared | None:
        return self.checkup.declared if self.checkup else None

    @property
    def last_change(self) -> DatedChange | None:
        return self.declared.last_change if self.declared else None

    @property
    def problem(self) -> str:
        """Why it is failing, in one line; empty where it is not."""
        return inert(self.checkup.problem) if self.checkup and self.is_failing else ""

    def cells(self) -> tuple[str, ...]:
        """One harmless line of text for each of `COLUMNS`."""
        declared, change = self.declared, self.last_change
        if change:
            last_change = f"{format_moment(change.at, brief=True)} {change.summary}"
        else:
            last_change = (
                f"none since {format_moment(declared.watched_since, brief=True)}" if declared else ""
            )
        texts = (
            self.label,
            self.health.value,
            "" if self.latency is None else format_duration(self.latency),
            self.auth,
            declared.revision if declared else "",
            declared.lint if declared else "",
            last_change,
            format_moment(self.checkup.at, brief=True) if self.checkup else "",
        )
        return tuple(inert(text) or "-" for text in texts)


def stored_rows(library: Library) -> list[Row]:
    """A row for each saved server, in the order that they were saved. Nothing is contacted."""
    reports = library.checkups.reports()
    return [
        Row(each, msgspec.convert(reports.get(each.id), Checkup | None)) for each in library.servers.all()
    ]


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
    return [rows[server.id] for server in servers]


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
