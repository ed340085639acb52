"""Hands the terminal to the user's pager or editor, while the servers stay connected."""

import asyncio
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from coco_tui import files
from coco_tui.errors import CocoError
from coco_tui.text import inert_block

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp


async def run_outside(app: "CocoApp", command: str) -> int:
    """Run a shell command of the user's on the plain terminal."""
    app.is_suspended = True
    try:
        with app.batch_update(), app.suspend():
            process = await asyncio.create_subprocess_shell(command)
            return await process.wait()
    except SuspendNotSupported:
        raise CocoError("This terminal cannot leave the full screen") from None
    finally:
        app.is_suspended = False
        app.main.refresh(layout=True)


async def page(app: "CocoApp", text: str) -> None:
    harmless = "\t".join(map(inert_block, text.replace("\r\n", "\n").split("\t")))
    await _open(
        app, "PAGER", os.environ.get("PAGER") or _first_installed("less", "more"), harmless, "value.txt"
    )


async def edit(app: "CocoApp", text: str, name: str, then: Callable[[str], None]) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or _first_installed("nano", "vi")
    then(await _open(app, "VISUAL" if os.environ.get("VISUAL") else "EDITOR", editor, text, name))


async def show_plainly(app: "CocoApp", line: str) -> None:
    await run_outside(
        app, f"printf '\\n%s\\n\\nPress Enter to return to Coco. ' {shlex.quote(line)}; read -r _"
    )


def _first_installed(*programs: str) -> str:
    return next(filter(shutil.which, programs), programs[0])


async def _open(app: "CocoApp", variable: str, program: str, text: str, name: str) -> str:
    try:
        with tempfile.TemporaryDirectory(prefix="coco-") as folder:
            path = Path(folder, name)
            path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
            if code := await run_outside(app, f"{program} {shlex.quote(str(path))}"):
                raise CocoError(
                    f"{program} exited with code {code}", f"Set ${variable} to the program to use."
                )
            return files.read_text(path).removesuffix("\n")
    except OSError as error:
        raise CocoError(f"cannot write a temporary file: {error.strerror}") from None
