import asyncio
import json
import signal
import subprocess
import sys
import tracemalloc
from contextlib import asynccontextmanager
from itertools import cycle

import pytest

from coco_tui.client.calls import CALL_TOOL, Call
from coco_tui.client.connection import ClientContext, Connection
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.load import runner
from coco_tui.load.report import load_report
from coco_tui.load.runner import LoadPlan, LoadRunner
from coco_tui.reports.render import render
from tests.board.support import coco, finished, started, tool
from tests.capture.commands import COCO
from tests.support.pty_process import PtyProcess
from tests.support.scripted import silence, text_result, until

QUICK_SERVER = """
import json, sys
for line in sys.stdin:
    if "id" in (request := json.loads(line)):
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {}, "content": []}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


@asynccontextmanager
async def connected(spec):
    connection = Connection(spec, ClientContext())
    await connection.connect()
    try:
        yield connection
    finally:
        await connection.disconnect()


async def results_of(server, plan, timeout=None):
    async with connected(server.spec()) as connection:
        run = LoadRunner(connection, Call(CALL_TOOL, "work", {}, timeout), plan)
        await run.complete()
        return run.results()


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("http", "modern"), ("sse", "legacy")])
async def test_exactly_the_asked_calls_are_made_and_that_many_at_once(serve, transport, era):
    server, waiting = await serve(transport, era), []
    together = asyncio.Barrier(6)

    async def work(asked):
        waiting.append(asked)
        assert len(waiting) <= 6
        await together.wait()
        waiting.remove(asked)
        return text_result("done")

    server.on["tools/call"] = work
    results = await results_of(server, LoadPlan(concurrency=6, requests=30))
    assert (results.started, results.ok, len({asked.id for asked in server.got("tools/call")})) == (
        30,
        30,
        30,
    )


async def test_each_kind_of_error_is_counted_apart(serve):
    server = await serve("http")
    moves = cycle(
        [
            lambda asked: text_result("done"),
            lambda asked: text_result("no \x1b[2Jrain") | {"isError": True},
            lambda asked: asked.refuse(-32602),
            lambda asked: asked.http.respond(502),
            silence,
        ]
    )
    server.on["tools/call"] = lambda asked: next(moves)(asked)
    plan = LoadPlan(concurrency=10, requests=10)
    results = await results_of(server, plan, timeout=2)
    report = load_report("work", plan, results).data()
    assert (report["ok"], report["errors"]) == (2, {"tool": 2, "rpc": 2, "timeout": 2, "transport": 2})
    assert sum(bar["count"] for bar in report["histogram"]) == 2
    assert report["latencyMs"]["max"] < 2000 <= report["errorLatencyMs"]["max"]
    text = render(load_report("work", plan, results), "text")
    assert "2 ok, 2 tool errors, 2 JSON-RPC errors, 2 timeouts, 2 transport failures" in text
    assert "2 × tool error: no \\u001b[2Jrain" in text


async def test_at_a_fixed_rate_a_stall_counts_against_the_calls_that_it_held_back(serve):
    server = await serve()

    async def stall_once(asked):
        if len(server.got("tools/call")) == 1:
            await asyncio.sleep(0.5)
        return text_result("done")

    server.on["tools/call"] = stall_once
    results = await results_of(server, LoadPlan(concurrency=1, requests=20, rate=200))
    (quickest,), (round_trip,) = results.latencies.percentiles(0), results.round_trips.percentiles(0)
    assert round_trip < 0.4 <= quickest


async def test_a_rate_is_never_exceeded(serve):
    plan = LoadPlan(duration=0.3, rate=20)
    report = load_report("work", plan, await results_of(await serve(), plan)).data()
    assert report["requests"] + report["missed"] == 6
    assert report["throughput"] <= 20


async def test_a_run_s_length_is_its_own_and_not_its_schedule_s(serve):
    plan = LoadPlan(requests=1, rate=0.001)
    report = load_report("work", plan, await results_of(await serve(), plan)).data()
    assert report["elapsedMs"] < 1000 / plan.rate


async def test_when_the_time_is_up_calls_in_flight_finish_and_the_rest_are_missed(serve):
    server = await serve()
    server.on["tools/call"] = lambda _: asyncio.sleep(0.6, text_result("done"))
    results = await results_of(server, LoadPlan(concurrency=1, duration=0.5, rate=20))
    assert (results.started, results.ok, results.missed) == (1, 1, 9)


@pytest.mark.parametrize("rate", [None, 0.001])
async def test_a_dying_server_ends_the_run_also_between_calls(serve, rate):
    server = await serve()
    server.on["tools/call"] = lambda asked: (asked.reply(text_result("done")), asked.out.close())[1]
    results = await results_of(server, LoadPlan(concurrency=2, duration=3600, rate=rate))
    assert "the server exited" in results.failure.message
    assert results.started == results.finished <= 3


async def test_an_http_server_that_goes_away_ends_the_run(serve):
    server = await serve("http")
    running = asyncio.create_task(results_of(server, LoadPlan(duration=3600)))
    await server.first("tools/call")
    await server.close()
    results = await running
    assert results.failure.step == "TCP"


async def test_only_so_many_different_messages_are_kept(serve, monkeypatch):
    monkeypatch.setattr(runner, "MAX_MESSAGES", 3)
    server = await serve()
    server.on["tools/call"] = lambda asked: asked.refuse(-32603, f"trace {asked.id}")
    results = await results_of(server, plan := LoadPlan(requests=10))
    assert (len(results.messages), results.errors["rpc"]) == (3, 10)
    assert "and 7 others" in render(load_report("work", plan, results), "text")


async def test_memory_does_not_grow_with_the_number_of_calls(monkeypatch):
    monkeypatch.setattr("coco_tui.capture.latencies.EXACT_SAMPLES", 100)

    async def kept_after(requests):
        run = LoadRunner(connection, Call(CALL_TOOL, "work", {}), LoadPlan(requests=requests))
        await run.complete()
        assert run.results().ok == requests
        return tracemalloc.get_traced_memory()[0]

    async with connected(ServerSpec(command=(sys.executable, "-c", QUICK_SERVER))) as connection:
        tracemalloc.start()
        try:
            few, many = await kept_after(1_000), await kept_after(21_000)
        finally:
            tracemalloc.stop()
    assert many - few < 20_000 * 4


@pytest.mark.parametrize(
    "shape",
    [
        {"concurrency": 0},
        {"concurrency": 1001},
        {"requests": 0},
        {"duration": 0},
        {"duration": 90_000},
        {"rate": float("nan")},
        {"rate": float("inf")},
        {"rate": 1e-9},
    ],
)
def test_a_run_without_a_sensible_bound_is_refused(shape):
    with pytest.raises(CocoError, match=f"--{next(iter(shape))}"):
        LoadPlan(**shape)


async def test_the_command_is_bounded_by_default_types_its_arguments_and_records_nothing(saved, store):
    server, _ = await saved(transport="stdio")
    server.tools = [tool("work", n={"type": "integer"})]
    result = await coco("load", "server:weather", "work", "-a", "n=2", "--json")
    assert (result.returncode, json.loads(result.stdout)["ok"]) == (0, 100)
    assert [asked.params["arguments"] for asked in server.got("tools/call")] == [{"n": 2}] * 100
    assert store.database.query("SELECT count(*) FROM calls") == [(0,)]
    assert "\r" not in result.stderr


@pytest.mark.parametrize("hints", [{"destructiveHint": True}, {"readOnlyHint": False}])
async def test_no_call_is_made_with_wrong_arguments_or_to_a_destructive_tool_unasked(serve, hints):
    server = await serve("http")
    server.tools = [tool("work", n={"type": "integer"}) | {"annotations": hints}]
    wrong = await coco("load", server.url, "work", "--args", '{"n": "x"}', "--allow-destructive")
    unasked = await coco("load", server.url, "work", "--no-validate")
    assert (wrong.returncode, "break the tool's schema" in wrong.stderr) == (2, True)
    assert (unasked.returncode, "--allow-destructive" in unasked.stderr) == (2, True)
    assert not server.got("tools/call")
    server.on["tools/call"] = lambda asked: asked.refuse(-32603)
    asked = await coco("load", server.url, "work", "-n", "3", "--allow-destructive")
    assert (asked.returncode, "3 JSON-RPC errors" in asked.stdout) == (2, True)


async def test_ctrl_c_cancels_the_calls_in_flight_and_still_reports(saved):
    server, _ = await saved(transport="stdio")
    answers = [text_result("done")] * 5
    server.on["tools/call"] = lambda _: answers.pop() if answers else None
    async with started("load", "server:weather", "work", "-c", "3", "--duration", "1h", "--json") as process:
        await until(lambda: len(server.got("tools/call")) == 8)
        process.send_signal(signal.SIGINT)
        result = await finished(process)
    report = json.loads(result.stdout)
    assert (result.returncode, report["ended"], report["ok"], report["cancelled"]) == (
        130,
        "interrupted",
        5,
        3,
    )
    await until(lambda: len(server.got("notifications/cancelled")) == 3)


def test_a_terminal_gets_a_progress_bar_and_its_cursor_back():
    words = [
        "load",
        "stdio",
        "work",
        "--duration",
        "1h",
        "--rate",
        "50",
        "--",
        sys.executable,
        "-c",
        QUICK_SERVER,
    ]
    with PtyProcess("-m", "coco_tui", "--cli", *words, rows=40) as terminal:
        terminal.wait_until(lambda: terminal.output.count(b"Running [") > 1)
        terminal.send("\x03")
        terminal.see("Throughput")
        assert terminal.exit_code() == 130
    assert terminal.text().count("Running [") == 1
    assert terminal.output.rindex(b"\x1b[?7h") > terminal.output.rindex(b"\x1b[?7l")


@pytest.mark.parametrize(("limit", "code"), [("-Sn", 0), ("-n", 2)])
async def test_a_low_limit_on_open_files_is_raised_or_refused(serve, limit, code):
    server, everyone = await serve("http"), asyncio.Barrier(60)

    async def answer(asked):
        await everyone.wait()
        return text_result("done")

    server.on["tools/call"] = answer
    words = ["sh", "-c", f'ulimit {limit} 40; exec "$@"', "sh", *COCO, "load", server.url, "work"]
    done = await asyncio.to_thread(subprocess.run, [*words, "-c60", "-n60"], capture_output=True)
    assert (done.returncode, len(server.got("tools/call"))) == (code, 0 if code else 60)
    assert (b"the limit is 40" in done.stderr) == bool(code)


@pytest.mark.parametrize(
    ("limits", "code", "exceeded"),
    [
        (["--max-error-rate", "25%", "--max-p99", "1h"], 0, []),
        (["--max-error-rate", "24.9%"], 1, ["2 of 8 calls failed"]),
        (["--max-error-rate", "25%", "--max-p99", "0"], 1, ["the p99 is"]),
        (["--max-p99", "1h"], 2, []),
    ],
)
async def test_a_limit_decides_the_exit_code(serve, limits, code, exceeded):
    server, failing = await serve("http"), cycle([False, False, False, True])
    server.on["tools/call"] = lambda asked: text_result("done") | {"isError": next(failing)}
    done = await coco("load", server.url, "work", "-n8", "--json", *limits)
    sentences = json.loads(done.stdout)["limitsExceeded"]
    assert done.returncode == code
    assert all(each.startswith(start) for each, start in zip(sentences, exceeded, strict=True))


async def test_an_error_rate_without_its_percent_sign_is_refused():
    done = await coco("load", "stdio:./absent", "work", "--max-error-rate", "0.5")
    assert (done.returncode, "percentage" in done.stderr) == (2, True)
