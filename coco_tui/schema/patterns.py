"""Matches a schema's patterns as ECMA-262 does, with a time limit on each and on all together."""

from functools import cached_property, lru_cache
from time import monotonic, thread_time
from typing import TYPE_CHECKING

from coco_tui.schema.character_sets import CharacterSet
from coco_tui.schema.regex_parser import (
    Anchor,
    Backreference,
    Group,
    Lookaround,
    Node,
    PatternSyntaxError,
    Repeat,
    SyntaxTree,
    parse,
)
from coco_tui.util.patterns import UnusablePattern, brief_pattern, too_slow

if TYPE_CHECKING:
    import regex

# An ordinary match may take this long. Anything more is an overrun.
_SECONDS_PER_MATCH = 5e-5
_SECONDS_PER_CHARACTER = 2e-7
# Overruns may add up to these limits. They are reset after a time without any.
_SECONDS_PER_PATTERN = 0.25
_SECONDS_IN_ALL = 1.0
_QUIET_SECONDS = 2.0
# Once slow patterns have used up the whole, this keeps the others working.
_MIN_SECONDS = 0.01

_LONG_TEXT = 100_000
_MAX_LENGTH = 30_000
_LONGEST_TRANSLATION = 400_000
_LONGEST_LITERAL = 100
_MAX_SIZE = 200_000
_LARGE = 2_000
_MAX_REPEAT_COUNT = 2**32 - 2


class _TimeBudget:
    """Accounts for the time that slow matches take. All matching shares it, so the limit cannot multiply."""

    def __init__(self) -> None:
        self._by_pattern: dict[str, float] = {}
        self._total = self._latest = 0.0

    def left(self, pattern: str) -> float:
        if self._latest and monotonic() - self._latest > _QUIET_SECONDS:
            self._by_pattern, self._total, self._latest = {}, 0.0, 0.0
        own = self._by_pattern.get(pattern, 0.0)
        shared = max(_SECONDS_IN_ALL - self._total, _MIN_SECONDS - own)
        return max(min(_SECONDS_PER_PATTERN - own, shared), 0.0)

    def add(self, pattern: str, seconds: float) -> None:
        """Add a match's excess time. A quick match adds a negative time, which makes up for slow ones."""
        self._total = max(self._total + seconds, 0.0)
        if (own := self._by_pattern.pop(pattern, 0.0) + seconds) > 0:
            self._by_pattern[pattern], self._latest = own, monotonic()

    def add_compiling(self, seconds: float) -> None:
        self._total, self._latest = self._total + seconds, monotonic()


_time_budget = _TimeBudget()


def matches(pattern: str, text: str) -> bool:
    """Return whether the pattern is found in the text. Raise UnusablePattern if that cannot be told."""
    search = read(pattern).compiled.search
    ordinary = _SECONDS_PER_MATCH + _SECONDS_PER_CHARACTER * len(text)
    timeout, start = ordinary + _time_budget.left(pattern), thread_time()
    try:
        # The library counts other threads' work as its own, so only a long match lets them run.
        return search(text, timeout=timeout, concurrent=len(text) > _LONG_TEXT) is not None
    except (TimeoutError, MemoryError):
        raise too_slow(pattern) from None
    finally:
        _time_budget.add(pattern, thread_time() - start - ordinary)


