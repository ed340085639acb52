"""Reading and writing the user's files, with errors that name the file."""

import io
import os
import select
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from coco_tui.errors import CocoError
from coco_tui.util import limits
from coco_tui.util.jsonvalue import Json, parse_json

# Each is told which share of a large file has been read. A front end adds one to show progress.
read_watchers: list[Callable[[Path, float], None]] = []


def read_text(path: Path, *, is_exact: bool = False) -> str:
    """Read UTF-8 text. With `is_exact`, it keeps its byte-order mark and its line endings."""
    data = read_bytes(path, limits.TEXT_FILE_BYTES)
    try:
        return data.decode() if is_exact else io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise CocoError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a file, and refuse one of more than `limit` bytes."""
    try:
        with path.open("rb") as file:
            return _read_limited(file.read, str(path), limit, os.fstat(file.fileno()).st_size)
    except OSError as error:
        raise CocoError(f"cannot read {path}: {error.strerror}", "Check the path.") from None


def _read_limited(read: Callable[[int], bytes], name: str, limit: int, size: int = 0) -> bytes:
    data = io.BytesIO()
    # A pipe has no size. One read of `limit` bytes would reserve that much memory for any file.
    while size <= limit and data.write(read(2**20)):
        size = data.tell()
    if size > limit:
        raise CocoError(f"{name} is larger than {limit // 2**20:,} MiB", "Give a smaller file.")
    return data.getvalue()


def paths_from(start: str) -> list[str]:
    """Return the paths that begin with this text. Each folder ends in a slash."""
    import glob

    return [
        f"{path}/" if os.path.isdir(path) else path for path in sorted(glob.glob(glob.escape(start) + "*"))
    ]


def read_standard_input() -> str:
    try:
        return _read_limited(sys.stdin.buffer.read, "stdin", limits.TEXT_FILE_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise CocoError("stdin is not UTF-8 text", "Convert it to UTF-8.") from None


def read_json(path: Path) -> Json:
    """Read a JSON file. Comments and trailing commas are allowed, since people edit these files."""
    return parse_json(path, read_text(path))


def write_all(descriptor: int, data: bytes) -> None:
    """Write all the data, even to a non-blocking descriptor such as one inherited from Node."""
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(descriptor, rest) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def _temp_prefix(target: Path) -> str:
    return f".coco-{target.name[:40]}-"


def remove_temp_files(path: Path) -> None:
    """Delete the temporary files of a killed `write_atomically`. No write may be in progress."""
    target = path.resolve()
    for entry in target.parent.iterdir():
        if entry.name.startswith(_temp_prefix(target)):
            entry.unlink(missing_ok=True)


def write_atomically(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace the file whole or not at all. A new file is readable by its owner alone."""
    import tempfile

    try:
        if path.exists() and not path.is_file():
            # A device or pipe, such as /dev/stdout, must not be replaced.
            with path.open("wb") as stream:
                stream.writelines(chunks)
            return
        target = path.resolve()
        descriptor, temp_path = tempfile.mkstemp(dir=target.parent, prefix=_temp_prefix(target))
        try:
            with open(descriptor, "wb") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(descriptor)
            if target.exists():
                os.chmod(temp_path, target.stat().st_mode)
            os.replace(temp_path, target)
        except BaseException:
            os.unlink(temp_path)
            raise
    except OSError as error:
        raise CocoError(
            f"cannot write {path}: {error.strerror}", "Check the folder, its permissions and the free space."
        ) from None
