"""Converts `NAME=VALUE` arguments to the types that their schema asks for, as the form would.

A name may be a path into a declared argument, such as `issue.labels[0].name`.
"""

from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING

from coco_tui.errors import CocoError
from coco_tui.schema import field_labels
from coco_tui.schema.shapes import Kind, Shape, ShapeBuilder
from coco_tui.util.jsonvalue import (
    Json,
    JsonError,
    JsonObject,
    JsonPath,
    as_list,
    as_object,
    dumps,
    format_path,
    loads,
)

if TYPE_CHECKING:
    from coco_tui.schema.file_values import ArgumentFile

_CONTAINERS = (Kind.OBJECT, Kind.ARRAY, Kind.JSON)


def typed_values(
    schema: Json, texts: Mapping[str, "str | ArgumentFile"], base: JsonObject | None = None
) -> JsonObject:
    """Return `base` with each text or file put in the place that its name gives."""
    root, values = ShapeBuilder(schema).root, dict(base or {})
    paths = {name: _path(name, root, values) for name in texts}
    for head in {path[0] for path in paths.values() if len(path) > 1} & values.keys():
        values[str(head)] = deepcopy(values[str(head)])
    # Names keep their order, except that an array's items must be made from the first on.
    for name in sorted(texts, key=lambda name: [step for step in paths[name] if isinstance(step, int)]):
        shapes, given = _shapes_at(root, paths[name]), texts[name]
        if isinstance(given, str):
            value = _typed(name, shapes, given)
        else:
            from coco_tui.schema.file_values import file_encoding

            value = given.value(file_encoding(shapes[0] if shapes else None, str(paths[name][-1])))
        _put(values, paths[name], value, name)
    return values


def with_value(values: JsonObject, path: JsonPath, value: Json) -> JsonObject:
    """Return a copy of the arguments with one value set. A last step of -1 adds an item."""
    changed = deepcopy(values)
    if path[-1] == -1:
        items: Json = values
        for step in path[:-1]:
            items = as_object(items).get(str(step))
        path, value = path[:-1], [*as_list(items), value]
    _put(changed, path, value, format_path(path).removeprefix("$."))
    return changed


def _path(name: str, root: Shape, given: JsonObject) -> JsonPath:
    """Read a name as a path only where it cannot be the name of one argument."""
    declared = {key for branch in root.branches or [root] for key in branch.properties}
    if name in declared or name in given or not {".", "["} & set(name):
        return (name,)
    from coco_tui.util.json_path_syntax import PathError
    from coco_tui.util.json_paths import parse_loose_path

    try:
        query = parse_loose_path(name)
    except PathError:
        return (name,)
    steps: JsonPath = tuple(
        step for segment in query.segments if isinstance(step := segment.selectors[0], str | int)
    )
    if not query.is_singular or not isinstance(steps[0], str):
        return (name,)
    kinds = {each.kind for shape in root.members(steps[0]) for each in shape.branches or [shape]}
    is_nested = steps[0] in declared and kinds.intersection(_CONTAINERS)
    return steps if is_nested or name.startswith(("$.", "$[")) else (name,)


def _shapes_at(root: Shape, path: JsonPath) -> list[Shape]:
    shapes = [root]
    for step in path:
        shapes = list(dict.fromkeys(member for shape in shapes for member in shape.members(step)))
    return shapes


def _typed(name: str, shapes: list[Shape], text: str) -> Json:
    is_text = shapes and all(shape.kind is Kind.TEXT for shape in shapes)
    if is_text or any(dumps(text) in shape.choices for shape in shapes):
        return text
    try:
        return loads(text)
    except JsonError as error:
        if shapes and all(shape.kind in (Kind.NUMBER, Kind.OBJECT, Kind.ARRAY) for shape in shapes):
            is_number = all(shape.kind is Kind.NUMBER for shape in shapes)
            problem = "is not a number" if is_number else f"is not JSON: {error.message}"
            raise CocoError(
                f"the value of {name} ({field_labels.hint(shapes[0])}) {problem}",
                "To send another type on purpose, give --args with --no-validate.",
            ) from None
        return text


def _put(values: JsonObject, path: JsonPath, value: Json, name: str) -> None:
    holder: Json = values
    for depth, step in enumerate(path):
        place = format_path(path[:depth]).removeprefix("$.")
        if not isinstance(holder, list if isinstance(step, int) else dict):
            wanted = "an array" if isinstance(step, int) else "an object"
            raise CocoError(f"cannot set {name}: {place} is not {wanted}", "Give that argument only once.")
        if isinstance(step, int) and not 0 <= step <= len(holder):
            raise CocoError(
                f"cannot set {name}: {place}[{len(holder)}] is missing",
                "Number the items from 0, with no gap.",
            )
        if isinstance(holder, list) and step == len(holder):
            holder.append(None)
        if depth == len(path) - 1:
            holder[step] = value
        elif (holder[step] if isinstance(step, int) else holder.get(step)) is None:
            holder[step] = [] if isinstance(path[depth + 1], int) else {}
        holder = holder[step]
