"""Validates the arguments and results of a tool or an event type against its own schemas."""

from collections.abc import Callable
from functools import lru_cache

from coco_tui.schema.errors import UnusableSchema, Violation
from coco_tui.schema.validation import Validator
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps, format_path, loads


def argument_violations(tool: JsonObject, arguments: Json) -> list[Violation]:
    """Return how the arguments break the input schema. Raise UnusableSchema if it cannot be used."""
    schema = tool.get("inputSchema")
    return schema_violations(schema, arguments) if isinstance(schema, dict) else []


def output_problems(tool: JsonObject, result: Json) -> list[str]:
    """Return how a result breaks the output schema. Error results are not checked."""
    schema, result = tool.get("outputSchema"), as_object(result)
    if not isinstance(schema, dict) or result.get("isError") is True:
        return []
    if "structuredContent" not in result:
        return ["the tool declares an output schema, but the result has no structuredContent"]
    try:
        return list(map(describe, schema_violations(schema, result["structuredContent"], for_results=True)))
    except UnusableSchema as error:
        return [f"the output schema cannot be checked: {error.message}"]


def payload_checker(schema: Json) -> Callable[[Json], list[str]]:
    """Return a function that says how an event's data breaks its payload schema."""
    accepts, validator = _validators(dumps(as_object(schema)), for_results=True)

    def problems(data: Json) -> list[str]:
        if not isinstance(schema, dict) or accepts(dumps(data).encode()):
            return []
        try:
            return [f"breaks the payload schema: {describe(each)}" for each in validator.violations(data)]
        except UnusableSchema as error:
            return [f"cannot be checked: {error.message}"]

    return problems


def schema_violations(schema: JsonObject, value: Json, *, for_results: bool = False) -> list[Violation]:
    accepts, validator = _validators(dumps(schema), for_results=for_results)
    # Most values pass the first, and so never wait for jsonschema to load.
    return [] if accepts(dumps(value).encode()) else validator.violations(value)


# Building them takes longer than a whole call.
@lru_cache(maxsize=64)
def _validators(schema_text: str, *, for_results: bool) -> tuple[Callable[[bytes], bool], Validator]:
    """Return the quick test of JSON text, whose acceptance alone is final, and the full validator."""
    from coco_tui.schema.fast_validation import fast_validator

    schema = loads(schema_text)
    return fast_validator(schema), Validator(schema, for_results=for_results)


def describe(violation: Violation) -> str:
    return f"{format_path(violation.path)}: {violation.message}"
