"""Defines the input of the searches for each kind of value, and their answer when they find none.

An atom is a rule that is not made of other rules by `all`, `any`, `one` or `not`.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from enum import Enum
from math import inf
from typing import Any, TypeAlias

from coco_tui.contract.solver.rules import Rule
from coco_tui.util.jsonvalue import Json

# Takes rules, and returns a value or a `NoValue`.
Find: TypeAlias = Callable[..., Json]


class NoValue(Enum):
    """The reason why a search gave no value."""

    NONE = "there is no such value"
    UNKNOWN = "there may be one"

    def otherwise(self, other: Json) -> Json:
        """Return the better of this outcome and that of an alternative."""
        return self if other is NoValue.NONE else other


def first(outcomes: Iterable[Json]) -> Json:
    """Return the first value among alternatives, or else `UNKNOWN` if any is, or else `NONE`."""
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
        """Return the smallest and the largest size that the atoms allow."""
        least = max([0, *(size for _, size in self.wanted["size"])])
        return least, min((size - 1 for _, size in self.refused["size"]), default=inf)

    def excluded(self) -> set[Hashable]:
        """Return the identities of the values that the atoms rule out one by one."""
        return {key for (values,) in self.refused["enum"] for key in values}
