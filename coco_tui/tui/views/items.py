"""The detail of one tool, resource, template or prompt."""

import asyncio
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from coco_tui.auth.masking import MASK
from coco_tui.client import checks
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call, Outcome, Status
from coco_tui.client.catalog import Item
from coco_tui.client.features import Feature
from coco_tui.client.manager import ManagedServer
from coco_tui.errors import CocoError
from coco_tui.jsonvalue import Json, JsonObject, as_object, as_text, dumps
from coco_tui.schema.arguments import expand_template, prompt_arguments, prompt_schema, template_schema
from coco_tui.schema.form import Kind
from coco_tui.schema.validation import UnusableSchema, Validator
from coco_tui.text import format_size, plural
from coco_tui.tui.copying import Copyable, request_copyables
from coco_tui.tui.dispatch import IRRELEVANT
from coco_tui.tui.keys import key_for
from coco_tui.tui.lines import Span
from coco_tui.tui.rows.document import Document
from coco_tui.tui.tree.values import branch_of
from coco_tui.tui.views.arguments import Arguments
from coco_tui.tui.views.base import tabs
from coco_tui.tui.views.runnable import Runnable
from coco_tui.tui.widgets.pane import Panel

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

ANY_URI = Item(
    "uri", "", {"name": "Any URI…", "description": "Read a resource that the server does not list."}
)
_HINTS: dict[str, Span] = {
    "readOnlyHint": ("read-only", "muted"),
    "destructiveHint": ("destructive", "warning"),
}


