"""Shows the status board, which has every saved server as it was last checked."""

import asyncio
from collections.abc import Sequence

from rich.cells import cell_len

from coco_tui.board.health import check_all
from coco_tui.board.records import Health
from coco_tui.board.rows import COLUMNS, BoardRow, stored_rows, with_distinct_labels
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, Span, pad, shorten_middle
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.tui.workspaces.base import Workspace
from coco_tui.util.text import as_sentence, format_timestamp, plural

_MARKS: dict[Health, Span] = {
    Health.UP: ("● ", "ok"),
    Health.DEGRADED: ("▲ ", "warning"),
    Health.LOCKED: ("▲ ", "warning"),
    Health.DOWN: ("✕ ", "error"),
}
_IDLE: Span = ("○ ", "faint")
_CHECKING: Span = ("◌ ", "warning")
# A narrow screen loses these columns, in this order. The detail has them all.
_OPTIONAL_COLUMNS = ("Checked", "Auth", "Revision", "Lint", "Latency")
# A longer cell is cut, unless there is room to spare. That goes to these columns, in this order.
_WIDEST = {"Last change": 18, "Server": 32, "Lint": 16}
_GUTTER = 2


class BoardWorkspace(Workspace):
    """The workspace of the status board."""

    shows_servers = False
    closes_on_back = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self.board = _BoardDetail(host)

    def header(self, width: int) -> Line:
        return [(" Status board", "title"), ("  The saved servers, as they were last checked", "muted")]

    def detail(self) -> Detail:
        return self.board


class _BoardDetail(ListDetail[BoardRow]):
    """Lists the servers' health in columns, and checks them again."""

    title = "Servers"

    def __init__(self, host: Host) -> None:
        super().__init__(identity=lambda row: row.server.id)
        self._host = host
        self._known: dict[int, BoardRow] = {}
        self._natural_widths: dict[str, int] = {}
        self._awaited: set[int] = set()
        self._job: asyncio.Task[None] | None = None

    def reload(self) -> None:
        self._known = {row.server.id: row for row in stored_rows(self._host.store)}
        self._natural_widths = {title: len(title) for title in COLUMNS}
        self._show(list(self._known.values()))

    def _show(self, changed: Sequence[BoardRow]) -> None:
        known = self._known | {row.server.id: row for row in changed}
        self._known = {row.server.id: row for row in with_distinct_labels(known.values())}
        relabelled = [row for key, row in self._known.items() if row.label != known[key].label]
        for row in (*changed, *relabelled):
            for title, cell in zip(COLUMNS, row.cells(), strict=True):
                self._natural_widths[title] = max(self._natural_widths[title], cell_len(cell))
        self.fill(list(self._known.values()), f"No servers. {key_for('add_server')} adds one.")

    def _widths(self) -> dict[str, int]:
        widths = {title: min(width, _WIDEST.get(title, 16)) for title, width in self._natural_widths.items()}

        def spare() -> int:
            return self.rows.width - sum(widths.values()) - _GUTTER * len(widths)

        for title in _OPTIONAL_COLUMNS:
            if spare() < 0:
                del widths[title]
        for title in _WIDEST:
            if title in widths:
                widths[title] = min(widths[title] + max(spare(), 0), self._natural_widths[title])
        return widths

    def header(self) -> Line:
        titles = (pad(title.lower(), width + _GUTTER) for title, width in self._widths().items())
        return [("  " + "".join(titles).rstrip(), "faint")]

    def draw(self, entry: BoardRow) -> Line:
        mark = _CHECKING if entry.server.id in self._awaited else _MARKS.get(entry.health, _IDLE)
        is_broken = entry.last_change and entry.last_change.severity == "breaking"
        roles = {"Server": "text", "Status": mark[1], "Last change": "error" if is_broken else "muted"}
        cells = dict(zip(COLUMNS, entry.cells(), strict=True))
        line: Line = [mark]
        for title, width in self._widths().items():
            line += [
                (
                    pad(shorten_middle(cells[title], width) if title == "Server" else cells[title], width),
                    roles.get(title, "muted"),
                ),
                (" " * _GUTTER, "text"),
            ]
        return line[:-1]

    def _words(self, entry: BoardRow) -> tuple[str, str]:
        return entry.label, " ".join(entry.cells())

    def badges(self) -> list[Span]:
        failing = sum(row.is_failing for row in self._known.values())
        return [
            (f"{len(self._known):,}", "muted"),
            (f" · {failing:,} failing" if failing else "", "error"),
            (f" ◌ checking {len(self._awaited):,}" if self._awaited else "", "warning"),
        ]

    def describe(self, entry: BoardRow) -> Branch:
        health_check = entry.health_check
        if health_check is None:
            advice = "Its settings leave it out." if entry.health is Health.DISABLED else ""
            return KeyValueBranch(
                {"Status": f"{as_sentence(entry.health.value)}. {advice or self._advice()}"}
            )
        cells = zip(COLUMNS[1:], entry.cells()[1:], strict=True)
        facts = {title: cell for title, cell in cells if cell != "-"}
        facts["Status"] += f" since {format_timestamp(health_check.since)}"
        facts["Checked"] = format_timestamp(health_check.at)
        trouble = {"Problem": f"{entry.problem}\n{health_check.hint}"} if entry.problem else {}
        return KeyValueBranch(trouble | facts | {"Address": entry.server.masked.address})

    def _advice(self) -> str:
        return f"{key_for('reload')} checks it, and {key_for('run')} checks them all. No tool is called."

    @footer_label("run")
    def label_run(self) -> str:
        return "Check all"

    @disabled_reason("run", "reload")
    def disabled_reason_run(self) -> str:
        if self._awaited:
            return f"A check is running; {key_for('cancel')} stops it"
        return "" if self._known else "There is no server yet"

    @action("run")
    def action_run(self) -> None:
        self._check(list(self._known.values()))

    @footer_label("reload")
    def label_reload(self) -> str:
        return "Check this"

    @action("reload")
    def action_reload(self) -> None:
        self._check([self.rows.selected] if self.rows.selected else [])

    def _check(self, rows: Sequence[BoardRow]) -> None:
        host = self._host
        self._awaited = {row.server.id for row in rows}

        def take(row: BoardRow) -> None:
            self._awaited.discard(row.server.id)
            if row.server.id in self._known:
                self._show([row])
            host.repaint_soon()

        async def check() -> None:
            inputs = {server.saved.id: server.inputs for server in host.servers}
            found = await check_all(
                host.store, [row.server for row in rows], take, host.manager.client_context, inputs
            )
            failing = sum(row.is_failing for row in found)
            summary = f"Checked {plural(len(found), 'server')}{(f': {failing:,} failing' if failing else '')}"
            host.say(summary, "warning" if failing else "ok")

        self._job = host.spawn(check())
        self._job.add_done_callback(lambda _: self._awaited.clear())

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self._awaited else IRRELEVANT

    @action("cancel")
    def action_cancel(self) -> None:
        if self._job:
            self._job.cancel()

    @footer_label("enter")
    def label_enter(self) -> str:
        return "Open"

    @disabled_reason("enter")
    def disabled_reason_enter(self) -> str:
        return "" if self._host.rows is self.rows and self.rows.selected else IRRELEVANT

    @action("enter")
    def action_enter(self) -> None:
        if row := self.rows.selected:
            self._host.reload_servers()
            server = next((each for each in self._host.servers if each.saved.id == row.server.id), None)
            if server is None:
                raise CocoError(f"{row.label} is no longer saved")
            self._host.go_to(server)
