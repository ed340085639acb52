"""Shows, runs and edits a collection of saved calls."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Protocol

from coco_tui.client.calls import Call
from coco_tui.client.history import answer_of
from coco_tui.client.manager import ManagedServer
from coco_tui.collections import file_format, report, saved_calls
from coco_tui.collections.runner import run_collection
from coco_tui.collections.saved_calls import add_recorded, call_of
from coco_tui.collections.servers import saved_server_of
from coco_tui.collections.variables import expand_text
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.errors import CocoError
from coco_tui.store.collections import SavedCall
from coco_tui.tui.dialogs.confirm_rerun import confirm_rerun
from coco_tui.tui.dialogs.saving import offer_file
from coco_tui.tui.host import Host
from coco_tui.tui.response.differences import differences_branch
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.system.save_files import safe_name
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.text import format_duration, plural, sanitize

_MARKS = {
    Verdict.PASSED: ("✓ ", "ok"),
    Verdict.RAN: ("○ ", "muted"),
    Verdict.UPDATED: ("✓ ", "ok"),
    Verdict.SKIPPED: ("↷ ", "muted"),
    Verdict.MISMATCH: ("≠ ", "warning"),
    Verdict.FAILED: ("✕ ", "error"),
}


class CollectionList(Protocol):
    """The view that lists the collections, and must reload when one changes."""

    def refresh(self, *, select: str | None = None) -> "asyncio.Task[None]": ...

    def detail(self) -> Detail: ...


class CollectionDetail(ListDetail[SavedCall]):
    """Lists a collection's calls, with their results from the last run."""

    def __init__(self, host: Host, server: ManagedServer, view: CollectionList, name: str) -> None:
        super().__init__()
        self.title = name
        self._host = host
        self._server = server
        self._view = view
        self._store = host.store
        self._collection = self._store.collections.get(name)
        self._results: dict[str, CallResult] = {}
        self._job: asyncio.Task[None] | None = None
        self.fill(
            self._collection.calls, f"It is empty. Select a call, and press {key_for('add_to_collection')}."
        )

    def _server_for(self, call: SavedCall) -> ManagedServer:
        """Return the call's own server if it is saved here. A file never starts a command unseen."""
        server_id = call.server_id
        if server_id is None and (name := saved_server_of(call.server)):
            server_id = self._store.servers.find(name).id
        return next((each for each in self._host.servers if each.saved.id == server_id), self._server)

    @cached_property
    def _server_labels(self) -> list[str]:
        def label(call: SavedCall) -> str:
            try:
                return self._server_for(call).label
            except CocoError:
                return f"{call.server['source']} (not saved here)"

        return list(dict.fromkeys(map(label, self._collection.calls)))

    def draw(self, entry: SavedCall) -> Line:
        result = self._results.get(entry.name)
        time = format_duration(result.outcome.elapsed) if result and result.outcome else ""
        arguments = f" {dumps(entry.arguments)}" if entry.arguments else ""
        mark = _MARKS[result.verdict] if result else ("· ", "faint")
        return [mark, (entry.name, "text"), (arguments, "faint"), GAP, (f" {time}", "muted")]

    def badges(self) -> list[Span]:
        return [("◌ running", "warning") if self._is_running else ("collection", "muted")]

    def heading(self) -> list[tuple[str, str]]:
        if self._results and not self._is_running:
            return [(report.summary(list(self._results.values())), "muted")]
        labels = self._server_labels
        return [(f"{key_for('run')} runs these in order on {', '.join(labels)}.", "muted")] if labels else []

    def describe(self, entry: SavedCall) -> Branch:
        sections = []
        if result := self._results.get(entry.name):
            if unmet := "\n".join(sanitize(each.describe()) for each in result.unmet):
                title = f"Not met after {result.attempts:,} attempts" if result.attempts > 1 else "Not met"
                sections.append(Section([(title, "warning")], TextBranch(unmet), Node(unmet)))
            if result.problem:
                label = ("Skipped", "strong") if result.verdict is Verdict.SKIPPED else ("Failed", "error")
                sections.append(Section([label], TextBranch(result.problem), Node(result.problem)))
            if result.stderr:
                sections.append(
                    Section([("Stderr", "strong")], TextBranch(result.stderr), Node(result.stderr))
                )
            if result.comparison:
                sections.append(
                    Section([("Against the saved result", "strong")], differences_branch(result.comparison))
                )
        parts = {
            f"{entry.method} {entry.target}": entry.arguments or {},
            "Expects": list(entry.expect) or None,
            "Captures": entry.capture or None,
            "This run": result and result.outcome and answer_of(result.outcome),
            "Saved result": entry.expected,
        }
        for title, value in parts.items():
            if value is not None:
                sections.append(
                    Section([(title, "strong")], payload_branch(value), Node(value), len(sections) < 2)
                )
        return SectionsBranch(sections)

    @property
    def _is_running(self) -> bool:
        return self._job is not None and not self._job.done()

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        return (
            "It is still running" if self._is_running else "" if self._collection.calls else "It has no calls"
        )

    @action("run")
    def action_run(self) -> None:
        calls = []
        for call in self._collection.calls:
            # A call without a server is not sent, and the run reports that.
            with suppress(CocoError):
                calls.append((self._server_for(call), _as_written(call)))
        confirm_rerun(self._host, calls, self._start)

    def _start(self) -> None:
        if self._is_running:
            return
        self._results = {}
        self._job = self._host.spawn(self._run())

    async def _run(self) -> None:
        async def connect(server: ManagedServer, _: SavedCall) -> ManagedServer:
            await server.ready()
            return server

        async for result in run_collection(self._collection, self._server_for, connect):
            self._results[result.saved.name] = result
            self.fill(self._collection.calls)
            self._host.repaint_soon()
        self._host.say(f"{self.title}: {report.summary(list(self._results.values()))}")
        self._view.refresh()

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self._is_running else IRRELEVANT

    @action("cancel")
    def action_cancel(self) -> None:
        if self._job:
            self._job.cancel()

    @disabled_reason("open_in_form")
    def disabled_reason_open_in_form(self) -> str:
        return "" if self.rows.selected else IRRELEVANT

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        if call := self.rows.selected:
            self._host.open_in_form(self._server_for(call), call_of(call, self._captured_before(call)))

    def _captured_before(self, call: SavedCall) -> JsonObject:
        """Return what the last run had captured when it came to a call, or else the placeholders."""
        values: JsonObject = {}
        for earlier in takewhile(lambda each: each.name != call.name, self._collection.calls):
            result = self._results.get(earlier.name)
            values |= {name: f"${{{name}}}" for name in earlier.capture} | (result.captured if result else {})
        return values

    @property
    def _focused_call(self) -> str | None:
        """The name of the focused call, or None if the whole collection is meant."""
        call = self.rows.selected
        return call.name if call and self._host.wanted_pane != "list" else None

    def _change(self, change: Callable[[], None], name: str, cursor: int = 0) -> None:
        async def apply() -> None:
            await self._store.write(change)
            await asyncio.wait([self._view.refresh(select=name)])
            if isinstance(detail := self._view.detail(), CollectionDetail):
                detail.rows.move_to(cursor)

        self._host.spawn(apply())

    @action("delete_entry")
    def action_delete_entry(self) -> None:
        call, store = self._focused_call, self._store.collections
        question = (
            f"{call} leaves {self.title}." if call else f"{self.title} will be gone. The history stays."
        )

        def remove() -> None:
            self._change(lambda: store.remove(self.title, call), self.title, self.rows.cursor)

        self._host.confirm("Remove it?", question, "Remove it", remove)

    @action("rename")
    def action_rename(self) -> None:
        call, store = self._focused_call, self._store.collections

        def rename(name: str) -> None:
            self._change(
                lambda: store.rename(self.title, name, call), self.title if call else name, self.rows.cursor
            )

        self._host.ask("Rename", "The new name:", rename, call or self.title)

    @disabled_reason("move_up", "move_down")
    def disabled_reason_move_up(self) -> str:
        return "" if self._focused_call and not self.rows.query.text else IRRELEVANT

    @action("move_up")
    def action_move_up(self) -> None:
        self._move(max(self.rows.cursor - 1, 0))

    @action("move_down")
    def action_move_down(self) -> None:
        self._move(self.rows.cursor + 1)

    def _move(self, index: int) -> None:
        call = self._focused_call or ""
        self._change(lambda: self._store.collections.move(self.title, call, index), self.title, index)

    @action("export_collection")
    def action_export_collection(self) -> None:
        offer_file(
            self._host, safe_name(self.title, ".json"), lambda: [file_format.to_bytes(self._collection)]
        )


