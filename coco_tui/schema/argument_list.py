"""Lists a schema's arguments for reading, in the words that the form uses."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from coco_tui.schema import field_labels
from coco_tui.schema.shapes import Kind, Shape, ShapeBuilder
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, loads

# Shared definitions can make a small schema unfold into millions of rows.
_MOST_NESTED = 200
_DEEPEST = 8
_DEEPEST_EXAMPLE = 3


class Argument(NamedTuple):
    """An argument, a member of one, or one alternative of a union. Members follow their parent."""

    depth: int
    name: str
    # The type and its limits, such as "integer 1–100".
    hint: str
    required: bool
    description: str
    choices: list[str]
    # As JSON text; empty where there is none.
    default: str
    is_alternative: bool = False

    @property
    def summary(self) -> str:
        """The type, and what else a caller must know, in one line."""
        choices = f"one of {', '.join(self.choices)}" if len(self.choices) > 1 else "".join(self.choices)
        default = self.default and f"default {self.default}"
        return " · ".join(filter(None, (self.hint, "required" if self.required else "", choices, default)))


def argument_list(schema: Json, *, nested: bool = True) -> list[Argument]:
    """Return a schema's arguments. With `nested`, members follow; a recursive one is listed once."""
    root = ShapeBuilder(schema).root
    listed = []
    for argument, shape in _members(root, 0):
        listed.append(argument)
        if nested or argument.is_alternative:
            rows = _descendants(shape, 1, (root,), _DEEPEST if nested else 1)
            listed += islice(rows, _MOST_NESTED)
    return listed


def without_repeated_members(listed: list[Argument]) -> Iterator[tuple[Argument, str]]:
    """Yield each argument, with the path of any earlier one whose members it repeats, in their place."""
    first_paths: dict[str, str] = {}
    names: list[str] = []
    index = 0
    while index < len(listed):
        argument, index = listed[index], index + 1
        names[argument.depth :] = [argument.name]
        members = _rows_below(argument, listed[index : index + _MOST_NESTED])
        twin = first_paths.get(key := repr(members), "")
        if len(members) > 1:
            first_paths.setdefault(key, ".".join(names))
        index += len(members) if twin else 0
        yield argument, twin


def _rows_below(parent: Argument, following: list[Argument]) -> list[Argument]:
    rows = takewhile(lambda each: each.depth > parent.depth, following)
    return [each._replace(depth=each.depth - parent.depth) for each in rows]


def example_arguments(schema: Json) -> JsonObject:
    """Return the required arguments, each with its example, its default or a stand-in of its type."""
    root = ShapeBuilder(schema).root
    root = root.branches[0] if root.kind is Kind.UNION else root
    return _required_examples(root, 0)


def _descendants(shape: Shape, depth: int, above: tuple[Shape, ...], deepest: int) -> Iterator[Argument]:
    is_repeated = shape.properties and any(shape.same_as(each) for each in above)
    if depth > deepest or is_repeated:
        return
    for argument, member in _members(shape, depth):
        yield argument
        yield from _descendants(member, depth + 1, (*above, _item_of(shape)), deepest)


def _item_of(shape: Shape) -> Shape:
    """Return the shape whose members are listed under this one: an array's item, or a map's value."""
    for _ in range(_DEEPEST):
        if shape.kind is Kind.ARRAY and not shape.positions:
            shape = shape.item(0)
        elif shape.kind is Kind.OBJECT and shape.types_its_entries and not shape.properties:
            shape = shape.entry("")
    return shape


def _members(shape: Shape, depth: int) -> Iterator[tuple[Argument, Shape]]:
    shape = _item_of(shape)
    if shape.kind is Kind.OBJECT:
        for name, member in shape.properties.items():
            yield _describe(member, name, depth, name in shape.required), _item_of(member)
    elif any(each.kind is Kind.CHOICE or _item_of(each).properties for each in shape.branches):
        for name, branch in zip(field_labels.options(shape), shape.branches, strict=True):
            yield _describe(branch, name, depth, False)._replace(is_alternative=True), _item_of(branch)


def _describe(shape: Shape, name: str, depth: int, required: bool) -> Argument:
    item = _item_of(shape)
    return Argument(
        depth,
        name,
        field_labels.hint(shape),
        required,
        field_labels.description(shape, name),
        list(item.choices) if item.kind is Kind.CHOICE and item.type_name != "boolean" else [],
        brief(shape.keywords["default"]) if "default" in shape.keywords else "",
    )


def _required_examples(shape: Shape, depth: int) -> JsonObject:
    members = shape.properties.items() if depth <= _DEEPEST_EXAMPLE else ()
    return {name: _example(each, name, depth + 1) for name, each in members if name in shape.required}


def _example(shape: Shape, name: str, depth: int) -> Json:
    keywords = shape.keywords
    for given in (*as_list(keywords.get("examples")), keywords.get("default")):
        if given is not None:
            return given
    if shape.kind is Kind.UNION:
        return _example(shape.branches[0], name, depth)
    if shape.choices:
        return loads(next(iter(shape.choices)))
    if shape.kind is Kind.NUMBER:
        bounds = (keywords.get("minimum"), keywords.get("maximum"))
        low, high = (each if isinstance(each, int | float) else 1 for each in bounds)
        return low if low > 1 else min(high, 1)
    if shape.kind is Kind.ARRAY:
        count = (len(shape.positions) or 1) if depth <= _DEEPEST_EXAMPLE else 0
        return [_example(shape.item(index), name, depth + 1) for index in range(count)]
    return _required_examples(shape, depth) if shape.kind is Kind.OBJECT else name.upper()