class Pattern:
    """A parsed pattern. If parsing failed, `tree` is None and `problem` says why."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.tree: SyntaxTree | None = None
        self.problem = ""
        self.is_malformed = False
        try:
            if len(text) > _MAX_LENGTH:
                raise OverflowError("it is too long")
            self.tree = parse(text)
        except (PatternSyntaxError, OverflowError) as error:
            self.problem, self.is_malformed = str(error), isinstance(error, PatternSyntaxError)

    @cached_property
    def _size(self) -> int:
        return _size(self.tree.root, self.tree.referenced) if self.tree else 0

    @cached_property
    def compiled(self) -> "regex.Pattern[str]":
        import regex

        if not self.tree or self._size > _MAX_SIZE:
            raise self._uncompilable(self.problem or "it repeats too often")
        if self._size > _LARGE and _time_budget.left(self._text) <= _MIN_SECONDS:
            raise too_slow(self._text)
        root, referenced, _ = self.tree
        start = thread_time()
        try:
            source = _empty_groups(referenced) + _RegexWriter(referenced).of(root)
            if len(source) > _LONGEST_TRANSLATION:
                raise OverflowError("it is too long")
            return regex.compile(source, regex.VERSION0, cache_pattern=False)
        except (regex.error, OverflowError, RecursionError) as error:
            raise self._uncompilable(str(error)) from None
        finally:
            _time_budget.add_compiling(thread_time() - start)

    def _uncompilable(self, reason: str) -> UnusablePattern:
        return UnusablePattern(f"the pattern {brief_pattern(self._text)} cannot be compiled: {reason}")


@lru_cache(maxsize=1024)
def read(pattern: str) -> Pattern:
    return Pattern(pattern)


def _size(node: Node, referenced: frozenset[int]) -> int:
    """Estimate the compiled size. Compiling unrolls each counted repeat, and has no timeout."""
    match node:
        case CharacterSet(ranges, properties, _):
            return 1 + len(ranges) + len(properties)
        case Group(branches, _):
            return 1 + sum(_size(each, referenced) for branch in branches for each in branch)
        case Lookaround(body, _, _):
            return 1 + _size(body, referenced)
        case Repeat(body, least, most, _, captures):
            copies = max(least + (most != least), 1)
            return copies * (_size(body, referenced) + len(referenced.intersection(captures)))
        case Backreference(_, numbers):
            return 1 + len(numbers)
    return 1


class _RegexWriter:
    """Writes nodes in the `regex` library's syntax, using nothing that the two dialects read differently."""

    def __init__(self, referenced: frozenset[int]) -> None:
        self._referenced = referenced
        self._characters = 0

    def of(self, node: Node, backwards: bool = False) -> str:
        match node:
            case CharacterSet():
                self._characters += 1
                # The library can take minutes to prepare a long literal, and no timeout covers that.
                is_cut = self._characters % _LONGEST_LITERAL == 0
                return f"(?:(?={_class(node)})(?s:.))" if is_cut else _class(node)
            case Anchor(is_start):
                return r"\A" if is_start else r"\Z"
            case Group(branches, number):
                parts = ("".join(self.of(each, backwards) for each in branch) for branch in branches)
                return (f"(?P<g{number}>" if number in self._referenced else "(?:") + "|".join(parts) + ")"
            case Lookaround(body, is_behind, is_wanted):
                opening = ("(?<" if is_behind else "(?") + ("=" if is_wanted else "!")
                return f"{opening}{self.of(body, is_behind)})"
            case Repeat(body, least, most, is_lazy, captures):
                inside = self.of(body, backwards)
                # Each round forgets what the one before captured.
                if emptied := _empty_groups(self._referenced.intersection(captures)):
                    inside = f"(?:{inside}{emptied})" if backwards else f"(?:{emptied}{inside})"
                limit = "" if most is None or most > _MAX_REPEAT_COUNT else most
                return f"{inside}{{{least},{limit}}}" + ("?" if is_lazy else "")
            case Backreference(ignores_case, numbers):
                inside = "".join(f"(?P=g{each})" for each in numbers)
                return f"(?i:{inside})" if ignores_case else f"(?:{inside})"


def _class(characters: CharacterSet) -> str:
    ranges, properties, negated = characters
    spans = (rf"\U{low:08x}" + (rf"-\U{high:08x}" if high > low else "") for low, high in ranges)
    if inside := "".join([*spans, *properties]):
        return f"[^{inside}]" if negated else f"[{inside}]"
    return "(?s:.)" if negated else "(?:(?!))"


def _empty_groups(numbers: frozenset[int]) -> str:
    """Write empty groups, since in ECMA-262 a reference to an unset group matches the empty text."""
    return "".join(f"(?P<g{number}>)" for number in sorted(numbers))
