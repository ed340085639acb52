"""Starts the TUI, and stops every server when it ends."""

import asyncio
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.api import connections
from coco_tui.api.context import OperationContext
from coco_tui.client import sources
from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.config.launch_options import LaunchOptions
from coco_tui.config.secret_detection import mask_url
from coco_tui.errors import CocoError
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store
from coco_tui.tui.demo import DEMO
from coco_tui.tui.system.terminal_input import take_text_as_text
from coco_tui.util import posix
from coco_tui.util.text import sanitize_block

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

_LONGEST_HEAD_START = 0.05
_STOP_NOTICE_SECONDS = 0.5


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
            return asyncio.run(_run(open_store(launch, cleanup), launch, cleanup))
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
            "Write stdio:COMMAND, stdio -- COMMAND ARGS, an http(s):// URL, server:NAME or a capture's path."
        )
        raise CocoError(f"{mask_url(launch.source)!r} is neither a server nor a file", hint)
    next(iter(LogFile(path)), None)
    return path


def prepare(store: Store, launch: LaunchOptions) -> tuple[ServerManager, ManagedServer | None]:
    """Return the manager, and the server that the launch names, which has begun to connect."""
    context, source = OperationContext(store), launch.source
    context.words, context.settings = launch.words, launch.settings or {}
    if launch.demo:
        source = sources.SAVED_SERVER + store.servers.save(sources.override(DEMO, context.settings)).name
    manager = connections.open_manager(context)
    if not (sources.is_live(source) or launch.words):
        return manager, None
    return manager, connections.start_managed(context, manager, source)


async def _run(store: Store, launch: LaunchOptions, cleanup: ExitStack) -> int:
    capture = capture_in(launch)
    manager, server = prepare(store, launch)
    try:
        if server and server.spec.command:
            await _give_head_start(server)
        from coco_tui.tui.app import CocoApp

        take_text_as_text()
        app = CocoApp(manager, server, capture, is_on_terminal=True)
        for number in posix.QUIT_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, _on_signal, number, app, cleanup)
        await app.run_async()
        return app.return_code or 0
    finally:
        notice = asyncio.get_running_loop().call_later(_STOP_NOTICE_SECONDS, print, "Stopping the servers…")
        await manager.close()
        notice.cancel()


async def _give_head_start(server: ManagedServer) -> None:
    """Let the process start and get the handshake, so that it boots while Textual is imported."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_LONGEST_HEAD_START):
            while server.log.lines < 2 and not server.failure:
                await asyncio.sleep(0)


def _on_signal(number: int, app: "CocoApp", cleanup: ExitStack) -> None:
    async def leave_at_once() -> None:
        try:
            with suppress(CocoError):
                app.drafts.save()
            await app.manager.close()
            cleanup.close()
        finally:
            os._exit(128 + number)

    if number == signal.SIGHUP:
        # The terminal is gone, and Textual's own shutdown would wait to write to it.
        app.spawn(leave_at_once())
    elif not (number == signal.SIGINT and app.is_suspended):
        app.exit(return_code=128 + number)
