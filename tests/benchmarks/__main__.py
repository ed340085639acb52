"""Runs the benchmarks and prints each ratio beside its peer: `python -m tests.benchmarks [NAME...]`."""

import compileall
import importlib
import sys
from pathlib import Path

import coco_tui

SUITES = (
    "inspector",
    "oneshot",
    "sessions",
    "scale",
    "table",
    "screen",
    "crowd",
    "capture",
    "load",
    "limits",
    "gateway",
    "mock",
    "library",
    "flows",
)


def main(names):
    if unknown := set(names) - {*SUITES, "soak"}:
        sys.exit(f"Unknown: {', '.join(unknown)}. Choose from {', '.join(SUITES)} and soak.")
    compileall.compile_dir(Path(coco_tui.__file__).parent, quiet=1)
    print("| Work | Coco | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    for name in names or SUITES:
        for row in importlib.import_module(f"tests.benchmarks.{name}").measure():
            print("|", " | ".join([*row[:-1], "yes" if row.is_met else "**no**"]), "|", flush=True)


main(sys.argv[1:])