class ItemDetail(Runnable):
    def __init__(self, app: "CocoApp", server: ManagedServer, item: Item) -> None:
        super().__init__(app, server)
        self.item = item
        # What went wrong in reading the list that it came from.
        self.list_trouble = ""
        self.arguments = Arguments(app, self.schema)
        self._shown = app.masker.value(item.raw)
        self._shows_definition = bool(item.problem)

    @cached_property
    def schema(self) -> Json:
        raise NotImplementedError

    def call(self, values: Json) -> Call:
        raise NotImplementedError

    def badges(self) -> list[Span]:
        return []

    @cached_property
    def _definition(self) -> Document:
        return Document(branch_of(self._shown))

    @cached_property
    def _validator(self) -> Validator:
        return Validator(self.schema)

    def heading(self) -> list[tuple[str, str]]:
        description = as_text(as_object(self._shown).get("description"))
        return [(" ".join(description[:2000].split()), "muted")]

    def upper(self) -> Panel:
        arguments = self.arguments
        tab = "Schema" if self._shows_definition else "Raw" if arguments.is_raw else "Form"
        troubles = [
            (self.item.problem and f"✕ Malformed: {self.item.problem}.", "error"),
            (self.list_trouble, "warning"),
        ]
        heading = troubles if self._shows_definition else [*troubles, *self.heading()]
        return Panel(
            as_text(self.item.definition.get("name")) or self.item.key or "(unnamed)",
            self._definition if self._shows_definition else arguments.rows,
            self.badges(),
            tabs({"Form": "toggle_raw", "Raw": "toggle_raw", "Schema": "schema"}, tab),
            [each for each in heading if each[0]],
        )

    def copyables(self) -> list[Copyable]:
        parts = {"d": ("Definition", self.item.raw)}
        for key, name in (("i", "input"), ("O", "output")):
            if f"{name}Schema" in self.item.definition:
                parts[key] = f"{name.capitalize()} schema", self.item.definition[f"{name}Schema"]
        declared = [
            Copyable(key, title, partial(dumps, value, indent=2)) for key, (title, value) in parts.items()
        ]
        request = request_copyables(self.server, lambda: self.call(self.arguments.value()))
        return [*super().copyables(), *declared, *request]

    def label_toggle_raw(self) -> str:
        return "Form" if self.arguments.is_raw != self._shows_definition else "Raw"

    def action_toggle_raw(self) -> None:
        self.app.main.focus_pane("request")
        if self._shows_definition:
            self._shows_definition = False
        else:
            self.arguments.toggle()

    def action_schema(self) -> None:
        self._shows_definition = not self._shows_definition
        self.app.main.focus_pane("request")

    def action_edit_outside(self) -> None:
        from coco_tui.tui.outside import edit

        self._show_arguments()
        self.app.spawn(edit(self.app, self.arguments.text(), "arguments.json", self.arguments.take_text))

    def action_clear_arguments(self) -> None:
        self.arguments = Arguments(self.app, self.schema)

    def load(self, values: Json) -> None:
        self._shows_definition = False
        self.arguments.load(values)

    def obstacle_run(self) -> str:
        return super().obstacle_run() or (
            "" if self.item.key or self.item is ANY_URI else "This entry has no name to call"
        )

    obstacle_run_with_timeout = obstacle_run

    def action_run(self) -> None:
        self._run()

    def label_send_anyway(self) -> str:
        return "Send anyway" if self.arguments.has_errors else ""

    def obstacle_send_anyway(self) -> str:
        return self.obstacle_run()

    def action_send_anyway(self) -> None:
        self._run(is_checked=False)

    def action_run_with_timeout(self) -> None:
        def run(answer: str) -> None:
            try:
                seconds = float(answer)
            except ValueError:
                raise CocoError("Type a number of seconds") from None
            replace(self.server.spec, timeout=seconds).check()
            self._run(timeout=seconds)

        self.app.ask("Run with another timeout", "Seconds to wait for a reply or for progress:", run)

    def _run(self, *, is_checked: bool = True, timeout: float | None = None, as_task: bool = False) -> None:
        try:
            values = self.arguments.value()
        except CocoError:
            self._show_arguments()
            raise

        async def exchange() -> Outcome | None:
            if is_checked and not await self._passes(values):
                return None
            call = replace(self.call(values), timeout=timeout, as_task=as_task)
            if is_checked and MASK in dumps(call.params):
                self.app.say(
                    f"Not sent: {MASK} stands for a secret. Type it, or press {key_for('send_anyway')}.",
                    "warning",
                )
                return None
            return await self.server.run(call, self.response.note_progress)

        self.start(Call("", self.item.key, values), exchange)

    async def _passes(self, values: Json) -> bool:
        try:
            found = await asyncio.to_thread(self._validator.violations, values)
        except UnusableSchema as error:
            self.app.say(f"Sent unchecked: {error.message}", "warning")
            return True
        if found:
            self.arguments.show_violations(found)
            self._show_arguments()
            reason = (
                checks.describe(found[0])
                if len(found) == 1
                else f"{plural(len(found), 'value')} break the schema"
            )
            self.app.say(f"Not sent ({key_for('send_anyway')} sends it anyway): {reason}", "warning")
        return not found

    def _show_arguments(self) -> None:
        self._shows_definition = False
        if self.app.desk.detail is self:
            self.app.main.focus_pane("request")


class ToolDetail(ItemDetail):
    @cached_property
    def schema(self) -> Json:
        return as_object(self.item.definition.get("inputSchema"))

    def call(self, values: Json) -> Call:
        return Call(CALL_TOOL, self.item.key, values)

    @property
    def _task_support(self) -> Json:
        return as_object(self.item.definition.get("execution")).get("taskSupport")

    def badges(self) -> list[Span]:
        annotations = as_object(self.item.definition.get("annotations"))
        found: list[Span] = [badge for name, badge in _HINTS.items() if annotations.get(name) is True][:1]
        return (
            [*found, (" " * len(found) + "task", "muted")]
            if self._task_support in ("optional", "required")
            else found
        )

    def obstacle_run_as_task(self) -> str:
        unsupported = (
            "" if self._task_support in ("optional", "required") else "This tool does not run as a task"
        )
        return self.obstacle_run() or self.server.obstacle(Feature.TASK_ON_REQUEST) or unsupported

    def action_run_as_task(self) -> None:
        self._run(as_task=True)

    async def examine(self, outcome: Outcome) -> None:
        if outcome.status is Status.OK and "outputSchema" in self.item.definition and not outcome.is_masked:
            problems = await asyncio.to_thread(checks.output_problems, self.item.definition, outcome.result)
            self.response.note_problems(outcome, problems)


