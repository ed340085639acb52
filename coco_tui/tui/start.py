"""Starts the TUI. It imports little, so that a stdio server starts before the rest of Coco is loaded."""

import os
import signal
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.api.context import OperationContext
from coco_tui.api.early_start import server_started_early
from coco_tui.client import sources
from coco_tui.config.launch_options import LaunchOptions
from coco_tui.config.secret_detection import mask_url
from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store
from coco_tui.tui.demo import DEMO
from coco_tui.util.text import sanitize_block

if TYPE_CHECKING:
    from coco_tui.client.manager import ManagedServer, ServerManager


def start(launch: LaunchOptions) -> int:
    try:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise CocoError(
                "the full-screen inspector needs a terminal", "For scripts, see `coco-mcp --cli`."
            )
        # Textual believes these over the terminal itself, and an exported one is stale after a resize.
        for name in ("COLUMNS", "LINES"):
            os.environ.pop(name, None)
        # By its own definition an empty one is not set, but Textual takes it as set.
        if not os.environ.get("NO_COLOR"):
            os.environ.pop("NO_COLOR", None)
        with ExitStack() as cleanup:
            context, source = _source_in(open_store(launch, cleanup), launch)
            capture = capture_in(launch)
            cleanup.enter_context(server_started_early(context, source, always_save=True))
            return context.run(_run(context, source, capture, cleanup))
    except CocoError as error:
        print(f"error: {sanitize_block(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def open_store(launch: LaunchOptions, cleanup: ExitStack) -> Store:
    if launch.demo or launch.is_throwaway:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="coco-demo-")))
        store = Store(folder / "coco.db", SecretStore(folder / "secrets.json", use_keyring=False))
    else:
        store = Store(launch.database)
    cleanup.callback(store.close)
    return store


def capture_in(launch: LaunchOptions) -> Path | None:
    """Return the capture file that the launch names, after checking that it is one."""
    if not launch.source or launch.words or sources.is_live(launch.source):
        return None
    from coco_tui.wire.logfile import LogFile

    path = Path(launch.source)
    if not path.is_file():
        hint = (
            "Write stdio:COMMAND, stdio -- COMMAND ARGS, an http(s):// URL, server:NAME, session:NAME "
            "or a capture's path."
        )
        raise CocoError(f"{mask_url(launch.source)!r} is neither a server nor a file", hint)
    next(iter(LogFile(path)), None)
    return path


def prepare(store: Store, launch: LaunchOptions) -> "tuple[ServerManager, ManagedServer | None]":
    """Return the manager, and the server that the launch names, which has begun to connect."""
    return _connect(*_source_in(store, launch))


def _source_in(store: Store, launch: LaunchOptions) -> tuple[OperationContext, str]:
    """Return the launch's live source, or "", and the context in which to connect it."""
    context, source = OperationContext(store), launch.source
    context.words, context.settings = launch.words, launch.settings or {}
    if launch.demo:
        source = sources.SAVED_SERVER + store.servers.save(sources.override(DEMO, context.settings)).name
    return context, source if sources.is_live(source) or launch.words else ""


def _connect(context: OperationContext, source: str) -> "tuple[ServerManager, ManagedServer | None]":
    from coco_tui.api import connections

    manager = connections.open_manager(context)
    return manager, connections.start_managed(context, manager, source) if source or context.words else None


async def _run(context: OperationContext, source: str, capture: Path | None, cleanup: ExitStack) -> int:
    from coco_tui.tui.run import run

    return await run(*_connect(context, source), capture, cleanup)
