"""Defines the detail of a tool."""

import asyncio
from functools import cached_property

from coco_tui.client import tool_validation
from coco_tui.client.calls import CALL_TOOL, READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.features import Feature
from coco_tui.contract import apps
from coco_tui.contract.hints import is_destructive, is_read_only
from coco_tui.tui.toolkit.dispatch import action, bind, disabled_reason, footer_label
from coco_tui.tui.toolkit.keys import ACTIONS, key_for
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.views.items import ItemDetail
from coco_tui.util.jsonvalue import Json, JsonObject, as_object

_HINTS: dict[str, Span] = {
    "readOnlyHint": ("read-only", "muted"),
    "destructiveHint": ("destructive", "warning"),
    "idempotentHint": ("idempotent", "muted"),
    "openWorldHint": ("open-world", "muted"),
}


def safety_mark(tool: JsonObject) -> Span:
    """Return the mark in the list that says whether the tool is destructive or read-only."""
    if is_destructive(tool):
        return "  !", "warning"
    return " ro" if is_read_only(tool) else "", "faint"


class ToolDetail(ItemDetail):
    """Shows a tool's form and hints, calls it, and checks the result against its output schema."""

    # An outcome, and the arguments for the page after it.
    _paging: tuple[Outcome, Json] | None = None

    @cached_property
    def schema(self) -> Json:
        return as_object(self.item.definition.get("inputSchema"))

    def call(self, values: Json) -> Call:
        return Call(CALL_TOOL, self.item.key, values)

    @property
    def _task_support(self) -> Json:
        return as_object(self.item.definition.get("execution")).get("taskSupport")

    def badges(self) -> list[Span]:
        tool = self.item.definition
        hints = as_object(tool.get("annotations")) | {"destructiveHint": is_destructive(tool)}
        # The specification gives idempotence no meaning on a read-only tool.
        moot = "idempotentHint" if is_read_only(tool) else ""
        found = [badge for name, badge in _HINTS.items() if hints.get(name) is True and name != moot]
        found += [("task", "muted")] if self._task_support in ("optional", "required") else []
        found += [(word, "accent")] if (word := apps.app_mark(tool)) else []
        return [((" " if place else "") + text, role) for place, (text, role, *_) in enumerate(found)]

    def heading(self) -> list[tuple[str, str]]:
        if not apps.app_mark(self.item.raw):
            return []
        uri, audiences = apps.tool_facts(self.item.raw).values()
        app = f"App {uri} ({key_for('follow_link')} opens it) · " if apps.resource_uri(self.item.raw) else ""
        return [(f"{app}visible to {audiences}", "muted")]

    @disabled_reason("follow_link")
    def disabled_reason_follow_link(self) -> str:
        return "" if apps.resource_uri(self.item.raw) else super().disabled_reason_follow_link()

    @action("follow_link")
    def action_follow_link(self) -> None:
        if self._linked_uri():
            super().action_follow_link()
            return
        self.host.open_in_form(self.server, Call(READ_RESOURCE, apps.resource_uri(self.item.raw)))
        if bound := bind(ACTIONS["run"], self.host.targets()):
            self.host.perform(bound)
            self.host.focus_pane("response")

    @disabled_reason("run_as_task")
    def disabled_reason_run_as_task(self) -> str:
        unsupported = (
            "" if self._task_support in ("optional", "required") else "This tool does not run as a task"
        )
        return (
            self.disabled_reason_run() or self.server.disabled_reason(Feature.TASK_ON_REQUEST) or unsupported
        )

    @action("run_as_task")
    def action_run_as_task(self) -> None:
        self._run(as_task=True)

    def _next_page(self) -> Json:
        """Return the arguments for the page after the response, or None."""
        outcome = self.response.outcome
        if outcome and (self._paging is None or self._paging[0] is not outcome):
            from coco_tui.tui.form.next_page import next_page_arguments

            self._paging = outcome, next_page_arguments(self.schema, outcome)
        return self._paging[1] if self._paging else None

    @footer_label("next_page")
    def label_next_page(self) -> str:
        return "" if self._next_page() is None else "Next page"

    @disabled_reason("next_page")
    def disabled_reason_next_page(self) -> str:
        is_last = self._next_page() is None
        return self.disabled_reason_run() or ("The response names no further page" if is_last else "")

    @action("next_page")
    def action_next_page(self) -> None:
        from coco_tui.tui.dialogs.confirm_rerun import confirm_rerun

        values = self._next_page()

        def fetch() -> None:
            self.latest.load(values)
            self.latest.action_run()

        confirm_rerun(self.host, [(self.server, self.call(values))], fetch)

    async def examine(self, outcome: Outcome) -> None:
        if outcome.status is Status.OK and "outputSchema" in self.item.definition:
            problems = await asyncio.to_thread(
                tool_validation.output_problems, self.item.definition, outcome.result
            )
            self.response.note_problems(outcome, problems)
