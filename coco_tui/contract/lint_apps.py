"""Lints an MCP App: what its tool declares, and its HTML resource."""

import re
from collections.abc import Iterator

from coco_tui.contract.apps import (
    AUDIENCES,
    CSP,
    FLAT_KEY,
    MIME_TYPE,
    SCHEME,
    resource_uri,
    settings_of,
    visibility,
)
from coco_tui.rules.findings import Fault
from coco_tui.rules.shapes import Shape, mismatches
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import JsonObject, JsonPath, as_list, as_object, as_text, format_path

_PERMISSIONS = ("camera", "microphone", "geolocation", "clipboardWrite")
_TOOL_SHAPE = {"resourceUri?": str, "visibility?": [AUDIENCES]}
_RESOURCE_SHAPE = {
    "csp?": {f"{name}?": [str] for name in CSP},
    "permissions?": {f"{name}?": {} for name in _PERMISSIONS},
    "domain?": str,
    "prefersBorder?": bool,
}
_ORIGIN = r"(?i)[a-z][a-z0-9+.-]*://(?:\*\.)?(?:[\w.-]+|\[[0-9a-f:.]+\])(?::(?:\d+|\*))?/?"
_DOCTYPE = r"(?is)\ufeff?(?:\s|<!--.*?-->)*+<!doctype\s+html"
_UI: JsonPath = ("_meta", "ui")


def app_tool_faults(tool: JsonObject) -> Iterator[Fault]:
    meta, settings = as_object(tool.get("_meta")), settings_of(tool)
    yield from _shape_faults(_TOOL_SHAPE, tool)
    if FLAT_KEY in meta and meta[FLAT_KEY] != settings.get("resourceUri"):
        fact = "this key is deprecated, and ui.resourceUri does not say the same"
        yield Fault("app-key-deprecated", fact, ("_meta", FLAT_KEY))
    if (uri := resource_uri(tool)) and not uri.startswith(SCHEME):
        yield Fault("app-uri-invalid", f"the App's URI {brief(uri)} does not begin with {SCHEME}", _UI)
    for name in ("csp", "permissions"):
        if name in settings:
            yield Fault("app-setting-ignored", f"{name} belongs on the App's resource", (*_UI, name))
    if not visibility(tool):
        yield Fault("app-tool-unreachable", "neither the model nor an App may call it", (*_UI, "visibility"))


def app_resource_faults(resource: JsonObject) -> Iterator[Fault]:
    """Yield the faults in the settings of an App's resource, as it is listed or as it is read."""
    settings = settings_of(resource)
    yield from _shape_faults(_RESOURCE_SHAPE, resource)
    for group, known in (("csp", CSP), ("permissions", _PERMISSIONS)):
        for name in as_object(settings.get(group)):
            if name not in known:
                fact = f"{group} has no member {name}; it has {', '.join(known)}"
                yield Fault("app-setting-ignored", fact, (*_UI, group, name))
    for name in CSP:
        for origin in as_list(as_object(settings.get("csp")).get(name)):
            if isinstance(origin, str) and not re.fullmatch(_ORIGIN, origin):
                fact = f"{brief(origin)} is not an origin, such as https://*.example.com"
                yield Fault("app-origin-invalid", fact, (*_UI, "csp", name))


def app_content_faults(contents: JsonObject, html: str) -> Iterator[Fault]:
    """Yield the faults in what `resources/read` gave for an App."""
    if as_text(mime_type := contents.get("mimeType")).replace(" ", "") != MIME_TYPE:
        yield Fault("app-content-invalid", f"the MIME type is {brief(mime_type)}, not {MIME_TYPE}")
    if not re.match(_DOCTYPE, html):
        yield Fault("app-content-invalid", "the content does not begin with <!DOCTYPE html>, as HTML5 must")
    yield from app_resource_faults(contents)


def _shape_faults(shape: Shape, definition: JsonObject) -> Iterator[Fault]:
    for path, problem, _ in mismatches({"ui?": shape}, as_object(definition.get("_meta")), ("_meta",)):
        yield Fault("app-malformed", f"{format_path(path)[2:]} {problem}", path)
