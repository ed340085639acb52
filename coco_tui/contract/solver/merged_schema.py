"""A schema as a reader sees it: references followed, `allOf` merged and "or null" set aside."""

from functools import cached_property

from coco_tui.contract.solver.compiler import REFERENCES, VALIDATING, Compiler, kinds_of
from coco_tui.contract.solver.logic import KINDS, Rule
from coco_tui.contract.values import ABSENT, same
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object

_UNIONS = ("anyOf", "oneOf")
_STRUCTURAL = ("$defs", "definitions", "nullable")


class MergedSchema:
    """All of `schemas` at once. With `base`, they are a branch of its union, joined with the rest of it."""

    def __init__(self, compiler: Compiler, schemas: list[Json], base: "MergedSchema | None" = None) -> None:
        self.compiler = compiler
        self.schemas = schemas
        self.rule: Rule = compiler.logic.all(*map(compiler.rule, schemas), *([base.rule] if base else []))
        self.nullable = False
        self.parts: dict[int, JsonObject] = {}
        # By keyword, the parts that have it.
        self.holders: dict[str, list[JsonObject]] = {}
        self.union = ""
        self.branches: list[Json] = []
        if base:
            self.nullable = base.nullable
            self.parts = dict(base.parts)
            self.holders = {keyword: list(holders) for keyword, holders in base.holders.items()}
        for schema in schemas:
            self._absorb(schema)

    def _absorb(self, schema: Json) -> None:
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
                self.holders.setdefault(keyword, []).append(schema)
        for part in inner:
            self._absorb(part)

    def _is_not_null(self, branch: Json) -> bool:
        return self.compiler.logic.kinds(self.compiler.rule(branch)) != ["null"]

    @property
    def key(self) -> tuple[int, ...]:
        """Equal for two ways to one definition."""
        own = [key for key, part in self.parts.items() if part.keys() != {"$ref"}]
        return len(self.branches), *(own or [id(self.rule)])

    def alternatives(self, alone: bool = False, *, flat: bool = False) -> "dict[JsonPath, MergedSchema]":
        """The branches of the union by their paths, or else the outline itself.

        Unless `alone`, each is joined with the rest of the schema. With `flat`, inner unions are opened too.
        """
        found: dict[JsonPath, MergedSchema] = {}
        pending: list[tuple[JsonPath, MergedSchema]] = [((), self)]
        opened = set()
        for path, outline in pending:
            self.compiler.logic.spend()
            if not outline.union or (path and not flat) or id(outline.branches) in opened:
                found[path] = outline
                continue
            opened.add(id(outline.branches))
            is_bare = (not outline.holders and not outline.nullable) if path else alone
            pending += [
                (
                    (*path, outline.union, index),
                    MergedSchema(self.compiler, [branch], None if is_bare else outline),
                )
                for index, branch in enumerate(outline.branches)
            ]
        return found

    def values(self, keyword: str) -> list[Json]:
        return [holder[keyword] for holder in self.holders.get(keyword, ())]

    def shown(self, keyword: str) -> Json:
        return one_or_all(self.values(keyword))

    def keyword_rule(self, keyword: str) -> Rule:
        holders = self.holders.get(keyword, ())
        return self.compiler.logic.all(*[self.compiler.keyword(holder, keyword) for holder in holders])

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
        """The properties named here, or in any branch or condition that applies to the same value."""
        applied = [each for part in self.parts.values() for each in self.compiler.in_place(part)]
        return {name for schema in applied for name in as_object(schema.get("properties"))}

    def general_rule(self, name: str) -> Rule:
        """What a member of this name must meet, where `properties` does not name it."""
        logic, rules = self.compiler.logic, []
        for part in self.parts.values():
            patterns = as_object(part.get("patternProperties"))
            matching = [
                held for text, held in patterns.items() if logic.holds(logic.rule("pattern", text), name)
            ]
            rules += matching or [part.get("additionalProperties", part.get("unevaluatedProperties", True))]
        return logic.all(*map(self.compiler.rule, rules))


def one_or_all(values: list[Json]) -> Json:
    if not values:
        return ABSENT
    return values[0] if all(same(values[0], value) for value in values[1:]) else values
