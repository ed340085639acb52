"""Finds a value that meets some rules, or shows that there is none."""

from coco_tui.contract.solver.arrays import find_array
from coco_tui.contract.solver.atoms import Atoms, NoValue, first
from coco_tui.contract.solver.objects import find_object
from coco_tui.contract.solver.rules import KINDS, NEVER, Rule, RuleFactory, UndecidedError, conjuncts
from coco_tui.contract.solver.scalars import find_number, find_string
from coco_tui.schema.values import type_of
from coco_tui.util.jsonvalue import Json

_TOTAL_STEPS = 800_000
_MIN_STEPS = 1_000
_FINITE_KINDS: dict[str, list[Json]] = {"null": [None], "boolean": [True, False]}


class Solver:
    """Searches for values within a budget of steps, and remembers the goals that it has decided."""

    def __init__(self, factory: RuleFactory) -> None:
        self.factory = factory
        self._steps = _TOTAL_STEPS
        self._known: dict[frozenset[Rule], Json] = {}
        # Each goal under way, and whether an inner goal has relied on its having no value.
        self._in_progress: dict[frozenset[Rule], bool] = {}

    def renew_steps(self) -> None:
        self._steps = _TOTAL_STEPS

    def decide(self, *rules: Rule) -> Json:
        """Return a value that meets every rule, or a `NoValue`. Running out of steps gives `UNKNOWN`."""
        settled = len(self._known)
        # One hard question must not starve the easy ones after it.
        self.factory.steps = allowed = max(self._steps // 2, _MIN_STEPS)
        try:
            return self.find(*rules)
        except (UndecidedError, RecursionError):
            self._in_progress.clear()
            self._forget_since(settled)
            return NoValue.UNKNOWN
        finally:
            self._steps -= allowed - self.factory.steps

    def find(self, *rules: Rule) -> Json:
        parts = conjuncts(*rules)
        goal = frozenset(parts)
        if goal in self._known:
            return self._known[goal]
        if goal in self._in_progress:
            # Values are finite: the smallest one that meets a goal holds no other that does.
            self._in_progress[goal] = True
            return NoValue.NONE
        if NEVER in goal or any(
            part.op == "not" and goal.issuperset(conjuncts(part.args[0])) for part in parts
        ):
            return NoValue.NONE
        settled = len(self._known)
        self._in_progress[goal] = False
        kinds = list(KINDS)
        for part in parts:
            kinds = [kind for kind in kinds if self.factory.narrow(part, kind) is not NEVER]
        outcome = first(
            self._search(kind, [self.factory.narrow(part, kind) for part in parts]) for kind in kinds
        )
        if self._in_progress.pop(goal) and outcome is not NoValue.NONE:
            self._forget_since(settled)
        self._known[goal] = outcome
        return outcome

    def _forget_since(self, count: int) -> None:
        while len(self._known) > count:
            self._known.popitem()

    def _search(self, kind: str, rules: list[Rule]) -> Json:
        """Meet the atoms alone, then branch only on a choice that this value fails."""
        parts = conjuncts(*rules)
        self.factory.spend(5 + len(parts))
        taken = set(parts)
        if NEVER in taken or any(part.op == "not" and part.args[0] in taken for part in parts):
            return NoValue.NONE
        factory = self.factory
        literals = [part for part in parts if part.op != "any"]
        choices = []
        if len(literals) < len(parts):
            settled = factory.all(*literals)
            # Once a tag is chosen, the other branches of its union need no more thought.
            parts = [
                part
                for part in parts
                if part.op != "any" or not factory.are_disjoint(settled, factory.narrow(part, kind, False))
            ]
            for part in parts:
                if part.op == "any" and taken.isdisjoint(part.args):
                    factory.spend(len(part.args) // 8)
                    options = [each for each in part.args if factory.narrow(each, kind, False) not in taken]
                    choices.append([each for each in options if not factory.are_disjoint(settled, each)])
        if not all(choices):
            return NoValue.NONE
        value = self._satisfy_atoms(kind, literals, parts)
        if value is NoValue.NONE:
            return value
        if value is not NoValue.UNKNOWN:
            choices = [
                each for each in choices if not any(self._is_known_to_hold(rule, value) for rule in each)
            ]
        if not choices:
            return value
        members = {part.args[0]: part.args[1] for part in literals if part.op == "member"}
        return first(
            self._search(
                kind, [*(part for part in parts if part.op != "any" or option not in part.args), option]
            )
            for option in min(choices, key=len)
            if not self._is_impossible(option, members)
        )

    def _is_impossible(self, option: Rule, members: dict[str, Rule]) -> bool:
        """Return whether one member alone rules the option out, without a look at the others."""
        if option.op != "not" or option.args[0].op != "member":
            return False
        name, rule = option.args[0].args
        return name in members and self.find(members[name], self.factory.negate(rule)) is NoValue.NONE

    def _satisfy_atoms(self, kind: str, literals: list[Rule], parts: list[Rule]) -> Json:
        atoms = Atoms(literals)
        listed = [list(values.values()) for (values,) in atoms.wanted["enum"]]
        if listed or kind in _FINITE_KINDS:
            values = _FINITE_KINDS.get(kind) or min(listed, key=len)
            return first(self._checked(value, parts) for value in values if type_of(value) == kind)
        if kind == "string":
            value = find_string(self.factory, atoms)
        elif kind == "array":
            value = find_array(self.factory, self.find, atoms)
        elif kind == "object":
            value = find_object(self.factory, self.find, atoms)
        else:
            value = find_number(kind, atoms)
        if value is not NoValue.NONE and (atoms.wanted["opaque"] or atoms.refused["opaque"]):
            return NoValue.UNKNOWN
        return value

    def _checked(self, value: Json, rules: list[Rule]) -> Json:
        outcome = value
        for rule in rules:
            try:
                if not self.factory.holds(rule, value):
                    return NoValue.NONE
            except UndecidedError:
                self.factory.spend()
                outcome = NoValue.UNKNOWN
        return outcome

    def _is_known_to_hold(self, rule: Rule, value: Json) -> bool:
        return not isinstance(self._checked(value, [rule]), NoValue)
