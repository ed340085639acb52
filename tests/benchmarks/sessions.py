"""A call in a kept session, beside mcp2cli's."""

import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks import launchers
from tests.benchmarks.inspector import faster, side_by_side
from tests.benchmarks.report_row import Row

RUNS = 31
CALLS = 1000


def measure():
    peer = shutil.which("mcp2cli") or sys.exit("Put mcp2cli on PATH: see docs/performance.md.")
    coco, server = [launchers.COCO, "--cli"], shlex.join(launchers.STRESS)
    with launchers.fresh_environment() as environment:
        environment["XDG_STATE_HOME"] = f"{environment['HOME']}/STATE"

        def run(*command):
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        def timed(*command):
            started = time.perf_counter()
            done = run(*command)
            elapsed = time.perf_counter() - started
            assert done.stdout.strip() in ("5", "5.0"), done
            return elapsed

        def is_own_answer(number):
            done = run(*coco, "call", "session:s", "add", "-a", f"a={number}", "-a", "b=1", "--text")
            return done.stdout == str(number + 1)

        try:
            run(*coco, "session", "start", "s", f"stdio:{server}").check_returncode()
            run(peer, "--mcp-stdio", server, "--session-start", "s").check_returncode()
            times = side_by_side(
                RUNS,
                lambda: timed(*coco, "call", "session:s", "add", "-a", "a=2", "-a", "b=3", "--text"),
                lambda: timed(peer, "--session", "s", "add", "--a", "2", "--b", "3"),
            )
            started = time.perf_counter()
            with ThreadPoolExecutor(10) as pool:
                right = sum(pool.map(is_own_answer, range(CALLS)))
            elapsed = time.perf_counter() - started
        finally:
            run(*coco, "session", "stop", "s")
            run(peer, "--session-stop", "s")
    yield faster("A call in a kept session, whole process (peer: mcp2cli)", times, 4)
    work = f"{CALLS:,} calls in a session, ten at a time"
    yield Row(work, f"{elapsed:.1f} s, {right:,} right", "", "", "all right", right == CALLS)
