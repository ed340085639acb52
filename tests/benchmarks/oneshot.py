"""One-shot calls to real servers and over HTTP, beside the Inspector's."""

import json
import shutil
import subprocess
import sys
import time
from statistics import median

from tests.benchmarks import launchers
from tests.benchmarks.inspector import faster, side_by_side, timed
from tests.support.mock import mock_command

RUNS = 25
ARGUMENTS = {"a": 2, "b": 3}


def measure():
    with launchers.http_server() as url:
        ours, theirs = coco_command("add", url), inspector_command("add", url, "--transport", "http")
        times = side_by_side(RUNS, lambda: timed(ours), lambda: timed(theirs))
    yield faster("One `--cli call` over HTTP, whole process", times, 4)
    everything = shutil.which("mcp-server-everything") or sys.exit("Put mcp-server-everything on PATH.")
    yield added("server-everything", [everything], "get-sum")
    yield added("a server on the Python SDK", mock_command(), "add")


def coco_command(tool, source, *server):
    words = ["--", *server] if server else []
    return [launchers.COCO, "--cli", "call", source, tool, "--args", json.dumps(ARGUMENTS), *words]


def inspector_command(tool, *server):
    call = ["--method", "tools/call", "--tool-name", tool, "--tool-arg", "a=2", "b=3"]
    return [launchers.inspector_path(), "--cli", *server, *call]


def added(name, server, tool):
    """The time until the result, less that of a client that costs nothing."""
    with launchers.fresh_environment() as environment:
        # On its command line, the Inspector would take the server's options for its own.
        config = f"{environment['HOME']}/servers.json"
        with open(config, "w") as file:
            json.dump({"mcpServers": {"real": {"command": server[0], "args": server[1:]}}}, file)
        ours = coco_command(tool, "stdio", *server)
        theirs = inspector_command(tool, "--config", config, "--server", "real")
        turns = [
            (
                time_to_result(ours, environment),
                bare_call(server, tool, environment),
                time_to_result(theirs, environment),
            )
            for _ in range(RUNS)
        ]
    # A server's start varies by more than Coco adds, and least between runs that follow each other.
    times = median(coco - bare for coco, bare, _ in turns), median(peer - bare for _, bare, peer in turns)
    return faster(f"Added before the result of a call to {name}", times, 8)


def start(command, environment):
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)


def time_to_result(command, environment):
    started = time.perf_counter()
    with start(command, environment) as process:
        first = process.stdout.readline()
        elapsed = time.perf_counter() - started
        assert b"5" in first + process.stdout.read()
    assert process.returncode == 0
    return elapsed


def bare_call(server, tool, environment):
    def send(**message):
        process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        process.stdin.flush()

    def ask(number, method, **params):
        send(id=number, method=method, params=params)
        replies = (each for each in map(json.loads, process.stdout) if "method" not in each)
        return next(replies)["result"]

    started = time.perf_counter()
    with start(server, environment) as process:
        client = {"name": "bare", "version": "1"}
        ask(1, "initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        send(method="notifications/initialized")
        # Both clients list the tools, and a server's first listing can take it 60 ms.
        ask(2, "tools/list")
        result = ask(3, "tools/call", name=tool, arguments=ARGUMENTS)
        elapsed = time.perf_counter() - started
        process.kill()
    assert "5" in result["content"][0]["text"]
    return elapsed
