"""The load test's request rate, beside the Inspector's `--load`."""

import json
import subprocess
from functools import partial

from tests.benchmarks import rig
from tests.benchmarks.inspector import side_by_side
from tests.benchmarks.rows import Row

SECONDS = 3
RUNS = 5


def measure():
    for concurrency in (10, 1, 100):
        ours, theirs = side_by_side(
            RUNS, partial(coco_rate, concurrency), partial(inspector_rate, concurrency)
        )
        work = f"`--cli load`, calls a second at concurrency {concurrency}"
        yield Row(work, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}×", "above 1×", ours > theirs)


def summary(*command):
    with rig.fresh_environment() as environment:
        words = list(map(str, command))
        return json.loads(subprocess.run(words, env=environment, capture_output=True, check=True).stdout)


def rate(report):
    assert report["ok"] == report["requests"] > 0
    return report["okThroughput"]


def coco_rate(concurrency):
    call = ["stdio", "add", "-a", "a=2", "-a", "b=3", "--json"]
    shape = ["--concurrency", concurrency, "--duration", SECONDS]
    return rate(summary(rig.COCO, "--cli", "load", *call, *shape, "--", *rig.STRESS))


def inspector_rate(concurrency):
    call = ["--method", "tools/call", "--tool-name", "add", "--tool-arg", "a=2", "b=3", "--format", "json"]
    shape = ["--load", "--load-concurrency", concurrency, "--load-duration", SECONDS]
    return rate(summary(rig.inspector_path(), "--cli", *rig.STRESS, *call, *shape)["result"])
