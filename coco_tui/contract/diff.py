"""Compares two snapshots, and grades each change by what it does to the server's callers."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from coco_tui.contract.changes import SEVERITIES, Change, Severity
from coco_tui.contract.entry_changes import capability_changes, entry_changes, template_successors
from coco_tui.contract.masks import fill_masks
from coco_tui.contract.snapshot import Snapshot, by_key
from coco_tui.contract.values import ABSENT, change_kind, same
from coco_tui.protocol.primitives import PRIMITIVES, SKILLS
from coco_tui.schema.values import identity
from coco_tui.util.jsonvalue import Json, JsonObject, as_object

_TOO_OLD = "the snapshot is from before Coco read this list; take a new one"


@dataclass(frozen=True)
class Diff:
    """The changes between two snapshots, worst first. `not_compared` says why a list was unreadable."""

    changes: list[Change]
    not_compared: dict[str, str]

    @property
    def severity(self) -> Severity:
        return self.changes[0].severity if self.changes else "none"

    def counts(self) -> dict[Severity, int]:
        return Counter(change.severity for change in self.changes)

    def to_json(self) -> JsonObject:
        return {
            "severity": self.severity,
            "changes": [change.to_json() for change in self.changes],
            "notCompared": self.not_compared,
        }


def diff(before: Snapshot, after: Snapshot) -> Diff:
    """Compare two snapshots. A masked value matches whatever the other side has in its place."""
    before = fill_masks(before, after)
    after = fill_masks(after, before)
    changes: list[Change] = []
    not_compared = {}
    if before.capabilities is not None and after.capabilities is not None:
        changes += capability_changes(before.capabilities, after.capabilities)
        if before.instructions != after.instructions:
            old, new = before.instructions or ABSENT, after.instructions or ABSENT
            summary = f"instructions {change_kind(old, new)}"
            changes.append(
                Change(
                    "cosmetic",
                    ("instructions",),
                    summary,
                    old,
                    new,
                    agent_follows=True,
                    rule=f"instructions-{change_kind(old, new)}",
                )
            )
    for name in PRIMITIVES:
        sides = (("before", before), ("after", after))
        failures = [f"{label}: {side.errors[name]}" for label, side in sides if name in side.errors]
        failures += [f"{label}: {_TOO_OLD}" for label, side in sides if _predates(side, name)]
        if failures:
            not_compared[name] = "; ".join(failures)
        else:
            changes += _list_changes(name, before.lists.get(name, []), after.lists.get(name, []))
    changes.sort(key=lambda change: SEVERITIES.index(change.severity))
    return Diff(changes, not_compared)


def _predates(snapshot: Snapshot, list_name: str) -> bool:
    """Return whether a Coco that did not know this extension's list took the snapshot.

    Its entries would otherwise pass for added or removed, although the server has not changed.
    """
    is_missing = PRIMITIVES[list_name].is_extension and list_name in snapshot.missing_lists()
    return is_missing and list_name not in snapshot.errors


def _list_changes(list_name: str, before: list[Json], after: list[Json]) -> Iterator[Change]:
    old, new = by_key(list_name, before), by_key(list_name, after)
    successors = template_successors(old, new) if list_name == "resourceTemplates" else {}
    succeeding = set(successors.values())
    for key in old | new:
        path = (list_name, key)
        if key in successors:
            yield from entry_changes(list_name, successors[key], old[key][0], new[successors[key]][0])
        elif key in succeeding:
            continue
        elif key not in new:
            yield _whole_entry_change(path, old[key][0], ABSENT)
        elif key not in old:
            yield _whole_entry_change(path, ABSENT, new[key][0])
        elif len(old[key]) > 1 or len(new[key]) > 1:
            yield from _duplicate_changes(list_name, key, old[key], new[key])
        elif not same(old[key][0], new[key][0]):
            yield from entry_changes(list_name, key, old[key][0], new[key][0])
    yield from _unnamed_entry_changes(list_name, before, after)


def _whole_entry_change(path: tuple[str, str], before: Json, after: Json) -> Change:
    """Return the change for an entry that was added or removed."""
    summary = f"{PRIMITIVES[path[0]].noun} {change_kind(before, after)}"
    severity: Severity = "breaking" if after is ABSENT else "compatible"
    is_skill = path[0] == SKILLS.name
    return Change(
        severity, path, summary, before, after, agent_follows=is_skill, rule=summary.replace(" ", "-")
    )


def _duplicate_changes(
    list_name: str, key: str, before: list[JsonObject], after: list[JsonObject]
) -> Iterator[Change]:
    """Compare each added or removed duplicate with the other side, since any of them may answer."""
    if len(before) != len(after):
        summary = f"definitions with this name went from {len(before)} to {len(after)}"
        yield Change(
            "cosmetic", (list_name, key), summary, len(before), len(after), rule="duplicates-changed"
        )
    old, new = ({identity(entry): entry for entry in side} for side in (before, after))
    removed = [entry for content, entry in old.items() if content not in new]
    added = [entry for content, entry in new.items() if content not in old]
    for index in range(max(len(removed), len(added))):
        pair = (
            removed[index] if index < len(removed) else before[0],
            added[index] if index < len(added) else after[0],
        )
        for change in entry_changes(list_name, key, *pair):
            yield replace(change, summary=f"{change.summary} (in one of several definitions)")


def _unnamed_entry_changes(list_name: str, before: list[Json], after: list[Json]) -> Iterator[Change]:
    kind = PRIMITIVES[list_name]
    old, new = (
        {
            identity(entry): (index, entry)
            for index, entry in enumerate(side)
            if not isinstance(as_object(entry).get(kind.key), str)
        }
        for side in (before, after)
    )
    for content, (index, entry) in (old | new).items():
        if (content in old) != (content in new):
            pair = (entry, ABSENT) if content in old else (ABSENT, entry)
            summary = f"entry without a {kind.key} {change_kind(*pair)}"
            yield Change(
                "cosmetic", (list_name, index), summary, *pair, rule=f"nameless-{change_kind(*pair)}"
            )
