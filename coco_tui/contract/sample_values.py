"""Makes a value that fits a schema, with as many of its properties filled in as the schema allows."""

from collections.abc import Iterator
from contextlib import suppress

from coco_tui.contract.solver.atoms import NoValue
from coco_tui.contract.solver.compiler import Compiler, kinds_of
from coco_tui.contract.solver.rules import RuleFactory, UndecidedError
from coco_tui.contract.solver.search import Solver
from coco_tui.contract.values import ABSENT
from coco_tui.schema.errors import UnusableSchema
from coco_tui.schema.validation import Validator
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object

# Past this many subschemas, the rest of the value holds only what is required.
_MOST_FILLED = 500


def sample_value(schema: Json) -> Json:
    """Return a value that the schema accepts, or ABSENT if none was found."""
    validator = Validator(schema, for_results=True)
    for is_filled in (True, False):
        with suppress(UndecidedError, RecursionError):
            value = Sampler(schema).sample(schema, is_filled=is_filled)
            try:
                if value is not ABSENT and validator.accepts(value):
                    return value
            except UnusableSchema:
                return value
    return ABSENT


class Sampler:
    """Tries the values that a schema suggests, and asks the solver where none of them fits."""

    def __init__(self, root: Json) -> None:
        self._factory = RuleFactory()
        self._compiler, self._solver = Compiler(self._factory, root), Solver(self._factory)
        self._budget, self._steps = 0, self._factory.steps
        # The compiler knows a schema by its `id`, so each must stay alive.
        self._sampled: list[Json] = []

    def sample(self, schema: Json, name: str = "value", *, is_filled: bool = True) -> Json:
        """Return a value for a part of the root, or ABSENT. Unless filled, it holds only what it must."""
        self._sampled.append(schema)
        self._solver.renew_steps()
        self._factory.steps = self._steps
        self._budget = _MOST_FILLED if is_filled else 0
        return self._value(schema, name, ())

    def resolve(self, schema: JsonObject) -> Json:
        """Return what the schema's `$ref` points at, or None."""
        return self._compiler.resolve(schema, "$ref") if "$ref" in schema else None

    def _value(self, schema: Json, name: str, parents: tuple[int, ...]) -> Json:
        factory, rule = self._factory, self._compiler.rule(schema)
        self._budget -= 1
        if self._budget >= 0 and isinstance(schema, dict) and id(schema) not in parents:
            for candidate in self._candidates(schema, name, (*parents, id(schema))):
                with suppress(UndecidedError):
                    if candidate is not ABSENT and factory.holds(rule, candidate):
                        return candidate
        for rules in ([rule, factory.negate(factory.kind("null"))], [rule]):
            if not isinstance(found := self._solver.decide(*rules), NoValue):
                return found
        return ABSENT

    def _candidates(self, schema: JsonObject, name: str, parents: tuple[int, ...]) -> Iterator[Json]:
        suggested = [*as_list(schema.get("examples")), schema.get("default"), *as_list(schema.get("enum"))]
        yield from (each for each in suggested if each not in (None, "", [], {}))
        if (target := self.resolve(schema)) is not None:
            yield self._value(target, name, parents)
        branches = [each for word in ("anyOf", "oneOf", "allOf") for each in as_list(schema.get(word))]
        kinds = kinds_of(schema.get("type", "object" if "properties" in schema else None))
        if "object" in kinds:
            yield from self._objects(schema, branches, parents)
        if "array" in kinds and "items" in schema:
            item = self._value(schema["items"], name, parents)
            yield ABSENT if item is ABSENT else [item]
        # The rules take any string for a format, so only the solver has one that a client would accept.
        if "string" in kinds and "format" not in schema and not branches:
            yield name
        if "integer" in kinds:
            yield 1
        yield from (each for branch in branches if (each := self._value(branch, name, parents)) is not None)

    def _objects(self, schema: JsonObject, branches: list[Json], parents: tuple[int, ...]) -> Iterator[Json]:
        properties = as_object(schema.get("properties"))
        members = {name: self._value(member, name, parents) for name, member in properties.items()}
        members = {name: value for name, value in members.items() if value is not ABSENT}
        yield from (as_object(self._value(branch, "value", parents)) | members for branch in branches)
        yield members
