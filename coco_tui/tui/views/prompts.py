"""Defines the detail of a prompt, and the argument completion that templates share."""

from functools import cached_property

from coco_tui.client.calls import GET_PROMPT, Call
from coco_tui.client.features import Feature
from coco_tui.schema.arguments import prompt_arguments, prompt_schema
from coco_tui.schema.form import Kind
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.views.items import ItemDetail
from coco_tui.util.jsonvalue import Json, JsonObject


class CompletingDetail(ItemDetail):
    """An item's detail whose fields the server can complete."""

    @property
    def reference(self) -> JsonObject:
        raise NotImplementedError

    @disabled_reason("complete")
    def disabled_reason_complete(self) -> str:
        field = self.arguments.form.field
        if self.host.rows is not self.arguments.form or field is None or field.kind is not Kind.TEXT:
            return IRRELEVANT
        return self.server.disabled_reason(Feature.COMPLETE)

    @action("complete")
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
            if self.host.rows is not rows or rows.field is not field or field.text != typed:
                return
            if len(values) > 1:
                self.host.pick(name, values, lambda index: editor.replace(values[index]))
            elif values:
                editor.replace(values[0])
            else:
                self.host.say("The server suggests nothing")

        self.host.spawn(offer())


class PromptDetail(CompletingDetail):
    """Shows a prompt's arguments as a form, and gets the prompt."""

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
