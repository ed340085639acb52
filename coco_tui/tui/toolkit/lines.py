"""Lays out lines of styled text. All text on screen is masked and escaped here."""

import re
from collections.abc import Callable, Iterator
from typing import TypeAlias

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.style import Style

from coco_tui.util.text import sanitize

# A role is named in the theme. A third member is the id of the action that a click runs.
Role: TypeAlias = str | Style
Span: TypeAlias = tuple[str, Role] | tuple[str, Role, str]
Line: TypeAlias = list[Span]

_FILL = "fill"
# What follows it is pushed to the right edge, and dropped where the line is too narrow.
GAP: Span = (" ", _FILL)
_SHORTEST_LEFT = 12


def width_of(line: Line) -> int:
    return sum(cell_len(span[0]) for span in line)


def text_of(line: Line) -> str:
    return "".join(span[0] for span in line)


def lay_out(line: Line, width: int, mask: Callable[[str], str] = str, fill: Span = (" ", "text")) -> Line:
    """Mask and escape the line, and make it exactly `width` cells wide."""
    # Generous, since a character may take no cell, and a secret must be whole to be masked.
    limit = 4 * width + 256
    safe: Line = [(sanitize(mask(span[0][:limit])), *span[1:]) for span in line]  # type: ignore[misc]
    gap = next((i for i, span in enumerate(safe) if span[1] == _FILL), len(safe))
    left, right = safe[:gap], safe[gap + 1 :]
    room = width - width_of(right)
    if room < min(width_of(left), _SHORTEST_LEFT):
        right, room = [], width
    left = _clip(left, room)
    return [*left, (fill[0] * (room - width_of(left)), fill[1]), *right]


def _clip(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    clipped: Line = []
    room = width - 1
    for span in line if width > 0 else ():
        if cell_len(span[0]) > room:
            return [*clipped, (set_cell_size(span[0], room) + "…", span[1])]
        clipped.append(span)
        room -= cell_len(span[0])
    return clipped


def action_at(laid_out: Line, x: int) -> str:
    """Return the id of the action that a click at column `x` runs, or an empty string."""
    for span in laid_out:
        x -= cell_len(span[0])
        if x < 0:
            return span[2] if len(span) == 3 else ""
    return ""


def highlight(line: Line, pattern: re.Pattern[str] | None) -> Line:
    """Mark each match, which may run over several spans."""
    if pattern is None:
        return line
    matches = [match.span() for match in pattern.finditer(text_of(line))]
    pieces: Line = []
    offset = 0
    for span in line:
        pieces += _split(span, [(start - offset, end - offset) for start, end in matches])
        offset += len(span[0])
    return pieces


def _split(span: Span, matches: list[tuple[int, int]]) -> Iterator[Span]:
    text, position = span[0], 0
    for start, end in matches if span is not GAP else ():
        if end > 0 and start < len(text):
            yield from ((text[position : max(start, 0)], span[1]), (text[max(start, 0) : end], "match"))
            position = end
    yield (text[position:], span[1]) if position else span


def pad(text: str, width: int) -> str:
    text = sanitize(text[: 4 * width])
    return set_cell_size(text, width) if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def shorten_middle(name: str, width: int) -> str:
    """Cut in the middle, since long names often differ only at their end."""
    if cell_len(name[: 4 * width]) <= width or not name.isascii() or width < _SHORTEST_LEFT:
        return name
    return f"{name[: width * 3 // 5 - 1]}…{name[width * 3 // 5 - width :]}"


def wrap(text: str, width: int) -> list[str]:
    """Break sanitized text at words. Joining the rows gives the text back."""
    width = max(width, 4)
    row = re.compile(rf"[^\n]{{0,{width}}}\n|[^\n]{{1,{width}}}\Z|[^\n]{{1,{width - 1}}} |[^\n]{{{width}}}")
    rows: list[str] = row.findall(text)
    if text.isascii():
        return rows
    rows, position = [], 0
    while match := row.match(text, position):
        piece = match[0]
        if cell_len(piece.rstrip("\n")) > width:
            piece = chop_cells(piece, width)[0]
            piece = piece[: piece.rfind(" ") + 1] or piece
        rows.append(piece)
        position += len(piece)
    return rows


def paragraph(text: str, width: int, role: Role = "text", most: int | None = None) -> list[Line]:
    """Wrap a short text into lines. `most` limits the number of lines."""
    shown = text if most is None else text[: (most + 1) * width]
    rows = wrap("\n".join(map(sanitize, shown.expandtabs(4).splitlines())), width)
    lines: list[Line] = [[(row.rstrip(), role)] for row in rows[:most]]
    if most and len(rows) > most:
        lines[-1].append((" …", "faint"))
    return lines
