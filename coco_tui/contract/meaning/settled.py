"""The properties about which an old and a new schema plainly say the same, and which so need no thought."""

import re

from coco_tui.contract.values import same
from coco_tui.jsonvalue import Json, JsonObject, as_list, as_object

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


def without_settled_properties(before: Json, after: Json) -> tuple[Json, Json]:
    """Both schemas, with any value allowed for each settled property that no example needs."""
    old, new = as_object(before), as_object(after)
    required = [*as_list(old.get("required")), *as_list(new.get("required"))]
    blank = dict.fromkeys(settled_properties(old, new).difference(map(str, required)), True)
    if not blank or _REACHES_BACK.search(repr((old, new))):
        return before, after
    return old | {"properties": old["properties"] | blank}, new | {"properties": new["properties"] | blank}
