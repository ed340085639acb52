"""Decides which form control each schema needs. It works one level at a time, so schemas may recurse."""

from contextlib import suppress
from enum import Enum, auto
from functools import cached_property

from coco_tui.schema.flattening import NOTES, WARNING, Flattener, TooComplex, title_of
from coco_tui.schema.patterns import matches
from coco_tui.util.jsonvalue import Json, JsonObject, as_list, as_object, as_text, dumps
from coco_tui.util.patterns import UnusablePattern

_MOST_BRANCHES = 200


class Kind(Enum):
    """The kinds of form control."""

    TEXT = auto()
    NUMBER = auto()
    JSON = auto()
    CHOICE = auto()
    OBJECT = auto()
    ARRAY = auto()
    UNION = auto()
    ADD = auto()


_KINDS = {
    "string": Kind.TEXT,
    "integer": Kind.NUMBER,
    "number": Kind.NUMBER,
    "object": Kind.OBJECT,
    "array": Kind.ARRAY,
}
_IMPLIED_TYPES = {
    "object": ("properties", "additionalProperties", "patternProperties", "required"),
    "array": ("items", "prefixItems"),
}


class Shape:
    """A schema reduced to what a form needs: the kind of control, and its choices, branches or members."""

    def __init__(self, shapes: "ShapeBuilder", kind: Kind, keywords: JsonObject) -> None:
        self._shapes = shapes
        self.kind = kind
        self.keywords = keywords
        self.nullable = False
        self.branches: list[Shape] = []
        # From each choice's JSON text to its title, if it has one.
        self.choices: dict[str, str] = {}

    @property
    def type_name(self) -> str:
        return as_text(self.keywords.get("type", [""])[0])

    @property
    def constant(self) -> str | None:
        """The JSON text of the only allowed value, if there is just one."""
        return next(iter(self.choices)) if len(self.choices) == 1 and not self.nullable else None

    @cached_property
    def required(self) -> frozenset[str]:
        return frozenset(self.keywords.get("required", ()))

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        """The declared properties, and then those that are only required."""
        declared = as_object(self.keywords.get("properties"))
        undeclared = [name for name in self.keywords.get("required", ()) if name not in declared]
        shapes = {name: self._shapes.of(schema) for name, schema in declared.items()}
        return shapes | {name: self.entry(name) for name in undeclared}

    @property
    def closed(self) -> bool:
        return any(
            self.keywords.get(key) is False for key in ("additionalProperties", "unevaluatedProperties")
        )

    @property
    def types_its_entries(self) -> bool:
        return any(as_object(self.keywords.get(key)) for key in ("additionalProperties", "patternProperties"))

    def entry(self, key: str) -> "Shape":
        """Return the shape of an undeclared key's value, or the likeliest shape if the key is empty."""
        patterns = as_object(self.keywords.get("patternProperties"))
        additional = as_object(self.keywords.get("additionalProperties"))
        for pattern, schema in patterns.items():
            with suppress(UnusablePattern):
                if matches(pattern, key) if key else not additional:
                    return self._shapes.of(schema)
        return self._shapes.of(additional or True)

    @property
    def positions(self) -> list[Json]:
        """The schemas of a tuple's items."""
        return as_list(self.keywords.get("prefixItems")) or as_list(self.keywords.get("items"))

    def item(self, index: int) -> "Shape":
        if index < len(self.positions):
            return self._shapes.of(self.positions[index])
        items = self.keywords.get("items", True)
        return self._shapes.of(
            self.keywords.get("additionalItems", True) if isinstance(items, list) else items
        )

    def members(self, step: str | int) -> list["Shape"]:
        """Return the shapes that a key or an index may lead to. In a union, those that declare a key win."""
        kind = Kind.ARRAY if isinstance(step, int) else Kind.OBJECT
        holders = [each for each in self.branches or [self] if each.kind is kind]
        if isinstance(step, int):
            return [each.item(max(step, 0)) for each in holders]
        declared = [each.properties[step] for each in holders if step in each.properties]
        return declared or [each.entry(step) for each in holders]

    def same_as(self, other: "Shape") -> bool:
        """Return whether both shapes give the same control, ignoring their annotations."""
        try:
            return self is other or (
                (self.kind, self.choices, self._rules) == (other.kind, other.choices, other._rules)
                and len(self.branches) == len(other.branches)
                and all(map(Shape.same_as, self.branches, other.branches))
            )
        except RecursionError:
            return False

    @cached_property
    def _rules(self) -> JsonObject:
        return {key: value for key, value in self.keywords.items() if key not in NOTES}


