"""Hands a command's words and streams to its session, where a process with everything imported runs it.

Importing is nearly all of a short command's time, so this uses only what the interpreter has built in.
A command that is not handed over runs in its own process, and attaches to the session from there.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

from coco_tui import __version__
from coco_tui.util import session_folders

# The short commands, which scripts repeat.
COMMANDS = ("call", "read", "prompt", "send", "tools")
ACCEPTED = b"+"
# These name something different in every process.
_OWN_PATHS = ("/dev/", "/proc/")


def installation() -> bytes:
    """Identify this copy of Coco, so that no command runs with the code from before an upgrade."""
    found = os.stat(__file__)
    return os.fsencode(f"{__version__} {sys.hexversion} {found.st_ino} {found.st_mtime_ns} {__file__}\n")


def run_in_session(arguments: list[str]) -> int | None:
    """Return the command's exit code, or None if it was not handed over and has not run."""
    names = [
        word.removeprefix(session_folders.PREFIX)
        for word in arguments
        if word.startswith(session_folders.PREFIX)
    ]
    if not names or not session_folders.is_name(names[0]) or not _can_hand_over(arguments):
        return None
    folder = os.path.join(session_folders.root(), names[0])
    peer = _socket.socket(_socket.AF_UNIX)
    try:
        if not session_folders.is_private(folder):
            return None
        session_folders.at_socket(folder, session_folders.COMMAND_SOCKET, peer.connect)
        return _run(peer, arguments)
    except OSError:
        return None
    finally:
        peer.close()


def _can_hand_over(arguments: list[str]) -> bool:
    return (
        "--cli" in arguments
        and "--" not in arguments
        and next((word for word in arguments if not word.startswith("-")), "") in COMMANDS
        and not any(path in word for word in arguments for path in _OWN_PATHS)
        # Only a process in the terminal's own job may read from it.
        and not (any(word == "-" or word.endswith("=-") for word in arguments) and os.isatty(0))
    )


def _run(peer: _socket.socket, arguments: list[str]) -> int | None:
    umask = os.umask(0)
    os.umask(umask)
    words = [os.fsencode(word) for word in arguments]
    request = installation() + marshal.dumps((words, dict(os.environb), umask, sys.stderr.encoding))
    here = os.open(".", os.O_RDONLY)
    try:
        descriptors = b"".join(each.to_bytes(4, sys.byteorder) for each in (0, 1, 2, here))
        peer.sendmsg([len(request).to_bytes(4)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    finally:
        os.close(here)
    peer.sendall(request)
    signals: list[int] = []

    def forward(number: int, _frame: object) -> None:
        signals.append(number)
        peer.send(bytes([number]))

    earlier = {
        number: _signal.signal(number, forward)
        for number in (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)
    }
    answer = b""
    try:
        while len(answer) < 2 and (part := peer.recv(2)):
            answer += part
    except OSError:
        pass
    for number, handler in earlier.items():
        _signal.signal(number, handler)
    if len(answer) == 2:
        return answer[1]
    if signals:
        return 128 + signals[0]
    if not answer:
        return None
    sys.stderr.write(
        "error: the session's process for this command was killed\n  The request may have been sent.\n"
    )
    return 2
