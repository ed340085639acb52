"""`mock` of a small and of a large capture: its start, a recorded call and an unknown one."""

import statistics
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.benchmarks.gateway import _ms, _talking
from tests.benchmarks.launchers import COCO, fresh_environment
from tests.benchmarks.report_row import Row
from tests.wire.logs import answer, ask, handshake, save

_SMALL, _LARGE = 1000, 100_000


def _lines(count):
    yield from handshake()
    for number in range(1, count + 1):
        arguments = {"id": f"ISS-{number}", "api_key": "[REDACTED]"}
        yield ask(number, "tools/call", {"name": "get", "arguments": arguments})
        yield answer(number, {"content": [{"type": "text", "text": f"Issue {number} " * 20}]})


def _times(count):
    with tempfile.TemporaryDirectory() as folder, fresh_environment() as environment:
        log = save(Path(folder, "log.jsonl"), _lines(count))
        started = time.perf_counter()
        with _talking([COCO, "--cli", "mock", log], environment) as request:
            start = time.perf_counter() - started
            calls = [
                request("tools/call", name="get", arguments={"id": f"ISS-{number}", "api_key": "k"})
                for number in range(1, count, count // 500)
            ]
            started = time.perf_counter()
            # The reply is an error, which `request` refuses.
            with suppress(AssertionError):
                request("tools/call", name="get", arguments={"id": "ISS-0", "api_key": "k"})
            return start, statistics.median(calls), time.perf_counter() - started


def measure():
    works = [("Start", _LARGE // _SMALL), ("A recorded call", 2), ("An unknown call", _LARGE // _SMALL)]
    for (work, most), large, small in zip(works, _times(_LARGE), _times(_SMALL), strict=True):
        peer, ratio = f"{_SMALL:,} calls {_ms(small)}", large / small
        yield Row(
            f"{work}, {_LARGE:,} calls", _ms(large), peer, f"{ratio:.1f}×", f"at most {most}×", ratio <= most
        )
