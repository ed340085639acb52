"""Finds the fields that a schema marks as secret, with `format: password` or `writeOnly`."""

from collections.abc import Iterator

from coco_tui.util.jsonvalue import Json, as_list, as_object, as_text


def marked_fields(schema: Json) -> Iterator[str]:
    """Yield the names of the marked properties, at any depth."""
    definitions = as_object(as_object(schema).get("$defs") or as_object(schema).get("definitions"))
    for part in nested_objects(schema):
        for name, field in as_object(part.get("properties")).items():
            field = as_object(field)
            options = [field, field.get("items")]
            options += (each for word in ("anyOf", "oneOf", "allOf") for each in as_list(field.get(word)))
            targets = [as_text(as_object(each).get("$ref")).rpartition("/")[2] for each in options]
            if any(map(is_marked, [*options, *map(definitions.get, targets)])):
                yield name


def is_marked(schema: Json) -> bool:
    return as_object(schema).get("format") == "password" or as_object(schema).get("writeOnly") is True


def nested_objects(value: Json) -> Iterator[dict[str, Json]]:
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), dict):
            yield each
            pending += each.values()
        elif isinstance(each, list):
            pending += each
