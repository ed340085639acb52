"""Shows a JSON value as a tree."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TypeAlias

from coco_tui.tui.toolkit.lines import Line, Span, text_of, width_of
from coco_tui.tui.toolkit.tree.branch import Address, Branch, Matches, Node
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.util.jsonvalue import Json, JsonError, JsonPath, dumps, loads
from coco_tui.util.text import format_size, sanitize

_LITERALS = {True: "true", False: "false", None: "null"}
_PLAIN_KEY = re.compile(r"[^\s\"]+(?: [^\s\"]+)*\Z")
_JSON_START = re.compile(r"\s*[\[{]")
# How a string begins that always unfolds into the JSON that it spells.
_JSON_TEXT = ('{"', "[{", "{\n", "[\n")
_ENTRY_MARKS = re.compile(r'[ ":]|\\\\')
_CONTAINER_MARKS = re.compile(r"[][{},]")
_FIRST_ENTRIES = 30
_FIRST_DEPTH = 12
_FIRST_TEXT = 2000
_ENTRIES_PER_YIELD = 1000

# A container that a search is inside. Where its own row may match, the last member has its key, its value
# and the number of matches before it.
_SearchFrame: TypeAlias = tuple[
    Address, Iterator[tuple[int, tuple[Json, Json]]], tuple[Json, Json, int] | None
]


def embedded_json(text: str) -> Json:
    """Return the object or array that the text holds as JSON, or None."""
    try:
        return loads(text) if _JSON_START.match(text) else None
    except JsonError:
        return None


class JsonBranch(Branch):
    """A branch with one row for each member of a JSON object or array."""

    def __init__(self, value: dict[str, Json] | list[Json], path: JsonPath = ()) -> None:
        super().__init__()
        self._value = value
        self._path = path

    @classmethod
    def of(cls, value: Json, path: JsonPath = ()) -> Branch:
        """Make a branch for any value, including a scalar or an empty container."""
        if isinstance(value, dict | list) and value:
            return cls(value, path)
        return TextBranch(dumps(value), _scalar(value, 0)[1], Node(value, path))

    @cached_property
    def _keys(self) -> list[str]:
        return list(self._value)

    @property
    def entry_count(self) -> int:
        return len(self._value)

    def _entry(self, index: int) -> tuple[str | int, Json]:
        if isinstance(self._value, list):
            return index, self._value[index]
        return self._keys[index], self._value[self._keys[index]]

    def node(self, index: int) -> Node:
        key, value = self._entry(index)
        return Node(value, (*self._path, key))

    def holds_structure(self, index: int) -> bool:
        value = self._entry(index)[1]
        return isinstance(value, dict | list) and bool(value)

    def line(self, index: int) -> Line:
        key, value = self._entry(index)
        label = (f"{key} ", "muted") if isinstance(key, int) else (f"{_format_key(key)} ", "key")
        room = self.width - 2 - len(label[0])
        if self.holds_structure(index):
            size = _size(value)
            if index in self.unfolded:
                return [self.marker(index), label, (size, "muted")]
            beginning = preview(value, room)
            is_whole = width_of(beginning) <= room
            return [
                self.marker(index),
                label,
                *([] if is_whole or len(value) < 10 else [(size + " ", "muted")]),
                *beginning,
            ]
        if mime_type := self._binary_type(key, value):
            return [
                self.marker(index),
                label,
                (f"{mime_type} · {format_size(len(value) * 3 // 4)} as base64", "muted"),
            ]
        if index in self.unfolded:
            kind = "JSON in a string" if isinstance(self.unfolded[index], JsonBranch) else "text"
            return [self.marker(index), label, (f"{kind} · {len(str(value)):,} characters", "muted")]
        return [self.marker(index) if self._overflows(index) else ("  ", "text"), label, _scalar(value, room)]

    def _binary_type(self, key: str | int, value: Json) -> str:
        """Return the MIME type of an entry that is base64. Subclasses know which entries are."""
        return ""

    def _overflows(self, index: int) -> bool:
        key, value = self._entry(index)
        room = self.width - 3 - len(str(key))
        is_structured = isinstance(value, str) and ("\n" in value[:room] or value.startswith(_JSON_TEXT))
        return is_structured or width_of([_scalar(value, room)]) > room

    def branch_for(self, index: int) -> Branch | None:
        value, path, binary, _ = self.node(index)
        if self.holds_structure(index):
            return self.of(value, path)
        if not (self._overflows(index) or binary):
            return None
        if not isinstance(value, str):
            return self.of(value, path)
        return self.of(inner) if (inner := embedded_json(value)) else TextBranch(value, "string")

    def unfold_first_values(self) -> None:
        # The entries of a longer array read better as one preview each.
        if self.depth >= _FIRST_DEPTH or (isinstance(self._value, list) and len(self._value) > 2):
            return
        for index in range(min(self.entry_count, _FIRST_ENTRIES)):
            if self.row_of(index) > 2 * _FIRST_ENTRIES:
                return
            if self._should_start_unfolded(index) and (child := self.unfold(index)):
                child.unfold_first_values()

    def _should_start_unfolded(self, index: int) -> bool:
        key, value = self._entry(index)
        if isinstance(value, str):
            is_brief = len(value) <= _FIRST_TEXT or self.entry_count <= 2
            return is_brief and not self._binary_type(key, value)
        is_table = isinstance(value, list) and bool(value) and isinstance(value[0], dict)
        return is_table or width_of(self.line(index)) > self.width

    def matches(self, pattern: re.Pattern[str]) -> Matches:
        """Find each entry whose key or value matches, or whose row or part of a preview does."""
        # Spelling an entry out is slow, and a plain word has no need of it.
        has_punctuation = bool(_ENTRY_MARKS.search(pattern.pattern))
        spans_entries = bool(_CONTAINER_MARKS.search(pattern.pattern))
        # Without recursion, since a generator's every step passes through each level above it.
        stack: list[_SearchFrame] = [((), _numbered(self._value), None)]
        seen = found = 0
        search = pattern.search
        while stack:
            address, entries, whole = stack[-1]
            for index, (key, value) in entries:
                seen += 1
                kind, inner = type(value), None
                if kind is dict or kind is list:
                    inner = value
                elif kind is str and value.startswith(_JSON_TEXT):
                    inner = embedded_json(value)
                found_before = found
                if (type(key) is str and search(key)) or (
                    not inner
                    and (
                        (inner is None and search(value if kind is str else _plain(value)))
                        or ((has_punctuation or spans_entries) and self._is_drawn_with(pattern, key, value))
                    )
                ):
                    found += 1
                    yield (*address, index)
                elif seen % _ENTRIES_PER_YIELD == 0:
                    yield None
                if inner:
                    whole = (key, value, found_before) if spans_entries or kind is str else None
                    stack.append(((*address, index), _numbered(inner), whole))
                    break
            else:
                stack.pop()
                # What was found inside it is not counted again in its preview.
                if whole and whole[2] == found and self._is_drawn_with(pattern, *whole[:2]):
                    found += 1
                    yield address

    def _is_drawn_with(self, pattern: re.Pattern[str], key: str | int, value: Json) -> bool:
        """Tell whether the entry matches as a row of its own, or as a member in its parent's preview."""
        if isinstance(value, dict | list) and value:
            forms = [text_of(preview(value, self.context.width)), _size(value)]
        else:
            forms = [sanitize(dumps(value))]
        labels = [f"{key} "] if isinstance(key, int) else [f"{_format_key(key)} ", f"{_format_key(key)}: "]
        return any(pattern.search(label + form) for label in labels for form in forms)

    def highlight_pattern(self, pattern: re.Pattern[str]) -> re.Pattern[str]:
        # A member has a colon in a preview, and none in its own row.
        return re.compile(pattern.pattern.replace(":\\ ", ":?\\ "), pattern.flags)


