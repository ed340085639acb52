"""Lists the strings that match some patterns and miss others, by running their automata side by side."""

import re
import warnings
from collections import deque
from collections.abc import Iterator
from functools import cache, lru_cache

# The only parser of regular expressions at hand; Hypothesis stands on it too.
from re import _parser  # type: ignore[attr-defined]
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, NamedTuple, TypeAlias

from coco_tui.contract.meaning.logic import Logic

Ranges: TypeAlias = list[tuple[int, int]]
States: TypeAlias = frozenset[int]

_LAST = 0x10FFFF
_ANYTHING = [(0, _LAST)]
_MOST_STATES = 5000
_BEGINNING = (_parser.AT, _parser.AT_BEGINNING)
_READABLE = ascii_lowercase + digits + ascii_uppercase + "-_.!@/: "
_NAMED_GROUP = re.compile(r"(?<!\\)\(\?<(?=\w)")
_ESCAPE_OR_CLASS = re.compile(r"\\[pP]\{[\w=]+\}|\\.|\[(?:\\.|[^\]\\])*\]", re.DOTALL)
_ESCAPE_IN_CLASS = re.compile(r"(?<!-)\\[pP]\{[\w=]+\}|\\.", re.DOTALL)
# As ECMA-262 has them, which is what JSON Schema asks for.
_LINE_ENDS = [(10, 10), (13, 13), (0x2028, 0x2029)]
_CLASSES = {
    "DIGIT": [(48, 57)],
    "WORD": [(48, 57), (65, 90), (95, 95), (97, 122)],
    "SPACE": [(9, 13), (0x2000, 0x200A), (0x2028, 0x2029)]
    + [(code, code) for code in (32, 0xA0, 0x1680, 0x202F, 0x205F, 0x3000, 0xFEFF)],
}


def _complement(ranges: Ranges) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return [*gaps, (start, _LAST)] if start <= _LAST else gaps


def _characters(op: str, argument: Any) -> Ranges:
    match op:
        case "LITERAL":
            return [(argument, argument)]
        case "NOT_LITERAL":
            return _complement([(argument, argument)])
        case "ANY":
            return _complement(_LINE_ENDS)
        case "RANGE":
            return [argument]
        case "CATEGORY":
            ranges = _CLASSES[argument.name.rpartition("_")[2]]
            return _complement(ranges) if "_NOT_" in argument.name else ranges
        case "IN":
            ranges = [
                each for part, held in argument if held is not None for each in _characters(part.name, held)
            ]
            return _complement(ranges) if argument[0][0].name == "NEGATE" else ranges
    raise ValueError(op)


@cache
def _property_ranges(escape: str) -> str:
    r"""The inside of a class that equals `\p{…}`, which Python's parser does not know."""
    import regex

    try:
        runs = regex.finditer(f"{escape}+", "".join(map(chr, range(_LAST + 1))))
    except regex.error:
        return escape
    return "".join(rf"\U{run.start():08x}-\U{run.end() - 1:08x}" for run in runs) or escape


