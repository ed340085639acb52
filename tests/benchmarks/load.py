"""The load test's request rate, beside the Inspector's `--load`."""

import json
import subprocess
from functools import partial

from tests.benchmarks import launchers
from tests.benchmarks.inspector import side_by_side
from tests.benchmarks.report_row import Row

SECONDS = 3
RUNS = 3


def measure():
    yield from compare("stdio", ["stdio", "--", *launchers.STRESS], launchers.STRESS)
    with launchers.http_server() as url:
        yield from compare("HTTP", [url], [url, "--transport", "http"], {10: 2})
    with launchers.http_server("limits_server.py", "stream", "1") as url:
        yield from compare("HTTP with event streams", [url], [url, "--transport", "http"])


def compare(transport, our_source, their_source, targets=None):
    """`targets` gives the ratio to exceed at each concurrency."""
    for concurrency, target in (targets or {10: 1, 1: 1, 100: 1}).items():
        ours, theirs = side_by_side(
            RUNS,
            partial(coco_rate, our_source, concurrency),
            partial(inspector_rate, their_source, concurrency),
        )
        work = f"`--cli load` over {transport}, calls a second at concurrency {concurrency}"
        ratio = ours / theirs
        yield Row(work, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ratio:.2f}×", f"above {target}×", ratio > target)


def summary(*command):
    with launchers.fresh_environment() as environment:
        words = list(map(str, command))
        return json.loads(subprocess.run(words, env=environment, capture_output=True, check=True).stdout)


def rate(report):
    assert report["ok"] == report["requests"] > 0
    return report["okThroughput"]


def coco_rate(source, concurrency):
    call = [source[0], "add", "-a", "a=2", "-a", "b=3", "--json"]
    shape = ["--concurrency", concurrency, "--duration", SECONDS]
    return rate(summary(launchers.COCO, "--cli", "load", *call, *shape, *source[1:]))


def inspector_rate(source, concurrency):
    call = ["--method", "tools/call", "--tool-name", "add", "--tool-arg", "a=2", "b=3", "--format", "json"]
    shape = ["--load", "--load-concurrency", concurrency, "--load-duration", SECONDS]
    return rate(summary(launchers.inspector_path(), "--cli", *source, *call, *shape)["result"])
