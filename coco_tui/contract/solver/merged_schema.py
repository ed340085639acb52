"""Presents a schema as a person reads it: references followed, `allOf` merged and "or null" set aside."""

from functools import cached_property

from coco_tui.contract.solver.compiler import REFERENCES, VALIDATING, Compiler, kinds_of
from coco_tui.contract.solver.rules import KINDS, Rule
from coco_tui.contract.values import ABSENT, same
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object

_UNIONS = ("anyOf", "oneOf")
_STRUCTURAL = ("$defs", "definitions", "nullable")


class MergedSchema:
    """Several schemas that apply to one value. With `base`, they are a branch of its union."""

    def __init__(self, compiler: Compiler, schemas: list[Json], base: "MergedSchema | None" = None) -> None:
        self.compiler = compiler
        self.schemas = schemas
        self.rule: Rule = compiler.factory.all(*map(compiler.rule, schemas), *([base.rule] if base else []))
        self.nullable = False
        self.parts: dict[int, JsonObject] = {}
        # By keyword, the parts that have it.
        self.parts_with: dict[str, list[JsonObject]] = {}
        self.union = ""
        self.branches: list[Json] = []
        if base:
            self.nullable = base.nullable
            self.parts = dict(base.parts)
            self.parts_with = {keyword: list(parts_with) for keyword, parts_with in base.parts_with.items()}
        for schema in schemas:
            self._merge(schema)

    def _merge(self, schema: Json) -> None:
        if not isinstance(schema, dict) or id(schema) in self.parts:
            return
        self.parts[id(schema)] = schema
        self.nullable |= schema.get("nullable") is True
        validating = self.compiler.keywords(schema)
        inner = []
        for keyword, value in schema.items():
            if keyword in _STRUCTURAL or (keyword in VALIDATING and keyword not in validating):
                continue
            if keyword == "allOf" and isinstance(value, list):
                inner += value
            elif keyword in REFERENCES and (target := self.compiler.resolve(schema, keyword)) is not None:
                inner.append(target)
            elif keyword in _UNIONS and len(real := list(filter(self._is_not_null, as_list(value)))) == 1:
                self.nullable |= len(value) > 1
                inner += real
            elif keyword in _UNIONS and as_list(value) and not self.union:
                self.union, self.branches = keyword, value
            else:
                self.parts_with.setdefault(keyword, []).append(schema)
        for part in inner:
            self._merge(part)

    def _is_not_null(self, branch: Json) -> bool:
        return self.compiler.factory.kinds(self.compiler.rule(branch)) != ["null"]

    @property
    def key(self) -> tuple[int, ...]:
        """Return a key that is equal for two references to one definition."""
        own = [key for key, part in self.parts.items() if part.keys() != {"$ref"}]
        return len(self.branches), *(own or [id(self.rule)])

    def alternatives(self, alone: bool = False, *, flat: bool = False) -> "dict[JsonPath, MergedSchema]":
        """Return the branches of the union by their paths, or else the schema itself.

        Unless `alone`, each is joined with the rest of the schema. With `flat`, inner unions are opened too.
        """
        found: dict[JsonPath, MergedSchema] = {}
        pending: list[tuple[JsonPath, MergedSchema]] = [((), self)]
        opened = set()
        for path, merged in pending:
            self.compiler.factory.spend()
            if not merged.union or (path and not flat) or id(merged.branches) in opened:
                found[path] = merged
                continue
            opened.add(id(merged.branches))
            is_bare = (not merged.parts_with and not merged.nullable) if path else alone
            pending += [
                (
                    (*path, merged.union, index),
                    MergedSchema(self.compiler, [branch], None if is_bare else merged),
                )
                for index, branch in enumerate(merged.branches)
            ]
        return found

    def values(self, keyword: str) -> list[Json]:
        return [part[keyword] for part in self.parts_with.get(keyword, ())]

    def shown(self, keyword: str) -> Json:
        return one_or_all(self.values(keyword))

    def keyword_rule(self, keyword: str) -> Rule:
        parts_with = self.parts_with.get(keyword, ())
        return self.compiler.factory.all(*[self.compiler.keyword(part, keyword) for part in parts_with])

    @cached_property
    def types(self) -> list[str]:
        declared = [kinds_of(value) for value in self.values("type")]
        return [
            kind
            for kind in KINDS
            if (kind == "null" and self.nullable) or all(kind in each for each in declared)
        ]

    @cached_property
    def required(self) -> list[str]:
        return [name for names in self.values("required") for name in as_list(names) if isinstance(name, str)]

    def named_schemas(self, keyword: str) -> dict[str, list[Json]]:
        merged: dict[str, list[Json]] = {}
        for members in self.values(keyword):
            for name, schema in as_object(members).items():
                merged.setdefault(name, []).append(schema)
        return merged

    @cached_property
    def declared(self) -> set[str]:
        """Return the properties named here, or in a branch or condition for the same value."""
        applied = [each for part in self.parts.values() for each in self.compiler.in_place(part)]
        return {name for schema in applied for name in as_object(schema.get("properties"))}

    def general_rule(self, name: str) -> Rule:
        """Return what a member of this name must meet, where `properties` does not name it."""
        factory, rules = self.compiler.factory, []
        for part in self.parts.values():
            patterns = as_object(part.get("patternProperties"))
            matching = [
                subschema
                for text, subschema in patterns.items()
                if factory.holds(factory.rule("pattern", text), name)
            ]
            rules += matching or [part.get("additionalProperties", part.get("unevaluatedProperties", True))]
        return factory.all(*map(self.compiler.rule, rules))


def one_or_all(values: list[Json]) -> Json:
    """Return the one value that all of these equal, or else the list, or `ABSENT` for none."""
    if not values:
        return ABSENT
    return values[0] if all(same(values[0], value) for value in values[1:]) else values
