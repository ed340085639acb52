"""A small notation for the shape of a JSON value, and the search for a value's departures from it.

A shape is one of the classes below, or:

    str, int, float, bool, None   a value of that type
    ("a", "b")                    one of these strings
    [shape]                       an array
    {"a": shape, "b?": shape}     an object, in which `b` is optional and other members are allowed
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from coco_tui.schema.values import brief, type_of
from coco_tui.util.jsonvalue import Json, JsonPath, dumps

Shape: TypeAlias = Any

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    None: "null",
}
_JSON_TYPES = {str: ("string",), int: ("integer",), float: ("integer", "number"), bool: ("boolean",)}


@dataclass(frozen=True, eq=False, repr=False)
class Unparsed:
    """Any value, or any object, which the decoder leaves as JSON text."""

    is_object: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class MapOf:
    """An object whose members all have one shape."""

    value: Shape


@dataclass(frozen=True, eq=False, repr=False)
class Bounded:
    """A number from 0 to `most`, or an array of at most that many items."""

    shape: Shape
    most: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Formatted:
    """A string that matches a pattern. The decoder checks it by decoding it as `decoded_as`, if given."""

    pattern: str
    name: str
    decoded_as: type | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Tagged:
    """An object whose member `tag` says which of the `variants` it is."""

    tag: str
    variants: dict[str, Shape]


class Either:
    """A value that has one of several shapes. The most common one comes first."""

    def __init__(self, *options: Shape) -> None:
        self.options = options


ANY = Unparsed()
MISSING = "is missing"


class Mismatch(NamedTuple):
    """A place where a value departs from its shape. `problem` completes a sentence that names the place."""

    path: JsonPath
    problem: str
    value: Json = None


def mismatches(shape: Shape, value: Json, path: JsonPath = ()) -> Iterator[Mismatch]:
    """Yield every place where the value departs from the shape."""
    if isinstance(shape, Either):
        yield from _nearest_mismatches(shape, value, path)
    elif expected := _unmet_expectation(shape, value):
        yield Mismatch(path, f"is {brief(value)}, not {expected}", value)
    elif isinstance(shape, dict):
        for key, member in shape.items():
            name = key.removesuffix("?")
            if name in value:
                yield from mismatches(member, value[name], (*path, name))
            elif name == key:
                yield Mismatch((*path, name), MISSING)
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            yield from mismatches(shape[0], item, (*path, index))
    elif isinstance(shape, MapOf):
        for name, member in value.items():
            yield from mismatches(shape.value, member, (*path, name))
    elif isinstance(shape, Tagged):
        tag = value.get(shape.tag)
        variant = shape.variants.get(tag, {}) if isinstance(tag, str) else {}
        yield from mismatches({shape.tag: tuple(shape.variants), **variant}, value, path)
    elif isinstance(shape, Bounded):
        yield from mismatches(shape.shape, value, path)


def _unmet_expectation(shape: Shape, value: Json) -> str:
    """Return what the value should be, or "" if it is that. Its members and items are not looked at."""
    if isinstance(shape, Unparsed) and not shape.is_object:
        return ""
    if isinstance(shape, dict | MapOf | Tagged | Unparsed):
        return "" if isinstance(value, dict) else "an object"
    if isinstance(shape, list):
        return "" if isinstance(value, list) else "an array"
    if isinstance(shape, tuple):
        return "" if value in shape else " or ".join(map(dumps, shape))
    if isinstance(shape, Formatted):
        return "" if isinstance(value, str) and re.fullmatch(shape.pattern, value) else shape.name
    if isinstance(shape, Bounded):
        return _unmet_expectation(shape.shape, value) or _unmet_bound(shape.most, value)
    return "" if type_of(value) in _JSON_TYPES.get(shape, ("null",)) else _TYPE_NAMES[shape]


def _unmet_bound(most: int | None, value: Json) -> str:
    if isinstance(value, list):
        return "" if most is None or len(value) <= most else f"at most {most} items"
    if most is None:
        return "" if value >= 0 else "0 or more"
    return "" if 0 <= value <= most else f"from 0 to {most}"


def _nearest_mismatches(shape: Either, value: Json, path: JsonPath) -> list[Mismatch]:
    """Return the mismatches with the option that the value was most likely meant to be."""
    expected = [_unmet_expectation(option, value) for option in shape.options]
    if all(expected):
        return [Mismatch(path, f"is {brief(value)}, not {' or '.join(dict.fromkeys(expected))}", value)]
    found = [
        list(mismatches(option, value, path))
        for option, unmet in zip(shape.options, expected, strict=True)
        if not unmet
    ]
    return min(found, key=lambda each: (sum(one.problem == MISSING for one in each), len(each)))
