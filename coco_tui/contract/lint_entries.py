"""Lints one tool, resource, template or prompt."""

import re
from collections import Counter
from collections.abc import Iterator

from coco_tui.contract.entry_changes import HINT_DEFAULTS
from coco_tui.contract.lint_schemas import schema_faults
from coco_tui.contract.solver.edit_messages import list_briefly
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.protocol.revisions import DIALECTS, FIRST, STATELESS, STREAMABLE, STRUCTURED
from coco_tui.rules.findings import Fault
from coco_tui.schema.arguments import expand_template
from coco_tui.schema.values import brief, type_of
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_list, as_object, as_text

# Each member's type, and the revision that brought it in.
Shape = dict[str, tuple[str, str]]

_NAMED: Shape = {"name": ("string", FIRST), "description": ("string", FIRST), "title": ("string", STRUCTURED)}
_LISTED: Shape = _NAMED | {"_meta": ("object", STRUCTURED), "icons": ("array", DIALECTS)}
_READABLE: Shape = _LISTED | {"mimeType": ("string", FIRST), "annotations": ("object", FIRST)}
_SHAPES: dict[str, tuple[tuple[str, ...], Shape]] = {
    "tools": (
        ("name", "inputSchema"),
        _LISTED
        | {"inputSchema": ("object", FIRST), "outputSchema": ("object", STRUCTURED)}
        | {"annotations": ("object", STREAMABLE)},
    ),
    "resources": (("uri", "name"), _READABLE | {"uri": ("string", FIRST), "size": ("integer", FIRST)}),
    "resourceTemplates": (("uriTemplate", "name"), _READABLE | {"uriTemplate": ("string", FIRST)}),
    "prompts": (("name",), _LISTED | {"arguments": ("array", FIRST)}),
}
_ARGUMENT: Shape = _NAMED | {"required": ("boolean", FIRST)}
_HINTS: Shape = dict.fromkeys(HINT_DEFAULTS, ("boolean", STREAMABLE)) | {"title": ("string", STREAMABLE)}

_TOOL_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")
_PORTABLE_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
# RFC 3986: a scheme, then only unreserved, reserved and percent-encoded characters.
_URI = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*")


def entry_faults(list_name: str, entry: Json, revision: str) -> Iterator[Fault]:
    """Yield an entry's faults. A list with no checks of its own only needs its key."""
    key = PRIMITIVES[list_name].key
    required, shape = _SHAPES.get(list_name, ((key,), {key: ("string", FIRST)}))
    yield from _shape_faults((), entry, required, shape, revision)
    if not isinstance(entry, dict):
        return
    if list_name in ("tools", "prompts") and not as_text(entry.get("description")).strip():
        yield Fault("description-missing", "there is no description")
    if list_name == "tools":
        yield from _tool_faults(entry, revision)
    elif list_name == "prompts":
        yield from _prompt_faults(as_list(entry.get("arguments")), revision)
    elif list_name == "resources":
        if isinstance(entry.get("uri"), str) and not _URI.fullmatch(entry["uri"]):
            yield Fault(
                "uri-invalid", "the URI lacks a scheme, or has characters that must be percent-encoded"
            )
    elif list_name == "resourceTemplates":
        try:
            expand_template(as_text(entry.get("uriTemplate")), {})
        except CocoError:
            yield Fault("uri-template-invalid", "the template does not follow RFC 6570")


def _shape_faults(
    path: JsonPath, value: Json, required: tuple[str, ...], shape: Shape, revision: str
) -> Iterator[Fault]:
    if not isinstance(value, dict):
        yield Fault("entry-malformed", f"{brief(value)} is not an object", path)
        return
    for name, (expected, since) in shape.items():
        if name not in value and name in required:
            yield Fault("entry-malformed", f"{name} is missing", path)
        elif name in value and since <= revision and type_of(value[name]) != expected:
            fact = f"{name} is {brief(value[name])}, which is not of type {expected}"
            yield Fault("entry-malformed", fact, (*path, name))


def _tool_faults(tool: JsonObject, revision: str) -> Iterator[Fault]:
    name = tool.get("name")
    if isinstance(name, str) and not _TOOL_NAME.fullmatch(name):
        yield Fault("tool-name-invalid", "the name is not 1 to 128 ASCII letters, digits, _, - or .")
    elif isinstance(name, str) and not _PORTABLE_TOOL_NAME.fullmatch(name):
        yield Fault(
            "tool-name-unportable", "model APIs refuse a name with a dot, and some one over 64 characters"
        )
    annotations = as_object(tool.get("annotations"))
    yield from _shape_faults(("annotations",), annotations, (), _HINTS, revision)
    if annotations.keys().isdisjoint(HINT_DEFAULTS):
        yield Fault(
            "annotations-missing", "there are no behaviour hints, so clients assume that it is destructive"
        )
    support = as_object(tool.get("execution")).get("taskSupport", "forbidden")
    if DIALECTS <= revision < STATELESS and support not in ("forbidden", "optional", "required"):
        fact = f"taskSupport is {brief(support)}, not forbidden, optional or required"
        yield Fault("entry-malformed", fact, ("execution",))
    for side in ("inputSchema", "outputSchema"):
        if isinstance(tool.get(side), dict):
            for fault in schema_faults(side, tool[side], revision):
                yield fault._replace(path=(side, *fault.path))


def _prompt_faults(arguments: list[Json], revision: str) -> Iterator[Fault]:
    for index, argument in enumerate(arguments):
        yield from _shape_faults(("arguments", index), argument, ("name",), _ARGUMENT, revision)
    named = [each for each in arguments if isinstance(as_object(each).get("name"), str)]
    if repeated := [name for name, count in Counter(each["name"] for each in named).items() if count > 1]:
        yield Fault(
            "argument-duplicate", f"declared more than once: {list_briefly(repeated)}", ("arguments",)
        )
    if undescribed := [each["name"] for each in named if not as_text(each.get("description")).strip()]:
        yield Fault(
            "argument-descriptions-missing", f"no description for {list_briefly(undescribed)}", ("arguments",)
        )
