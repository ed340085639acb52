"""Every call that exists only on POSIX systems."""

import fcntl
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

QUIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
read_at = os.pread


@contextmanager
def locked(folder: os.PathLike[str]) -> Iterator[None]:
    """Exclude other processes, and other threads, that lock the same folder."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder; working unlocked beats not working.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"


class ProcessTree:
    """A process that leads its own group, and all that it started."""

    def __init__(self, leader: int) -> None:
        self._groups = {leader}
        self._leader = leader

    def survey(self) -> None:
        """Note descendants that left the group, while their parents still show who they are."""
        waiting = [self._leader]
        while waiting:
            children = _children(waiting.pop())
            waiting += children
            for child in children:
                with suppress(ProcessLookupError):
                    self._groups.add(os.getpgid(child))

    def terminate(self) -> bool:
        return self._signal(signal.SIGTERM)

    def kill(self) -> bool:
        return self._signal(signal.SIGKILL)

    def is_alive(self) -> bool:
        return self._signal(0)

    def _signal(self, number: int) -> bool:
        for group in list(self._groups):
            try:
                os.killpg(group, number)
            except (ProcessLookupError, PermissionError):
                self._groups.discard(group)
        return bool(self._groups)


def _children(parent: int) -> list[int]:
    words: list[str] = []
    with suppress(OSError):
        if not os.path.exists(f"/proc/self/task/{os.getpid()}/children"):
            words = subprocess.run(
                ["pgrep", "-P", str(parent)], capture_output=True, text=True
            ).stdout.split()
        for thread in os.listdir(f"/proc/{parent}/task"):
            with suppress(OSError), open(f"/proc/{parent}/task/{thread}/children") as listing:
                words += listing.read().split()
    return [int(word) for word in words]
