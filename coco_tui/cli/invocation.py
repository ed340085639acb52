"""What one run of the command line knows: its options, its console and its database."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from coco_tui.cli.console import Console
from coco_tui.config.launch_options import TakeScreenshot

if TYPE_CHECKING:
    from coco_tui.secrets.masking import Masker
    from coco_tui.store.store import Store

FINE = 0
FINDING = 1
FAILURE = 2


class Invocation:
    take_screenshot: TakeScreenshot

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
        self.shows_secrets = False
        self._masker: Masker | None = None
        self._store: Store | None = None

    @property
    def store(self) -> "Store":
        if self._store is None:
            from coco_tui.store.store import Store

            self._store = Store(self.database)
        return self._store

    @property
    def masker(self) -> "Masker":
        """Knows this command's credentials. From its first use, the console masks them."""
        if self._masker is None:
            from coco_tui.config.secret_detection import environment_masker

            self._masker = environment_masker(os.environ)
            self.console.masker = None if self.shows_secrets else self._masker
        return self._masker

    def mask_strictly(self) -> None:
        """For output that is a report to keep: the secrets inside calls are masked too."""
        redactor = self.masker.strict
        self.console.masker = None if self.shows_secrets else redactor

    def close(self) -> None:
        if self._store:
            self._store.close()


pass_invocation = click.make_pass_decorator(Invocation)
