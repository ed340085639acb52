"""A call through the gateway beside a direct one; its start; a search among many tools; its ranking."""

import json
import re
import sqlite3
import statistics
import subprocess
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

from coco_tui.cli.serve import DEFAULT_MODEL
from coco_tui.gateway.ranking import ToolRanker
from tests.benchmarks.launchers import COCO, STRESS, fresh_environment, real_contracts
from tests.benchmarks.report_row import Row
from tests.gateway.ranking_quality import EVERYDAY, HARD, real_tools, share_in_top

_SERVE = [COCO, "--cli", "serve", "--model", "none"]
_HANDSHAKE = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "b", "version": "1"},
}


@contextmanager
def _saved(*flags):
    with fresh_environment() as environment:
        add = [COCO, "--cli", "servers", "add", "stress", "stdio", "--", *STRESS, *flags]
        subprocess.run(add, env=environment, check=True, capture_output=True)
        yield environment


@contextmanager
def _talking(command, environment):
    """Gives a function that makes a request, and returns the seconds until its reply was read."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def ask(method, **params):
            line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()
            started = time.perf_counter()
            process.stdin.write(line + b"\n")
            process.stdin.flush()
            reply = process.stdout.readline()
            elapsed = time.perf_counter() - started
            assert b'"result"' in reply[:50], reply
            assert b'"isError"' not in reply, reply
            return elapsed

        ask("initialize", **_HANDSHAKE)
        yield ask


def _ms(seconds):
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 0}f} ms"


def _row(work, pairs, peer, most_added):
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    target = f"at most {_ms(most_added)} more"
    return Row(
        work, _ms(ours), f"{peer} {_ms(theirs)}", f"{ours / theirs:.1f}×", target, ours - theirs <= most_added
    )


def _calls(environment):
    with _talking(_SERVE, environment) as through, _talking(STRESS, environment) as direct:
        for work, tool, arguments, count, most_added in [
            ("A call through the gateway", "add", {"a": 1, "b": 2}, 2000, 0.001),
            ("A 10 MB result through the gateway", "text", {}, 5, 0.25),
        ]:
            wrapped = {"name": f"stress__{tool}", "arguments": arguments}
            pairs = [
                (
                    through("tools/call", name="call_tool", arguments=wrapped),
                    direct("tools/call", name=tool, arguments=arguments),
                )
                for _ in range(count)
            ]
            yield _row(work, pairs, "direct", most_added)


def _until_answered(command, environment, method, **params):
    started = time.perf_counter()
    with _talking(command, environment) as ask:
        ask(method, **params)
        return time.perf_counter() - started


def _start(work, environment, flags, most_added):
    search = {"name": "find_tools", "arguments": {"request": "add two numbers"}}
    pairs = [
        (
            _until_answered(_SERVE, environment, "tools/call", **search),
            _until_answered([*STRESS, *flags], environment, "tools/list"),
        )
        for _ in range(5)
    ]
    return _row(work, pairs, "direct, until the list", most_added)


def _search(environment, flags):
    # Every generated tool matches, which is the most work.
    search = {"name": "find_tools", "arguments": {"request": "the generated tool with field 7"}}
    with _talking(_SERVE, environment) as through, _talking([*STRESS, *flags], environment) as direct:
        pairs = [(through("tools/call", **search), direct("tools/list")) for _ in range(11)]
    return _row("A search that all of 5,000 tools match", pairs, "direct list", 0.05)


def _plain_bm25(tools):
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE tools USING fts5(name, description, tokenize = 'porter unicode61')")
    index.executemany("INSERT INTO tools VALUES (?, ?)", [(n, t["description"]) for n, t in tools.items()])

    def rank(request, count):
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", request))
        rows = index.execute("SELECT name FROM tools(?) ORDER BY rank LIMIT ?", [query, count])
        return SimpleNamespace(names=[name for (name,) in rows])

    return SimpleNamespace(rank=rank)


def _ranking():
    if not (contracts := real_contracts("the ranking")):
        return
    tools = real_tools(contracts)
    for method, model, target in [("words", "", 0.7), ("meaning and words", DEFAULT_MODEL, 0.9)]:
        ranker = ToolRanker(model, print)
        with closing(ranker.semantic):
            ranker.update(tools)
            while ranker.semantic.is_possible and ranker.semantic.disabled_reason:
                time.sleep(0.05)
            if model and ranker.semantic.disabled_reason:
                print(f"Not measured: {ranker.semantic.disabled_reason}")
                continue
            for part, parts in [("tuning", ["tuning"]), ("hard held-out", HARD), ("everyday", EVERYDAY)]:
                ours, plain = (share_in_top(each, 5, *parts) for each in (ranker, _plain_bm25(tools)))
                work = f"Right tool in the top five by {method}, {part} requests"
                yield Row(
                    work,
                    f"{ours:.0%}",
                    f"plain BM25 {plain:.0%}",
                    f"{ours / plain:.1f}×",
                    f"{target:.0%}",
                    ours >= target,
                )


def measure():
    with _saved() as environment:
        yield from _calls(environment)
        yield _start("Gateway launch until the first search", environment, (), 0.25)
    with _saved(*(many := ("--tools", "5000"))) as environment:
        yield _start("The same with 5,000 tools", environment, many, 2)
        yield _search(environment, many)
    yield from _ranking()
