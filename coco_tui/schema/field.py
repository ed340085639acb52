"""Defines the fields of a form. They make a tree, which `Form` flattens into rows and edits."""

from collections.abc import Iterator
from enum import Enum, auto
from functools import cached_property
from math import inf

from coco_tui.schema import field_labels
from coco_tui.schema.flattening import WARNING
from coco_tui.schema.shapes import Kind, Shape
from coco_tui.schema.values import brief
from coco_tui.util.jsonvalue import Json, as_text, dumps

TYPED = (Kind.TEXT, Kind.NUMBER, Kind.JSON)
FOLDING = (Kind.OBJECT, Kind.ARRAY)
_MAX_LEVEL = 48


class State(Enum):
    """Whether a field is left out, null or set to a value."""

    UNSET = auto()
    NULL = auto()
    SET = auto()


class FieldRole(Enum):
    """What a field is to its parent."""

    ROOT = auto()
    PROPERTY = auto()
    ENTRY = auto()
    ITEM = auto()
    BRANCH = auto()
    ADD = auto()


class Field:
    """One row of a form: its shape, its place in the tree and what the user entered."""

    def __init__(self, shape: Shape, role: FieldRole, label: str, parent: "Field | None") -> None:
        self.shape = shape
        self.role = role
        self.label = label
        self.parent = parent
        self.level: int = parent.level + 1 if parent else 0
        self.text = ""
        self.expanded = False
        self.raw = self.too_deep
        # What was put into this very field. `state` adds what follows from the fields around it.
        self.own_state = State.UNSET
        self.picked: int | None = None
        # Keeps a required object or constant from filling itself in.
        self.left_out = False
        # An entry's empty key is a mistake, unless it came with a loaded value.
        self.key_missing = False
        # The key's place in a loaded object.
        self.rank = inf
        # None until first unfolded.
        self.children: list[Field] | None = None
        self.add_row: Field | None = None
        # A union keeps each branch that it has shown, so that switching loses nothing.
        self.bodies: dict[int, Field] = {}

    def __repr__(self) -> str:
        return f"<Field {self.label!r} {self.kind.name}>"

    @property
    def kind(self) -> Kind:
        if self.role is FieldRole.ADD:
            return Kind.ADD
        return Kind.JSON if self.raw else self.shape.kind

    @property
    def too_deep(self) -> bool:
        return self.level >= _MAX_LEVEL and self.shape.kind in (*FOLDING, Kind.UNION)

    @property
    def has_row(self) -> bool:
        """Whether the field is drawn. The root object and a union's object branch show only members."""
        return not (self.kind is Kind.OBJECT and self.role in (FieldRole.ROOT, FieldRole.BRANCH))

    @property
    def depth(self) -> int:
        return sum(ancestor.has_row for ancestor in self.ancestors())

    @property
    def required(self) -> bool:
        if self.parent is None:
            return True
        if self.role is FieldRole.BRANCH:
            return self.parent.required
        return self.role is FieldRole.PROPERTY and self.label in self.parent.shape.required

    @property
    def nullable(self) -> bool:
        return self.shape.nullable and self.role not in (FieldRole.ADD, FieldRole.ROOT)

    @property
    def removable(self) -> bool:
        return self.role in (FieldRole.ENTRY, FieldRole.ITEM)

    @property
    def renamable(self) -> bool:
        return self.role is FieldRole.ENTRY

    @property
    def needs_key(self) -> bool:
        return self.role is FieldRole.ADD and self.shape.kind is Kind.OBJECT

    @property
    def body(self) -> "Field | None":
        """The branch that a union shows."""
        return self.bodies[self.picked] if self.kind is Kind.UNION and self.picked is not None else None

    @property
    def members(self) -> list["Field"]:
        if self.kind in FOLDING:
            return self.children or []
        return [self.body] if self.body else []

    def ancestors(self) -> Iterator["Field"]:
        field = self.parent
        while field:
            yield field
            field = field.parent

    @property
    def has_content(self) -> bool:
        return self.own_state is not State.UNSET or any(member.has_content for member in self.members)

    @property
    def fills_itself(self) -> bool:
        """Whether the field is sent with its parent even if the user never touched it."""
        if self.left_out or self.raw or not self.required:
            return False
        if self.role is FieldRole.BRANCH:
            return self.kind is Kind.OBJECT
        if self.role is FieldRole.ROOT:
            return self.kind is not Kind.JSON
        return self.kind is Kind.OBJECT or self.shape.constant is not None

    @property
    def state(self) -> State:
        if self.own_state is State.NULL or (self.body and self.body.own_state is State.NULL):
            return State.NULL
        if self.fills_itself and (self.parent is None or self.parent.state is State.SET):
            return State.SET
        return State.SET if self.has_content else State.UNSET

    @property
    def selected(self) -> int | None:
        if self.kind is Kind.CHOICE and self.picked is None and self.state is State.SET:
            return 0
        return self.picked

    @property
    def options(self) -> list[str]:
        return self._options if self.kind in (Kind.CHOICE, Kind.UNION) else []

    @cached_property
    def _options(self) -> list[str]:
        return field_labels.options(self.shape)

    @property
    def hint(self) -> str:
        if self.role is FieldRole.ADD:
            return ""
        return f"JSON · {field_labels.hint(self.shape)}" if self.raw else field_labels.hint(self.shape)

    @property
    def placeholder(self) -> str:
        if self.role is FieldRole.ADD:
            return ""
        if self.fills_itself and self.shape.constant is not None:
            return f"(always {self.options[0]})"
        if "default" in self.shape.keywords:
            return f"(default {brief(self.shape.keywords['default'])})"
        if self.body and self.picked is not None:
            return f"({self.options[self.picked]})"
        return "(not sent)" if self.removable else ""

    @property
    def description(self) -> str:
        if self.role is FieldRole.ADD:
            return self.parent.description if self.parent and self.parent.has_row else ""
        own = field_labels.description(self.shape, self.label)
        if not own and self.body:
            return field_labels.description(self.body.shape, self.label)
        if not own and self.parent and self.role in (FieldRole.BRANCH, FieldRole.ITEM):
            return field_labels.description(self.parent.shape, self.parent.label)
        return own

    @property
    def warning(self) -> str:
        return as_text(self.shape.keywords.get(WARNING))

    def text_for(self, value: Json) -> str:
        """Return what to type into this field for a value."""
        return value if self.kind is Kind.TEXT and isinstance(value, str) else dumps(value)

    @property
    def format_problem(self) -> str:
        if self.kind is not Kind.TEXT or not self.text or "format" not in self.shape.keywords:
            return ""
        from coco_tui.schema.formats import format_problem

        return format_problem(self.shape.keywords, self.text)
