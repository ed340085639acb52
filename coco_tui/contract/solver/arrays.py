"""Finds an array that meets a set of atoms."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import TypeAlias

from coco_tui.contract.solver.atoms import Atoms, Find, NoValue, first
from coco_tui.contract.solver.rules import ALWAYS, Rule, RuleFactory
from coco_tui.schema.values import identity
from coco_tui.util.jsonvalue import Json

# The rules for the last item, and the plan for those before it.
Plan: TypeAlias = "tuple[Plan, tuple[Rule, ...]] | None"

_MAX_LENGTH = 10_001


def find_array(factory: RuleFactory, find: Find, atoms: Atoms) -> Json:
    search = _ArraySearch(factory, find, atoms)
    if atoms.refused["unique"]:
        return search.with_duplicates()
    return search.run(search.minimum, {})


class _ArraySearch:
    """Builds an array whose items meet the rules for their positions, and the `contains` counts."""

    def __init__(self, factory: RuleFactory, find: Find, atoms: Atoms) -> None:
        self._factory, self._find = factory, find
        self._unique = bool(atoms.wanted["unique"])
        minimum, self._maximum = atoms.sizes()
        self.minimum: int = max([minimum, *(index + 1 for index, _ in atoms.refused["item"])])
        self._placed = atoms.wanted["item"] + [
            (at, factory.negate(rule)) for at, rule in atoms.refused["item"]
        ]
        self._general = [(start, factory.negate(rule)) for start, rule, n in atoms.refused["count"] if n == 1]
        # Each is a start, a rule, a number, and whether that many items must meet the rule or must not.
        self._counters = [(start, rule, n, True) for start, rule, n in atoms.wanted["count"]]
        self._counters += [(start, rule, n, False) for start, rule, n in atoms.refused["count"] if n != 1]
        starts = [start for start, *_ in self._general + self._counters]
        # From here on, all positions are alike.
        self._tail = max([0, *starts, *(index + 1 for index, _ in self._placed)])

    def _rules(self, index: int) -> list[Rule]:
        placed = [rule for at, rule in self._placed if at == index]
        return placed + [rule for start, rule in self._general if start <= index]

    def with_duplicates(self) -> Json:
        outcome = self.run(max(self.minimum, 2), {})
        if outcome is NoValue.NONE:
            return outcome
        return first(self._with_duplicates_at(*pair) for pair in combinations(range(self._tail + 2), 2))

    def _with_duplicates_at(self, one: int, other: int) -> Json:
        shared = self._rules(one) + self._rules(other)
        outcome = NoValue.NONE
        for _, rules in self._options(other, shared):
            duplicate = self._find(*rules)
            if not isinstance(duplicate, NoValue):
                duplicate = self.run(
                    max(self.minimum, other + 1),
                    dict.fromkeys((one, other), self._factory.one_of_values([duplicate])),
                )
            if not isinstance(duplicate, NoValue):
                return duplicate
            outcome = outcome.otherwise(duplicate)
        return outcome

    def _options(self, index: int, rules: list[Rule]) -> Iterator[tuple[tuple[bool, ...], tuple[Rule, ...]]]:
        """Yield each way for an item to count or not towards every counter, with the rules for that."""
        for counted in product(*[(True, False) if each[0] <= index else (False,) for each in self._counters]):
            self._factory.spend()
            chosen = rules + [
                rule if counts else self._factory.negate(rule)
                for (start, rule, _, _), counts in zip(self._counters, counted, strict=True)
                if start <= index
            ]
            if self._find(*chosen) is not NoValue.NONE:
                yield counted, tuple(chosen)

    def run(self, minimum: int, pinned: dict[int, Rule]) -> Json:
        """Grow the array item by item, keeping one plan for each state of the counters."""
        if minimum > self._maximum:
            return NoValue.NONE
        if minimum > _MAX_LENGTH:
            return NoValue.UNKNOWN
        # A longer array would hold an item that nothing needs.
        longest = max(
            minimum, self._tail + len(pinned) + sum(n for _, _, n, wanted in self._counters if wanted)
        )
        plans: dict[tuple[int, ...], Plan] = {(0,) * len(self._counters): None}
        options = []
        for length in range(int(min(longest, self._maximum)) + 1):
            for counts, plan in plans.items() if length >= minimum else ():
                if all(
                    (has >= n) == wanted
                    for has, (_, _, n, wanted) in zip(counts, self._counters, strict=True)
                ):
                    return self._build(plan)
            if length == min(longest, self._maximum) or not plans:
                break
            if length <= self._tail + 2:
                options = list(self._options(length, [*self._rules(length), pinned.get(length, ALWAYS)]))
            plans = self._grow(plans, options)
        return NoValue.NONE

    def _grow(
        self, plans: dict[tuple[int, ...], Plan], options: list[tuple[tuple[bool, ...], tuple[Rule, ...]]]
    ) -> dict[tuple[int, ...], Plan]:
        grown: dict[tuple[int, ...], Plan] = {}
        for (counts, plan), (counted, rules) in product(plans.items(), options):
            self._factory.spend()
            after = tuple(
                min(has + more, each[2])
                for has, more, each in zip(counts, counted, self._counters, strict=True)
            )
            if all(wanted or has < n for has, (_, _, n, wanted) in zip(after, self._counters, strict=True)):
                grown.setdefault(after, (plan, rules))
        return grown

    def _build(self, plan: Plan) -> Json:
        steps = []
        while plan:
            plan, rules = plan
            steps.append(rules)
        steps.reverse()
        found = {rules: self._find(*rules) for rules in dict.fromkeys(steps)}
        items = [found[rules] for rules in steps]
        if any(isinstance(item, NoValue) for item in items):
            return NoValue.UNKNOWN
        if self._unique and len(set(map(identity, items))) < len(items):
            return self._distinct(steps)
        return items

    def _distinct(self, steps: list[tuple[Rule, ...]]) -> Json:
        items: list[Json] = []
        for rules in steps:
            self._factory.spend(len(items) // 8)
            item = self._find(*rules, self._factory.negate(self._factory.one_of_values(items)))
            if isinstance(item, NoValue):
                # Where all positions are alike, running out of values is final.
                return item if not self._tail and not self._counters else NoValue.UNKNOWN
            items.append(item)
        return items
