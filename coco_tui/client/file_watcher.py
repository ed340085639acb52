"""Watches a server's files for edits, ignoring the files that the server writes itself."""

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
class _TimeSpan:
    began: float = math.inf
    ended: float = math.inf

    def holds(self, moment: float) -> bool:
        return self.began - _CLOCK_TICK <= moment <= self.ended


@dataclass
class _WritePattern:
    """Counts the consecutive runs in which a file changed as if the server had written it."""

    run: int
    delay: float
    streak: int = 1


class FileWatcher:
    """Calls `restart` once for each burst of edits. Changes to Coco's own `database` are ignored."""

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
        self._start = _TimeSpan()
        self._calls: list[_TimeSpan] = []
        # None stands for all data files during a start, whose names may differ each time.
        self._patterns: dict[Path | None, _WritePattern] = {}
        self._server_written: set[Path | None] = set()
        threading.Thread(target=self._listen, name="watch").start()

    def close(self) -> None:
        self._closed.set()
        self.armed.set()
        if self._timer:
            self._timer.cancel()

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Mark the time from stopping the old process to the handshake with the new one."""
        self._run += 1
        self._start = span = _TimeSpan(time.time())
        try:
            yield
        finally:
            span.ended = time.time() - _CLOCK_TICK

    @contextmanager
    def calling(self) -> Iterator[None]:
        span = _TimeSpan(time.time())
        self._calls = [each for each in self._calls if each.ended > span.began - 2 * _LONGEST_BURST]
        self._calls.append(span)
        try:
            yield
        finally:
            span.ended = time.time()

    def _listen(self) -> None:
        try:
            while self._should_run():
                self._listen_until_a_root_moves()
        except (OSError, RuntimeError) as error:
            self.has_failed = True
            self._call_on_loop(self._warn, f"cannot watch {', '.join(self.paths)}: {error}")
        finally:
            self._call_on_loop(self.armed.set)

    def _should_run(self) -> bool:
        return not self._closed.is_set() and threading.main_thread().is_alive()

    def _call_on_loop(self, callback: Callable[..., object], *arguments: object) -> None:
        # The loop may be gone by now.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _watched_folders(self) -> list[tuple[Path, bool]]:
        """Return each folder to watch, and whether recursively. A root's parent shows its replacement."""
        above = [next(filter(os.path.isdir, root.parents), root) for root in self._roots]
        return [(each, False) for each in above] + [(root, True) for root in self._roots if root.is_dir()]

    def _listen_until_a_root_moves(self) -> None:
        import watchfiles

        anchors = self._watched_folders()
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
                    self._call_on_loop(self.armed.set)
                events = [(kind, name) for batch in batches for kind, name in batch]
                moved = [Path(name) for kind, name in events if name in ways and kind.name != "modified"]
                edits = [(Path(name), kind.name == "added") for kind, name in events]
                # A folder may come back with its files already in it.
                edits += [(root, True) for root in self._roots if not set(moved).isdisjoint(root.parents)]
                if edits := [each for each in edits if self._is_relevant(each[0])]:
                    self._call_on_loop(self._add_to_burst, edits)
                if not self._should_run() or ((moved or not count) and self._has_moved(anchors, moved)):
                    return
        # A folder vanished just as it was being opened.
        self._call_on_loop(self.armed.set)
        self._closed.wait(_QUIET)

    def _has_moved(self, anchors: list[tuple[Path, bool]], moved: list[Path]) -> bool:
        return self._watched_folders() != anchors or any(folder in moved for folder, _ in anchors)

    def _is_relevant(self, path: Path) -> bool:
        if path in self._roots:
            return True
        if str(path).startswith(self._database) or path.parent == self._data:
            return False
        return not _IGNORED_FILES.fullmatch(path.name) and any(
            not any(map(_IGNORED_FOLDERS.fullmatch, path.relative_to(root).parts[:-1]))
            for root in self._roots
            if path.is_relative_to(root)
        )

    def _add_to_burst(self, edits: list[tuple[Path, bool]]) -> None:
        if self._closed.is_set():
            return
        now = self._loop.time()
        if not self._burst:
            self._burst_began = now
        for path, is_new in edits:
            if path not in self._server_written or self._is_code(path):
                self._burst[path] = self._burst.get(path, False) or is_new
                if self._timer:
                    self._timer.cancel()
                due = min(now + _QUIET, self._burst_began + _LONGEST_BURST)
                self._timer = self._loop.call_at(due, self._end_burst)

    def _end_burst(self) -> None:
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
                return is_new and any(self._is_relevant(each) for each in path.iterdir())
        except OSError:
            # A scratch file came and went; or a root is gone, and the server restarts when it is back.
            if is_new or any(path.is_relative_to(root) and not root.exists() for root in self._roots):
                return False
            changed = time.time() - _QUIET
        return not self._is_written_by_server(path, changed)

    def _is_written_by_server(self, path: Path, changed: float) -> bool:
        """Guess from the time of a change whether the server made it, most cautiously for code."""
        in_start, delay = self._start.holds(changed), changed - self._start.began
        last = self._patterns.get(path)
        on_time = last is not None and abs(delay - last.delay) < _SAME_DELAY
        if self._is_code(path):
            return in_start and self._matches_pattern(path, delay, on_time)
        if any(call.holds(changed) for call in self._calls):
            return True
        return self._matches_pattern(path, delay, in_start or on_time) or (
            in_start and self._matches_pattern(None, delay, True, after=_RUNS_TO_LEARN + 1)
        )

    def _matches_pattern(
        self, path: Path | None, delay: float, fits: bool, after: int = _RUNS_TO_LEARN
    ) -> bool:
        if path in self._server_written:
            return True
        last = self._patterns.get(path)
        if last and last.run == self._run:
            return False
        streak = last.streak + 1 if last and fits and last.run == self._run - 1 else 1
        self._patterns[path] = _WritePattern(self._run, delay, streak)
        if streak >= after:
            self._server_written.add(path)
            self._warn(f"the server seems to write {path or 'files'} itself, so that no longer restarts it")
        return streak >= after
