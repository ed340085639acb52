"""Grades the changes to a skill, and to what a tool or a resource declares for an App."""

from collections.abc import Iterator

from coco_tui.contract import apps
from coco_tui.contract.changes import Change, Severity
from coco_tui.contract.skills import Skill
from coco_tui.contract.values import ABSENT, change_kind, differences, differing_members, same
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object


def _followed(severity: Severity, path: JsonPath, summary: str, old: Json, new: Json, rule: str) -> Change:
    return Change(severity, path, summary, old, new, agent_follows=True, rule=rule)


def frontmatter_changes(path: JsonPath, before: Json, after: Json) -> Iterator[Change]:
    for name, old, new in differing_members(as_object(before), as_object(after)):
        kind = change_kind(old, new)
        rule = f"{'description' if name == 'description' else 'frontmatter'}-{kind}"
        yield _followed("cosmetic", (*path, name), f"{name} {kind}", old, new, rule)


def file_changes(path: JsonPath, before: Skill, after: Skill) -> Iterator[Change]:
    if before.is_dynamic != after.is_dynamic:
        summary = f"files {'can no longer' if after.is_dynamic else 'can now'} be verified"
        severity: Severity = "breaking" if after.is_dynamic else "compatible"
        yield _followed(severity, path, summary, before.summary, after.summary, "skill-dynamic-changed")
        return
    for uri, file in (before.listed | after.listed).items():
        old, new = (
            {"size": found.size, "digest": found.digest} if (found := side.listed.get(uri)) else ABSENT
            for side in (before, after)
        )
        if not same(old, new):
            kind = change_kind(old, new)
            what = "instructions" if uri == after.uri else "file"
            severity = "compatible" if kind == "added" else "cosmetic"
            yield _followed(severity, (*path, file.path), f"{what} {kind}", old, new, f"skill-file-{kind}")


def app_tool_changes(path: JsonPath, before: JsonObject, after: JsonObject) -> Iterator[Change]:
    """Yield the changes to a tool's App and to who may call it. `path` ends at `_meta`."""
    old_uri, new_uri = (apps.resource_uri(each) or ABSENT for each in (before, after))
    if old_uri != new_uri:
        kind, place = change_kind(old_uri, new_uri), (*path, "ui", "resourceUri")
        severity: Severity = "compatible" if kind == "added" else "cosmetic"
        yield Change(severity, place, f"App {kind}", old_uri, new_uri, rule=f"app-{kind}")
    old, new = apps.visibility(before), apps.visibility(after)
    if old != new:
        lost, gained = (
            [each for each in one if each not in other] for one, other in ((old, new), (new, old))
        )
        yield Change(
            "breaking" if lost else "compatible",
            (*path, "ui", "visibility"),
            f"the {' and the '.join(lost or gained)} can {'no longer' if lost else 'now'} call it",
            old,
            new,
            agent_follows="model" in lost + gained,
            rule="visibility-narrowed" if lost else "visibility-widened",
        )


def app_resource_changes(path: JsonPath, before: JsonObject, after: JsonObject) -> Iterator[Change]:
    """Yield each origin and permission that an App newly asks for, which its host has not approved."""
    old, new = (_access(apps.settings_of(each)) for each in (before, after))
    for *place, name in sorted(new - old):
        summary = f"the App now asks for {name}"
        yield Change("breaking", (*path, "ui", *place), summary, after=name, rule="app-access-widened")


def _access(settings: JsonObject) -> set[tuple[str, ...]]:
    found: set[tuple[str, ...]] = {("permissions", name) for name in as_object(settings.get("permissions"))}
    for name, origins in as_object(settings.get("csp")).items():
        found |= {("csp", name, each) for each in as_list(origins) if isinstance(each, str)}
    return found


def has_other_changes(before: Json, after: Json, graded: list[Change]) -> bool:
    """Return whether two `_meta` objects differ anywhere but at, inside or around these changes."""
    places = [*(change.path[3:] for change in graded), (apps.FLAT_KEY,)]
    blank: JsonObject = {"ui": {}}
    old, new = (blank | as_object(each) for each in (before, after))
    return any(
        all(each.path[: len(place)] != place[: len(each.path)] for place in places)
        for each in differences(old, new)
    )
