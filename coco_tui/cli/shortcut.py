"""Runs the plainest forms of `call` and `run` without click, which is a tenth of their time.

Any other command line goes to click, and so does any that might be a mistake. A test holds that both read
these forms alike.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from coco_tui.cli.invocation import Invocation
from coco_tui.util import memory

_FORMATS = {"--json": "json", "--text": "text"}


class PlainCommand(NamedTuple):
    """A command's work with its arguments, and the format of its output."""

    work: Callable[[Invocation], int]
    format: str


def run_if_plain(arguments: list[str], words: tuple[str, ...]) -> int | None:
    """Return the command's exit code, or None if it has not run."""
    if not (command := read_plain(arguments, words)):
        return None
    invocation = Invocation(words)
    invocation.format = command.format
    memory.end_start_up()
    return invocation.guarded(partial(command.work, invocation))


def read_plain(arguments: list[str], words: tuple[str, ...]) -> PlainCommand | None:
    """Read a command whose only options are `--args`, `-a`, `--json` and `--text`."""
    names, texts, pairs, formats = (list[str]() for _ in range(4))
    rest = iter(arguments[1:])
    for word in rest:
        if word in _FORMATS:
            formats.append(_FORMATS[word])
        elif word in ("--args", "-a", "--arg") and (value := next(rest, None)) is not None:
            (texts if word == "--args" else pairs).append(value)
        elif word.startswith("-"):
            return None
        else:
            names.append(word)
    match arguments[:1] + names, texts, formats:
        case ["call", source, tool], [] | [_], [] | [_]:
            from coco_tui.cli.calling import run_call

            text = texts[0] if texts else None
            work = partial(run_call, source=source, tool=tool, text=text, pairs=tuple(pairs))
            return PlainCommand(work, formats[0] if formats else "json")
        case ["run", collection, *sources], [], [] | [_] if len(sources) < 2 and not (pairs or words):
            from coco_tui.cli.running import run_and_report

            work = partial(run_and_report, collection=collection, source=sources[0] if sources else None)
            return PlainCommand(work, formats[0] if formats else "text")
    return None
