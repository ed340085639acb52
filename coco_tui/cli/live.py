"""Runs a command's asynchronous work, and stops its servers when a signal arrives."""

import asyncio
import os
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from coco_tui.util import posix

T = TypeVar("T")


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. A signal cancels the work, lets it clean up, and exits as shells expect."""
    signals: list[int] = []

    async def interruptible() -> T:
        task = asyncio.ensure_future(work)

        def interrupt(number: int) -> None:
            if number == signal.SIGINT and os.isatty(2):
                # The terminal has echoed ^C, and what follows starts on a line of its own.
                os.write(2, b"\n")
            signals.append(number)
            task.cancel()

        for number in posix.QUIT_SIGNALS:
            asyncio.get_running_loop().add_signal_handler(number, interrupt, number)
        return await task

    try:
        return asyncio.run(interruptible())
    except asyncio.CancelledError:
        sys.exit(128 + signals[0])
