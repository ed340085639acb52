"""Asks where a file should go, and never overwrites one unasked."""

import asyncio
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from coco_tui.store.output_files import refuse_own_file
from coco_tui.tui.host import Host
from coco_tui.tui.long_work import LongWork
from coco_tui.util import files


def offer_file(host: Host, name: str, content: Callable[[], Iterable[bytes]], reason: str = "") -> None:
    """Ask for a path, then call `content` and write what it yields from a thread."""

    async def write(path: Path, work: LongWork) -> None:
        await asyncio.to_thread(files.write_atomically, path, work.counted(content()))
        host.say(f"Saved {path}", "ok")

    def save(path: Path) -> None:
        work = LongWork(host, "Saving the file")
        work.start(write(path, work))

    def choose(answer: str) -> None:
        path = Path(os.path.abspath(os.path.expanduser(answer.strip() or name)))
        if os.path.isdir(path):
            path /= name
        refuse_own_file(path, host.store.database.path)
        if os.path.lexists(path):
            host.confirm("Replace the file?", f"{path} exists.", "Replace it", lambda: save(path))
        else:
            save(path)

    host.ask("Save to a file", f"{reason} A relative path starts at {os.getcwd()}.".lstrip(), choose, name)
