"""Hands the terminal to the user's pager or editor, while the servers stay connected."""

import asyncio
import os
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from coco_tui.errors import CocoError
from coco_tui.util import files
from coco_tui.util.text import sanitize_block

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
    harmless = "\t".join(map(sanitize_block, text.replace("\r\n", "\n").split("\t")))
    pager = os.environ.get("PAGER") or _first_installed("less", "more")
    path = _temporary_file(harmless, "value.txt")
    try:
        if complaint := await _open(app, pager, path):
            raise CocoError(complaint, "Set $PAGER to the program to use.")
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


async def edit(app: "CocoApp", text: str, name: str) -> tuple[str, str]:
    """Give the text as the user's editor left it, and a complaint if the editor failed after changing it."""
    variable = "VISUAL" if os.environ.get("VISUAL") else "EDITOR"
    editor = os.environ.get(variable) or _first_installed("nano", "vi")
    path = _temporary_file(text, name)
    before, is_kept = files.read_text(path), False
    try:
        complaint = await _open(app, editor, path)
        try:
            after = files.read_text(path)
        except CocoError as error:
            is_kept = path.exists()
            raise CocoError(error.message, "The edit stays in that file." if is_kept else "") from None
    finally:
        if not is_kept:
            shutil.rmtree(path.parent, ignore_errors=True)
    if complaint and after == before:
        raise CocoError(complaint, f"Set ${variable} to the program to use.")
    return after.removesuffix("\n"), complaint


async def show_plainly(app: "CocoApp", line: str) -> None:
    await run_outside(
        app, f"printf '\\n%s\\n\\nPress Enter to return to Coco. ' {shlex.quote(line)}; read -r _"
    )


def _first_installed(*programs: str) -> str:
    return next(filter(shutil.which, programs), programs[0])


def _temporary_file(text: str, name: str) -> Path:
    """Write the text in a private folder, which the caller removes."""
    try:
        path = Path(tempfile.mkdtemp(prefix="coco-"), name)
        path.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CocoError(f"cannot write a temporary file: {error.strerror}") from None
    return path


async def _open(app: "CocoApp", program: str, path: Path) -> str:
    """Run the program on the file, and give a complaint if it fails."""
    code = await run_outside(app, f"{program} {shlex.quote(str(path))}")
    return f"{program} exited with code {code}" if code else ""
