"""Judges how well a value from a call or a result suits a field, by their names and types."""

import re
from collections.abc import Iterable
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from coco_tui.schema.shapes import Shape
from coco_tui.schema.union_match import holds
from coco_tui.schema.value_builder import ABSENT
from coco_tui.util.jsonvalue import Json, JsonError, dumps, loads

_LONGEST_NAME = 200
_LONGEST_NUMBER = 40
# Names that mean little until something says what they belong to.
_GENERIC = {"id", "uuid", "key", "name", "number", "slug", "uri", "url", "path", "title", "type", "value"}


class Fit(IntEnum):
    """How alike two names are."""

    NONE = 0
    PARTLY = 1
    WELL = 2


class Name(NamedTuple):
    """The words of a value's or a field's name, and those of the tool and the objects around it."""

    words: tuple[str, ...]
    context: frozenset[str]

    @classmethod
    def of(cls, owner: str, path: Iterable[str | int]) -> "Name":
        *around, own = [owner, *([step for step in path if isinstance(step, str)] or [""])]
        return cls(words_of(own), frozenset(word for name in around for word in words_of(name)))

    def fit(self, other: "Name") -> Fit:
        short, long = (self, other) if len(self.words) <= len(other.words) else (other, self)
        if not short.words or long.words[-len(short.words) :] != short.words:
            return Fit.NONE
        if qualifiers := set(long.words[: -len(short.words)]):
            return Fit.WELL if qualifiers & {*short.context, "next"} else Fit.PARTLY
        is_vague = len(short.words) == 1 and short.words[0] in _GENERIC
        return Fit.PARTLY if is_vague and not short.context & long.context else Fit.WELL


@lru_cache(maxsize=4096)
def words_of(name: str) -> tuple[str, ...]:
    """Split a name in any casing into words in the singular."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name[:_LONGEST_NAME]).lower()
    return tuple(re.sub("ies$", "y", word).removesuffix("s") for word in re.findall(r"[^\W_]+", spaced))


def converted(shape: Shape, value: Json) -> Json:
    """Return the value as the field takes it, or ABSENT. A number and its digits stand for each other."""
    options = [value]
    if isinstance(value, int | float):
        options.append(dumps(value))
    elif isinstance(value, str) and len(value) <= _LONGEST_NUMBER:
        with suppress(JsonError):
            if isinstance(number := loads(value), int | float) and dumps(number) == value:
                options.append(number)
    if value is None and shape.nullable:
        return None
    is_integer = shape.type_name == "integer"
    fitting = (
        each for each in options if holds(shape, each) and not (is_integer and isinstance(each, float))
    )
    return next(fitting, ABSENT)