def _as_written(saved: SavedCall) -> Call:
    """Give the call with the placeholders still in its arguments, so that no secret is shown."""
    target = saved.target
    with suppress(CocoError):
        target = expand_text(target)
    return Call(saved.method, target, saved.arguments)


def ask_for_collection(host: Host, call_id: int, then: Callable[[], object]) -> None:
    store = host.store
    names = list(store.collections.sizes())

    async def add(collection: str, name: str) -> None:
        saved = await store.write(add_recorded, store, collection, call_id, name.strip())
        host.say(f"Added {saved.name} to {collection}", "ok")
        then()

    def name_the_call(collection: str) -> None:
        question = "A name for this call. Left empty, it takes its tool's."
        host.ask(f"Add to {collection}", question, lambda name: host.spawn(add(collection.strip(), name)))

    def choose(index: int) -> None:
        if index < len(names):
            name_the_call(names[index])
        else:
            host.ask("New collection", "Its name:", name_the_call)

    if names:
        host.pick("Add to a collection", [*names, "New collection…"], choose)
    else:
        choose(0)


def import_collection(host: Host, then: Callable[[str], object]) -> None:
    store = host.store

    def read(answer: str) -> None:
        found = file_format.read(Path(os.path.expanduser(answer.strip())))

        async def save() -> None:
            variables = await store.write(saved_calls.import_collection, store, found, replace=True)
            advice = f". Its secrets became variables: export {', '.join(variables)}" if variables else ""
            host.say(f"Imported {found.name}, {plural(len(found.calls), 'call')}{advice}", "ok")
            then(found.name)

        if found.name in store.collections.sizes():
            host.confirm(
                "Replace the collection?", f"{found.name} exists.", "Replace it", lambda: host.spawn(save())
            )
        else:
            host.spawn(save())

    host.ask("Import a collection", f"Its file. A relative path starts at {os.getcwd()}.", read)
