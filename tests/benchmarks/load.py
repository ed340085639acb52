"""The load test's request rate, beside the Inspector's `--load`."""

import json
import subprocess
from functools import partial

from tests.benchmarks import launchers
from tests.benchmarks.inspector import side_by_side
from tests.benchmarks.limits import extreme_server
from tests.benchmarks.report_row import Row

SECONDS = 3
RUNS = 5


def measure():
    yield from compare("stdio", ["stdio", "--", *launchers.STRESS], launchers.STRESS)
    with extreme_server("stream") as url:
        yield from compare("HTTP", [url], [url, "--transport", "http"])


def compare(transport, our_source, their_source):
    for concurrency in (10, 1, 100):
        ours, theirs = side_by_side(
            RUNS,
            partial(coco_rate, our_source, concurrency),
            partial(inspector_rate, their_source, concurrency),
        )
        work = f"`--cli load` over {transport}, calls a second at concurrency {concurrency}"
        yield Row(work, f"{ours:,.0f}", f"{theirs:,.0f}", f"{ours / theirs:.2f}×", "above 1×", ours > theirs)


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
