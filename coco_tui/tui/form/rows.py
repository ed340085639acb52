"""Shows a form in a pane, and handles its keys."""

from collections.abc import Callable, Mapping

from coco_tui.schema.errors import Violation
from coco_tui.schema.field import FOLDING, TYPED
from coco_tui.schema.form import Field, Form, Kind, State
from coco_tui.tui.form.field_line import field_line, label_width
from coco_tui.tui.toolkit.dialogs.base import DialogHost
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.lines import Line, paragraph
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer

_CHOOSING = (Kind.CHOICE, Kind.UNION)
_DEEPEST_DESCENT = 6


class FormRows(Rows):
    """A form with one line for each field, edited in place."""

    empty_text = "No arguments."
    lines_below = 2

    def __init__(self, host: DialogHost, form: Form, hints: Mapping[str, str] | None = None) -> None:
        """`hints` maps labels to the notes that replace the schema's types at the right of the fields."""
        super().__init__()
        self._host = host
        self._hints = hints
        self.form = form
        self.errors: dict[Field, str] = {}
        self.on_edit: Callable[[], None] = lambda: None
        self._editing: tuple[Field, TextBuffer] | None = None
        self._typed_choice = ""
        self._measured: tuple[list[Field], int] | None = None

    @property
    def count(self) -> int:
        return len(self.form.rows())

    @property
    def field(self) -> Field | None:
        rows = self.form.rows()
        return rows[min(self.cursor, len(rows) - 1)] if rows else None

    def line(self, row: int) -> Line:
        rows = self.form.rows()
        if self._measured is None or self._measured[0] is not rows:
            self._measured = rows, label_width(rows)
        is_current = self.is_focused and row == self.cursor
        field, labels = rows[row], min(self._measured[1], self.width * 2 // 5)
        hint = field.hint if self._hints is None else self._hints.get(field.label, "")
        return field_line(
            field, hint, self.errors.get(field, ""), labels, self.width, is_current, self.editor
        )

    def below(self) -> list[Line]:
        field = self.field
        if field is None or not (self.is_focused or field in self.errors):
            return []
        if field in self.errors:
            return paragraph(f"✕ {field.label}: {self.errors[field]}", self.width, "error", 2)
        if field.warning:
            return paragraph(f"▲ {field.warning}", self.width, "warning", 2)
        return paragraph(" ".join(field.description.split()), self.width, "muted", 2)

    @property
    def editor(self) -> TextBuffer | None:
        field = self.field
        if field is None or not (field.kind in TYPED or field.needs_key):
            return None
        is_stale = self._editing and field.kind in TYPED and self._editing[1].text != field.text
        if self._editing is None or self._editing[0] is not field or is_stale:
            is_multiline = field.kind in (Kind.TEXT, Kind.JSON)
            buffer = TextBuffer(field.text, lambda text: self._set_text(field, text), multiline=is_multiline)
            self._editing = field, buffer
        return self._editing[1]

    @property
    def is_typing(self) -> bool:
        return self.field is not None

    def _set_text(self, field: Field, text: str) -> None:
        self.edit(lambda: self.form.set_text(field, text))

    def edit(self, change: Callable[[], object]) -> None:
        """Make a change to the field under the cursor."""
        field = self.field
        change()
        for settled in (field, *field.ancestors()) if field else ():
            self.errors.pop(settled, None)
        self.on_edit()

    def insert(self, text: str) -> None:
        field = self.field
        if field and field.kind in FOLDING and text == " ":
            self.action_enter()
            return
        # Text is meant for the first field within, which may have yet to be added.
        for _ in range(_DEEPEST_DESCENT):
            if field and field.kind in FOLDING:
                self.form.set_expanded(field, True)
                self.cursor += bool(field.members or field.add_row)
            elif field and field.kind is Kind.ADD and not field.needs_key:
                self.action_enter()
            field = self.field
        if field and field.kind in _CHOOSING:
            self._choose_by_typing(field, text)
        else:
            super().insert(text)

    def _choose_by_typing(self, field: Field, text: str) -> None:
        names = [option.strip('"').lower() for option in field.options]
        attempts = self._typed_choice + text.lower(), text.lower()
        if typed := next((each for each in attempts if any(name.startswith(each) for name in names)), ""):
            best = typed if typed in names else next(name for name in names if name.startswith(typed))
            self._typed_choice = typed
            self.edit(lambda: self.form.choose(field, names.index(best)))
        elif text == " ":
            self._step_option(1)

    def move_to(self, row: int) -> None:
        # A key that was typed but not yet entered must not vanish.
        if self.field and self.field.needs_key and self.editor and self.editor.text:
            self._add(self.field, self.editor.text)
            return
        self._typed_choice = ""
        super().move_to(row)

    def go_to(self, field: Field) -> None:
        if field in self.form.rows():
            self.cursor = self.form.rows().index(field)

    def show_errors(self, errors: dict[Field, str]) -> None:
        self.errors = errors
        if first := next((field for field in self.form.rows() if field in errors), None):
            self.go_to(first)

    def show_violations(self, violations: list[Violation]) -> None:
        places = [(self._field_of(violation), violation.message) for violation in reversed(violations)]
        self.show_errors({field: message for field, message in places if field})

    def _field_of(self, violation: Violation) -> Field | None:
        field = self.form.field_at(violation.path)
        if field and field.body and violation.path[-1:] != (field.label,) and "missing" in violation.message:
            # The validator speaks of another branch than the one that the user chose.
            lacking = (each for each in field.body.members if each.required and each.state is State.UNSET)
            return next(lacking, field)
        return field

    @disabled_reason("next")
    def disabled_reason_next(self) -> str:
        is_adding = self.field and self.field.needs_key and self.editor and self.editor.text
        return "" if self.cursor < self.count - 1 or is_adding else IRRELEVANT

    @action("next")
    def action_next(self) -> None:
        self.action_down()

    @disabled_reason("previous")
    def disabled_reason_previous(self) -> str:
        return "" if self.cursor > 0 else IRRELEVANT

    @action("previous")
    def action_previous(self) -> None:
        self.action_up()

    @action("enter")
    def action_enter(self) -> None:
        field = self.field
        if field is None:
            return
        if field.kind is Kind.ADD:
            self._add(field, self.editor.text if self.editor else "")
        elif field.kind in FOLDING:
            self.form.set_expanded(field, not field.expanded)
        elif field.kind in _CHOOSING:
            from coco_tui.tui.form.field_menu import open_option_picker

            open_option_picker(self._host, self.form, field, self.edit)
        else:
            self.action_down()

    def _add(self, add_row: Field, key: str) -> None:
        if add_row.needs_key and not key:
            self._host.say("Type the entry's key first")
            return
        self._editing = None
        self.edit(lambda: self.go_to(self.form.add(add_row, key)))
        added = self.field
        if added and added.kind is Kind.OBJECT and added.expanded:
            self.cursor += 1

    def _step_option(self, step: int) -> None:
        field = self.field
        if field and field.kind in FOLDING:
            self.form.set_expanded(field, step > 0)
        elif field and field.kind in _CHOOSING:
            # The cycle passes through "not sent".
            stops = [None, *range(len(field.options))]
            self._typed_choice = ""
            self.edit(
                lambda: self.form.choose(field, stops[(stops.index(field.selected) + step) % len(stops)])
            )

    @action("next_option")
    def action_next_option(self) -> None:
        self._step_option(1)

    @action("previous_option")
    def action_previous_option(self) -> None:
        self._step_option(-1)

    @action("clear_option")
    def action_clear_option(self) -> None:
        field = self.field
        if field and field.kind in _CHOOSING and field.state is not State.UNSET:
            self._typed_choice = ""
            self.edit(lambda: self.form.choose(field, None))

    @disabled_reason("field_menu")
    def disabled_reason_field_menu(self) -> str:
        return (
            IRRELEVANT if self.field is None else "Add an item first" if self.field.kind is Kind.ADD else ""
        )

    @action("field_menu")
    def action_field_menu(self) -> None:
        from coco_tui.tui.form.field_menu import open_field_menu

        if self.field:
            open_field_menu(self._host, self.form, self.field, self.edit)

    def click(self, row: int, x: int) -> None:
        is_again = row == self.cursor and self.is_focused
        self.move_to(row)
        if self.field and self.field.kind not in TYPED and (is_again or self.field.kind not in _CHOOSING):
            self.action_enter()
