"""Times steps in the TUI: how long until the screen shows the result, and the longest pause on the way."""

import os
import signal
import sys
import termios
import time
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

from tests.benchmarks import launchers
from tests.benchmarks.launchers import milliseconds
from tests.benchmarks.report_row import Row

LONGEST_PAUSE = 0.1
ESCAPE = "\x1b"
LOOP_MONITOR = str(Path(__file__).with_name("loop_monitor.py"))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class TuiTimer:
    def __init__(self, terminal, holds):
        self.terminal, self._holds = terminal, holds
        self._columns = 120

    def rest(self, limit=120):
        """Wait until Coco has no work left."""
        deadline, before = time.monotonic() + limit, -1
        while time.monotonic() < deadline and (now := cpu_seconds(self.terminal.pid)) - before > 0.03:
            before, pause = now, time.monotonic() + 0.3
            while time.monotonic() < pause:
                self.terminal.settle(limit=0.1)

    def send(self, keys):
        # A pty takes only so much at once, and its output must be read meanwhile.
        for start in range(0, len(keys), 1000):
            self.terminal.send(keys[start : start + 1000])
            if len(keys) > 1000:
                self.terminal.settle(quiet=0, limit=0.01)

    def do(self, keys, text=None):
        self.send(keys)
        if text:
            self.terminal.wait_for(text, timeout=180)
        self.rest()

    def resize(self):
        self._columns = 220 - self._columns
        termios.tcsetwinsize(self.terminal._fd, (40, self._columns))
        os.kill(self.terminal.pid, signal.SIGWINCH)

    def forget_pauses(self):
        self._holds.write_text("")

    def longest_pause(self):
        return max(map(float, self._holds.read_text().split()), default=0)

    def step(self, work, act, text=None, *, parses=False, rests=True):
        """`act` is keys or a function. Without `text`, the time runs to the end of the first repaint."""
        terminal = self.terminal
        self.forget_pauses()
        started, seen = time.perf_counter(), len(terminal.output)
        self.send(act) if isinstance(act, str) else act()
        if text:
            terminal.wait_for(text, timeout=180)
        while len(terminal.output) == seen and time.perf_counter() - started < 5:
            terminal.settle(quiet=0.005, limit=0.02)
        shown = max(terminal._last_byte - started, 0)
        if rests:
            self.rest()
        held = self.longest_pause()
        hold = f"holds {milliseconds(held)}" if held else "holds under 10 ms"
        target = "one parse" if parses else "holds under 100 ms"
        return Row(work, milliseconds(shown), "", hold, target, parses or held < LONGEST_PAUSE)


@contextmanager
def session(*arguments, **variables):
    with launchers.fresh_environment(**variables) as environment, chdir(environment["HOME"]):
        holds = Path(environment["HOME"], "holds")
        command = [sys.executable, "-P", LOOP_MONITOR, *map(str, arguments)]
        with launchers.Terminal(command, {**environment, "HOLDS": str(holds), "TMUX": ""}) as terminal:
            yield TuiTimer(terminal, holds)
            terminal.send(launchers.ctrl("q"))
            wait_for_exit(terminal)


def wait_for_exit(terminal):
    deadline = time.monotonic() + 20
    with suppress(EOFError):
        while time.monotonic() < deadline:
            terminal.settle()
