"""Draws one field of a form: its label, its box or its options, and its hint."""

from typing import NamedTuple

from rich.cells import cell_len

from coco_tui.schema.field import FOLDING, TYPED, Field, State
from coco_tui.schema.shapes import Kind
from coco_tui.secrets.classification import is_sensitive_name
from coco_tui.secrets.marked_fields import is_marked
from coco_tui.tui.toolkit.lines import Line, Span, pad, width_of
from coco_tui.tui.toolkit.rows.text_buffer import TextBuffer, on_one_line, with_caret
from coco_tui.util.text import plural

_ROLES = {Kind.TEXT: "string", Kind.NUMBER: "number", Kind.CHOICE: "number", Kind.UNION: "key"}
_NARROWEST_BOX, _WIDEST_BOX = 16, 36
_MOST_SPELLED_OUT = 6
_OPEN: Span = ("[", "faint")
_CLOSE: Span = ("]", "faint")


class Columns(NamedTuple):
    """The widths of a form's labels and of what is left beside them."""

    labels: int
    room: int

    @property
    def box(self) -> int:
        """The width of a box whose text is short, with its brackets."""
        return min(max(self.room * 11 // 20, _NARROWEST_BOX), _WIDEST_BOX, self.room)


def label_width(fields: list[Field]) -> int:
    labelled = (field for field in fields if field.kind is not Kind.ADD)
    return max((cell_len(_label(field)) + field.required for field in labelled), default=0) + 2


def is_secret(field: Field) -> bool:
    return is_marked(field.shape.keywords) or (field.kind is Kind.TEXT and is_sensitive_name(field.label))


def _label(field: Field) -> str:
    marker = ("▾ " if field.expanded else "▸ ") if field.kind in FOLDING else ""
    return "  " * field.depth + marker + field.label


def label_cell(field: Field, width: int, role: str) -> Line:
    name = pad(_label(field), width - 1 - field.required).rstrip()
    label: Line = [(name, role), ("*" if field.required else "", "accent")]
    return [*label, (" " * (width - width_of(label)), "text")]


def add_line(field: Field, width: int, is_current: bool, editor: TextBuffer | None) -> Line:
    indent = "  " * field.depth
    if editor is None:
        return [(indent + field.label, "accent" if is_current else "faint")]
    hint = "" if editor.text else "type a key, then enter"
    return [(f"{indent}+ ", "accent"), *editor.line(width - len(indent) - 2, "key"), (hint, "faint")]


def control(field: Field, note: Span, columns: Columns, editor: TextBuffer | None, suggested: str) -> Line:
    """Draw what stands beside the label. `editor` and `suggested` are given for the current field."""
    if field.kind in FOLDING:
        drawn = _summary(field)
    elif field.kind in TYPED:
        # The mark of a problem stays in view beside a long text.
        room = columns.room - (0 if note[1] == "faint" else 3)
        drawn = _boxed(_typed(field, room - 2, editor, suggested), columns.box, room)
    elif options := _spelled_out(field, columns.room):
        drawn = options
        if _hint_repeats_options(field, note):
            note = (
                field.placeholder if field.selected is None and field.state is State.UNSET else "",
                "faint",
            )
    else:
        drawn = _boxed(_chosen(field), columns.box, columns.room, [(" ▾", "muted")])
    used = width_of(drawn)
    gap = max(columns.box - used, 0) + 2
    left = columns.room - used - gap
    if left < min(cell_len(note[0]), 8):
        return drawn if note[1] == "faint" else [*drawn, (f" {note[0][:1]}", note[1])]
    return [*drawn, (" " * gap, "text"), note]


def text_line(field: Field, text: str, caret: int | None, room: int, edges: str) -> Line:
    """Draw one line of a text that has several, between the two characters of `edges`."""
    role = _ROLES.get(field.kind, "text")
    shown = [(on_one_line(text[:room]), role)] if caret is None else with_caret(text, caret, room - 2, role)
    return [(edges[0], "faint"), *_fitted(list(shown), room - 2), (edges[1], "faint")]


def _hint_repeats_options(field: Field, note: Span) -> bool:
    """Whether the options say all that the hint would, so that the default can stand in its place."""
    return note == (field.hint, "faint") and not field.shape.keywords.get("deprecated")


def _fitted(line: Line, width: int) -> Line:
    fitted: Line = []
    for text, role, *_ in line:
        if cell_len(text) > width:
            return [*fitted, (pad(text, width) if width else "", role)]
        fitted.append((text, role))
        width -= cell_len(text)
    return [*fitted, (" " * width, "text")]


def _boxed(content: Line, least: int, most: int, end: Line | None = None) -> Line:
    edges = 2 + width_of(end or [])
    width = max(min(max(width_of(content) + edges, least), most) - edges, 1)
    return [_OPEN, *_fitted(content, width), *(end or []), _CLOSE]


def _placeholder(field: Field) -> Line:
    if field.state is State.NULL:
        return [("null", "number")]
    if field.state is State.SET and field.kind is Kind.TEXT and not field.text:
        return [('""', "string"), (" (empty)", "faint")]
    return [(field.placeholder, "faint")]


def _typed(field: Field, room: int, editor: TextBuffer | None, suggested: str) -> Line:
    role = _ROLES.get(field.kind, "text")
    is_hidden = is_secret(field) and not field.text.startswith("‹secret:")
    if editor is None:
        start = field.text[: room + 1]
        return (
            [("•" * len(start) if is_hidden else on_one_line(start), role)] if start else _placeholder(field)
        )
    line = editor.line(room, role, hidden=is_hidden) + ([] if field.text else _placeholder(field))
    if suggested:
        line.append((f"{' ' if line[-1][0].strip() else ''}→ {on_one_line(suggested[:room])}", "faint"))
    return line


def _summary(field: Field) -> Line:
    if field.state is not State.SET:
        return _placeholder(field)
    if not any(member.state is not State.UNSET for member in field.members):
        return [("[]" if field.kind is Kind.ARRAY else "{}", "muted")]
    if field.kind is Kind.ARRAY:
        return [(plural(len(field.members), "item"), "muted")]
    return [("" if field.expanded else "{…}", "muted")]


def _chosen(field: Field) -> Line:
    if field.selected is None:
        return _placeholder(field)
    role = "faint" if field.state is State.UNSET else _ROLES[field.kind]
    return [(on_one_line(field.options[field.selected][:200]), role)]


def _spelled_out(field: Field, room: int) -> Line:
    """Draw every option, or nothing if they do not fit."""
    if len(field.options) > _MOST_SPELLED_OUT:
        return []
    line: Line = []
    for index, option in enumerate(field.options):
        mark, role = "○", "muted"
        if index == field.selected:
            mark, role = "●", "muted" if field.state is State.UNSET else _ROLES[field.kind]
        line += [("  " if line else "", "text"), (f"{mark} {on_one_line(option[:room])}", role)]
    # Null is no option, and must not be pushed out of view.
    line += [("  ● null", "number")] if field.state is State.NULL and field.selected is None else []
    return line if width_of(line) + 2 <= room else []


def option_at(field: Field, room: int, x: int) -> int | None:
    """Return the option that is spelled out `x` cells from the start of the control, if there is one."""
    for place, span in enumerate(_spelled_out(field, room)[: 2 * len(field.options)] if x >= 0 else ()):
        if (x := x - cell_len(span[0])) < 0:
            return place // 2
    return None
