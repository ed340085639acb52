"""Draws the screen's cells as an SVG that needs no font from the network.

Renderers disagree about `textLength`, white space and the height of a font's line-drawing characters. So each
run of text is placed at its own cell, and lines and blocks are drawn as shapes.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape

from rich.cells import cell_len, split_graphemes
from rich.color import blend_rgb
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.strip import Strip

_WIDTH, _HEIGHT, _BASELINE, _MARGIN = 12, 24, 18, 12
# At this size, a character of these fonts is as wide as a cell.
_FONT = (
    "font-family=\"'DejaVu Sans Mono',Menlo,'Liberation Mono','Courier New',monospace\" font-size=\"19.93\""
)
# Words in the alphabets that every such font has, with single spaces between them.
_LETTERS = r"[!-~¡-¬®-ſА-я–—‘’“”•…]+"
_RUNS = re.compile(rf"{_LETTERS}(?: {_LETTERS})*")
_NOT_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")

# Each shape is some rectangles in a cell, as left, top, width and height.
_LEFT, _RIGHT, _UP, _DOWN = (0, 11, 7, 2), (5, 11, 7, 2), (5, 0, 2, 13), (5, 11, 2, 13)
_ACROSS, _ALONG, _HEAVY = (0, 11, 12, 2), (5, 0, 2, 24), (0, 10, 12, 4)
_SHAPES = {
    "─": [_ACROSS], "━": [_HEAVY], "│": [_ALONG], "┬": [_ACROSS, _DOWN], "┴": [_ACROSS, _UP],
    "┷": [_HEAVY, _UP], "├": [_ALONG, _RIGHT], "┤": [_ALONG, _LEFT], "┼": [_ACROSS, _ALONG],
    "┌": [_RIGHT, _DOWN], "┐": [_LEFT, _DOWN], "└": [_RIGHT, _UP], "┘": [_LEFT, _UP],
    "▀": [(0, 0, 12, 12)], "▕": [(10, 0, 2, 24)], "▐": [(6, 0, 6, 24)],
    **{block: [(0, 0, round(1.5 * size), 24)] for size, block in enumerate("▏▎▍▌▋▊▉█", 1)},
    **{block: [(0, 24 - 3 * size, 12, 3 * size)] for size, block in enumerate("▁▂▃▄▅▆▇", 1)},
}  # fmt: skip
_CORNERS = {"╭": "m6 24v-6q0-6 6-6", "╮": "m6 24v-6q0-6-6-6", "╰": "m6 0v6q0 6 6 6", "╯": "m6 0v6q0 6-6 6"}


def screen_svg(strips: Sequence[Strip], page: str, terminal: TerminalTheme) -> str:
    """Return the picture. `page` is the colour around it, and `terminal` gives the named colours' values."""
    width = max((strip.cell_length for strip in strips), default=0) * _WIDTH + 2 * _MARGIN
    height = len(strips) * _HEIGHT + 2 * _MARGIN
    grounds, marks = [], []
    for row, strip in enumerate(strips):
        x, y = _MARGIN, _MARGIN + row * _HEIGHT
        drawn: list[str] = []
        for text, given, _ in strip.simplify():
            style, span = given or Style(), cell_len(text) * _WIDTH
            colour, ground = _colours(style, terminal)
            if ground != page:
                grounds.append(_rectangles([(x, y, span, _HEIGHT)], ground))
            rules = [(x, y + drop, span, 1) for drop, on in ((21, style.underline), (12, style.strike)) if on]
            drawn += [*_marks(text, x, y, colour, style), _rectangles(rules, colour)]
            x += span
        marks.append("".join(drawn))
    return "\n".join(
        [
            f'<svg class="coco-screenshot" xmlns="http://www.w3.org/2000/svg" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" {_FONT} text-rendering="geometricPrecision">',
            f'<title>Coco</title><rect width="{width}" height="{height}" rx="10" fill="{page}"/>',
            "".join(grounds),
            *marks,
            "</svg>\n",
        ]
    )


def _colours(style: Style, terminal: TerminalTheme) -> tuple[str, str]:
    colour = style.color.get_truecolor(terminal) if style.color else terminal.foreground_color
    ground = style.bgcolor.get_truecolor(terminal, False) if style.bgcolor else terminal.background_color
    colour, ground = (ground, colour) if style.reverse else (colour, ground)
    return (blend_rgb(colour, ground, 0.4) if style.dim else colour).hex, ground.hex


def _rectangles(boxes: Sequence[tuple[int, int, int, int]], colour: str) -> str:
    outline = "".join(f"M{x} {y}h{width}v{height}h-{width}z" for x, y, width, height in boxes)
    return f'<path d="{outline}" fill="{colour}" shape-rendering="crispEdges"/>' if boxes else ""


def _pieces(text: str) -> Iterator[str]:
    """Split text into runs that a monospaced font keeps in step, and the single graphemes between them."""
    position = 0
    for start, end, _ in split_graphemes(text)[0]:
        if start >= position:
            run = _RUNS.match(text, start)
            position = run.end() if run else end
            # An accent stays with its letter.
            if run and position < len(text) and not cell_len(text[position]):
                position = position - 1 if position > end else end
            yield text[start:position]


def _marks(text: str, x: int, y: int, colour: str, style: Style) -> Iterator[str]:
    look = f'y="{y + _BASELINE}" fill="{colour}"'
    look += (' font-weight="bold"' if style.bold else "") + (' font-style="italic"' if style.italic else "")
    boxes: list[tuple[int, int, int, int]] = []
    for piece in _pieces(_NOT_XML.sub("�", text)):
        span = cell_len(piece) * _WIDTH
        for left, top, width, height in _SHAPES.get(piece, ()):
            if boxes and boxes[-1][1::2] == (y + top, height) and sum(boxes[-1][::2]) == x + left:
                boxes[-1] = boxes[-1][0], y + top, boxes[-1][2] + width, height
            else:
                boxes.append((x + left, y + top, width, height))
        if piece in _CORNERS:
            yield f'<path d="M{x} {y}{_CORNERS[piece]}" fill="none" stroke="{colour}" stroke-width="2"/>'
        elif _RUNS.fullmatch(piece):
            yield f'<text x="{x}" {look}>{escape(piece, quote=False)}</text>'
        elif piece not in _SHAPES and not piece.isspace():
            yield f'<text x="{x + span // 2}" {look} text-anchor="middle">{escape(piece, quote=False)}</text>'
        x += span
    yield _rectangles(boxes, colour)
