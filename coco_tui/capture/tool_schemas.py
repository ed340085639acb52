"""Holds recorded JSON text against a tool's schema, fast enough for millions of calls."""

from functools import cached_property, lru_cache
from typing import Any

import msgspec

from coco_tui.client.checks import describe
from coco_tui.jsonvalue import JsonObject, as_object
from coco_tui.schema.plain import admitter
from coco_tui.schema.validation import UnusableSchema, Validator
from coco_tui.wire.records import value_of

_REMEMBERED_BYTES = 4096


class ToolSchema:
    """Most values are valid and most schemas plain, so few reach the real validator."""

    def __init__(self, schema: JsonObject, for_results: bool = False) -> None:
        self._schema = schema
        self._validator = Validator(schema, for_results=for_results)
        self._is_usable = True
        self._remembered = lru_cache(maxsize=256)(self._validate)

    @cached_property
    def _admits(self) -> Any:
        return admitter(self._schema)

    def problem(self, text: bytes | msgspec.Raw) -> str:
        """Empty where the value fits. Raises UnusableSchema, once, if the schema can say nothing."""
        if self._admits(text) or not self._is_usable:
            return ""
        return (self._remembered if len(text) < _REMEMBERED_BYTES else self._validate)(bytes(text))

    def _validate(self, text: bytes) -> str:
        try:
            return "; ".join(map(describe, self._validator.violations(value_of(text), 3)))
        except UnusableSchema:
            self._is_usable = False
            raise


@lru_cache(maxsize=4096)
def tool_schema(text: bytes, for_results: bool) -> ToolSchema:
    """Clients list the same tools again and again."""
    return ToolSchema(as_object(value_of(text)), for_results)
