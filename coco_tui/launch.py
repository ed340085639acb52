"""What the full-screen face is asked to open."""

from pathlib import Path
from typing import Any, NamedTuple


class Launch(NamedTuple):
    source: str = ""
    # The words after `--`.
    words: tuple[str, ...] = ()
    # Overrides for the source, by their names in ServerSpec.
    settings: dict[str, Any] | None = None
    database: Path | None = None
    demo: bool = False
