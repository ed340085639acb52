"""Defines the base of the details that send a request."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from coco_tui.client.calls import READ_RESOURCE, Call, Outcome
from coco_tui.client.content import ContentPart, parts_of
from coco_tui.client.manager import ManagedServer
from coco_tui.tui.host import Host
from coco_tui.tui.response.pane import Response
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.rows.tree_rows import TreeRows
from coco_tui.tui.toolkit.widgets.pane import Panel
from coco_tui.tui.views.base import Detail

_TICK = 0.1


class RunnableDetail(Detail):
    """Sends a request in the background, and shows its progress and response in the lower pane."""

    def __init__(self, host: Host, server: ManagedServer) -> None:
        self.host = host
        self.server = server
        self.response = Response(lambda: host.masker)
        self.on_run: Callable[[Outcome], None] = lambda _outcome: None

    def lower(self) -> Panel:
        return self.response.panel()

    def copyables(self) -> list[Copyable]:
        return self.response.copyables()

    def first_binary(self) -> ContentPart | None:
        result = self.response.outcome.result if self.response.outcome else None
        return next((part for part in parts_of(result) if part.kind == "binary"), None)

    @disabled_reason("run")
    def disabled_reason_run(self) -> str:
        if self.response.is_running:
            return f"It is still running; {key_for('cancel')} cancels it"
        return f"Not connected; {key_for('reconnect')} connects" if self.server.is_offline else ""

    @action("run")
    def action_run(self) -> None:
        raise NotImplementedError

    @disabled_reason("cancel")
    def disabled_reason_cancel(self) -> str:
        return "" if self.response.is_running else IRRELEVANT

    @action("cancel")
    def action_cancel(self) -> None:
        self.response.cancel()

    @disabled_reason("response_mode", "query")
    def disabled_reason_response_mode(self) -> str:
        return "" if self.response.has_modes and self.host.focused_pane == "response" else IRRELEVANT

    @footer_label("response_mode")
    def label_response_mode(self) -> str:
        return self.response.next_mode

    @action("response_mode")
    def action_response_mode(self) -> None:
        self.response.mode = self.response.next_mode

    @action("query")
    def action_query(self) -> None:
        self.response.edit_query()

    def _linked_uri(self) -> str:
        rows = self.host.rows
        node = rows.node if isinstance(rows, TreeRows) and self.host.focused_pane == "response" else None
        return node.uri if node else ""

    @disabled_reason("follow_link")
    def disabled_reason_follow_link(self) -> str:
        return "" if self._linked_uri() else IRRELEVANT

    @action("follow_link")
    def action_follow_link(self) -> None:
        self.host.open_in_form(self.server, Call(READ_RESOURCE, self._linked_uri()))

    def send(self, call: Call, earlier: Outcome | None = None) -> None:
        self.start(call, lambda: self.server.run(call, self.response.note_progress), earlier)

    def start(
        self,
        call: Call,
        exchange: Callable[[], Coroutine[Any, Any, Outcome | None]],
        earlier: Outcome | None = None,
    ) -> None:
        """Run `exchange`, which returns None if it sent nothing, and compare the outcome with `earlier`."""
        response, host = self.response, self.host

        async def run() -> Outcome | None:
            with suppress(asyncio.CancelledError):
                while self.server.is_starting:
                    await asyncio.sleep(_TICK / 5)
                return await exchange()
            return Outcome(call, response.elapsed)

        async def follow(task: asyncio.Task[Outcome | None]) -> None:
            host.running.append(response)
            try:
                while not (await asyncio.wait([task], timeout=_TICK))[0]:
                    response.is_slow = True
                    self.host.repaint_soon()
            finally:
                host.running.remove(response)
                task.cancel()
                response.task = None
            if outcome := Outcome(call, response.elapsed) if task.cancelled() else task.result():
                response.show(outcome)
                host.note_outcome(self, self.server, outcome)
                self.on_run(outcome)
                self.host.repaint()
                if earlier:
                    await response.compare_with(earlier, "the run before")
                await self.examine(outcome)

        task = asyncio.create_task(run())
        response.begin(task)
        self.host.spawn(follow(task))

    async def examine(self, outcome: Outcome) -> None:
        """Look closer at an outcome that is already on screen."""
