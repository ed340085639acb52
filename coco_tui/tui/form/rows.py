"""Shows a form in a pane, and handles its keys."""

from collections.abc import Callable, Mapping, Sequence

from coco_tui.schema.errors import Violation
from coco_tui.schema.field import FOLDING, TYPED, Field, State
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from coco_tui.tui.form import field_line
from coco_tui.tui.form.field_editor import FieldEditor, Suggestion, TextLine
from coco_tui.tui.toolkit.dialogs.base import DialogHost
from coco_tui.tui.toolkit.dispatch import IRRELEVANT, action, disabled_reason
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.lines import Line, Span, paragraph
from coco_tui.tui.toolkit.rows.base import Rows

_CHOOSING = (Kind.CHOICE, Kind.UNION)
_DEEPEST_DESCENT = 6
_MOST_TEXT_LINES = 8


class FormRows(Rows):
    """A form with one line for each field, edited in place.

    The cursor counts fields. The current field's text may take further lines, which move the later ones down.
    """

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
        self.suggest: Callable[[Field], Sequence[Suggestion]] = lambda _field: ()
        # Each field keeps its caret and its undo history while the cursor is elsewhere.
        self._editors: dict[Field, FieldEditor] = {}
        self._typed_choice = ""
        self._measured: tuple[list[Field], int] | None = None

    @property
    def count(self) -> int:
        return len(self.form.rows()) + self._extra_lines

    @property
    def field(self) -> Field | None:
        rows = self.form.rows()
        return rows[min(self.cursor, len(rows) - 1)] if rows else None

    @property
    def _text_lines(self) -> list[TextLine]:
        """The lines that are shown of the current field's text, if it has several."""
        field = self.field
        if field is None or field.kind not in TYPED or "\n" not in field.text or field_line.is_secret(field):
            return []
        return self.editor.lines_around(_MOST_TEXT_LINES) if self.editor else []

    @property
    def _extra_lines(self) -> int:
        return max(len(self._text_lines) - 1, 0)

    @property
    def _columns(self) -> field_line.Columns:
        rows = self.form.rows()
        if self._measured is None or self._measured[0] is not rows:
            self._measured = rows, field_line.label_width(rows)
        labels = min(self._measured[1], self.width * 2 // 5)
        return field_line.Columns(labels, self.width - labels)

    def fit(self, height: int) -> None:
        self.cursor = min(self.cursor, len(self.form.rows()) - 1)
        super().fit(height)
        if self.editor and (lines := self._text_lines):
            caret = self.cursor + sum(line.end < self.editor.caret for line in lines)
            self.top = min(max(self.top, self.cursor + len(lines) - self.height), caret)

    def line(self, row: int) -> Line:
        extra, columns = self._extra_lines, self._columns
        index = row if row <= self.cursor else max(row - extra, self.cursor)
        field, is_current = self.form.rows()[index], self.is_focused and index == self.cursor
        editor = self.editor if is_current else None
        if field.kind is Kind.ADD:
            return field_line.add_line(field, self.width, is_current, editor)
        role = "error" if field in self.errors else "strong" if is_current else "text"
        label = field_line.label_cell(field, columns.labels, role)
        if extra and index == self.cursor:
            text = self._text_line(field, row - index, columns.room)
            return [*label, *text] if row == index else [(" " * columns.labels, "text"), *text]
        suggested = editor.suggestion.text if editor and editor.suggestion else ""
        return [*label, *field_line.control(field, self._note(field), columns, editor, suggested)]

    def _text_line(self, field: Field, place: int, room: int) -> Line:
        lines, caret = self._text_lines, self.editor.caret if self.editor and self.is_focused else -1
        start, end = lines[place]
        edges = "││"
        if place == 0:
            edges = "│↑" if start else "┌┐"
        elif place == len(lines) - 1:
            edges = "│↓" if end < len(field.text) else "└┘"
        column = caret - start if start <= caret <= end else None
        return field_line.text_line(field, field.text[start:end], column, room, edges)

    def _note(self, field: Field) -> Span:
        if field in self.errors:
            return f"✕ {self.errors[field]}", "error"
        if problem := "raw JSON" if field.warning else field.format_problem:
            return f"▲ {problem}", "warning"
        if self._hints is None:
            return field.hint, "faint"
        # A box shows its default inside, and a choice has only this place for it.
        default = field.placeholder if field.kind is Kind.CHOICE and field.selected is None else ""
        return self._hints.get(field.label, default), "faint"

    def below(self) -> list[Line]:
        field = self.field
        if field is None or not (self.is_focused or field in self.errors):
            return []
        if field in self.errors:
            return paragraph(f"✕ {field.label}: {self.errors[field]}", self.width, "error", 2)
        if field.warning:
            return paragraph(f"▲ {field.warning}", self.width, "warning", 2)
        if problem := field.format_problem:
            return paragraph(f"▲ {field.label} is {problem}. It can still be sent.", self.width, "warning", 2)
        offer = self._offer()
        return [*paragraph(" ".join(field.description.split()), self.width, "muted", 2 - len(offer)), *offer]

    def _offer(self) -> list[Line]:
        """Say how to take the suggested value, and where it comes from."""
        if not (self.editor and (suggestion := self.editor.suggestion)):
            return []
        line: Line = [(key_for("take_suggestion"), "accent"), (f" takes {suggestion.origin}", "muted")]
        if (count := len(self.editor.suggestions())) > 1:
            line += [(" · ", "faint"), (key_for("complete"), "accent"), (f" lists {count}", "muted")]
        return [line]

    @property
    def editor(self) -> FieldEditor | None:
        field = self.field
        if field is None or not (field.kind in TYPED or field.needs_key):
            return None
        editor = self._editors.get(field)
        if editor is None or (field.kind in TYPED and editor.text != field.text):
            editor = self._editors[field] = FieldEditor(
                field.text,
                lambda text: self._set_text(field, text),
                lambda: self.suggest(field) if field.kind in TYPED else (),
                multiline=field.kind in (Kind.TEXT, Kind.JSON),
            )
        return editor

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
        super().move_to(min(row, len(self.form.rows()) - 1))

    @action("down")
    def action_down(self) -> None:
        if not (self._text_lines and self.editor and self.editor.move_by_line(1)):
            self.action_next()

    @action("up")
    def action_up(self) -> None:
        if not (self._text_lines and self.editor and self.editor.move_by_line(-1)):
            self.action_previous()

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
        return "" if self.cursor < len(self.form.rows()) - 1 or is_adding else IRRELEVANT

    @action("next")
    def action_next(self) -> None:
        self.move_to(self.cursor + 1)

    @disabled_reason("previous")
    def disabled_reason_previous(self) -> str:
        return "" if self.cursor > 0 else IRRELEVANT

    @action("previous")
    def action_previous(self) -> None:
        self.move_to(self.cursor - 1)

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
        elif self._text_lines:
            self.insert("\n")
        else:
            self.action_next()

    def _add(self, add_row: Field, key: str) -> None:
        if add_row.needs_key and not key:
            self._host.say("Type the entry's key first")
            return
        self._editors.pop(add_row, None)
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

    @disabled_reason("field_menu", "take_file")
    def disabled_reason_field_menu(self) -> str:
        return (
            IRRELEVANT if self.field is None else "Add an item first" if self.field.kind is Kind.ADD else ""
        )

    @action("field_menu")
    def action_field_menu(self) -> None:
        from coco_tui.tui.form.field_menu import open_field_menu

        if self.field:
            open_field_menu(self._host, self.form, self.field, self.edit)

    @action("take_file")
    def action_take_file(self) -> None:
        from coco_tui.tui.form.field_menu import open_file_dialog

        if self.field:
            open_file_dialog(self._host, self.form, self.field, self.edit)

    def click(self, row: int, x: int) -> None:
        lines, columns = self._text_lines, self._columns
        if self.editor and 0 <= row - self.cursor < len(lines):
            self.editor.caret = lines[row - self.cursor].start
            self.editor.move_by_cells(max(x - columns.labels - 1, 0))
            return
        row -= self._extra_lines if row > self.cursor else 0
        is_again = row == self.cursor and self.is_focused
        self.move_to(row)
        if (field := self.field) is None or field.kind in TYPED:
            return
        if (option := field_line.option_at(field, columns.room, x - columns.labels)) is not None:
            self.edit(lambda: self.form.choose(field, option))
        elif is_again or field.kind not in _CHOOSING:
            self.action_enter()
