"""Lints one entry of a list, such as a tool."""

import re
from collections import Counter
from collections.abc import Iterator

from coco_tui.contract import apps
from coco_tui.contract.events import event_faults
from coco_tui.contract.hints import HINT_DEFAULTS
from coco_tui.contract.lint_apps import app_resource_faults, app_tool_faults
from coco_tui.contract.lint_schemas import schema_faults
from coco_tui.contract.lint_skills import skill_faults
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.rules.findings import Fault
from coco_tui.rules.messages import shapes_of
from coco_tui.rules.meta_keys import key_faults
from coco_tui.rules.shapes import MISSING, Shape, mismatches
from coco_tui.schema.arguments import expand_template
from coco_tui.schema.values import list_briefly
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, format_path

_SCHEMAS = ("inputSchema", "outputSchema")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_PORTABLE_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# RFC 3986: a scheme, then only unreserved, reserved and percent-encoded characters.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*")


def entry_faults(list_name: str, entry: Json, revision: str) -> Iterator[Fault]:
    """Yield an entry's faults. A list with no checks of its own only needs its key."""
    shape = shapes_of(revision).entries.get(list_name, {PRIMITIVES[list_name].key: str})
    yield from _shape_faults(shape, entry)
    if not isinstance(entry, dict):
        return
    yield from key_faults(as_object(entry.get("_meta")), ("_meta",))
    if list_name in ("tools", "prompts") and not as_text(entry.get("description")).strip():
        yield Fault("description-missing", "there is no description")
    if list_name == "tools":
        yield from _tool_faults(entry, revision)
        yield from app_tool_faults(entry)
    elif list_name == "skills":
        yield from skill_faults(entry)
    elif list_name == "prompts":
        yield from _prompt_faults(as_list(entry.get("arguments")))
    elif list_name == "events":
        yield from event_faults(entry, revision)
    elif list_name == "resources":
        if isinstance(entry.get("uri"), str) and not _URI.fullmatch(entry["uri"]):
            yield Fault(
                "uri-invalid", "the URI lacks a scheme, or has characters that must be percent-encoded"
            )
        if as_text(entry.get("uri")).startswith(apps.SCHEME):
            yield from app_resource_faults(entry)
    elif list_name == "resourceTemplates":
        try:
            expand_template(as_text(entry.get("uriTemplate")), {})
        except CocoError:
            yield Fault("uri-template-invalid", "the template does not follow RFC 6570")


def _shape_faults(shape: Shape, entry: Json) -> Iterator[Fault]:
    for path, problem, _ in mismatches(shape, entry):
        # What is inside a schema has rules of its own.
        if len(path) < 2 or path[0] not in _SCHEMAS:
            name = format_path(path)[2:] or "the entry"
            yield Fault("entry-malformed", f"{name} {problem}", path[:-1] if problem == MISSING else path)


def _tool_faults(tool: JsonObject, revision: str) -> Iterator[Fault]:
    name = tool.get("name")
    if isinstance(name, str) and not _TOOL_NAME.fullmatch(name):
        yield Fault(
            "tool-name-invalid",
            "the name is not 1 to 128 ASCII letters, digits, _, - or . and model APIs refuse it",
        )
    elif isinstance(name, str) and not _PORTABLE_TOOL_NAME.fullmatch(name):
        fact = "OpenAI's and Anthropic's APIs refuse a name with a dot, and OpenAI's one over 64 characters"
        yield Fault("tool-name-unportable", f"{fact}; use a short name with _ or -")
    annotations = as_object(tool.get("annotations"))
    if annotations.keys().isdisjoint(HINT_DEFAULTS):
        yield Fault(
            "annotations-missing", "there are no behaviour hints, so clients assume that it is destructive"
        )
    for side in _SCHEMAS:
        if isinstance(tool.get(side), dict):
            for fault in schema_faults(side, tool[side], revision):
                yield fault._replace(path=(side, *fault.path))


def _prompt_faults(arguments: list[Json]) -> Iterator[Fault]:
    named = [each for each in arguments if isinstance(as_object(each).get("name"), str)]
    if repeated := [name for name, count in Counter(each["name"] for each in named).items() if count > 1]:
        yield Fault(
            "argument-duplicate", f"declared more than once: {list_briefly(repeated)}", ("arguments",)
        )
    if undescribed := [each["name"] for each in named if not as_text(each.get("description")).strip()]:
        yield Fault(
            "argument-descriptions-missing", f"no description for {list_briefly(undescribed)}", ("arguments",)
        )
