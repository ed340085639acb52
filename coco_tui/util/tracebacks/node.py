"""Reads Node's stack traces, and the errors of the tools that run TypeScript."""

import re
from urllib.parse import unquote, urlsplit

from coco_tui.util.tracebacks.model import Crash, Frame, PrintedError, summarize

_FRAME = re.compile(r" +at (?:async )?(?:([^(]+) \((.+):(\d{1,9}):\d+\)|([^(].*):(\d{1,9}):\d+)(?: \{|,)?$")
_ERROR = re.compile(r"(?<![\w.$])[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?::.*)?$")
# An uncaught error is introduced by its place, its source and a pointer.
_PLACE = re.compile(r"(/.+|file://.+|node:.+):(\d{1,9})$")
_POINTER = re.compile(r"\s*\^+$")
_IMPORTER = re.compile(r" imported from (/.+)$")
# As esbuild, under tsx, and the compiler, under ts-node, report an error.
_DIAGNOSTIC = re.compile(
    r"(\S.*\.[cm]?[jt]sx?)(?::(\d{1,9}):\d+(?:: ERROR:| - error)|\((\d{1,9}),\d+\): error) (.+)"
)
_NAMELESS = ("Object.<anonymous>", "<anonymous>")
_MOST_SOURCE_LINES = 5


def last_crash(lines: list[str]) -> Crash | None:
    """Summarize the last stack trace. Errors that are indented beneath it are its causes."""
    last: tuple[list[PrintedError], int] | None = None
    chain: list[PrintedError] = []
    start, awaits_message = 0, False
    for index, line in enumerate(lines):
        if place := _pointed_place(lines, index):
            start, frame = place
            chain, awaits_message = [PrintedError("", [frame])], True
        elif (found := _FRAME.match(line)) and chain:
            function = "" if found[1] in _NAMELESS else found[1] or ""
            _add(chain[0], Frame(_path(found[2] or found[4]), int(found[3] or found[5]), function))
        elif (found := _DIAGNOSTIC.match(line)) and chain and not chain[0].own_frame:
            chain[0].text = f"{chain[0].text.partition(':')[0] or 'Error'}: {found[4]}"
            chain[0].frames.insert(0, Frame(found[1], int(found[2] or found[3])))
        elif (found := _ERROR.search(line)) or (awaits_message and line):
            text = found[0].removesuffix(" {") if found else line
            if awaits_message:
                chain[0].text, awaits_message = text, False
            elif not line.startswith(" ") or not chain:
                chain, start = [PrintedError(text)], index
            elif chain[0].frames and "".join(lines[index + 1 : index + 2]).lstrip().startswith("at "):
                chain.insert(0, PrintedError(text))
            if importer := _IMPORTER.search(text):
                chain[0].frames.append(Frame(importer[1], 0))
        if chain and chain[0].text and chain[0].frames:
            last = chain, start
    return summarize(*last) if last else None


def _pointed_place(lines: list[str], index: int) -> tuple[int, Frame] | None:
    if _POINTER.match(lines[index]):
        for above in range(index - 2, max(index - 2 - _MOST_SOURCE_LINES, -1), -1):
            if place := _PLACE.match(lines[above]):
                return above, Frame(_path(place[1]), int(place[2]), source=lines[index - 1].strip())
    return None


def _add(error: PrintedError, frame: Frame) -> None:
    """Add a frame. The stack's first may repeat the place that was pointed at, and names its function."""
    if len(error.frames) == 1 and error.frames[0][:2] == frame[:2]:
        error.frames[0] = error.frames[0]._replace(function=frame.function)
    else:
        error.frames.append(frame)


def _path(location: str) -> str:
    return unquote(urlsplit(f"file:///{location[8:]}").path) if location.startswith("file:///") else location
