"""Each limit, at it and just above it, over each transport, under a cap on memory and time."""

import asyncio
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from coco_tui.util import limits
from tests.benchmarks import launchers
from tests.benchmarks.report_row import Row

_CAP = ["timeout", "120", "prlimit", f"--as={3 * 2**30}"]
# A child's peak would count the server's too, so the process reports its own as it ends.
_COCO = """
import atexit, os, sys
from coco_tui import __main__ as entry
def note_peak(*_):
    print(*(line for line in open("/proc/self/status") if "VmHWM" in line), file=sys.stderr, end="")
entry._skip_teardown = note_peak
if sys.argv[1] == "--cli":
    entry.main()
atexit.register(note_peak)
from tests.benchmarks.limits import fill_log
fill_log(*sys.argv[1:])
"""
_REPLY_BYTES = 2**20


@contextmanager
def extreme_server(mode, pages=1):
    """Gives its source."""
    if mode == "stdio":
        command = [sys.executable, str(Path(__file__).with_name("limits_server.py")), mode, str(pages)]
        yield f"stdio:{shlex.join(command)}"
        return
    with launchers.http_server("limits_server.py", mode, str(pages)) as url:
        yield url


def fill_log(source, count):
    """Only the TUI spools a log, so this does as it does."""
    from coco_tui.client.calls import CALL_TOOL, Call
    from coco_tui.client.connection import ClientContext, Connection
    from coco_tui.client.sources import parse_address
    from coco_tui.wire.index import LogIndex
    from coco_tui.wire.live_log import LiveLogFile

    async def fill(spool):
        connection = Connection(parse_address(source), ClientContext(), spool.append)
        await connection.connect()
        for _ in range(int(count)):
            outcome = await connection.run(Call(CALL_TOOL, "bytes", {"n": _REPLY_BYTES}))
            assert not outcome.problem, outcome.problem
        await connection.disconnect()
        index = LogIndex(spool.flush())
        while index.scan():
            pass
        assert len(index) == spool.lines

    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(fill(spool := LiveLogFile(Path(folder), lambda: None)))
    sys.exit(spool.stopped or 0)


def attempt(work, words, refusal):
    started = time.perf_counter()
    with launchers.fresh_environment() as environment:
        done = subprocess.run(
            [*_CAP, sys.executable, "-c", _COCO, *map(str, words)],
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
    peak = int(done.stderr.partition("VmHWM:")[2].split()[0]) / 1024
    is_met = refusal in done.stderr and (refusal or not done.returncode) and "Traceback" not in done.stderr
    ending = f"exit {done.returncode}" if is_met else done.stderr[-300:]
    seconds = time.perf_counter() - started
    return Row(work, f"{seconds:.1f} s, {peak:.0f} MiB", "", ending, refusal or "works", bool(is_met))


def measure():
    calls = [
        ("bytes", limits.MESSAGE_BYTES, "above 256 MiB"),
        ("depth", limits.NESTING, "more than 500 levels"),
        ("rounds", limits.INPUT_ROUNDS, "more than 10 times"),
    ]
    for mode in ("stdio", "json", "stream"):
        for excess in (0, 1):
            with extreme_server(mode) as source:
                for tool, limit, refusal in calls:
                    call = [
                        "--cli",
                        "call",
                        source,
                        tool,
                        "-a",
                        f"n={limit + excess}",
                        "--protocol",
                        "modern",
                    ]
                    yield attempt(f"{mode}: {tool} {limit + excess:,}", call, refusal * excess)
                count = limits.LOG_BYTES // _REPLY_BYTES + (1 if excess else -2)
                yield attempt(f"{mode}: a log of {count:,} MiB", [source, count], "the log is full" * excess)
            with extreme_server(mode, pages := limits.LIST_PAGES + excess) as source:
                refusal = "more than 1,000 pages" * excess
                yield attempt(f"{mode}: pages {pages:,}", ["--cli", "snapshot", source], refusal)
