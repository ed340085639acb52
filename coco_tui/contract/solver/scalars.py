"""Finds a number or a string that meets a set of atoms."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, count, islice
from math import ceil, floor, gcd, lcm
from string import ascii_lowercase

from coco_tui.contract.solver.atoms import Atoms, NoValue
from coco_tui.contract.solver.regexes import strings
from coco_tui.contract.solver.rules import RuleFactory, UndecidedError, exact
from coco_tui.util.jsonvalue import Json

_MAX_TRIES = 300
_MAX_STRING_LENGTH = 2**20 + 1
_SAMPLES = {
    "date": "2026-01-01",
    "date-time": "2026-01-01T00:00:00Z",
    "duration": "P1D",
    "email": "a@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "time": "00:00:00Z",
    "uri": "https://example.com",
    "url": "https://example.com",
    "uuid": "00000000-0000-4000-8000-000000000000",
}
_WIDER_FORMATS = {
    "email": ("idn-email",),
    "hostname": ("idn-hostname",),
    "iri": ("iri-reference",),
    "uri": ("uri-reference", "iri", "iri-reference"),
    "uri-reference": ("iri-reference",),
    "url": ("uri",),
    **{f"uuid{version}": ("uuid",) for version in range(1, 9)},
}


def _unless_format_refused(value: Json, atoms: Atoms) -> Json:
    """Return the value unless it must break a format, which cannot be shown: formats are not asserted."""
    refused = {name for _, name in atoms.refused["format"]}
    if any(refused.intersection(_WIDER_FORMATS.get(name, ())) for _, name in atoms.wanted["format"]):
        return NoValue.NONE
    return NoValue.UNKNOWN if refused and value is not NoValue.NONE else value


def find_number(kind: str, atoms: Atoms) -> Json:
    return _unless_format_refused(_number(kind, atoms), atoms)


def _number(kind: str, atoms: Atoms) -> Json:
    # A refused maximum is an exclusive minimum, and the reverse.
    low = max((bound for (bound,) in atoms.wanted["minimum"] + atoms.refused["maximum"]), default=None)
    high = min((bound for (bound,) in atoms.wanted["maximum"] + atoms.refused["minimum"]), default=None)
    excluded = {bound for (bound,) in atoms.refused["minimum"] + atoms.refused["maximum"]}
    excluded |= {exact(each) for each in atoms.excluded() if isinstance(each, int | float)}
    steps = [step for (step,) in atoms.wanted["multiple"]]
    avoided = [step for (step,) in atoms.refused["multiple"]]
    (steps if kind == "integer" else avoided).append(Fraction(1))
    if low is not None and high is not None and low > high:
        return NoValue.NONE
    complete = bool(steps) or (low is not None and low == high)
    candidates: Iterator[Fraction]
    if steps:
        step = Fraction(lcm(*(each.numerator for each in steps)), gcd(*(each.denominator for each in steps)))
        if any(step % each == 0 for each in avoided):
            return NoValue.NONE
        candidates = _multiples(step, low, high)
    elif complete:
        candidates = iter([Fraction(low or 0)])
    else:
        finer = chain([Fraction(1, 2)], (Fraction(1, 10**digits) for digits in range(1, 17)))
        candidates = (
            each for step in finer for each in islice(_multiples(step, low, high), len(excluded) + 4)
        )
    for tried, number in enumerate(candidates):
        if tried > _MAX_TRIES + len(excluded):
            return NoValue.UNKNOWN
        if number in excluded or any(number % each == 0 for each in avoided):
            continue
        if kind == "integer":
            return int(number)
        if abs(number) < 2**53 and exact(float(number)) == number:
            return float(number)
        complete = False
    return NoValue.NONE if complete else NoValue.UNKNOWN


def _multiples(step: Fraction, low: Fraction | None, high: Fraction | None) -> Iterator[Fraction]:
    """Yield the multiples within the bounds, from the one nearest to `step` outwards."""
    least = None if low is None else ceil(low / step)
    most = None if high is None else floor(high / step)
    start = 1 if least is None else max(1, least)
    start = start if most is None else min(start, most)
    for distance in count():
        within = [
            factor
            for factor in dict.fromkeys((start + distance, start - distance))
            if (least is None or factor >= least) and (most is None or factor <= most)
        ]
        if not within:
            return
        yield from (factor * step for factor in within)


def find_string(factory: RuleFactory, atoms: Atoms) -> Json:
    return _unless_format_refused(_string(factory, atoms), atoms)


def _string(factory: RuleFactory, atoms: Atoms) -> Json:
    least, most = atoms.sizes()
    excluded = {each for each in atoms.excluded() if isinstance(each, str)}
    wanted = [pattern for (pattern,) in atoms.wanted["pattern"]]
    refused = [pattern for (pattern,) in atoms.refused["pattern"]]
    if least > most:
        return NoValue.NONE
    if least > _MAX_STRING_LENGTH:
        return NoValue.UNKNOWN

    def fits(text: str) -> bool:
        return (
            least <= len(text) <= most
            and text not in excluded
            and all(factory.holds(factory.rule("pattern", pattern), text) for pattern in wanted)
            and not any(factory.holds(factory.rule("pattern", pattern), text) for pattern in refused)
        )

    samples = [_SAMPLES[name] for _, name in atoms.wanted["format"] if name in _SAMPLES]
    letters = ascii_lowercase[: 1 if wanted or refused else None]
    outcome = NoValue.NONE
    try:
        for text in chain(samples, (letter * max(least, 1) for letter in letters)):
            if fits(text):
                return text
        for text in islice(strings(factory, wanted, refused, excluded, least, most), _MAX_TRIES):
            if fits(text):
                return text
            outcome = NoValue.UNKNOWN
        if outcome is NoValue.UNKNOWN:
            # Some part of a pattern was passed over, often a lookahead that asks for a mix of characters.
            mixes = [
                (mix * (least + 8))[:size] for mix in ("aA1!", "aA1", "a1") for size in (least, least + 8)
            ]
            return next(filter(fits, [*mixes, *_SAMPLES.values()]), outcome)
    except UndecidedError:
        factory.spend()
        return NoValue.UNKNOWN
    return outcome
