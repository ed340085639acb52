"""Pairs the parts of an old and a new schema that describe the same part of a value."""

from collections.abc import Callable
from dataclasses import dataclass, field

from coco_tui.contract.solver.merged_schema import MergedSchema
from coco_tui.contract.solver.rules import NEVER, Rule
from coco_tui.util.jsonvalue import JsonPath

# Turns a rule for an inner value into the rule "the outer value holds such a one".
Step = Callable[[Rule], Rule]


@dataclass(eq=False)
class SchemaPair:
    """The old and the new schema for one part of the value, and the first path that leads there."""

    before: MergedSchema
    after: MergedSchema
    path: JsonPath = ()
    parent: "SchemaPair | None" = None
    step: Step | None = None
    # The properties that the schemas around a branch or condition declare for the same value.
    around_before: frozenset[str] = frozenset()
    around_after: frozenset[str] = frozenset()
    # Whether this is a member or an item, rather than the arguments or the result as a whole.
    is_nested: bool = False
    newly_declared: list[str] = field(default_factory=list)
    # Every pair that leads here, with the path from it, which is empty from a union to its branch.
    outer: "list[tuple[SchemaPair, JsonPath]]" = field(default_factory=list)
    inner: "list[tuple[Step, SchemaPair]]" = field(default_factory=list)
    # Each old branch, and its pair if it has a counterpart.
    branches: "list[tuple[Rule, SchemaPair | None]]" = field(default_factory=list)


def can_still_be_sent(pair: SchemaPair, name: str) -> bool:
    """Return whether the new schema still accepts a property that it no longer declares here.

    A free-form object here does, as does another branch of a union around it that takes the whole old one.
    """
    if pair.is_nested and _is_free_form(pair.after) and not pair.around_after:
        return True
    return _is_covered(pair, ("properties", name), frozenset())


def _is_covered(pair: SchemaPair, property_path: JsonPath, passed: frozenset[SchemaPair]) -> bool:
    """Return whether another union branch declares the property, at each use of a shared definition."""
    pair.after.compiler.factory.spend()
    if pair in passed:
        return True
    return pair.parent is not None and all(
        (not path and _has_replacement(outer, pair, property_path))
        or _is_covered(outer, (*path, *property_path), passed | {pair})
        for outer, path in pair.outer
    )


def _has_replacement(union: SchemaPair, branch: SchemaPair, property_path: JsonPath) -> bool:
    factory = union.after.compiler.factory
    old = factory.narrow(branch.before.rule, "object")
    shared = union.around_after.union(union.after.named_schemas("properties"))
    needed = branch.before.named_schemas("properties").keys() - shared
    may_be_free_form = union.is_nested and not shared and property_path[0] == "properties"
    return any(
        (may_be_free_form and _is_free_form(each))
        or (needed <= each.declared and _declares(each, property_path))
        for each in union.after.alternatives(alone=True, flat=True).values()
        if not factory.are_disjoint(old, factory.narrow(each.rule, "object"))
    )


def _declares(schema: MergedSchema, property_path: JsonPath) -> bool:
    """Return whether the keywords and names of the path lead to a schema."""
    if not property_path:
        return schema.rule is not NEVER
    schema.compiler.factory.spend()
    for each in schema.alternatives(flat=True).values():
        is_member = property_path[0] == "properties"
        subschemas = (
            each.named_schemas("properties").get(str(property_path[1]))
            if is_member
            else each.values(str(property_path[0]))
        )
        if subschemas and _declares(
            MergedSchema(each.compiler, subschemas), property_path[2 if is_member else 1 :]
        ):
            return True
    return False


def _is_free_form(schema: MergedSchema) -> bool:
    """Return whether an object takes any names. An empty `properties` alone means a model without fields."""
    if schema.declared or "object" not in schema.types or schema.union:
        return False
    others = schema.values("additionalProperties") + schema.values("unevaluatedProperties")
    if others:
        return all(schema.compiler.rule(each) is not NEVER for each in others)
    return "properties" not in schema.parts_with and schema.rule is not NEVER
