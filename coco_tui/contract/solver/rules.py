"""Rules: the few predicates on a JSON value into which every schema keyword translates.

| Operator | Arguments | Holds when |
|---|---|---|
| all, any, one | rules | every one, at least one, exactly one holds |
| not | rule | it does not hold |
| ref | key | its `target` holds; the only way to form a cycle |
| kind | kinds | the value is of one of them |
| enum | scalars by identity | the value is one of them |
| opaque | key | nobody knows, but equal keys agree |
| minimum, maximum | bound | the number is within it, inclusively |
| multiple | step | the number is a multiple |
| pattern | text | the string matches |
| format | kinds, name | a server that checks formats is content |
| size | kind, n | there are at least n characters, items or members |
| item | index, rule | that item is absent or meets the rule |
| count | start, rule, n | at least n items from `start` on meet the rule |
| unique | | no two items are equal |
| has | name | the member is present |
| member | name, rule | that member is absent or meets the rule |
| members | name rule, rule | each member with such a name meets the rule |

From `minimum` down, a rule holds for every value of a kind that it does not speak of.
"""

from collections.abc import Hashable, Iterable
from fractions import Fraction
from math import isfinite
from typing import Any

from coco_tui.schema.patterns import matches
from coco_tui.schema.values import identity, type_of
from coco_tui.util.jsonvalue import Json
from coco_tui.util.patterns import UnusablePattern

# As `type_of` names them, so "number" is a number that is not whole. Examples take the first that works.
KINDS = ("string", "integer", "number", "boolean", "null", "array", "object")
NUMBERS = ("integer", "number")

_APPLIES_TO = {
    **dict.fromkeys(("minimum", "maximum", "multiple"), NUMBERS),
    "pattern": ("string",),
    **dict.fromkeys(("item", "count", "unique"), ("array",)),
    **dict.fromkeys(("has", "member", "members"), ("object",)),
}
_INITIAL_STEPS = 400_000
_SLOW_PATTERN_STEPS = 50_000


class UndecidedError(Exception):
    """The question is beyond these rules, or has used up its steps."""


class Rule:
    """A predicate on a JSON value: an operator from the table above, and its arguments."""

    __slots__ = ("args", "op", "target")
    target: "Rule"

    def __init__(self, op: str, args: tuple[Any, ...]) -> None:
        self.op = op
        self.args = args


ALWAYS = Rule("all", ())
NEVER = Rule("any", ())


def exact(number: float) -> Fraction:
    """Return a number as the fraction that its decimal form means."""
    if isinstance(number, float) and not isfinite(number):
        raise UndecidedError
    return Fraction(number if isinstance(number, int) else repr(float(number)))


