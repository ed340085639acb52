"""Finds an array that meets a set of atoms."""

from collections.abc import Iterator
from itertools import combinations, product
from typing import TypeAlias

from coco_tui.contract.solver.atoms import Atoms, Find, NoValue, first
from coco_tui.contract.solver.logic import ALWAYS, Rule, RuleFactory
from coco_tui.schema.values import identity
from coco_tui.util.jsonvalue import Json

# The rules for the last item, and the plan for those before it.
Plan: TypeAlias = "tuple[Plan, tuple[Rule, ...]] | None"

_LONGEST = 10_001


def find_array(logic: RuleFactory, find: Find, atoms: Atoms) -> Json:
    search = _Search(logic, find, atoms)
    if atoms.refused["unique"]:
        return search.with_twins()
    return search.run(search.least, {})


class _Search:
    def __init__(self, logic: RuleFactory, find: Find, atoms: Atoms) -> None:
        self._logic, self._find = logic, find
        self._unique = bool(atoms.wanted["unique"])
        least, self._most = atoms.sizes()
        self.least: int = max([least, *(index + 1 for index, _ in atoms.refused["item"])])
        self._placed = atoms.wanted["item"] + [(at, logic.negate(rule)) for at, rule in atoms.refused["item"]]
        self._general = [(start, logic.negate(rule)) for start, rule, n in atoms.refused["count"] if n == 1]
        # Each is a start, a rule, a number, and whether that many items must meet the rule or must not.
        self._counters = [(start, rule, n, True) for start, rule, n in atoms.wanted["count"]]
        self._counters += [(start, rule, n, False) for start, rule, n in atoms.refused["count"] if n != 1]
        starts = [start for start, *_ in self._general + self._counters]
        # From here on, all positions are alike.
        self._tail = max([0, *starts, *(index + 1 for index, _ in self._placed)])

    def _rules(self, index: int) -> list[Rule]:
        placed = [rule for at, rule in self._placed if at == index]
        return placed + [rule for start, rule in self._general if start <= index]

    def with_twins(self) -> Json:
        outcome = self.run(max(self.least, 2), {})
        if outcome is NoValue.NONE:
            return outcome
        return first(self._with_twins_at(*pair) for pair in combinations(range(self._tail + 2), 2))

    def _with_twins_at(self, one: int, other: int) -> Json:
        shared = self._rules(one) + self._rules(other)
        outcome = NoValue.NONE
        for _, rules in self._options(other, shared):
            twin = self._find(*rules)
            if not isinstance(twin, NoValue):
                twin = self.run(
                    max(self.least, other + 1), dict.fromkeys((one, other), self._logic.among([twin]))
                )
            if not isinstance(twin, NoValue):
                return twin
            outcome = outcome.otherwise(twin)
        return outcome

    def _options(self, index: int, rules: list[Rule]) -> Iterator[tuple[tuple[bool, ...], tuple[Rule, ...]]]:
        """Each way for an item to count or not count towards every counter, and the rules for that."""
        for counted in product(*[(True, False) if each[0] <= index else (False,) for each in self._counters]):
            self._logic.spend()
            chosen = rules + [
                rule if counts else self._logic.negate(rule)
                for (start, rule, _, _), counts in zip(self._counters, counted, strict=True)
                if start <= index
            ]
            if self._find(*chosen) is not NoValue.NONE:
                yield counted, tuple(chosen)

    def run(self, least: int, pinned: dict[int, Rule]) -> Json:
        """Grow the array item by item, keeping one plan for each tally of the counters."""
        if least > self._most:
            return NoValue.NONE
        if least > _LONGEST:
            return NoValue.UNKNOWN
        # A longer array would hold an item that nothing needs.
        longest = max(
            least, self._tail + len(pinned) + sum(n for _, _, n, wanted in self._counters if wanted)
        )
        plans: dict[tuple[int, ...], Plan] = {(0,) * len(self._counters): None}
        options = []
        for length in range(int(min(longest, self._most)) + 1):
            for tally, plan in plans.items() if length >= least else ():
                if all(
                    (has >= n) == wanted for has, (_, _, n, wanted) in zip(tally, self._counters, strict=True)
                ):
                    return self._realise(plan)
            if length == min(longest, self._most) or not plans:
                break
            if length <= self._tail + 2:
                options = list(self._options(length, [*self._rules(length), pinned.get(length, ALWAYS)]))
            plans = self._grow(plans, options)
        return NoValue.NONE

    def _grow(
        self, plans: dict[tuple[int, ...], Plan], options: list[tuple[tuple[bool, ...], tuple[Rule, ...]]]
    ) -> dict[tuple[int, ...], Plan]:
        grown: dict[tuple[int, ...], Plan] = {}
        for (tally, plan), (counted, rules) in product(plans.items(), options):
            self._logic.spend()
            after = tuple(
                min(has + more, each[2])
                for has, more, each in zip(tally, counted, self._counters, strict=True)
            )
            if all(wanted or has < n for has, (_, _, n, wanted) in zip(after, self._counters, strict=True)):
                grown.setdefault(after, (plan, rules))
        return grown

    def _realise(self, plan: Plan) -> Json:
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
            self._logic.spend(len(items) // 8)
            item = self._find(*rules, self._logic.negate(self._logic.among(items)))
            if isinstance(item, NoValue):
                # Where all positions are alike, running out of values is final.
                return item if not self._tail and not self._counters else NoValue.UNKNOWN
            items.append(item)
        return items
