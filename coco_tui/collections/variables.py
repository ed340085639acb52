"""Fills in a collection's `${NAME}` placeholders, from the captured values and then from the environment."""

import os
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType

from coco_tui.contract.masks import MASK
from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, dumps, map_strings
from coco_tui.util.lazy_pattern import lazy_pattern

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
NO_VALUES: Mapping[str, Json] = MappingProxyType({})
_PLACEHOLDER = re.compile(rf"\$\$\{{|\$\{{({NAME})\}}")
_STRING_OR_REST = lazy_pattern(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|[^"']+""", re.DOTALL)


def variables_in(value: Json) -> list[str]:
    """Return the variables that a value uses, in order."""
    return [name for name in _PLACEHOLDER.findall(dumps(value)) if name]


def sole_variable(value: Json) -> str:
    """Return the name of the placeholder that fills a whole string, or "" for any other value."""
    match = _PLACEHOLDER.fullmatch(value) if isinstance(value, str) else None
    return (match and match[1]) or ""


def expand(value: Json, captured: Mapping[str, Json] = NO_VALUES) -> Json:
    """Fill in the value's strings. A placeholder that is a whole string keeps the captured JSON type."""

    def fill(text: str) -> Json:
        if "${" not in text:
            return text
        name = sole_variable(text)
        return _read(name, captured) if name else expand_text(text, captured)

    return map_strings(value, fill)


def expand_text(
    text: str, captured: Mapping[str, Json] = NO_VALUES, quote: Callable[[str], str] = str
) -> str:
    """Fill in a text. A value that is not a string is written as JSON, and `quote` escapes each."""

    def spell(name: str) -> str:
        value = _read(name, captured)
        return quote(value if isinstance(value, str) else dumps(value))

    return _substitute(text, spell)


def expand_path(path: str, captured: Mapping[str, Json]) -> str:
    """Fill in a JSONPath. Each value becomes a literal or a part of one, and never the path's syntax."""

    def literal_of(name: str) -> str:
        value = _read(name, captured)
        return dumps(dumps(value) if isinstance(value, dict | list) else value)

    def fill(part: re.Match[str]) -> str:
        if part[0][0] == '"':
            return expand_text(part[0], captured, lambda text: dumps(text)[1:-1])
        if part[0][0] == "'":
            return expand_text(
                part[0], captured, lambda text: dumps(text)[1:-1].replace('\\"', '"').replace("'", "\\'")
            )
        return _substitute(part[0], literal_of)

    return _STRING_OR_REST.sub(fill, path) if "${" in path else path


def expand_captured(value: Json, captured: Mapping[str, Json]) -> Json:
    """Fill in only the captured values, as text that a later `expand` leaves as it is."""

    def fill(match: re.Match[str]) -> str:
        return expand_text(match[0], captured, literal) if match[1] in captured else match[0]

    return map_strings(value, lambda text: _PLACEHOLDER.sub(fill, text))


def variables_as_masks(value: Json) -> Json:
    """Replace each `${NAME}` in the value's strings by a mask, which stands for any value."""
    return map_strings(value, lambda text: _substitute(text, lambda _: MASK))


def literal(value: Json) -> Json:
    """Escape each `${`, so that `expand` returns the value unchanged."""
    return map_strings(value, lambda text: text.replace("${", "$${"))


def _substitute(text: str, spell: Callable[[str], str]) -> str:
    return _PLACEHOLDER.sub(lambda match: spell(match[1]) if match[1] else "${", text)


def _read(name: str, captured: Mapping[str, Json]) -> Json:
    if name in captured:
        return captured[name]
    if name not in os.environ:
        raise CocoError(
            f"the collection needs the environment variable {name}",
            "Export it. For the text itself, write $${ instead of ${.",
        )
    return os.environ[name]
