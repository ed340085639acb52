"""Picks the argument values that tell recorded calls apart, for the rows of a list."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.secrets.masking import Masker
from coco_tui.util.jsonvalue import Json, JsonError, JsonPath, dumps, loads
from coco_tui.util.text import clip

if TYPE_CHECKING:
    from coco_tui.store.calls import CallStore, CallSummary

# So many neighbours in a list are compared with each other.
PAGE_SIZE = 18
_MOST_VALUES = 100
_MOST_SHOWN = 8
_VALUE_LENGTH = 60
_LONGEST_SHARED = 12


class ArgumentLabel(NamedTuple):
    """One argument in short. `differs` is whether a neighbouring call of the same name has another."""

    name: str
    text: str
    is_string: bool
    differs: bool

    def __str__(self) -> str:
        return f"{self.name}={self.text}" if self.name else self.text


def labelled_calls(
    calls: "CallStore", ids: Iterable[int], masker: Masker | None
) -> "dict[int, tuple[CallSummary, list[ArgumentLabel]]]":
    """Return each call that still exists with its arguments, those that differ from the others' first."""
    summaries = list(filter(None, map(calls.summary, ids)))
    groups: dict[str, dict[int, dict[JsonPath, Json]]] = defaultdict(dict)
    for call in summaries:
        groups[call.name][call.id] = dict(islice(_leaves(_parsed(call.arguments, masker), ()), _MOST_VALUES))
    labels = {
        call_id: each
        for group in groups.values()
        for call_id, each in zip(group, _labels(list(group.values())), strict=True)
    }
    return {call.id: (call, labels[call.id]) for call in summaries}


def _parsed(text: str, masker: Masker | None) -> Json:
    """Coco 0.1 stored secrets as they were, so they are masked before they lose their names."""
    try:
        value = loads(text)
    except JsonError:
        # A quote closes the string that the summary has cut.
        value = text[:200] + '"'
        return masker.text(value) if masker else value
    return masker.value(value) if masker else value


def _leaves(value: Json, path: JsonPath) -> Iterator[tuple[JsonPath, Json]]:
    if value and isinstance(value, dict | list):
        for step, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(member, (*path, step))
    elif path or value:
        yield path, value


def _labels(group: Sequence[dict[JsonPath, Json]]) -> Iterator[list[ArgumentLabel]]:
    seen: dict[JsonPath, list[str]] = defaultdict(list)
    texts = [{path: _spelled(value) for path, value in leaves.items()} for leaves in group]
    for spelled in texts:
        for path, text in spelled.items():
            seen[path].append(text)
    # An argument that some calls leave out varies too.
    variety = {path: len(set(each)) + (len(each) < len(group)) for path, each in seen.items()}
    shared = {path: _shared_length(each) for path, each in seen.items()}

    def label(path: JsonPath, text: str, value: Json) -> ArgumentLabel:
        name = next((step for step in reversed(path) if isinstance(step, str)), "")
        text = f"…{text[shared[path] :]}" if shared[path] else text
        return ArgumentLabel(name, clip(text, _VALUE_LENGTH), isinstance(value, str), variety[path] > 1)

    for leaves, spelled in zip(group, texts, strict=True):
        paths = sorted(leaves, key=lambda path: -variety[path])[:_MOST_SHOWN]
        yield [label(path, spelled[path], leaves[path]) for path in paths]


def _spelled(value: Json) -> str:
    return value if isinstance(value, str) and value else dumps(value)


def _shared_length(texts: list[str]) -> int:
    """Return how much of a long beginning to leave out, because all of these different texts have it."""
    start = os.path.commonprefix(texts)  # noqa: RUF071
    if len(start) <= _LONGEST_SHARED or len(set(texts)) == 1:
        return 0
    word = max(map(start.rfind, "/ \n")) + 1
    return word if len(start) - word <= _LONGEST_SHARED else len(start) - _LONGEST_SHARED // 3
