"""Runs jsonschema with limits on work and depth. It is slow to import, so `validation` loads it late."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache, reduce
from operator import getitem
from typing import Any

import jsonschema
from jsonschema.exceptions import UndefinedTypeCheck
from referencing import Registry
from referencing.exceptions import Unresolvable

from coco_tui.schema.error_messages import explain
from coco_tui.schema.errors import InvalidSchema, UnusableSchema, Violation
from coco_tui.schema.keywords import REPLACEMENTS, Errors, Keyword, explaining
from coco_tui.schema.refs import subschemas
from coco_tui.schema.values import brief, identity, type_of
from coco_tui.schema.work_budget import WorkBudget, budget
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object, dumps, format_path, loads
from coco_tui.util.text import clip

_MAX_DEPTH = 150
_MAX_SUBSCHEMAS = 20_000

_MAX_USAGES = 50_000
# The keywords whose text a metaschema reads.
_READ_WHOLE = ("type", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor")
# The keywords that make a validator look beyond the root, whatever the value.
_LEADING_ON = ("$id", "id", "$ref", "$dynamicRef", "$recursiveRef", "allOf", "anyOf", "oneOf", "not", "if")
_valid_usages: set[Hashable] = set()

_DIALECTS = {
    "json-schema.org/schema": jsonschema.Draft202012Validator,
    "json-schema.org/draft/2020-12/schema": jsonschema.Draft202012Validator,
    "json-schema.org/draft/2019-09/schema": jsonschema.Draft201909Validator,
    "json-schema.org/draft-07/schema": jsonschema.Draft7Validator,
    "json-schema.org/draft-06/schema": jsonschema.Draft6Validator,
    "json-schema.org/draft-04/schema": jsonschema.Draft4Validator,
}
_SCHEMA_FAULTS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    re.error,
    UndefinedTypeCheck,
)
_TOO_DEEP = "the schema refers to itself without end, or nests too deep to check"


class ValidationEngine:
    """Checks a schema against its metaschema once, then validates values against it."""

    def __init__(self, schema: Json, reads_nullable: bool) -> None:
        dialect = _dialect(schema)
        with _as_schema_errors():
            _check(dialect, schema)
            prepared = _prepare(schema)
            # The default registry would fetch remote references; an empty one cannot.
            self._validator = _bounded(dialect, reads_nullable)(prepared, registry=Registry())

    def accepts(self, value: Json) -> bool:
        budget.set(WorkBudget(value))
        explaining.set(False)
        with _as_schema_errors():
            return next(self._validator.iter_errors(value), None) is None

    def violations(self, value: Json, limit: int) -> list[Violation]:
        found: dict[Violation, None] = {}
        budget.set(WorkBudget(value))
        explaining.set(True)
        with _as_schema_errors():
            for error in self._validator.iter_errors(value):
                found.update(dict.fromkeys(explain(error)))
                if len(found) >= limit:
                    break
        return list(found)[:limit]


def check_schema(schema: JsonObject) -> None:
    """Raise UnusableSchema if the schema can validate no value. Most need no validator to be built."""
    if schema.keys().isdisjoint(_LEADING_ON):
        with _as_schema_errors():
            _check(_dialect(schema), schema)
    else:
        ValidationEngine(schema, reads_nullable=False).accepts(None)


def _dialect(schema: Json) -> Any:
    declared = as_object(schema).get("$schema")
    if not isinstance(declared, str):
        return jsonschema.Draft202012Validator
    dialect = _DIALECTS.get(declared.partition("://")[2].rstrip("#"))
    if dialect is None:
        raise UnusableSchema(f"the schema's dialect {brief(declared, 100)} is not supported")
    return dialect


def _check(dialect: Any, schema: Json) -> None:
    """Check a schema against its metaschema.

    That is slow, so a schema with no new keyword usage is skipped.
    """
    usages = set(_usages(dialect, schema))
    # Draft-04 alone judges some keywords by their neighbours.
    if usages and usages <= _valid_usages and dialect is not jsonschema.Draft4Validator:
        return
    try:
        dialect.check_schema(schema, format_checker=None)
    except jsonschema.SchemaError as error:
        path, message = explain(error)[0]
        raise InvalidSchema(f"the schema is invalid at {clip(format_path(path), 100)}: {message}") from None
    if len(_valid_usages) < _MAX_USAGES:
        _valid_usages.update(usages)


def _usages(dialect: Any, schema: Json) -> Iterator[tuple[Hashable, ...]]:
    """Yield each keyword with the keywords that lead to it and all that a metaschema checks in its value."""
    ways: dict[JsonPath, tuple[str | int, ...]] = {}
    for path, node in subschemas(schema):
        if len(ways) == _MAX_SUBSCHEMAS:
            raise UnusableSchema(f"the schema has more than {_MAX_SUBSCHEMAS:,} subschemas")
        # The keyword is the last step, or the one before a name or an index.
        holder = path[:-1] if path[:-1] in ways else path[:-2]
        way = ways[path] = (*ways[holder], path[len(holder)]) if path else ()
        for keyword, value in as_object(node).items():
            if keyword in _READ_WHOLE:
                yield dialect, way, keyword, value if isinstance(value, str) else (identity(value),)
            else:
                yield dialect, way, keyword, "string" if isinstance(value, str) else _value_signature(value)


def _value_signature(value: Json, *, is_inner: bool = False) -> Hashable:
    if isinstance(value, str):
        return "string"
    if isinstance(value, dict):
        return (
            "object"
            if is_inner
            else frozenset([_value_signature(each, is_inner=True) for each in value.values()])
        )
    if isinstance(value, list):
        forms = frozenset([_value_signature(each, is_inner=True) for each in value])
        return forms, len(set(map(identity, value))) == len(value)
    return type_of(value), value is not None and (value > 0) - (value < 0)


def _prepare(schema: Json) -> Json:
    """Return a copy of the schema without the things that jsonschema mishandles."""
    prepared = loads(dumps(schema))
    schemas = set()
    for path, node in subschemas(prepared):
        if isinstance(node, dict):
            schemas.add(id(node))
            # These take the other keywords as met, and the second follows references without taking steps.
            for keyword in ("unevaluatedProperties", "unevaluatedItems"):
                if keyword in node:
                    node[keyword] = node.pop(keyword)
        elif node is False and len(path) > 1:
            holder = reduce(getitem, path[:-1], prepared)
            if id(holder) not in schemas:
                # The error of a plain `false` comes without its path.
                holder[path[-1]] = {"not": {}}
    return prepared


@contextmanager
def _as_schema_errors() -> Iterator[None]:
    try:
        yield
    except Unresolvable as error:
        target = getattr(error, "anchor", error.ref)
        raise UnusableSchema(
            f"a $ref to {brief(target, 100)} finds nothing in the schema, and remote ones are not fetched"
        ) from None
    except RecursionError:
        raise UnusableSchema(_TOO_DEEP) from None
    except _SCHEMA_FAULTS as error:
        # A reference can lead to any part of the document, which no metaschema has checked.
        raise UnusableSchema(f"the schema cannot be applied: {clip(str(error), 100)}") from None


@cache
def _bounded(dialect: Any, reads_nullable: bool) -> Any:
    keywords = {
        name: _with_budget(REPLACEMENTS.get(name, stock), reads_nullable)
        for name, stock in dialect.VALIDATORS.items()
    }
    bounded = jsonschema.validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]
    stock_evolve = bounded.evolve

    def evolve(validator: Any, *, schema: Json, **changes: Any) -> Any:
        # On meeting `$schema`, jsonschema would switch to its own, unbounded validator.
        if isinstance(schema, dict) and "$schema" in schema:
            schema = {keyword: setting for keyword, setting in schema.items() if keyword != "$schema"}
        return stock_evolve(validator, schema=schema, **changes)

    bounded.evolve = evolve
    return bounded


def _with_budget(keyword: Keyword, reads_nullable: bool) -> Keyword:
    def apply(validator: Any, setting: Json, value: Json, schema: JsonObject) -> Errors:
        if value is None and reads_nullable and schema.get("nullable") is True:
            return
        work = budget.get()
        work.spend()
        if work.depth >= _MAX_DEPTH:
            raise UnusableSchema(_TOO_DEEP)
        # A keyword that is paused on an error is off the stack, so it adds no depth.
        work.depth += 1
        for error in keyword(validator, setting, value, schema) or ():
            work.depth -= 1
            yield error
            work.depth += 1
        work.depth -= 1

    return apply
