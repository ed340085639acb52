"""The targets that compare Coco with itself at another size."""

from contextlib import contextmanager
from statistics import median

from tests.benchmarks import launchers
from tests.benchmarks.inspector import run_in_coco
from tests.benchmarks.launchers import DOWN, UP, ctrl, milliseconds
from tests.benchmarks.report_row import Row

FRAME = 1 / 60
MILLION = 1_000_000


def measure():
    with result(100_000) as large, result(10) as small:
        yield keys("A key in a 100,000-row result (peer: 10 rows)", large, small, DOWN, UP)
    with log(MILLION) as large, log(10) as small, log(10_000) as middling:
        yield keys("A key in a log of a million frames (peer: 10)", large, small, UP, DOWN)
        peak, base = large.peak_mib(), middling.peak_mib()
    work, more = "Memory after a million frames (peer: 10,000)", peak - base
    yield Row(work, f"{peak:.0f} MiB", f"{base:.0f} MiB", f"{more:+.0f} MiB", "30 MiB more", more <= 30)


@contextmanager
def result(rows):
    with launchers.coco_tui("--only", "rows", ROWS=rows) as terminal:
        run_in_coco(terminal, "Return n rows", "row-000001")
        terminal.press(ctrl("o"))
        terminal.settle(quiet=0.5)
        yield terminal


@contextmanager
def log(frames):
    with launchers.coco_tui("--only", "flood", FLOOD=frames) as terminal:
        run_in_coco(terminal, "Send n log", "flood-finished")
        terminal.press(ctrl("l"))
        terminal.wait_for(f"line {frames - 1}", timeout=60)
        terminal.settle(quiet=0.5, limit=30)
        yield terminal


def keys(work, large, small, forth, back):
    presses = ([forth] * 5 + [back] * 5) * 6
    times = [(large.press(key)[0], small.press(key)[0]) for key in presses]
    ours, base = map(median, zip(*times, strict=True))
    is_met = ours <= 1.25 * base and ours < FRAME
    return Row(
        work, milliseconds(ours), milliseconds(base), f"{ours / base:.2f}×", "1.25×, under 16.7 ms", is_met
    )
