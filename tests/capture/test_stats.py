import random

import pytest

from coco_tui.capture import parallel_stats
from coco_tui.capture.latencies import EXACT_SAMPLES, Latencies
from coco_tui.capture.stats import MAX_NAMES, OTHERS, Stats
from coco_tui.wire.logfile import LogFile
from tests.wire.logs import answer, ask, event, frame, message, refuse, tell


def counted(lines, step=7):
    stats = Stats()
    for first in range(0, len(lines), step):
        stats.feed(lines[first : first + step])
        # Looking must change nothing.
        stats.methods()
    return stats.to_json()


def test_percentiles_are_by_nearest_rank():
    report = counted([line for n in range(1, 101) for line in (ask(n), answer(n, ms=n))])
    assert report["requests"] == [
        {
            "method": "ping",
            "count": 100,
            "errors": 0,
            "tool_errors": 0,
            "p50_ms": 50,
            "p95_ms": 95,
            "p99_ms": 99,
            "max_ms": 100,
        }
    ]


def test_tools_add_up_to_their_method_and_errors_are_told_apart():
    calls = [ask(n, "tools/call", {"name": name}) for n, name in enumerate("aabc")]
    replies = [answer(0, {"isError": True}, ms=4), refuse(1, ms=6), answer(2, {"x": {"isError": True}}, ms=2)]
    report = counted([event("connect"), *calls, b"oops", *replies, tell("n"), event("disconnect", ms=9)])
    rows = [list(row.values()) for row in report["requests"] + report["tools"]]
    assert rows == [
        ["tools/call", 4, 1, 1, 4, 6, 6, 6],
        ["a", 2, 1, 1, 4, 6, 6, 6],
        ["b", 1, 0, 0, 2, 2, 2, 2],
        ["c", 1, 0, 0, None, None, None, None],
    ]
    assert report["notifications"] == [{"method": "n", "count": 1}]
    assert report["summary"] == {
        "frames": 8,
        "unmatched": 1,
        "sessions": 1,
        "connects": 1,
        "disconnects": 1,
        "duration_ms": 9,
        "transports": {"stdio": 8},
        "damaged": 1,
    }


def test_odd_messages_are_still_counted():
    batch = frame(
        "c2s",
        [message(id=1, method="tools/call", params={"name": "a"}), message(id=2, method="m", params=[])],
    )
    untimed = b'{"dir":"s2c","frame":{"id":2,"result":null}}'
    report = counted([batch, answer(1, {"isError": True}, ms=-5), untimed])
    assert [(row["count"], row["tool_errors"], row["p50_ms"]) for row in report["requests"]] == [
        (1, 0, None),
        (1, 1, 0),
    ]


def test_names_past_the_limit_are_counted_together():
    report = counted([ask(n, f"m{n}") for n in range(MAX_NAMES + 5)], step=500)
    assert (report["requests"][0]["method"], report["requests"][0]["count"]) == (OTHERS, 5)


@pytest.mark.parametrize("padding", range(0, 2400, 300))
def test_a_file_counted_in_halves_gives_the_same_stats(tmp_path, monkeypatch, padding):
    monkeypatch.setattr(parallel_stats, "LARGE_BYTES", 0)
    calls = [ask(n, "tools/call", {"name": f"t{n % 2}"}, ms=n) for n in range(6)]
    lines = [event("x", text="x" * padding), *calls, tell("n"), b"oops", answer(0, ms=9), refuse(1, ms=20)]
    lines += [
        ask(7, session_id="s"),
        event("connect"),
        answer(2, ms=30),
        answer(7, ms=40, session_id="s"),
        tell("n"),
        ask(2),
    ]
    (tmp_path / "log").write_bytes(b"\n".join([*lines, b"{"]))
    log = LogFile(tmp_path / "log")
    stats = parallel_stats.count_file(log)
    assert (stats.to_json(), stats.damaged, log.partial_line) == (counted(lines), [8], len(lines))


def test_many_latencies_stay_within_the_stated_error():
    chance, latencies = random.Random(1), Latencies()
    samples = [chance.lognormvariate(-5, 2) for _ in range(3 * EXACT_SAMPLES)]
    for first in range(0, len(samples), 7000):
        latencies.add(samples[first : first + 7000])
    samples.sort()
    exact = [samples[len(samples) * percent // 100 - 1] for percent in (50, 99)]
    assert latencies.percentiles(50, 99) == pytest.approx(exact, rel=0.004)
    assert latencies.longest == samples[-1]
    assert sum(bar.size for bar in latencies.histogram()) == len(samples)


def test_a_histogram_spans_its_durations_without_gaps():
    latencies = Latencies()
    assert latencies.histogram() == []
    latencies.add([0.001, 0.0015, 0.007])
    assert latencies.histogram() == [(0.001, 0.002, 2), (0.002, 0.005, 0), (0.005, 0.01, 1)]
