"""Builds POSIX shell commands in which all text is quoted and each secret is a variable."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import groupby

from coco_tui.util.text import sanitize, to_bytes

# Linux takes at most 128 KiB in one argument.
_LONGEST_ARGUMENT = 100_000
# Letters and digits pass unchanged through JSON, URLs and headers, and no foreign text holds these.
_FENCE = os.urandom(12).hex()
_VARIABLE = re.compile(f"{_FENCE}([A-Za-z0-9_]+?){_FENCE}")
_PLAIN_IN_DOUBLE_QUOTES = re.compile(r"[A-Za-z0-9 _:/?&=@.,+%-]*")
# Stands for a value that was masked. Unset, it stops the line, which would send an empty one.
MASKED = "MCP_SECRET_"


def variable(name: str) -> str:
    """Return a marker that `line` turns into a reference to this variable."""
    return f"{_FENCE}{name}{_FENCE}"


def is_too_long(word: str) -> bool:
    return len(to_bytes(word)) > _LONGEST_ARGUMENT


def line(words: Sequence[str], piped: str = "") -> str:
    """Join words into a command. `piped` goes to its stdin through `printf`, which takes any length."""
    command = " ".join(map(_quote, words))
    return f"printf %s {_quote(piped)} | {command}" if piped else command


def _quote(word: str) -> str:
    parts = _VARIABLE.split(word)
    for index in range(1, len(parts), 2):
        name = parts[index]
        if name.startswith(MASKED):
            parts[index] = f"${{{name}:?}}"
        else:
            parts[index] = f"${{{name}}}" if re.match(r"[\w:]", parts[index + 1]) else f"${name}"
    if len(parts) > 1 and all(map(_PLAIN_IN_DOUBLE_QUOTES.fullmatch, parts[::2])):
        return f'"{"".join(parts)}"'
    spelled = (f'"{part}"' if index % 2 else _literal(part) for index, part in enumerate(parts) if part)
    return "".join(spelled) or "''"


def _literal(text: str) -> str:
    """Quote text, writing control characters with `printf` so that pasting them is harmless."""
    if text.isprintable():
        return shlex.quote(text)
    spelled = []
    for is_active, characters in groupby(text, lambda each: each != "\n" and sanitize(each) != each):
        run = "".join(characters)
        if is_active:
            octal = "".join(f"\\{byte:03o}" for byte in to_bytes(run))
            spelled.append(f"\"$(printf '{octal}')\"")
        else:
            spelled.append(shlex.quote(run))
    return "".join(spelled)
