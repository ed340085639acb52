"""The comparisons and functions of JSONPath's filters."""

import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from coco_tui.util.jsonvalue import Json, VerbatimFloat
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.patterns import OversizedPattern, UnusablePattern, compile_pattern, too_slow

if TYPE_CHECKING:
    import regex

# What a path gives where it selects no value. It equals only itself.
NOTHING = object()

_NUMBERS = frozenset((int, float, VerbatimFloat))
_EXACT_IN_FLOAT = 2**53
_DOT_OR_LITERAL = lazy_pattern(r"\\.|\[(?:[^\]\\]|\\.)*+\]?|(\.)", re.DOTALL)
_MATCHING_SECONDS = 0.5
_SECONDS_PER_MATCH = 1e-4
_SECONDS_PER_CHARACTER = 2e-7


def are_equal(left: Json, right: Json) -> bool:
    """Compare as JSON does: true is not 1, and `1.0` is."""
    if type(left) in _NUMBERS:
        return type(right) in _NUMBERS and _order(left, right) == 0
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(are_equal, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(map(are_equal, left.values(), map(right.get, left)))
    return type(left) is type(right) and bool(left == right)


def is_less(left: Json, right: Json) -> bool:
    """Order two numbers or two strings. No other pair has an order."""
    if type(left) in _NUMBERS:
        return type(right) in _NUMBERS and _order(left, right) < 0
    return type(left) is str and type(right) is str and left < right


def _order(left: float, right: float) -> int:
    """Return -1, 0 or 1. Where a float may have lost digits, the numbers are compared as they are spelled."""
    order = (left > right) - (left < right)
    if type(left) is type(right) is not VerbatimFloat or (order and abs(left) < _EXACT_IN_FLOAT):
        return order
    from decimal import Decimal

    try:
        return int(Decimal(repr(left)).compare(Decimal(repr(right))))
    except ArithmeticError:
        return order


COMPARISONS: dict[str, Callable[[Json, Json], bool]] = {
    "==": are_equal,
    "!=": lambda left, right: not are_equal(left, right),
    "<": is_less,
    ">": lambda left, right: is_less(right, left),
    "<=": lambda left, right: is_less(left, right) or are_equal(left, right),
    ">=": lambda left, right: is_less(right, left) or are_equal(left, right),
}


def length(value: Json) -> Json:
    return len(value) if isinstance(value, str | list | dict) else NOTHING


class PatternMatcher:
    """Runs `match` and `search` for one query, within a time that grows only with the text searched."""

    def __init__(self) -> None:
        self._seconds_left = _MATCHING_SECONDS

    def matches(self, text: Json, pattern: Json, is_whole: bool) -> bool:
        if not (isinstance(text, str) and isinstance(pattern, str) and (compiled := _compile(pattern))):
            return False
        started = time.thread_time()
        self._seconds_left += _SECONDS_PER_MATCH + _SECONDS_PER_CHARACTER * len(text)
        timeout = min(max(self._seconds_left, 1e-6), _MATCHING_SECONDS + _SECONDS_PER_CHARACTER * len(text))
        try:
            return (compiled.fullmatch if is_whole else compiled.search)(text, timeout=timeout) is not None
        except (TimeoutError, MemoryError):
            raise too_slow(pattern) from None
        finally:
            self._seconds_left -= time.thread_time() - started


@lru_cache(maxsize=256)
def _compile(pattern: str) -> "regex.Pattern[str] | None":
    """Compile an I-Regexp, whose dot matches neither line break. By the RFC, a bad one matches nothing."""
    try:
        return compile_pattern(_DOT_OR_LITERAL.sub(lambda part: r"[^\r\n]" if part[1] else part[0], pattern))
    except OversizedPattern:
        raise
    except UnusablePattern:
        return None
