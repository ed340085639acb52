"""Launches a stdio server's process. It needs no event loop, so a command can launch before it has one."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from coco_tui.util import posix

if TYPE_CHECKING:
    from coco_tui.config.server_spec import ServerSpec


class Launch(NamedTuple):
    """Everything that decides how a server's process starts."""

    command: tuple[str, ...]
    folder: str | None
    environment: dict[str, str]

    @classmethod
    def of(cls, spec: "ServerSpec") -> "Launch":
        default_folder = spec.default_cwd if os.path.isdir(spec.default_cwd) else None
        environment = {**(spec.inherited_env or os.environ), **spec.env}
        return cls(spec.command, os.path.expanduser(spec.cwd) or default_folder, environment)


class ServerProcess:
    """A server's process, with pipes to its three streams."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        # Its own session keeps the terminal's signals and prompts away, and makes the tree one group.
        self.popen = subprocess.Popen(
            launch.command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=launch.folder,
            env=launch.environment,
            start_new_session=True,
        )
        self.tree = posix.ProcessTree(self.popen.pid)


_launched_early: list[ServerProcess] = []


def take_process(launch: Launch) -> ServerProcess:
    """Return the process that was launched early in exactly this way, or else a new one."""
    if _launched_early and _launched_early[0].launch == launch:
        return _launched_early.pop()
    return ServerProcess(launch)


@contextmanager
def launched_early(launch: Launch) -> Iterator[None]:
    """Launch a server for a connection that the block will open, and end it if none takes it."""
    with ExitStack() as cleanup:
        # Until the event loop handles them, these signals would end Coco and leave the server.
        for number in set(posix.QUIT_SIGNALS) - {signal.SIGINT}:
            previous = signal.signal(number, lambda number, _: sys.exit(128 + number))
            cleanup.callback(signal.signal, number, previous)
        cleanup.callback(_end_untaken)
        # The connection will meet the same error, and explain it.
        with _quit_signals_deferred(), suppress(OSError, UnicodeEncodeError):
            _launched_early.append(ServerProcess(launch))
        yield


@contextmanager
def _quit_signals_deferred() -> Iterator[None]:
    """Act on a signal only after the block, in which a process runs that no cleanup knows of."""
    received: list[int] = []
    # Blocking the signals would not do, since the server would inherit that.
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in posix.QUIT_SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


def _end_untaken() -> None:
    while _launched_early:
        with _quit_signals_deferred(), (process := _launched_early.pop()).popen:
            process.tree.find_descendants()
            process.tree.kill()
