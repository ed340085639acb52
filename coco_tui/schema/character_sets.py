"""Sets of characters, as a pattern's classes, escapes and literals describe them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple, TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]

LAST = 0x10FFFF
ANYTHING: Ranges = ((0, LAST),)
DIGITS: Ranges = ((48, 57),)
WORD: Ranges = ((48, 57), (65, 90), (95, 95), (97, 122))
LINE_ENDS: Ranges = ((10, 10), (13, 13), (0x2028, 0x2029))
SPACES: Ranges = (
    *((9, 13), (0x2000, 0x200A), (0x2028, 0x2029)),
    *((code, code) for code in (32, 0xA0, 0x1680, 0x202F, 0x205F, 0x3000, 0xFEFF)),
)
_LAST_CASED = 0x1E943


class CharacterSet(NamedTuple):
    r"""A set of characters: those in `ranges`, and those with one of the `properties`, such as `\p{L}`."""

    ranges: Ranges
    properties: tuple[str, ...] = ()
    negated: bool = False

    def listed(self) -> Ranges:
        """Return the whole set as ranges. Each new property costs one pass over Unicode."""
        return _listed(self)

    def in_either_case(self) -> "CharacterSet":
        codes, variants = _cases()
        ranges = self._replace(negated=False).listed()
        within = (codes[bisect_left(codes, low) : bisect_right(codes, high)] for low, high in ranges)
        others = [(other, other) for run in within for code in run for other in variants[code]]
        return CharacterSet(_merged([*ranges, *others]), (), self.negated)


def complement(ranges: Iterable[tuple[int, int]]) -> Ranges:
    gaps, start = [], 0
    for low, high in sorted(ranges):
        if low > start:
            gaps.append((start, low - 1))
        start = max(start, high + 1)
    return (*gaps, (start, LAST)) if start <= LAST else tuple(gaps)


def _merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    return complement(complement(ranges))


@lru_cache(maxsize=256)
def _listed(characters: CharacterSet) -> Ranges:
    ranges, properties, negated = characters
    others = complement([*ranges, *(each for name in properties for each in _ranges_of_property(name))])
    return others if negated else complement(others)


@lru_cache(maxsize=256)
def _ranges_of_property(escape: str) -> Ranges:
    import regex

    runs = regex.finditer(f"{escape}+", _all_characters())
    return tuple((run.start(), run.end() - 1) for run in runs)


@cache
def _all_characters() -> str:
    return "".join(map(chr, range(LAST + 1)))


@cache
def _cases() -> tuple[list[int], dict[int, list[int]]]:
    """Return the sorted characters that have another case, and the case variants of each."""
    families: dict[str, list[int]] = {}
    for character in map(chr, range(_LAST_CASED + 1)):
        if character.lower() != character.upper():
            families.setdefault(character.casefold(), []).append(ord(character))
    variants = {code: family for family in families.values() if len(family) > 1 for code in family}
    return sorted(variants), variants
