"""Checks a value against a server's schema, without fetching anything and with bounded work."""

from functools import cached_property
from typing import TYPE_CHECKING

from coco_tui.schema.errors import Violation
from coco_tui.util.jsonvalue import Json

if TYPE_CHECKING:
    from coco_tui.schema.engine import ValidationEngine


class Validator:
    """Validates values against a schema. It imports jsonschema and checks the schema on first use.

    OpenAPI's `nullable: true` allows null, since the server that wrote it means that. With `for_results` it
    is ignored, because clients that know only JSON Schema read the results.
    """

    def __init__(self, schema: Json, *, for_results: bool = False) -> None:
        self._schema = schema
        self._for_results = for_results

    @cached_property
    def _engine(self) -> "ValidationEngine":
        from coco_tui.schema.engine import ValidationEngine

        return ValidationEngine(self._schema, reads_nullable=not self._for_results)

    def violations(self, value: Json, limit: int = 20) -> list[Violation]:
        return self._engine.violations(value, limit)

    def accepts(self, value: Json) -> bool:
        return self._engine.accepts(value)


def violations(schema: Json, value: Json, *, for_results: bool = False) -> list[Violation]:
    return Validator(schema, for_results=for_results).violations(value)
