"""Runs the commands that are handed over to a session, each in a forked process of its own.

A worker takes on the caller's streams, folder and environment, and then runs the ordinary command line.
"""

import gc
import importlib
import marshal
import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from coco_tui.cli import handover
from coco_tui.cli.invocation import FAILURE
from coco_tui.util import posix

RunCommand = Callable[[list[str]], int]

_MODULES = (
    "coco_tui.cli.requests",
    "coco_tui.cli.sending",
    "coco_tui.schema.arguments",
    "coco_tui.cli.tools",
    "coco_tui.cli.live",
    "coco_tui.client.kept.attach",
    "coco_tui.client.history_recorder",
    "coco_tui.client.scripted_answers",
    "coco_tui.schema.typed_arguments",
    "coco_tui.schema.fast_validation",
    "difflib",
    "platformdirs",
)


def serve(listener: socket.socket, lifeline: int, run_command: RunCommand) -> None:
    """Keep a worker waiting for the next command, until the other end of `lifeline` is closed."""
    installation = handover.installation()
    for module in _MODULES:
        importlib.import_module(module)
    _warm_up(run_command)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        taken, take = os.pipe()
        if not os.fork():
            os.close(taken)
            _work(listener, lifeline, take, installation, run_command)
        os.close(take)
        os.read(taken, 1)
        # To leave this worker the CPU, the next is forked once its command has ended or another has come.
        if not _wait(lifeline, taken, listener.fileno()):
            return
        os.close(taken)


def _wait(lifeline: int, *descriptors: int) -> bool:
    """Wait until a descriptor can be read. Return False if the lifeline is closed first."""
    poll = select.poll()
    poll.register(lifeline, select.POLLHUP)
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return lifeline not in dict(poll.poll())


def _warm_up(run_command: RunCommand) -> None:
    """Go through a command's steps as far as no server is needed.

    Before a fork this fills the caches. After one it copies the memory that the real command would wait for.
    """
    from coco_tui.config.secret_detection import environment_masker
    from coco_tui.schema.typed_arguments import typed_values

    run_command(["call", "session:", "tool", "-a", "name=1"])
    environment_masker(os.environ).text("name=value")
    typed_values({"type": "object", "properties": {"name": {"type": "number"}}}, {"name": "1"})


def _work(
    listener: socket.socket, lifeline: int, take: int, installation: bytes, run_command: RunCommand
) -> NoReturn:
    try:
        if not posix.is_readable(listener.fileno()):
            _warm_up(run_command)
        if _wait(lifeline, listener.fileno()):
            peer = listener.accept()[0]
            listener.close()
            os.close(lifeline)
            os.write(take, b"+")
            if (arguments := _take_over(peer, installation)) is not None:
                code = _run(peer, arguments, run_command)
                # Whoever reads the output sees its end no later than the command's.
                os.closerange(0, 3)
                peer.send(bytes([code]))
                os.close(take)
    finally:
        os._exit(0)


def _take_over(peer: socket.socket, installation: bytes) -> list[str] | None:
    """Take on the caller's surroundings and return its arguments, unless it is another copy of Coco."""
    size, descriptors, _, _ = socket.recv_fds(peer, 4, 4)
    with peer.makefile("rb") as stream:
        request = stream.read(int.from_bytes(size))
    if not request.startswith(installation):
        return None
    words, environment, umask, encoding = marshal.loads(request.removeprefix(installation))
    os.fchdir(descriptors[3])
    for number, descriptor in enumerate(descriptors):
        if number < 3:
            os.dup2(descriptor, number)
        os.close(descriptor)
    for name in os.environb.keys() - environment.keys():
        del os.environb[name]
    os.environb.update({name: value for name, value in environment.items() if os.environb.get(name) != value})
    time.tzset()
    os.umask(umask)
    sys.stdin = open(0, encoding=encoding, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", encoding=encoding, closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", encoding=encoding, errors="backslashreplace", closefd=False)  # noqa: SIM115
    words.remove(b"--cli")
    return [os.fsdecode(word) for word in words]


def _run(peer: socket.socket, arguments: list[str], run_command: RunCommand) -> int:
    for number in (*posix.QUIT_SIGNALS, signal.SIGCHLD):
        signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    peer.send(handover.ACCEPTED)
    try:
        threading.Thread(target=_relay_signals, args=(peer, threading.get_ident()), daemon=True).start()
        return run_command(arguments)
    except SystemExit as ending:
        return ending.code if isinstance(ending.code, int) else FAILURE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()


def _relay_signals(peer: socket.socket, main_thread: int) -> None:
    """Raise each signal that the caller gets. If the caller is killed, so is this worker."""
    with suppress(OSError):
        while number := peer.recv(1):
            signal.pthread_kill(main_thread, number[0])
    os._exit(0)