class RuleFactory:
    """Makes rules so that equal ones are one object: what two schemas share cancels out at once."""

    def __init__(self) -> None:
        self._rules: dict[Hashable, Rule] = {}
        self._narrowed: dict[tuple[Rule, str, bool], Rule] = {}
        self._tags: dict[Rule, dict[str | None, frozenset[Hashable]]] = {}
        self._results: dict[tuple[Rule, int], tuple[bool, Json]] = {}
        self.steps = _INITIAL_STEPS

    def spend(self, steps: int = 1) -> None:
        """Use up steps of the budget, and raise `UndecidedError` once none is left."""
        self.steps -= steps
        if self.steps < 0:
            raise UndecidedError

    def rule(self, op: str, *args: Hashable) -> Rule:
        found = self._rules.get((op, args))
        if found is None:
            found = self._rules[op, args] = Rule(op, args)
        return found

    def all(self, *rules: Rule) -> Rule:
        return self._join("all", rules, ALWAYS, NEVER)

    def any(self, *rules: Rule) -> Rule:
        return self._join("any", rules, NEVER, ALWAYS)

    def _join(self, op: str, rules: tuple[Rule, ...], neutral: Rule, decisive: Rule) -> Rule:
        if decisive in rules:
            return decisive
        parts = tuple(dict.fromkeys([rule for rule in rules if rule is not neutral]))
        return self.rule(op, *parts) if len(parts) > 1 else parts[0] if parts else neutral

    def negate(self, rule: Rule) -> Rule:
        if rule.op == "not":
            inner: Rule = rule.args[0]
            return inner
        return NEVER if rule is ALWAYS else ALWAYS if rule is NEVER else self.rule("not", rule)

    def kind(self, *kinds: str) -> Rule:
        return self.rule("kind", frozenset(kinds))

    def only_for(self, kind: str, rule: Rule) -> Rule:
        return self.any(self.negate(self.kind(kind)), rule)

    def at_most(self, kind: str, size: int) -> Rule:
        return self.only_for(kind, self.negate(self.rule("size", kind, size + 1)))

    def has_member(self, name: str) -> Rule:
        """Return a rule for an object that has this member."""
        return self.all(self.kind("object"), self.rule("has", name))

    def each(self, op: str, where: Hashable, rule: Rule) -> Rule:
        """Return an `item`, `member` or `members` rule, or with "items" one for all from an index on."""
        if rule is ALWAYS:
            return ALWAYS
        if op == "items":
            return self.only_for("array", self.negate(self.rule("count", where, self.negate(rule), 1)))
        return self.rule(op, where, rule)

    def one_of_values(self, values: Iterable[Json]) -> Rule:
        """Return a rule that holds for exactly these values."""
        scalars, shapes = {}, []
        for value in values:
            if isinstance(value, dict | list):
                shapes.append(self._shape(value))
            else:
                scalars[identity(value)] = value
        if not scalars:
            return self.any(*shapes)
        enum = self._rules.setdefault(("enum", frozenset(scalars)), Rule("enum", (scalars,)))
        return self.any(enum, *shapes)

    def _shape(self, value: Json) -> Rule:
        kind = type_of(value)
        if kind == "array":
            parts = [self.rule("item", index, self.one_of_values([item])) for index, item in enumerate(value)]
            parts.append(self.rule("size", kind, len(value)))
        else:
            parts = [
                self.rule("member", name, self.one_of_values([member])) for name, member in value.items()
            ]
            parts += [self.rule("has", name) for name in value]
        return self.all(self.kind(kind), self.at_most(kind, len(value)), *parts)

    def narrow(self, rule: Rule, kind: str, wanted: bool = True) -> Rule:
        """Return the rule, or its negation, for one kind of value, as `all` and `any` over atoms."""
        key = (rule, kind, wanted)
        found = self._narrowed.get(key)
        if found is None:
            found = self._narrowed[key] = self._narrow(rule, kind, wanted)
        return found

    def _narrow(self, rule: Rule, kind: str, wanted: bool) -> Rule:
        op, args = rule.op, rule.args
        if op in ("all", "any"):
            join, decisive = (self.all, NEVER) if (op == "all") == wanted else (self.any, ALWAYS)
            parts = []
            for part in args:
                parts.append(self.narrow(part, kind, wanted))
                if parts[-1] is decisive:
                    return decisive
            return join(*parts)
        if op == "not":
            return self.narrow(args[0], kind, not wanted)
        if op == "ref":
            return self.narrow(rule.target, kind, wanted)
        if op == "one":
            return self.narrow(self._exactly_one(args, kind), kind, wanted)
        if op == "kind":
            rule = ALWAYS if kind in args[0] else NEVER
        elif op == "enum":
            rule = rule if kind in map(type_of, args[0].values()) else NEVER
        elif not _applies_to(rule, kind):
            rule = ALWAYS
        return rule if wanted else self.negate(rule)

    def _exactly_one(self, branches: tuple[Rule, ...], kind: str) -> Rule:
        possible = [narrowed for branch in branches if (narrowed := self.narrow(branch, kind)) is not NEVER]
        self.spend(len(possible) ** 2 // 20)
        choices = []
        for index, branch in enumerate(possible):
            overlapping = [
                other
                for at, other in enumerate(possible)
                if at != index and not self.are_disjoint(branch, other)
            ]
            choices.append(self.all(branch, *map(self.negate, overlapping)))
        return self.any(*choices)

    def are_disjoint(self, first: Rule, second: Rule) -> bool:
        """Return whether two narrowed rules plainly exclude each other, as a tagged union's branches do."""
        theirs = self.tags(second)
        return any(at in theirs and values.isdisjoint(theirs[at]) for at, values in self.tags(first).items())

    def tags(self, narrowed: Rule) -> dict[str | None, frozenset[Hashable]]:
        """Return the few values that a rule allows for each required member, or under None for itself."""
        if narrowed not in self._tags:
            atoms = conjuncts(narrowed)
            required = {atom.args[0] for atom in atoms if atom.op == "has"}
            places = [(None, atoms)] + [
                (atom.args[0], conjuncts(atom.args[1]))
                for atom in atoms
                if atom.op == "member" and atom.args[0] in required
            ]
            self._tags[narrowed] = {
                at: frozenset(rule.args[0]) for at, rules in places for rule in rules if rule.op == "enum"
            }
        return self._tags[narrowed]

    def kinds(self, rule: Rule) -> list[str]:
        return [kind for kind in KINDS if self.narrow(rule, kind) is not NEVER]

    def holds(self, rule: Rule, value: Json) -> bool:
        self.spend()
        if not isinstance(value, dict | list) or rule.op not in ("member", "members", "item", "count"):
            return self._holds(rule, value)
        key = (rule, id(value))
        if key not in self._results:
            # Keeping the value keeps its id from being reused.
            self._results[key] = self._holds(rule, value), value
        return self._results[key][0]

    def _holds(self, rule: Rule, value: Json) -> bool:
        op, args = rule.op, rule.args
        match op:
            case "all":
                return all(self.holds(part, value) for part in args)
            case "any":
                return any(self.holds(part, value) for part in args)
            case "one":
                return sum(self.holds(part, value) for part in args) == 1
            case "not":
                return not self.holds(args[0], value)
            case "ref":
                return self.holds(rule.target, value)
            case "kind":
                return type_of(value) in args[0]
            case "enum":
                return not isinstance(value, dict | list) and identity(value) in args[0]
        return not _applies_to(rule, type_of(value)) or self._atom_holds(op, args, value)

    def _atom_holds(self, op: str, args: tuple[Any, ...], value: Json) -> bool:
        match op:
            case "minimum":
                return bool(exact(value) >= args[0])
            case "maximum":
                return bool(exact(value) <= args[0])
            case "multiple":
                return not exact(value) % args[0]
            case "pattern":
                try:
                    return matches(args[0], value)
                except UnusablePattern:
                    self.spend(_SLOW_PATTERN_STEPS)
                    raise UndecidedError from None
            case "format":
                return True
            case "size":
                return bool(len(value) >= args[1])
            case "item":
                return len(value) <= args[0] or self.holds(args[1], value[args[0]])
            case "count":
                return bool(sum(self.holds(args[1], item) for item in value[args[0] :]) >= args[2])
            case "unique":
                return len(set(map(identity, value))) == len(value)
            case "has":
                return args[0] in value
            case "member":
                return args[0] not in value or self.holds(args[1], value[args[0]])
            case "members":
                return all(self.holds(args[1], value[name]) for name in value if self.holds(args[0], name))
        raise UndecidedError


def _applies_to(atom: Rule, kind: str) -> bool:
    if atom.op == "size":
        return bool(kind == atom.args[0])
    return kind in (atom.args[0] if atom.op == "format" else _APPLIES_TO.get(atom.op, KINDS))


def conjuncts(*rules: Rule) -> list[Rule]:
    """Return the rules with every `all` unpacked, each once."""
    seen: dict[Rule, None] = {}
    pending = list(reversed(rules))
    while pending:
        rule = pending.pop()
        if rule not in seen:
            seen[rule] = None
            if rule.op == "all":
                pending += reversed(rule.args)
    return [rule for rule in seen if rule.op != "all"]
