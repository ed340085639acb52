"""Finds the branch of a union that a value was meant for, even if it is incomplete or wrong."""

from contextlib import suppress
from itertools import islice
from math import inf

from coco_tui.schema.patterns import matches
from coco_tui.schema.shapes import Kind, Shape
from coco_tui.schema.values import type_of
from coco_tui.util.jsonvalue import Json, JsonObject, dumps
from coco_tui.util.patterns import UnusablePattern

_TYPES = {
    Kind.TEXT: ("string",),
    Kind.NUMBER: ("integer", "number"),
    Kind.OBJECT: ("object",),
    Kind.ARRAY: ("array",),
}
_LEVELS = 4
_SAMPLED_ITEMS = 5
_SAMPLED_KEYS = 100

# What each kind of mismatch counts against a branch.
_LOOSE = 0.1
_MISSING_KEY = 1.0
_BROKEN_RULE = 1.0
_WRONG_MEMBER = 1.9
_UNDECLARED_KEY = 2.0
_FORBIDDEN_KEY = 4.0
_WRONG_CHOICE = 10.0


def holds(shape: Shape, value: Json) -> bool:
    """Return whether the shape's own control can show the value exactly."""
    if shape.kind is Kind.UNION:
        return any(holds(branch, value) for branch in shape.branches)
    if shape.kind is Kind.CHOICE:
        return dumps(value) in shape.choices
    return shape.kind is Kind.JSON or type_of(value) in _TYPES[shape.kind]


def best_branch(union: Shape, value: Json) -> int:
    scorer = _MismatchScorer()
    costs = [scorer.cost(branch, value, _LEVELS) for branch in union.branches]
    return costs.index(min(costs))


class _MismatchScorer:
    """Scores how badly a value fits a shape, and caches the scores."""

    def __init__(self) -> None:
        self._costs: dict[tuple[Shape, int], float] = {}

    def cost(self, shape: Shape, value: Json, levels: int) -> float:
        key = shape, id(value)
        if key not in self._costs:
            self._costs[key] = self._measure(shape, value, levels)
        return self._costs[key]

    def _measure(self, shape: Shape, value: Json, levels: int) -> float:
        if value is None and shape.nullable:
            return 0
        if shape.kind is Kind.UNION:
            return min(self.cost(branch, value, levels) for branch in shape.branches)
        if not holds(shape, value):
            return inf
        if shape.kind is Kind.JSON:
            return _WRONG_CHOICE
        if shape.kind is Kind.OBJECT:
            return self._object_cost(shape, value, levels)
        if shape.kind is Kind.ARRAY:
            items = enumerate(value[:_SAMPLED_ITEMS])
            members = sum(self._member_cost(shape.item(index), item, levels) for index, item in items)
            return members + _out_of_bounds(shape, len(value), "minItems", "maxItems")
        return 0 if shape.kind is Kind.CHOICE else _LOOSE + _scalar_cost(shape, value)

    def _object_cost(self, shape: Shape, value: JsonObject, levels: int) -> float:
        total = _MISSING_KEY * sum(name not in value for name in shape.required)
        for key, member in islice(value.items(), _SAMPLED_KEYS):
            if key in shape.properties:
                total += self._member_cost(shape.properties[key], member, levels)
            elif shape.types_its_entries:
                total += _LOOSE + self._member_cost(shape.entry(key), member, levels)
            else:
                total += _FORBIDDEN_KEY if shape.closed else _UNDECLARED_KEY
        return total

    def _member_cost(self, shape: Shape, value: Json, levels: int) -> float:
        if not levels or shape.kind is Kind.JSON:
            return _LOOSE
        cost = self.cost(shape, value, levels - 1)
        if cost == inf:
            return _WRONG_CHOICE if shape.kind is Kind.CHOICE else _WRONG_MEMBER
        # However wrong its inside, a member that is declared beats one that is not.
        return _WRONG_MEMBER * cost / (cost + 1)


def _scalar_cost(shape: Shape, value: Json) -> float:
    if shape.kind is Kind.NUMBER:
        fraction = shape.type_name == "integer" and type_of(value) == "number"
        return (_BROKEN_RULE if fraction else 0) + _out_of_bounds(shape, value, "minimum", "maximum")
    pattern = shape.keywords.get("pattern")
    with suppress(UnusablePattern):
        if isinstance(pattern, str) and not matches(pattern, value):
            return _BROKEN_RULE
    return _out_of_bounds(shape, len(value), "minLength", "maxLength")


def _out_of_bounds(shape: Shape, amount: float, low_key: str, high_key: str) -> float:
    low, high = shape.keywords.get(low_key), shape.keywords.get(high_key)
    too_low = isinstance(low, int | float) and amount < low
    too_high = isinstance(high, int | float) and amount > high
    return _BROKEN_RULE if too_low or too_high else 0
