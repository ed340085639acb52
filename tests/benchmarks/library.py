"""Times the contract, import and history commands on large inputs, beside minimal Python scripts."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from random import Random

from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store
from tests.benchmarks import contracts, launchers
from tests.benchmarks.report_row import Row
from tests.support.history import record

TOOLS, SERVERS, CALLS, CALLED_TOOLS, GIGABYTE = 5_000, 2_000, 100_000, 50, 10**9
PARSE = "import json, sys; [json.load(open(name)) for name in sys.argv[1:]]"
READ_CALLS = (
    "import json, sqlite3, sys\n"
    "for row in sqlite3.connect(sys.argv[1]).execute('SELECT arguments, reply FROM calls'):\n"
    "    print(json.dumps(list(map(json.loads, row))))"
)


def measure(scale=1):
    with launchers.fresh_environment() as environment:
        bench = CommandTimer(environment)
        yield from contract_rows(bench, TOOLS * scale)
        yield import_row(bench, SERVERS * scale)
        yield from history_rows(bench, CALLS * scale)


class CommandTimer:
    def __init__(self, environment):
        self.environment = environment
        self.folder = Path(environment["HOME"])

    def file(self, name, document):
        path = self.folder / name
        path.write_text(json.dumps(document))
        return path

    def seconds(self, *command, code=0):
        """CPU time, which a busy machine changes least."""
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        ended = subprocess.run(
            list(map(str, command)), env=self.environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        assert ended.returncode == code, ended.stderr
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def coco(self, *words, code=0):
        return self.seconds(launchers.COCO, "--cli", *words, code=code)

    def python(self, program, *words):
        return self.seconds(sys.executable, "-c", program, *words)


def row(work, ours, peer, *, under=None, times=None):
    target, is_met = (f"under {under} s", ours < under) if under else (f"{times}×", ours <= times * peer)
    return Row(
        work,
        launchers.milliseconds(ours),
        launchers.milliseconds(peer),
        f"{ours / peer:.1f}×",
        target,
        is_met,
    )


def contract_rows(bench, count):
    tools = contracts.tools(count)
    before = bench.file("before.json", {"tools": tools})
    parsing = bench.python(PARSE, before, before)
    for every, share in ((100, "one in 100"), (1, "each")):
        after = bench.file("after.json", {"tools": contracts.edited(tools, every)})
        work = f"`diff` of {count:,} tools, {share} changed (peer: parsing both)"
        yield row(work, bench.coco("diff", before, after, code=1), parsing, under=1)
    work = f"`lint` of {count:,} tools (peer: parsing them)"
    yield row(work, bench.coco("lint", before), bench.python(PARSE, before), under=1)


def import_row(bench, count):
    entries = {
        f"server-{n}": {"command": "true", "args": [f"--port={n}"], "env": {"API_TOKEN": f"t{n}-9f8e7d6c"}}
        for n in range(count)
    }
    config = bench.file("config.json", {"mcpServers": entries})
    work = f"`import-config` of {count:,} servers with secrets (peer: parsing them)"
    return row(work, bench.coco("import-config", config), bench.python(PARSE, config), under=2)


def history_rows(bench, count):
    path, random, tools = bench.folder / "calls.db", Random(2), contracts.tools(CALLED_TOOLS)
    store = Store(path, SecretStore(bench.folder / "secrets.json", use_keyring=False))
    server = store.servers.save(ServerSpec(name="busy", command=("true",))).id
    # Every tool breaks and no call is refused, so each call has to be judged.
    stricter = json.loads(json.dumps(tools))
    for tool in stricter:
        tool["inputSchema"]["additionalProperties"] = False
    for number, tool in enumerate(random.choices(tools, k=count)):
        arguments = contracts.value(random, tool["inputSchema"])
        store.calls.add(
            server, record(tool["name"], arguments, f"{contracts.sentence(random, 30)} n{number}")
        )

    idle, reading = bench.coco("history", "--db", path, "--limit", 1), bench.python(READ_CALLS, path)
    search = ("history", "--db", path, "--grep", "n4242")
    yield row(f"Searching {count:,} calls (peer: listing one)", bench.coco(*search), idle, under=0.2)
    work = f"Exporting {count:,} calls (peer: bare sqlite3 and json)"
    yield row(work, bench.coco("history", "--db", path, "--format", "jsonl"), reading, times=2)
    sides = bench.file("before.json", {"tools": tools}), bench.file("after.json", {"tools": stricter})
    work = f"`diff` that judges {count:,} recorded calls (peer: the same)"
    yield row(work, bench.coco("diff", *sides, "--db", path, "--server", "busy", code=1), reading, times=2)

    small = bench.coco(*search)
    image = {"type": "image", "mimeType": "image/png", "data": "QUJD" * 2_500_000}
    large = record(reply=json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": [image]}}).encode())
    for _ in range(GIGABYTE // len(large.reply)):
        store.calls.add(server, large)
    store.close()
    yield row("That search with 1 GB of results more (peer: without)", bench.coco(*search), small, times=1.5)
