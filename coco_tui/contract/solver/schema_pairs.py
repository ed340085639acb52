"""The places at which an old and a new schema speak of the same part of a value."""

from collections.abc import Callable
from dataclasses import dataclass, field

from coco_tui.contract.solver.logic import NEVER, Rule
from coco_tui.contract.solver.merged_schema import MergedSchema
from coco_tui.util.jsonvalue import JsonPath

# Turns a rule for an inner value into the rule "the outer value holds such a one".
Step = Callable[[Rule], Rule]


@dataclass(eq=False)
class SchemaPair:
    """The old and the new schema for one part of the value, and the first way that leads there."""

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
    # Every place that leads here, with the path from it, which is empty from a union to its branch.
    outer: "list[tuple[SchemaPair, JsonPath]]" = field(default_factory=list)
    inner: "list[tuple[Step, SchemaPair]]" = field(default_factory=list)
    # Each old branch, and its place if it has a counterpart.
    branches: "list[tuple[Rule, SchemaPair | None]]" = field(default_factory=list)


def can_still_be_sent(place: SchemaPair, name: str) -> bool:
    """Whether the new schema has a home for a property that it no longer declares at this place.

    That is a free-form object here, or another alternative of a union around it that takes the whole old one.
    """
    if place.is_nested and _is_free_form(place.after) and not place.around_after:
        return True
    return _is_covered(place, ("properties", name), frozenset())


def _is_covered(place: SchemaPair, way: JsonPath, passed: frozenset[SchemaPair]) -> bool:
    """A shared definition must be covered at each of its uses."""
    place.after.compiler.logic.spend()
    if place in passed:
        return True
    return place.parent is not None and all(
        (not path and _has_stand_in(outer, place, way)) or _is_covered(outer, (*path, *way), passed | {place})
        for outer, path in place.outer
    )


def _has_stand_in(union: SchemaPair, branch: SchemaPair, way: JsonPath) -> bool:
    logic = union.after.compiler.logic
    old = logic.narrow(branch.before.rule, "object")
    shared = union.around_after.union(union.after.named_schemas("properties"))
    needed = branch.before.named_schemas("properties").keys() - shared
    may_be_free_form = union.is_nested and not shared and way[0] == "properties"
    return any(
        (may_be_free_form and _is_free_form(each)) or (needed <= each.declared and _declares(each, way))
        for each in union.after.alternatives(alone=True, flat=True).values()
        if not logic.apart(old, logic.narrow(each.rule, "object"))
    )


def _declares(outline: MergedSchema, way: JsonPath) -> bool:
    """Whether the keywords and names of the way lead to a schema."""
    if not way:
        return outline.rule is not NEVER
    outline.compiler.logic.spend()
    for each in outline.alternatives(flat=True).values():
        is_member = way[0] == "properties"
        held = each.named_schemas("properties").get(str(way[1])) if is_member else each.values(str(way[0]))
        if held and _declares(MergedSchema(each.compiler, held), way[2 if is_member else 1 :]):
            return True
    return False


def _is_free_form(outline: MergedSchema) -> bool:
    """An emptied `properties` alone is not: that is how a model that lost its last field is written."""
    if outline.declared or "object" not in outline.types or outline.union:
        return False
    others = outline.values("additionalProperties") + outline.values("unevaluatedProperties")
    if others:
        return all(outline.compiler.rule(each) is not NEVER for each in others)
    return "properties" not in outline.holders and outline.rule is not NEVER
