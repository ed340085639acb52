"""The targets that are set against the official Inspector."""

import subprocess
import time
from statistics import median

from tests.benchmarks import launchers
from tests.benchmarks.launchers import DOWN, ENTER, TAB, ctrl, milliseconds
from tests.benchmarks.report_row import Row


def measure():
    yield faster("One `--cli call`, whole process", side_by_side(15, coco_call, inspector_call), 3)
    yield faster("Launch until the tools are on screen", side_by_side(9, coco_launch, inspector_launch), 2)
    ours, theirs = zip(*((coco_rows(), inspector_rows()) for _ in range(3)), strict=True)
    work = "100,000 rows on screen as a table (the Inspector: 10,000)"
    yield faster(work, (median(run[0] for run in ours), median(run[0] for run in theirs)), 5)
    peak, their_peak = max(run[1] for run in ours), max(run[1] for run in theirs)
    yield Row(
        "Peak memory for that", f"{peak:.0f} MiB", f"{their_peak:.0f} MiB", "", "under 250 MiB", peak < 250
    )
    size, their_size = coco_key_bytes(), inspector_key_bytes()
    ratio = size / their_size
    yield Row(
        "Bytes per arrow key, in the tools",
        f"{size:,.0f}",
        f"{their_size:,.0f}",
        f"{ratio:.2f}",
        "half",
        ratio <= 0.5,
    )
    yield faster("100,000 notifications taken in", side_by_side(3, coco_flood, inspector_flood), 5)


def side_by_side(runs, ours, theirs):
    """Medians of runs that take turns, so that both meet the same load."""
    return tuple(map(median, zip(*((ours(), theirs()) for _ in range(runs)), strict=True)))


def faster(work, times, target):
    ours, theirs = times
    ratio = theirs / ours
    return Row(
        work, milliseconds(ours), milliseconds(theirs), f"{ratio:.1f}× faster", f"{target}×", ratio >= target
    )


def timed(command):
    with launchers.fresh_environment() as environment:
        started = time.perf_counter()
        output = subprocess.run(command, env=environment, capture_output=True, check=True, text=True).stdout
        elapsed = time.perf_counter() - started
    assert '"text": "5"' in output
    return elapsed


def coco_call():
    return timed(
        [
            launchers.COCO,
            "--cli",
            "call",
            "stdio",
            "add",
            "--args",
            '{"a": 2, "b": 3}',
            "--",
            *launchers.STRESS,
        ]
    )


def inspector_call():
    call = ["--method", "tools/call", "--tool-name", "add", "--tool-arg", "a=2", "b=3"]
    return timed([launchers.inspector_path(), "--cli", *launchers.STRESS, *call])


def coco_launch():
    with launchers.coco_tui() as terminal:
        return terminal.wait_for("escapes")


def show_inspector_tools(terminal, text):
    """The time that it spends, without the pauses between the keys that it needs."""
    elapsed = terminal.wait_for("Server not connected")
    terminal.settle()
    terminal.send("c")
    elapsed += terminal.wait_for("● connected")
    terminal.settle()
    terminal.send("t")
    return elapsed + terminal.wait_for(text)


def inspector_launch():
    with launchers.inspector_tui() as terminal:
        return show_inspector_tools(terminal, "escapes")


def run_in_coco(terminal, description, text):
    terminal.wait_for(description)
    terminal.settle(quiet=0.5)
    terminal.send(ctrl("r"))
    return terminal.wait_for(text, timeout=120)


def run_in_inspector(terminal, text):
    show_inspector_tools(terminal, "Enter to Test")
    for key in (TAB, TAB, ENTER, DOWN, DOWN):
        terminal.send(key)
        terminal.settle(quiet=0.3)
    terminal.send(ENTER)
    return terminal.wait_for(text, timeout=120)


def coco_rows():
    with launchers.coco_tui("--only", "rows", ROWS=100_000) as terminal:
        elapsed = run_in_coco(terminal, "Return n rows", "row-000001")
        terminal.settle(quiet=0.5)
        return elapsed, terminal.peak_mib()


def inspector_rows():
    with launchers.inspector_tui("--only", "rows", ROWS=10_000) as terminal:
        return run_in_inspector(terminal, "row-000000"), terminal.peak_mib()


def coco_flood():
    with launchers.coco_tui("--only", "flood") as terminal:
        return run_in_coco(terminal, "Send n log", "flood-finished")


def inspector_flood():
    with launchers.inspector_tui("--only", "flood") as terminal:
        return run_in_inspector(terminal, "flood-finished")


def mean_bytes_down(terminal):
    """Over enough presses to scroll."""
    return sum(terminal.press(DOWN)[1] for _ in range(60)) / 60


def coco_key_bytes():
    with launchers.coco_tui("--tools", "100") as terminal:
        terminal.wait_for("escapes")
        terminal.settle(quiet=0.5)
        return mean_bytes_down(terminal)


def inspector_key_bytes():
    with launchers.inspector_tui("--tools", "100") as terminal:
        show_inspector_tools(terminal, "escapes")
        terminal.send(TAB)
        return mean_bytes_down(terminal)
