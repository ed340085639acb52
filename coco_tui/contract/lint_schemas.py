"""Lints a tool's input or output schema."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import reduce

from coco_tui.contract.headers import MARK, InvalidHeaderMark, header_parameters
from coco_tui.contract.solver.edit_messages import list_briefly
from coco_tui.protocol.revisions import DIALECTS, STRUCTURED
from coco_tui.rules.findings import Fault
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.patterns import read
from coco_tui.schema.refs import UnresolvedRef, lookup, subschemas
from coco_tui.schema.validation import Validator
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object, as_text

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_PORTABLE_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_COMPOSITION = ("allOf", "anyOf", "oneOf")
# Where a boolean is the everyday spelling.
_BOOLEAN_KEYWORDS = ("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems")


def schema_faults(side: str, schema: JsonObject, revision: str) -> Iterator[Fault]:
    """Yield a schema's faults. `side` is "inputSchema" or "outputSchema"."""
    is_input = side == "inputSchema"
    if schema.get("type") != "object":
        fact = f"the root's type is {brief(schema['type'])}" if "type" in schema else "the root has no type"
        rule = "input-root-not-object" if is_input else "output-root-not-object"
        yield Fault(rule, f'{fact}, where "object" is expected')
    if not is_input and revision < STRUCTURED:
        return
    yield from _validity_faults(schema, revision)
    # The documents that a reference may be relative to: the root, and each schema with an `$id`.
    documents: dict[JsonPath, Json] = {(): schema}
    for path, node in subschemas(schema):
        if isinstance(node, bool):
            yield from _boolean_faults(path, node)
            continue
        if as_text(node.get("$id")).partition("#")[0]:
            documents[path] = node
        if isinstance(node.get("pattern"), str):
            yield from _pattern_faults((*path, "pattern"), node["pattern"])
        for pattern in as_object(node.get("patternProperties")):
            yield from _pattern_faults((*path, "patternProperties"), pattern)
        if isinstance(node.get("$ref"), str):
            scopes = [documents[path[:end]] for end in range(len(path) + 1) if path[:end] in documents]
            yield from _reference_faults(path, node["$ref"], scopes)
        if is_input and "array" in (as_list(node.get("type")) or [node.get("type")]) and "items" not in node:
            yield Fault("array-without-items", "OpenAI's API and VS Code refuse an array without items", path)
    if is_input:
        yield from _input_faults(schema)


def _why_unusable(schema: JsonObject) -> str:
    try:
        Validator(schema).accepts(None)
    except UnusableSchema as error:
        return error.message
    return ""


def _validity_faults(schema: JsonObject, revision: str) -> Iterator[Fault]:
    reason = _why_unusable(schema)
    # Earlier revisions name no default dialect.
    if reason and revision < DIALECTS and "$schema" not in schema:
        reason = reason if _why_unusable({"$schema": _DRAFT_7, **schema}) else ""
    if reason.startswith("the schema is invalid"):
        yield Fault("schema-invalid", reason)
    elif reason and "$ref" not in reason:
        yield Fault("schema-unchecked", reason)


def _pattern_faults(path: JsonPath, text: str) -> Iterator[Fault]:
    pattern = read(text)
    if pattern.is_malformed:
        reason = pattern.problem
    elif pattern.tree and pattern.tree.foreign:
        reason = f"it holds {brief(pattern.tree.foreign)}"
    else:
        return
    fact = f"JavaScript validators refuse {brief(text, 60)}, which is not ECMA-262 with the u flag: {reason}"
    yield Fault("pattern-not-ecma", fact, path)


def _boolean_faults(path: JsonPath, node: bool) -> Iterator[Fault]:
    fact = f"the schema is {brief(node)}, which clients that expect an object refuse"
    if len(path) == 2 and path[0] == "properties":
        yield Fault("boolean-property", fact, path)
    elif path[-2:-1] == ("properties",) or (
        path[-1] not in _BOOLEAN_KEYWORDS and (path[-1], node) != ("items", False)
    ):
        yield Fault("boolean-subschema", fact, path)


def _reference_faults(path: JsonPath, ref: str, scopes: list[Json]) -> Iterator[Fault]:
    for scope in scopes:
        try:
            lookup(scope, ref)
        except UnresolvedRef as error:
            fact = error.message
        else:
            return
    yield Fault("ref-dangling" if ref.startswith("#") else "ref-remote", fact, path)


def _input_faults(schema: JsonObject) -> Iterator[Fault]:
    if composed := [keyword for keyword in _COMPOSITION if keyword in schema]:
        yield Fault("root-composition", f"Anthropic's API refuses {' and '.join(composed)} at the root")
    try:
        marked = header_parameters(schema)
    except InvalidHeaderMark as error:
        yield Fault("header-mark-invalid", error.message)
    else:
        yield from _nullable_mark_faults(schema, marked.values())
    properties = as_object(schema.get("properties"))
    if names := [name for name in properties if not _PORTABLE_PROPERTY.fullmatch(name)]:
        refused = list_briefly(names)
        fact = f"Anthropic's API takes only 1 to 64 letters, digits, _, - or . and so refuses {refused}"
        yield Fault("property-name-unportable", fact, ("properties",))
    if undescribed := [
        name for name, subschema in properties.items() if not _is_described(schema, subschema)
    ]:
        yield Fault(
            "argument-descriptions-missing",
            f"no description for {list_briefly(undescribed)}",
            ("properties",),
        )
    if schema.keys().isdisjoint((*_COMPOSITION, "$ref", "patternProperties")):
        required = [name for name in as_list(schema.get("required")) if isinstance(name, str)]
        if unknown := [name for name in required if name not in properties]:
            yield Fault(
                "required-undeclared", f"required, but not among the properties: {list_briefly(unknown)}"
            )


def _nullable_mark_faults(schema: JsonObject, marked: Iterable[JsonPath]) -> Iterator[Fault]:
    for names in marked:
        path = tuple(step for name in names for step in ("properties", name))
        marked_schema = reduce(lambda parent, name: parent["properties"][name], names, schema)
        if isinstance(declared := marked_schema["type"], list):
            fact = (
                f"the Python SDK's client leaves out a tool whose {MARK} is on the type {brief(declared)}; "
                "give it one type, and make it optional by leaving it out of required"
            )
            yield Fault("header-mark-nullable", fact, path)


def _is_described(root: JsonObject, schema: Json) -> bool:
    """Return whether the schema, or one that it wraps or refers to, has a description."""
    reached, refs = [schema], set()
    for node in map(as_object, reached):
        if as_text(node.get("description")).strip():
            return True
        reached += [part for keyword in _COMPOSITION for part in as_list(node.get(keyword))]
        if (ref := as_text(node.get("$ref"))) and ref not in refs:
            refs.add(ref)
            with suppress(UnresolvedRef):
                reached.append(lookup(root, ref))
    return False