def _without_properties(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "[":
        return _ESCAPE_IN_CLASS.sub(lambda each: _property_ranges(each[0]) if each[0][2:] else each[0], text)
    return f"[{_property_ranges(text)}]" if text[2:] else text


class _Automaton:
    """Accepts every string in which the parsed pattern is found; if not `exact`, also some others."""

    START, FOUND = 0, 1

    def __init__(self, tree: Any) -> None:
        self.exact = True
        self.moves: list[list[tuple[Ranges, int]]] = [[(_ANYTHING, self.START)], [(_ANYTHING, self.FOUND)]]
        # Moves that take no character: always (""), or only at the start ("^") or the end ("$").
        self.jumps: list[list[tuple[str, int]]] = [[], []]
        try:
            self.jumps[self._add(tree, self._after(self.START))].append(("", self.FOUND))
        except (ValueError, OverflowError, RecursionError):
            self.exact = False
            self.moves, self.jumps = self.moves[:2], [[("", self.FOUND)], []]

    def _after(self, *sources: int, condition: str = "") -> int:
        state = len(self.moves)
        if state > _MOST_STATES:
            raise OverflowError
        self.moves.append([])
        self.jumps.append([])
        for source in sources:
            self.jumps[source].append((condition, state))
        return state

    def _add(self, tree: Any, state: int) -> int:
        for code, argument in tree:
            op = code.name
            if op == "BRANCH":
                state = self._after(*[self._add(branch, self._after(state)) for branch in argument[1]])
            elif op == "SUBPATTERN" and not any(argument[1:3]):
                state = self._add(argument[3], state)
            elif op in ("MAX_REPEAT", "MIN_REPEAT"):
                state = self._repeat(state, *argument)
            elif op == "AT" and "BOUNDARY" not in argument.name:
                state = self._after(state, condition="^" if "BEGINNING" in argument.name else "$")
            elif op in ("AT", "ASSERT", "ASSERT_NOT"):
                self.exact = False
            else:
                source, state = state, self._after()
                self.moves[source].append((_characters(op, argument), state))
        return state

    def _repeat(self, state: int, least: int, most: int, tree: Any) -> int:
        for _ in range(least):
            state = self._add(tree, self._after(state))
        if most == _parser.MAXREPEAT:
            loop = self._after(state)
            self.jumps[self._add(tree, self._after(loop))].append(("", loop))
            return self._after(loop)
        exits = [state]
        for _ in range(most - least):
            exits.append(self._add(tree, self._after(exits[-1])))
        return self._after(*exits)

    def spread(self, states: set[int] | States, allowed: str = "") -> States:
        reached, pending = set(states), list(states)
        while pending:
            for condition, state in self.jumps[pending.pop()]:
                if state not in reached and condition in allowed:
                    reached.add(state)
                    pending.append(state)
        return frozenset([self.FOUND] if self.FOUND in reached else reached)

    def step(self, states: States, code: int) -> States:
        moves = (move for state in states for move in self.moves[state])
        return self.spread({to for ranges, to in moves if any(low <= code <= high for low, high in ranges)})


class _Pattern(NamedTuple):
    """Found where each automaton gives the answer beside it; if not `exact`, perhaps not even there."""

    answers: dict[_Automaton, bool]
    exact: bool


@lru_cache(maxsize=64)
def _pattern(text: str) -> _Pattern:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parser.parse(_ESCAPE_OR_CLASS.sub(_without_properties, _NAMED_GROUP.sub("(?P<", text)))
    except (re.error, ValueError, OverflowError, RecursionError):
        return _Pattern({}, False)
    if tree.state.flags & ~re.UNICODE or "[:" in text:
        return _Pattern({}, False)
    steps, answers = list(tree), {}
    # A lookahead at the very start is a pattern of its own, which must be found or must not.
    if steps[:1] == [_BEGINNING]:
        while steps[1:] and steps[1][0].name in ("ASSERT", "ASSERT_NOT") and steps[1][1][0] > 0:
            code, (_, ahead) = steps.pop(1)
            answers[_Automaton([_BEGINNING, *ahead])] = code.name == "ASSERT"
    answers[_Automaton(steps)] = True
    usable = {automaton: answer for automaton, answer in answers.items() if answer or automaton.exact}
    return _Pattern(usable, all(automaton.exact for automaton in answers))


def _alphabet(logic: Logic, automata: list[_Automaton], excluded: set[str]) -> list[str]:
    """One character, readable if possible, from each set that nothing here tells apart."""
    sets = {tuple(ranges) for automaton in automata for moves in automaton.moves for ranges, _ in moves}
    sets |= {((ord(character),) * 2,) for character in set("".join(excluded))}
    edges = {edge for ranges in sets for low, high in ranges for edge in (low, high + 1) if edge <= _LAST}
    others = sorted(map(chr, edges | {0}), key=lambda character: (not character.isprintable(), character))
    logic.spend(len(others) * sum(map(len, sets)) // 200)
    classes: dict[tuple[bool, ...], str] = {}
    for character in [*_READABLE, *others]:
        code = ord(character)
        classes.setdefault(tuple(any(low <= code <= high for low, high in each) for each in sets), character)
    return list(classes.values())


def strings(
    logic: Logic, wanted: list[str], refused: list[str], excluded: set[str], least: int, most: float
) -> Iterator[str]:
    """Candidates, shortest first. If there is none, no string fits; any that there is needs checking."""
    patterns = [(_pattern(text), True) for text in wanted]
    patterns += [(pattern, False) for pattern in map(_pattern, refused) if pattern.exact]
    automata = [automaton for pattern, _ in patterns for automaton in pattern.answers]
    logic.spend(sum(map(len, excluded)) // 10 + sum(len(each.moves) for each in automata) // 10)
    alphabet = _alphabet(logic, automata, excluded)
    prefixes = {word[:end] for word in excluded for end in range(len(word) + 1)}
    successors: dict[tuple[States, ...], list[tuple[States, ...]]] = {}
    queue = deque([("", tuple(each.spread({each.START}, "^") for each in automata))])
    seen = set()
    while queue:
        text, states = queue.popleft()
        logic.spend(1 + len(alphabet) // 4 + len(text) // 1000)
        if len(text) >= least and text not in excluded:
            ends = (each.spread(at, "$" if text else "^$") for each, at in zip(automata, states, strict=True))
            answers = {(each, each.FOUND in end) for each, end in zip(automata, ends, strict=True)}
            if all((pattern.answers.items() <= answers) == is_wanted for pattern, is_wanted in patterns):
                yield text
        if len(text) >= most:
            continue
        if states not in successors:
            logic.spend(len(alphabet) * (1 + sum(map(len, states)) // 8))
            successors[states] = [
                tuple(each.step(at, ord(character)) for each, at in zip(automata, states, strict=True))
                for character in alphabet
            ]
        for character, following in zip(alphabet, successors[states], strict=True):
            longer = text + character
            key = (following, min(len(longer), least), longer if longer in prefixes else None)
            if key not in seen:
                seen.add(key)
                queue.append((longer, following))
