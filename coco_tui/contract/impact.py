"""Which recorded calls a contract would refuse, and why."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from coco_tui.contract.diff import by_key
from coco_tui.contract.snapshot import LISTS, Snapshot
from coco_tui.jsonvalue import Json, JsonObject, as_object, format_path
from coco_tui.schema.arguments import prompt_schema
from coco_tui.schema.validation import UnusableSchema, Validator

_LIST_OF = {"tools/call": "tools", "prompts/get": "prompts", "resources/read": "resources"}
_REASONS = 5


class RecordedCall(NamedTuple):
    """For `resources/read`, `name` is the URI."""

    id: int | str
    method: str
    name: str
    arguments: Json


class Refusal(NamedTuple):
    call: RecordedCall
    reasons: list[str]

    def to_json(self) -> JsonObject:
        return {**self.call._asdict(), "reasons": self.reasons}


def impact(after: Snapshot, calls: Iterable[RecordedCall], before: Snapshot | None = None) -> list[Refusal]:
    """The calls that `after` refuses, less those that `before` refused too. What is unknown is left out."""
    new, old = _Contract(after), _Contract(before) if before else None
    return [
        Refusal(call, reasons)
        for call in calls
        if (reasons := new.reasons(call)) and not (old and old.reasons(call))
    ]


class _Contract:
    def __init__(self, snapshot: Snapshot) -> None:
        self._unread = snapshot.errors.keys()
        self._entries = {name: by_key(name, snapshot.lists.get(name, [])) for name in LISTS}
        self._validators: dict[tuple[str, str], Validator] = {}

    def reasons(self, call: RecordedCall) -> list[str]:
        list_name = _LIST_OF.get(call.method)
        if list_name is None or list_name in self._unread:
            return []
        entries = self._entries[list_name].get(call.name)
        if list_name == "resources":
            if entries or "resourceTemplates" in self._unread or self._may_expand_to(call.name):
                return []
            return ["no resource or template with this URI is listed"]
        if not entries:
            return [f"no {LISTS[list_name].noun} with this name is listed"]
        key = (list_name, call.name)
        if key not in self._validators:
            schema = prompt_schema(entries[0]) if list_name == "prompts" else entries[0].get("inputSchema")
            self._validators[key] = Validator(as_object(schema))
        try:
            found = self._validators[key].violations(
                {} if call.arguments is None else call.arguments, _REASONS
            )
        except UnusableSchema:
            return []
        return [f"{format_path(violation.path)}: {violation.message}" for violation in found]

    @cached_property
    def _template_literals(self) -> list[list[str]]:
        return [re.split(r"\{[^{}]*\}", template) for template in self._entries["resourceTemplates"]]

    def _may_expand_to(self, uri: str) -> bool:
        """Servers match templates loosely, so any text may stand for a variable."""
        return any(_holds_in_order(uri, literals) for literals in self._template_literals)


def _holds_in_order(uri: str, literals: list[str]) -> bool:
    if len(literals) == 1 or not uri.startswith(literals[0]):
        return [uri] == literals
    rest = uri[len(literals[0]) :]
    for literal in filter(None, literals[1:-1]):
        _, found, rest = rest.partition(literal)
        if not found:
            return False
    return rest.endswith(literals[-1])
