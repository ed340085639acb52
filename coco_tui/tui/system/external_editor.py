"""Hands the terminal to the user's pager or editor, while the servers stay connected."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

from coco_tui.config.server_spec import ServerSettings
from coco_tui.errors import CocoError
from coco_tui.tui.host import Host
from coco_tui.util import files
from coco_tui.util.text import sanitize_document
from coco_tui.util.tracebacks.model import Frame

# The editors that do not take a line as `+12 FILE`.
_TAKE_GOTO = {"code", "code-insiders", "codium", "cursor", "windsurf"}
_TAKE_SUFFIX = {"hx", "helix", "subl", "zed"}
_TAKE_LINE = {"idea", "pycharm", "webstorm", "kate", "mate"}


async def page(host: Host, text: str) -> None:
    pager = os.environ.get("PAGER") or _first_installed("less", "more")
    path = _temporary_file(sanitize_document(text), "value.txt")
    try:
        if failure := await _open(host, pager, path):
            raise CocoError(failure, "Set $PAGER to the program to use.")
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


async def edit(host: Host, text: str, name: str) -> tuple[str, str]:
    """Return the text as the user's editor left it, and an error if the editor failed after changing it."""
    variable, editor = _editor()
    path = _temporary_file(text, name)
    before, is_kept = files.read_text(path), False
    try:
        failure = await _open(host, editor, path)
        try:
            after = files.read_text(path)
        except CocoError as error:
            is_kept = path.exists()
            raise CocoError(error.message, "The edit stays in that file." if is_kept else "") from None
    finally:
        if not is_kept:
            shutil.rmtree(path.parent, ignore_errors=True)
    if failure and after == before:
        raise CocoError(failure, f"Set ${variable} to the program to use.")
    return after.removesuffix("\n"), failure


async def open_frame(host: Host, spec: ServerSettings, frame: Frame) -> None:
    """Open a traceback's line. A relative path starts at the folder that the server runs in."""
    folder = os.path.expanduser(spec.cwd or spec.default_cwd)
    await open_at(host, os.path.join(folder, frame.path), frame.line)


async def open_at(host: Host, path: str, line: int) -> None:
    """Open a file in the user's editor, at a line unless that is 0."""
    # An absolute path cannot be taken for an option.
    path = os.path.abspath(path)
    if not os.path.isfile(path):
        raise CocoError(f"there is no file {path} on this machine", "The server may run somewhere else.")
    variable, editor = _editor()
    names = {os.path.basename(word.strip("'\"")) for word in editor.split()}
    if not line:
        words = [path]
    elif names & _TAKE_GOTO:
        words = ["--goto", f"{path}:{line}"]
    elif names & _TAKE_SUFFIX:
        words = [f"{path}:{line}"]
    else:
        words = ["--line", str(line), path] if names & _TAKE_LINE else [f"+{line}", path]
    if code := await host.run_in_terminal(f"{editor} {shlex.join(words)}"):
        raise CocoError(f"{editor} exited with code {code}", f"Set ${variable} to the program to use.")


def _editor() -> tuple[str, str]:
    """Return the variable that names the editor, and the editor's command."""
    variable = "VISUAL" if os.environ.get("VISUAL") else "EDITOR"
    return variable, os.environ.get(variable) or _first_installed("nano", "vi")


async def show_plainly(host: Host, line: str) -> None:
    await host.run_in_terminal(
        f"printf '\\n%s\\n\\nPress Enter to return to Coco. ' {shlex.quote(line)}; read -r _"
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


async def _open(host: Host, program: str, path: Path) -> str:
    """Run the program on the file, and give a failure if it fails."""
    code = await host.run_in_terminal(f"{program} {shlex.quote(str(path))}")
    return f"{program} exited with code {code}" if code else ""
