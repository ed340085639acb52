"""Grades the changes within one tool, resource, template or prompt, and within the capabilities."""

import re
from collections.abc import Collection, Iterator

from coco_tui.contract import extension_changes
from coco_tui.contract.changes import Change, Severity, member_rule
from coco_tui.contract.hints import HINT_DEFAULTS, is_destructive
from coco_tui.contract.skills import Skill
from coco_tui.contract.solver.grading import schema_changes
from coco_tui.contract.values import ABSENT, change_kind, differing_members, same
from coco_tui.protocol.events import DELIVERY
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object, dumps

# A change to any other member has the rule `metadata-changed`, `metadata-added` or `metadata-removed`.
_NAMED_MEMBERS = (
    "description",
    "title",
    "inputSchema",
    "outputSchema",
    "payloadSchema",
    "mimeType",
    *HINT_DEFAULTS,
)
_QUERY = re.compile(r"\{\?([^{}]*)\}\Z")
_UNNAMED = re.compile(r"\{([+#./]?)\w[\w.-]*\}")


def _member_change(path: JsonPath, before: Json, after: Json, severity: Severity = "cosmetic") -> Change:
    follows = path[-1] == "description"
    summary, rule = f"{path[-1]} {change_kind(before, after)}", _rule(str(path[-1]), before, after)
    return Change(severity, path, summary, before, after, agent_follows=follows, rule=rule)


def _rule(member: str, before: Json, after: Json) -> str:
    return member_rule(member if member in _NAMED_MEMBERS else "metadata", before, after)


def entry_changes(list_name: str, key: str, before: JsonObject, after: JsonObject) -> Iterator[Change]:
    """Yield the graded changes between two definitions of one entry."""
    for name, old, new in differing_members(before, after):
        path = (list_name, key, name)
        changes: list[Change] = []
        match list_name, name:
            case "tools" | "events", "inputSchema":
                changes = schema_changes(
                    path, *({} if each in (ABSENT, None) else each for each in (old, new))
                )
            case ("tools", "outputSchema") | ("events", "payloadSchema"):
                changes = _output_changes(path, old, new)
            case "events", "delivery":
                changes = list(_delivery_changes(path, old, new))
            case "tools", "annotations":
                changes = list(_hint_changes(path, as_object(old), as_object(new)))
            case "tools", "execution":
                changes = _task_changes(path, old, new)
            case "tools" | "resources", "_meta":
                changes = _meta_changes(path, before, after)
            case "skills", "frontmatter":
                changes = list(extension_changes.frontmatter_changes(path, old, new))
            case "skills", "resources":
                changes = list(extension_changes.file_changes(path, Skill(before), Skill(after)))
                if not changes and isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
                    # The order of the files means nothing.
                    continue
            case "prompts", "arguments":
                changes = list(_argument_changes(path, old, new))
            case "resourceTemplates", "uriTemplate":
                summary = "template changed, and covers its old URIs"
                changes = [Change("compatible", path, summary, old, new, rule="template-widened")]
            case "resources" | "resourceTemplates", "mimeType":
                changes = [_member_change(path, old, new, _media_severity(old, new))]
        yield from changes or [_member_change(path, old, new)]


def _meta_changes(path: JsonPath, before: JsonObject, after: JsonObject) -> list[Change]:
    is_tool = path[0] == "tools"
    grade = extension_changes.app_tool_changes if is_tool else extension_changes.app_resource_changes
    changes, old, new = (
        list(grade(path, before, after)),
        before.get("_meta", ABSENT),
        after.get("_meta", ABSENT),
    )
    has_more = changes and extension_changes.has_other_changes(old, new, changes)
    return [*changes, _member_change(path, old, new)] if has_more else changes


def template_successors(before: Collection[str], after: Collection[str]) -> dict[str, str]:
    """Map each removed template to a new one that only renames its variables or adds to its query."""
    added: dict[str, list[str]] = {}
    for template in after:
        if template not in before:
            added.setdefault(_uri_shape(template)[0], []).append(template)
    successors = {}
    for template in before:
        if template not in after:
            shape, query = _uri_shape(template)
            for candidate in added.get(shape, ()):
                if query <= _uri_shape(candidate)[1]:
                    successors[template] = candidate
    return successors


def _uri_shape(template: str) -> tuple[str, set[str]]:
    """Return the template without the names that never reach a URI, and its query's variables."""
    query = _QUERY.search(template)
    stem = template[: query.start()] if query else template
    return _UNNAMED.sub(r"{\1}", stem), set(query[1].split(",")) if query else set()


def _output_changes(path: JsonPath, before: Json, after: Json) -> list[Change]:
    had, has = (schema not in (ABSENT, None) for schema in (before, after))
    if had and has:
        return schema_changes(path, before, after)
    return [_member_change(path, before, after, "breaking" if had else "compatible" if has else "cosmetic")]


def _delivery_changes(path: JsonPath, before: Json, after: Json) -> Iterator[Change]:
    for mode in DELIVERY.values():
        had, has = mode in as_list(before), mode in as_list(after)
        if had and not has:
            yield Change("breaking", path, f"{mode} delivery removed", before, after, rule="delivery-removed")
        elif has and not had:
            yield Change("compatible", path, f"{mode} delivery added", before, after, rule="delivery-added")


