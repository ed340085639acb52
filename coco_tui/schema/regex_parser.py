"""Parses a schema's pattern as ECMA-262 does with the `u` flag, which is what JSON Schema asks for.

Servers also publish patterns that this grammar refuses. Those whose meaning is beyond doubt, such as
`[\\w-.]` or `(?P<name>…)`, are read as their authors meant them, and the tree says what is nonstandard.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from time import thread_time
from typing import NamedTuple, TypeAlias

from coco_tui.schema.character_sets import (
    ANYTHING,
    DIGITS,
    LAST,
    LINE_ENDS,
    SPACES,
    WORD,
    CharacterSet,
    complement,
)
from coco_tui.util.lazy_pattern import lazy_pattern


class Anchor(NamedTuple):
    """An anchor at the start or the end of the text."""

    is_start: bool


class Group(NamedTuple):
    """A group of alternative branches. `number` is 0 unless it captures."""

    branches: "list[list[Node]]"
    number: int = 0


class Lookaround(NamedTuple):
    """A lookahead or a lookbehind. It is negative unless `is_wanted`."""

    body: "Node"
    is_behind: bool
    is_wanted: bool


class Repeat(NamedTuple):
    """A quantified node. `captures` are the numbers of the groups in its body."""

    body: "Node"
    least: int
    most: int | None
    is_lazy: bool
    captures: range


@dataclass
class Backreference:
    """A backreference. It has several `numbers` where groups share a name."""

    ignores_case: bool
    numbers: list[int] = field(default_factory=list)


Node: TypeAlias = CharacterSet | Anchor | Group | Lookaround | Repeat | Backreference


class SyntaxTree(NamedTuple):
    """The syntax tree of a pattern."""

    root: Group
    # The numbers of the groups that a backreference reads.
    referenced: frozenset[int]
    # The first piece that ECMA-262 refuses, if any.
    foreign: str


class PatternSyntaxError(ValueError):
    """The text is not a valid pattern."""


_MAX_DEPTH = 50
# Listing the characters of a property, or the other cases of a wide class, takes milliseconds.
_MAX_PROPERTIES = 40
_TIMEOUT_SECONDS = 1.0
_SYNTAX = "^$\\.*+?()[]{}|/"
_CLASSES = {"d": DIGITS, "s": SPACES, "w": WORD}
_CONTROLS = {"t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_NAME = r"((?:[^\W\d]|\$)[\w$]*)"
_QUANTIFIER = lazy_pattern(r"(?:([*+?])|\{([0-9]{1,20})(,([0-9]{0,20}))?\})(\??)")
_LOOK = lazy_pattern(r"\(\?(<?)([=!])")
_CAPTURE = lazy_pattern(rf"\((?!\?)|\(\?(P?)<{_NAME}>")
_MODIFIERS = lazy_pattern(r"\(\?([ims]*)(?:-([ims]*))?:")
_LEADING_FLAGS = lazy_pattern(r"\(\?([ims]+)\)")
_REFERENCE = lazy_pattern(rf"\\([1-9][0-9]{{0,8}})|\\k<{_NAME}>|\(\?P={_NAME}\)")
_ASSERTION = lazy_pattern(r"[$^]|\\[bBAZz]")
_PROPERTY = lazy_pattern(r"\\[pP](?:\{((?:\w+=)?\w+)\}|([A-Z]))", re.ASCII)
_PAIR = lazy_pattern(r"\\u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_HEXADECIMAL = lazy_pattern(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]+)\})")
_CONTROL = lazy_pattern(r"\\c([A-Za-z])|\\0(?![0-9])")
_RANGE_DASH = lazy_pattern(r"-(?=[^\]])")
# Dialects disagree on these: a POSIX class within a class, and a count that has no lower bound.
_POSIX_CLASS = lazy_pattern(r"\[:\^?[a-z]+:\]\S{0,40}?\]")
_OPEN_COUNT = lazy_pattern(r"\{,[0-9]+\}")


def parse(text: str) -> SyntaxTree:
    return _Parser(text).tree()


class _Parser:
    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0
        self._flags: set[str] = set()
        self._foreign = ""
        self._deadline = thread_time() + _TIMEOUT_SECONDS
        self._properties: set[str] = set()
        self._captures = 0
        self._names: dict[str, list[int]] = {}
        self._open: list[int] = []
        # For the root and each open group, where it begins and which of its branches is being read.
        self._branch_path: list[tuple[int, int]] = []
        self._paths_by_name: dict[str, list[tuple[int, int]]] = {}
        # Each with the name or number that it gives, and the groups around it.
        self._references: list[tuple[Backreference, str, list[int]]] = []

    def tree(self) -> SyntaxTree:
        if flags := self._take(_LEADING_FLAGS):
            self._flags = set(flags[1])
            self._note_nonstandard(flags[0])
        root = Group(self._branches())
        if self._at < len(self._text):
            raise PatternSyntaxError("a ) closes no group")
        for reference, name, around in self._references:
            numbers = [int(name)] if name.isdigit() else self._names.get(name)
            if not numbers or numbers[0] > self._captures:
                raise PatternSyntaxError(f"there is no group {name}")
            # A group has captured nothing while it is still open.
            reference.numbers = [number for number in numbers if number not in around]
        referenced = frozenset(number for each, _, _ in self._references for number in each.numbers)
        return SyntaxTree(root, referenced, self._foreign)

    def _take(self, token: re.Pattern[str]) -> re.Match[str] | None:
        if match := token.match(self._text, self._at):
            self._at = match.end()
        return match

    def _skip(self, text: str) -> bool:
        found = self._text.startswith(text, self._at)
        self._at += len(text) if found else 0
        return found

    def _next(self) -> str:
        if self._at == len(self._text):
            raise PatternSyntaxError("it ends within a class or an escape")
        self._at += 1
        return self._text[self._at - 1]

    def _note_nonstandard(self, piece: str) -> None:
        self._foreign = self._foreign or piece

    def _branches(self) -> list[list[Node]]:
        branches: list[list[Node]] = [[]]
        start = self._at
        self._branch_path.append((start, 0))
        while self._text[self._at : self._at + 1] not in ("", ")"):
            if self._skip("|"):
                self._branch_path[-1] = start, len(branches)
                branches.append([])
            else:
                branches[-1].append(self._assertion() or self._repeated())
        self._branch_path.pop()
        return branches

    def _body(self, number: int = 0) -> Group:
        """Parse the rest of a group whose opening has been read."""
        if len(self._open) == _MAX_DEPTH:
            raise OverflowError("it nests too deep")
        self._open.append(number)
        group = Group(self._branches(), number)
        self._open.pop()
        if not self._skip(")"):
            raise PatternSyntaxError("a group is not closed")
        return group

    def _assertion(self) -> Node | None:
        if look := self._take(_LOOK):
            return Lookaround(self._body(), bool(look[1]), look[2] == "=")
        if not (match := self._take(_ASSERTION)):
            return None
        sign = match[0][-1]
        if sign in "bB":
            word = self._cased(CharacterSet(WORD))
            return Group(
                [
                    [Lookaround(word, True, after_word), Lookaround(word, False, after_word == (sign == "B"))]
                    for after_word in (True, False)
                ]
            )
        if sign in "AZz":
            self._note_nonstandard(match[0])
        elif "m" in self._flags:
            return Lookaround(CharacterSet(complement(LINE_ENDS)), sign == "^", False)
        return Anchor(sign in "^A")

    def _repeated(self) -> Node:
        first = self._captures + 1
        atom = self._atom()
        if not (match := self._take(_QUANTIFIER)):
            return atom
        sign, low, comma, high, lazy = match.groups()
        least, most = _QUANTIFIERS[sign] if sign else (int(low), int(high) if high else None)
        most = most if sign or comma else least
        if most is not None and most < least:
            raise PatternSyntaxError(f"{match[0]} counts backwards")
        return Repeat(atom, least, most, bool(lazy), range(first, self._captures + 1))

    def _atom(self) -> Node:
        if match := self._take(_REFERENCE):
            if match[3]:
                self._note_nonstandard(match[0])
            reference = Backreference("i" in self._flags)
            self._references.append((reference, match[1] or match[2] or match[3], list(self._open)))
            return reference
        if self._text[self._at] == "(":
            return self._group()
        if match := self._take(_QUANTIFIER) or self._take(_OPEN_COUNT):
            raise PatternSyntaxError(f"{match[0]} is not a valid repeat here")
        if self._skip("."):
            return CharacterSet(ANYTHING if "s" in self._flags else complement(LINE_ENDS))
        if self._skip("["):
            return self._cased(self._class())
        if self._text[self._at] in "{}]":
            self._note_nonstandard(self._text[self._at])
        return self._cased(_as_set(self._character(in_class=False)))

    def _cased(self, characters: CharacterSet) -> CharacterSet:
        if "i" not in self._flags:
            return characters
        if thread_time() > self._deadline:
            raise OverflowError("it takes too long to read")
        return characters.in_either_case()

    def _group(self) -> Group:
        if match := self._take(_CAPTURE):
            self._captures += 1
            if match[1]:
                self._note_nonstandard(match[0])
            if match[2]:
                self._name(match[2])
            return self._body(self._captures)
        if not (match := self._take(_MODIFIERS)):
            raise PatternSyntaxError(f"no group begins with {self._text[self._at : self._at + 3]}")
        outer = self._flags
        self._flags = outer.union(match[1]).difference(match[2] or "")
        group = self._body()
        self._flags = outer
        return group

    def _name(self, name: str) -> None:
        """Register a group's name. Groups may share a name only if they are in different branches."""
        if earlier := self._paths_by_name.get(name):
            steps = zip(earlier, self._branch_path, strict=False)
            if not any(theirs[0] == ours[0] and theirs[1] != ours[1] for theirs, ours in steps):
                raise PatternSyntaxError(f"two groups are named {name[:40]}")
        self._paths_by_name[name] = list(self._branch_path)
        self._names.setdefault(name, []).append(self._captures)

    def _class(self) -> CharacterSet:
        negated = self._skip("^")
        parts = []
        while not self._skip("]"):
            start = self._at
            if _POSIX_CLASS.match(self._text, start):
                raise PatternSyntaxError("ECMA-262 has no POSIX classes")
            low = self._character(in_class=True)
            if not self._take(_RANGE_DASH):
                parts.append(_as_set(low))
                continue
            high = self._character(in_class=True)
            if not (isinstance(low, int) and isinstance(high, int)):
                self._note_nonstandard(self._text[start : self._at])
                parts += map(_as_set, (low, ord("-"), high))
            elif low > high:
                raise PatternSyntaxError("a range runs backwards")
            else:
                parts.append(CharacterSet(((low, high),)))
        ranges = tuple(each for part in parts for each in part.ranges)
        return CharacterSet(ranges, tuple(each for part in parts for each in part.properties), negated)

    def _character(self, *, in_class: bool) -> int | CharacterSet:
        """Parse one code point, or the set that an escape stands for."""
        if not self._text.startswith("\\", self._at):
            return ord(self._next())
        if match := self._take(_PROPERTY):
            return self._property(match)
        if match := self._take(_PAIR):
            return 0x10000 + (int(match[1], 16) - 0xD800) * 0x400 + int(match[2], 16) - 0xDC00
        if match := self._take(_HEXADECIMAL):
            if (code := int(match[1] or match[2] or match[3], 16)) > LAST:
                raise PatternSyntaxError("an escape is beyond Unicode")
            return code
        if match := self._take(_CONTROL):
            return ord(match[1]) % 32 if match[1] else 0
        self._at += 1
        sign = self._next()
        if sign in "dswDSW":
            ranges = self._cased(CharacterSet(_CLASSES[sign.lower()])).ranges
            return CharacterSet(ranges if sign.islower() else complement(ranges))
        if sign in _CONTROLS or sign == "b":
            return _CONTROLS.get(sign, 8)
        if sign.isascii() and sign.isalnum():
            raise PatternSyntaxError(f"\\{sign} is not a valid escape here")
        if sign not in _SYNTAX and not (in_class and sign == "-"):
            self._note_nonstandard(f"\\{sign}")
        return ord(sign)

    def _property(self, match: re.Match[str]) -> CharacterSet:
        name = match[1] or match[2]
        self._properties.add(name)
        if len(self._properties) > _MAX_PROPERTIES:
            raise OverflowError("it names too many Unicode properties")
        if not _is_property(name):
            raise PatternSyntaxError(f"{match[0][:40]} names no Unicode property")
        # ECMA-262 wants braces, and `Script=` before a script's name.
        if match[2] or ("=" not in name and _is_property(f"Script={name}")):
            self._note_nonstandard(match[0])
        return CharacterSet((), (f"{match[0][:2]}{{{name}}}",))


@lru_cache(maxsize=256)
def _is_property(name: str) -> bool:
    import regex

    try:
        return bool(regex.compile(rf"\p{{{name}}}"))
    except (regex.error, OverflowError):
        return False


def _as_set(character: int | CharacterSet) -> CharacterSet:
    return CharacterSet(((character, character),)) if isinstance(character, int) else character
