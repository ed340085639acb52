"""Selects values with JSONPath (RFC 9535), the language of queries, captures, expectations and `ignore`.

There is one extension: a path reaches the JSON or the CSV in a text block as its member `json` or `csv`.
`jsonvalue.format_path` spells a location as a path.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from itertools import chain, islice
from typing import NamedTuple, TypeAlias

from coco_tui.errors import CocoError
from coco_tui.util.csv_rows import parse_csv
from coco_tui.util.json_path_operators import COMPARISONS, NOTHING, PatternMatcher, length
from coco_tui.util.json_path_syntax import (
    Constant,
    Expression,
    Filter,
    PathError,
    Segment,
    Selector,
    Subquery,
    Wildcard,
    parse_segments,
)
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, JsonPath, as_object, loads
from coco_tui.util.lazy_pattern import lazy_pattern

# The members through which a path reaches what a text block's text holds.
TEXT_JSON, TEXT_CSV = TEXT_MEMBERS = ("json", "csv")

_BATCH = 1000
_MAX_MATCHES = 3_000_000
_MAX_SEGMENTS = 200
_LOOSE_STEP = lazy_pattern(
    r"""((?:\.\.)+)?\.?(?:([^.\[\]]+)|\[(?:([0-9]{1,18}|\*)|("(?:[^"\\]|\\.)*")|'([^']*)')\])"""
)

# A selected value, after its location in the document.
Match: TypeAlias = tuple[JsonPath, Json]
_Batches: TypeAlias = Iterator[list[Match]]
_Evaluator: TypeAlias = Callable[[Json], Json]


class ParsedTexts:
    """Remembers what texts parse to. Keep one beside a document to parse each of its texts once."""

    def __init__(self) -> None:
        self._parsed: dict[tuple[str, str], Json] = {}

    def get(self, text: str, member: str = TEXT_JSON) -> Json:
        """Return the text's JSON or, for `TEXT_CSV`, its rows. Return `NOTHING` if it is not of that kind."""
        key = (text, member)
        if key not in self._parsed:
            self._parsed[key] = NOTHING
            if member == TEXT_JSON:
                with suppress(JsonError):
                    self._parsed[key] = loads(text)
            elif (rows := parse_csv(text)) is not None:
                self._parsed[key] = rows
        return self._parsed[key]


class Query(NamedTuple):
    """A parsed path."""

    text: str
    segments: tuple[Segment, ...]

    @property
    def is_singular(self) -> bool:
        """Whether it has only names and indexes, and so selects at most one value in any document."""
        return all(segment.is_singular for segment in self.segments)

    def select(self, document: Json, texts: ParsedTexts | None = None) -> list[Match]:
        """Return each selected value after its location, in the document's order."""
        # Plain names and indexes, which most expectations have, need nothing compiled.
        location, value = [], document
        for segment in self.segments:
            step: Json = segment.selectors[0]
            if type(value) is dict:
                is_plain = type(step) is str and step in value
            else:
                is_plain = type(value) is list and type(step) is int and 0 <= step < len(value)
            if not is_plain or segment.is_descendant or len(segment.selectors) > 1:
                return list(chain.from_iterable(self.batches(document, texts)))
            location.append(step)
            value = value[step]
        return [(tuple(location), value)]

    def values(self, document: Json, texts: ParsedTexts | None = None) -> list[Json]:
        return [value for _, value in self.select(document, texts)]

    def batches(self, document: Json, texts: ParsedTexts | None = None) -> _Batches:
        """Yield the matches a few at a time, or none, after about a millisecond of work each."""
        count = 0
        selection = _Selection(document, ParsedTexts() if texts is None else texts)
        for batch in selection.compile(self.segments)(document):
            count += len(batch)
            if count > _MAX_MATCHES:
                raise CocoError(f"the path selects more than {_MAX_MATCHES:,} values", "Narrow it.")
            yield batch


@lru_cache(maxsize=1024)
def parse_path(text: str) -> Query:
    """Parse a path, or raise a `PathError` that names the place."""
    segments = parse_segments(text)
    if len(segments) > _MAX_SEGMENTS and not all(segment.is_singular for segment in segments):
        problem = f"more than {_MAX_SEGMENTS} steps"
        raise PathError(text, segments[_MAX_SEGMENTS].position, problem, "Use `..` to skip levels.")
    return Query(text, segments)


def parse_loose_path(text: str) -> Query:
    """Parse a path to a part of a document, as `ignore` and `--accept` take it.

    Beside JSONPath, the `$.` may be left out, and a name after a dot may hold any character but `.[]`.
    """
    try:
        query = parse_path(text)
    except PathError:
        if not (query := Query(text, _loose_segments(text))).segments:
            raise
    if not query.segments:
        raise PathError(text, len(text), "expected . or [")
    return query


def _loose_segments(text: str) -> tuple[Segment, ...]:
    segments = []
    position = int(text.startswith("$"))
    with suppress(JsonError):
        while match := _LOOSE_STEP.match(text, position):
            descent, name, index, quoted, single_quoted = match.groups()
            step: Selector = Wildcard()
            if "*" not in (name, index):
                step = name or (int(index) if index else loads(quoted) if quoted else single_quoted)
            segments.append(Segment((step,), bool(descent), position))
            position = match.end()
    return tuple(segments) if position == len(text) and len(segments) <= _MAX_SEGMENTS else ()


def prune(document: Json, queries: Iterable[Query]) -> Json:
    """Return a copy without what the paths select. It shares the parts that are unchanged.

    A removed item leaves a null, so that the others keep their paths. An array that loses all is empty.
    """
    # Each step leads to the steps beneath it, or to None where the whole value goes.
    removed: dict[str | int, Json] = {}
    for location, _ in chain.from_iterable(query.select(document) for query in queries):
        level = removed
        for step in location[:-1]:
            if (level := level.setdefault(step, {})) is None:
                break
        else:
            level.update(dict.fromkeys(location[-1:]))
    return _without(document, removed)


def _without(value: Json, removed: dict[str | int, Json]) -> Json:
    if not removed:
        return value
    kept = {}
    for key, member in _children(value):
        if (beneath := removed.get(key, {})) is not None:
            kept[key] = _without(member, beneath)
    return kept if isinstance(value, dict) else list(map(kept.get, range(len(value)))) if kept else []


def is_within(location: JsonPath, segments: Sequence[Segment]) -> bool:
    """Return whether the segments select the location or a parent. A `*` in a name matches any text."""
    if not segments or not location:
        return not segments
    segment = segments[0]
    if any(_fits(location[0], each) for each in segment.selectors) and is_within(location[1:], segments[1:]):
        return True
    return segment.is_descendant and is_within(location[1:], segments)


def _fits(step: str | int, selector: Selector) -> bool:
    if isinstance(selector, str) and isinstance(step, str) and "*" in selector:
        return fnmatchcase(step, re.sub(r"[?\[]", r"[\g<0>]", selector))
    return isinstance(selector, Wildcard) or selector == step


def is_text_block(value: Json) -> bool:
    """Return whether the value is a text block or a resource's text."""
    return isinstance(value, dict) and "text" in value and bool(value.get("type", "text") == "text")


def _children(value: Json) -> Iterable[tuple[str | int, Json]]:
    return value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()


class _Selection:
    """One run of a query over a document. It compiles selectors and filters to functions."""

    def __init__(self, document: Json, texts: ParsedTexts) -> None:
        self._document, self._texts = document, texts
        self._patterns = PatternMatcher()
        # Text beside structured content repeats it, so `..` would find everything twice.
        self._descends_into_text = "structuredContent" not in as_object(document)

    def compile(self, segments: Sequence[Segment]) -> Callable[[Json], _Batches]:
        leading = next((n for n, each in enumerate(segments) if not each.is_singular), len(segments))
        steps = [
            (segment.is_descendant, [self._selector(each) for each in segment.selectors])
            for segment in segments[leading:]
        ]

        def run(value: Json) -> _Batches:
            batches = iter([self._follow(value, segments[:leading])])
            for is_descendant, selectors in steps:
                batches = _apply(self._descendants(batches) if is_descendant else batches, selectors)
            return batches

        return run

    def _follow(self, value: Json, segments: Sequence[Segment]) -> list[Match]:
        location = []
        for segment in segments:
            if not (child := self._child(value, segment.selectors[0])):
                return []
            location.append(child[0])
            value = child[1]
        return [(tuple(location), value)]

    def _child(self, value: Json, step: Selector) -> tuple[str | int, Json] | None:
        if isinstance(step, str) and isinstance(value, dict):
            if step in value:
                return step, value[step]
            return self._text_member(value, step) if step in TEXT_MEMBERS else None
        if isinstance(step, int) and isinstance(value, list) and -len(value) <= step < len(value):
            return step % len(value), value[step]
        return None

    def _text_member(self, block: JsonObject, name: str) -> tuple[str, Json] | None:
        if not is_text_block(block):
            return None
        if isinstance(text := block["text"], str):
            return None if (parsed := self._texts.get(text, name)) is NOTHING else (name, parsed)
        # A comparison has put the parsed JSON in the text's place.
        return ("text", text) if name == TEXT_JSON and isinstance(text, dict | list) else None

    def _descendants(self, batches: _Batches) -> _Batches:
        for batch in batches:
            found: list[Match] = []
            pending: list[Iterator[Match]] = [iter(batch)]
            visited = 0
            while pending:
                for location, value in pending[-1]:
                    visited += 1
                    if visited % _BATCH == 0:
                        yield found
                        found = []
                    if isinstance(value, dict | list):
                        found.append((location, value))
                        pending.append(self._located_children(location, value))
                        break
                else:
                    pending.pop()
            yield found

    def _located_children(self, location: JsonPath, value: Json) -> Iterator[Match]:
        for key, child in _children(value):
            yield (*location, key), child
        is_opened = self._descends_into_text and isinstance(value, dict) and TEXT_JSON not in value
        if (
            is_opened
            and isinstance(value.get("text"), str)
            and (parsed := self._text_member(value, TEXT_JSON))
        ):
            yield (*location, TEXT_JSON), parsed[1]

    def _selector(self, selector: Selector) -> "_Selector":
        if isinstance(selector, Filter):
            return _Selector(_children, self._test(selector.test))
        if isinstance(selector, Wildcard):
            return _Selector(_children)
        if isinstance(selector, slice):
            return _Selector(partial(_slice, selector))
        return _Selector(lambda value: (child,) if (child := self._child(value, selector)) else ())

    def _test(self, expression: Expression) -> _Evaluator:
        if isinstance(expression, Subquery):
            if expression.is_singular:
                value = self._value(expression)
                return lambda current: value(current) is not NOTHING
            return self._of_nodes(expression, any)
        assert not isinstance(expression, Constant)
        name, operands = expression
        if name == "!":
            negated = self._test(operands[0])
            return lambda current: not negated(current)
        if name in ("&&", "||"):
            return partial(_combine, list(map(self._test, operands)), name == "||")
        left, right = map(self._value, operands)
        if name in COMPARISONS:
            compare = COMPARISONS[name]
            return lambda current: compare(left(current), right(current))
        return lambda current: self._patterns.matches(left(current), right(current), name == "match")

    def _value(self, expression: Expression) -> _Evaluator:
        if isinstance(expression, Constant):
            constant = expression.value
            return lambda current: constant
        if isinstance(expression, Subquery):
            name = expression.segments[0].selectors[0] if len(expression.segments) == 1 else None
            if expression.is_relative and isinstance(name, str) and name not in TEXT_MEMBERS:
                # This is the usual case, `@.name`, and it runs once for each row.
                return lambda current: current.get(name, NOTHING) if isinstance(current, dict) else NOTHING
            return self._of_nodes(expression, _only_value)
        operand = expression.operands[0]
        if expression.name == "length":
            value = self._value(operand)
            return lambda current: length(value(current))
        assert isinstance(operand, Subquery)
        return self._of_nodes(operand, _count if expression.name == "count" else _only_value)

    def _of_nodes(self, query: Subquery, reduce: Callable[[_Batches], Json]) -> _Evaluator:
        run = self.compile(query.segments)
        if query.is_relative:
            return lambda current: reduce(run(current))
        once = cache(lambda: reduce(run(self._document)))
        return lambda current: once()


class _Selector(NamedTuple):
    """A compiled selector: the children that it considers, and the test that they must pass."""

    children: Callable[[Json], Iterable[tuple[str | int, Json]]]
    test: _Evaluator | None = None


def _apply(batches: _Batches, selectors: Sequence[_Selector]) -> _Batches:
    for batch in batches:
        found: list[Match] = []
        visited = 0
        for location, value in batch:
            for children, test in selectors:
                for key, child in children(value):
                    if test is None or test(child):
                        found.append(((*location, key), child))
                    visited += 1
                    if visited == _BATCH:
                        yield found
                        found, visited = [], 0
        yield found


def _slice(bounds: slice, value: Json) -> Iterable[tuple[int, Json]]:
    is_empty = not isinstance(value, list) or bounds.step == 0
    return () if is_empty else ((index, value[index]) for index in range(len(value))[bounds])


def _combine(tests: Sequence[_Evaluator], deciding: bool, current: Json) -> bool:
    for test in tests:
        if test(current) == deciding:
            return deciding
    return not deciding


def _count(batches: _Batches) -> int:
    return sum(map(len, batches))


def _only_value(batches: _Batches) -> Json:
    first = list(islice(chain.from_iterable(batches), 2))
    return first[0][1] if len(first) == 1 else NOTHING
