"""A small notation for the shape of a JSON value, which finds a value's faults and builds a fast decoder.

A shape is one of the classes below, or:

    str, int, float, bool, None   a value of that type
    ("a", "b")                    one of these strings
    [shape]                       an array
    {"a": shape, "b?": shape}     an object, in which `b` is optional and other members are allowed
"""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import msgspec

from coco_tui.schema.values import brief, type_of
from coco_tui.util.jsonvalue import Json, JsonPath, dumps

Shape: TypeAlias = Any
Decode: TypeAlias = Callable[[bytes | msgspec.Raw], Any]

_TYPE_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    None: "null",
}
_JSON_TYPES = {str: ("string",), int: ("integer",), float: ("integer", "number"), bool: ("boolean",)}
_OPENING_BRACE = ord("{")


@dataclass(frozen=True)
class Unparsed:
    """Any value, or any object, which the decoder leaves as JSON text."""

    is_object: bool = False


@dataclass(frozen=True)
class MapOf:
    """An object whose members all have one shape."""

    value: Shape


@dataclass(frozen=True)
class Bounded:
    """A number from 0 to `most`, or an array of at most that many items."""

    shape: Shape
    most: int | None = None


@dataclass(frozen=True)
class Formatted:
    """A string that matches a pattern. The decoder checks it by decoding it as `decoded_as`, if given."""

    pattern: str
    name: str
    decoded_as: type | None = None


@dataclass(frozen=True)
class Tagged:
    """An object whose member `tag` says which of the `variants` it is."""

    tag: str
    variants: dict[str, Shape]


class Either:
    """A value that has one of several shapes. The most common one comes first."""

    def __init__(self, *options: Shape) -> None:
        self.options = options


ANY = Unparsed()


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
                yield Mismatch((*path, name), "is missing")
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
    return min(found, key=lambda each: (sum(one.problem == "is missing" for one in each), len(each)))


def decoder(shape: Shape) -> Decode:
    """Return a function that decodes JSON text of this shape, and raises ValueError for any other.

    It also refuses some rare values that fit, so `mismatches` has the last word. An object becomes a struct
    whose attributes are the members' names without prefix or punctuation, and None where they are absent.
    """
    return msgspec.json.Decoder(_decoded_type(shape)).decode


def _decoded_type(shape: Shape) -> Any:
    match shape:
        case dict():
            return _struct(shape)
        case list():
            return list[_decoded_type(shape[0])]  # type: ignore[misc]
        case tuple():
            return Literal[shape]
        case Unparsed():
            return msgspec.Raw
        case MapOf(value):
            return dict[str, _decoded_type(value)]  # type: ignore[misc]
        case Formatted(pattern, _, decoded_as):
            return decoded_as or Annotated[str, msgspec.Meta(pattern=rf"\A(?:{pattern})\Z")]
        case Bounded(inner, most):
            bounds = msgspec.Meta(max_length=most) if isinstance(inner, list) else msgspec.Meta(ge=0, le=most)
            return Annotated[_decoded_type(inner), bounds]
        case Tagged(tag, variants):
            return reduce(operator.or_, (_struct(each, tag, name) for name, each in variants.items()))
        case Either():
            are_scalars = all(option is None or isinstance(option, type) for option in shape.options)
            return reduce(operator.or_, shape.options) if are_scalars else _decoded_type(shape.options[0])
    return shape


def _struct(shape: dict[str, Shape], tag_field: str | None = None, tag: str | None = None) -> Any:
    fields: list[Any] = []
    names, objects = {}, []
    for key, member in shape.items():
        attribute = key.rpartition("/")[2].strip("_$?")
        names[attribute] = key.removesuffix("?")
        fields.append((attribute, _decoded_type(member), *([None] if key.endswith("?") else [])))
        if isinstance(member, Unparsed) and member.is_object:
            objects.append(attribute)

    def check_objects(struct: object) -> None:
        for attribute in objects:
            if (text := getattr(struct, attribute)) is not None and memoryview(text)[0] != _OPENING_BRACE:
                raise ValueError("not an object")

    return msgspec.defstruct(
        "Shape",
        fields,
        namespace={"__post_init__": check_objects} if objects else None,
        rename=names,
        tag_field=tag_field,
        tag=tag,
        kw_only=True,
        gc=False,
    )
