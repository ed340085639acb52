"""Writes results to stdout and status to stderr, masking secrets and escaping control characters."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from coco_tui.errors import CocoError
from coco_tui.reports.render import to_json
from coco_tui.util.files import write_all
from coco_tui.util.jsonvalue import Json
from coco_tui.util.text import sanitize, sanitize_block, sanitize_document

if TYPE_CHECKING:
    from coco_tui.secrets.masking import Masker

_VERB_WIDTH = 12
_GREEN, _YELLOW, _RED, _CYAN = 32, 33, 31, 36


class OutputClosed(Exception):
    """The reader of stdout has closed it, as `head` does."""


class Console:
    """The output streams of a command."""

    def __init__(self) -> None:
        self.color = "auto"
        self.compact = False
        self.is_closed = False
        # Unset until a command meets a server, and with `--show-secrets`.
        self.masker: Masker | None = None

    def _masked(self, text: str) -> str:
        return self.masker.text(text) if self.masker else text

    def json_text(self, value: Json) -> str:
        return to_json(value, self.masker, compact=self.compact)

    def json(self, value: Json) -> None:
        self._write(self.json_text(value))

    def text(self, text: str) -> None:
        self._write(sanitize_document(self._masked(text)).removesuffix("\n") + "\n")

    def content(self, text: str, *, is_whole: bool) -> None:
        """Write a server's text, unchanged unless a terminal shows it. A partial text ends in a line feed."""
        if sys.stdout.isatty():
            self.text(text)
        else:
            ending = "" if is_whole or text.endswith("\n") else "\n"
            self.write_bytes((text + ending).encode(errors="backslashreplace"))

    def status(self, verb: str, text: str) -> None:
        self._say(verb.rjust(_VERB_WIDTH), _GREEN, sanitize(self._masked(text)))

    def detail(self, verb: str, text: str) -> None:
        self._say(verb.rjust(_VERB_WIDTH), _CYAN, sanitize(self._masked(text)))

    def warning(self, text: str) -> None:
        self._say("warning:", _YELLOW, _indented(self._masked(text)))

    def error(self, error: CocoError | str) -> None:
        self._say("error:", _RED, _indented(self._masked(str(error))))

    def _write(self, text: str) -> None:
        # Always UTF-8, as JSON must be, whatever the locale.
        self.write_bytes(text.encode())

    def write_bytes(self, data: bytes) -> None:
        """Write to stdout. The first write to a closed one passes, so a finished command keeps its code."""
        if self.is_closed:
            raise OutputClosed
        try:
            write_all(sys.stdout.fileno(), data)
        except BrokenPipeError:
            self.is_closed = True

    def _say(self, label: str, color: int, text: str) -> None:
        is_colored = self.color == "always" or (
            self.color == "auto"
            and sys.stderr.isatty()
            and not os.environ.get("NO_COLOR")
            and os.environ.get("TERM") != "dumb"
        )
        line = f"\x1b[1;{color}m{label}\x1b[0m {text}\n" if is_colored else f"{label} {text}\n"
        # With nobody to read the status, the work still goes on.
        with suppress(OSError):
            write_all(sys.stderr.fileno(), line.encode(sys.stderr.encoding, "backslashreplace"))


def _indented(text: str) -> str:
    return sanitize_block(text).replace("\n", "\n  ")
