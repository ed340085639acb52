"""Builds a fast decoder from a shape."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Annotated, Any, Literal, TypeAlias

import msgspec

from coco_tui.rules.shapes import Bounded, Either, Formatted, MapOf, Shape, Tagged, Unparsed

Decode: TypeAlias = Callable[[bytes | msgspec.Raw], Any]

_OPENING_BRACE = ord("{")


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
    names, unparsed_object = {}, ""
    for key, member in shape.items():
        attribute = key.rpartition("/")[2].strip("_$?")
        names[attribute] = key.removesuffix("?")
        fields.append((attribute, _decoded_type(member), *([None] if key.endswith("?") else [])))
        if isinstance(member, Unparsed) and member.is_object:
            assert not unparsed_object, "a struct checks only one"
            unparsed_object = attribute

    return msgspec.defstruct(
        "Shape",
        fields,
        namespace={"__post_init__": _object_check(unparsed_object)} if unparsed_object else None,
        rename=names,
        tag_field=tag_field,
        tag=tag,
        kw_only=True,
        gc=False,
    )


def _object_check(attribute: str) -> Callable[[object], None]:
    def check(struct: object) -> None:
        if (text := getattr(struct, attribute)) is not None and memoryview(text)[0] != _OPENING_BRACE:
            raise ValueError("not an object")

    return check
