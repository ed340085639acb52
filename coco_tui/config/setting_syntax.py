"""Reads and writes the command lines, headers and variables in a server's settings."""

import re
import shlex
from collections.abc import Sequence

from coco_tui.errors import CocoError
from coco_tui.util.lazy_pattern import lazy_pattern

_QUOTED_OR_COMMENT = lazy_pattern(r"""('[^']*'|"(?:[^"\\]|\\.)*"|\\.)|(?<!\S)#[^\n]*""", re.DOTALL)


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def split_command(line: str) -> tuple[str, ...]:
    """Split as a shell does, expanding nothing. As there, `#` starts a comment only at a word's start."""
    try:
        return tuple(shlex.split(_QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", line)))
    except ValueError as error:
        raise CocoError(f"cannot split the command line: {str(error).lower()}", "Check its quotes.") from None


def stdio_command(source: str, words: Sequence[str]) -> tuple[str, ...]:
    """Return the command of `stdio:COMMAND` or `stdio -- WORDS`. Any other source has none."""
    if source == "stdio":
        return tuple(words)
    return split_command(source.removeprefix("stdio:")) if source.startswith("stdio:") and not words else ()


def join_command(words: tuple[str, ...]) -> str:
    # A word with `=` is quoted too, since a shell may read it as an assignment.
    return " ".join(
        f"'{word}'" if "=" in word and shlex.quote(word) == word else shlex.quote(word) for word in words
    )


def parse_header(line: str) -> tuple[str, str]:
    """Read `Name: value` or `Name=value`."""
    name, *value = re.split("[:=]", line, maxsplit=1)
    if not value:
        raise CocoError("a header needs a name and a value", "Write 'Name: value' or Name=value.")
    return name.strip(), value[0].strip()


def parse_variable(line: str) -> tuple[str, str]:
    name, separator, value = line.partition("=")
    if not separator:
        raise CocoError("a name and a value are needed", "Write NAME=value.")
    return name.strip(), value
