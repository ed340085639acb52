"""Parses JSONPath (RFC 9535) into segments, selectors and filter expressions."""

import re
from typing import NamedTuple, NoReturn, TypeAlias

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonError, loads
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import clip

_MAX_INDEX = 2**53 - 1
_MAX_NESTING = 40
_BLANKS = lazy_pattern(r"[ \t\r\n]*")
# ASCII letters, digits, `_` and all beyond ASCII. Listing what is allowed would take 4 ms to compile.
_NAME = lazy_pattern(r"(?![0-9])[^\0-/:-@\[-^`{-\x7f\ud800-\udfff]+")
_INTEGER = lazy_pattern(r"0|-?[1-9][0-9]*")
_NUMBER = lazy_pattern(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_STRING = lazy_pattern(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""", re.DOTALL)
_QUOTE_OR_ESCAPE = lazy_pattern(r'\\.|"', re.DOTALL)
# Turns a single-quoted string into JSON. An escaped double quote is an error in it, and stays one.
_REQUOTED = {"\\'": "'", '"': '\\"', '\\"': "\\?"}
_SURROGATE = lazy_pattern("[\ud800-\udfff]")
_COMPARISON = lazy_pattern(r"[=!]=|[<>]=?")
_WORD = lazy_pattern(r"[a-z][a-z0-9_]*")
_CONSTANTS = {"true": True, "false": False, "null": None}
# What each function takes, and whether it gives a value or is a test.
FUNCTIONS = {
    "length": (("value",), "value"),
    "count": (("nodes",), "value"),
    "value": (("nodes",), "value"),
    "match": (("value", "value"), "test"),
    "search": (("value", "value"), "test"),
}


class PathError(CocoError):
    """A text that is not a path. `position` is the index of the first character that does not fit."""

    def __init__(self, text: str, position: int, problem: str, hint: str = "") -> None:
        place = f"column {position + 1}" if position < len(text) else "the end"
        super().__init__(
            f"{clip(text, 200)!r} is not a path: {problem} at {place}",
            hint or 'Write JSONPath, such as $.rows[*].id, $..time, $["a-b"] or $.rows[?@.age > 3].',
        )
        self.position, self.problem = position, problem


class Wildcard(NamedTuple):
    """The selector `*`."""


class Filter(NamedTuple):
    """The selector `?test`."""

    test: "Expression"


# A string selects a member, and an integer an item.
Selector: TypeAlias = str | int | slice | Wildcard | Filter


class Segment(NamedTuple):
    """One step of a path. It starts at `position` in the path's text."""

    selectors: tuple[Selector, ...]
    is_descendant: bool = False
    position: int = 0

    @property
    def is_singular(self) -> bool:
        return (
            not self.is_descendant and len(self.selectors) == 1 and isinstance(self.selectors[0], str | int)
        )


class Constant(NamedTuple):
    """A string, number, boolean or null in a filter."""

    value: Json


class Subquery(NamedTuple):
    """A path in a filter, from `@` if it is relative, and else from `$`."""

    is_relative: bool
    segments: tuple[Segment, ...]

    @property
    def is_singular(self) -> bool:
        return all(segment.is_singular for segment in self.segments)


class Operation(NamedTuple):
    """An operator or a function, with its operands."""

    name: str
    operands: tuple["Expression", ...]


Expression: TypeAlias = Constant | Subquery | Operation


def parse_segments(text: str) -> tuple[Segment, ...]:
    return _Parser(text).path()


class _Parser:
    """A recursive descent parser with one method for each rule of the grammar."""

    def __init__(self, text: str) -> None:
        self._text, self._position, self._depth = text, 0, 0

    def path(self) -> tuple[Segment, ...]:
        self._expect("$")
        segments = self._segments()
        if self._position < len(self._text):
            self._fail("expected . or [")
        return segments

    def _fail(self, problem: str, position: int | None = None) -> NoReturn:
        raise PathError(self._text, self._position if position is None else position, problem)

    def _match(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._position)
        self._position = match.end() if match else self._position
        return match[0] if match else ""

    def _take(self, token: str) -> bool:
        is_next = self._text.startswith(token, self._position)
        self._position += len(token) if is_next else 0
        return is_next

    def _take_spaced(self, token: str) -> bool:
        """Take the token if it is next, and the blanks around it in any case."""
        self._match(_BLANKS)
        is_next = self._take(token)
        self._match(_BLANKS)
        return is_next

    def _expect(self, token: str, expected: str = "") -> None:
        if not self._take(token):
            is_assignment = self._text.startswith("=", self._position)
            self._fail(f"expected {'==' if is_assignment and self._depth else expected or token}")

    def _segments(self) -> tuple[Segment, ...]:
        segments: list[Segment] = []
        while True:
            start = self._position
            self._match(_BLANKS)
            is_descendant = self._take("..")
            if self._take("["):
                selectors = self._selectors()
            elif is_descendant or self._take("."):
                selectors = (self._shorthand(),)
            else:
                self._position = start
                return tuple(segments)
            segments.append(Segment(selectors, is_descendant, start))

    def _shorthand(self) -> Selector:
        return Wildcard() if self._take("*") else self._match(_NAME) or self._fail("expected a name or *")

    def _selectors(self) -> tuple[Selector, ...]:
        self._match(_BLANKS)
        selectors = [self._selector()]
        while self._take_spaced(","):
            selectors.append(self._selector())
        is_filter = isinstance(selectors[-1], Filter)
        self._depth += is_filter
        self._expect("]")
        self._depth -= is_filter
        return tuple(selectors)

    def _selector(self) -> Selector:
        if self._take("*"):
            return Wildcard()
        if self._take("?"):
            return Filter(self._disjunction())
        if (name := self._string()) is not None:
            return name
        start = self._integer()
        if self._take_spaced(":"):
            stop = self._integer()
            return slice(start, stop, self._integer() if self._take_spaced(":") else None)
        return self._fail("expected a quoted name, an index, * or ?") if start is None else start

    def _integer(self) -> int | None:
        start, digits = self._position, self._match(_INTEGER)
        if len(digits) > 17 or (digits and abs(int(digits)) > _MAX_INDEX):
            self._fail("the index is too large", start)
        return int(digits) if digits else None

    def _string(self) -> str | None:
        start = self._position
        if not self._text.startswith(("'", '"'), start):
            return None
        quoted = self._match(_STRING) or self._fail("expected a closing quote", len(self._text))
        if quoted[0] == "'":
            quoted = f'"{_QUOTE_OR_ESCAPE.sub(lambda part: _REQUOTED.get(part[0], part[0]), quoted[1:-1])}"'
        try:
            string: str = loads(quoted)
        except JsonError:
            self._fail("a bad escape or a control character in the string", start)
        return (
            self._fail("half a surrogate pair in the string", start) if _SURROGATE.search(string) else string
        )

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > _MAX_NESTING:
            problem = f"the filter is nested more than {_MAX_NESTING} levels deep"
            raise PathError(self._text, self._position, problem, "Flatten it.")

    def _disjunction(self) -> Expression:
        self._descend()
        operands = [self._conjunction()]
        while self._take_spaced("||"):
            operands.append(self._conjunction())
        self._depth -= 1
        return Operation("||", tuple(operands)) if len(operands) > 1 else operands[0]

    def _conjunction(self) -> Expression:
        operands = [self._test()]
        while self._take_spaced("&&"):
            operands.append(self._test())
        return Operation("&&", tuple(operands)) if len(operands) > 1 else operands[0]

    def _test(self) -> Expression:
        is_negated = self._take_spaced("!")
        start = self._position
        if self._take("("):
            test = self._disjunction()
            self._expect(")")
        else:
            test = self._operand()
            self._match(_BLANKS)
            if not is_negated and (operator := self._match(_COMPARISON)):
                self._check_value(test, start)
                return Operation(operator, (test, self._argument("value")))
            if not isinstance(test, Subquery) and _gives_value(test):
                self._fail("expected a comparison, such as ==")
        return Operation("!", (test,)) if is_negated else test

    def _argument(self, kind: str) -> Expression:
        self._match(_BLANKS)
        start, argument = self._position, self._operand()
        if kind == "value":
            self._check_value(argument, start)
        elif not isinstance(argument, Subquery):
            self._fail("expected a path", start)
        self._match(_BLANKS)
        return argument

    def _check_value(self, expression: Expression, position: int) -> None:
        if not _gives_value(expression):
            self._fail("expected a single value", position)

    def _operand(self) -> Expression:
        start = self._position
        if (is_relative := self._take("@")) or self._take("$"):
            return Subquery(is_relative, self._segments())
        if (string := self._string()) is not None:
            return Constant(string)
        if number := self._match(_NUMBER):
            try:
                return Constant(loads(number))
            except JsonError as error:
                self._fail(error.message, start)
        word = self._match(_WORD)
        if word and self._take("("):
            return self._call(word, start)
        if word not in _CONSTANTS:
            self._fail("expected @, a quoted string, a number, true, false or null", start)
        return Constant(_CONSTANTS[word])

    def _call(self, name: str, start: int) -> Operation:
        if name not in FUNCTIONS:
            self._fail(f"expected one of the functions {', '.join(FUNCTIONS)}", start)
        self._descend()
        arguments: list[Expression] = []
        for kind in FUNCTIONS[name][0]:
            if arguments:
                self._expect(",", "a comma")
            arguments.append(self._argument(kind))
        self._expect(")")
        self._depth -= 1
        return Operation(name, tuple(arguments))


def _gives_value(expression: Expression) -> bool:
    if isinstance(expression, Operation):
        return FUNCTIONS[expression.name][1] == "value"
    return isinstance(expression, Constant) or expression.is_singular
