"""Holds a call's arguments, which are edited as a form or as raw JSON."""

from collections.abc import Callable, Sequence
from functools import cached_property

from coco_tui.client.tool_validation import describe
from coco_tui.errors import CocoError
from coco_tui.schema.errors import Violation
from coco_tui.schema.field import Field
from coco_tui.schema.form import Form
from coco_tui.tui.form.field_editor import Suggestion
from coco_tui.tui.form.rows import FormRows
from coco_tui.tui.host import Host
from coco_tui.tui.toolkit.rows.base import Rows
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, dumps, loads
from coco_tui.util.text import sanitize_block


class Arguments:
    """A form and a raw editor for one value. The hidden one is brought up to date when it is shown."""

    def __init__(self, host: Host, schema: Json) -> None:
        self._host = host
        self._schema = schema
        self.edits = 0
        self.on_edit: Callable[[], None] = lambda: None
        self.suggest: Callable[[Field], Sequence[Suggestion]] = lambda _field: ()
        self.raw = self._editor("")
        self.is_raw = False
        self._is_raw_stale = True
        self._raw_in_form: str | None = ""
        # The JSON that a new form stands for.
        self._untouched = "{}"

    @cached_property
    def form(self) -> FormRows:
        rows = FormRows(self._host, Form(self._schema))
        rows.form.fill_required_defaults()
        self._untouched = dumps(rows.form.build().value)
        rows.on_edit, rows.suggest = self._on_form_edit, lambda field: self.suggest(field)
        return rows

    def _on_form_edit(self) -> None:
        self._is_raw_stale = True
        self._note_edit()

    def _note_edit(self) -> None:
        self.edits += 1
        self.on_edit()

    @property
    def rows(self) -> Rows:
        return self.raw if self.is_raw else self.form

    @property
    def has_errors(self) -> bool:
        return bool(self.raw.problem if self.is_raw else self.form.errors)

    def value(self) -> Json:
        """Return the value on screen. If part of it does not parse, mark that part and raise an error."""
        if self.is_raw:
            try:
                return loads(self.raw.buffer.text) if self.raw.buffer.text.strip() else {}
            except JsonError as error:
                self.raw.problem = error.message
                raise CocoError("This is not JSON yet") from None
        built = self.form.form.build()
        self.form.show_errors(built.errors)
        for field, problem in built.errors.items():
            raise CocoError(f"Correct {field.label} first: {problem}")
        return built.value

    def peek(self) -> Json:
        """Return the value on screen, or None if it does not parse. Nothing is marked."""
        if not self.is_raw:
            built = self.form.form.build()
            return None if built.errors else built.value
        try:
            return loads(self.raw.buffer.text.strip() or "{}")
        except JsonError:
            return None

    def load(self, value: Json) -> None:
        if isinstance(value, dict):
            self.form.form.load(value)
            self.form.errors = {}
        self.is_raw = self.is_raw or not isinstance(value, dict)
        self._write_raw(value)

    def text(self) -> str:
        return self.raw.buffer.text if self.is_raw else dumps(self.value(), indent=2)

    def take_text(self, text: str) -> None:
        """Replace the arguments with edited text. Text that is not JSON stays in the raw tab."""
        was_raw, self.raw, self.is_raw = self.is_raw, self._editor(text), True
        self._note_edit()
        self._raw_in_form = None
        if isinstance(self.value(), dict) and not was_raw:
            self.toggle()

    def take_over(self, previous: "Arguments") -> None:
        """Keep what was typed for an earlier version of the schema."""
        self.edits = previous.edits
        if previous.is_raw:
            self.raw, self.is_raw, self._raw_in_form = previous.raw, True, None
            self.raw.on_edit = self._note_edit
            return
        self.restore(previous.draft())
        self.form.cursor = previous.form.cursor

    def draft(self) -> JsonObject:
        """Return what is typed, including what does not parse. The draft is empty if nothing is typed."""
        if self.is_raw:
            return {"raw": self.raw.buffer.text} if self.raw.buffer.text.strip() else {}
        value, errors = self.form.form.build()
        unparsed = [[list(_place(field)), field.text] for field in errors if field.text]
        is_typed = unparsed or dumps(value) != self._untouched
        return {"value": value, "unparsed": unparsed} if is_typed else {}

    def restore(self, draft: JsonObject) -> None:
        self.edits = self.edits or int(bool(draft))
        if "raw" in draft:
            self.raw, self.is_raw, self._raw_in_form = self._editor(draft["raw"]), True, None
        # An empty value alone says that the defaults were erased.
        if draft.get("value") or ("value" in draft and not draft.get("unparsed")):
            self.load(draft["value"])
        unparsed = {tuple(labels): text for labels, text in draft.get("unparsed", ())}
        for field in self.form.form.rows() if unparsed else ():
            if text := unparsed.get(_place(field)):
                self.form.form.set_text(field, text)
                self._is_raw_stale = True

    def toggle(self) -> None:
        value = self.value()
        if not self.is_raw:
            if self._is_raw_stale:
                self._write_raw(value)
        elif not isinstance(value, dict):
            raise CocoError("Only an object fits the form. From here it can be sent as it is.")
        elif self.raw.buffer.text != self._raw_in_form:
            self.form.form.load(value)
            self.form.errors = {}
            self._raw_in_form, self._is_raw_stale = self.raw.buffer.text, False
        self.is_raw = not self.is_raw

    def _write_raw(self, value: Json) -> None:
        text = "" if value == {} else sanitize_block(dumps(value, indent=2))
        self.raw, self._raw_in_form, self._is_raw_stale = self._editor(text), text, False

    def show_violations(self, found: list[Violation]) -> None:
        self.raw.problem = "; ".join(map(describe, found))
        if not self.is_raw:
            self.form.show_violations(found)

    def _editor(self, text: str) -> Editor:
        editor = Editor(text, is_json=True, placeholder="Type or paste JSON. Left blank, {} is sent.")
        editor.on_edit = self._note_edit
        return editor


def _place(field: Field) -> tuple[str, ...]:
    return tuple(each.label for each in (field, *field.ancestors()))
