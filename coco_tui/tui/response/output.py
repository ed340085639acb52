"""Draws a call's output, and the summary that stands above a traceback."""

import os

from coco_tui.client.call_output import ANSWERS, LOG, PROGRESS, STDERR, STDOUT, CallOutput
from coco_tui.tui.toolkit.keys import key_for
from coco_tui.tui.toolkit.tree.branch import Node, Section
from coco_tui.tui.toolkit.tree.text import TextBranch
from coco_tui.util.text import clip, plural
from coco_tui.util.tracebacks.finding import unboxed
from coco_tui.util.tracebacks.model import Crash

_TITLES = {STDERR: "stderr", STDOUT: "stdout noise", LOG: "log", PROGRESS: "progress", ANSWERS: "answers"}
_ROLES = {"error": "error", "place": "accent", "source": "text", "cause": "muted"}
_LAST_LINE_LENGTH = 80


def output_sections(output: CallOutput) -> list[Section]:
    """Return a section for each kind. Beside others, progress is folded to its last report."""
    sections = []
    for kind, text in output.items():
        is_open = kind != PROGRESS or len(output) == 1
        lines = text.removeprefix("…\n").split("\n")
        count = ("the last " if text.startswith("…\n") else "") + plural(len(lines), "line")
        note = f" {count}" if is_open else f" {count}, up to {clip(lines[-1], _LAST_LINE_LENGTH)}"
        heading = [(_TITLES[kind], "strong"), (note, "muted")]
        sections.append(Section([*heading], TextBranch(unboxed(text).expandtabs()), Node(text), is_open))
    return sections


def output_summary(output: CallOutput) -> str:
    counts = (
        f"{_TITLES[kind]} {len(text.removeprefix('…').strip().splitlines())}" for kind, text in output.items()
    )
    return f"Output: {' · '.join(counts)}"


def crash_heading(crash: Crash) -> list[tuple[str, str]]:
    """The file's name comes before its folder, which a narrow pane cuts off."""
    lines = {kind: text for text, kind in crash.lines()}
    if frame := crash.frame:
        folder, name = os.path.split(frame.path)
        folder = "" if str(frame).startswith(name) else f" · {folder}"
        lines["place"] = f"at {frame._replace(path=name)} · {key_for('open_source', True)} opens it{folder}"
    return [(text, _ROLES[kind]) for kind, text in lines.items()]
