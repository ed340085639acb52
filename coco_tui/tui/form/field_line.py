"""Draws one field of a form as a line."""

from rich.cells import cell_len

from coco_tui.schema.field import FOLDING, TYPED
from coco_tui.schema.form import Field, Kind, State
from coco_tui.secrets.classification import is_sensitive_name
from coco_tui.secrets.marked_fields import is_marked
from coco_tui.tui.toolkit.lines import GAP, Line, pad, width_of
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer, on_one_line
from coco_tui.util.text import clip, plural

_ROLES = {
    Kind.TEXT: "string",
    Kind.NUMBER: "number",
    Kind.JSON: "text",
    Kind.CHOICE: "number",
    Kind.UNION: "key",
}
_SHORTEST_VALUE = 20
_SHORTEST_NOTE = 6


def label_width(fields: list[Field]) -> int:
    labelled = (field for field in fields if field.kind is not Kind.ADD)
    return max((cell_len(_label(field)) + field.required for field in labelled), default=0) + 2


def _label(field: Field) -> str:
    marker = ("▾ " if field.expanded else "▸ ") if field.kind in FOLDING else ""
    return "  " * field.depth + marker + field.label


def field_line(
    field: Field, hint: str, error: str, labels: int, width: int, is_current: bool, editor: TextBuffer | None
) -> Line:
    """Draw a field. `labels` is the width of the label column, and `editor` belongs to the current field."""
    editor = editor if is_current else None
    if field.kind is Kind.ADD:
        indent = "  " * field.depth
        if editor:
            hint = "" if editor.text else "type a key, then enter"
            return [(f"{indent}+ ", "accent"), *editor.line(width - len(indent) - 2, "key"), (hint, "faint")]
        return [(indent + field.label, "accent" if is_current else "faint")]
    name = pad(_label(field), labels - 1 - field.required).rstrip()
    label: Line = [
        (name, "error" if error else "strong" if is_current else "text"),
        ("*" if field.required else "", "accent"),
    ]
    label.append((" " * (labels - width_of(label)), "text"))
    room = width - labels
    is_long = len(field.text) > _SHORTEST_VALUE
    note = clip(
        f"✕ {error}" if error else "▲ raw JSON" if field.warning else hint,
        max(room - _SHORTEST_VALUE, 1),
    )
    if room - _SHORTEST_VALUE < _SHORTEST_NOTE or (
        is_long and cell_len(field.text[:room]) + len(note) + 3 > room
    ):
        note = "✕" if error else ""
    value = _value(field, room - cell_len(note) - 1, is_current, editor)
    return [*label, *value, GAP, (f" {note}", "error" if error else "warning" if field.warning else "faint")]


def _is_secret(field: Field) -> bool:
    return is_marked(field.shape.keywords) or (field.kind is Kind.TEXT and is_sensitive_name(field.label))


def _value(field: Field, room: int, is_current: bool, editor: TextBuffer | None) -> Line:
    state = field.state
    if state is State.NULL:
        placeholder: Line = [("null", "number")]
    elif state is State.SET and field.kind is Kind.TEXT and not field.text:
        placeholder = [('""', "string"), (" (empty)", "faint")]
    else:
        placeholder = [(field.placeholder, "faint")]
    if field.kind in TYPED:
        is_hidden = _is_secret(field) and not field.text.startswith("‹secret:")
        if editor:
            return editor.line(room, _ROLES[field.kind], hidden=is_hidden) + (
                [] if field.text else placeholder
            )
        shown = "•" * len(field.text) if is_hidden else on_one_line(field.text[: room + 1])
        return [(shown, _ROLES[field.kind])] if field.text else placeholder
    if field.kind in FOLDING:
        if state is not State.SET:
            return placeholder
        if not any(member.state is not State.UNSET for member in field.members):
            return [("[]" if field.kind is Kind.ARRAY else "{}", "muted")]
        if field.kind is Kind.ARRAY:
            return [(plural(len(field.members), "item"), "muted")]
        return [("" if field.expanded else "{…}", "muted")]
    chosen: Line = (
        placeholder
        if field.selected is None
        else [(field.options[field.selected], "faint" if state is State.UNSET else _ROLES[field.kind])]
    )
    if not is_current:
        return chosen
    return [("‹ ", "accent"), *(chosen if chosen[0][0] else [("choose", "faint")]), (" ›", "accent")]
