"""Turns fields into the value that they stand for. Typed text is parsed here and nowhere else."""

from typing import Final

from coco_tui.schema.field import Field, State
from coco_tui.schema.shapes import Kind
from coco_tui.schema.values import brief, type_of
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, loads

ABSENT: Final = object()


def sent_members(field: Field) -> list[Field]:
    """Return the members that are part of the field's value when the field is sent."""
    return [member for member in field.members if member.fills_itself or member.has_content]


class ValueBuilder:
    """Builds the JSON value of a field, and collects the errors in what was typed."""

    def __init__(self) -> None:
        self.errors: dict[Field, str] = {}

    def value(self, field: Field) -> Json:
        """Return the field's value, or ABSENT if it is unset or has an entry in `errors`."""
        return ABSENT if field.state is State.UNSET else self._sent_value(field)

    def _sent_value(self, field: Field) -> Json:
        if field.own_state is State.NULL:
            return None
        if field.kind is Kind.OBJECT:
            return self._object(field)
        if field.kind is Kind.ARRAY:
            return self._array(field)
        if field.kind is Kind.UNION:
            return self._sent_value(field.body) if field.body else ABSENT
        if field.kind is Kind.CHOICE:
            return loads(list(field.shape.choices)[field.picked or 0])
        return field.text if field.kind is Kind.TEXT else self._parse(field)

    def _parse(self, field: Field) -> Json:
        try:
            value = loads(field.text)
        except JsonError as error:
            problem = f"not JSON: {error.message}"
            if field.text.lstrip()[:1].isalpha():
                problem += " (a string needs double quotes)"
        else:
            if field.kind is Kind.JSON or type_of(value) in ("integer", "number"):
                return value
        self.errors[field] = (
            problem if field.kind is Kind.JSON else "not a JSON number, such as 42, -0.5 or 1e3"
        )
        return ABSENT

    def _object(self, field: Field) -> JsonObject:
        if field.children is None:
            constants = {name: shape.constant for name, shape in field.shape.properties.items()}
            return {
                name: loads(text) for name, text in constants.items() if text and name in field.shape.required
            }
        found: dict[str, tuple[float, Json]] = {}
        for member in sent_members(field):
            if member.key_missing:
                self.errors[member] = "this entry needs a key"
            elif member.label in found:
                self.errors[member] = f"the key {brief(member.label)} is used twice"
            else:
                found[member.label] = member.rank, self._sent_value(member)
        in_order = sorted(found.items(), key=lambda pair: pair[1][0])
        return {key: value for key, (_, value) in in_order if value is not ABSENT}

    def _array(self, field: Field) -> list[Json]:
        items = sent_members(field)
        # Blank items are skipped, but in a tuple that would move the later ones out of place.
        for member, item in zip(field.members[: len(field.shape.positions)], items, strict=False):
            if member is not item:
                self.errors[member] = "needs a value, since a later position has one"
                break
        return [value for value in map(self._sent_value, items) if value is not ABSENT]
