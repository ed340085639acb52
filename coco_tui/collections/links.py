"""Finds the earlier result that an argument was taken from, and tells such a link from a coincidence.

A value that looks unique is linked wherever it recurs. A short one, such as `7` or `main`, is linked only
between names that stand for the same identifier.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count

from coco_tui.collections.expectations import member_of
from coco_tui.collections.variables import literal
from coco_tui.contract.masks import MASK
from coco_tui.secrets.classification import words_in
from coco_tui.util import patterns
from coco_tui.util.json_paths import TEXT_JSON, Match, ParsedTexts, is_text_block
from coco_tui.util.jsonvalue import Json, JsonPath, as_object, dumps, format_path

_IDENTIFIERS = frozenset(
    "id ids uuid guid key keys number ref sha hash slug handle cursor token uri url path etag".split()
)
# These qualify an identifier without saying what it identifies, as in `parent_id`.
_RELATIONS = frozenset("parent child source target from to next new other related".split())
# These lead to a value in every result, and so say nothing about it.
_WRAPPERS = frozenset(("structuredContent", "content", "contents", "result", "text", TEXT_JSON))
_DATE_OR_VERSION = re.compile(r"\d{4}-\d\d-\d\d|v?\d+(\.\d+)+")
_WORD = re.compile(r"[^\W_]+")
_LEAD = re.compile(r"[^\d\n]{0,24}\Z")
_MOST_WORDS, _LONGEST, _SHORTEST_UNIQUE, _SHORTEST_TAGGED = 12, 2000, 8, 4
_RECENT = 50


@dataclass(frozen=True)
class Origin:
    """A value in the result of the call at `index`, whose tool, URI or prompt is `target`."""

    index: int
    target: str
    location: JsonPath
    value: Json
    # Takes the value out of the longer text at `location`, or changes its type.
    pattern: str = ""

    @cached_property
    def text(self) -> str:
        return spelling(self.value)

    @cached_property
    def member(self) -> str:
        return member_of(tuple(step for step in self.location if step not in _WRAPPERS))

    @property
    def capture(self) -> Json:
        path = literal(format_path(self.location))
        if not self.pattern:
            return path
        return {"path": path, "pattern": self.pattern} | (
            {} if isinstance(self.value, str) else {"type": "number"}
        )


def scalars_of(document: Json) -> Iterator[Match]:
    """Yield each string and number, structured content first. JSON in a text block is entered."""
    texts, pending = ParsedTexts(), list[Match]([((), document)])
    while pending:
        location, value = pending.pop()
        if isinstance(value, dict):
            members = {name: each for name, each in value.items() if name != "_meta"}
            is_block = is_text_block(value) and isinstance(value["text"], str)
            if is_block and isinstance(inner := texts.get(value["text"]), dict | list):
                del members["text"]
                # Text that repeats the structured content is not compared, either.
                if inner != as_object(document).get("structuredContent"):
                    members[TEXT_JSON] = inner
            ordered = sorted(members.items(), key=lambda member: member[0] != "structuredContent")
            pending += [((*location, name), each) for name, each in reversed(ordered)]
        elif isinstance(value, list):
            pending += [((*location, index), value[index]) for index in reversed(range(len(value)))]
        elif value is not None and not isinstance(value, bool):
            yield location, value


def spelling(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def looks_unique(value: Json) -> bool:
    """Return whether two equal values of this kind are unlikely to be a coincidence."""
    text = spelling(value)
    if MASK in text or len(text) > _LONGEST or any(map(str.isspace, text)):
        return False
    if text.isdigit():
        return len(text.rstrip("0")) > _SHORTEST_TAGGED
    if not isinstance(value, str) or len(text) < _SHORTEST_UNIQUE or _DATE_OR_VERSION.fullmatch(text):
        return False
    is_mixed_case = len(re.findall("[A-Z]", text)) * 3 > len(text) and not text.isupper()
    return "://" in text or is_mixed_case or any(map(str.isdigit, text))


def _is_tagged(value: Json) -> bool:
    """Return whether the value has letters and digits, as both `ISS-7` and `utf-8` do."""
    text = spelling(value)
    return len(text) >= _SHORTEST_TAGGED and any(map(str.isdigit, text)) and any(map(str.isalpha, text))


def _is_long_number(text: str) -> bool:
    """Return whether an id has too many digits to be inside a text by chance, even if it ends in zeros."""
    return text.isdigit() and len(text) >= 5


@lru_cache(maxsize=1024)
def _is_identifier(name: str) -> bool:
    return not _IDENTIFIERS.isdisjoint(words_in(name)[-1:])


def _subjects(*names: str | int) -> set[str]:
    """Return what the names speak of, in the singular: `issue` for `issue_id` and for `list_issues`."""
    words = {word for name in names if name not in _WRAPPERS for word in words_in(str(name))}
    return {word.removesuffix("s") for word in words - _IDENTIFIERS - _RELATIONS}


def _names_agree(name: str, target: str, origin: Origin, context: str = "") -> bool:
    """Return whether the argument `name` of `target` takes the identifier that the origin holds."""
    if not _is_identifier(name):
        return False
    wanted = _subjects(name)
    kinds = [words_in(each)[-1].removesuffix("s") for each in (name, origin.member) if words_in(each)]
    if not context and (len(kinds) != 2 or kinds[0] != kinds[1]):
        return False
    own = _subjects(origin.member)
    if wanted:
        return not wanted.isdisjoint(own or _subjects(origin.target, *origin.location, context))
    # A bare `id` is of what its tool is about, if that has a name of two words such as `get_issue`.
    about, offered = _subjects(*words_in(target)[1:]), _subjects(*words_in(origin.target)[1:])
    return not (about and offered) or not about.isdisjoint(offered | _subjects(*origin.location, context))


class Origins:
    """The values that a flow's results have brought so far, and the names of those that were used."""

    def __init__(self) -> None:
        self.names: dict[Origin, str] = {}
        self._by_spelling: dict[str, list[Origin]] = defaultdict(list)
        self._prose: list[Origin] = []
        # The named values that a pattern takes out of a text, by their spelling.
        self._extracted: dict[str, list[Origin]] = defaultdict(list)
        self._taken_names: set[str] = set()
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        # What the user wrote, which a result only echoes.
        self._typed: set[str] = set()
        self._typed_secrets: set[str] = set()

    def add_result(self, index: int, target: str, document: Json) -> None:
        for location, value in scalars_of(document):
            origin, text = Origin(index, target, location, value), spelling(value)
            if text != MASK or origin.member not in self._typed_secrets:
                self._by_spelling[text].append(origin)
            if isinstance(value, str) and (location[-1:] == ("text",) or " " in value or "/" in value):
                self._prose.append(origin)

    def linked(self, value: Json, target: str, name: str = "") -> Json:
        """Return a call's arguments with a placeholder for each value that came from an earlier result."""
        if isinstance(value, dict):
            return {key: self.linked(each, target, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self.linked(each, target, name) for each in value]
        if value is None or isinstance(value, bool) or value == "":
            return value
        if origin := self._whole(value, target, name):
            return self._placeholder(origin, name)
        linked = self._inside(value) if isinstance(value, str) else value
        if value == MASK:
            self._typed_secrets.add(name)
        elif linked == literal(value) and (isinstance(value, str) or looks_unique(value)):
            self._typed.add(spelling(value))
        return linked

    def _whole(self, value: Json, target: str, name: str) -> Origin | None:
        text = spelling(value)
        found = self._by_spelling.get(text, [])
        if text == MASK:
            return self._secret(name)
        if text in self._typed and not text.isdigit():
            return None
        is_unique = looks_unique(value) and text not in self._typed
        fitting = [each for each in found if _names_agree(name, target, each)]
        if not fitting and (is_unique or _is_tagged(value)):
            fitting = [e for e in found if is_unique or _is_identifier(name) or _is_identifier(e.member)]
        if not fitting:
            return self._in_prose(value, target, name) if text not in self._typed else None
        # A value belongs to the call that first gave it, but a small number is given out again and again.
        order = 1 if is_unique or _is_tagged(value) else -1
        best = min(fitting, key=lambda e: (e not in self.names, order * e.index, len(e.location)))
        if isinstance(best.value, str) == isinstance(value, str):
            return best
        return Origin(best.index, best.target, best.location, value, ".+")

    def _secret(self, name: str) -> Origin | None:
        """Return the latest masked value under a like name, since the values themselves are not known."""
        words = set(words_in(name))
        for origin in reversed(self._by_spelling.get(MASK, [])):
            offered = set(words_in(origin.member))
            if words and offered and (words == offered or offered - {"access", "auth", "session"} == words):
                return origin
        return None

    def _in_prose(self, value: Json, target: str, name: str) -> Origin | None:
        """Find the value inside a longer text, such as `Created issue #42`."""
        text = spelling(value)
        is_telling = looks_unique(value) or (_is_identifier(name) and _is_tagged(value))
        if not (is_telling or (_is_identifier(name) and text.isdigit())):
            return None
        if is_telling and any(text in each for each in self._typed):
            return None
        marks = re.escape("".join(sorted(set(re.sub(r"[\w-]", "", text)))))
        shape = r"(\d+)" if text.isdigit() else rf"([\w{marks}-]+)"
        for origin in self._prose if is_telling else reversed(self._prose[-_RECENT:]):
            if text not in origin.value or origin.value in self._typed:
                continue
            if not (found := re.search(rf"(?<![\w-]){re.escape(text)}(?![\w-])", origin.value)):
                continue
            lead = _LEAD.search(origin.value[max(found.start() - 24, 0) : found.start()])
            words = re.findall(r"\S+\s*", lead[0] if lead else "")
            last = "".join(words[-2:])
            is_announced = last.endswith("#") or _is_identifier(last) or _subjects(name) & _subjects(last)
            if not (is_telling or (is_announced and _names_agree(name, target, origin, last))):
                continue
            # The fewer words that lead up to it, the fewer can change.
            for start in reversed(range(len(words))) if words else (0,):
                pattern = re.escape("".join(words[start:])).replace("\\ ", " ") + shape
                if patterns.extract(pattern, origin.value) == text:
                    return Origin(origin.index, origin.target, origin.location, value, pattern)
        return None

    def _inside(self, text: str) -> str:
        """Link the values that are parts of a longer text or a URI."""
        if text == f"Bearer {MASK}" and (origin := self._secret("token")):
            return f"Bearer {self._placeholder(origin, 'token')}"
        words, pieces, done = list(_WORD.finditer(text)), [], 0
        for first, word in enumerate(words):
            for last in reversed(words[first : first + _MOST_WORDS]) if word.start() >= done else ():
                if origin := self._part(text, word.start(), last.end()):
                    pieces += [literal(text[done : word.start()]), self._placeholder(origin, "")]
                    done = last.end()
                    break
        return "".join([*pieces, literal(text[done:])])

    def _part(self, text: str, start: int, end: int) -> Origin | None:
        part = text[start:end]
        if part in self._typed or part == text:
            return None
        found = self._by_spelling.get(part) or self._extracted.get(part)
        if not found:
            return None
        identifiers = [each for each in found if each.pattern or _is_identifier(each.member)]
        if looks_unique(part):
            return min(identifiers or found, key=lambda each: each not in self.names)
        before, after = text[max(start - 100, 0) : start], text[end : end + 2]
        # `ISS-1` is no part of `ISS-1-a`, nor `7` of `7.5`.
        if re.search(r"\w[-_.]\Z", before) or re.match(r"[-_]\w|\.\d", after):
            return None
        if not (_is_tagged(part) or _is_long_number(part)):
            # It must follow the name of its kind, as in `notes://7`, `/issues/7` or `issue #7`.
            kind = re.search(r"([^\W\d]+)(://|/| ?#)\Z", before)
            about = _subjects(kind[1]) if kind else set()
            identifiers = [e for e in reversed(identifiers) if about & _subjects(e.target, *e.location)]
        return min(identifiers, key=lambda each: each not in self.names, default=None)

    def _placeholder(self, origin: Origin, name: str) -> str:
        if origin not in self.names:
            chosen = name if _is_identifier(name) else origin.member or name
            stem = "_".join(words_in(chosen)) or "value"
            numbered = (stem if number == 1 else f"{stem}_{number}" for number in self._numbers[stem])
            self.names[origin] = next(each for each in numbered if each not in self._taken_names)
            self._taken_names.add(self.names[origin])
            if origin.pattern:
                self._extracted[origin.text].append(origin)
        return f"${{{self.names[origin]}}}"


def with_placeholders(value: Json, name: str, captured: dict[str, Origin]) -> Json:
    """Return a result's value, found under `name`, with a placeholder for each captured value in it."""
    if isinstance(value, dict):
        return {key: with_placeholders(each, key, captured) for key, each in value.items()}
    if isinstance(value, list):
        return [with_placeholders(each, name, captured) for each in value]
    text, inside = spelling(value), {}
    for variable, origin in reversed(captured.items()):
        if (part := origin.text) not in text or part == MASK:
            continue
        is_telling = looks_unique(part) or _is_tagged(part)
        if origin.value == value and (is_telling or name in (variable, origin.member)) and value is not True:
            return f"${{{variable}}}"
        if (is_telling or _is_long_number(part)) and part != text:
            inside[part] = f"${{{variable}}}"
    if not (inside and isinstance(value, str)):
        return literal(value)
    parts = "|".join(map(re.escape, sorted(inside, key=len, reverse=True)))
    pieces = re.split(rf"(?<![^\W_])({parts})(?![^\W_])", value)
    return "".join(inside[piece] if index % 2 else literal(piece) for index, piece in enumerate(pieces))
