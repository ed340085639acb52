"""Times a collection of calls with expectations, beside the same tests in mcp-aegis."""

import json
import shlex
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from tests.benchmarks import launchers
from tests.benchmarks.inspector import faster, side_by_side

CALLS, RUNS = 1000, 7
AEGIS_TEST = """
  - it: "sum {number}"
    request:
      jsonrpc: "2.0"
      id: "t{number}"
      method: "tools/call"
      params:
        name: "add"
        arguments:
          a: {number}
          b: 1
    expect:
      response:
        jsonrpc: "2.0"
        id: "t{number}"
        result:
          content:
            - type: "text"
              text: "{total}"
"""


def measure():
    if not (aegis := shutil.which("mcp-aegis")):
        print("Not measured: the collection needs mcp-aegis on PATH", file=sys.stderr)
        return
    with launchers.fresh_environment() as environment:
        folder = Path(environment["HOME"])
        write_tests(folder)

        def timed(*command):
            started = time.perf_counter()
            done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
            said = (done.stdout + done.stderr).replace(",", "")
            assert (done.returncode, f"{CALLS} passed" in said) == (0, True), done
            return time.perf_counter() - started

        ours = partial(timed, launchers.COCO, "--cli", "run", "sums.json")
        theirs = partial(timed, aegis, "sums.test.mcp.yml", "--config", "aegis.json")
        work = f"A collection of {CALLS:,} calls with two expectations each (peer: mcp-aegis)"
        yield faster(work, side_by_side(RUNS, ours, theirs), 2)


def write_tests(folder):
    calls, tests = [], []
    for number in range(CALLS):
        arguments, block = {"a": number, "b": 1}, {"type": "text", "text": str(number + 1)}
        expect = [{"path": f"$.content[0].{name}", "equals": value} for name, value in block.items()]
        calls.append({"name": f"sum {number}", "tool": "add", "arguments": arguments, "expect": expect})
        tests.append(AEGIS_TEST.format(number=number, total=number + 1))
    (folder / "sums.test.mcp.yml").write_text("description: sums\ntests:" + "".join(tests))
    documents = {
        "sums.json": {"cocoCollection": 1, "server": f"stdio:{shlex.join(launchers.STRESS)}", "calls": calls},
        "aegis.json": {"name": "stress", "command": launchers.STRESS[0], "args": launchers.STRESS[1:]},
    }
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document))
