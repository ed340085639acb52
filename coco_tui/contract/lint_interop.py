"""Finds the legal forms of a schema that a client or a model provider refuses.

Each fact names who refuses, and ends with the rewrite that works. `docs/rules.md` has the evidence.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from coco_tui.rules.findings import Fault
from coco_tui.schema.patterns import read
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object, as_text
from coco_tui.util.lazy_pattern import lazy_pattern

# A subschema with none of these keywords has nothing to refuse.
KEYWORDS = frozenset({"pattern", "patternProperties", "enum", "items", "nullable"})
# Where a boolean is the everyday spelling.
_BOOLEAN_KEYWORDS = ("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems")
# Every escape and class is taken whole, so that its characters are not mistaken for syntax.
_ESCAPE = r"(?P<property>\\[pP]\{[^}]*\})|(?P<code>\\u\{\w+\}|\\c[A-Za-z])|(?P<name>\\k<[^>]*>)|\\."
_IN_CLASS = lazy_pattern(_ESCAPE, re.DOTALL)
_PIECE = lazy_pattern(
    rf"{_ESCAPE}|(?P<empty>\[\^?\])|(?P<set>\[(?:\\.|[^\]\\])*\])|(?P<look>\(\?<?[=!])|(?P<group>\(\?<[^>]*>)",
    re.DOTALL,
)
# The pieces of ECMA-262 that Python's `re` cannot read, with their rewrites.
_NOT_PYTHON = {
    "property": "list the characters or their ranges, or check the value in the server",
    "code": "write the character itself",
    "name": "refer to the group by its number",
    "group": "leave out the group's name",
    "empty": r"write [\s\S] for any character",
}


def root_faults(schema: JsonObject, is_input: bool) -> Iterator[Fault]:
    if is_input and schema.get("type") == "object" and "properties" not in schema:
        fact = 'OpenAI\'s API refuses an input schema without properties; add "properties": {}'
        yield Fault("properties-missing", fact)
    dialect = as_text(schema.get("$schema"))
    if not is_input and dialect and "/draft/2020-12/" not in dialect:
        who = "Claude Code and Claude Desktop"
        if re.search("draft-0[34]", dialect):
            who = "Claude Code, Claude Desktop and the TypeScript SDK 2"
        fact = f"{who} refuse to call a tool whose output schema is not 2020-12; write it in 2020-12"
        yield Fault("output-dialect-unportable", f"{fact} and leave out $schema", ("$schema",))


def boolean_faults(path: JsonPath, node: bool) -> Iterator[Fault]:
    rewrite = "write a schema with a type, or {} for any value" if node else "leave it out"
    if len(path) == 2 and path[0] == "properties":
        fact = f"the TypeScript SDK 1 refuses the whole list for a property that is {brief(node)}"
        yield Fault("boolean-property", f"{fact}; {rewrite}", path)
    elif path[-2:-1] == ("properties",) or (
        path[-1] not in _BOOLEAN_KEYWORDS and (path[-1], node) != ("items", False)
    ):
        fact = f"the schema is {brief(node)}, where Gemini's API takes only an object"
        yield Fault("boolean-subschema", f"{fact}; {rewrite}", path)


def keyword_faults(path: JsonPath, node: JsonObject, is_input: bool) -> Iterator[Fault]:
    """Yield the faults of one subschema's `KEYWORDS`. A model provider is sent only the input schema."""
    if isinstance(node.get("pattern"), str):
        yield from _pattern_faults((*path, "pattern"), node["pattern"], is_input)
    for pattern in as_object(node.get("patternProperties")):
        yield from _pattern_faults((*path, "patternProperties"), pattern, is_input)
    if is_input:
        yield from _enum_faults((*path, "enum"), as_list(node.get("enum")))
        if isinstance(node.get("items"), list):
            fact = "Gemini's and Anthropic's APIs refuse a list of schemas as items"
            rewrite = "give one schema with minItems and maxItems, or use an object"
            yield Fault("tuple-items", f"{fact}; {rewrite}", (*path, "items"))
        return
    if node.get("items") is False and node.get("prefixItems"):
        fact = "the TypeScript SDK 1 ignores prefixItems, so with items false it refuses every element"
        yield Fault("tuple-items", f"{fact}; use maxItems in place of items", (*path, "items"))
    if "nullable" in node and "type" not in node:
        fact = "the TypeScript SDK refuses an output schema that has nullable without a type"
        yield Fault("nullable-without-type", f'{fact}; use anyOf with {{"type": "null"}}', path)


def _enum_faults(path: JsonPath, members: list[Json]) -> Iterator[Fault]:
    if "" in members:
        fact = 'Gemini\'s API refuses "" in an enum; remove it, and let the property be left out instead'
        yield Fault("enum-empty-string", fact, path)
    if others := [member for member in members if not isinstance(member, str)]:
        rewrite = "use strings, or drop the enum for minimum and maximum or a description"
        if others == [None]:
            rewrite = "remove it, and let the property be left out instead"
        fact = f"Gemini's API takes only strings in an enum, and so refuses {brief(others[0])}; {rewrite}"
        yield Fault("enum-not-strings", fact, path)


def _pattern_faults(path: JsonPath, text: str, is_input: bool) -> Iterator[Fault]:
    pattern = read(text)
    foreign = pattern.tree.foreign if pattern.tree else ""
    if pattern.is_malformed or foreign:
        who = "JavaScript validators such as Ajv refuse" if is_input else "the TypeScript SDK refuses"
        reason = f"rewrite {brief(foreign)} as JavaScript spells it" if foreign else pattern.problem
        fact = f"{who} {brief(text, 60)}, which is not ECMA-262 with the u flag; {reason}"
        yield Fault("pattern-not-ecma", fact, path)
    if not pattern.tree:
        return
    pieces = _pieces(text)
    if is_input and "look" in pieces:
        fact = f"OpenAI's API refuses the lookaround in {brief(text, 60)}"
        rewrite = "match without it, or drop the pattern and check the value in the server"
        yield Fault("pattern-lookaround", f"{fact}; {rewrite}", path)
    if kind := next((kind for kind in pieces if kind in _NOT_PYTHON), None):
        who = "OpenAI's API refuses" if is_input else "the Python SDK fails every call for"
        fact = f"{who} a pattern with {brief(pieces[kind], 30)}; {_NOT_PYTHON[kind]}"
        yield Fault("pattern-unportable", fact, path)


@lru_cache(1024)
def _pieces(text: str) -> dict[str | None, str]:
    """Return the first piece of each kind in a valid pattern."""
    pieces: dict[str | None, str] = {}
    for outer in _PIECE.finditer(text):
        for piece in _IN_CLASS.finditer(outer[0]) if outer.lastgroup == "set" else [outer]:
            pieces.setdefault(piece.lastgroup, piece[0])
    return pieces
