"""Reading a million frames, beside jq; a ping through `capture`, beside a direct one."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from coco_tui.wire.recorder import Recorder
from tests.benchmarks.launchers import COCO, STRESS, fresh_environment
from tests.benchmarks.report_row import Row

FRAMES = 1_000_000
_ROUNDS = 3
_PINGS = 5000
_CITY = {"city": {"type": "string", "minLength": 1}}
_FORECAST = {"type": "object", "properties": {"high": {"type": "number"}}, "required": ["high"]}
_TOOLS = [
    {
        "name": "forecast",
        "inputSchema": {
            "type": "object",
            "properties": {**_CITY, "days": {"type": "integer", "maximum": 10}},
        },
        "outputSchema": _FORECAST,
    },
    {"name": "search", "inputSchema": {"type": "object", "properties": _CITY, "required": ["city"]}},
]


def _exchange(chance, number):
    """A method, its params and the body of its reply. No two calls have the same arguments."""
    draw, text = chance.random(), {"type": "text", "text": f"result {number} of the day"}
    if draw < 0.3:
        params = {"name": "forecast", "arguments": {"city": f"city {number}", "days": number % 10}}
        return "tools/call", params, {"result": {"content": [], "structuredContent": {"high": number / 8}}}
    if draw < 0.7:
        result = {"content": [text], **({"isError": True} if draw < 0.32 else {})}
        return "tools/call", {"name": "search", "arguments": {"city": f"city {number}"}}, {"result": result}
    if draw < 0.88:
        uri = f"file:///notes/{number}.md"
        return (
            "resources/read",
            {"uri": uri},
            {"result": {"contents": [{"uri": uri, "text": "a short note"}]}},
        )
    if draw < 0.9:
        return "prompts/get", {"name": "gone"}, {"error": {"code": -32602, "message": "no such prompt"}}
    return "ping", {}, {"result": {}}


def write_log(path, frames):
    """Sessions of 50,000 frames: calls, reads, errors, log notifications and stderr lines."""
    chance, now, written = random.Random(1), 1_800_000_000 * 10**9, 0
    encode = json.JSONEncoder(separators=(",", ":")).encode
    with open(path, "wb") as file:
        recorder = Recorder(file.write, clock=lambda: now)

        def say(direction, **message):
            nonlocal now, written
            now, written = now + int(chance.lognormvariate(15, 1)), written + 1
            recorder.frame(direction, "stdio", encode({"jsonrpc": "2.0", **message}).encode())

        while written < frames:
            session, stop = f"{chance.getrandbits(32):08x}", min(written + 50_000, frames)
            recorder.label_frames(session_id=session)
            recorder.event("connect", session_id=session)
            hello, info = {"protocolVersion": "2025-11-25"}, {"name": "bench", "version": "1"}
            offered = {name: {} for name in ("tools", "resources", "prompts", "logging")}
            say("c2s", id=0, method="initialize", params={**hello, "capabilities": {}, "clientInfo": info})
            say("s2c", id=0, result={**hello, "capabilities": offered, "serverInfo": info})
            say("c2s", method="notifications/initialized")
            say("c2s", id=1, method="tools/list")
            say("s2c", id=1, result={"tools": _TOOLS})
            while written < stop:
                number = written
                method, params, body = _exchange(chance, number)
                say("c2s", id=number, method=method, params=params)
                if chance.random() < 0.2:
                    say(
                        "s2c",
                        method="notifications/message",
                        params={"level": "info", "data": f"at {number}"},
                    )
                if chance.random() < 0.01:
                    recorder.event("stderr", text=f"working on {number}", session_id=session)
                say("s2c", id=number, **body)


def _seconds(command, environment):
    started = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, env=environment, check=True)
    return time.perf_counter() - started


def _round_trip(command, environment):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as server:
        times = []
        for number in range(_PINGS):
            ping = b'{"jsonrpc":"2.0","id":%d,"method":"ping"}\n' % number
            started = time.perf_counter()
            os.write(server.stdin.fileno(), ping)
            reply = server.stdout.readline()
            times.append(time.perf_counter() - started)
            assert json.loads(reply)["id"] == number
    return statistics.median(times)


def measure_reading(folder, environment):
    log = Path(folder, "million.jsonl")
    write_log(log, FRAMES)
    jq = shutil.which("jq") or sys.exit("Put jq on PATH.")
    commands = {
        "jq": [jq, "-c", ".frame.id", log],
        "stats": [COCO, "--cli", "stats", log],
        "view --grep": [COCO, "--cli", "view", "--grep", '"isError":true', log],
        "check": [COCO, "--cli", "check", "--strict", log],
    }
    rounds = [{name: _seconds(each, environment) for name, each in commands.items()} for _ in range(_ROUNDS)]
    best = {name: min(each[name] for each in rounds) for name in commands}
    peer = best.pop("jq")
    return [
        Row(
            f"`{name}`, a million frames ({log.stat().st_size / 1e6:.0f} MB)",
            f"{seconds:.2f} s",
            f"jq {peer:.2f} s",
            f"{peer / seconds:.1f}× faster",
            "1.5× faster" if name == "check" else "4× faster",
            peer / seconds >= (1.5 if name == "check" else 4),
        )
        for name, seconds in best.items()
    ]


def measure_ping(folder, environment):
    log = Path(folder, "pings.jsonl")
    wrapped = [COCO, "--cli", "capture", "-o", log, "--", *STRESS]
    rounds = [(_round_trip(STRESS, environment), _round_trip(wrapped, environment)) for _ in range(5)]
    assert log.read_bytes().count(b'"frame"') == 2 * _PINGS * len(rounds)
    direct, through = map(statistics.median, zip(*rounds, strict=True))
    return Row(
        "A ping's round trip through `capture`",
        f"{through * 1e6:.0f} µs",
        f"direct {direct * 1e6:.0f} µs",
        f"{through / direct:.2f}×",
        "within 2.5×",
        through / direct <= 2.5,
    )


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, fresh_environment() as environment:
        return [*measure_reading(folder, environment), measure_ping(folder, environment)]
