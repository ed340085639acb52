"""Turns jsonschema's errors into short sentences that use JSON's terms."""

from typing import Any

from coco_tui.schema.errors import Violation
from coco_tui.schema.values import brief, type_of
from coco_tui.util.jsonvalue import Json, JsonPath, as_list
from coco_tui.util.text import plural

_LISTED_OPTIONS = 6
_UNIONS = ("anyOf", "oneOf")
_FIXED = {
    "required": "required property is missing",
    "dependentRequired": "is required by another property that is set",
    "dependencies": "lacks a property that another one requires",
    "additionalProperties": "property is not allowed",
    "unevaluatedProperties": "has properties that are not allowed",
    "items": "has too many items",
    "additionalItems": "has too many items",
    "unevaluatedItems": "has items that are not allowed",
    "uniqueItems": "items must be unique",
    "contains": "has no item of the required kind",
    "minContains": "has too few items of the required kind",
    "maxContains": "has too many items of the required kind",
    "oneOf": "matches more than one oneOf branch",
}
_COMPARED = {
    "minimum": "be at least",
    "maximum": "be at most",
    "exclusiveMinimum": "be greater than",
    "exclusiveMaximum": "be less than",
    "multipleOf": "be a multiple of",
    "pattern": "match",
}
_NULLABLE = 'got null, which needs "null" among the types: nullable is OpenAPI, not JSON Schema'
_COUNTED = {"Length": "character", "Items": "item", "Properties": "key"}


def explain(error: Any) -> list[Violation]:
    """Describe one error. For a union, describe the errors of its closest branch."""
    path: JsonPath = tuple(error.absolute_path)
    if error.instance is None and isinstance(error.schema, dict) and error.schema.get("nullable") is True:
        return [Violation(path, _NULLABLE)]
    if not error.context:
        return [Violation(path, _sentence(error))]
    if error.validator not in _UNIONS:
        return [Violation(path, f"key is not allowed: {explain(error.context[0])[0].message}")]
    branches: dict[Json, list[Any]] = {}
    for cause in error.context:
        # A branch that is `false` has no path, and nothing to say.
        if cause.relative_schema_path:
            branches.setdefault(cause.relative_schema_path[0], []).extend(_leaves(cause))
    if not branches:
        return [Violation(path, "no value is allowed here")]
    ranks = {index: _distance(causes, len(path)) for index, causes in branches.items()}
    closest = branches[min(ranks, key=ranks.__getitem__)]
    right_type = [causes for index, causes in branches.items() if not ranks[index][0]]
    if alternatives := _alternatives(list(branches.values()), closest) or _alternatives(right_type, closest):
        return [alternatives]
    return [violation for cause in closest for violation in explain(cause)]


def _leaves(error: Any) -> list[Any]:
    """Flatten a nested union into its type errors, if all its branches have the wrong type."""
    if error.validator in _UNIONS and error.context:
        leaves = [leaf for cause in error.context for leaf in _leaves(cause)]
        if all(leaf.validator == "type" and leaf.instance is error.instance for leaf in leaves):
            return leaves
    return [error]


def _distance(causes: list[Any], depth: int) -> tuple[bool, bool, int, int]:
    """Rank a branch. The one that the value was most likely meant for ranks lowest."""
    levels = [(cause.validator, len(cause.absolute_path) - depth) for cause in causes]
    wrong_type = ("type", 0) in levels
    wrong_tag = any(
        level <= 1 and len(_allowed(cause)) == 1 for cause, (_, level) in zip(causes, levels, strict=True)
    )
    wrong_keys = levels.count(("required", 1)) + levels.count(("additionalProperties", 1))
    return wrong_type, wrong_tag, wrong_keys, len(causes)


def _allowed(error: Any) -> list[Json]:
    if error.validator == "const":
        return [error.validator_value]
    return as_list(error.validator_value) if error.validator == "enum" else []


def _alternatives(branches: list[list[Any]], closest: list[Any]) -> Violation | None:
    """Describe all branches in one sentence, if each fails on the same value's type or tag."""
    for failure in closest:
        path = failure.absolute_path
        here = [[cause for cause in causes if cause.absolute_path == path] for causes in branches]
        mismatched = [
            any(cause.validator == "type" or _allowed(cause) for cause in causes) for causes in here
        ]
        if not mismatched or not all(mismatched):
            continue
        if not _allowed(failure) and len(path) > len(failure.parent.absolute_path):
            continue
        options = [option for causes in here for option in _expected(causes)]
        return Violation(tuple(path), _expectation(options, failure.instance))
    return None


def _expected(causes: list[Any]) -> list[str]:
    values = [brief(option, 24) for cause in causes for option in _allowed(cause)]
    types = [cause.validator_value for cause in causes if cause.validator == "type"]
    return values or [name for names in types for name in (as_list(names) or [names])]


def _expectation(options: list[str], value: Json) -> str:
    *others, last = list(dict.fromkeys(options)) or ["nothing"]
    if len(others) > _LISTED_OPTIONS:
        others, last = others[:_LISTED_OPTIONS], f"{len(others) + 1 - _LISTED_OPTIONS:,} more"
    expected = f"{', '.join(others)} or {last}" if others else last
    return f"expected {expected}, got {type_of(value) if isinstance(value, dict | list) else brief(value)}"


def _sentence(error: Any) -> str:
    keyword, setting = error.validator, error.validator_value
    if keyword in ("type", "enum", "const"):
        return _expectation(_expected([error]), error.instance)
    if keyword is None or (keyword == "not" and setting in ({}, True)):
        return "no value is allowed here"
    if keyword in _FIXED:
        return _FIXED[keyword]
    if keyword in _COMPARED:
        # Draft-04 makes a bound exclusive with a flag beside it.
        flag = f"exclusive{keyword.title()}"
        return f"must {_COMPARED[flag if error.schema.get(flag) is True else keyword]} {brief(setting, 60)}"
    if noun := _COUNTED.get(keyword[3:]):
        bound = "least" if keyword.startswith("min") else "most"
        return f"must have at {bound} {plural(setting, noun)}, has {len(error.instance):,}"
    return f"must not match {brief(setting, 60)}" if keyword == "not" else f"fails {keyword}"
