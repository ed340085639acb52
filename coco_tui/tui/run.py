"""Runs the TUI on an event loop, and stops every server when it ends."""

import asyncio
import os
import signal
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from coco_tui.client.manager import ManagedServer, ServerManager
from coco_tui.errors import CocoError
from coco_tui.tui.system.terminal_input import adjust_input_driver
from coco_tui.util import posix

if TYPE_CHECKING:
    from coco_tui.tui.app import CocoApp

_LONGEST_HEAD_START = 0.05
_STOP_NOTICE_SECONDS = 0.5


async def run(
    manager: ServerManager, server: ManagedServer | None, capture: Path | None, cleanup: ExitStack
) -> int:
    try:
        if server and server.spec.command:
            await _give_head_start(server)
        from coco_tui.tui.app import CocoApp

        adjust_input_driver()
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
            while not (server.is_launched or server.failure):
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
