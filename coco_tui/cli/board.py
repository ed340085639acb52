"""The `board` command, which checks the saved servers and prints or publishes their status."""

import asyncio
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from coco_tui.cli import completers, live, options
from coco_tui.cli.command import command
from coco_tui.cli.invocation import FAILURE, FINDING, FINE, Invocation
from coco_tui.cli.reporting import show
from coco_tui.reports.model import Report
from coco_tui.util.text import format_timestamp

if TYPE_CHECKING:
    from coco_tui.board.rows import BoardRow
    from coco_tui.contract.diff import Diff

_SHORTEST_INTERVAL = 1
# Timers stand still while a laptop sleeps, so the clock is read again this often.
_LONGEST_SLEEP = 30


@command(
    options.formats("text", "json"),
    examples=["board", "board weather billing --json", "board --every 15m --out /var/www/mcp"],
)
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=completers.server_name)
@click.option(
    "--every",
    metavar="TIME",
    callback=options.duration,
    help="Check again and again, until stopped: 90s, 6h.",
)
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Also write the board as a static site.",
)
@options.FORCE
@click.option("--timeout", type=options.SECONDS, help="Wait this long for each reply. Default: 30s.")
@click.option(
    "-c",
    "--concurrency",
    type=options.WholeNumber(1, 64),
    default=8,
    help="Start this many at once. Default: 8.",
)
def board(
    invocation: Invocation,
    names: tuple[str, ...],
    every: float | None,
    out: Path | None,
    force: bool,
    timeout: float | None,
    concurrency: int,
) -> int:
    """Check the saved servers: status, latency, lint and last change.

    It checks all that are enabled, or those named. It calls no tool and starts no sign-in.
    Exits 1 on a breaking change since its last run, else 2 if a server is not up, or none was checked.
    """
    if every is not None and every < _SHORTEST_INTERVAL:
        raise click.BadParameter(f"give at least {_SHORTEST_INTERVAL}s.", param_hint="--every")
    if out:
        from coco_tui.board.site import check_folder

        check_folder(out, force)
    wanted = {invocation.store.servers.find(name).id for name in names}
    timeout = timeout or invocation.settings.get("timeout")
    rounds = _BoardChecker(invocation, wanted, out, force, timeout, concurrency)
    return live.run(rounds.repeat(every) if every else rounds.once())


@dataclass
class _BoardChecker:
    """Checks the servers once, or repeatedly at an interval."""

    invocation: Invocation
    # Server ids; empty for all.
    wanted: set[int]
    out: Path | None
    force: bool
    timeout: float | None
    concurrency: int

    async def repeat(self, every: float) -> int:
        # So that each round is one line of JSON.
        self.invocation.console.compact = True
        while True:
            due = time.time() + every
            await self.once()
            self.invocation.console.detail("Waiting", f"until {format_timestamp(max(due, time.time()))}")
            while 0 < (left := due - time.time()) <= every:
                await asyncio.sleep(min(left, _LONGEST_SLEEP))

    async def once(self) -> int:
        from coco_tui.board.changelog import announcement
        from coco_tui.board.health import check_all

        store, console = self.invocation.store, self.invocation.console
        servers = [each for each in store.servers.all() if each.id in self.wanted or not self.wanted]
        if not any(each.stored_spec.enabled for each in servers):
            self._print(await check_all(store, servers), {})
            step = "Enable one." if servers else "Save one with `servers add NAME SOURCE` or `import-config`."
            console.error(f"no server was checked\n{step}")
            return FAILURE
        rows = await check_all(
            store, servers, partial(self._note, set()), timeout=self.timeout, concurrency=self.concurrency
        )
        contract_status = [
            found for each in servers if each.stored_spec.enabled and (found := announcement(store, each.id))
        ]
        breaks = {each.server_id: each.diff for each in contract_status if each.diff.severity == "breaking"}
        self._print(rows, breaks)
        if self.out:
            from coco_tui.board.site import write_site

            write_site(store, rows, self.out, self.force)
            console.status("Wrote", str(self.out / "index.html"))
        # Last, so that a run that fails or is stopped leaves its news for the next.
        for each in contract_status:
            store.health_checks.announce(each.server_id, each.contract)
        return FINDING if breaks else FAILURE if any(row.is_failing for row in rows) else FINE

    def _note(self, noted: set[int], row: "BoardRow") -> None:
        if row.server.stored_spec.enabled and row.server.id not in noted:
            noted.add(row.server.id)
            self.invocation.console.detail("Checked", f"{row.label}: {row.health}")

    def _print(self, rows: list["BoardRow"], breaks: dict[int, "Diff"]) -> None:
        from coco_tui.board.report import board_json, board_text

        width = self.invocation.console.width()
        report = Report(
            lambda: board_json(rows, breaks),
            lambda: board_text(rows, breaks, width).splitlines() if rows else [],
        )
        show(self.invocation, report)
