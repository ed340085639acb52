"""Converts `NAME=VALUE` arguments to the types that their schema asks for, as the form would."""

from coco_tui.errors import CocoError
from coco_tui.schema.form import Field, Form, Kind
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, dumps, loads


def typed_values(schema: Json, texts: dict[str, str]) -> JsonObject:
    fields = {field.label: field for field in Form(schema).rows() if field.depth == 0}
    return {name: _typed(name, fields.get(name), text) for name, text in texts.items()}


def _typed(name: str, field: Field | None, text: str) -> Json:
    if field and (field.kind is Kind.TEXT or dumps(text) in field.shape.choices):
        return text
    try:
        return loads(text)
    except JsonError as error:
        if field and field.kind in (Kind.NUMBER, Kind.OBJECT, Kind.ARRAY):
            raise CocoError(
                f"the value of {name} ({field.hint}) is not JSON: {error.message}",
                "To send another type on purpose, give --args with --no-validate.",
            ) from None
        return text