def _size(value: dict[str, Json] | list[Json]) -> str:
    return f"[{len(value):,}]" if isinstance(value, list) else f"{{{len(value):,}}}"


def _numbered(value: dict[str, Json] | list[Json]) -> Iterator[tuple[int, tuple[Json, Json]]]:
    entries: Iterable[tuple[Json, Json]] = value.items() if isinstance(value, dict) else enumerate(value)
    return enumerate(entries)


def _plain(value: Json) -> str:
    if isinstance(value, str):
        return value
    return _LITERALS[value] if value is None or isinstance(value, bool) else repr(value)


def _format_key(key: str) -> str:
    return key if _PLAIN_KEY.match(key[:200]) else dumps(key[:200])


def _scalar(value: Json, room: int) -> Span:
    if isinstance(value, str):
        return dumps(value[: max(room, 0) + 1]), "string"
    return (dumps(value), "muted") if isinstance(value, dict | list) else (_plain(value), "number")


def preview(value: Json, room: int) -> Line:
    """Draw the start of the value: a little more than `room` cells of it, or all."""
    line: Line = []
    for span in islice(_spans(value, room), max(room, 1)):
        line.append(span)
        room -= len(span[0])
        if room < 0:
            break
    return line


def _spans(value: Json, room: int) -> Iterator[Span]:
    if not isinstance(value, dict | list) or not value:
        yield _scalar(value, room)
        return
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    for index, (key, member) in _numbered(_name_first(value, room)):
        name = f"{_format_key(key)}: " if isinstance(key, str) else ""
        yield (", " if index else opening) + name, "muted"
        yield from _spans(member, room)
    yield closing, "muted"


def _name_first(value: dict[str, Json] | list[Json], room: int) -> dict[str, Json] | list[Json]:
    """Put the member "name" first, since servers that sort their keys would leave it out of a preview."""
    if isinstance(value, list) or "name" not in value or "name" in islice(value, 2):
        return value
    return {"name": value["name"], **dict(islice(value.items(), max(room, 1)))}
