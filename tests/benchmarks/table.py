"""Sorting and filtering a table of 100,000 rows, beside the time that it takes to show them."""

import shlex
from statistics import median

from tests.benchmarks import launchers
from tests.benchmarks.launchers import ENTER, ctrl, milliseconds
from tests.benchmarks.report_row import Row
from tests.benchmarks.tui_timer import LONGEST_PAUSE, session

RUNS = 3
BACKSPACE = "\x7f"
ROWS = "$.structuredContent.rows"


def query(test):
    return f"$\x1b[200~{ROWS}[?{test}]\x1b[201~"


# The work, the keys that prepare it, the keys that are timed, the text that ends it, and its target.
STEPS = (
    ("Sort 100,000 rows by a number", ctrl("o") + "lll", "S", "96.5", 1),
    ("Sort them by a text", "h", "S", "user99999@", 1),
    ("Keep the rows with a cell's value", "sssl", "=", " of 100,000 rows", 3),
    ("Filter them by two comparisons", BACKSPACE, query("@.id >= 50000 && @.score > 0"), "50,000 of", 3),
    ("Filter them by a pattern", ENTER + BACKSPACE, query('search(@.email, "7@")'), "10,000 of", 3),
)


def measure():
    showings, *steps = zip(*(list(one_run()) for _ in range(RUNS)), strict=True)
    show = median(seconds for seconds, _ in showings)
    for (work, *_, target), runs in zip(STEPS, steps, strict=True):
        seconds, pause = map(median, zip(*runs, strict=True))
        yield Row(
            f"{work} (peer: showing them)",
            f"{milliseconds(seconds)}, holds {milliseconds(pause)}",
            milliseconds(show),
            f"{seconds / show:.2f}×",
            f"{target}×, holds under 100 ms",
            seconds <= target * show and pause < LONGEST_PAUSE,
        )


def one_run():
    with session(f"stdio:{shlex.join([*launchers.STRESS, '--only', 'rows'])}") as coco:
        coco.do("", "Return n rows")
        yield timed(coco, ctrl("r"), "row-000001")
        for _, preparation, keys, text, _ in STEPS:
            coco.do(preparation)
            assert text not in coco.terminal.screen()
            yield timed(coco, keys, text)


def timed(coco, keys, text):
    coco.forget_pauses()
    coco.send(keys)
    seconds = coco.terminal.wait_for(text, timeout=60)
    coco.rest()
    return seconds, coco.longest_pause()
