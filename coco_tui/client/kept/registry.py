"""Creates, lists and stops kept sessions. Each is a private folder, and runs while its lock is held."""

import os
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coco_tui.errors import CocoError
from coco_tui.util import files, posix, session_folders
from coco_tui.util.jsonvalue import Json, JsonError, JsonObject, as_object, dumps, loads

STARTING, RUNNING, FAILED, EXPIRED = "starting", "running", "failed", "expired"
_STOP_SECONDS = 10
_LEFTOVER_SECONDS = 1
_POLL_SECONDS = 0.01


class SessionFolder:
    """The files of one session, which may be running, ended or absent."""

    def __init__(self, name: str) -> None:
        self.name = name = name.removeprefix(session_folders.PREFIX)
        if not session_folders.is_name(name):
            raise CocoError(
                f"{name!r} is not a session's name",
                f"Use up to {session_folders.LONGEST_NAME} letters, digits, dots, dashes and underscores, "
                "beginning with a letter or digit.",
            )
        self.path = Path(session_folders.root(), name)
        self.log = self.path / "log.jsonl"
        # The last request id that any client used.
        self.ids = self.path / "ids"
        self._lock = self.path / "lock"
        self._state = self.path / "state.json"

    def state(self) -> JsonObject:
        """Return what the session last recorded about itself. It holds no secrets."""
        try:
            return as_object(loads(self._state.read_bytes()))
        except (OSError, JsonError):
            return {}

    def update(self, **changes: Json) -> None:
        files.write_atomically(self._state, [dumps(self.state() | changes).encode()])

    def is_running(self) -> bool:
        with suppress(FileNotFoundError), posix.locked(self.path.parent):
            return self._is_locked()
        return False

    def _is_locked(self) -> bool:
        with suppress(FileNotFoundError), self._lock.open("rb") as lock:
            return not posix.try_lock(lock.fileno())
        return False

    def status(self) -> str:
        """Return STARTING, RUNNING, FAILED or EXPIRED, or "" where there is no such session."""
        is_running, status = self.is_running(), str(self.state().get("status", ""))
        return FAILED if status in (STARTING, RUNNING) and not is_running else status

    def ending(self) -> tuple[str, str]:
        """Return why the session ended, and the end of its server's stderr."""
        state = self.state()
        return state.get("reason", "its process was killed, or the machine restarted"), state.get(
            "stderr", ""
        )

    def absence(self) -> CocoError:
        """Return the error for a command that needs this session while it is not running."""
        start = f"`coco-mcp --cli session start {self.name} SOURCE`"
        if not self.state():
            names = ", ".join(each.name for each in all_sessions()) or "none"
            return CocoError(f"no session is named {self.name}", f"Start it with {start}. Sessions: {names}.")
        from coco_tui.util.tracebacks.finding import find_crash

        reason, stderr = self.ending()
        if crash := find_crash(stderr):
            stderr = f"{crash}\n\n{stderr}"
        return CocoError(
            f"the session {self.name} has ended: {reason}\n{stderr}".rstrip(),
            f"What the server held is gone. Start afresh with {start}.",
        )

    def connect(self) -> socket.socket:
        peer = socket.socket(socket.AF_UNIX)
        try:
            if not session_folders.is_private(str(self.path)):
                raise CocoError(f"other users can reach {self.path}", "Stop the session, and start it again.")
            session_folders.at_socket(str(self.path), session_folders.ATTACH_SOCKET, peer.connect)
        except (FileNotFoundError, ConnectionRefusedError):
            peer.close()
            raise self.absence() from None
        except BaseException:
            peer.close()
            raise
        return peer

    def listen(self, name: str) -> socket.socket:
        listener = socket.socket(socket.AF_UNIX)
        session_folders.at_socket(str(self.path), name, listener.bind)
        (self.path / name).chmod(0o600)
        listener.listen(socket.SOMAXCONN)
        return listener

    @contextmanager
    def created(self) -> Iterator[int]:
        """Replace any ended session by an empty folder, and yield the descriptor that holds its lock.

        No other process starts, stops or examines a session during the block.
        """
        root = self.path.parent
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        root.chmod(0o700)
        # A session that has just ended may still be stopping its server.
        _wait_while(
            lambda: self.state().get("status") in (FAILED, EXPIRED) and self.is_running(), _STOP_SECONDS
        )
        with posix.locked(root):
            if self._is_locked():
                raise CocoError(
                    f"the session {self.name} is already running",
                    f"Use session:{self.name}, or end it with `coco-mcp --cli session stop {self.name}`.",
                )
            self._delete()
            self.path.mkdir(mode=0o700)
            for path in (self.log, self.ids, self._lock):
                path.touch(0o600)
            lock = os.open(self._lock, os.O_RDWR)
            posix.try_lock(lock)
            yield lock

    def stop(self) -> None:
        """End the session with its server's processes, and delete its files."""
        with suppress(FileNotFoundError):
            with posix.locked(self.path.parent):
                process: int = self.state().get("pid", 0) if self._is_locked() else 0
            for number in (signal.SIGTERM, signal.SIGKILL) if process else ():
                if self._is_run_by(process):
                    with suppress(ProcessLookupError):
                        os.kill(process, number)
                _wait_while(lambda: self._is_run_by(process), _STOP_SECONDS)
            with posix.locked(self.path.parent):
                if not self._is_locked():
                    self._delete()

    def _is_run_by(self, process: int) -> bool:
        return self.is_running() and self.state().get("pid") == process

    def _delete(self) -> None:
        import shutil

        if tree := self.state().get("tree"):
            # After so long the server's process id may be another's, but its mark cannot be.
            end_leftovers(posix.ProcessTree(0, tree[1]))
        shutil.rmtree(self.path, ignore_errors=True)


def end_leftovers(tree: posix.ProcessTree) -> None:
    """End the server of a session whose own process was killed."""
    tree.find_descendants()
    tree.terminate()
    _wait_while(tree.is_alive, _LEFTOVER_SECONDS)
    tree.kill()


def _wait_while(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def all_sessions() -> list[SessionFolder]:
    try:
        names = sorted(filter(session_folders.is_name, os.listdir(session_folders.root())))
    except FileNotFoundError:
        return []
    return [folder for folder in map(SessionFolder, names) if folder.state()]
