"""Handles the actions that make a test of a server's calls, and holds the runs of its collections."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from coco_tui.client.calls import OPERATIONS, Outcome
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.views.base import Detail
from coco_tui.tui.views.runnable import RunnableDetail
from coco_tui.util.jsonvalue import JsonPath

if TYPE_CHECKING:
    from coco_tui.tui.views.collection_run import CollectionRun


class TestingCommands:
    """The calls that are ticked for a test, and the collection that reruns when the server restarts."""

    def __init__(
        self,
        host: Host,
        server: ManagedServer,
        detail: Callable[[], Detail],
        show_collection: Callable[[str], object],
        on_calls: Callable[[], object],
    ) -> None:
        # The ticked calls by their ids, each with the places in its result to expect.
        self.ticked: dict[int, list[JsonPath]] = {}
        self._unticked: dict[int, list[JsonPath]] = {}
        self.watched: CollectionRun | None = None
        self._runs: dict[str, CollectionRun] = {}
        self._host = host
        self._server = server
        self._detail = detail
        self._show_collection = show_collection
        self._on_calls = on_calls

    def toggle_tick(self, call_id: int) -> None:
        """Tick a call or untick it. Its expectations wait, so that a slip of the key loses nothing."""
        if call_id in self.ticked:
            self._unticked[call_id] = self.ticked.pop(call_id)
        else:
            self.ticked[call_id] = self._unticked.pop(call_id, [])

    def run_of(self, name: str) -> "CollectionRun":
        from coco_tui.tui.views.collection_run import CollectionRun

        if name not in self._runs:
            self._runs[name] = CollectionRun(self._host, self._server, name, self._on_calls)
        return self._runs[name]

    def forget_call(self, call_id: int) -> None:
        self.ticked.pop(call_id, None)
        self._unticked.pop(call_id, None)

    def clear_ticks(self) -> None:
        self.ticked.clear()
        self._unticked.clear()

    def forget(self, name: str) -> None:
        """Drop the run of a collection that is gone."""
        if run := self._runs.pop(name, None):
            run.cancel()
            self.watched = None if self.watched is run else self.watched

    def rename(self, name: str, new_name: str) -> None:
        if run := self._runs.pop(name, None):
            run.name, self._runs[new_name] = new_name, run

    def on_restart(self) -> None:
        if self.watched:
            self._host.spawn(self.watched.restart())

    @disabled_reason("make_test")
    def disabled_reason_make_test(self) -> str:
        return "" if self.ticked else IRRELEVANT

    @footer_label("make_test")
    def label_make_test(self) -> str:
        return f"Test of {len(self.ticked):,}"

    @action("make_test")
    def action_make_test(self) -> None:
        self.make_test(self.ticked)

    def make_test(self, chosen: dict[int, list[JsonPath]]) -> None:
        from coco_tui.collections.recorded_flows import flow_from_history
        from coco_tui.tui.dialogs.new_test import ask_for_test

        store = self._host.store
        kept = {call_id: places for call_id, places in chosen.items() if store.calls.summary(call_id)}
        first = store.calls.summary(min(kept, default=0))

        def on_saved(name: str) -> None:
            self.clear_ticks()
            self.forget(name)
            self._show_collection(name)

        ask_for_test(
            self._host,
            first.name if first and first.name.replace("-", "_").isidentifier() else "flow",
            lambda name: flow_from_history(store, name, kept),
            lambda name: {self._server.label: self.run_of(name)},
            on_saved,
        )

    def _outcome(self) -> Outcome | None:
        detail = self._detail() if self._host.wanted_pane == "response" else None
        outcome = detail.response.outcome if isinstance(detail, RunnableDetail) else None
        is_recorded = outcome and outcome.reply and outcome.call.name and outcome.call.method in OPERATIONS
        return outcome if is_recorded else None

    @disabled_reason("expect_value")
    def disabled_reason_expect_value(self) -> str:
        return "" if self._outcome() and isinstance(self._host.rows, TreeRows) else IRRELEVANT

    @action("expect_value")
    def action_expect_value(self) -> None:
        rows, outcome = self._host.rows, self._outcome()
        if outcome and isinstance(rows, TreeRows):
            self._host.spawn(self._expect(outcome, rows.node.path if rows.node else ()))

    async def _expect(self, outcome: Outcome, location: JsonPath) -> None:
        """Add the expectation to the test that has this call, or else keep it for the next test."""
        from coco_tui.client.history import recorded_id
        from coco_tui.collections.editing import describe_expectation, expect_in_collections, value_at
        from coco_tui.util.jsonvalue import format_path

        host, store, answer = self._host, self._host.store, outcome.answer
        value_at(answer, location)
        await self._server.stored()
        if (call_id := recorded_id(store.calls, self._server.saved.id, outcome)) is None:
            raise CocoError("This call is not in the history", "Run it again.")
        if call_id not in self.ticked:
            added = await store.write(expect_in_collections, store, call_id, location, answer, host.masker)
            for name, saved, expectation in added:
                self.run_of(name).judge_again(saved)
                host.say(f"{name} expects {describe_expectation(expectation)}", "ok")
            if added:
                return
        if call_id not in self.ticked:
            self.toggle_tick(call_id)
        self.ticked[call_id].append(location)
        advice = f"The call is ticked in History, and {key_for('make_test')} makes the test."
        host.say(f"Will expect {format_path(location)}. {advice}", "ok")
