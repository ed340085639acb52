"""Defines the details of resources and resource templates."""

from contextlib import suppress
from functools import cached_property

from coco_tui.client.calls import READ_RESOURCE, Call, Outcome
from coco_tui.client.catalog import ListItem
from coco_tui.client.features import Feature
from coco_tui.contract import apps
from coco_tui.errors import CocoError
from coco_tui.schema.arguments import expand_template, template_schema
from coco_tui.tui.toolkit.copyable import Copyable
from coco_tui.tui.toolkit.dispatch import action, disabled_reason, footer_label
from coco_tui.tui.toolkit.lines import Span
from coco_tui.tui.toolkit.tree.branch import Branch
from coco_tui.tui.views.documents import DocumentDetail
from coco_tui.tui.views.prompts import CompletingDetail
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, as_text
from coco_tui.util.text import format_size

ANY_URI = ListItem(
    "uri", "", {"name": "Any URI…", "description": "Read a resource that the server does not list."}
)


class ResourceDetail(DocumentDetail):
    """Reads a listed resource or a typed URI, and subscribes to it."""

    @cached_property
    def subscribed(self) -> set[str]:
        """Every URI that was subscribed to from here."""
        return set()

    @property
    def is_callable(self) -> bool:
        return self.item is ANY_URI or super().is_callable

    @cached_property
    def schema(self) -> Json:
        if self.item is ANY_URI:
            return {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]}
        return {"type": "object", "properties": {}}

    def uri(self, values: Json) -> str:
        return as_text(as_object(values).get("uri")) if self.item is ANY_URI else self.item.key

    def call(self, values: Json) -> Call:
        return Call(READ_RESOURCE, self.uri(values))

    def document(self, outcome: Outcome) -> Branch | None:
        if not (outcome.call.name or "").startswith(apps.SCHEME):
            return None
        from coco_tui.tui.views.apps import app_branch

        return app_branch(self.server, outcome)

    def heading(self) -> list[tuple[str, str]]:
        return [(self.item.key, "key")]

    def badges(self) -> list[Span]:
        size = self.item.definition.get("size")
        is_size = type(size) is int and 0 <= size < 2**63
        words = as_text(self.item.definition.get("mimeType")), format_size(size) if is_size else ""  # type: ignore[arg-type]
        return [(text, "muted")] if (text := " · ".join(filter(None, words))) else []

    def copyables(self) -> list[Copyable]:
        return [*super().copyables(), Copyable("u", "URI", lambda: self.uri(self.arguments.value()))]

    @footer_label("run")
    def label_run(self) -> str:
        return "Read"

    @disabled_reason("subscribe")
    def disabled_reason_subscribe(self) -> str:
        return self.server.disabled_reason(Feature.SUBSCRIBE)

    @footer_label("subscribe")
    def label_subscribe(self) -> str:
        with suppress(CocoError):
            if (
                self.server.subscribed
                and self.uri(self.arguments.form.form.build().value) in self.server.subscribed
            ):
                return "Unsubscribe"
        return "Subscribe"

    @action("subscribe")
    def action_subscribe(self) -> None:
        uri, subscriptions = self.uri(self.arguments.value()), self.server.subscriptions

        async def switch() -> None:
            if subscriptions:
                wanted = uri not in subscriptions.uris
                await subscriptions.set(uri, wanted)
                self.subscribed.add(uri)
                self.host.say(f"{'Subscribed to' if wanted else 'Unsubscribed from'} {uri}", "ok")

        self.host.spawn(switch())


class TemplateDetail(ResourceDetail, CompletingDetail):
    """Shows a template's variables as a form, and reads the resource that they name."""

    @cached_property
    def schema(self) -> Json:
        return template_schema(self.item.key)

    @property
    def reference(self) -> JsonObject:
        return {"type": "ref/resource", "uri": self.item.key}

    def uri(self, values: Json) -> str:
        return expand_template(self.item.key, as_object(values))
