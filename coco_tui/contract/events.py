"""Lints an event type."""

from collections.abc import Iterator

from coco_tui.contract.lint_schemas import schema_faults
from coco_tui.protocol.events import DELIVERY
from coco_tui.rules.findings import Fault
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import JsonObject, as_list, as_text

# The other rules for schemas are about what a model's API takes as a tool.
_SCHEMA_RULES = (
    *("schema-invalid", "schema-unchecked", "pattern-not-ecma", "ref-dangling", "ref-remote"),
    *("header-mark-invalid", "argument-descriptions-missing", "required-undeclared"),
)


def event_faults(event_type: JsonObject, revision: str) -> Iterator[Fault]:
    if not as_text(event_type.get("description")).strip():
        yield Fault("description-missing", "there is no description")
    delivery = event_type.get("delivery")
    if not delivery or not isinstance(delivery, list):
        yield Fault("event-delivery-invalid", "delivery lists no mode, so no client can subscribe")
    for index, mode in enumerate(as_list(delivery)):
        if mode not in DELIVERY.values():
            fact = f"{brief(mode)} is not poll, push or webhook"
            yield Fault("event-delivery-invalid", fact, ("delivery", index))
    for side in ("inputSchema", "payloadSchema"):
        if side not in event_type:
            yield Fault("event-schema-missing", f"there is no {side}")
        elif not isinstance(schema := event_type[side], dict):
            yield Fault("entry-malformed", f"{side} is not an object", (side,))
        else:
            declared = schema.get("type", "object")
            if "object" not in (as_list(declared) or [declared]):
                fact = f"the root's type is {brief(declared)}, but arguments and payloads are objects"
                yield Fault("event-root-not-object", fact, (side,))
            faults = (each for each in schema_faults(side, schema, revision) if each.rule in _SCHEMA_RULES)
            yield from (fault._replace(path=(side, *fault.path)) for fault in faults)
