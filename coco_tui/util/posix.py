"""Holds every system call that exists only on POSIX systems."""

import fcntl
import os
import resource
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

QUIT_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
read_at, write_at = os.pread, os.pwrite
# Linux's RLIMIT_LOCKS, which it has not enforced since 2.4 but still hands down to every child.
_UNUSED_LIMIT = 10
_MOUNTS = "/proc/self/mountinfo"
_NETWORK_SYSTEMS = frozenset(
    "nfs nfs4 cifs smb3 smbfs afs 9p ceph lustre gpfs beegfs gfs2 ocfs2 panfs wekafs vboxsf virtiofs "
    "fuse.sshfs fuse.glusterfs fuse.ceph-fuse fuse.juicefs fuse.rclone".split()
)


@contextmanager
def locked(folder: os.PathLike[str]) -> Iterator[None]:
    """Hold an exclusive lock on a folder, against other processes and threads."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        # Some network file systems cannot lock a folder; working unlocked beats not working.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    """Lock a file unless another holds it, and return whether that worked. Closing it lets go."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def advance_counter(descriptor: int, at_least: int, step: int = 1) -> int:
    """Add to the number in a file that several processes share, and return the sum."""
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        number = max(int(os.pread(descriptor, 32, 0) or 0), at_least) + step
        os.pwrite(descriptor, b"%d" % number, 0)
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    return number


def close_inherited() -> None:
    """Close what the shell passed down beyond the standard streams, since someone may wait for its end."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                os.close(descriptor)


def set_title(title: str) -> None:
    """On Linux, replace the command line that `ps` shows to every user, which may hold a secret."""
    with suppress(OSError, ValueError), open("/proc/self/stat", "rb") as status:
        start, end = map(int, status.read().rpartition(b")")[2].split()[45:47])
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), title.encode()[: end - start - 1].ljust(end - start, b"\0"), start)


def is_on_network(path: os.PathLike[str]) -> bool:
    """Return whether the file is on a network file system."""
    device = os.stat(path).st_dev
    with suppress(OSError):
        if sys.platform != "linux":
            # With -l, df prints a line below its heading only for a local file system.
            listing = subprocess.run(["df", "-Pl", os.path.abspath(path)], capture_output=True).stdout
            return device != os.stat("/").st_dev and len(listing.splitlines()) < 2
        number = f"{os.major(device)}:{os.minor(device)}"
        with open(_MOUNTS, errors="replace") as mounts:
            for fields in map(str.split, mounts):
                if fields[2] == number:
                    return fields[fields.index("-") + 1] in _NETWORK_SYSTEMS
    return False


def is_readable(descriptor: int) -> bool:
    """Return whether a read would return at once, with data or with the end."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    return bool(poll.poll(0))


def allow_open_files(wanted: int) -> int:
    """Raise the limit on open files towards `wanted`, and return how many are allowed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return wanted
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"


class ProcessTree:
    """Tracks and signals a process group leader and all its descendants.

    Create it as soon as the process starts. A descendant that leaves the group is found through its parents.
    On Linux an orphan is found too, by an inherited mark: a random value for an unused resource limit.
    """

    def __init__(self, leader: int, mark: int = 0) -> None:
        """Give the `mark` of a tree that another process made. A leader of 0 finds it by that alone."""
        self._groups = {leader} if leader else set()
        self._leader = leader
        self._mark = mark or 2**62 + int.from_bytes(os.urandom(7))
        self.identity = leader, self._mark
        if sys.platform == "linux" and not mark:
            for process in _with_descendants(leader):
                with suppress(OSError, ValueError):
                    resource.prlimit(process, _UNUSED_LIMIT, (self._mark, resource.RLIM_INFINITY))

    def find_descendants(self) -> None:
        """Record the process groups of all current descendants."""
        # Once the leader's group is gone, its number may be given to an unrelated process.
        self.is_alive()
        family = _with_descendants(self._leader) if self._leader in self._groups else ()
        for process in (*family, *_processes_with_mark(self._mark)):
            with suppress(ProcessLookupError):
                self._groups.add(os.getpgid(process))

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


def _processes_with_mark(mark: int) -> list[int]:
    found: list[int] = []
    if sys.platform == "linux":
        with suppress(OSError):
            for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
                with suppress(OSError):
                    if resource.prlimit(process, _UNUSED_LIMIT)[0] == mark:
                        found.append(process)
    return found


def _with_descendants(head: int) -> Iterator[int]:
    waiting = [head]
    while waiting:
        yield (process := waiting.pop())
        waiting += _children(process)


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
