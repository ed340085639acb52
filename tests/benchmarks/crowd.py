"""Measures the TUI with many servers, with a large database and while idle."""

import json
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from coco_tui.config.server_spec import ServerSpec
from coco_tui.secrets.secret_store import SecretStore
from coco_tui.store.store import Store
from tests.benchmarks import launchers
from tests.benchmarks.launchers import DOWN, ENTER, UP, ctrl, milliseconds
from tests.benchmarks.report_row import Row
from tests.benchmarks.screen import SCALE
from tests.benchmarks.tui_timer import ESCAPE, cpu_seconds, session
from tests.support.history import record

SAVED, CONNECTED, CALLS = int(200 * SCALE), min(int(50 * SCALE), 200), int(100_000 * SCALE)
IDLE_SECONDS = 5


def measure():
    with database(SAVED, CALLS, 10**9) as large, database(1, 0, 0) as small:
        ours, base = (median(launch(each) for _ in range(5)) for each in (large, small))
        work = f"Launch with {SAVED:,} servers and a 1 GB database (peer: one, empty)"
        yield Row(
            work, milliseconds(ours), milliseconds(base), f"{ours / base:.2f}×", "1.25×", ours <= 1.25 * base
        )
        with session("--db", large) as coco:
            coco.do("", "server-000")
            yield from history(coco)
            yield from many_servers(coco)
    yield idle()


@contextmanager
def database(servers, calls, size):
    with launchers.fresh_environment() as environment:
        path = Path(environment["HOME"], "coco.db")
        store = Store(path, SecretStore(path.with_name("secrets.json"), use_keyring=False))
        specs = (ServerSpec(name=f"server-{n:03}", command=tuple(launchers.STRESS)) for n in range(servers))
        ids = [store.servers.save(spec).id for spec in specs]
        for n in range(calls):
            store.calls.add(ids[0], record("echo", {"n": n}, f"word-{n} and some other words"))
        image = {"type": "image", "mimeType": "image/png", "data": "QUJD" * 2_500_000}
        large = record(reply=json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"content": [image]}}).encode())
        for _ in range(size // len(large.reply)):
            store.calls.add(ids[-1], large)
        store.close()
        yield path


def launch(path):
    with (
        launchers.fresh_environment() as environment,
        launchers.Terminal([launchers.COCO, "--db", path], environment) as terminal,
    ):
        return terminal.wait_for("server-000")


def history(coco):
    title = f"{CALLS:,} calls"
    yield coco.step(f"{title}: open the history", "4", f"#{CALLS} ")
    yield coco.step(f"{title}: go to the oldest", "G", "word-0 and")
    yield coco.step(f"{title}: search", f"/word-{CALLS // 2}", f"word-{CALLS // 2} and")
    coco.do(ENTER + ESCAPE)
    yield coco.step(f"{title}: export", f"{ctrl('p')}export the history{ENTER}{ENTER}", "Saved")
    coco.do("1s")
    yield coco.step(f"{SAVED:,} servers: the status board", "B", "unchecked")
    coco.do("s")


def many_servers(coco):
    keys = f"c{DOWN}" * (CONNECTED - 1) + ENTER
    yield coco.step(f"Connecting {CONNECTED} servers", keys, "Add two numbers")
    coco.do(f"/flood{ENTER}{ENTER}{int(1e6 * SCALE)}")
    coco.send(f"{ctrl('r')}{ESCAPE}")
    coco.terminal.wait_for("line ")
    time.sleep(0.2)
    yield coco.step(
        f"{CONNECTED} servers, one flooding: call another", f"s{UP}{ENTER}/exact{ENTER}{ctrl('r')}", "edge"
    )


def idle():
    with launchers.coco_tui() as terminal:
        terminal.wait_for("Add two numbers")
        terminal.settle(quiet=2, limit=10)
        busy, written = cpu_seconds(terminal.pid), len(terminal.output)
        terminal.settle(quiet=IDLE_SECONDS, limit=IDLE_SECONDS)
        busy, written = cpu_seconds(terminal.pid) - busy, len(terminal.output) - written
    figures = f"{busy * 1000:.0f} ms of CPU, {written} bytes"
    return Row(
        f"Idle for {IDLE_SECONDS} s", figures, "", "", "a clock tick, no bytes", busy < 0.015 and not written
    )
