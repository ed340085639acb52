"""Lists the strings that match some patterns and miss others, by running their automata side by side."""

from collections import deque
from collections.abc import Iterator
from functools import lru_cache
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple, TypeAlias

from coco_tui.contract.solver.rules import RuleFactory
from coco_tui.schema.character_sets import ANYTHING, LAST, CharacterSet, Ranges
from coco_tui.schema.patterns import read
from coco_tui.schema.regex_parser import Anchor, Backreference, Group, Lookaround, Node, Repeat

# Beside the states, negative numbers mark what came before: the start, or a character of some set.
States: TypeAlias = frozenset[int]

_MAX_STATES = 5000
_READABLE = ascii_lowercase + digits + ascii_uppercase + "-_.!@/: "
_PRINTABLE_EXTRA_LENGTH = 8
_AT_START = -1
_END = -1


class _Assertion(NamedTuple):
    """Asserts that there is, or is not, a `mark` behind, or else a character of `ahead` next."""

    is_wanted: bool
    mark: int = 0
    ahead: Ranges = ()


def _within(code: int, ranges: Ranges) -> bool:
    return any(low <= code <= high for low, high in ranges)


class _Automaton:
    """Accepts every string in which the nodes are found; if not `exact`, also some others."""

    START, FOUND = 0, 1

    def __init__(self, nodes: list[Node]) -> None:
        self.exact = True
        self.moves: list[list[tuple[Ranges, int]]] = [[(ANYTHING, self.START)], [(ANYTHING, self.FOUND)]]
        # Moves that take no character.
        self.empty_moves: list[list[tuple[_Assertion | None, int]]] = [[], []]
        self.marks: dict[Ranges, int] = {}
        self.lookaheads: set[Ranges] = set()
        try:
            self.empty_moves[self._add(Group([nodes]), self.START)].append((None, self.FOUND))
        except (OverflowError, RecursionError):
            self.exact = False
            self.moves, self.empty_moves = self.moves[:2], [[(None, self.FOUND)], []]

    def _after(self, *sources: int, test: _Assertion | None = None) -> int:
        state = len(self.moves)
        if state > _MAX_STATES:
            raise OverflowError
        self.moves.append([])
        self.empty_moves.append([])
        for source in sources:
            self.empty_moves[source].append((test, state))
        return state

    def _add(self, node: Node, state: int) -> int:
        match node:
            case CharacterSet():
                source, state = state, self._after()
                self.moves[source].append((node.listed(), state))
            case Group(branches, _):
                ends = []
                for branch in branches:
                    end = self._after(state)
                    for each in branch:
                        end = self._add(each, end)
                    ends.append(end)
                state = self._after(*ends) if len(ends) > 1 else ends[0]
            case Repeat(body, least, most, _, _):
                state = self._repeat(state, least, most, body)
            case Anchor(is_start):
                state = self._after(
                    state, test=_Assertion(True, _AT_START) if is_start else _Assertion(False, 0, ANYTHING)
                )
            case Lookaround(CharacterSet() as one, _, _) | Lookaround(
                Group([[CharacterSet() as one]], _), _, _
            ):
                state = self._after(state, test=self._test(node, one.listed()))
            case Lookaround():
                self.exact = False
            case Backreference():
                self.exact = False
                state = self._repeat(state, 0, None, CharacterSet(ANYTHING))
        return state

    def _test(self, look: Lookaround, ranges: Ranges) -> _Assertion:
        if look.is_behind:
            return _Assertion(look.is_wanted, self.marks.setdefault(ranges, _AT_START - 1 - len(self.marks)))
        self.lookaheads.add(ranges)
        return _Assertion(look.is_wanted, 0, ranges)

    def _repeat(self, state: int, least: int, most: int | None, body: Node) -> int:
        for _ in range(least):
            state = self._add(body, self._after(state))
        if most is None:
            loop = self._after(state)
            self.empty_moves[self._add(body, self._after(loop))].append((None, loop))
            return self._after(loop)
        exits = [state]
        for _ in range(most - least):
            exits.append(self._add(body, self._after(exits[-1])))
        return self._after(*exits)

    def _closure(self, states: set[int] | States, following: int | None = None) -> States:
        """Return the states that empty moves lead to. A lookahead waits for the `following` character."""
        reached, pending = set(states), [state for state in states if state >= 0]
        while pending:
            for test, state in self.empty_moves[pending.pop()]:
                if state not in reached and (test is None or _passes(test, states, following)):
                    reached.add(state)
                    pending.append(state)
        return frozenset([self.FOUND] if self.FOUND in reached else reached)

    def start(self) -> States:
        return self._closure({self.START, _AT_START})

    def step(self, states: States, code: int) -> States:
        states = self._closure(states, code) if self.lookaheads else states
        moves = (move for state in states if state >= 0 for move in self.moves[state])
        marks = {mark for ranges, mark in self.marks.items() if _within(code, ranges)}
        return self._closure({to for ranges, to in moves if _within(code, ranges)} | marks)

    def accepts(self, states: States) -> bool:
        return self.FOUND in self._closure(states, _END)


