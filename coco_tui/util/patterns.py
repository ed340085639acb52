"""Matches the user's regular expressions with a timeout. `schema.patterns` matches a server's."""

from functools import lru_cache
from math import prod
from typing import TYPE_CHECKING, Any, AnyStr

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import dumps
from coco_tui.util.lazy_pattern import lazy_pattern
from coco_tui.util.text import clip

if TYPE_CHECKING:
    import regex

_BASE_TIMEOUT_SECONDS = 0.25
_SECONDS_PER_CHARACTER = 2e-7
_MAX_REPEATS = 200_000
_COUNTED_REPEAT = lazy_pattern(r"\\.|(\)?)\{(\d+)")


class UnusablePattern(CocoError):
    """A pattern that does not compile, or takes too long."""


class OversizedPattern(UnusablePattern):
    """A pattern that may be valid, but repeats too often to be compiled."""


def matches(pattern: AnyStr, text: AnyStr) -> bool:
    return _search(pattern, text) is not None


def extract(pattern: str, text: str) -> str | None:
    """Return the first group of the first match, or the whole match if the pattern has no group."""
    found = _search(pattern, text)
    return found[min(found.re.groups, 1)] if found else None


def _search(pattern: AnyStr, text: AnyStr) -> "regex.Match[Any] | None":
    timeout = _BASE_TIMEOUT_SECONDS + _SECONDS_PER_CHARACTER * len(text)
    try:
        return _compile_cached(pattern).search(text, timeout=timeout)
    except (TimeoutError, MemoryError):
        raise too_slow(pattern) from None


def too_slow(pattern: str | bytes) -> UnusablePattern:
    return UnusablePattern(f"the pattern {brief_pattern(pattern)} takes too long to match")


def compile_pattern(pattern: AnyStr) -> "regex.Pattern[AnyStr]":
    import regex

    try:
        if _unrolled_size(_text(pattern)) > _MAX_REPEATS:
            raise OversizedPattern(
                f"the pattern {brief_pattern(pattern)} counts more than {_MAX_REPEATS:,} repeats",
                "Write + or * in place of a large count.",
            )
        return regex.compile(pattern)
    except (regex.error, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise UnusablePattern(f"the pattern {brief_pattern(pattern)} cannot be compiled: {error}") from None


@lru_cache(maxsize=256)
def _compile_cached(pattern: str | bytes) -> "regex.Pattern[Any]":
    return compile_pattern(pattern)


def _unrolled_size(pattern: str) -> int:
    """Return an upper bound on the compiled size. Compiling unrolls counted repeats, and has no timeout."""
    repeats = [(group, max(int(count), 1)) for group, count in _COUNTED_REPEAT.findall(pattern) if count]
    of_groups = prod(count for group, count in repeats if group)
    return of_groups * (1 + sum(count for group, count in repeats if not group))


def _text(pattern: str | bytes) -> str:
    return pattern if isinstance(pattern, str) else pattern.decode(errors="replace")


def brief_pattern(pattern: str | bytes) -> str:
    return dumps(clip(_text(pattern).removeprefix("(?i)"), 40))
