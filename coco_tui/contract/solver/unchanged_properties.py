"""The properties about which an old and a new schema plainly say the same, and which so need no thought."""

import re

from coco_tui.contract.values import same
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object

_PLAIN = {
    *("type", "properties", "required", "additionalProperties"),
    *("$schema", "$defs", "definitions", "title", "description"),
}
# In a schema's `repr`: anything through which one part could reach the root or its properties.
_REACHES_BACK = re.compile(r"""'\$(?:ref': (?!'#/(?:\$defs|definitions)/)|dynamicRef|recursiveRef|id')""")


def settled_properties(before: JsonObject, after: JsonObject) -> set[str]:
    """Those whose values are judged on their own, and as they were before."""
    if not before.keys() | after.keys() <= _PLAIN or before.get("$schema") != after.get("$schema"):
        return set()
    olds = as_object(before.get("properties"))
    return {
        name
        for name, schema in as_object(after.get("properties")).items()
        if name in olds and same(olds[name], schema) and "'$" not in repr(schema)
    }


def without_settled_properties(before: Json, after: Json) -> tuple[Json, Json, JsonObject]:
    """Both schemas without their settled properties, and those of them that a value must still have."""
    old, new = as_object(before), as_object(after)
    settled = settled_properties(old, new)
    if not settled or _REACHES_BACK.search(repr((old, new))):
        return before, after, {}
    was, now = (set(map(str, as_list(side.get("required")))) for side in (old, new))
    settled -= was ^ now
    if same(old.get("additionalProperties"), new.get("additionalProperties")):
        needed = {name: held for name, held in new["properties"].items() if name in settled and name in now}
        return _without(old, settled), _without(new, settled), needed
    # The names stay, or an example of an undeclared property could take one of them.
    blank = dict.fromkeys(settled - now, True)
    return (
        old | {"properties": old["properties"] | blank},
        new | {"properties": new["properties"] | blank},
        {},
    )


def _without(schema: JsonObject, names: set[str]) -> JsonObject:
    rest = schema | {
        "properties": {key: held for key, held in schema["properties"].items() if key not in names}
    }
    if isinstance(required := schema.get("required"), list):
        rest["required"] = [name for name in required if not isinstance(name, str) or name not in names]
    return rest
