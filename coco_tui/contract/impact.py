"""Finds the recorded calls that a contract would refuse, and says why."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from coco_tui.contract.masks import fits, template_as_masks
from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.contract.solver.grading import schema_changes
from coco_tui.contract.solver.unchanged_properties import unchanged_properties
from coco_tui.contract.values import ABSENT
from coco_tui.protocol.primitives import PRIMITIVES, used_by
from coco_tui.schema.arguments import prompt_schema
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.fast_validation import fast_validator
from coco_tui.schema.validation import Validator
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, format_path

_MAX_REASONS = 5
_MAX_REFUSALS = 200


class RecordedCall(NamedTuple):
    """The newest of `times` identical calls. For `resources/read`, `name` is the URI."""

    id: int | str
    method: str
    name: str
    arguments: Json
    times: int = 1


class RefusedCall(NamedTuple):
    """A recorded call, with the reasons why the new contract refuses it."""

    call: RecordedCall
    reasons: list[str]

    def to_json(self) -> JsonObject:
        return {**self.call._asdict(), "reasons": self.reasons}


class Impact(NamedTuple):
    """The calls that a contract refuses. `truncated` means that there are more than are listed."""

    refusals: Sequence[RefusedCall] = ()
    truncated: bool = False

    def to_json(self) -> JsonObject:
        return {"refusedCalls": [each.to_json() for each in self.refusals], "moreRefused": self.truncated}


class ImpactAnalyzer:
    """Finds the calls that `after` refuses, less those that `before` refused too or that nobody can judge."""

    def __init__(self, after: Snapshot, before: Snapshot | None = None) -> None:
        self._new, self._old = _CallValidator(after), _CallValidator(before) if before else None
        self._unchanged: dict[str, set[str]] = {}
        self._fast_checks: dict[str, Callable[[bytes], bool]] = {}
        self._accepted: set[tuple[str, str]] = set()

    def may_affect(self, method: str, name: str) -> bool:
        """Return whether the change could affect any call of this name."""
        if self._old is None:
            return True
        if method == "resources/read":
            return bool(self._new.reasons(RecordedCall("", method, name, None)))
        old, new = self._old.schema(method, name), self._new.schema(method, name)
        if old is None or new is None:
            return old is not None
        # An added property counts as compatible, yet some call may have used its name already.
        return any(
            change.severity == "breaking"
            or (change.before is ABSENT and change.path[-2:-1] == ("properties",))
            for change in schema_changes(("inputSchema",), old, new)
        )

    def passes_quick_check(self, method: str, name: str, arguments: str) -> bool:
        """Return True quickly, from the arguments' JSON text, for most calls that are not refused."""
        if method != "tools/call":
            return False
        if name not in self._fast_checks:
            if (schema := self._new.schema(method, name)) is None:
                return False
            if unchanged := self._unchanged_in(name):
                schema = schema | {"properties": schema["properties"] | dict.fromkeys(unchanged, True)}
            self._fast_checks[name] = fast_validator(schema)
        return self._fast_checks[name](arguments.encode())

    def impact(self, calls: Iterable[RecordedCall]) -> Impact:
        found = list(islice(filter(None, map(self._refusal, calls)), _MAX_REFUSALS + 1))
        return Impact(found[:_MAX_REFUSALS], len(found) > _MAX_REFUSALS)

    def _refusal(self, call: RecordedCall) -> RefusedCall | None:
        key = self._cache_key(call)
        if key in self._accepted:
            return None
        reasons = self._new.reasons(call)
        if key and not reasons:
            self._accepted.add(key)
        return RefusedCall(call, reasons) if reasons and not (self._old and self._old.reasons(call)) else None

    def _cache_key(self, call: RecordedCall) -> tuple[str, str] | None:
        """Return a key that is equal for calls that differ only in unchanged properties."""
        if not self._old or call.method != "tools/call" or not isinstance(call.arguments, dict):
            return None
        unchanged = self._unchanged_in(call.name)
        return call.name, repr([key if key in unchanged else (key, v) for key, v in call.arguments.items()])

    def _unchanged_in(self, tool: str) -> set[str]:
        if tool not in self._unchanged:
            old, new = (
                as_object(side and side.schema("tools/call", tool)) for side in (self._old, self._new)
            )
            self._unchanged[tool] = unchanged_properties(old, new)
        return self._unchanged[tool]


class _CallValidator:
    """Checks recorded calls against one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._unread = snapshot.errors.keys()
        self._entries = {name: by_key(name, snapshot.lists.get(name, [])) for name in PRIMITIVES}
        self._templates = list(map(template_as_masks, self._entries["resourceTemplates"]))
        self._validators: dict[tuple[str, str], Validator] = {}

    def schema(self, method: str, name: str) -> JsonObject | None:
        """Return the schema of a tool's or prompt's arguments, or None if it is not listed."""
        primitive = used_by(method)
        entries = self._entries[primitive.name].get(name) if primitive else None
        if not entries:
            return None
        entry = entries[0]
        return prompt_schema(entry) if method == "prompts/get" else as_object(entry.get("inputSchema"))

    def reasons(self, call: RecordedCall) -> list[str]:
        primitive = used_by(call.method)
        if primitive is None or primitive.name in self._unread:
            return []
        list_name = primitive.name
        entries = self._entries[list_name].get(call.name)
        if list_name == "resources":
            if entries or "resourceTemplates" in self._unread or self._may_expand_to(call.name):
                return []
            return ["no resource or template with this URI is listed"]
        if not entries:
            return [f"no {primitive.noun} with this name is listed"]
        key = (list_name, call.name)
        if key not in self._validators:
            self._validators[key] = Validator(self.schema(call.method, call.name))
        try:
            found = self._validators[key].violations(
                {} if call.arguments is None else call.arguments, _MAX_REASONS
            )
        except UnusableSchema:
            return []
        return [f"{format_path(violation.path)}: {violation.message}" for violation in found]

    def _may_expand_to(self, uri: str) -> bool:
        return any(fits(template, uri) for template in self._templates)
