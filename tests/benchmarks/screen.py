"""Every kind of large input in the TUI. $SCALE multiplies the sizes, and $ONLY picks parts by name."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.benchmarks import launchers
from tests.benchmarks.launchers import DOWN, ENTER, ctrl
from tests.benchmarks.tui_timer import ESCAPE, session

SCALE = float(os.environ.get("SCALE", 1))
PAYLOADS = [sys.executable, str(Path(__file__).with_name("payload_server.py")), str(SCALE)]
PAGE_DOWN = "\x1b[6~"
RESULTS = {
    "line": f"{10 * SCALE:g} MB on one line",
    "markdown": f"{10 * SCALE:g} MB of Markdown",
    "keys": f"An object of {100_000 * SCALE:,.0f} keys",
    "deep": f"Nesting {min(400 * SCALE, 480):.0f} deep",
    "image": f"A {20 * SCALE:g} MB image",
}


def measure():
    only = os.environ.get("ONLY", "").split()
    for part in (results, results_over_http, lists, form, flood, flood_over_http, capture):
        if part.__name__ in only or not only:
            yield from part()


@contextmanager
def payloads(*, over_http=False):
    if not over_http:
        with session(f"stdio:{shlex.join(PAYLOADS)}") as coco:
            coco.do("", "markdown")
            yield coco
        return
    with subprocess.Popen([*PAYLOADS, "http"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with session(server.stdout.readline().strip()) as coco:
                coco.do("", "markdown")
                yield coco
        finally:
            server.kill()


def show_result(coco, name, title):
    # The first call lets the server make its result, so that the second times Coco alone.
    coco.do(f"/{name}{ENTER}{ctrl('r')}{ctrl('o')}", "call-1")
    return coco.step(f"{title}: show", ctrl("r"), "call-2", parses=True)


def results():
    for name, title in RESULTS.items():
        with payloads() as coco:
            yield show_result(coco, name, title)
            yield coco.step(f"{title}: scroll", PAGE_DOWN + "G")
            yield coco.step(f"{title}: search", "/last-value", "1 of 1")
            coco.do(ENTER + ESCAPE)
            yield coco.step(f"{title}: unfold all", "g*G")
            yield coco.step(f"{title}: resize", coco.resize)
            yield coco.step(f"{title}: as JSON, then as wire text", "rrG")
            yield coco.step(f"{title}: copy", "yr", "Save to a file" if SCALE >= 1 else None)
            coco.do(ENTER)
            coco.do(ESCAPE)
            yield coco.step(f"{title}: from the history", "4", "tools/call", parses=True)
            yield coco.step(f"{title}: unfold in the log", f"{ctrl('l')}G{ENTER}", parses=True)
            yield coco.step(f"{title}: off it and back, in the log", "kj")


def results_over_http():
    for name in ("line", "keys"):
        with payloads(over_http=True) as coco:
            yield show_result(coco, name, f"{RESULTS[name]}, over HTTP")


def lists():
    count = int(5000 * SCALE)
    with session(f"stdio:{shlex.join([*launchers.STRESS, '--tools', str(count)])}") as coco:
        yield coco.step(f"{count:,} tools: launch", "", "tool_00001", parses=True)
        yield coco.step(
            f"{count:,} tools: Down 100 times, then the end", DOWN * 100 + "G", f"tool {count - 1}"
        )
        yield coco.step(f"{count:,} tools: filter", "/tool_00499", "Generated tool 499")
        coco.do(ENTER + ESCAPE)
        yield coco.step(f"{count:,} tools: lint", f"{ctrl('p')}lint{ENTER}", "A model is sent")
        yield coco.step(f"{count:,} tools: reconnect and compare", "C", "Contract unchanged", parses=True)
        yield coco.step(f"{count:,} tools: timeline", f"5/time{ENTER}", "Last seen")
        yield coco.step(f"{count:,} tools: export", f"{ctrl('p')}export the snap{ENTER}{ENTER}", "Saved")
    if not (contracts := launchers.real_contracts("the walk through Notion's tools")):
        return
    notion = next(contracts.glob("notion-*.json"))
    names = [tool["name"] for tool in json.loads(notion.read_text())["tools"]]
    with session(f"stdio:{shlex.join([*launchers.STRESS, '--contract', str(notion)])}") as coco:
        coco.do("", names[0])
        yield coco.step(f"Down through Notion's {len(names)} tools", DOWN * len(names), f"─ {names[-1]}")


def form():
    title = f"A form of {200 * SCALE:,.0f} fields"
    with payloads() as coco:
        yield coco.step(f"{title}: open", f"/form{ENTER}{ENTER}", "field_3")
        yield coco.step(f"{title}: type 20 characters", "typed into the field", "typed into the field")
        yield coco.step(f"{title}: run", ctrl("r"), "form-finished")
        coco.do(ctrl("t"))
        rows = [{"n": n, "text": "x" * 80} for n in range(int(10_000 * SCALE))]
        for name, indent in (("on one line", None), ("indented", 1)):
            pasted = json.dumps({"field_0": f"pasted-{indent}", "field_3": rows}, indent=indent)
            title = f"{len(pasted) / 1e6:.1f} MB in Raw, {name}"
            yield coco.step(f"{title}: paste", f"\x1b[200~{pasted}\x1b[201~", '"text"')
            yield coco.step(f"{title}: type", " ")
            yield coco.step(f"{title}: run", ctrl("r"))
            yield coco.step(f"{title}: to the form", ctrl("t"), f"pasted-{indent}")
            coco.do(ctrl("t"))


def flood(over_http=False):
    count = int(1e6 * SCALE)
    title = f"{count:,} notifications{', over HTTP' * over_http}"
    with payloads(over_http=over_http) as coco:
        coco.do(f"/flood{ENTER}")
        yield coco.step(f"{title}: take in and follow", ctrl("r"), f"line {count - 1}")
        if not over_http:
            yield from read_log(coco, title, ctrl("l"), count)
            yield coco.step(f"{title}: stats", f"{ctrl('p')}stats{ENTER}", f"{count + 7:,} frames")
            yield coco.step(f"{title}: export", f"{ctrl('p')}export the wire{ENTER}{ENTER}", "Saved")


def flood_over_http():
    yield from flood(over_http=True)


def read_log(coco, title, focus, count):
    yield coco.step(f"{title}: filter", f'{focus}/line {count - 2}"', "1 of ")
    yield coco.step(f"{title}: filter by a pattern", ctrl("u") + r"line \d+777\b", "777")
    coco.do(ENTER + ESCAPE)


def capture():
    envelope = (
        '{"ts":"2026-12-01T10:00:00.000123Z","dir":"%s","transport":"stdio","frame":{"jsonrpc":"2.0",%s}}\n'
    )
    asked = envelope % ("c2s", '"id":%d,"method":"tools/call","params":{"name":"work","arguments":{}}')
    answered = envelope % ("s2c", '"id":%d,"result":{"content":[{"type":"text","text":"%s line %d"}]}')
    count = int(1e6 * SCALE)
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(asked % n + answered % (n, "x" * 1680, n) for n in range(count))
        file.flush()
        title = f"A {file.tell() / 1e9:.1f} GB capture"
        with session(file.name) as coco:
            yield coco.step(f"{title}: launch", "", "tools/call work", parses=True, rests=False)
            yield coco.step(f"{title}: read to the end", "G", f"#{count - 1}")
            yield from read_log(coco, title, "", count)
            yield coco.step(f"{title}: stats", "2", f"{2 * count:,} frames")
