"""Replaces the jsonschema keywords that are slow, inexact or vague about where the fault lies."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from fractions import Fraction
from itertools import islice
from typing import Any, TypeAlias

from jsonschema import ValidationError
from referencing.jsonschema import lookup_recursive_ref

from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.patterns import matches
from coco_tui.schema.values import identity
from coco_tui.schema.work_budget import budget
from coco_tui.util.jsonvalue import Json, JsonObject, as_object
from coco_tui.util.patterns import UnusablePattern

Errors: TypeAlias = Iterator[ValidationError]
Keyword: TypeAlias = Callable[[Any, Json, Json, JsonObject], Errors]

_ERRORS_PER_BRANCH = 20
_KEYS_PER_STEP = 20

# Whether anyone will read why a union failed.
explaining = ContextVar("explaining", default=True)


def _matches(pattern: str, text: str) -> bool:
    budget.get().spend()
    try:
        return matches(pattern, text)
    except UnusablePattern as error:
        raise UnusableSchema(error.message) from None


def _type(validator: Any, types: Json, value: Json, schema: JsonObject) -> Errors:
    names = [types] if isinstance(types, str) else types
    if not any(validator.TYPE_CHECKER.is_type(value, name) for name in names):
        yield ValidationError("")


def _required(validator: Any, names: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, dict):
        yield from (ValidationError("", path=[name]) for name in names if name not in value)


def _dependent_required(validator: Any, needs: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, dict):
        for name in filter(value.__contains__, needs):
            yield from _required(validator, needs[name], value, schema)


def _pattern(validator: Any, pattern: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError("")


def _pattern_properties(validator: Any, patterns: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, dict):
        for pattern, subschema in patterns.items():
            for key in value:
                if _matches(pattern, key):
                    yield from validator.descend(value[key], subschema, path=key, schema_path=pattern)


def _additional_properties(validator: Any, subschema: Json, value: Json, schema: JsonObject) -> Errors:
    if not isinstance(value, dict):
        return
    declared, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    for key in value:
        if key in declared or any(_matches(pattern, key) for pattern in patterns):
            continue
        if subschema is False:
            yield ValidationError("", path=[key])
        else:
            yield from validator.descend(value[key], subschema, path=key)


def _unevaluated_properties(validator: Any, subschema: Json, value: Json, schema: JsonObject) -> Errors:
    if not isinstance(value, dict):
        return
    others = {keyword: setting for keyword, setting in schema.items() if keyword != "unevaluatedProperties"}
    evaluated = set(_evaluated_keys(validator, others, value))
    if not all(_fits(validator, subschema, value[key]) for key in value if key not in evaluated):
        yield ValidationError("")


def _evaluated_keys(validator: Any, schema: Json, value: JsonObject) -> Iterator[str]:
    """Yield the keys that the schema, or a subschema that applies in place, has a rule for."""
    budget.get().spend(1 + len(value) // _KEYS_PER_STEP)
    if not isinstance(schema, dict):
        return
    if "additionalProperties" in schema or "unevaluatedProperties" in schema:
        yield from value
        return
    declared, patterns = schema.get("properties", ()), schema.get("patternProperties", ())
    yield from (key for key in value if key in declared or any(_matches(each, key) for each in patterns))
    for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
        if keyword in schema and keyword in validator.VALIDATORS:
            # jsonschema has no public way to follow a reference from where a validator stands.
            resolver = validator._resolver
            is_recursive = keyword == "$recursiveRef"
            target = lookup_recursive_ref(resolver) if is_recursive else resolver.lookup(schema[keyword])
            there = validator.evolve(schema=target.contents, _resolver=target.resolver)
            yield from _evaluated_keys(there, target.contents, value)
    branches = [branch for keyword in ("anyOf", "oneOf") for branch in schema.get(keyword, ())]
    applied = [*schema.get("allOf", ()), *(branch for branch in branches if _fits(validator, branch, value))]
    applied += [held for key, held in as_object(schema.get("dependentSchemas")).items() if key in value]
    if "if" in schema:
        arms = ("if", "then") if _fits(validator, schema["if"], value) else ("else",)
        applied += map(schema.get, arms)
    for part in applied:
        yield from _evaluated_keys(validator, part, value)


def _fits(validator: Any, schema: Json, value: Json) -> bool:
    return next(validator.descend(value, schema), None) is None


def _property_names(validator: Any, subschema: Json, value: Json, schema: JsonObject) -> Errors:
    if isinstance(value, dict):
        for key in value:
            if errors := list(islice(validator.descend(key, subschema), 1)):
                yield ValidationError("", path=[key], context=errors)


def _unique_items(validator: Any, wanted: Json, value: Json, schema: JsonObject) -> Errors:
    if wanted and isinstance(value, list) and len(set(map(identity, value))) < len(value):
        yield ValidationError("")


def _multiple_of(validator: Any, step: Json, value: Json, schema: JsonObject) -> Errors:
    # As decimals, since in binary 19.99 is no multiple of 0.01.
    if validator.is_type(value, "number") and _decimal(value) % _decimal(step):
        yield ValidationError("")


def _decimal(number: float) -> Fraction:
    return Fraction(number if isinstance(number, int) else repr(float(number)))


def _union(*, exclusive: bool) -> Keyword:
    def apply(validator: Any, branches: Json, value: Json, schema: JsonObject) -> Errors:
        failures = []
        matched = False
        for index, branch in enumerate(branches):
            errors = validator.descend(value, branch, schema_path=index)
            first = next(errors, None)
            if first is not None:
                failures.append((first, errors))
            elif not exclusive:
                return
            elif matched:
                yield ValidationError("")
                return
            else:
                matched = True
        if not matched and not explaining.get():
            yield ValidationError("")
        elif not matched:
            context = [e for first, rest in failures for e in (first, *islice(rest, _ERRORS_PER_BRANCH))]
            yield ValidationError("", context=context)

    return apply


REPLACEMENTS: dict[str, Keyword] = {
    "additionalProperties": _additional_properties,
    "anyOf": _union(exclusive=False),
    "dependentRequired": _dependent_required,
    "multipleOf": _multiple_of,
    "oneOf": _union(exclusive=True),
    "pattern": _pattern,
    "patternProperties": _pattern_properties,
    "propertyNames": _property_names,
    "required": _required,
    "type": _type,
    "unevaluatedProperties": _unevaluated_properties,
    "uniqueItems": _unique_items,
}
