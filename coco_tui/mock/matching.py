"""Finds the recorded call that a request matches, or else the one that is nearest to it."""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Generic, TypeVar

from coco_tui.client.calls import Call
from coco_tui.contract.masks import MASK, fits
from coco_tui.contract.values import ABSENT, Difference, differences
from coco_tui.schema.values import identity
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object, dumps

T = TypeVar("T")

# Only this many of the likeliest calls are compared closely, and only this much of their text.
_CANDIDATES, _COMPARED_LENGTH = 50, 300


@dataclass(slots=True, eq=False)
class RecordedCall(Generic[T]):
    """A call with the answers to its repeats, in order. A mask in it matches any value."""

    name: str | None
    arguments: Json
    answers: list[T] = field(default_factory=list)

    def differences(self, call: Call) -> Iterator[Difference]:
        """Yield where the arguments of `call` do not match."""
        found = differences(self.arguments, _arguments(call))
        return (each for each in found if each.after is ABSENT or not _matches(each.before, each.after))


class CallIndex(Generic[T]):
    """Recorded calls by method, name and arguments. A lookup costs the same however many there are."""

    def __init__(self) -> None:
        self.count = 0
        # By method, and then by name.
        self.by_name: dict[str, dict[str | None, list[RecordedCall[T]]]] = {}
        self._exact: dict[Hashable, RecordedCall[T]] = {}
        # By method, by the paths of the masks, and then by what the call holds outside those paths.
        self._masked: dict[str, dict[tuple[JsonPath, ...], dict[Hashable, list[RecordedCall[T]]]]]
        self._masked = defaultdict(dict)

    def add(self, call: Call, answer: T) -> None:
        parts = [call.name, _arguments(call)]
        key = call.method, identity(parts)
        if not (recorded := self._exact.get(key)):
            recorded = self._exact[key] = RecordedCall(call.name, parts[1])
            self.by_name.setdefault(call.method, {}).setdefault(call.name, []).append(recorded)
            if MASK in repr(parts) and (paths := tuple(sorted(_masked_paths(parts), key=repr))):
                similar = self._masked[call.method].setdefault(paths, {})
                similar.setdefault(identity(_blanked(parts, paths)), []).append(recorded)
        recorded.answers.append(answer)
        self.count += 1

    def find(self, call: Call) -> RecordedCall[T] | None:
        """Return the equal call, or else the matching one with the fewest masks and the most text."""
        parts = [call.name, _arguments(call)]
        if exact := self._exact.get((call.method, identity(parts))):
            return exact
        matching = [
            ((-len(paths), len(repr([each.name, each.arguments]))), each)
            for paths, similar in self._masked.get(call.method, {}).items()
            for each in similar.get(identity(_blanked(parts, paths)), ())
            if _matches(each.name, call.name) and next(each.differences(call), None) is None
        ]
        return max(matching, key=lambda pair: pair[0])[1] if matching else None

    def nearest(self, call: Call) -> RecordedCall[T] | None:
        """Return the most similar call of the same method, by name first and then by arguments."""
        if not (named := self.by_name.get(call.method)):
            return None
        name = call.name if call.name in named else nearest_name(call.name or "", list(named))
        given = as_object(_arguments(call))
        text = dumps(given)

        def distance(recorded: RecordedCall[T]) -> tuple[int, float]:
            unlike = {each.path[:1] for each in recorded.differences(call)}
            return len(unlike), -_similarity(dumps(recorded.arguments), text)

        likely = heapq.nlargest(_CANDIDATES, named[name], key=lambda each: _overlap(each.arguments, given))
        return min(likely, key=distance)


def nearest_name(name: str, names: list[str | None]) -> str | None:
    likely = heapq.nlargest(20 * _CANDIDATES, names, key=lambda each: _shared_length(each or "", name))
    return max(likely, key=lambda each: _similarity(each or "", name), default=None)


def _shared_length(one: str, other: str) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071 - these are not paths


def _similarity(one: str, other: str) -> float:
    return SequenceMatcher(None, one[:_COMPARED_LENGTH], other[:_COMPARED_LENGTH]).ratio()


def _overlap(recorded: Json, given: JsonObject) -> tuple[int, int]:
    """Return how many arguments are equal, and how much of the beginning the other strings share."""
    equal = shared = 0
    for name, value in as_object(recorded).items():
        if (other := given.get(name, ABSENT)) == value:
            equal += 1
        elif isinstance(value, str) and isinstance(other, str):
            shared += _shared_length(value, other)
    return equal, shared


def _arguments(call: Call) -> Json:
    return {} if call.arguments is None else call.arguments


def _matches(recorded: Json, given: Json) -> bool:
    if isinstance(recorded, str) and isinstance(given, str):
        return fits(recorded, given)
    return bool(recorded == MASK or recorded is given)


def _masked_paths(value: Json, path: JsonPath = ()) -> Iterator[JsonPath]:
    if isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _masked_paths(member, (*path, step))
    elif isinstance(value, str) and MASK in value:
        yield path


def _blanked(value: Json, paths: tuple[JsonPath, ...]) -> Json:
    """Return the value with a mask at each of the paths that it has."""
    if () in paths:
        return MASK
    if not isinstance(value, dict | list):
        return value
    copy: Json = value.copy()
    for step in {path[0] for path in paths}:
        if step in (value if isinstance(value, dict) else range(len(value))):
            copy[step] = _blanked(copy[step], tuple(path[1:] for path in paths if path[0] == step))
    return copy
