"""Shows, runs and edits a collection of saved calls."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import Protocol

from coco_tui.client.crashes import crash_of
from coco_tui.client.manager import ManagedServer
from coco_tui.collections import editing, report
from coco_tui.collections.expectations import document_of
from coco_tui.collections.requests import call_of
from coco_tui.collections.variation import path_to_ignore
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.errors import CocoError
from coco_tui.store.collections import SavedCall
from coco_tui.tui.commands.testing import TestingCommands
from coco_tui.tui.dialogs.new_test import offer_test_file
from coco_tui.tui.host import Host
from coco_tui.tui.response.differences import differences_branch
from coco_tui.tui.response.payload import payload_branch
from coco_tui.tui.system.external_editor import open_frame
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import GAP, Line, Span
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.tree.branch import Branch, Node, Section, SectionsBranch
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.list_detail import ListDetail
from coco_tui.util.jsonvalue import JsonObject, JsonPath, dumps
from coco_tui.util.text import format_duration, sanitize
from coco_tui.util.tracebacks.model import Frame

_DIFFERENCES, _EXPECTS, _IGNORES = "Against the saved result", "Expects", "Ignores"
_THIS_RUN, _SAVED = "This run", "Saved result"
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

    testing: TestingCommands

    def refresh(self, *, select: str | None = None) -> "asyncio.Task[None]": ...

    def detail(self) -> Detail: ...


class CollectionDetail(ListDetail[SavedCall]):
    """Lists a collection's calls, with their results from the last run."""

    def __init__(self, host: Host, server: ManagedServer, view: CollectionList, name: str) -> None:
        super().__init__(lambda call: call.name)
        self.title = name
        self._host = host
        self._server = server
        self._view = view
        self._store = host.store
        self._collection = self._store.collections.get(name)
        self._run = view.testing.run_of(name)
        # The titles of the sections in the lower pane.
        self._sections: list[str] = []
        # The user's frame in the traceback of the call that the lower pane describes.
        self._frame: Frame | None = None
        self._version = -1
        self._follow_run()

    def _follow_run(self) -> None:
        if self._version != self._run.version:
            self._version = self._run.version
            if not self._run.is_running or len(self._run.results) == len(self._collection.calls):
                with suppress(CocoError):
                    self._collection = self._store.collections.get(self.title)
            advice = f"It is empty. Select a call, and press {key_for('add_to_collection')}."
            self.fill(self._collection.calls, advice)

    def upper(self) -> Panel:
        self._follow_run()
        return super().upper()

    @cached_property
    def _server_labels(self) -> list[str]:
        def label(call: SavedCall) -> str:
            try:
                return self._run.server_for(call).label
            except CocoError:
                return f"{call.server['source']} (not saved here)"

        return list(dict.fromkeys(map(label, self._collection.calls)))

    def draw(self, entry: SavedCall) -> Line:
        result = self._run.results.get(entry.name)
        time = format_duration(result.outcome.elapsed) if result and result.outcome else ""
        arguments = f" {dumps(entry.arguments)}" if entry.arguments else ""
        mark = _MARKS[result.verdict] if result else ("· ", "faint")
        return [mark, (entry.name, "text"), (arguments, "faint"), GAP, (f" {time}", "muted")]

    def badges(self) -> list[Span]:
        watch: list[Span] = [(" ◉ reruns on restart", "accent")] if self._is_watched else []
        return [("◌ running", "warning") if self._run.is_running else ("collection", "muted"), *watch]

    def heading(self) -> list[tuple[str, str]]:
        if self._run.results and not self._run.is_running:
            return [(report.summary(list(self._run.results.values())), "muted")]
        labels = self._server_labels
        return [(f"{key_for('run')} runs these in order on {', '.join(labels)}.", "muted")] if labels else []

    def describe(self, entry: SavedCall) -> Branch:
        sections: dict[str, Section] = {}

        def add_text(title: str, role: str, text: str) -> None:
            if text:
                sections[title] = Section([(title, role)], TextBranch(text), Node(text))

        result = self._run.results.get(entry.name)
        crash = crash_of(result.outcome, self._host.masker) if result and result.outcome else None
        self._frame = crash.frame if crash else None
        if result:
            title = f"Not met after {result.attempts:,} attempts" if result.attempts > 1 else "Not met"
            add_text(title, "warning", "\n".join(sanitize(each.describe()) for each in result.unmet))
            label = ("Skipped", "strong") if result.verdict is Verdict.SKIPPED else ("Failed", "error")
            add_text(*label, result.problem)
            add_text("Stderr", "strong", result.stderr)
            if result.comparison and result.comparison.differences:
                sections[_DIFFERENCES] = Section(
                    [(_DIFFERENCES, "strong")], differences_branch(result.comparison)
                )
        if entry.expect:
            rows = [
                Section([(editing.describe_expectation(each), "text")], node=Node(each, (index,)))
                for index, each in enumerate(entry.expect)
            ]
            sections[_EXPECTS] = Section([(_EXPECTS, "strong")], SectionsBranch(rows))
        parts: JsonObject = {
            "Captures": entry.capture or None,
            f"{entry.method} {entry.target}": entry.arguments or {},
            "Answers": entry.answers,
            _IGNORES: list(entry.ignore) or None,
            _THIS_RUN: result and result.answer,
            _SAVED: entry.expected,
        }
        for title, value in parts.items():
            if value is not None:
                is_answer = title in (_THIS_RUN, _SAVED)
                body = payload_branch(document_of(value) if is_answer else value)
                sections[title] = Section([(title, "strong")], body, Node(value), not is_answer)
        self._sections = list(sections)
        return SectionsBranch(list(sections.values()))

    @disabled_reason("run", "find_varying")
    def disabled_reason_run(self) -> str:
        if self._run.is_running:
            return "It is still running"
        return "" if self._collection.calls else "It has no calls"

    @action("run")
    def action_run(self) -> None:
        self._run.start()

    @action("find_varying")
    def action_find_varying(self) -> None:
        self._run.find_varying(self._host.say)

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self._run.is_running else IRRELEVANT

    @action("cancel")
    def action_cancel(self) -> None:
        self._run.cancel()

    @property
    def _is_watched(self) -> bool:
        return self._view.testing.watched is self._run

    @disabled_reason("rerun_on_restart")
    def disabled_reason_rerun_on_restart(self) -> str:
        is_possible = self._is_watched or self._server.spec.watch
        return "" if is_possible else "No files are watched: give --watch, or name them in the settings"

    @footer_label("rerun_on_restart")
    def label_rerun_on_restart(self) -> str:
        return "Unwatch" if self._is_watched else "Watch" if self._server.spec.watch else ""

    @action("rerun_on_restart")
    def action_rerun_on_restart(self) -> None:
        testing = self._view.testing
        if self._is_watched:
            testing.watched = None
        else:
            self._run.start_unattended(lambda: setattr(testing, "watched", self._run))

    def _place(self) -> tuple[str, JsonPath]:
        """Return the section of the lower pane that has the cursor, and the path of the value there."""
        rows = self._host.rows if self._host.wanted_pane == "response" else None
        if not (isinstance(rows, TreeRows) and self._described and rows is self._described[1]):
            return "", ()
        return self._sections[rows.top_index], rows.node.path if rows.node else ()

    def _mismatch(self) -> CallResult | None:
        """Return the selected call's result, if it differs from the saved one."""
        result = self._run.results.get(self.rows.selected.name) if self.rows.selected else None
        is_there = result and result.comparison and result.comparison.differences and not self._run.is_running
        return result if is_there and self._host.wanted_pane != "log" else None

    def _edit(self, edited: SavedCall, news: str) -> None:
        """Save an edited call, and leave the cursor about where it was."""
        cursor = self._described[1].cursor if self._described else 0

        async def save() -> None:
            await self._store.write(self._store.collections.update, self.title, [edited])
            self._run.judge_again(edited)
            self._follow_run()
            if panel := self.lower():
                panel.rows.move_to(cursor)
            self._host.say(news, "ok")

        self._host.spawn(save())

    @disabled_reason("accept_result", "ignore_path")
    def disabled_reason_accept_result(self) -> str:
        return "" if self._mismatch() else IRRELEVANT

    @action("accept_result")
    def action_accept_result(self) -> None:
        if (result := self._mismatch()) and result.outcome and (call := self.rows.selected):
            if result.unmet:
                raise CocoError(
                    "This result also fails an expectation, so it is not saved",
                    f"{key_for('delete_entry')} under {_EXPECTS} removes one.",
                )
            # This answer is without the secrets that the run captured.
            accepted = editing.accept_result(
                call, replace(result.outcome, reply=result.answer), self._host.masker
            )
            self._edit(accepted, f"Accepted the result of {call.name}")

    @action("ignore_path")
    def action_ignore_path(self) -> None:
        """Ignore the difference at the cursor, or else the first."""
        if (result := self._mismatch()) and result.comparison and (call := self.rows.selected):
            section, found = self._place()[0], result.comparison.differences
            index = _second_index(self._host.rows) if section == _DIFFERENCES else 0
            path = path_to_ignore(found[index])
            self._edit(editing.ignore_path(call, path), f"{call.name} ignores {path}")

    @disabled_reason("expect_value")
    def disabled_reason_expect_value(self) -> str:
        return "" if self._place()[0] in (_THIS_RUN, _SAVED) else IRRELEVANT

    @action("expect_value")
    def action_expect_value(self) -> None:
        if call := self.rows.selected:
            (section, location), results = self._place(), self._run.results
            earlier = list(takewhile(lambda each: each.name != call.name, self._collection.calls))
            answer = call.expected
            if section == _THIS_RUN:
                answer = results[call.name].answer
                earlier = [
                    each._replace(expected=results[each.name].answer)
                    for each in earlier
                    if each.name in results
                ]
            edited, added = editing.expect_value(
                call, editing.origins_in(earlier), location, answer, self._host.masker
            )
            self._edit(edited, f"{call.name} expects {editing.describe_expectation(added)}")

    @disabled_reason("open_source")
    def disabled_reason_open_source(self) -> str:
        # Describing the selected call finds its frame.
        return "" if self.rows.selected and self.lower() and self._frame else IRRELEVANT

    @action("open_source")
    def action_open_source(self) -> None:
        if self._frame and (call := self.rows.selected):
            self._host.spawn(open_frame(self._host, self._run.server_for(call).spec, self._frame))

    @disabled_reason("open_in_form")
    def disabled_reason_open_in_form(self) -> str:
        return "" if self.rows.selected else IRRELEVANT

    @action("open_in_form")
    def action_open_in_form(self) -> None:
        if call := self.rows.selected:
            self._host.open_in_form(self._run.server_for(call), call_of(call, self._captured_before(call)))

    def _captured_before(self, call: SavedCall) -> JsonObject:
        """Return what the last run had captured when it came to a call, or else the placeholders."""
        values: JsonObject = {}
        for earlier in takewhile(lambda each: each.name != call.name, self._collection.calls):
            result = self._run.results.get(earlier.name)
            values |= {name: f"${{{name}}}" for name in earlier.capture} | (result.captured if result else {})
        return values

    @property
    def _focused_call(self) -> str | None:
        """The name of the focused call, or None if the whole collection is meant."""
        call = self.rows.selected
        return call.name if call and self._host.wanted_pane != "list" else None

    def _change(self, change: Callable[[], None], name: str, cursor: int) -> None:
        async def apply() -> None:
            await self._store.write(change)
            self._view.testing.rename(self.title, name)
            await asyncio.wait([self._view.refresh(select=name)])
            if isinstance(detail := self._view.detail(), CollectionDetail):
                detail.rows.move_to(cursor)

        self._host.spawn(apply())

    @action("delete_entry")
    def action_delete_entry(self) -> None:
        call, store = self._focused_call, self._store.collections
        section, location = self._place()
        if section in (_EXPECTS, _IGNORES) and location and (saved := self.rows.selected):
            remove_one = editing.remove_expectation if section == _EXPECTS else editing.stop_ignoring
            edited = remove_one(saved, int(location[0]))
            question = f"{call} will no longer {'expect' if section == _EXPECTS else 'ignore'} this."
            self._host.confirm("Remove it?", question, "Remove it", lambda: self._edit(edited, "Removed"))
            return
        question = (
            f"{call} leaves {self.title}." if call else f"{self.title} will be gone. The history stays."
        )

        def remove() -> None:
            if call:
                self._run.results.pop(call, None)
            else:
                self._view.testing.forget(self.title)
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
        offer_test_file(self._host, self.title)


def _second_index(rows: Rows) -> int:
    """Return the index, within its section, of the entry that the cursor is at or beneath."""
    assert isinstance(rows, TreeRows)
    branch, index = rows.root.locate(rows.cursor)
    while (parent := branch.parent) and parent.parent:
        branch, index = parent, branch.index
    return index if branch.parent else 0
