"""What one run of the command line knows: its options, its console and its database."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coco_tui.cli.console import Console
from coco_tui.launch import Photographer

if TYPE_CHECKING:
    from coco_tui.store.library import Library

FINE = 0
FINDING = 1
FAILURE = 2


class Invocation:
    photograph: Photographer

    def __init__(self, words: tuple[str, ...] = ()) -> None:
        self.console = Console()
        # The words after `--`.
        self.words = words
        # Overrides for a live source, by their names in ServerSpec.
        self.settings: dict[str, Any] = {}
        self.database: Path | None = None
        self.answers: Path | None = None
        self.events = False
        self.format = ""
        self._library: Library | None = None

    @property
    def library(self) -> "Library":
        if self._library is None:
            from coco_tui.store.library import Library

            self._library = Library(self.database)
        return self._library

    def close(self) -> None:
        if self._library:
            self._library.close()


pass_invocation = click.make_pass_decorator(Invocation)
