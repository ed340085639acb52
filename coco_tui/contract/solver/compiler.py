"""Translates one schema document into rules."""

import re
from collections.abc import Hashable, Iterator
from functools import cached_property
from itertools import combinations
from math import isfinite

from coco_tui.contract.solver.rules import ALWAYS, KINDS, NEVER, NUMBERS, Rule, RuleFactory, exact
from coco_tui.schema.refs import UnresolvedRef, lookup, subschemas
from coco_tui.schema.values import identity, type_of
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text

SIZES = {
    f"{end}{noun}": kind
    for noun, kind in (("Length", "string"), ("Items", "array"), ("Properties", "object"))
    for end in ("min", "max")
}
BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
FORMATS = ("format", "contentEncoding", "contentMediaType")
_NEWER_KEYWORDS = frozenset(
    {
        *("prefixItems", "minContains", "maxContains", "dependentRequired", "dependentSchemas"),
        *("unevaluatedItems", "unevaluatedProperties", "$dynamicRef", "$recursiveRef"),
    }
)
_OLDER_KEYWORDS = frozenset({"dependencies", "additionalItems"})
VALIDATING = frozenset(
    {
        *(*SIZES, *BOUNDS, *REFERENCES, *FORMATS, *_NEWER_KEYWORDS, *_OLDER_KEYWORDS),
        *("type", "enum", "const", "multipleOf", "pattern", "items", "contains", "uniqueItems"),
        *("required", "properties", "patternProperties", "additionalProperties", "propertyNames"),
        *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    }
)
_EVALUATING = {
    "unevaluatedItems": ("prefixItems", "items", "contains", "unevaluatedItems"),
    "unevaluatedProperties": (
        "properties",
        "patternProperties",
        "additionalProperties",
        "unevaluatedProperties",
    ),
}
_INTEGER_FORMAT = re.compile(r"(u?)int(8|16|32|64|128|)")
# These say how to show or store a value, and refuse none.
_ANNOTATION_FORMATS = ("password", "textarea", "path", "float", "double")
_MAX_CONDITIONS = 7

Admitted = dict[int, list[str]]


class _MalformedError(Exception):
    """A keyword's value is not of the type that the keyword takes."""


def _expect(value: Json, *types: str) -> Json:
    if type_of(value) not in types or (isinstance(value, float) and not isfinite(value)):
        raise _MalformedError
    return value


def kinds_of(declared: Json) -> list[str]:
    names = declared if isinstance(declared, list) else [declared]
    return [kind for kind in KINDS if kind in names or (kind == "integer" and "number" in names)]


