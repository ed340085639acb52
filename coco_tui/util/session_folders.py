"""Finds a kept session's folder and sockets. Every call in a session imports this, so it stays light."""

import os
import sys

PREFIX = "session:"
# One socket attaches a client to the connection; the other takes a whole command.
ATTACH_SOCKET, COMMAND_SOCKET = "attach", "commands"
LONGEST_NAME = 64
# A socket's address holds 104 bytes on macOS and 108 on Linux.
_LONGEST_ADDRESS = 100

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def root() -> str:
    """Return the folder of all sessions. It is not XDG_RUNTIME_DIR, which vanishes at logout."""
    state = os.environ.get("XDG_STATE_HOME", "")
    if not os.path.isabs(state):
        state = os.path.expanduser("~/.local/state")
    # Machines that share a home folder do not share processes. A Mac's name changes with its network.
    machine = f"-{os.uname().nodename.replace('/', '_')}" if sys.platform == "linux" else ""
    return os.path.join(state, "coco-tui", f"sessions{machine}")


def is_name(name: str) -> bool:
    return (
        name.isascii()
        and name[:1].isalnum()
        and len(name) <= LONGEST_NAME
        and all(each.isalnum() or each in "._-" for each in name)
    )


def is_private(folder: str) -> bool:
    found = os.stat(folder)
    return found.st_uid == os.geteuid() and not found.st_mode & 0o077


def at_socket(folder: str, name: str, use: "Callable[[str], object]") -> None:
    """Call `use`, a socket's bind or connect, with an address that fits however long the path is."""
    path = os.path.join(folder, name)
    if len(os.fsencode(path)) <= _LONGEST_ADDRESS:
        use(path)
        return
    has_proc = os.path.isdir("/proc/self/fd")
    descriptor = os.open(folder if has_proc else ".", os.O_RDONLY)
    try:
        if has_proc:
            use(f"/proc/self/fd/{descriptor}/{name}")
        else:
            os.chdir(folder)
            use(name)
    finally:
        if not has_proc:
            os.fchdir(descriptor)
        os.close(descriptor)
