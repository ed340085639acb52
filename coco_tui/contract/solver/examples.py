"""Has jsonschema confirm an example before anyone sees it."""

from coco_tui.contract.values import ABSENT
from coco_tui.schema.validation import InvalidSchema, UnusableSchema, Validator
from coco_tui.schema.values import count_values
from coco_tui.util.jsonvalue import Json, dumps, loads

_LARGEST_EXAMPLE = 20_000
_OLDER_DIALECTS = ("http://json-schema.org/draft-07/schema#", "http://json-schema.org/draft-04/schema#")


class ExampleChecker:
    def __init__(self, accepting: Json, refusing: Json) -> None:
        self._accepting, self._refusing = _readings(accepting), _readings(refusing)

    def confirmed(self, value: Json) -> Json:
        """A copy of the value if only the accepting schema takes it, or else `ABSENT`."""
        if count_values(value, _LARGEST_EXAMPLE) == _LARGEST_EXAMPLE:
            return ABSENT
        # The solver's values share their parts; whoever edits an example must not notice.
        example = loads(dumps(value))
        is_proof = _accepts(self._accepting, example) and _accepts(self._refusing, example) is False
        return example if is_proof else ABSENT


def _readings(schema: Json) -> list[Validator]:
    """A schema that names no dialect may be valid only in an older one, as OpenAPI 3.0's often are."""
    is_open = isinstance(schema, dict) and "$schema" not in schema
    older = [{"$schema": dialect, **schema} for dialect in _OLDER_DIALECTS] if is_open else []
    return [Validator(each) for each in (schema, *older)]


def _accepts(readings: list[Validator], value: Json) -> bool | None:
    for validator in readings:
        try:
            return validator.accepts(value)
        except InvalidSchema:
            continue
        except UnusableSchema:
            break
    return None
