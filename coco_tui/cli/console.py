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
_BAR_WIDTH = 20
_ERASE_LINE = "\r\x1b[K"
_GREEN, _YELLOW, _RED, _CYAN = 32, 33, 31, 36


class OutputClosed(Exception):
    """The reader of stdout has closed it, as `head` does."""


class Console:
    """The output streams of a command."""

    def __init__(self) -> None:
        self.color = "auto"
        self.compact = False
        self.is_closed = False
        self._progress_line = ""
        self._has_piped_output = False
        self._is_mid_line = False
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
            self._is_mid_line = not f"\n{text}{ending}".endswith("\n")

    def status(self, verb: str, text: str) -> None:
        self._say(verb.rjust(_VERB_WIDTH), _GREEN, sanitize(self._masked(text)))

    def detail(self, verb: str, text: str) -> None:
        self._say(verb.rjust(_VERB_WIDTH), _CYAN, sanitize(self._masked(text)))

    def warning(self, text: str) -> None:
        self._say("warning:", _YELLOW, _indented(self._masked(text)))

    def error(self, error: CocoError | str) -> None:
        self._say("error:", _RED, _indented(self._masked(str(error))))

    def progress(self, verb: str, share: float, text: str) -> None:
        """On a terminal, show how far the work has come, in a line that any other output erases."""
        # A pager that has begun to show the output owns the screen.
        if self._has_piped_output or not _is_capable_terminal():
            return
        bar = ("#" * round(share * _BAR_WIDTH)).ljust(_BAR_WIDTH, "-")
        line = f"{verb:>{_VERB_WIDTH}} [{bar}] {share:4.0%}  {sanitize(self._masked(text))}"
        if line != self._progress_line:
            self._progress_line = line
            # Without wrapping, so that wide characters cannot leave a line that is not erased.
            _write_status(f"{_ERASE_LINE}\x1b[?7l{line}\x1b[?7h")

    def erase_progress(self) -> None:
        if self._progress_line:
            self._progress_line = ""
            _write_status(_ERASE_LINE)

    def width(self) -> int | None:
        """Return the columns of stdout, if it is a terminal."""
        return os.get_terminal_size(sys.stdout.fileno()).columns or None if sys.stdout.isatty() else None

    def _write(self, text: str) -> None:
        # Always UTF-8, as JSON must be, whatever the locale.
        self.write_bytes(text.encode())

    def write_bytes(self, data: bytes) -> None:
        """Write to stdout. The first write to a closed one passes, so a finished command keeps its code."""
        if self.is_closed:
            raise OutputClosed
        self.erase_progress()
        self._has_piped_output = self._has_piped_output or not sys.stdout.isatty()
        try:
            write_all(sys.stdout.fileno(), data)
        except BrokenPipeError:
            self.is_closed = True

    def _say(self, label: str, color: int, text: str) -> None:
        is_colored = self.color == "always" or (
            self.color == "auto" and _is_capable_terminal() and not os.environ.get("NO_COLOR")
        )
        line = f"\x1b[1;{color}m{label}\x1b[0m {text}\n" if is_colored else f"{label} {text}\n"
        self.erase_progress()
        # A CI log, or ssh without a terminal, shows both streams in one place.
        is_joined, self._is_mid_line = self._is_mid_line and not sys.stderr.isatty(), False
        _write_status("\n" * is_joined + line)


def _is_capable_terminal() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def _write_status(text: str) -> None:
    # With nobody to read the status, the work still goes on.
    with suppress(OSError):
        write_all(sys.stderr.fileno(), text.encode(sys.stderr.encoding, "backslashreplace"))


def _indented(text: str) -> str:
    return sanitize_block(text).replace("\n", "\n  ")
