"""Holds recorded JSON text against a tool's schema, fast enough for millions of calls."""

from functools import cached_property, lru_cache, reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from coco_tui.client.checks import describe
from coco_tui.jsonvalue import Json, JsonObject, as_object
from coco_tui.schema.validation import UnusableSchema, Validator
from coco_tui.wire.records import value_of

_MOST_PARTS = 2000
_DEEPEST = 12
_REMEMBERED_BYTES = 4096
_SCALARS: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None}
_NUMBER_BOUNDS = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
_BOUNDS = {
    "string": {"minLength": "min_length", "maxLength": "max_length"},
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "integer": _NUMBER_BOUNDS,
    "number": _NUMBER_BOUNDS,
}
_STRUCTURE = {"array": {"items"}, "object": {"properties", "required", "additionalProperties"}}
_ANNOTATIONS = frozenset(
    "$schema $comment $defs definitions title description default examples "
    "format deprecated readOnly writeOnly".split()
)


class ToolSchema:
    """Most values are valid and most schemas plain, so a msgspec type lets them through in a microsecond.

    Whatever that type refuses or cannot express goes to the real validator, which alone reports problems.
    """

    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema
        self._validator = Validator(schema)
        self._is_usable = True
        self._remembered = lru_cache(maxsize=256)(self._validate)

    @cached_property
    def _admit(self) -> Any:
        try:
            return msgspec.json.Decoder(_Translation(self._schema).type_of(self._schema, 0)).decode
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            return None

    def problem(self, text: bytes | msgspec.Raw) -> str:
        """Empty where the value fits. Raises UnusableSchema, once, if the schema can say nothing."""
        if admit := self._admit:
            try:
                admit(text)
                return ""
            except (ValueError, RecursionError):
                pass
        if not self._is_usable:
            return ""
        return (self._remembered if len(text) < _REMEMBERED_BYTES else self._validate)(bytes(text))

    def _validate(self, text: bytes) -> str:
        try:
            return "; ".join(map(describe, self._validator.violations(value_of(text), 3)))
        except UnusableSchema:
            self._is_usable = False
            raise


@lru_cache(maxsize=4096)
def tool_schema(text: bytes) -> ToolSchema:
    """Clients list the same tools again and again."""
    return ToolSchema(as_object(value_of(text)))


class _Translation:
    """Gives a type that admits only what the schema admits, or raises."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._parts = 0

    def type_of(self, schema: Json, depth: int) -> Any:
        self._parts += 1
        if self._parts > _MOST_PARTS or depth > _DEEPEST:
            raise ValueError
        keywords = (
            set() if schema is True else {key for key in schema.keys() - _ANNOTATIONS if key[:2] != "x-"}
        )
        if not keywords:
            return Any
        if keywords == {"$ref"}:
            start, section, name = schema["$ref"].split("/")
            if start != "#" or not name.isidentifier():
                raise ValueError
            return self.type_of(self._root[section][name], depth + 1)
        if keywords == {"anyOf"}:
            return _union([self.type_of(branch, depth + 1) for branch in schema["anyOf"]])
        if keywords - {"type"} in ({"enum"}, {"const"}) and schema.get("type", "string") == "string":
            choices = schema["enum"] if "enum" in schema else [schema["const"]]
            return Literal[tuple(choice for choice in choices if isinstance(choice, str))]
        names = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
        if keywords.difference(
            ["type"],
            *(_BOUNDS.get(name, ()) for name in names),
            *(_STRUCTURE.get(name, ()) for name in names),
        ):
            raise ValueError
        return _union([self._of_one_type(name, schema, depth + 1) for name in names])

    def _of_one_type(self, name: str, schema: JsonObject, depth: int) -> Any:
        if name == "object":
            return self._object(schema, depth)
        base = list[self.type_of(schema.get("items", True), depth)] if name == "array" else _SCALARS[name]  # type: ignore[misc]
        bounds = {ours: schema[theirs] for theirs, ours in _BOUNDS.get(name, {}).items() if theirs in schema}
        if any(type(bound) is bool or abs(bound) >= 2**53 for bound in bounds.values()):
            raise ValueError
        return Annotated[base, msgspec.Meta(**bounds)] if bounds else base

    def _object(self, schema: JsonObject, depth: int) -> Any:
        properties, required = schema.get("properties", {}), set(schema.get("required", ()))
        others = (
            Any
            if (extra := schema.get("additionalProperties", True)) is False
            else self.type_of(extra, depth)
        )
        if not properties and not required and extra is not False:
            return dict[str, others]  # type: ignore[valid-type]
        if not required <= properties.keys():
            raise ValueError
        fields = [
            (
                f"field{index}",
                self.type_of(member, depth),
                msgspec.field(name=name) if name in required else msgspec.field(name=name, default=None),
            )
            for index, (name, member) in enumerate(properties.items())
        ]
        is_closed = extra is False or others is not Any
        return msgspec.defstruct("Object", fields, kw_only=True, gc=False, forbid_unknown_fields=is_closed)


def _union(types: list[Any]) -> Any:
    return reduce(or_, [type(None) if each is None else each for each in types])
