"""Defines the detail of a prompt, and the argument completion that templates share."""

from functools import cached_property

from coco_tui.client.calls import GET_PROMPT, Call
from coco_tui.client.features import Feature
from coco_tui.schema.arguments import prompt_arguments, prompt_schema
from coco_tui.schema.shapes import Kind
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason, footer_label
from coco_tui.tui.views.items import ItemDetail
from coco_tui.util.jsonvalue import Json, JsonObject


class CompletingDetail(ItemDetail):
    """An item's detail whose fields the server can complete."""

    @property
    def reference(self) -> JsonObject:
        raise NotImplementedError

    @property
    def _can_ask_server(self) -> bool:
        field = self.arguments.form.field
        is_text = self.host.rows is self.arguments.form and field is not None and field.kind is Kind.TEXT
        return is_text and not self.server.disabled_reason(Feature.COMPLETE)

    @footer_label("complete")
    def label_complete(self) -> str:
        return "Complete"

    @disabled_reason("complete")
    def disabled_reason_complete(self) -> str:
        reason = "" if self._can_ask_server else super().disabled_reason_complete()
        return (
            reason if reason in ("", IRRELEVANT) else self.server.disabled_reason(Feature.COMPLETE) or reason
        )

    @action("complete")
    def action_complete(self) -> None:
        from coco_tui.tui.form.field_menu import open_suggestions

        rows = self.arguments.form
        field, editor = rows.field, rows.editor
        if field is None or editor is None or not self._can_ask_server:
            super().action_complete()
            return
        name = field.parent.label if field.removable and field.parent else field.label
        others = prompt_arguments({key: each for key, each in rows.form.build().value.items() if key != name})

        async def offer() -> None:
            typed = field.text
            values = await self.server.complete(self.reference, name, typed, others)
            if self.host.rows is not rows or rows.field is not field or field.text != typed:
                return
            earlier = [each for each in editor.suggestions() if each.text.startswith(typed)]
            found = [Suggestion(text, "") for text in values]
            found += [each for each in earlier if each.text not in values]
            if len(found) > 1:
                open_suggestions(self.host, field, editor, found)
            elif found:
                editor.replace(found[0].text)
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
