"""Starts a session's two background processes.

The first keeps the connection. The second forks the workers for handed-over commands, and ends the server
if the first is killed.
"""

import os
import signal
import socket
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from coco_tui.api import connections
from coco_tui.api.context import describe_server
from coco_tui.cli import live, workers
from coco_tui.cli.invocation import FAILURE, FINE, Invocation
from coco_tui.cli.main import run_command
from coco_tui.client.connection import Connection, ConnectionEvent
from coco_tui.client.kept import registry
from coco_tui.client.kept.keeper import Keeper
from coco_tui.client.kept.registry import SessionFolder
from coco_tui.client.transports.stdio import StdioTransport
from coco_tui.config.secret_detection import masked
from coco_tui.errors import CocoError
from coco_tui.util import posix, session_folders


def start(invocation: Invocation, folder: SessionFolder, source: str, idle_seconds: float) -> int:
    """Return the exit code once the session is connected, or has failed and said why."""
    with folder.created() as lock:
        listeners = [
            folder.listen(each) for each in (session_folders.ATTACH_SOCKET, session_folders.COMMAND_SOCKET)
        ]
        outcome, report = os.pipe()
        if process := os.fork():
            folder.update(pid=process, status=registry.STARTING, started=time.time(), idle=idle_seconds)
    if not process:
        _in_background(lambda: _keep(invocation, folder, source, idle_seconds, lock, report, *listeners))
    for descriptor in (lock, report, *(each.detach() for each in listeners)):
        os.close(descriptor)
    signals: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        signals.append(number)
        os.kill(process, signal.SIGTERM)

    for number in posix.QUIT_SIGNALS:
        signal.signal(number, interrupt)
    if os.read(outcome, 1) and not signals:
        return FINE
    ending = os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    if folder.state().get("pid") == process:
        folder.stop()
    if ending < 0 and not signals:
        raise CocoError(f"the session's process {posix.describe_exit(ending)}", "Start it again.")
    return 128 + signals[0] if signals else FAILURE


def _in_background(work: Callable[[], None]) -> NoReturn:
    """Run the work of a forked process, which must never return into its parent's code."""
    try:
        work()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _keep(
    invocation: Invocation,
    folder: SessionFolder,
    source: str,
    idle_seconds: float,
    lock: int,
    report: int,
    listener: socket.socket,
    commands: socket.socket,
) -> None:
    # In a session of its own, it gets no hang-up when the terminal or the SSH connection closes.
    os.setsid()
    posix.close_inherited()
    posix.set_title(f"coco-mcp session:{folder.name}")
    # Waits for the parent to have recorded the start.
    folder.is_running()
    lifeline, alive = os.pipe()
    if not (helper := os.fork()):
        for descriptor in (lock, report, alive, listener.detach()):
            os.close(descriptor)
        _in_background(lambda: _serve_commands(invocation, commands, lifeline))
    commands.close()
    os.close(lifeline)
    try:
        live.run(_connect_and_serve(invocation, folder, source, idle_seconds, listener, report, alive))
    except CocoError as error:
        invocation.console.error(error)
    finally:
        invocation.close()
        os.close(alive)
        os.waitpid(helper, 0)


def _serve_commands(invocation: Invocation, commands: socket.socket, lifeline: int) -> None:
    _leave_streams()
    with suppress(Exception):
        workers.serve(commands, lifeline, lambda words: run_command(words, (), invocation.take_screenshot))
    commands.close()
    # The keeper names its server's processes here, and takes that back once it has ended them.
    with open(lifeline, "rb") as stream:
        last = stream.read().splitlines()[-1:]
    if last and last[0]:
        leader, mark = map(int, last[0].split())
        registry.end_leftovers(posix.ProcessTree(leader, mark))


def _leave_streams() -> None:
    with open(os.devnull, "r+b") as nowhere:
        for descriptor in range(3):
            os.dup2(nowhere.fileno(), descriptor)


async def _connect_and_serve(
    invocation: Invocation,
    folder: SessionFolder,
    source: str,
    idle_seconds: float,
    listener: socket.socket,
    report: int,
    alive: int,
) -> None:
    keeper = Keeper(folder, idle_seconds)

    def on_change(connection: Connection, event: ConnectionEvent, text: str) -> None:
        invocation.on_change(connection, event, text)
        keeper.on_change(connection, event, text)

    def note_processes() -> None:
        """Name each server as soon as it is launched, since this process may be killed in the handshake."""
        channel = connection.session and connection.session.current_channel
        if channel and isinstance(channel.transport, StdioTransport):
            os.write(alive, b"%d %d\n" % channel.transport.tree_identity)
            folder.update(tree=channel.transport.tree_identity)

    connection = connections.prepare(
        invocation,
        source,
        responder=keeper.questions,
        on_change=on_change,
        on_notification=keeper.on_notification,
    )
    keeper.keep(connection)
    folder.update(source=source if source.startswith("server:") else masked(connection.spec).address)
    try:
        async with connections.opened(invocation, connection, meanwhile=note_processes):
            server = connection.masker.text(describe_server(connection.live.handshake_result.server_info))
            folder.update(status=registry.RUNNING, server=server)
            invocation.status("Started", f"{session_folders.PREFIX}{folder.name}")
            connection.stop_prompting()
            _leave_streams()
            with suppress(BrokenPipeError):
                os.write(report, b"+")
            await keeper.serve(listener)
    finally:
        os.write(alive, b"\n")
