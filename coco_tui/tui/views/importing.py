"""Imports servers from other clients' configs."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from coco_tui.api import server_import
from coco_tui.config.importers import reading
from coco_tui.config.importers.reading import Candidate, ImportScan, Problem
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, Span
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.toolkit.tree.text import KeyValueBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.text import plural


class ImportListDetail(ListDetail[Candidate | Problem]):
    """Lists the servers that can be imported. Every usable one starts out ticked."""

    title = "Import servers"

    def __init__(self, host: Host, find: Callable[[], ImportScan]) -> None:
        super().__init__()
        self._host = host
        self._findings = ImportScan()
        self._left_out: set[int] = set()
        self.fill([], "Looking…")
        host.spawn(self._load(find))

    async def _load(self, find: Callable[[], ImportScan]) -> None:
        self._findings = found = await asyncio.to_thread(find)
        nothing = "No other client on this machine has servers. A config from elsewhere can be pasted."
        self.fill([*found.candidates, *found.problems], nothing)

    def _is_saved(self, candidate: Candidate) -> bool:
        return any(server.saved.name == candidate.name for server in self._host.servers)

    @property
    def _ticked(self) -> list[Candidate]:
        return [each for each in self._findings.candidates if id(each) not in self._left_out]

    def draw(self, entry: Candidate | Problem) -> Line:
        if isinstance(entry, Problem):
            return [(" ✕  ", "error"), (entry.name or entry.source, "text"), (f"  {entry.reason}", "faint")]
        if self._is_saved(entry):
            return [(" =  ", "faint"), (entry.name, "faint"), ("  already saved", "faint")]
        tick = ("[ ] ", "faint") if id(entry) in self._left_out else ("[x] ", "ok")
        return [tick, (entry.name, "text"), (f"  {entry.address}", "faint")]

    def badges(self) -> list[Span]:
        count = len(self._findings.candidates)
        return [(f"{count:,} found", "muted")] if count else []

    def heading(self) -> list[tuple[str, str]]:
        advice = f"{key_for('run')} imports the ticked ones. Nothing is started."
        return [(advice, "muted")] if self._findings.candidates else []

    def describe(self, entry: Candidate | Problem) -> Branch:
        if isinstance(entry, Problem):
            facts = {"Skipped": entry.reason}
        else:
            facts = {"Server": entry.address, "Project": entry.project, "Notes": "\n".join(entry.notes)}
        return KeyValueBranch(
            {
                name: value
                for name, value in (facts | {"From": entry.source or "pasted text"}).items()
                if value
            }
        )

    @disabled_reason("tick")
    def disabled_reason_tick(self) -> str:
        return (
            "" if self._host.rows is self.rows and isinstance(self.rows.selected, Candidate) else IRRELEVANT
        )

    @action("tick")
    def action_tick(self) -> None:
        self._left_out ^= {id(self.rows.selected)}
        self.rows.action_down()

    @footer_label("run")
    def label_run(self) -> str:
        return "Import"

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return "" if self._ticked else "No server is ticked"

    @action("run")
    def action_run(self) -> None:
        host, store = self._host, self._host.store

        async def save() -> None:
            summary = await store.write(
                server_import.save, store.servers, self._ticked, self._findings.problems
            )
            known = set(host.servers)
            host.reload_servers()
            if added := [server for server in host.servers if server not in known]:
                host.go_to(added[0])
                host.focus_pane("servers")
            host.say(str(summary), "ok" if summary.added else "warning")
            if summary.not_saved:
                host.tell(
                    f"{plural(len(summary.not_saved), 'server')} not saved",
                    "\n".join(map(str, summary.not_saved)),
                )

        host.spawn(save())


class PasteConfigDetail(Detail):
    """Reads a pasted config, or the file at a typed path."""

    def __init__(self, host: Host, then: Callable[[ImportScan], None]) -> None:
        self._host = host
        self._then = then
        self._editor = Editor(is_json=True, placeholder="Paste a config, or type the path of its file.")

    def upper(self) -> Panel:
        note = "From Claude, Cursor, VS Code, Codex and others, or from a server's README."
        return Panel("Paste a config", self._editor, heading=[(note, "muted")])

    @footer_label("run")
    def label_run(self) -> str:
        return "Read"

    @action("run")
    def action_run(self) -> None:
        text = self._editor.buffer.text.strip()
        if not text:
            raise CocoError("Paste a config first")
        is_path = "\n" not in text and not set(text) & set('{"=')

        async def read() -> None:
            path = Path(os.path.expanduser(text))
            found = await asyncio.to_thread(
                lambda: reading.read_file(path) if is_path else reading.read_text(text)
            )
            # It may hold secrets, which should not stay on screen.
            self._editor = Editor(
                is_json=True, placeholder="Paste another config, or type the path of its file."
            )
            self._then(found)

        self._host.spawn(read())
