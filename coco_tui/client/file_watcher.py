"""Notices edits to a server's files, and tells them from what the server writes itself."""

import asyncio
import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from coco_tui.util import paths as coco_paths

_STEP_MILLISECONDS = 50
# A burst is over after this much quiet, or after `_LONGEST_BURST` if it never ends.
_QUIET = 0.3
_LONGEST_BURST = 3
# A file's time comes from a coarser clock than Coco's.
_CLOCK_TICK = 0.02
_SAME_DELAY = 0.3
_RUNS_TO_LEARN = 3

_IGNORED_FOLDERS = re.compile(r"\..*|__pycache__|node_modules|venv|logs?|te?mp|.*\.egg-info")
_IGNORED_FILES = re.compile(
    r"""\.(?!env).*|\#.*|.*~|nohup\.out|__pycache__|node_modules|.*___jb_\w+___
    |.*\.(py[cod]|sw.|te?mp|bak|pid|lock|sock|out|err|jsonl|ndjson|tsbuildinfo)
    |.*\.log([.-][\d_.-]+(gz)?)?|.*\.(db|sqlite3?|duckdb)([.-](wal|shm|journal))?""",
    re.VERBOSE | re.IGNORECASE,
)
_CODE = re.compile(r".*\.(pyi?|[cm]?[jt]sx?|go|rs|rb|java|kt|cs|php|swift|exs?|lua|sh|c|cc|cpp|h)")


@dataclass
class _Span:
    began: float = math.inf
    ended: float = math.inf

    def holds(self, moment: float) -> bool:
        return self.began - _CLOCK_TICK <= moment <= self.ended


@dataclass
class _Habit:
    """In how many runs in a row a file changed as if the server had written it."""

    run: int
    delay: float
    streak: int = 1


