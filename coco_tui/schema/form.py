"""Models a form for a JSON Schema: the rows to draw, the edits to them and the resulting value."""

from collections.abc import Iterator
from typing import NamedTuple

from coco_tui.errors import CocoError
from coco_tui.schema.field import FOLDING, TYPED, Field, FieldRole, State
from coco_tui.schema.form_filler import FormFiller
from coco_tui.schema.shapes import Kind, ShapeBuilder
from coco_tui.schema.union_match import holds
from coco_tui.schema.value_builder import ABSENT, ValueBuilder, sent_members
from coco_tui.util.jsonvalue import Json, JsonObject, JsonPath, as_object, dumps

_EMPTY: dict[Kind, Json] = {Kind.TEXT: "", Kind.ARRAY: [], Kind.OBJECT: {}, Kind.JSON: {}}


class FormValue(NamedTuple):
    """A form's value, and its errors in row order. With any error the value must not be sent."""

    value: JsonObject
    errors: dict[Field, str]


class Form:
    """The editable state of a form. An edit that does not apply to a field's kind changes nothing."""

    def __init__(self, schema: Json) -> None:
        self._root = Field(ShapeBuilder(schema).root, FieldRole.ROOT, "arguments", None)
        self._rows: list[Field] | None = None
        FormFiller().start(self._root)

    def rows(self) -> list[Field]:
        """Return the visible fields. It is the same list object until the structure changes."""
        if self._rows is None:
            self._rows = list(_visible(self._root))
        return self._rows

    def load(self, value: JsonObject) -> None:
        """Replace all contents, so that `build` gives exactly this value."""
        self._filler().replace(self._root, value)

    def build(self) -> FormValue:
        """Build the current value, and unfold the fields that have errors."""
        builder = ValueBuilder()
        value = builder.value(self._root)
        if value is not ABSENT and not isinstance(value, dict):
            builder.errors[self._root] = "the arguments must be a JSON object"
        for field in builder.errors:
            self._reveal(field)
        return FormValue(as_object(value), builder.errors)

    def field_at(self, path: JsonPath) -> Field | None:
        """Return the field nearest to a path in the built value, and unfold it into view."""
        field = self._root
        for step in path:
            field = field.body or field
            if field.kind in FOLDING:
                self.set_expanded(field, True)
            member = _member_at(field, step)
            if member is None:
                break
            field = member
        field = field.body or field
        self._reveal(field)
        return field if field.has_row else field.parent

    def fill_defaults(self) -> None:
        pending = [self._root]
        while pending:
            field = pending.pop()
            if "default" in field.shape.keywords and field.parent and not field.has_content:
                self.use_default(field)
            elif field.own_state is not State.NULL:
                pending.extend(field.members)

    def fill_required_defaults(self, within: Field | None = None) -> None:
        """Fill in the defaults of required fields, but not where that would add an optional object."""
        pending = [within or self._root]
        while pending:
            parent = pending.pop()
            for field in parent.members if parent.state is State.SET else ():
                has_default = field.role is FieldRole.PROPERTY and "default" in field.shape.keywords
                if has_default and field.required and not field.has_content:
                    self.use_default(field)
                else:
                    pending.append(field)

    def set_text(self, field: Field, text: str) -> None:
        if field.kind in TYPED:
            field.text = text
            _set_state(field, State.SET if text else State.UNSET)

    def choose(self, field: Field, index: int | None) -> None:
        if field.kind is Kind.CHOICE:
            field.picked, field.left_out = index, index is None
            _set_state(field, State.UNSET if index is None else State.SET)
        elif field.kind is Kind.UNION:
            filler = self._filler()
            field.own_state, field.picked = State.UNSET, None
            if index is None:
                return
            body = filler.show_branch(field, index)
            if body.kind is Kind.OBJECT:
                _set_state(body, State.SET)
                for member in body.members:
                    member.left_out = False
                self.fill_required_defaults(body)
            elif body.shape.constant is not None:
                self.choose(body, 0)

    def set_null(self, field: Field) -> None:
        if field.role not in (FieldRole.ADD, FieldRole.ROOT):
            self.unset(field)
            field.picked = None
            _set_state(field, State.NULL)

    def set_empty(self, field: Field) -> None:
        shown = [field.body.shape] if field.body else []
        kind = next((s.kind for s in (field.shape, *shown, *field.shape.branches) if s.kind in _EMPTY), None)
        if field.kind is Kind.ADD or kind is None:
            return
        if field.kind is Kind.JSON:
            self.set_text(field, dumps(_EMPTY[kind]))
        else:
            self.put(field, _EMPTY[kind])

    def unset(self, field: Field) -> None:
        structural = field.kind in (*FOLDING, Kind.UNION)
        (self._filler() if structural else FormFiller()).reset(field)

    def use_default(self, field: Field) -> None:
        if field.kind is not Kind.ADD and "default" in field.shape.keywords:
            self.put(field, field.shape.keywords["default"])

    def toggle_raw(self, field: Field) -> None:
        """Switch between the field's own control and JSON text, keeping the value."""
        if field.kind is Kind.ADD:
            return
        builder = ValueBuilder()
        value = builder.value(field)
        for culprit, problem in builder.errors.items():
            raise CocoError(f"{culprit.label}: {problem}", "Correct it or clear it first.")
        if field.shape.kind is Kind.JSON or field.too_deep:
            raise CocoError(f"{field.label} can only be edited as JSON.")
        if not field.raw:
            self.unset(field)
            field.raw, field.picked = True, None
            self.set_text(field, "" if value is ABSENT else dumps(value))
        elif value is ABSENT:
            field.raw = False
            self.unset(field)
            self._filler().start(field)
        elif (value is None and field.parent) or FormFiller().fits(field, value):
            self.put(field, value)
        else:
            problem = "is too large for the form" if holds(field.shape, value) else "does not fit its schema"
            raise CocoError(f"The value of {field.label} {problem}.", "It is sent as it stands.")

    def set_expanded(self, field: Field, expanded: bool) -> None:
        if field.kind not in FOLDING or field.expanded == expanded:
            return
        filler = self._filler()
        if expanded:
            filler.unfold(field)
        else:
            field.expanded = False

    def add(self, add_row: Field, key: str = "") -> Field:
        if add_row.kind is not Kind.ADD or add_row.parent is None:
            raise ValueError(f"{add_row!r} is not an ADD row")
        filler = self._filler()
        field = filler.append(add_row.parent, key)
        field.key_missing = field.renamable and not key
        filler.start(field)
        _clear_nulls_above(field)
        if field.kind is Kind.OBJECT:
            field.own_state = State.SET
            self.fill_required_defaults(field)
        return field

    def remove(self, field: Field) -> None:
        if not field.removable or field.parent is None or field not in field.parent.members:
            return
        siblings = field.parent.members
        siblings.remove(field)
        if field.role is FieldRole.ITEM:
            for index, item in enumerate(siblings):
                item.label = f"[{index}]"
        self._rows = None

    def rename(self, field: Field, key: str) -> None:
        if field.renamable:
            field.label, field.key_missing = key, not key

    def _filler(self) -> FormFiller:
        """Return a filler for an edit that may change the rows, and drop the cached rows."""
        self._rows = None
        return FormFiller()

    def put(self, field: Field, value: Json) -> None:
        """Replace one field's contents, so that it stands for exactly this value."""
        if value is None and field.parent:
            field.raw = field.too_deep
            self._filler().start(field)
            self.set_null(field)
        else:
            self._filler().replace(field, value)
            _clear_nulls_above(field)

    def _reveal(self, field: Field) -> None:
        for ancestor in field.ancestors():
            self.set_expanded(ancestor, True)


def _visible(field: Field) -> Iterator[Field]:
    if field.has_row:
        yield field
    if field.kind is Kind.UNION or (field.kind in FOLDING and field.expanded):
        for member in field.members:
            yield from _visible(member)
        if field.add_row:
            yield field.add_row


def _member_at(field: Field, step: str | int) -> Field | None:
    sent = sent_members(field)
    if field.kind is Kind.ARRAY and isinstance(step, int):
        return sent[step] if 0 <= step < len(sent) else None
    if field.kind is Kind.OBJECT:
        return next((member for member in (*sent, *field.members) if member.label == step), None)
    return None


def _set_state(field: Field, state: State) -> None:
    field.own_state = state
    if state is not State.UNSET:
        _clear_nulls_above(field)


def _clear_nulls_above(field: Field) -> None:
    for ancestor in field.ancestors():
        if ancestor.own_state is State.NULL:
            ancestor.own_state = State.UNSET
