"""Validates JSON text against simple schemas with msgspec, in about a microsecond.

Only its acceptance is final. Whatever it refuses or cannot express goes to the full validator.
"""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

import msgspec

from coco_tui.util.jsonvalue import Json, JsonObject

_MAX_PARTS = 2000
_MAX_DEPTH = 12
_SCALARS: dict[str, Any] = {"string": str, "integer": int, "number": float, "boolean": bool, "null": None}
_NUMBER_BOUNDS = {"minimum": "ge", "maximum": "le", "exclusiveMinimum": "gt", "exclusiveMaximum": "lt"}
_BOUNDS = {
    "string": {"minLength": "min_length", "maxLength": "max_length"},
    "array": {"minItems": "min_length", "maxItems": "max_length"},
    "integer": _NUMBER_BOUNDS,
    "number": _NUMBER_BOUNDS,
}
_STRUCTURE = {"array": {"items"}, "object": {"properties", "required", "additionalProperties"}}
_DEFINITIONS = ("$defs", "definitions")
_DIALECTS = ("https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#")
# Each with the type of its value. With another, the schema is invalid, which is for the validator to say.
_ANNOTATIONS: dict[str, type] = {
    **dict.fromkeys(("$schema", "$comment", "title", "description", "format"), str),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly"), bool),
    "$defs": dict,
    "definitions": dict,
    "examples": list,
    "default": object,
}
_VALUE_TYPES: dict[str, Any] = {
    **_ANNOTATIONS,
    "properties": dict,
    "required": list,
    "enum": list,
    "anyOf": list,
}


def fast_validator(schema: JsonObject) -> Callable[[bytes | msgspec.Raw], bool]:
    """Return a function that is true only if the schema is valid and the text fits it."""
    try:
        decode = msgspec.json.Decoder(_TypeTranslator(schema).type_of(schema, 0)).decode
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
        return lambda _: False

    def accepts(text: bytes | msgspec.Raw) -> bool:
        try:
            decode(text)
        except (ValueError, RecursionError):
            return False
        return True

    return accepts


class _TypeTranslator:
    """Translates a schema into a msgspec type that is at least as strict, or raises."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root
        self._parts = 0

    def type_of(self, schema: Json, depth: int) -> Any:
        self._parts += 1
        if self._parts > _MAX_PARTS or depth > _MAX_DEPTH:
            raise ValueError
        if schema is True:
            return Any
        self._require_valid(schema, depth)
        keywords = {key for key in schema.keys() - _ANNOTATIONS.keys() if key[:2] != "x-"}
        if not keywords:
            return Any
        if keywords == {"$ref"}:
            start, section, name = schema["$ref"].split("/")
            if start != "#" or section not in _DEFINITIONS or not name.isidentifier():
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

    def _require_valid(self, schema: JsonObject, depth: int) -> None:
        """Raise for the faults in a schema that translation alone would miss."""
        if schema.get("$schema", _DIALECTS[0]) not in _DIALECTS:
            raise ValueError
        if not all(isinstance(value, _VALUE_TYPES.get(keyword, object)) for keyword, value in schema.items()):
            raise ValueError
        for keyword, value in schema.items():
            if keyword in _DEFINITIONS:
                for definition in value.values():
                    self.type_of(definition, depth + 1)
            is_set = keyword in ("type", "required", "enum") and isinstance(value, list)
            if is_set and len(set(value)) < len(value):
                raise ValueError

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