class ShapeBuilder:
    """Builds and caches the shapes of one schema document."""

    def __init__(self, root: Json) -> None:
        self._flattener = Flattener(root)
        # Holding each schema keeps its id from being used again.
        self._known: dict[int, tuple[Json, Shape]] = {}
        self.root = self._objects_only(self.of(root))

    def of(self, schema: Json) -> Shape:
        if id(schema) not in self._known:
            try:
                shape = self._combine(*self._flattener.flatten(schema))
            except (RecursionError, TooComplex):
                shape = Shape(self, Kind.JSON, {WARNING: TooComplex().message})
            self._known[id(schema)] = schema, shape
        return self._known[id(schema)][1]

    def _objects_only(self, shape: Shape) -> Shape:
        """Keep only the object branches, since arguments are always an object."""
        objects = [each for each in shape.branches or [shape] if each.kind is Kind.OBJECT]
        if len(objects) > 1:
            union = Shape(self, Kind.UNION, shape.keywords)
            union.branches = objects
            return union
        if objects:
            return objects[0]
        return shape if WARNING in shape.keywords else Shape(self, Kind.OBJECT, {"type": ["object"]})

    def _combine(self, notes: JsonObject, alternatives: list[JsonObject]) -> Shape:
        singles = [shape for alternative in alternatives for shape in self._split(alternative)]
        real = [shape for shape in singles if shape.type_name != "null"]
        branches = _distinct(real or singles)
        if len(branches) > 1:
            shape = Shape(self, Kind.UNION, notes)
            shape.branches = branches
        elif branches:
            shape = branches[0]
            shape.keywords = shape.keywords | notes
        else:
            shape = Shape(self, Kind.JSON, notes | {WARNING: "the schema allows no value here"})
        shape.nullable = (
            len(real) < len(singles)
            or any(alternative.get("nullable") is True for alternative in alternatives)
            or any(branch.kind is Kind.JSON for branch in branches)
        )
        return shape

    def _split(self, keywords: JsonObject) -> list[Shape]:
        """Return one shape for each type that an alternative allows."""
        if WARNING in keywords:
            return [Shape(self, Kind.JSON, keywords | {"type": [""]})]
        types = keywords.get("type") or [
            name for name, signs in _IMPLIED_TYPES.items() if any(sign in keywords for sign in signs)
        ]
        if "enum" in keywords:
            return self._split_enum(keywords, types)
        return [self._typed(keywords, name) for name in types] or [Shape(self, Kind.JSON, keywords)]

    def _typed(self, keywords: JsonObject, type_name: str) -> Shape:
        shape = Shape(self, _KINDS.get(type_name, Kind.CHOICE), keywords | {"type": [type_name]})
        if shape.kind is Kind.CHOICE:
            shape.choices = dict.fromkeys(("true", "false") if type_name == "boolean" else ("null",), "")
        return shape

    def _split_enum(self, keywords: JsonObject, types: list[str]) -> list[Shape]:
        values = keywords["enum"]
        titles = as_list(keywords.get("enumNames")) if len(values) > 1 else [title_of(keywords)]
        if len(titles) != len(values):
            titles = [""] * len(values)
        shape = Shape(self, Kind.CHOICE, keywords | {"type": [""]})
        shape.choices = {dumps(value): as_text(title) for value, title in zip(values, titles, strict=True)}
        admits_null = shape.choices.pop("null", None) is not None or "null" in types
        return [*([shape] if shape.choices else []), *([self._typed({}, "null")] if admits_null else [])]


def _distinct(shapes: list[Shape]) -> list[Shape]:
    """Drops repeated branches, and gathers all that are choices into one."""
    kept: list[Shape] = []
    picker = None
    for shape in shapes:
        if picker and shape.kind is Kind.CHOICE:
            picker.choices |= shape.choices
            picker.keywords = picker.keywords if picker.type_name == shape.type_name != "" else {}
        elif not any(map(shape.same_as, kept)):
            kept.append(shape)
            picker = shape if shape.kind is Kind.CHOICE else picker
        if len(kept) > _MOST_BRANCHES:
            raise TooComplex
    return kept
