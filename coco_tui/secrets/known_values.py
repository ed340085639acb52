"""Finds known values in text: as they are, or base64-, percent- or JSON-encoded."""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from coco_tui.secrets.literals import LONG_TEXT, as_ascii, contains
from coco_tui.util.lazy_pattern import lazy_pattern

Span = tuple[int, int]
# A probe that is cheap to look for, the whole text, and whether that is base64.
Form = tuple[str, str, bool]

# Anything shorter would garble unrelated text and protect nothing.
_SHORTEST = 4
# Below this length a value is found only as a whole word, and not as base64.
_SHORTEST_INSIDE_WORDS = 8
_SHORTEST_LINE = 16
# A pattern for thousands of characters takes a second to compile, so a search begins with this many.
_HEAD = 128
_SHORT_ESCAPES = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
_URL_SAFE = {"+": "-", "/": "_"}
# The characters around an encoded value share bits with it, or spell the user's name before it.
_BASE64_BEFORE = lazy_pattern(r"(?<![\\%])(?<!%[0-9A-Fa-f])[A-Za-z0-9]*\Z")
_LONGEST_BEFORE = 64
_BASE64_AFTER = r"[A-Za-z0-9]{0,3}(?:=|%3[Dd]){0,2}"
# Encoders wrap base64 at 60 columns or more, so a stretch of that length holds at most one line break.
_SHORTEST_WRAP = 60
_LINE_BREAK = r"(?:(?:\\{1,7}[rn]|[\r\n]){1,2} *+)?"


class KnownValues:
    """A set of secrets to search for. It is immutable, so threads can share it."""

    def __init__(self, values: Iterable[str] = ()) -> None:
        values = set(values)
        # A key in PEM form reaches stderr one line at a time.
        lines = {line for value in values for line in value.splitlines() if len(line) >= _SHORTEST_LINE}
        self.values = frozenset(value for value in values | lines if len(value) >= _SHORTEST)
        self._forms = [form for value in self.values for form in _forms(value)]
        self._wrapped_forms = [half for form in self._forms for half in _halves(*form)]

    def _forms_for(self, text: str) -> list[Form]:
        """Return the encoded forms to look for. Only multi-line text needs the probes for wrapped base64."""
        has_lines = len(text) > _SHORTEST_WRAP and (
            text.find("\n", 0, -1) >= 0 or ("\\" in text and contains(text, "\\n"))
        )
        return self._wrapped_forms if has_lines else self._forms

    def _probed(self, text: str) -> Iterator[Form]:
        """Yield the forms whose probe is in the text."""
        plain = as_ascii(text) if self._forms else ""
        return (form for form in self._forms_for(plain) if contains(plain, form[0]))

    def may_be_in(self, text: str) -> bool:
        if not self._forms:
            return False
        if len(text) >= LONG_TEXT:
            return any(True for _ in self._probed(text))
        for probe, _, _ in self._forms_for(text):  # noqa: SIM110 (a generator costs more, in every frame)
            if probe in text:
                return True
        return False

    def places(self, text: str) -> Iterator[int]:
        """Yield the positions where a value may start, even in text whose escapes are not decoded."""
        for _, spelled, is_base64 in self._probed(text):
            yield from (match.start() for match in _pattern(spelled[:_HEAD], is_base64).finditer(text))

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the spans of the values in the text. They are unordered, and may overlap."""
        for _, spelled, is_base64 in self._probed(text):
            for start, end in _occurrences(text, spelled, is_base64):
                if is_base64:
                    before = _BASE64_BEFORE.search(text[max(start - _LONGEST_BEFORE, 0) : start])
                    yield start - len(before[0] if before else ""), end
                elif len(spelled) >= _SHORTEST_INSIDE_WORDS or _is_whole_word(text, start, end):
                    yield start, end
        if "…" in text:
            yield from self._clipped(text)

    def _clipped(self, text: str) -> Iterator[Span]:
        """Yield the spans of values that a report has cut short with an ellipsis."""
        for value in self.values:
            start = text.find(value[:_SHORTEST_INSIDE_WORDS]) if len(value) > _SHORTEST_INSIDE_WORDS else -1
            while start >= 0:
                end = text.find("…", start, start + len(value))
                if end > start and value.startswith(text[start:end]):
                    yield start, end
                start = text.find(value[:_SHORTEST_INSIDE_WORDS], start + 1)


def _occurrences(text: str, spelled: str, is_base64: bool) -> Iterator[Span]:
    """Yield where a form is. A long one gets its own pattern only if it may be there in an encoding."""
    start = 0
    while len(spelled) > _HEAD and not is_base64:
        head = _pattern(spelled[:_HEAD], False).search(text, start)
        if not head or (start := head.start()) + len(spelled) > len(text):
            return
        if not text.startswith(spelled, start):
            break
        yield start, start + len(spelled)
        start += len(spelled)
    yield from (match.span() for match in _pattern(spelled, is_base64).finditer(text, start))


def _is_whole_word(text: str, start: int, end: int) -> bool:
    return not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum())


@lru_cache(maxsize=1024)
def _forms(value: str) -> list[Form]:
    forms = [(value, False)]
    data = value.encode(errors="replace")
    for shift in range(3) if len(value) >= _SHORTEST_INSIDE_WORDS else ():
        # Only these characters are the same whatever stands around the value.
        first, last = (8 * shift + 5) // 6, 8 * (shift + len(data)) // 6
        forms.append((base64.b64encode(bytes(shift) + data).decode()[first:last], True))
    return [(_probe(text), text, is_base64) for text, is_base64 in forms]


def _probe(text: str) -> str:
    """Return the longest run of letters and digits. No encoder changes it, so it rules a form out cheaply."""
    return max(re.split("[^A-Za-z0-9]", text), key=len)


def _halves(probe: str, text: str, is_base64: bool) -> list[Form]:
    """Split a base64 probe in two, since a line break leaves at least one half whole."""
    middle = min(len(probe), _SHORTEST_WRAP) // 2
    probes = (probe[:middle], probe[middle : 2 * middle]) if is_base64 else (probe,)
    return [(each, text, is_base64) for each in probes]


@lru_cache(maxsize=1024)
def _pattern(text: str, is_base64: bool) -> re.Pattern[str]:
    if not is_base64:
        return re.compile("".join(map(_encodings_pattern, text)))
    parts = (
        f"(?:{_encodings_pattern(each)}|{_URL_SAFE[each]})" if each in _URL_SAFE else each for each in text
    )
    return re.compile(_LINE_BREAK.join(parts) + _BASE64_AFTER)


def _encodings_pattern(character: str) -> str:
    """Return a pattern for the character: plain, percent-encoded or JSON-escaped."""
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="surrogatepass"))
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    unicode = "".join(rf"\\{{1,7}}u{unit}" for unit in units)
    short = re.escape(_SHORT_ESCAPES.get(character, character))
    plus = r"|\+" if character == " " else ""
    return rf"(?:(?i:{percent}|{unicode})|\\{{1,7}}{short}|{re.escape(character)}{plus})"
