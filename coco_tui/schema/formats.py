"""Checks strings against their `format`, which is an annotation, so that a mismatch is only a warning.

`jsonschema` checks most formats only with further packages, and is too slow to import for a key press.
"""

import re
from collections import deque
from collections.abc import Callable, Iterator
from datetime import date
from importlib import import_module
from itertools import islice

from coco_tui.schema.shapes import Kind, ShapeBuilder
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_text

_LONGEST_CHECKED = 10_000
_MOST_CHECKED = 10_000
_DATE = r"\d{4}-\d\d-\d\d"
_TIME = r"([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?(Z|[+-]([01]\d|2[0-3]):[0-5]\d)"
_DURATION = r"P(\d+W|(?=.)(\d+Y)?(\d+M)?(\d+D)?(T(?=.)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?)"
_LABEL = r"(?!-)[a-z\d-]{1,63}+(?<!-)"
_SCHEME = r"[a-z][a-z\d+.-]*:"
_URI_TEXT = r"([\w.~:/?#\[\]@!$&'()*+,;=-]|%[\da-f]{2})*+"
_UUID = r"[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}"


def _matching(pattern: str) -> Callable[[str], object]:
    return lambda text: re.fullmatch(pattern, text, re.ASCII | re.IGNORECASE)


def _dated(pattern: str) -> Callable[[str], object]:
    return lambda text: _matching(pattern)(text) and date.fromisoformat(text[:10])


# Each format's test, which is false or raises ValueError for a mismatch, and an example.
_FORMATS: dict[str, tuple[Callable[[str], object], str]] = {
    "date": (_dated(_DATE), "2026-01-31"),
    "time": (_matching(_TIME), "09:30:00Z"),
    "date-time": (_dated(f"{_DATE}T{_TIME}"), "2026-01-31T09:30:00Z"),
    "duration": (_matching(_DURATION), "P1DT12H"),
    "email": (_matching(r'([^\s@"]+|".*")@[^\s@]+'), "ana@example.com"),
    "hostname": (_matching(rf"{_LABEL}(\.{_LABEL})*\.?"), "example.com"),
    "ipv4": (lambda text: import_module("ipaddress").IPv4Address(text), "192.0.2.1"),
    "ipv6": (lambda text: import_module("ipaddress").IPv6Address(text), "2001:db8::1"),
    "uri": (_matching(_SCHEME + _URI_TEXT), "https://example.com/a%20b"),
    "url": (_matching(rf"{_SCHEME}\S+"), "https://example.com"),
    "uri-reference": (_matching(_URI_TEXT), "../a%20b"),
    "uuid": (_matching(_UUID), "123e4567-e89b-42d3-a456-426614174000"),
    "json-pointer": (_matching(r"(/([^~/]|~[01])*+)*+"), "/items/0"),
}


def format_problem(keywords: JsonObject, text: str) -> str:
    """Say how the text breaks the schema's format. An unknown format allows any text."""
    name = as_text(keywords.get("format"))
    if name not in _FORMATS or len(text) > _LONGEST_CHECKED:
        return ""
    test, example = _FORMATS[name]
    try:
        is_valid = bool(test(text))
    except ValueError:
        is_valid = False
    return "" if is_valid else f"not a valid {name}, such as {example}"


def format_problems(schema: Json, arguments: Json) -> Iterator[tuple[JsonPath, str]]:
    """Yield each string that fits the format of none of the branches that could hold it."""
    start: JsonPath = ()
    pending = deque([(start, [ShapeBuilder(schema).root], arguments)])
    for _ in range(_MOST_CHECKED):
        if not pending:
            return
        path, shapes, value = pending.popleft()
        if isinstance(value, str):
            branches = (each for shape in shapes for each in shape.branches or [shape])
            holders = [each for each in branches if each.kind in (Kind.TEXT, Kind.JSON, Kind.CHOICE)]
            if (found := [format_problem(each.keywords, value) for each in holders]) and all(found):
                yield path, found[0]
        elif shapes and isinstance(value, dict | list):
            for step in islice(value if isinstance(value, dict) else range(len(value)), _MOST_CHECKED):
                members = dict.fromkeys(member for shape in shapes for member in shape.members(step))
                pending.append(((*path, step), list(members), value[step]))
