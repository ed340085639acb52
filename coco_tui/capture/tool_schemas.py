"""Validates recorded JSON text against a tool's schema, fast enough for millions of calls."""

from functools import cached_property, lru_cache
from typing import Any

import msgspec

from coco_tui.client.tool_validation import describe
from coco_tui.contract.masks import MASK
from coco_tui.schema.errors import UnusableSchema, Violation
from coco_tui.schema.fast_validation import fast_validator
from coco_tui.schema.validation import Validator
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps
from coco_tui.wire.records import value_of

_REMEMBERED_BYTES = 4096
_SHOWN = 3
_MAX_VIOLATIONS_WITH_MASKS = 100


class ToolSchema:
    """A schema with a fast check in front of the full validator, which few values reach."""

    def __init__(self, schema: JsonObject, for_results: bool = False) -> None:
        self._schema = schema
        self._validator = Validator(schema, for_results=for_results)
        self._is_usable = True
        self._validate_cached = lru_cache(maxsize=256)(self._validate)

    @cached_property
    def _admits(self) -> Any:
        return fast_validator(self._schema)

    def problem(self, text: bytes | msgspec.Raw) -> str:
        """Return the violations as text, or "". Raise UnusableSchema, once, if the schema is unusable."""
        if self._admits(text) or not self._is_usable:
            return ""
        return (self._validate_cached if len(text) < _REMEMBERED_BYTES else self._validate)(bytes(text))

    def _validate(self, text: bytes) -> str:
        try:
            value, has_mask = value_of(text), MASK.encode() in text
            found = self._validator.violations(value, _MAX_VIOLATIONS_WITH_MASKS if has_mask else _SHOWN)
        except UnusableSchema:
            self._is_usable = False
            raise
        if has_mask:
            found = [each for each in found if not _may_be_caused_by_mask(each, value)]
        return "; ".join(map(describe, found[:_SHOWN]))


def _may_be_caused_by_mask(violation: Violation, value: Json) -> bool:
    """Return whether the real value, which a mask stands for, might have fitted."""
    for step in violation.path:
        if isinstance(value, dict) and step not in value:
            return False
        value = value[step]
    # A rule for a whole object or array, such as anyOf, may fail for a mask anywhere in it.
    return MASK in dumps(value)


@lru_cache(maxsize=4096)
def tool_schema(text: bytes, for_results: bool) -> ToolSchema:
    """Return a cached ToolSchema, since clients list the same tools repeatedly."""
    return ToolSchema(as_object(value_of(text)), for_results)
