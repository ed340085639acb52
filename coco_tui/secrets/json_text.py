"""Finds strings in JSON text without parsing it, so that an edit leaves every other byte as it was."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from coco_tui.secrets.known_values import Span
from coco_tui.util.lazy_pattern import lazy_pattern

_COLON = lazy_pattern(r"\s*:\s*")
_STRING_OR_BRACKET = lazy_pattern(r'"[^"]*"|[\[\]{}]')
_ESCAPE = lazy_pattern(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_SPACE = " \t\r\n"


class Edit(NamedTuple):
    """A replacement for one span of a text."""

    start: int
    end: int
    text: str


def merged(edits: Iterable[Edit]) -> list[Edit]:
    """Sort the edits, and join those that overlap."""
    result: list[Edit] = []
    for edit in sorted(edits):
        if result and edit.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(edit.end, result[-1].end))
        else:
            result.append(edit)
    return result


def edited(text: str, edits: Iterable[Edit]) -> str:
    pieces: list[str] = []
    position = 0
    for start, end, replacement in merged(edits):
        pieces += text[position:start], replacement
        position = end
    return "".join([*pieces, text[position:]]) if pieces else text


class JsonText:
    """Locates strings in valid JSON text. A string is given as the span between its quotes."""

    def __init__(self, text: str) -> None:
        self.text = text
        # With these escapes blanked, every quote opens or closes a string.
        self._plain = text.replace("\\\\", "__").replace('\\"', "__") if "\\" in text else text

    def strings_at(self, places: Iterable[int]) -> Iterator[Span]:
        """Yield the strings that contain these positions, each once and in order."""
        plain, outside = self._plain, 0
        for place in sorted(places):
            if place < outside:
                continue
            if plain.count('"', outside, place) % 2:
                end = plain.index('"', place)
                yield plain.rindex('"', outside, place) + 1, end
                outside = end + 1
            else:
                outside = place

    def read(self, string: Span) -> str:
        escaped = self.text[string[0] : string[1]]
        return json.loads(f'"{escaped}"', strict=False) if "\\" in escaped else escaped

    def value_after(self, string: Span) -> int | None:
        """Return where the member's value starts, or None if the string is not a key."""
        colon = _COLON.match(self._plain, string[1] + 1)
        return colon.end() if colon else None

    def string_from(self, place: int) -> Span | None:
        return (place + 1, self._plain.index('"', place + 1)) if self._plain[place] == '"' else None

    def key_of(self, string: Span) -> str:
        """Return the key that the string is the value of, or "" for an item of an array."""
        plain = self._plain
        end = plain.rfind('"', 0, string[0] - 1)
        if end < 0 or plain[end + 1 : string[0] - 1].strip(_SPACE) != ":":
            return ""
        return self.read((plain.rindex('"', 0, end) + 1, end))

    def strings_within(self, place: int) -> Iterator[tuple[Span, int]]:
        """Yield the string values in the array or object that starts there, with their depth from 1."""
        depth = 0
        for token in _STRING_OR_BRACKET.finditer(self._plain, place):
            if token[0][0] != '"':
                depth += 1 if token[0] in "[{" else -1
                if not depth:
                    return
            elif self.value_after(string := (token.start() + 1, token.end() - 1)) is None:
                yield string, depth

    def values_matching(self, start: re.Pattern[str]) -> set[Span]:
        """Return the strings that are, or lie within, the values that follow a pattern."""
        found: set[Span] = set()
        for match in start.finditer(self._plain):
            if string := self.string_from(match.end()):
                found.add(string)
            else:
                found.update(each for each, _ in self.strings_within(match.end()))
        return found

    def placed(self, string: Span, edits: Iterable[Edit]) -> Iterator[Edit]:
        """Turn edits of a string's content into edits of the JSON text."""
        escapes = _ESCAPE.finditer(self.text, *string)
        escape, shift = next(escapes, None), string[0]

        def place(index: int) -> int:
            nonlocal escape, shift
            while escape and escape.start() < index + shift:
                shift += len(escape[0]) - 1
                escape = next(escapes, None)
            return index + shift

        for start, end, text in merged(edits):
            yield Edit(place(start), place(end), json.dumps(text)[1:-1])
