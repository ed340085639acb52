"""Finds an object that meets a set of atoms."""

from collections.abc import Iterator
from typing import TypeAlias

from coco_tui.contract.solver.atoms import Atoms, Find, NoValue, first
from coco_tui.contract.solver.rules import Rule, RuleFactory
from coco_tui.util.jsonvalue import Json

# The members that must be present, each with the rules that it must meet besides the schema's own.
RequiredMembers: TypeAlias = dict[str, tuple[Rule, ...]]


def find_object(factory: RuleFactory, find: Find, atoms: Atoms) -> Json:
    required: RequiredMembers = {name: () for (name,) in atoms.wanted["has"]}
    for name, rule in atoms.refused["member"]:
        required[name] = (*required.get(name, ()), factory.negate(rule))
    return _ObjectSearch(factory, find, atoms).extend(required, atoms.refused["members"])


class _ObjectSearch:
    """Builds an object from the members that it must have, and fills it up to its smallest size."""

    def __init__(self, factory: RuleFactory, find: Find, atoms: Atoms) -> None:
        self._factory, self._find = factory, find
        self._minimum, self._maximum = atoms.sizes()
        self._absent = dict.fromkeys(name for (name,) in atoms.refused["has"])
        self._general = atoms.wanted["members"]
        self._name_rules = list(dict.fromkeys(names for names, _ in self._general + atoms.refused["members"]))
        self._declared: dict[str, list[Rule]] = {}
        for name, rule in atoms.wanted["member"]:
            self._declared.setdefault(name, []).append(rule)

    def extend(self, required: RequiredMembers, to_violate: list[tuple[Rule, ...]]) -> Json:
        """Add members until each of the `members` atoms in `to_violate` is broken by one."""
        if max(len(required), self._minimum) > self._maximum:
            return NoValue.NONE
        members = {}
        # A member with rules of its own is the likeliest to have no value.
        for name in sorted(required, key=lambda name: not required[name]):
            members[name] = self._value(name, required[name])
            if members[name] is NoValue.NONE:
                return NoValue.NONE
        if not to_violate:
            return self._fill({name: members[name] for name in required})
        (names, rule), *rest = to_violate
        return first(
            NoValue.UNKNOWN
            if name is NoValue.UNKNOWN
            else self.extend({**required, name: (*required.get(name, ()), self._factory.negate(rule))}, rest)
            for name in self._names(required, names, self._factory.negate(rule))
        )

    def _value(self, name: str, extra: tuple[Rule, ...]) -> Json:
        self._factory.spend()
        if name in self._absent:
            return NoValue.NONE
        general = [rule for names, rule in self._general if self._factory.holds(names, name)]
        return self._find(*self._declared.get(name, ()), *general, *extra)

    def _names(self, taken: RequiredMembers, *rules: Rule) -> Iterator[Json]:
        """Yield the names worth trying, given rules for the name and its value."""
        known = {**taken, **self._declared, **self._absent}
        yield from (name for name in known if self._factory.holds(rules[0], name))
        yield from self._new_names(list(known), *rules)

    def _new_names(self, known: list[str], *rules: Rule) -> Iterator[Json]:
        """Yield one new name from each set of names that the atoms treat alike, where a value may exist."""
        factory = self._factory
        factory.spend(len(known))
        pending = [
            (
                0,
                [factory.kind("string"), factory.negate(factory.one_of_values(known)), *rules[:1]],
                list(rules[1:]),
            )
        ]
        while pending:
            decided, for_name, for_value = pending.pop()
            if self._find(*for_value) is NoValue.NONE or (name := self._find(*for_name)) is NoValue.NONE:
                continue
            if decided == len(self._name_rules):
                yield name
                continue
            names = self._name_rules[decided]
            applying = [rule for each, rule in self._general if each is names]
            pending.append((decided + 1, [*for_name, factory.negate(names)], for_value))
            pending.append((decided + 1, [*for_name, names], for_value + applying))

    def _fill(self, members: dict[str, Json]) -> Json:
        """Add members until there are enough. They do not affect each other, so any will do."""
        for name in self._declared:
            if len(members) < self._minimum and name not in members:
                value = self._value(name, ())
                if value is not NoValue.NONE:
                    members[name] = value
        while len(members) < self._minimum:
            name = first(self._new_names([*members, *self._declared, *self._absent]))
            if isinstance(name, NoValue):
                return name
            members[name] = self._value(name, ())
        return NoValue.UNKNOWN if any(isinstance(each, NoValue) for each in members.values()) else members