def _hint_changes(path: JsonPath, before: JsonObject, after: JsonObject) -> Iterator[Change]:
    risks = _new_risks(before, after)
    for name, was, now in differing_members(before, after):
        old, new = (HINT_DEFAULTS.get(name) if each in (ABSENT, None) else each for each in (was, now))
        summary = f"{name} went from {dumps(old)} to {dumps(new)}"
        if name in risks:
            summary = f"{name} is now stated as {dumps(new)}" if same(old, new) else summary
            summary += f": {risks[name]}"
            yield Change(
                "breaking", (*path, name), summary, was, now, agent_follows=True, rule="hint-riskier"
            )
        elif name == "title" or same(old, new):
            yield _member_change((*path, name), was, now)
        else:
            yield Change(
                "cosmetic", (*path, name), summary, was, now, agent_follows=True, rule="hint-changed"
            )


def _new_risks(before: JsonObject, after: JsonObject) -> dict[str, str]:
    """Return, by hint, why a client that approved the tool under its old hints no longer would."""
    risks = {}
    if before.get("readOnlyHint") is True and after.get("readOnlyHint") is not True:
        risks["readOnlyHint"] = "the tool is no longer read-only"
    was_harmless, is_harmless = (hints.get("destructiveHint") is False for hints in (before, after))
    if is_destructive({"annotations": after}) and not is_destructive({"annotations": before}):
        is_stated = was_harmless or after.get("destructiveHint") is True
        risks.setdefault("destructiveHint" if is_stated else "readOnlyHint", "the tool is now destructive")
    elif was_harmless and not is_harmless and after.get("readOnlyHint") is not True:
        risks["destructiveHint"] = "clients now take the tool to be destructive"
    return risks


def _task_support(execution: Json) -> Json:
    return as_object(execution).get("taskSupport") or "forbidden"


def _task_changes(path: JsonPath, before: Json, after: Json) -> list[Change]:
    old, new = _task_support(before), _task_support(after)
    if old == new:
        return []
    # Only "optional" still serves the callers of each other setting.
    severity: Severity = "compatible" if new == "optional" else "breaking"
    summary = f"taskSupport went from {dumps(old)} to {dumps(new)}"
    return [Change(severity, (*path, "taskSupport"), summary, old, new, rule="task-support-changed")]


def _media_severity(before: Json, after: Json) -> Severity:
    if not isinstance(before, str):
        return "compatible"
    if not isinstance(after, str):
        return "breaking"
    old, new = (text.lower().replace(" ", "").replace('"', "").split(";") for text in (before, after))
    if set(old) == set(new):
        return "cosmetic"
    return "compatible" if set(old) < set(new) else "breaking"


def _argument_changes(path: JsonPath, before: Json, after: Json) -> Iterator[Change]:
    old_members, new_members = (
        {each["name"]: each for each in as_list(side) if isinstance(as_object(each).get("name"), str)}
        for side in (before, after)
    )
    for name, old, new in differing_members(old_members, new_members):
        place = (*path, name)
        was_required, is_required = (as_object(each).get("required") is True for each in (old, new))
        severity: Severity = "breaking" if is_required else "compatible"
        need = "required" if is_required else "optional"
        if new is ABSENT:
            yield Change("breaking", place, "argument removed", before=old, rule="argument-removed")
        elif old is ABSENT:
            yield Change(severity, place, f"{need} argument added", after=new, rule=f"{need}-argument-added")
        else:
            for member, was, now in differing_members(old, new):
                if member == "required" and was_required != is_required:
                    summary = f"argument is now {need}"
                    yield Change(severity, (*place, member), summary, was, now, rule=f"now-{need}")
                else:
                    yield _member_change((*place, member), was, now)


def capability_changes(before: JsonObject, after: JsonObject) -> Iterator[Change]:
    """Yield the capabilities that were added, withdrawn or changed."""
    pending: list[tuple[JsonPath, JsonObject, JsonObject]] = [(("capabilities",), before, after)]
    for path, old_members, new_members in pending:
        for name, old, new in differing_members(old_members, new_members):
            place = (*path, name)
            had, has = (each is not ABSENT and each is not None and each is not False for each in (old, new))
            # These two only group capabilities, so an empty one offers nothing.
            is_group = place[1:] in (("experimental",), ("extensions",))
            if is_group or (isinstance(old, dict) and isinstance(new, dict)):
                pending.append((place, as_object(old), as_object(new)))
            elif had and has:
                yield Change(
                    "breaking",
                    place,
                    "capability setting changed",
                    old,
                    new,
                    needs_proof=True,
                    rule="capability-changed",
                )
            elif had:
                yield Change("breaking", place, "capability withdrawn", old, new, rule="capability-removed")
            elif has:
                yield Change("compatible", place, "capability added", old, new, rule="capability-added")
            else:
                yield Change(
                    "cosmetic", place, "capability still not offered", old, new, rule="capability-respelled"
                )