class _Completing(ItemDetail):
    @property
    def reference(self) -> JsonObject:
        raise NotImplementedError

    def obstacle_complete(self) -> str:
        field = self.arguments.form.field
        if self.app.rows is not self.arguments.form or field is None or field.kind is not Kind.TEXT:
            return IRRELEVANT
        return self.server.obstacle(Feature.COMPLETE)

    def action_complete(self) -> None:
        rows = self.arguments.form
        field, editor = rows.field, rows.editor
        if field is None or editor is None:
            return
        name = field.parent.label if field.removable and field.parent else field.label
        others = prompt_arguments({key: each for key, each in rows.form.build().value.items() if key != name})

        async def offer() -> None:
            typed = field.text
            values = await self.server.complete(self.reference, name, typed, others)
            if self.app.rows is not rows or rows.field is not field or field.text != typed:
                return
            if len(values) > 1:
                self.app.pick(name, values, lambda index: editor.replace(values[index]))
            elif values:
                editor.replace(values[0])
            else:
                self.app.say("The server suggests nothing")

        self.app.spawn(offer())


class PromptDetail(_Completing):
    @cached_property
    def schema(self) -> Json:
        return prompt_schema(self.item.raw)

    @property
    def reference(self) -> JsonObject:
        return {"type": "ref/prompt", "name": self.item.key}

    def call(self, values: Json) -> Call:
        return Call(
            GET_PROMPT, self.item.key, prompt_arguments(values) if isinstance(values, dict) else values
        )


class ResourceDetail(ItemDetail):
    @cached_property
    def schema(self) -> Json:
        if self.item is ANY_URI:
            return {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}
        return {"type": "object", "properties": {}}

    def uri(self, values: Json) -> str:
        return as_text(as_object(values).get("uri")) if self.item is ANY_URI else self.item.key

    def call(self, values: Json) -> Call:
        return Call(READ_RESOURCE, self.uri(values))

    def heading(self) -> list[tuple[str, str]]:
        return [(self.item.key, "key"), *super().heading()]

    def badges(self) -> list[Span]:
        size = self.item.definition.get("size")
        is_size = type(size) is int and 0 <= size < 2**63
        words = as_text(self.item.definition.get("mimeType")), format_size(size) if is_size else ""  # type: ignore[arg-type]
        return [(text, "muted")] if (text := " · ".join(filter(None, words))) else []

    def copyables(self) -> list[Copyable]:
        return [*super().copyables(), Copyable("u", "URI", lambda: self.uri(self.arguments.value()))]

    def label_run(self) -> str:
        return "Read"

    def obstacle_subscribe(self) -> str:
        return self.server.obstacle(Feature.SUBSCRIBE)

    def label_subscribe(self) -> str:
        subscriptions = self.server.subscriptions
        return "Unsubscribe" if subscriptions and self.item.key in subscriptions.uris else "Subscribe"

    def action_subscribe(self) -> None:
        uri, subscriptions = self.uri(self.arguments.value()), self.server.subscriptions

        async def switch() -> None:
            if subscriptions:
                wanted = uri not in subscriptions.uris
                await subscriptions.set(uri, wanted)
                self.app.say(f"{'Subscribed to' if wanted else 'Unsubscribed from'} {uri}", "ok")

        self.app.spawn(switch())


class TemplateDetail(ResourceDetail, _Completing):
    @cached_property
    def schema(self) -> Json:
        return template_schema(self.item.key)

    @property
    def reference(self) -> JsonObject:
        return {"type": "ref/resource", "uri": self.item.key}

    def uri(self, values: Json) -> str:
        return expand_template(self.item.key, as_object(values))


_DETAILS: dict[str, type[ItemDetail]] = {
    "tools": ToolDetail,
    "prompts": PromptDetail,
    "resourceTemplates": TemplateDetail,
}


def detail_for(app: "CocoApp", server: ManagedServer, item: Item, previous: ItemDetail | None) -> ItemDetail:
    """`previous` is the detail of the same item before its definition changed."""
    detail = _DETAILS.get(item.kind, ResourceDetail)(app, server, item)
    if previous:
        detail.arguments.take_over(previous.arguments)
        detail.response = previous.response
    return detail
