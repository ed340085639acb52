"""Lints a tool's input or output schema."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

from coco_tui.contract import lint_interop
from coco_tui.contract.headers import MARK, InvalidHeaderMark, header_parameters
from coco_tui.protocol.revisions import DIALECTS, STRUCTURED
from coco_tui.rules.findings import Fault
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.refs import UnresolvedRef, lookup, subschemas
from coco_tui.schema.values import brief, list_briefly
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object, as_text

_DRAFT_7 = "http://json-schema.org/draft-07/schema#"
_PORTABLE_PROPERTY = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_COMPOSITION = ("allOf", "anyOf", "oneOf")


def schema_faults(side: str, schema: JsonObject, revision: str) -> Iterator[Fault]:
    """Yield a schema's faults. `side` is "inputSchema" or "outputSchema"."""
    is_input = side == "inputSchema"
    if schema.get("type") != "object":
        fact = f"the root's type is {brief(schema['type'])}" if "type" in schema else "the root has no type"
        rule = "input-root-not-object" if is_input else "output-root-not-object"
        fact += ', where "object" is expected'
        if not is_input:
            fact += "; before 2026-07-28 both SDKs refuse the whole list, so wrap the value in an object"
        yield Fault(rule, fact)
    if not is_input and revision < STRUCTURED:
        return
    yield from _validity_faults(schema, revision)
    yield from lint_interop.root_faults(schema, is_input)
    # The documents that a reference may be relative to: the root, and each schema with an `$id`.
    documents: dict[JsonPath, Json] = {(): schema}
    has_mark = False
    for path, node in subschemas(schema):
        if isinstance(node, bool):
            yield from lint_interop.boolean_faults(path, node)
            continue
        has_mark = has_mark or MARK in node
        if "$id" in node and as_text(node["$id"]).partition("#")[0]:
            documents[path] = node
        if not lint_interop.KEYWORDS.isdisjoint(node):
            yield from lint_interop.keyword_faults(path, node, is_input)
        if is_input and "required" in node:
            yield from _default_faults(path, node)
        if isinstance(node.get("$ref"), str):
            scopes = [documents[path[:end]] for end in range(len(path) + 1) if path[:end] in documents]
            yield from _reference_faults(path, node["$ref"], scopes, is_input)
        if is_input and "array" in (as_list(node.get("type")) or [node.get("type")]) and "items" not in node:
            fact = "OpenAI's and Gemini's APIs and VS Code refuse an array without items"
            yield Fault("array-without-items", f"{fact}; add items with the elements' schema", path)
    if is_input and has_mark:
        yield from _mark_faults(schema)
    if is_input:
        yield from _input_faults(schema)


def _why_unusable(schema: JsonObject) -> str:
    from coco_tui.schema.engine import check_schema

    try:
        check_schema(schema)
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


def _default_faults(path: JsonPath, node: JsonObject) -> Iterator[Fault]:
    properties = as_object(node.get("properties"))
    required = (name for name in as_list(node["required"]) if isinstance(name, str))
    if names := [name for name in required if "default" in as_object(properties.get(name))]:
        fact = f"required, so the default never applies: {list_briefly(names)}; take it out of required"
        yield Fault("required-with-default", fact, (*path, "required"))


def _reference_faults(path: JsonPath, ref: str, scopes: list[Json], is_input: bool) -> Iterator[Fault]:
    for scope in scopes:
        try:
            lookup(scope, ref)
        except UnresolvedRef as error:
            fact = error.message
        else:
            return
    if ref.startswith("#"):
        yield Fault("ref-dangling", fact, path)
    else:
        effect = "no model API can read it" if is_input else "both SDKs refuse the tool"
        yield Fault("ref-remote", f"{fact}, so {effect}; copy its target into $defs", path)


def _input_faults(schema: JsonObject) -> Iterator[Fault]:
    if composed := [keyword for keyword in _COMPOSITION if keyword in schema]:
        fact = f"Anthropic's API refuses {' and '.join(composed)} at the root"
        yield Fault("root-composition", f"{fact}; merge the branches' properties, or nest them in one")
    properties = as_object(schema.get("properties"))
    if names := [name for name in properties if not _PORTABLE_PROPERTY.fullmatch(name)]:
        refused = list_briefly(names)
        fact = f"Anthropic's API takes only 1 to 64 letters, digits, _, - or . and so refuses {refused}"
        yield Fault("property-name-unportable", f"{fact}; rename it", ("properties",))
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


def _mark_faults(schema: JsonObject) -> Iterator[Fault]:
    try:
        marked = header_parameters(schema)
    except InvalidHeaderMark as error:
        yield Fault("header-mark-invalid", error.message)
        return
    for names in marked.values():
        path = tuple(step for name in names for step in ("properties", name))
        marked_schema = reduce(lambda parent, name: parent["properties"][name], names, schema)
        if isinstance(declared := marked_schema["type"], list):
            fact = (
                f"from 2026-07-28 the Python SDK, and over HTTP the TypeScript SDK, leave out a tool whose "
                f"{MARK} is on the type {brief(declared)}; "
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
