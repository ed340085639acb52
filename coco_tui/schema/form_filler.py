"""Grows a tree of fields as far as it is needed, and puts values into it."""

from math import inf

from coco_tui.schema.field import FOLDING, Field, FieldRole, State
from coco_tui.schema.shapes import Kind, Shape
from coco_tui.schema.union_match import best_branch, holds
from coco_tui.schema.values import count_values
from coco_tui.util.jsonvalue import Json, JsonObject, as_object, dumps

_FIELDS_PER_STEP = 5_000
_MAX_AUTO_EXPANDED = 500
_MAX_VALUE_SIZE = 1_000


class FormFiller:
    """Creates and fills fields for one user action, up to a limit on their number."""

    def __init__(self) -> None:
        self._made = 0

    def unfold(self, field: Field) -> None:
        field.expanded = True
        if field.children is not None:
            return
        is_object = field.shape.kind is Kind.OBJECT
        properties = field.shape.properties if is_object else {}
        field.children = [Field(shape, FieldRole.PROPERTY, name, field) for name, shape in properties.items()]
        if not is_object or _is_map(field):
            field.add_row = Field(
                field.shape, FieldRole.ADD, "+ add entry" if is_object else "+ add item", field
            )
        self._made += len(properties)
        for child in field.children:
            self.start(child)

    def start(self, field: Field) -> None:
        """Unfold as much of an empty field as a user is likely to type into."""
        if field.kind is Kind.ARRAY or (field.kind is Kind.OBJECT and self._auto_expands(field, field.shape)):
            self.unfold(field)
        elif field.kind is Kind.UNION and self._auto_expands(field, field.shape.branches[0]):
            self.show_branch(field, 0)

    def _auto_expands(self, field: Field, shape: Shape) -> bool:
        if field.removable or field.parent is None:
            return True
        if self._made >= _MAX_AUTO_EXPANDED:
            return False
        return (field.required or _is_prominent(field, field.parent)) and not _recurs(field, shape)

    def show_branch(self, union: Field, index: int) -> Field:
        if index not in union.bodies:
            body = Field(union.shape.branches[index], FieldRole.BRANCH, "value", union)
            if body.kind in FOLDING:
                self.unfold(body)
                _share_properties(body, list(union.bodies.values()))
            union.bodies[index] = body
        union.picked = index
        body = union.bodies[index]
        for member in body.members:
            member.parent = body
        return body

    def append(self, container: Field, key: str = "") -> Field:
        self.unfold(container)
        children = container.children = container.children or []
        if container.shape.kind is Kind.ARRAY:
            field = Field(
                container.shape.item(len(children)), FieldRole.ITEM, f"[{len(children)}]", container
            )
        else:
            field = Field(container.shape.entry(key), FieldRole.ENTRY, key, container)
        children.append(field)
        self._made += 1
        return field

    def reset(self, field: Field) -> None:
        """Empty a field. The fields of declared properties stay the same objects."""
        field.own_state, field.text, field.picked, field.left_out = State.UNSET, "", None, False
        field.bodies = {}
        if field.children:
            field.children = [child for child in field.children if not child.removable]
            for child in field.children:
                child.raw, child.rank = child.too_deep, inf
                self.reset(child)
        if field.kind is Kind.UNION:
            self.start(field)

    def replace(self, field: Field, value: Json) -> None:
        field.raw = field.too_deep
        self.reset(field)
        self._put(field, value)

    def fits(self, field: Field, value: Json) -> bool:
        """Return whether the field's own control can take the value, and it is small enough to lay out."""
        if field.too_deep or not holds(field.shape, value):
            return False
        if field.shape.kind is Kind.CHOICE or not isinstance(value, dict | list):
            return True
        size = len(value) if isinstance(value, dict) else count_values(value, _MAX_VALUE_SIZE)
        return size < _MAX_VALUE_SIZE and self._made < _FIELDS_PER_STEP

    def _put(self, field: Field, value: Json) -> None:
        field.left_out = False
        if value is None and field.nullable:
            field.own_state, field.picked = State.NULL, None
        elif field.kind is Kind.JSON or not self.fits(field, value):
            field.raw = field.shape.kind is not Kind.JSON
            field.own_state, field.text, field.picked = State.SET, dumps(value), None
        elif field.kind is Kind.UNION:
            field.bodies = {}
            self._put(self.show_branch(field, best_branch(field.shape, value)), value)
        elif field.kind is Kind.OBJECT:
            self._put_object(field, value)
        elif field.kind is Kind.ARRAY:
            self.unfold(field)
            field.own_state = State.UNSET if value else State.SET
            for item in value:
                self._put(self.append(field), item)
        elif field.kind is Kind.CHOICE:
            field.own_state, field.picked = State.SET, list(field.shape.choices).index(dumps(value))
        else:
            field.own_state, field.text = State.SET, value if field.kind is Kind.TEXT else dumps(value)

    def _put_object(self, field: Field, value: JsonObject) -> None:
        self.unfold(field)
        # A property with members is sent for their sake, and goes when they are cleared.
        field.own_state = State.UNSET if value and field.role is FieldRole.PROPERTY else State.SET
        declared = {child.label: child for child in field.members}
        for child in declared.values():
            child.left_out = True
        for rank, (key, member) in enumerate(value.items()):
            child = declared.get(key) or self.append(field, key)
            child.rank = rank
            self._put(child, member)


def _is_map(field: Field) -> bool:
    shape = field.shape
    if shape.types_its_entries:
        return True
    declared = shape.keywords.get("properties")
    # Empty `properties` at the top is how a tool says that it takes no arguments.
    takes_nothing = field.role is FieldRole.ROOT and declared == {}
    return not (shape.closed or as_object(declared) or takes_nothing)


def _is_prominent(field: Field, parent: Field) -> bool:
    """Return whether the field is a top-level argument, or the only one to fill in of a branch."""
    if parent.role is not FieldRole.BRANCH:
        return parent.role is FieldRole.ROOT
    return parent.level == 1 or all(other is field or other.shape.constant for other in parent.members)


def _recurs(field: Field, shape: Shape) -> bool:
    return shape.kind is Kind.OBJECT and any(shape.same_as(above.shape) for above in field.ancestors())


def _share_properties(body: Field, others: list[Field]) -> None:
    """Share the field of a property that branches declare alike, so that switching keeps its text."""
    for other in others:
        known = {member.label: member for member in other.members if member.role is FieldRole.PROPERTY}
        body.children = [
            known[child.label]
            if child.label in known and known[child.label].shape.same_as(child.shape)
            else child
            for child in body.members
        ]
