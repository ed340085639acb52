"""Finds the tool arguments that a client mirrors into `Mcp-Param-*` HTTP headers."""

from coco_tui.errors import CocoError
from coco_tui.schema.refs import subschemas
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, dumps, format_path
from coco_tui.util.lazy_pattern import lazy_pattern

MARK = "x-mcp-header"

_TOKEN = lazy_pattern(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
_SCALAR_TYPES = ("string", "integer", "boolean")


class InvalidHeaderMark(CocoError):
    """An `x-mcp-header` is invalid, so a Streamable HTTP client must leave the whole tool out."""

    def __init__(self, place: JsonPath, fault: str) -> None:
        super().__init__(
            f"{MARK} at {format_path(place)} {fault}",
            "Correct or remove the mark in the tool's input schema.",
        )


def header_parameters(input_schema: Json) -> dict[str, JsonPath]:
    """Map each header's name (without `Mcp-Param-`) to the path of its value in the arguments."""
    parameters: dict[str, JsonPath] = {}
    taken: set[str] = set()
    for place, schema in subschemas(input_schema):
        if not isinstance(schema, dict) or MARK not in schema:
            continue
        name = schema[MARK]
        if not isinstance(name, str) or not _TOKEN.fullmatch(name):
            raise InvalidHeaderMark(place, f"is {dumps(name)}, which is not an HTTP field name")
        if not place or len(place) % 2 or any(step != "properties" for step in place[::2]):
            raise InvalidHeaderMark(place, "is not on a property reached through `properties` alone")
        if not _is_scalar(schema):
            raise InvalidHeaderMark(place, "is on a property whose type is not string, integer or boolean")
        if name.lower() in taken:
            raise InvalidHeaderMark(place, f"repeats the name {dumps(name)}, ignoring case")
        taken.add(name.lower())
        parameters[name] = place[1::2]
    return parameters


def _is_scalar(schema: JsonObject) -> bool:
    declared = schema.get("type")
    # Null may be a second type: a null argument sends no header.
    types = [name for name in declared if name != "null"] if isinstance(declared, list) else [declared]
    return bool(types) and all(name in _SCALAR_TYPES for name in types)
