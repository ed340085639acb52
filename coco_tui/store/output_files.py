"""Decides whether Coco may write over a file that is already there."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.util import files, paths
from coco_tui.util.jsonvalue import Json, JsonError, JsonPath, as_list, as_object, format_path, loads

if TYPE_CHECKING:
    from coco_tui.store.settings import SettingsStore

_DATABASE_SUFFIXES = ("", "-wal", "-shm", "-journal")
_BEGINNING_BYTES = 2**17
_LINE_START = b'{"ts":"'
_SNAPSHOT_MEMBERS = {
    *("snapshotVersion", "digest", "protocolVersion", "serverInfo", "capabilities", "instructions"),
    "errors",
    *PRIMITIVES,
}
_NOUNS = "|".join(each.noun for each in PRIMITIVES.values()).encode()
_SNAPSHOT_TEXT = rb".+  (?:\d{4}-\d\d-\d\d)?\n(?:\n[\d,]+ (?:%b)s?\n(?:  .*\n)+)*" % _NOUNS


class FileKind(NamedTuple):
    """A kind of file that Coco writes. `recognises` is given a whole file that begins with `start`."""

    noun: str
    start: bytes
    recognises: Callable[[bytes], object]
    # For the kinds that people edit: the part of a document that a new one must still hold.
    kept: Callable[[Json], Json] | None = None


def _document(data: bytes) -> dict[str, Json]:
    """Parse a JSON object. A file with comments counts as empty, since Coco would not write them back."""
    try:
        return as_object(loads(data))
    except JsonError:
        return {}


def _is_snapshot(data: bytes) -> bool:
    document = _document(data)
    return "snapshotVersion" in document and document.keys() <= _SNAPSHOT_MEMBERS


def _without_answers(collection: Json) -> Json:
    """Return a collection without its recorded results, and with its calls keyed by name."""
    calls = {
        str(call.get("name", number)): {key: call[key] for key in call if key not in ("result", "error")}
        for number, call in enumerate(map(as_object, as_list(collection.get("calls"))))
    }
    return {**collection, "cocoCollection": None, "calls": calls}


SNAPSHOT = FileKind("a snapshot as Coco writes it", b"{", _is_snapshot)
SNAPSHOT_TEXT = FileKind("a snapshot in text form", b"", lambda data: re.fullmatch(_SNAPSHOT_TEXT, data))
# The second is that of the pictures that earlier releases wrote.
_SCREENSHOT_CLASSES = (b'class="coco-screenshot"', b'class="rich-terminal"')
SCREENSHOT = FileKind(
    "a screenshot by Coco", b"<svg", lambda data: any(each in data[:400] for each in _SCREENSHOT_CLASSES)
)
CONFIG = FileKind(
    "a list of servers as Coco writes it", b"{", lambda data: "mcpServers" in _document(data), lambda old: old
)
COLLECTION = FileKind(
    "a collection as Coco writes it", b"{", lambda data: "cocoCollection" in _document(data), _without_answers
)


class OutputFile(NamedTuple):
    """The file that `--out` names, guarded against overwriting. `database` is what `--db` names."""

    path: Path
    kind: FileKind
    database: Path | None = None
    force: bool = False
    # Remembers what was written, for the kinds that people edit.
    settings: "SettingsStore | None" = None

    def check(self) -> bytes:
        """Refuse a file of another kind. Return the content to be replaced, or nothing with `force`."""
        refuse_own_file(self.path, self.database)
        if self.force or not self.path.is_file():
            return b""
        with self.path.open("rb") as file:
            old = file.read(_BEGINNING_BYTES).removeprefix(BOM_UTF8).lstrip()
            # A file that plainly is something else may be of any size.
            if old.startswith(self.kind.start) and b"\0" not in old:
                old = (old + file.read()).replace(b"\r\n", b"\n")
        if old and not self.kind.recognises(old):
            raise self._refusal(f"exists, and is not {self.kind.noun}")
        return old

    def write(self, data: bytes) -> None:
        old, kept = self.check(), self.kind.kept
        lost = next(_lost_paths(kept(loads(old)), kept(loads(data)), ()), None) if old and kept else None
        if lost and not self._is_as_last_written(old):
            raise self._refusal(f"has content that would be lost, such as {format_path(lost)}")
        files.write_atomically(self.path, [data])
        if kept and self.settings:
            self.settings.put(self._setting, _digest(data))

    @property
    def _setting(self) -> str:
        return f"written:{_digest(os.fsencode(os.path.realpath(self.path)))}"

    def _is_as_last_written(self, old: bytes) -> bool:
        """Return whether the file is as Coco last wrote it, and so holds no edit that could be lost."""
        return self.settings is not None and self.settings.all().get(self._setting) == _digest(old)

    def _refusal(self, reason: str) -> CocoError:
        return CocoError(
            f"{self.path} {reason}", "Nothing was written. Name another file, or add --force to replace it."
        )


def _digest(data: bytes) -> str:
    from hashlib import sha256

    return sha256(data).hexdigest()


def _lost_paths(old: Json, new: Json, path: JsonPath) -> Iterator[JsonPath]:
    """Yield the paths at which `new` lacks or changes a value of `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, member in old.items():
            yield from _lost_paths(member, new[name], (*path, name)) if name in new else [(*path, name)]
    elif old != new:
        yield path


def refuse_own_file(path: Path, database: Path | None) -> None:
    """Raise if the path is Coco's database or secrets file, whether or not it exists yet."""
    owned = {str(paths.secrets_file()): "Coco's secrets file"}
    for each in filter(None, (paths.default_database(), database)):
        for suffix in _DATABASE_SUFFIXES:
            owned[os.path.realpath(each) + suffix] = f"{'part of ' if suffix else ''}Coco's database"
    for own, noun in owned.items():
        is_linked = os.path.exists(own) and os.path.exists(path) and os.path.samefile(own, path)
        if is_linked or os.path.realpath(own) == os.path.realpath(path):
            raise CocoError(f"{path} is {noun}", "Nothing was written. Name another file.")


def require_log_file(path: Path, database: Path | None) -> None:
    """Raise unless the path is a log, or an empty or new file, so that a capture may be appended."""
    from coco_tui.wire import records

    refuse_own_file(path, database)
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return
    with path.open("rb") as file:
        beginning = file.read(_BEGINNING_BYTES).removeprefix(BOM_UTF8).strip()
    parsed = map(records.parse, beginning.split(b"\n"))
    first = next((each for each in parsed if each.kind is not records.RecordKind.BLANK), None)
    if first is None:
        is_log = not beginning
    elif first.kind is records.RecordKind.DAMAGED:
        # Its writer was killed, or the line is longer than what was read.
        is_log = first.line.startswith(_LINE_START) and not _document(first.line)
    else:
        is_log = bool(first.timestamp)
    if not is_log:
        raise CocoError(f"{path} exists, and is not a log", "Nothing was written. Name another file with -o.")
