"""Finds an object that meets a set of atoms."""

from collections.abc import Iterator
from typing import TypeAlias

from coco_tui.contract.solver.atoms import Atoms, Find, NoValue, first
from coco_tui.contract.solver.logic import Rule, RuleFactory
from coco_tui.util.jsonvalue import Json

# The members that must be present, each with the rules that it must meet besides the schema's own.
Needs: TypeAlias = dict[str, tuple[Rule, ...]]


def find_object(logic: RuleFactory, find: Find, atoms: Atoms) -> Json:
    needs: Needs = {name: () for (name,) in atoms.wanted["has"]}
    for name, rule in atoms.refused["member"]:
        needs[name] = (*needs.get(name, ()), logic.negate(rule))
    return _Search(logic, find, atoms).extend(needs, atoms.refused["members"])


class _Search:
    def __init__(self, logic: RuleFactory, find: Find, atoms: Atoms) -> None:
        self._logic, self._find = logic, find
        self._least, self._most = atoms.sizes()
        self._absent = dict.fromkeys(name for (name,) in atoms.refused["has"])
        self._general = atoms.wanted["members"]
        self._name_rules = list(dict.fromkeys(names for names, _ in self._general + atoms.refused["members"]))
        self._declared: dict[str, list[Rule]] = {}
        for name, rule in atoms.wanted["member"]:
            self._declared.setdefault(name, []).append(rule)

    def extend(self, needs: Needs, offences: list[tuple[Rule, ...]]) -> Json:
        """Each offence is a `members` atom that some member has yet to break."""
        if max(len(needs), self._least) > self._most:
            return NoValue.NONE
        members = {}
        # A member with rules of its own is the likeliest to have no value.
        for name in sorted(needs, key=lambda name: not needs[name]):
            members[name] = self._value(name, needs[name])
            if members[name] is NoValue.NONE:
                return NoValue.NONE
        if not offences:
            return self._fill({name: members[name] for name in needs})
        (names, rule), *rest = offences
        return first(
            NoValue.UNKNOWN
            if name is NoValue.UNKNOWN
            else self.extend({**needs, name: (*needs.get(name, ()), self._logic.negate(rule))}, rest)
            for name in self._names(needs, names, self._logic.negate(rule))
        )

    def _value(self, name: str, extra: tuple[Rule, ...]) -> Json:
        self._logic.spend()
        if name in self._absent:
            return NoValue.NONE
        general = [rule for names, rule in self._general if self._logic.holds(names, name)]
        return self._find(*self._declared.get(name, ()), *general, *extra)

    def _names(self, taken: Needs, *rules: Rule) -> Iterator[Json]:
        """The names worth trying, given rules for the name and its value."""
        known = {**taken, **self._declared, **self._absent}
        yield from (name for name in known if self._logic.holds(rules[0], name))
        yield from self._fresh(list(known), *rules)

    def _fresh(self, known: list[str], *rules: Rule) -> Iterator[Json]:
        """One new name from each set of names that the atoms treat alike, where a value may exist."""
        logic = self._logic
        logic.spend(len(known))
        pending = [(0, [logic.kind("string"), logic.negate(logic.among(known)), *rules[:1]], list(rules[1:]))]
        while pending:
            decided, for_name, for_value = pending.pop()
            if self._find(*for_value) is NoValue.NONE or (name := self._find(*for_name)) is NoValue.NONE:
                continue
            if decided == len(self._name_rules):
                yield name
                continue
            names = self._name_rules[decided]
            applying = [rule for each, rule in self._general if each is names]
            pending.append((decided + 1, [*for_name, logic.negate(names)], for_value))
            pending.append((decided + 1, [*for_name, names], for_value + applying))

    def _fill(self, members: dict[str, Json]) -> Json:
        """Add members until there are enough. They do not affect each other, so any will do."""
        for name in self._declared:
            if len(members) < self._least and name not in members:
                value = self._value(name, ())
                if value is not NoValue.NONE:
                    members[name] = value
        while len(members) < self._least:
            name = first(self._fresh([*members, *self._declared, *self._absent]))
            if isinstance(name, NoValue):
                return name
            members[name] = self._value(name, ())
        return NoValue.UNKNOWN if any(isinstance(each, NoValue) for each in members.values()) else members
