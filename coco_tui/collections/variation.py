"""Compares a second run of a flow with its saved results, and ignores the values that vary."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from coco_tui.client.calls import Outcome
from coco_tui.client.comparison import compare_answers
from coco_tui.collections.expectations import check, document_of
from coco_tui.collections.links import looks_unique, scalars_of
from coco_tui.collections.variables import sole_variable, variables_in
from coco_tui.collections.verdicts import CallResult
from coco_tui.contract.values import Difference
from coco_tui.errors import CocoError
from coco_tui.store.collections import SavedCall
from coco_tui.util.json_paths import ParsedTexts
from coco_tui.util.jsonvalue import JsonObject, JsonPath, format_path

_BLOCKS = ("content", "contents", "messages")
# A comparison stops after some differences, so it is repeated without those.
_MOST_ROUNDS = 20


class Variation(NamedTuple):
    """What a second run showed."""

    calls: list[SavedCall]
    # How many paths are newly ignored.
    ignored: int
    # The calls that went wrong in a way that ignoring must not hide.
    doubtful: list[str]


def is_in_list(location: JsonPath) -> bool:
    """Return whether the location is inside an array of data, as opposed to a block of content."""
    return any(isinstance(step, int) for step in location[2 if location[0] in _BLOCKS else 0 :])


def any_item(location: JsonPath) -> str:
    """Return the path to the same member of every item: `$.items[*].at` for `$.items[3].at`."""
    kept = 2 if location[0] in _BLOCKS else 1
    steps = ("[*]" if isinstance(step, int) else format_path([step])[1:] for step in location[kept:])
    return format_path(location[:kept]) + "".join(steps)


def ignoring(saved: SavedCall, paths: Iterable[str]) -> SavedCall:
    """Add paths to ignore, and drop those that lie within another."""
    every = dict.fromkeys([*saved.ignore, *paths])

    def is_covered(path: str) -> bool:
        return any(path[:end] in every for end, mark in enumerate(path) if mark in ".[" and end > 1)

    return saved._replace(ignore=[path for path in every if not is_covered(path)] or saved.ignore)


def ignore_varying(results: Sequence[CallResult]) -> Variation:
    """Return each call with the paths ignored at which this run's result differs from its saved one."""
    calls, doubtful, varied, captured = [], [], set[str](), JsonObject()
    for result in results:
        saved, outcome = result.saved, result.outcome
        captured |= result.captured
        answer = outcome and outcome.answer
        if not (outcome and answer) or outcome.status is not _saved_status(saved, outcome):
            doubtful.append(saved.name)
        else:
            saved = _without_differences(saved, answer, varied)
            saved = saved._replace(expect=list(_loosened(saved, answer, captured)))
            is_met = not any(
                check(each, document_of(answer), captured, ParsedTexts()) for each in saved.expect
            )
            if not is_met or any(each.test in ("capture", "maxMs") for each in result.unmet):
                doubtful.append(saved.name)
        calls.append(saved)
    # What the first run made may still be listed unchanged, though a fresh server will not have it.
    for index, saved in enumerate(calls):
        found = scalars_of(document_of(saved.expected or {})) if varied else ()
        calls[index] = ignoring(saved, (any_item(place) for place, value in found if value in varied))
    added = sum(len({*new.ignore} - {*old.saved.ignore}) for new, old in zip(calls, results, strict=True))
    return Variation(calls, added, doubtful)


def _saved_status(saved: SavedCall, outcome: Outcome) -> object:
    return Outcome(outcome.call, 0, saved.expected).status if saved.expected else outcome.status


def _without_differences(saved: SavedCall, answer: JsonObject, varied: set[str]) -> SavedCall:
    """Ignore each difference, and add to `varied` the saved values that could have no other cause."""
    for _ in range(_MOST_ROUNDS):
        if not saved.expected:
            break
        found = compare_answers(saved.method, saved.expected, answer, saved.ignore).differences
        if not (found := [each for each in found if each.path]):
            break
        varied.update(e.before for e in found if isinstance(e.before, str) and _is_made_anew(e))
        saved = ignoring(saved, map(path_to_ignore, found))
    return saved


def _is_made_anew(difference: Difference) -> bool:
    # In a list, an old value may only have moved.
    return looks_unique(difference.before) and not is_in_list(difference.path)


def path_to_ignore(difference: Difference) -> str:
    """Return a difference's path, in every item of a list. Where items come and go, it is the list's."""
    if not (path := difference.path):
        raise CocoError("The whole result differs, so there is no path to ignore", "Accept it instead.")
    is_entry = isinstance(path[-1], int) or any(map(str.isdigit, str(path[-1])))
    return any_item(path[:-1] if difference.kind != "changed" and is_entry and len(path) > 1 else path)


def _loosened(saved: SavedCall, answer: JsonObject, captured: JsonObject) -> Iterator[JsonObject]:
    """Where a text around captured values has itself changed, expect only those values in it."""
    for each in saved.expect:
        text = each.get("equals", each.get("contains"))
        parts = variables_in(text) if isinstance(text, str) and not sole_variable(text) else []
        if parts and not each.get("not") and check(each, document_of(answer), captured, ParsedTexts()):
            yield from ({"path": each["path"], "matches": f"${{{name}}}"} for name in parts)
        else:
            yield each