def _passes(test: _Assertion, states: set[int] | States, following: int | None) -> bool:
    if test.mark:
        return (test.mark in states) == test.is_wanted
    return following is not None and _within(following, test.ahead) == test.is_wanted


class _Pattern(NamedTuple):
    """A pattern that matches where each automaton gives its answer. If not `exact`, it may match less."""

    answers: dict[_Automaton, bool]
    exact: bool


@lru_cache(maxsize=64)
def _pattern(text: str) -> _Pattern:
    tree = read(text).tree
    if tree is None:
        return _Pattern({}, False)
    branches = tree.root.branches
    steps: list[Node] = list(branches[0]) if len(branches) == 1 else [tree.root]
    answers = {}
    # A lookahead at the very start is a pattern of its own, which must be found or must not.
    if steps[:1] == [Anchor(True)]:
        while steps[1:] and isinstance(look := steps[1], Lookaround) and not look.is_behind:
            answers[_Automaton([Anchor(True), look.body])] = look.is_wanted
            del steps[1]
    answers[_Automaton(steps)] = True
    usable = {automaton: answer for automaton, answer in answers.items() if answer or automaton.exact}
    return _Pattern(usable, all(automaton.exact for automaton in answers))


def _alphabet(factory: RuleFactory, automata: list[_Automaton], excluded: set[str]) -> list[str]:
    """Return one character, readable if possible, from each set that no automaton tells apart."""
    sets = {ranges for automaton in automata for moves in automaton.moves for ranges, _ in moves}
    sets |= {ranges for automaton in automata for ranges in (*automaton.marks, *automaton.lookaheads)}
    sets |= {((ord(character),) * 2,) for character in set("".join(excluded))}
    edges = {edge for ranges in sets for low, high in ranges for edge in (low, high + 1) if edge <= LAST}
    others = sorted(map(chr, edges | {0}), key=lambda character: (not character.isprintable(), character))
    factory.spend(len(others) * sum(map(len, sets)) // 200)
    classes: dict[tuple[bool, ...], str] = {}
    for character in [*_READABLE, *others]:
        code = ord(character)
        classes.setdefault(tuple(_within(code, each) for each in sets), character)
    return list(classes.values())


def strings(
    factory: RuleFactory, wanted: list[str], refused: list[str], excluded: set[str], least: int, most: float
) -> Iterator[str]:
    """Yield candidates, shortest first. If there is none, no string fits; each one still needs checking.

    A printable one may go ahead of its turn: it reads better, and dialects disagree about line ends.
    """
    patterns = [(_pattern(text), True) for text in wanted]
    patterns += [(pattern, False) for pattern in map(_pattern, refused) if pattern.exact]
    automata = [automaton for pattern, _ in patterns for automaton in pattern.answers]
    factory.spend(sum(map(len, excluded)) // 10 + sum(len(each.moves) for each in automata) // 10)
    alphabet = _alphabet(factory, automata, excluded)
    prefixes = {word[:end] for word in excluded for end in range(len(word) + 1)}
    successors: dict[tuple[States, ...], list[tuple[States, ...]]] = {}
    queue = deque([("", tuple(each.start() for each in automata))])
    seen = set()
    unprintable: list[str] = []
    while queue:
        text, states = queue.popleft()
        if unprintable and len(text) > len(unprintable[0]) + _PRINTABLE_EXTRA_LENGTH:
            yield from unprintable
            unprintable = []
        factory.spend(1 + len(alphabet) // 4 + len(text) // 1000)
        if len(text) >= least and text not in excluded:
            answers = {(each, each.accepts(at)) for each, at in zip(automata, states, strict=True)}
            if all((pattern.answers.items() <= answers) == is_wanted for pattern, is_wanted in patterns):
                if text.isprintable():
                    yield text
                else:
                    unprintable.append(text)
        if len(text) >= most:
            continue
        if states not in successors:
            factory.spend(len(alphabet) * (1 + sum(map(len, states)) // 8))
            successors[states] = [
                tuple(each.step(at, ord(character)) for each, at in zip(automata, states, strict=True))
                for character in alphabet
            ]
        for character, following in zip(alphabet, successors[states], strict=True):
            longer = text + character
            key = (following, min(len(longer), least), longer if longer in prefixes else longer.isprintable())
            if key not in seen:
                seen.add(key)
                queue.append((longer, following))
    yield from unprintable
