"""Finds and changes values in the text of a JSON file, and keeps its comments, spacing and line endings."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import NamedTuple

from coco_tui.util.jsonvalue import Json, JsonPath, dumps, loads, loads_commented
from coco_tui.util.text import sanitize_block

_TOKEN = re.compile(r'//[^\r\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*+"|[\[\]{},]|[^\s\[\]{},:/"\ufeff]+)', re.DOTALL)
_STRING_OR_SEPARATOR = re.compile(r'"(?:[^"\\]|\\.)*+"|([,:])')
_LINE_END = re.compile(r"[ \t]*\r?\n")
_INDENT = re.compile(r"[ \t]*")
_COMMENTS_ON_LINE = re.compile(r"(?:[ \t]*(?://[^\r\n]*|/\*.*?\*/))*", re.DOTALL)
# Aligning two arrays can take quadratic time, and nobody comments on the items of a longer one.
_MOST_ALIGNED = 1000


@dataclass(slots=True)
class _Node:
    """Where one value stands in the text."""

    # Its name or index in its parent, and where that name or else the value begins.
    step: str | int
    begin: int
    start: int
    end: int
    # The position of the comma that follows it.
    comma: int | None = None
    children: list["_Node"] = field(default_factory=list)


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


class JsonLayout:
    """The text of a document that `loads_commented` accepts, with the place of each value."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._root = _parse(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._unit = next(filter(None, (self._indent(each.begin) for each in self._root.children)), "  ")

    def line_of(self, location: JsonPath) -> int:
        """Return the line, from 1, of a value or else of its nearest parent."""
        node = self._root
        for step in location:
            node = next((child for child in reversed(node.children) if child.step == step), node)
        return self._text.count("\n", 0, node.begin) + 1

    def repeated_names(self) -> Iterator[JsonPath]:
        """Yield the location of each member that has the name of an earlier one, and so hides it."""
        pending: list[tuple[JsonPath, _Node]] = [((), self._root)]
        for location, node in pending:
            seen = set()
            for child in node.children:
                if child.step in seen:
                    yield (*location, child.step)
                seen.add(child.step)
                pending.append(((*location, child.step), child))

    def rewritten(self, document: Json) -> str:
        """Return the text of another document, which differs from this text only where the values do."""
        pieces, position = [], 0
        for start, end, text in sorted(self._edits(self._root, document, True), key=lambda each: each[:2]):
            pieces += [self._text[position:start], text]
            position = max(position, end)
        return "".join([*pieces, self._text[position:]])

    def _edits(self, node: _Node, value: Json, is_spread: bool) -> Iterator[_Edit]:
        opening = self._text[node.start]
        if node.children and isinstance(value, {"{": dict, "[": list}[opening]):
            if isinstance(value, dict):
                yield from self._member_edits(node, value)
            else:
                yield from self._item_edits(node, value)
            return
        written = self._text[node.start : node.end]
        # Only brackets are left of a container that is empty, and one that is not has changed its type.
        old = opening + written[-1] if opening in "[{" else dumps(loads(written))
        if old != dumps(value):
            yield _Edit(node.start, node.end, self._spell(value, self._indent(node.begin), is_spread))

    def _item_edits(self, node: _Node, items: list[Json]) -> Iterator[_Edit]:
        """Where an array has grown or shrunk, leave each unchanged item beside its comments."""
        count = len(node.children)
        if count == len(items) or max(count, len(items)) > _MOST_ALIGNED:
            yield from self._member_edits(node, dict(enumerate(items)))
            return
        old = [dumps(loads_commented(self._text[each.start : each.end])) for each in node.children]
        members: dict[Json, Json] = {}
        for _, start, end, first, last in SequenceMatcher(None, old, list(map(dumps, items))).get_opcodes():
            # `_member_edits` adds what goes past the old end.
            paired = last if end == count else min(last, first + end - start)
            members.update(enumerate(items[first:paired], start))
            if paired < last:
                yield self._insertion(node, end, items[paired:last])
        yield from self._member_edits(node, members)

    def _insertion(self, node: _Node, index: int, items: list[Json]) -> _Edit:
        """Put items before the one at `index`, and before any comment that stands above it."""
        comma = node.children[index - 1].comma if index else None
        position = (comma or node.start) + 1
        is_spread, indent = self._is_spread(node), self._indent(node.children[index].begin)
        spelled = [self._spell(item, indent, is_spread) for item in items]
        if not is_spread:
            text = ", ".join(spelled)
            return _Edit(position, position, f" {text}," if index else f"{text}, ")
        if comments := _COMMENTS_ON_LINE.match(self._text, position):
            position = comments.end()
        return _Edit(position, position, "".join(f"{self._newline}{indent}{each}," for each in spelled))

    def _is_spread(self, node: _Node) -> bool:
        """Return whether each member has a line of its own, as new ones then do."""
        return self._starts_line(node.children[-1].begin) and self._starts_line(node.children[0].begin)

    def _member_edits(self, node: _Node, members: dict[Json, Json]) -> Iterator[_Edit]:
        last, is_spread = node.children[-1], self._is_spread(node)
        kept = [child for child in node.children if child.step in members]
        for child in node.children:
            if child.step in members:
                yield from self._edits(child, members[child.step], is_spread)
            else:
                yield from self._removal(child)
        known, indent = {child.step for child in kept}, self._indent(last.begin)
        added = [
            (f"{sanitize_block(dumps(step))}: " if isinstance(step, str) else "")
            + self._spell(member, indent, is_spread)
            for step, member in members.items()
            if step not in known
        ]
        if kept and added and kept[-1].comma is None:
            yield _Edit(kept[-1].end, kept[-1].end, ",")
        if kept and not added and last.comma is None and (comma := kept[-1].comma) is not None:
            yield _Edit(comma, comma + 1, "")
        if added:
            gap = self._newline + indent if is_spread else " "
            end = last.end if last.comma is None else last.comma + 1
            # A comment after the last member stays beside it.
            end = self._before_space(node.end - 1, end) if is_spread else end
            text = (gap if kept or is_spread else "") + f",{gap}".join(added)
            yield _Edit(end, end, text + ("" if last.comma is None else ","))

    def _removal(self, node: _Node) -> Iterator[_Edit]:
        end = node.end + 1 if node.comma == node.end else node.end
        start = node.begin
        if not self._starts_line(start):
            while self._text[start - 1] in " \t":
                start -= 1
        elif _LINE_END.match(self._text, end):
            start = self._line_start(start) - 1
            start -= int(self._text[start - 1] == "\r")
        yield _Edit(start, end, "")
        if node.comma is not None and node.comma >= end:
            yield _Edit(node.comma, node.comma + 1, "")

    def _before_space(self, position: int, earliest: int) -> int:
        return earliest + len(self._text[earliest:position].rstrip())

    def _line_start(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1

    def _indent(self, position: int) -> str:
        match = _INDENT.match(self._text, self._line_start(position))
        return match[0] if match else ""

    def _starts_line(self, position: int) -> bool:
        return self._line_start(position) + len(self._indent(position)) == position

    def _spell(self, value: Json, indent: str, is_spread: bool) -> str:
        if not is_spread:
            spaced = _STRING_OR_SEPARATOR.sub(
                lambda part: f"{part[1]} " if part[1] else part[0], dumps(value)
            )
            return sanitize_block(spaced)
        lines = sanitize_block(dumps(value, indent=1)).split("\n")
        indented = (self._unit * (len(line) - len(line.lstrip(" "))) + line.lstrip(" ") for line in lines)
        return (self._newline + indent).join(indented)


def _parse(text: str) -> _Node:
    top = _Node("", 0, 0, 0)
    parents = [top]
    name: re.Match[str] | None = None
    for match in _TOKEN.finditer(text):
        parent = parents[-1]
        if not (token := match[1]):
            continue
        if token == ",":
            parent.children[-1].comma = match.start()
        elif token in ("]", "}"):
            parents.pop().end = match.end()
        elif name is None and parent is not top and text[parent.start] == "{":
            name = match
        else:
            step = json.loads(name[0]) if name else len(parent.children)
            parent.children.append(_Node(step, (name or match).start(), *match.span()))
            name = None
            if token in ("[", "{"):
                parents.append(parent.children[-1])
    return top.children[0]