class Compiler:
    """Compiles the subschemas of one document, each once.

    `admitted` gives, by a schema's `id`, names that pass although it allows no other properties.
    """

    def __init__(self, factory: RuleFactory, root: Json, admitted: Admitted | None = None) -> None:
        self.admitted = admitted or {}
        self.factory = factory
        self.root = root
        dialect = as_text(as_object(root).get("$schema"))
        self._ref_hides_siblings = "/draft-0" in dialect
        # Without `$schema` the older spellings count too: whoever wrote one meant it.
        ignored = (
            _NEWER_KEYWORDS
            if self._ref_hides_siblings
            else _OLDER_KEYWORDS
            if "2020-12" in dialect
            else frozenset()
        )
        self._validating = VALIDATING - ignored
        self._compiled: dict[int, Rule] = {}
        self._in_progress: dict[int, Rule | None] = {}

    def keywords(self, schema: JsonObject) -> list[str]:
        """Return those of a schema's keywords that validate in this dialect."""
        if self._ref_hides_siblings and "$ref" in schema:
            return ["$ref"]
        # Go writes an unset list or map as null.
        return [
            keyword
            for keyword, value in schema.items()
            if keyword in self._validating and (value is not None or keyword == "const")
        ]

    def rule(self, schema: Json) -> Rule:
        if not isinstance(schema, dict):
            return ALWAYS if schema is True else NEVER if schema is False else self._opaque(schema)
        key = id(schema)
        if key in self._compiled:
            return self._compiled[key]
        if key in self._in_progress:
            # Named by content, so that a recursive definition which did not change is one rule.
            cycle = self._in_progress[key] or self.factory.rule("ref", self._fingerprint(schema))
            self._in_progress[key] = cycle
            return cycle
        self._in_progress[key] = None
        rule = self.factory.all(*[self.keyword(schema, name) for name in sorted(self.keywords(schema))])
        if schema.get("nullable") is True:
            rule = self.factory.any(rule, self.factory.kind("null"))
        if reference := self._in_progress.pop(key):
            reference.target = rule
        self._compiled[key] = rule
        return rule

    def keyword(self, schema: JsonObject, name: str) -> Rule:
        try:
            return self._keyword(schema, name, schema[name])
        except _MalformedError:
            return self._opaque([name, schema[name]])

    def resolve(self, schema: JsonObject, keyword: str) -> Json:
        """Return the schema that a reference points at, or None where that is not certain."""
        ref = schema[keyword]
        if not isinstance(ref, str) or (ref.startswith("#") and id(schema) in self._rebased):
            return None
        try:
            return lookup(self.root, ref)
        except UnresolvedRef:
            return None

    @cached_property
    def _rebased(self) -> set[int]:
        """Return the ids of the schemas within an inner `$id`, where "#" no longer means the root."""
        return {
            id(inner)
            for path, schema in subschemas(self.root)
            if path and as_text(as_object(schema).get("$id")).partition("#")[0]
            for _, inner in subschemas(schema)
        }

    def _opaque(self, key: Json) -> Rule:
        return self.factory.rule("opaque", identity(key))

    def _fingerprint(self, schema: Json) -> Hashable:
        """Return a key that is equal only for schemas written alike, with all that they refer to."""
        reached, seen = [schema], {id(schema)}
        admitted: list[str] = []
        for each in reached:
            for _, node in subschemas(each):
                self.factory.spend()
                admitted += self.admitted.get(id(node), ())
                for keyword in (name for name in REFERENCES if name in as_object(node)):
                    target = self.resolve(node, keyword)
                    target = self.root if target is None else target
                    if id(target) not in seen:
                        seen.add(id(target))
                        reached.append(target)
        return self._validating, repr(reached), tuple(admitted)

    def _rules(self, schemas: Json) -> list[Rule]:
        return [self.rule(schema) for schema in _expect(schemas, "array")]

    def _keyword(self, schema: JsonObject, name: str, value: Json) -> Rule:
        factory = self.factory
        match name:
            case "type":
                if any(each not in KINDS for each in (value if isinstance(value, list) else [value])):
                    raise _MalformedError
                return factory.kind(*kinds_of(value))
            case "properties":
                members = sorted(_expect(value, "object").items())
                return factory.all(
                    *[factory.each("member", key, self.rule(subschema)) for key, subschema in members]
                )
            case "required":
                return factory.all(
                    *[factory.rule("has", _expect(key, "string")) for key in _expect(value, "array")]
                )
            case "enum":
                return factory.one_of_values(_expect(value, "array"))
            case "const":
                return factory.one_of_values([value])
            case "allOf":
                return factory.all(*self._rules(value))
            case "anyOf":
                return factory.any(*self._rules(value))
            case "oneOf":
                return factory.rule("one", *self._rules(value))
            case "not":
                return factory.negate(self.rule(value))
            case "if":
                return factory.all(*[self.keyword(schema, arm) for arm in ("then", "else") if arm in schema])
            case "then" | "else":
                return factory.any(factory.negate(self.condition(schema, name)), self.rule(value))
            case "$ref" | "$dynamicRef" | "$recursiveRef":
                target = self.resolve(schema, name)
                if target is None:
                    return self._opaque([value, self.root if id(schema) in self._rebased else None])
                return self.rule(target)
            case "multipleOf":
                if _expect(value, *NUMBERS) <= 0:
                    raise _MalformedError
                return factory.rule("multiple", exact(value))
            case "pattern":
                return factory.rule("pattern", _expect(value, "string"))
            case "unevaluatedItems" | "unevaluatedProperties":
                return self._unevaluated(schema, name)
        if name in BOUNDS:
            return self._bound(schema, name, value)
        if name in SIZES:
            size = int(_expect(value, "integer"))
            return (
                factory.at_most(SIZES[name], size)
                if "max" in name
                else factory.rule("size", SIZES[name], size)
            )
        if name in FORMATS:
            return self._format(_expect(value, "string"))
        if name.lower().endswith(("items", "contains")):
            return self._array_keyword(schema, name, value)
        return self._object_keyword(schema, name, value)

    def _format(self, name: str) -> Rule:
        factory = self.factory
        if sized := _INTEGER_FORMAT.fullmatch(name):
            count = 2 ** int(sized[2] or 64)
            least = 0 if sized[1] else -count // 2
            within = factory.rule("minimum", exact(least)), factory.rule("maximum", exact(least + count - 1))
            # A server checks the widths of all its integers or of none.
            return factory.any(factory.rule("format", NUMBERS, "unchecked width"), factory.all(*within))
        return ALWAYS if name in _ANNOTATION_FORMATS else factory.rule("format", ("string",), name)

    def condition(self, schema: JsonObject, arm: str) -> Rule:
        """Return the rule under which `then` or `else` applies."""
        if "if" not in schema:
            return NEVER
        test = self.rule(schema["if"])
        return test if arm == "then" else self.factory.negate(test)

    def _bound(self, schema: JsonObject, name: str, value: Json) -> Rule:
        factory = self.factory
        plain = name.removeprefix("exclusive").lower()
        if name != plain and isinstance(value, bool):
            # Draft-04 and OpenAPI 3.0 make exclusiveness a flag on the plain bound.
            if not value or plain not in schema:
                return ALWAYS
            value = schema[plain]
        bound = exact(_expect(value, *NUMBERS))
        if name == plain:
            return factory.rule(name, bound)
        opposite = factory.rule("maximum" if plain == "minimum" else "minimum", bound)
        return factory.negate(factory.all(factory.kind(*NUMBERS), opposite))

    def tuple_length(self, schema: JsonObject) -> int:
        if isinstance(schema.get("items"), list):
            return len(schema["items"])
        return len(as_list(schema.get("prefixItems"))) if "prefixItems" in self._validating else 0

    def _array_keyword(self, schema: JsonObject, name: str, value: Json) -> Rule:
        factory = self.factory
        if name == "uniqueItems":
            return factory.rule("unique") if _expect(value, "boolean") else ALWAYS
        if name == "prefixItems" or (name == "items" and isinstance(value, list)):
            return factory.all(
                *[factory.each("item", at, rule) for at, rule in enumerate(self._rules(value))]
            )
        if name == "items" or (name == "additionalItems" and isinstance(schema.get("items"), list)):
            return factory.each("items", self.tuple_length(schema), self.rule(value))
        if name == "additionalItems" or "contains" not in schema:
            return ALWAYS
        wanted = self.rule(schema["contains"])
        if name == "maxContains":
            too_many = factory.rule("count", 0, wanted, int(_expect(value, "integer")) + 1)
            return factory.only_for("array", factory.negate(too_many))
        least = schema.get("minContains", 1) if "minContains" in self._validating else 1
        return factory.rule("count", 0, wanted, int(least)) if _expect(least, "integer") > 0 else ALWAYS

    def named(self, schema: JsonObject) -> Rule:
        """Return a rule for the member names that `properties` and `patternProperties` cover."""
        patterns = [self.factory.rule("pattern", text) for text in as_object(schema.get("patternProperties"))]
        return self.factory.any(self.factory.one_of_values(as_object(schema.get("properties"))), *patterns)

    def _other_members(self, applied: list[JsonObject], rule: Rule) -> Rule:
        """Return a rule that holds where each member that none of these schemas names meets `rule`."""
        factory, named = self.factory, list(map(self.named, applied))
        if rule is NEVER and self.admitted:
            named += [factory.one_of_values(self.admitted.get(id(schema), ())) for schema in applied]
        return factory.each("members", factory.negate(factory.any(*named)), rule)

    def _object_keyword(self, schema: JsonObject, name: str, value: Json) -> Rule:
        factory = self.factory
        if name == "additionalProperties":
            return self._other_members([schema], self.rule(value))
        if name == "propertyNames":
            return factory.each("members", factory.negate(self.rule(value)), NEVER)
        parts = []
        for key, subschema in _expect(value, "object").items():
            if name == "patternProperties":
                parts.append(factory.each("members", factory.rule("pattern", key), self.rule(subschema)))
            else:
                needs = (
                    self._keyword(schema, "required", subschema)
                    if isinstance(subschema, list)
                    else self.rule(subschema)
                )
                parts.append(factory.any(factory.negate(factory.has_member(key)), needs))
        return factory.all(*parts)

    def _unevaluated(self, schema: JsonObject, name: str) -> Rule:
        """Compile `unevaluatedItems` or `unevaluatedProperties`.

        Evaluating more only helps, so the keyword holds if it does for some set of conditions that are met.
        """
        factory = self.factory
        sources: dict[Rule, list[JsonObject]] = {ALWAYS: []}
        for condition, source in self._evaluating(schema, ALWAYS):
            if not source.keys().isdisjoint(_EVALUATING[name]):
                sources.setdefault(condition, []).append(source)
        certain = sources.pop(ALWAYS)
        # The arms of one `oneOf` never hold together, so none need be combined with another.
        exclusive = set(self._rules(schema.get("oneOf", [])))
        if len(sources.keys() - exclusive) > _MAX_CONDITIONS:
            return factory.rule("opaque", name, self._fingerprint(schema))
        free = [condition for condition in sources if condition not in exclusive]
        choices = []
        for one_of_branch in [(), *[(condition,) for condition in sources if condition in exclusive]]:
            for size in range(len(free) + 1):
                for chosen in combinations(free, size):
                    met = (*one_of_branch, *chosen)
                    factory.spend(len(met))
                    applied = certain + [source for condition in met for source in sources[condition]]
                    choices.append(factory.all(*met, self._unevaluated_rest(schema, name, applied)))
        return factory.any(*choices)

    def _unevaluated_rest(self, schema: JsonObject, name: str, applied: list[JsonObject]) -> Rule:
        factory, rule = self.factory, self.rule(schema[name])
        if any(name in source and source is not schema for source in applied):
            return ALWAYS
        if name == "unevaluatedProperties":
            if any("additionalProperties" in source for source in applied):
                return ALWAYS
            return self._other_members(applied, rule)
        for source in applied:
            if "items" in source and (not isinstance(source["items"], list) or "additionalItems" in source):
                return ALWAYS
        contained = [self.rule(source["contains"]) for source in applied if "contains" in source]
        return factory.each("items", max(map(self.tuple_length, applied)), factory.any(rule, *contained))

    def in_place(self, schema: JsonObject) -> list[JsonObject]:
        """Return the schema, and each one within it that may apply to the same value."""
        reached, seen = [schema], {id(schema)}
        for each in reached:
            self.factory.spend()
            for part, _ in self._applied(each):
                if id(part) not in seen:
                    seen.add(id(part))
                    reached.append(part)
        return reached

    def _evaluating(self, schema: JsonObject, condition: Rule) -> Iterator[tuple[Rule, JsonObject]]:
        """Yield the schemas of `in_place`, each with the condition under which it applies."""
        self.factory.spend(10)
        yield condition, schema
        for part, needs in self._applied(schema):
            yield from self._evaluating(part, self.factory.all(condition, needs))

    def _applied(self, schema: JsonObject) -> list[tuple[JsonObject, Rule]]:
        inner: list[tuple[Json, Rule]] = [(part, ALWAYS) for part in as_list(schema.get("allOf"))]
        inner += [(self.resolve(schema, keyword), ALWAYS) for keyword in REFERENCES if keyword in schema]
        inner += [(arm, self.rule(arm)) for key in ("anyOf", "oneOf") for arm in as_list(schema.get(key))]
        for keyword in sorted(self._validating & {"dependentSchemas", "dependencies"}):
            inner += [
                (subschema, self.factory.has_member(key))
                for key, subschema in as_object(schema.get(keyword)).items()
            ]
        for keyword, arm in (("if", "then"), ("then", "then"), ("else", "else")):
            inner.append((schema.get(keyword), self.condition(schema, arm)))
        return [(part, needs) for part, needs in inner if isinstance(part, dict)]
