"""Finds the properties that two schemas define alike, so that the solver can skip them."""

import re

from coco_tui.contract.values import same
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object

_SIMPLE_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties"),
    *("$schema", "$defs", "definitions", "title", "description"),
}
# In a schema's `repr`: anything through which one part could reach the root or its properties.
_REFERS_TO_ROOT = re.compile(r"""'\$(?:ref': (?!'#/(?:\$defs|definitions)/)|dynamicRef|recursiveRef|id')""")


def unchanged_properties(before: JsonObject, after: JsonObject) -> set[str]:
    """Return the properties whose schemas are the same and depend on nothing else."""
    if not before.keys() | after.keys() <= _SIMPLE_KEYWORDS or before.get("$schema") != after.get("$schema"):
        return set()
    old_properties = as_object(before.get("properties"))
    return {
        name
        for name, schema in as_object(after.get("properties")).items()
        if name in old_properties and same(old_properties[name], schema) and "'$" not in repr(schema)
    }


def without_unchanged_properties(before: Json, after: Json) -> tuple[Json, Json, JsonObject]:
    """Return both schemas without their unchanged properties, and the required ones among those."""
    old, new = as_object(before), as_object(after)
    unchanged = unchanged_properties(old, new)
    if not unchanged or _REFERS_TO_ROOT.search(repr((old, new))):
        return before, after, {}
    was, now = (set(map(str, as_list(side.get("required")))) for side in (old, new))
    unchanged -= was ^ now
    if same(old.get("additionalProperties"), new.get("additionalProperties")):
        needed = {
            name: subschema
            for name, subschema in new["properties"].items()
            if name in unchanged and name in now
        }
        return _without(old, unchanged), _without(new, unchanged), needed
    # The names stay, or an example of an undeclared property could take one of them.
    blank = dict.fromkeys(unchanged - now, True)
    return (
        old | {"properties": old["properties"] | blank},
        new | {"properties": new["properties"] | blank},
        {},
    )


def _without(schema: JsonObject, names: set[str]) -> JsonObject:
    rest = schema | {
        "properties": {key: subschema for key, subschema in schema["properties"].items() if key not in names}
    }
    if isinstance(required := schema.get("required"), list):
        rest["required"] = [name for name in required if not isinstance(name, str) or name not in names]
    return rest
