"""Writes the status board as a folder of static files."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import jinja2

from coco_tui.board.changelog import stored_changes
from coco_tui.board.privacy import PrivacyFilter
from coco_tui.board.records import DatedChange, Health
from coco_tui.board.report import change_json, overall, row_json
from coco_tui.board.rows import BoardRow
from coco_tui.errors import CocoError
from coco_tui.protocol.primitives import PRIMITIVES
from coco_tui.store.output_files import refuse_own_file
from coco_tui.store.store import Store
from coco_tui.util.files import write_atomically
from coco_tui.util.jsonvalue import JsonObject, dumps
from coco_tui.util.text import clip, format_duration, format_utc, plural

_INDEX, _SUMMARY, _SERVERS = "index.html", "board.json", "servers"
_MARK_WITHIN_BYTES = 400
_SLUG_LENGTH = 60
_NAME_LENGTH = 120
# Windows has no file of these names, whatever the extension.
_WINDOWS_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
# Where a path may wrap on a narrow screen.
_PATH_STEP = re.compile(r"(?<=[./_])|(?=\[)")
_BADGE_WARNS_SECONDS = 7 * 24 * 3600


def check_folder(folder: Path, force: bool = False) -> None:
    """Refuse a folder that `write_site` would refuse, before any server is checked."""
    _refuse_other_files(folder, [_INDEX, _SUMMARY], None, force)


def write_site(store: Store, rows: Sequence[BoardRow], folder: Path, force: bool = False) -> None:
    """Make the folder show exactly these servers. Only `force` replaces a file that is not the board's."""
    files = dict(_files(store, rows))
    _refuse_other_files(folder, list(files), store.database.path, force)
    (folder / _SERVERS).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        path, is_new = folder / name, not (folder / name).exists()
        write_atomically(path, [text.encode()])
        if is_new:
            # A web server must be able to read it, if it can read the folder.
            path.chmod(path.parent.stat().st_mode & 0o666)
    for name in [f"{_SERVERS}/{path.name}" for path in (folder / _SERVERS).iterdir()]:
        if name not in files and _was_written_by_board(folder, name):
            (folder / name).unlink()


def slug(name: str, server_id: int) -> str:
    """Return a file name for a server. A name that is not plain gets `_` and the id, so that none collide."""
    plain = "-".join(re.findall("[a-z0-9]+", name.lower()))[:_SLUG_LENGTH]
    return (
        plain
        if plain and plain == name and not _WINDOWS_DEVICES.fullmatch(name)
        else f"{plain or 'server'}_{server_id}"
    )


def _files(store: Store, rows: Sequence[BoardRow]) -> Iterator[tuple[str, str]]:
    """Yield each file's name and text. The index comes last, so that it never links to a missing page."""
    now, servers = time.time(), []
    for row in rows:
        privacy = PrivacyFilter(store, row.server)
        reported = privacy.text(row.declared.name if row.declared else "").strip()
        name = clip(privacy.name or reported or f"server {row.server.id}", _NAME_LENGTH)
        base = f"{_SERVERS}/{slug(privacy.name, row.server.id)}"
        links = {"page": f"{base}.html", "badge": f"{base}.svg", "json": f"{base}.json"}
        servers.append(server := row_json(row, name, privacy.text) | links)
        dated = stored_changes(store, row.server.id)
        changes = [change_json(each, privacy.text) for each in dated]
        yield _json_file(links["json"], now, {**server, "changes": changes})
        badge = _badge(row, dated, now)
        yield _template_file(links["badge"], "badge.svg", name=name, **badge)
        yield _template_file(
            links["page"], "server.html", server=server, changes=changes, badge=badge, now=format_utc(now)
        )
    yield _json_file(_SUMMARY, now, {"servers": servers})
    yield _template_file(_INDEX, "index.html", servers=servers, overall=overall(rows), now=format_utc(now))


def _badge(row: BoardRow, changes: list[DatedChange], now: float) -> dict[str, str]:
    is_broken = any(each.severity == "breaking" and now - each.at < _BADGE_WARNS_SECONDS for each in changes)
    if row.health is Health.UP and is_broken:
        return {"words": "up, breaking change", "tone": "degraded"}
    return {"words": row.health.value, "tone": row.health.value}


def _json_file(name: str, now: float, content: JsonObject) -> tuple[str, str]:
    return name, dumps(
        {"generator": _generator_mark(name), "generatedAt": format_utc(now), **content}, indent=2
    ) + "\n"


def _template_file(name: str, template: str, /, **values: object) -> tuple[str, str]:
    return name, _templates().get_template(template).render(stamp=_generator_mark(name), **values)


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("coco_tui.board"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"duration": lambda ms: format_duration(ms / 1000), "plural": plural}
    environment.filters["path_steps"] = _PATH_STEP.split
    environment.globals["primitives"] = PRIMITIVES
    return environment


def _generator_mark(name: str) -> str:
    """Return the text that marks a file as the board's. It names the file, so that a copy is the user's."""
    return f"coco-mcp board ({name})"


def _was_written_by_board(folder: Path, name: str) -> bool:
    path = folder / name
    if path.is_symlink() or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _generator_mark(name).encode(errors="replace") in file.read(_MARK_WITHIN_BYTES)
    except OSError:
        return False


def _refuse_other_files(folder: Path, names: list[str], database: Path | None, force: bool) -> None:
    hint = "Move it away, or give --out another folder. Nothing was written."
    for path in (folder, folder / _SERVERS):
        if (path.exists() or path.is_symlink()) and not path.is_dir():
            raise CocoError(f"{path} is not a folder", hint)
    for name in names:
        path = folder / name
        refuse_own_file(path, database)
        if not force and (path.exists() or path.is_symlink()) and not _was_written_by_board(folder, name):
            raise CocoError(
                f"{path} was not written by the board",
                "Nothing was written. Give --out another folder, or add --force to replace it.",
            )
