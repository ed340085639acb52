"""The data types for a stack frame, one printed exception, and the summary of a traceback."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from coco_tui.util.text import clip

# No file of the user's: a runtime's own, the protocol's frameworks, or a launcher.
_RUNTIME_FILE = re.compile(
    r"^(?:<|node:|ext:|internal/|\[|native$)|/bin/[^/.]+$"
    r"|/lib(?:64)?/(?:python|pypy)[\d.]+t?/(?!site-packages|dist-packages)"
    r"|/(?:site|dist)-packages/(?:mcp|fastmcp|anyio|starlette|uvicorn|click|exceptiongroup)/"
    r"|/node_modules/(?:@modelcontextprotocol/(?:sdk|server|core)|fastmcp|tsx|ts-node|esbuild)/"
)
_INSTALLED = re.compile(r"/(?:site-packages|dist-packages|node_modules)/")
_LONGEST_ERROR = 300
_LONGEST_SOURCE = 160


class Frame(NamedTuple):
    """A place in a file. `line` is 0 where only the file is known."""

    path: str
    line: int
    function: str = ""
    source: str = ""

    @property
    def ownership(self) -> int:
        """2 for the user's own file, 1 for an installed package's, and 0 for a runtime's or framework's."""
        return 0 if _RUNTIME_FILE.search(self.path) else 1 if _INSTALLED.search(self.path) else 2

    def __str__(self) -> str:
        path = self.path
        # The working directory may have been deleted.
        with suppress(OSError):
            path = path.removeprefix(os.getcwd() + os.sep)
        return "".join([path, f":{self.line}" if self.line else "", self.function and f" in {self.function}"])


@dataclass
class PrintedError:
    """One exception of a chain or a group, with its frames from the innermost outwards."""

    text: str = ""
    frames: list[Frame] = field(default_factory=list)

    @property
    def own_frame(self) -> Frame | None:
        frame = max(self.frames, key=lambda each: each.ownership, default=None)
        return frame if frame and frame.ownership else None


class Crash(NamedTuple):
    """What a traceback comes down to. `start` is the index of its first line in the text."""

    error: str
    frame: Frame | None
    # The error at the root of the chain, if that is another.
    cause: str
    start: int

    def lines(self) -> list[tuple[str, str]]:
        """Return each line of the summary with its kind: `error`, `place`, `source` or `cause`."""
        frame = self.frame
        lines = [
            (clip(self.error, _LONGEST_ERROR), "error"),
            (f"at {frame}" if frame else "", "place"),
            (f"  {clip(frame.source, _LONGEST_SOURCE)}" if frame and frame.source else "", "source"),
            (self.cause and f"caused by {clip(self.cause, _LONGEST_ERROR)}", "cause"),
        ]
        return [line for line in lines if line[0]]

    def __str__(self) -> str:
        return "\n".join(text for text, _ in self.lines())


def summarize(chain: list[PrintedError], start: int, fallback: Frame | None = None) -> Crash:
    """Pick the last error that passed through the user's code, since later ones are a framework's wrappers.

    `chain` begins with the root cause.
    """

    def relevance(index: int) -> tuple[int, bool, int]:
        error = chain[index]
        if (frame := error.own_frame) is None:
            return 0, False, index
        # The line that starts the server is in every traceback that ends it.
        return frame.ownership, frame.function != "<module>" or frame is error.frames[0], index

    chosen = chain[max(range(len(chain)), key=relevance)]
    cause = "" if chain[0].text in chosen.text else chain[0].text
    return Crash(chosen.text, chosen.own_frame or fallback, cause, start)
