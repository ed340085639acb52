"""Finds the differences between two JSON values, by path."""

from collections.abc import Iterator
from enum import Enum
from itertools import islice, zip_longest
from typing import Literal, NamedTuple

from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, format_path

_LIMIT = 200


class _Absent(Enum):
    ABSENT = "absent"


# Stands where there is no value at all, since None is JSON's null.
ABSENT = _Absent.ABSENT


def without_absent(**members: Json) -> JsonObject:
    """Return an object of the members that are not `ABSENT`."""
    return {name: value for name, value in members.items() if value is not ABSENT}


class Difference(NamedTuple):
    """The old and the new value at one path. Either may be `ABSENT`."""

    path: JsonPath
    before: Json
    after: Json

    @property
    def kind(self) -> Literal["added", "removed", "changed"]:
        return change_kind(self.before, self.after)

    def to_json(self) -> JsonObject:
        return without_absent(
            kind=self.kind, path=format_path(self.path), before=self.before, after=self.after
        )


class Comparison(NamedTuple):
    """The first differences between two values. `truncated` means that there are more."""

    differences: list[Difference]
    truncated: bool

    def to_json(self) -> JsonObject:
        return {"differences": [each.to_json() for each in self.differences], "truncated": self.truncated}


def change_kind(before: Json, after: Json) -> Literal["added", "removed", "changed"]:
    return "added" if before is ABSENT else "removed" if after is ABSENT else "changed"


def compare(before: Json, after: Json, limit: int = _LIMIT) -> Comparison:
    """Return the first `limit` differences, in document order.

    Key order does not count, 1 is 1.0 but not true, and one run of inserted or deleted array items does not
    shift the rest. A removed item has its old index, and any other has its new one.
    """
    return first_of(differences(before, after), limit)


def first_of(found: Iterator[Difference], limit: int = _LIMIT) -> Comparison:
    """Take the first `limit` differences, and note whether there are more."""
    taken = list(islice(found, limit + 1))
    return Comparison(taken[:limit], len(taken) > limit)


def same(before: Json, after: Json) -> bool:
    """Return whether two values are equal as JSON, in which true is not 1."""
    if before != after:
        return False
    # Python's own equality takes true for 1; equal spelling rules that out at C speed.
    return repr(before) == repr(after) or next(differences(before, after), None) is None


def differing_members(before: JsonObject, after: JsonObject) -> Iterator[tuple[str, Json, Json]]:
    """Yield the name, the old value and the new value of each member that was added, removed or changed."""
    return ((name, old, new) for name, old, new in _members(before, after) if not same(old, new))


def differences(before: Json, after: Json) -> Iterator[Difference]:
    """Yield every difference, as `compare` defines them."""
    path: list[str | int] = []
    pending: list[Iterator[tuple[str | int, Json, Json]]] = [iter([("", before, after)])]
    while pending:
        for step, old, new in pending[-1]:
            if isinstance(old, dict) and isinstance(new, dict):
                pending.append(_members(old, new))
            elif isinstance(old, list) and isinstance(new, list):
                pending.append(_items(old, new))
            else:
                if old != new or isinstance(old, bool) != isinstance(new, bool):
                    yield Difference((*path, step)[1:], old, new)
                continue
            path.append(step)
            break
        else:
            pending.pop()
            del path[-1:]


def _members(before: JsonObject, after: JsonObject) -> Iterator[tuple[str, Json, Json]]:
    yield from ((name, value, after.get(name, ABSENT)) for name, value in before.items())
    yield from ((name, ABSENT, value) for name, value in after.items() if name not in before)


def _items(before: list[Json], after: list[Json]) -> Iterator[tuple[int, Json, Json]]:
    shorter, tail = min(len(before), len(after)), 0
    if len(before) != len(after):
        head = next((index for index in range(shorter) if before[index] != after[index]), shorter)
        while head + tail < shorter and same(before[-1 - tail], after[-1 - tail]):
            tail += 1
    pairs = zip_longest(
        islice(before, len(before) - tail), islice(after, len(after) - tail), fillvalue=ABSENT
    )
    return ((index, old, new) for index, (old, new) in enumerate(pairs))
