"""Confirms the solver's examples with a real validator before anyone sees them."""

from coco_tui.contract.values import ABSENT
from coco_tui.schema.errors import InvalidSchema, UnusableSchema
from coco_tui.schema.validation import Validator
from coco_tui.schema.values import count_values
from coco_tui.util.jsonvalue import Json, dumps, loads

_MAX_EXAMPLE_VALUES = 20_000
_OLDER_DIALECTS = ("http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#")


class ExampleChecker:
    """Checks that one schema accepts a value and that another refuses it."""

    def __init__(self, accepting: Json, refusing: Json) -> None:
        self._accepting, self._refusing = _validators(accepting), _validators(refusing)

    def confirmed(self, value: Json) -> Json:
        """Return a copy of the value if only the accepting schema takes it, or else `ABSENT`."""
        if count_values(value, _MAX_EXAMPLE_VALUES) == _MAX_EXAMPLE_VALUES:
            return ABSENT
        # The solver's values share their parts; whoever edits an example must not notice.
        example = loads(dumps(value))
        is_proof = _accepts(self._accepting, example) and _accepts(self._refusing, example) is False
        return example if is_proof else ABSENT


def _validators(schema: Json) -> list[Validator]:
    """Return a validator for each dialect to try. OpenAPI 3.0's schemas often fit only an old one."""
    names_no_dialect = isinstance(schema, dict) and "$schema" not in schema
    older = [{"$schema": dialect, **schema} for dialect in _OLDER_DIALECTS] if names_no_dialect else []
    return [Validator(each) for each in (schema, *older)]


def _accepts(validators: list[Validator], value: Json) -> bool | None:
    for validator in validators:
        try:
            return validator.accepts(value)
        except InvalidSchema:
            continue
        except UnusableSchema:
            break
    return None
