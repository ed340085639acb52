"""Resolves local `$ref`s, and walks the subschemas of a schema."""

from collections.abc import Iterator
from urllib.parse import unquote, urldefrag, urljoin

from coco_tui.errors import CocoError
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object, as_text, dumps
from coco_tui.util.text import clip

_HOLD_SCHEMAS = frozenset(
    {
        *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "contentSchema"),
        *("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"),
        *("additionalProperties", "unevaluatedProperties", "propertyNames"),
    }
)
_HOLD_NAMED_SCHEMAS = frozenset(
    {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)
_HOLD_ANY = _HOLD_SCHEMAS | _HOLD_NAMED_SCHEMAS


class UnresolvedRef(CocoError):
    """A reference that dangles or leaves the document."""


def subschemas(schema: Json) -> Iterator[tuple[JsonPath, Json]]:
    """Yield the schema and each subschema with its path, in document order, without following references."""
    pending: list[tuple[JsonPath, Json]] = [((), schema)]
    while pending:
        path, node = place = pending.pop()
        if isinstance(node, dict):
            yield place
            if not _HOLD_ANY.isdisjoint(node):
                pending += reversed(_children(path, node))
        elif isinstance(node, bool):
            yield place


def _children(path: JsonPath, schema: JsonObject) -> list[tuple[JsonPath, Json]]:
    children: list[tuple[JsonPath, Json]] = []
    for keyword, held in schema.items():
        if keyword in _HOLD_NAMED_SCHEMAS:
            children += [((*path, keyword, name), child) for name, child in as_object(held).items()]
        elif keyword in _HOLD_SCHEMAS and isinstance(held, list):
            children += [((*path, keyword, index), child) for index, child in enumerate(held)]
        elif keyword in _HOLD_SCHEMAS:
            children.append(((*path, keyword), held))
    return children


def lookup(root: Json, ref: str) -> Json:
    """Return what `ref` points at within `root`. Nothing is ever fetched."""
    address, _, fragment = ref.partition("#")
    fragment = unquote(fragment)
    try:
        document = _document(root, address) if address else root
    except (LookupError, ValueError):
        raise UnresolvedRef(
            f"$ref {dumps(clip(ref, 100))} points outside the schema and is not fetched"
        ) from None
    try:
        if not fragment or fragment.startswith("/"):
            return _follow_pointer(document, fragment)
        return _find_anchor(document, fragment)
    except (LookupError, ValueError):
        raise UnresolvedRef(f"$ref {dumps(clip(ref, 100))} points at nothing") from None


def _document(root: Json, address: str) -> Json:
    base = as_text(as_object(root).get("$id"))
    wanted = urljoin(base, address)
    for path, schema in subschemas(root):
        own = urldefrag(as_text(as_object(schema).get("$id"))).url
        if own and wanted == (urljoin(base, own) if path else own):
            return schema
    raise LookupError(address)


def _follow_pointer(node: Json, pointer: str) -> Json:
    for escaped in pointer.split("/")[1:]:
        step = escaped.replace("~1", "/").replace("~0", "~")
        node = node[int(step)] if isinstance(node, list) and step.isdecimal() else as_object(node)[step]
    return node


def _find_anchor(document: Json, name: str) -> Json:
    for _, schema in subschemas(document):
        keywords = as_object(schema)
        # Draft-07 spells an anchor as an `$id` that is only a fragment.
        if (
            name in (keywords.get("$anchor"), keywords.get("$dynamicAnchor"))
            or keywords.get("$id") == f"#{name}"
        ):
            return schema
    raise LookupError(name)