class FileWatcher:
    """Calls `restart` with a changed file, once for each burst. `database` is Coco's own."""

    def __init__(
        self,
        paths: tuple[str, ...],
        database: Path,
        restart: Callable[[str], object],
        warn: Callable[[str], None],
    ) -> None:
        self.paths = paths
        self.armed = asyncio.Event()
        self.has_failed = False
        self._restart, self._warn = restart, warn
        self._loop = asyncio.get_running_loop()
        self._roots = [Path(os.path.realpath(os.path.expanduser(path))) for path in paths]
        self._database = os.path.realpath(database)
        self._data = Path(os.path.realpath(coco_paths.data_dir()))
        self._closed = threading.Event()
        # Each file of this burst, and whether it was created meanwhile.
        self._burst: dict[Path, bool] = {}
        self._burst_began = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._run = 0
        self._start = _Span()
        self._calls: list[_Span] = []
        # None stands for all data files during a start, whose names may differ each time.
        self._habits: dict[Path | None, _Habit] = {}
        self._learnt: set[Path | None] = set()
        threading.Thread(target=self._listen, name="watch").start()

    def close(self) -> None:
        self._closed.set()
        self.armed.set()
        if self._timer:
            self._timer.cancel()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Around the end of the old process and the handshake with the new one."""
        self._run += 1
        self._start = span = _Span(time.time())
        try:
            yield
        finally:
            span.ended = time.time() - _CLOCK_TICK

    @contextmanager
    def calling(self) -> Iterator[None]:
        span = _Span(time.time())
        self._calls = [each for each in self._calls if each.ended > span.began - 2 * _LONGEST_BURST]
        self._calls.append(span)
        try:
            yield
        finally:
            span.ended = time.time()

    def _listen(self) -> None:
        try:
            while self._is_wanted():
                self._listen_until_a_root_moves()
        except (OSError, RuntimeError) as error:
            self.has_failed = True
            self._tell(self._warn, f"cannot watch {', '.join(self.paths)}: {error}")
        finally:
            self._tell(self.armed.set)

    def _is_wanted(self) -> bool:
        return not self._closed.is_set() and threading.main_thread().is_alive()

    def _tell(self, callback: Callable[..., object], *arguments: object) -> None:
        # The loop may be gone by now.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _anchors(self) -> list[tuple[Path, bool]]:
        """Each folder to listen to, and whether in depth. A root is seen from above, where it is replaced."""
        above = [next(filter(os.path.isdir, root.parents), root) for root in self._roots]
        return [(each, False) for each in above] + [(root, True) for root in self._roots if root.is_dir()]

    def _listen_until_a_root_moves(self) -> None:
        import watchfiles

        anchors = self._anchors()
        ways = {str(each) for root in self._roots for each in (root, *root.parents)}
        with ExitStack() as stack, suppress(FileNotFoundError):
            streams = [
                watchfiles.watch(
                    *folders,
                    watch_filter=None,
                    debounce=_STEP_MILLISECONDS,
                    step=_STEP_MILLISECONDS,
                    rust_timeout=1,
                    yield_on_timeout=True,
                    recursive=deep,
                    ignore_permission_denied=True,
                )
                for deep in (False, True)
                if (folders := {folder for folder, depth in anchors if depth is deep})
            ]
            rounds = zip(*(stack.enter_context(closing(each)) for each in streams), strict=False)
            for count, batches in enumerate(rounds):
                if not count:
                    self._tell(self.armed.set)
                events = [(kind, name) for batch in batches for kind, name in batch]
                moved = [Path(name) for kind, name in events if name in ways and kind.name != "modified"]
                edits = [(Path(name), kind.name == "added") for kind, name in events]
                # A folder may come back with its files already in it.
                edits += [(root, True) for root in self._roots if not set(moved).isdisjoint(root.parents)]
                if edits := [each for each in edits if self._matters(each[0])]:
                    self._tell(self._gather, edits)
                if not self._is_wanted() or ((moved or not count) and self._has_moved(anchors, moved)):
                    return
        # A folder vanished just as it was being opened.
        self._tell(self.armed.set)
        self._closed.wait(_QUIET)

    def _has_moved(self, anchors: list[tuple[Path, bool]], moved: list[Path]) -> bool:
        return self._anchors() != anchors or any(folder in moved for folder, _ in anchors)

    def _matters(self, path: Path) -> bool:
        if path in self._roots:
            return True
        if str(path).startswith(self._database) or path.parent == self._data:
            return False
        return not _IGNORED_FILES.fullmatch(path.name) and any(
            not any(map(_IGNORED_FOLDERS.fullmatch, path.relative_to(root).parts[:-1]))
            for root in self._roots
            if path.is_relative_to(root)
        )

    def _gather(self, edits: list[tuple[Path, bool]]) -> None:
        if self._closed.is_set():
            return
        now = self._loop.time()
        if not self._burst:
            self._burst_began = now
        for path, is_new in edits:
            if path not in self._learnt or self._is_code(path):
                self._burst[path] = self._burst.get(path, False) or is_new
                if self._timer:
                    self._timer.cancel()
                due = min(now + _QUIET, self._burst_began + _LONGEST_BURST)
                self._timer = self._loop.call_at(due, self._settle)

    def _settle(self) -> None:
        burst, self._burst = self._burst, {}
        edited = [path for path, is_new in burst.items() if self._is_edit(path, is_new)]
        if edited:
            self._restart(str(min(edited, key=lambda path: (not path.is_file(), not self._is_code(path)))))

    def _is_code(self, path: Path) -> bool:
        return path in self._roots or bool(_CODE.fullmatch(path.name))

    def _is_edit(self, path: Path, is_new: bool) -> bool:
        try:
            changed = path.stat().st_ctime
            if path.is_dir():
                return is_new and any(self._matters(each) for each in path.iterdir())
        except OSError:
            # A scratch file came and went; or a root is gone, and the server restarts when it is back.
            if is_new or any(path.is_relative_to(root) and not root.exists() for root in self._roots):
                return False
            changed = time.time() - _QUIET
        return not self._is_the_servers_own(path, changed)

    def _is_the_servers_own(self, path: Path, changed: float) -> bool:
        """Nothing says who wrote a file, so this goes by when it changes, and most warily for code."""
        in_start, delay = self._start.holds(changed), changed - self._start.began
        last = self._habits.get(path)
        on_time = last is not None and abs(delay - last.delay) < _SAME_DELAY
        if self._is_code(path):
            return in_start and self._is_habit(path, delay, on_time)
        if any(call.holds(changed) for call in self._calls):
            return True
        return self._is_habit(path, delay, in_start or on_time) or (
            in_start and self._is_habit(None, delay, True, after=_RUNS_TO_LEARN + 1)
        )

    def _is_habit(self, path: Path | None, delay: float, fits: bool, after: int = _RUNS_TO_LEARN) -> bool:
        if path in self._learnt:
            return True
        last = self._habits.get(path)
        if last and last.run == self._run:
            return False
        streak = last.streak + 1 if last and fits and last.run == self._run - 1 else 1
        self._habits[path] = _Habit(self._run, delay, streak)
        if streak >= after:
            self._learnt.add(path)
            self._warn(f"the server seems to write {path or 'files'} itself, so that no longer restarts it")
        return streak >= after
