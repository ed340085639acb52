"""Calls, floods and reconnects in a real terminal: `python -m tests.benchmarks soak`, for $MINUTES (20)."""

import os
import subprocess
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import launchers
from tests.benchmarks.launchers import ENTER, ctrl
from tests.benchmarks.report_row import Row
from tests.benchmarks.tui_timer import ESCAPE, session

MINUTES = float(os.environ.get("MINUTES", 20))
CALLS = {"rows": "row-000001", "flood": "flood-finished", "text": "text-start", "noise": "noise-finished"}
# How much more the last quarter may hold than the second.
SLACK = {"Memory, MiB": 10, "File descriptors": 0, "Threads": 2, "Child processes": 0}


def measure():
    samples, deadline = [], time.monotonic() + 60 * MINUTES
    with session("stdio", "--", *launchers.STRESS, ROWS=5000, FLOOD=5000, TEXT_BYTES=1_000_000) as coco:
        coco.do("", "Add two numbers")
        while time.monotonic() < deadline:
            one_round(coco)
            samples.append(sample(coco.terminal.pid))
            del coco.terminal.output[: coco.terminal._drawn]
            coco.terminal._drawn = 0
    quarter = len(samples) // 4
    for name, slack in SLACK.items():
        early, late = (
            median(each[name] for each in part)
            for part in (samples[quarter : 2 * quarter], samples[-quarter:])
        )
        work = f"{name} after {len(samples)} rounds in {MINUTES:g} min (peer: the second quarter)"
        yield Row(work, f"{late:.0f}", f"{early:.0f}", f"{late - early:+.0f}", "flat", late - early <= slack)


def one_round(coco):
    for tool, text in CALLS.items():
        coco.do(f"1/{ctrl('u')}{tool}{ENTER}{ctrl('r')}", text)
    coco.do(f"4jj{ctrl('o')}*5?", "Help")
    coco.do(ESCAPE)
    coco.do(f"1/{ctrl('u')}crash{ENTER}{ctrl('r')}", "the database is gone")
    coco.do("C", "● stress")
    coco.do("C", "● stress")


def sample(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True).stdout.split()
    figures = (
        int(status["VmRSS"].split()[0]) / 1024,
        len(os.listdir(f"/proc/{pid}/fd")),
        int(status["Threads"]),
    )
    return dict(zip(SLACK, (*figures, len(children)), strict=True))
