"""Opens the dialogs that set a field to what cannot be typed, such as null, a default or an option."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from coco_tui.schema.field import Field
from coco_tui.schema.file_values import BASE64, TEXT, ArgumentFile, file_encoding
from coco_tui.schema.form import Form
from coco_tui.schema.shapes import Kind
from coco_tui.tui.form.field_editor import FieldEditor, Suggestion
from coco_tui.tui.form.file_dialog import FileDialog
from coco_tui.tui.toolkit.dialogs.base import DialogHost
from coco_tui.tui.toolkit.dialogs.basic import EditorDialog, InputDialog, Menu, MenuItem, Picker
from coco_tui.tui.toolkit.rows.editor import Editor
from coco_tui.util.text import format_size

_Edit: TypeAlias = Callable[[Callable[[], object]], None]


def open_option_picker(host: DialogHost, form: Form, field: Field, edit: _Edit) -> None:
    def choose(index: int) -> None:
        edit(lambda: form.choose(field, index if index < len(field.options) else None))

    host.open(Picker.of_texts(host, field.label, [*field.options, "(not sent)"], choose, field.selected or 0))


def open_suggestions(
    host: DialogHost, field: Field, editor: FieldEditor, found: Sequence[Suggestion]
) -> None:
    items = [MenuItem(each.origin, each.text, partial(editor.replace, each.text)) for each in found]
    host.open(Picker(host, field.label, items))


def open_file_dialog(host: DialogHost, form: Form, field: Field, edit: _Edit, encoding: str = "") -> None:
    """Ask for a file to put into the field. Without an `encoding`, the field's schema decides."""
    encoding = encoding or file_encoding(field.shape, field.label)

    def take(file: ArgumentFile) -> None:
        value = file.value(encoding)
        edit(lambda: form.put(field, value))
        host.say(f"Read {file.path.name} ({format_size(len(file.data))}) as {encoding}", "ok")

    host.open(FileDialog(host, f"A file for {field.label}, as {encoding}", take))


def open_field_menu(host: DialogHost, form: Form, field: Field, edit: _Edit) -> None:
    def item(key: str, title: str, change: Callable[[Field], object], disabled_reason: str = "") -> MenuItem:
        return MenuItem(key, title, lambda: edit(lambda: change(field)), disabled_reason)

    def edit_in_lines(_: Field) -> None:
        def keep(text: str) -> None:
            if text != field.text:
                edit(lambda: form.set_text(field, text))

        editor = Editor(field.text, is_json=field.kind is Kind.JSON)
        editor.buffer.caret = len(field.text)
        host.open(EditorDialog(host, field.label, editor, keep))

    def rename(_: Field) -> None:
        def keep(key: str) -> None:
            edit(lambda: form.rename(field, key))

        host.open(InputDialog(host, "Rename", "The entry's key:", keep, field.label))

    can_be_empty = field.kind not in (Kind.NUMBER, Kind.CHOICE)
    items = [
        item("u", "Unset: do not send it", form.unset),
        item("n", "Null" if field.nullable else "Null, though the schema forbids it", form.set_null),
        item("e", 'Empty: "", [] or {}', form.set_empty, "" if can_be_empty else "it has no empty value"),
        item(
            "d",
            "Send the default",
            form.use_default,
            "" if "default" in field.shape.keywords else "it has none",
        ),
        item("r", "Back to its own control" if field.raw else "Edit as raw JSON", form.toggle_raw),
        item(
            "m",
            "Edit in several lines",
            edit_in_lines,
            "" if field.kind in (Kind.TEXT, Kind.JSON) else "not text",
        ),
    ]
    encoding = file_encoding(field.shape, field.label)
    take_file = partial(open_file_dialog, host, form, field, edit)
    items.append(MenuItem("f", f"A file, as {encoding}…", take_file))
    if encoding == TEXT:
        items.append(MenuItem("b", "A file, as base64…", partial(take_file, BASE64)))
    if field.renamable:
        items.append(item("K", "Change the key", rename))
    if holder := next((each for each in (field, *field.ancestors()) if each.removable), None):
        items.append(item("x", f"Remove {holder.label}", lambda _: form.remove(holder)))
    host.open(Menu(host, field.label, items))
