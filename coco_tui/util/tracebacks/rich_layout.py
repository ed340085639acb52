"""Undoes the layout that Rich gives a traceback: the log's columns, wrapped lines and boxes."""

import re
from collections.abc import Iterator
from itertools import pairwise

HEADER = "Traceback (most recent call last):"
_START = re.compile(r"( *?)(?:╭─+ Traceback |Traceback \(most recent|  \+ Exception Group Traceback)")
_ERROR_START = re.compile(r"[\w.]*[A-Z]\w*: |[\w.]+(?:Error|Exception)$")
_PLACE = re.compile(r"(\S.*):(\d{1,9})(?: ?in ?(\S+))?")
_FILELESS = re.compile(r"in (\S+):(\d{1,9})")
_WHOLE_PLACE = re.compile(r":\d+ ?in ?\S+$")
_MARKED_SOURCE = re.compile(r"❱ +\d+ [│ ]*(.*)")
_MEMBER = re.compile(r"╭─+ Sub-exception #(\d+)")
_BORDERS = ("╭", "│", "╰")


def without_columns(lines: list[str]) -> Iterator[tuple[int, str]]:
    """Yield each line with its index. A traceback in a log's column is moved to the margin and unwrapped."""
    index = 0
    while index < len(lines):
        line, end = lines[index], index + 1
        start = _START.match(line)
        # Rich pads each row to the console's width, unless a box fills it.
        if start and start[1] and line.endswith((" ", "╮")):
            while end < len(lines) and lines[end].startswith(start[1]):
                end += 1
            column = [each[len(start[1]) :].rstrip() for each in lines[index:end]]
            yield from ((index + offset, each) for offset, each in _unwrapped(column))
        else:
            yield index, line.rstrip()
        index = end


def _unwrapped(rows: list[str], width: int = 0) -> list[tuple[int, str]]:
    width = width or max(map(len, rows))
    lines: list[tuple[int, str]] = []
    previous = ""
    for index, row in enumerate(rows):
        is_folded = len(previous) == width and " " not in previous
        first_word = row.partition(" ")[0]
        # The name of an error can itself be folded.
        whole = row + "".join(rows[index + 1 : index + 2]) if len(first_word) == width else row
        starts_error = bool(lines) and lines[-1][1].startswith(" ") and _ERROR_START.match(whole)
        if (
            previous
            and first_word
            and not (previous.startswith(_BORDERS) or row.startswith(_BORDERS) or starts_error)
            and len(previous) + len(first_word) >= width
        ):
            lines[-1] = lines[-1][0], lines[-1][1] + ("" if is_folded else " ") + row
        else:
            lines.append((index, row))
        previous = row
    return lines


def without_boxes(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield the lines with each box rewritten as Python itself would have printed it."""
    position = 0
    while position < len(lines):
        index, line = lines[position]
        position += 1
        if not line.startswith("╭─"):
            yield index, line
            continue
        first, rows = position - 1, []
        while position < len(lines) and lines[position][1].startswith(("│", "╰")):
            row = lines[position][1]
            position += 1
            if row.startswith("╰"):
                break
            rows.append(row[2:].removesuffix("│").rstrip())
        width = len(line) - 4
        if member := _MEMBER.match(line):
            yield index, f"+---------------- {member[1]} ----------------"
            yield from ((index, each) for _, each in without_boxes(_unwrapped(rows, width)))
        elif "Traceback" in line:
            yield from ((index, each) for each in (HEADER, *_frames(rows, width)))
        elif any(row.strip() == "▲" for row in rows):
            # A syntax error has a box of its own, with the place, the source and a pointer.
            *place, source = [row for row in rows if row.strip() != "▲"] or [""]
            joined = "".join(row if len(row) >= width else f"{row} " for row in place)
            yield from ((index, each) for each in _frames([joined.strip(), f"❱ 0 {source}"], width))
        else:
            yield from lines[first:position]


def _frames(rows: list[str], width: int) -> Iterator[str]:
    text = ""
    for row, following in pairwise([*rows, ""]):
        if source := _MARKED_SOURCE.match(row):
            yield f"    {source[1]}{'…' if len(row) >= width else ''}"
        elif not row or row[0] in " ╭│╰":
            text = ""
            if row.endswith("frames hidden ..."):
                yield f"  {row.strip()}"
        elif not text and (fileless := _FILELESS.fullmatch(row)):
            yield f'  File "<unknown>", line {fileless[2]}, in {fileless[1]}'
        else:
            text += row if len(row) >= width else row + " "
            goes_on = following[:1] not in "❱ /" and not (len(row) < width and _WHOLE_PLACE.search(text[:-1]))
            if not goes_on and (place := _PLACE.fullmatch(text.rstrip())):
                yield f'  File "{place[1]}", line {place[2]}' + (f", in {place[3]}" if place[3] else "")
                text = ""
