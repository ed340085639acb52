"""What the searches for each kind of value are given, and what they answer when they have no value."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from math import inf
from typing import Any, TypeAlias

from coco_tui.contract.solver.logic import Rule
from coco_tui.util.jsonvalue import Json

# Takes rules; gives a value or an `NoValue`.
Find: TypeAlias = Callable[..., Json]


class NoValue(Enum):
    NONE = "there is no such value"
    UNKNOWN = "there may be one"

    def otherwise(self, other: Json) -> Json:
        """The better of this and the outcome of an alternative."""
        return self if other is NoValue.NONE else other


def first(outcomes: Iterable[Json]) -> Json:
    """The first value among alternatives, else the most hopeful outcome."""
    best = NoValue.NONE
    for outcome in outcomes:
        best = best.otherwise(outcome)
        if not isinstance(best, NoValue):
            break
    return best


class Atoms:
    """The arguments of the atoms that must hold and of those that must not, by operator."""

    def __init__(self, literals: list[Rule]) -> None:
        self.wanted: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        self.refused: defaultdict[str, list[tuple[Any, ...]]] = defaultdict(list)
        for literal in literals:
            if literal.op == "not":
                self.refused[literal.args[0].op].append(literal.args[0].args)
            else:
                self.wanted[literal.op].append(literal.args)

    def sizes(self) -> tuple[int, float]:
        least = max([0, *(size for _, size in self.wanted["size"])])
        return least, min((size - 1 for _, size in self.refused["size"]), default=inf)

    def excluded(self) -> set[Hashable]:
        return {key for (values,) in self.refused["enum"] for key in values}
