"""Groups identical findings, so that 73 copies of one change take one entry."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from coco_tui.contract.changes import SEVERITIES, Change, format_location
from coco_tui.util.jsonvalue import JsonPath
from coco_tui.util.text import first_names

T = TypeVar("T")
_MAX_NAMES = 5


def group_by(values: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """Return the values that have equal keys together, in the order of their first appearance."""
    groups: dict[Hashable, list[T]] = {}
    for value in values:
        groups.setdefault(key(value), []).append(value)
    return list(groups.values())


def group_changes(changes: Iterable[Change]) -> list[list[Change]]:
    """Return identical changes together: worst first, then guidance, and then the rarest first."""
    return sorted(
        group_by(changes, _identity),
        key=lambda group: (
            SEVERITIES.index(group[0].severity),
            group[0].severity == "cosmetic" and not group[0].agent_follows,
            len(group),
        ),
    )


def _identity(change: Change) -> Hashable:
    path = change.path
    shape = (change.severity, change.rule, change.summary, change.agent_follows, path[0], len(path))
    if is_whole_entry(change):
        return shape
    # Each tool has its own list of required names, and the summary says which name moved.
    values = "" if path[-1] == "required" else repr((change.before, change.after))
    return shape, change.side, path[-1], values


def is_whole_entry(change: Change) -> bool:
    """Return whether the change is to a tool, resource or prompt as a whole, such as its removal."""
    return change.item is not None and len(change.path) == 2


def common_pattern(paths: Sequence[JsonPath]) -> str:
    """Spell paths of one length as one pattern that `--accept` takes, with `*` where they differ."""
    steps = (
        format_location(("x", column[0]))[1:] if len(set(column)) == 1 else ".*"
        for column in zip(*paths, strict=True)
    )
    return "".join(steps).removeprefix(".")


def places(paths: Sequence[JsonPath], *, verbose: bool) -> list[tuple[str, str]]:
    """Return the details that say where a group's findings are: every path, or else a few entry names."""
    if len(paths) == 1:
        return []
    if verbose:
        return [("at", format_location(path) or "server") for path in paths]
    return [("in", some_names(str(path[:2][-1]) if path else "server" for path in paths))]


def some_names(names: Iterable[str]) -> str:
    """Return the first few different names, and a count of the rest."""
    return first_names(dict.fromkeys(names), _MAX_NAMES)
