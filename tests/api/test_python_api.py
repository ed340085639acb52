"""The public Python API, against real server processes."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import coco_tui
from coco_tui import CocoError
from tests.support.client import is_running
from tests.support.mock import mock_command, mock_http

MANUAL = Path(__file__).parents[2] / "docs" / "python.md"
# It starts quickly, and outlives its stdin if it is given a file to write its process id to.
SERVER = """
import json, os, sys, time
if sys.argv[1:]:
    open(sys.argv[1], "w").write(str(os.getpid()))
print("starting", file=sys.stderr, flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, params = request["method"], request.get("params", {})
    if "id" not in request or params.get("name") == "hang" or os.environ.get("MUTE"):
        continue
    if method == "initialize":
        result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s"}}
    elif method == "tools/list":
        result = {"tools": [{"name": "echo", "inputSchema": {"properties": {"n": {"type": "integer"}}}}]}
    else:
        print("got", params["arguments"].get("n"), file=sys.stderr, flush=True)
        result = {"content": [{"type": "text", "text": json.dumps(params["arguments"])}]}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
if sys.argv[1:]:
    time.sleep(60)
"""
ECHO = [sys.executable, "-c", SERVER]


@pytest.mark.parametrize("example", re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S), ids=len)
def test_the_manuals_examples_run(example, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))
    exec(example, {})


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import coco_tui; print(*set(sys.modules) - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["coco_tui"]


def test_the_stub_and_the_package_have_the_same_names():
    stub = Path(coco_tui.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == sorted(coco_tui.__all__)
    assert all(getattr(coco_tui, name).__name__ == name for name in coco_tui.__all__)


def test_a_call_is_exact_silent_and_has_its_own_stderr(capfd, private_home):
    with coco_tui.connect(ECHO) as server:
        results = [server.call("echo", {"n": n}) for n in (1, 2**80 + 1)]
        assert "did you mean echo?" in server.call("ecko").warnings[0]
    assert [(each.data["n"], each.stderr) for each in results] == [(n, f"got {n}") for n in (1, 2**80 + 1)]
    assert capfd.readouterr() == ("", "")
    assert not list(private_home.iterdir())


async def test_the_sync_api_works_in_a_running_loop_and_from_threads():
    with coco_tui.connect(ECHO) as server, ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda n: server.call("echo", {"n": n}).data["n"], range(50))) == [*range(50)]


def test_failures_are_coco_errors():
    with coco_tui.connect(ECHO) as server:
        for words, arguments in [("validate=False", {"n": "x"}), ("as JSON", {"n": {1}}), ("a dict", [1])]:
            with pytest.raises(CocoError, match=words):
                server.call("echo", arguments)
        with pytest.raises(CocoError, match="timeout"):
            server.call("hang", timeout=0.05)
        assert server.call("echo", {"n": "x"}, validate=False).data == {"n": "x"}
    with pytest.raises(CocoError, match="not connected"):
        server.call("echo")


@pytest.mark.parametrize(
    ("source", "options", "words"),
    [
        ("stdio:no-such-program", {}, "command not found"),
        ("server.py", {}, "not a live server"),
        (7, {}, "not a source"),
        (ECHO, {"timout": 1}, "unknown option 'timout'"),
        (ECHO, {"env": {"A": 1}}, "expected str, not int"),
        (ECHO, {"roots": "src"}, "expected list"),
        (ECHO, {"answers": "missing.json"}, "missing.json"),
    ],
)
def test_a_bad_source_or_option_is_explained(source, options, words):
    with pytest.raises(CocoError, match=words):
        coco_tui.connect(source, **options)


def test_http_takes_a_token_and_answers():
    answers = {"elicitation": {"action": "accept", "content": {"answer": "yes"}}}
    with (
        mock_http("--bearer", "letmein") as url,
        coco_tui.connect(url, bearer_token="letmein", headers={"X-Team": "a"}, answers=answers) as server,
    ):
        assert server.call("headers").data["x-team"] == "a"
        assert server.call("ask_rounds").data == {"answers": [answers["elicitation"]] * 2}
        assert "output schema" in server.call("bad_output").warnings[0]
        with pytest.raises(CocoError, match="-32603"):
            server.call("rpc_error")


@pytest.mark.parametrize(
    "ending",
    [
        "server = coco_tui.connect(command)",
        "with coco_tui.connect(command): raise ValueError",
        "with coco_tui.connect(command) as server: interrupt(); server.call('hang')",
        "interrupt(); coco_tui.lint(command, env={'MUTE': '1'})",
        "interrupt(); coco_tui.connect(command, env={'MUTE': '1'})",
    ],
)
def test_no_server_outlives_a_script(ending, tmp_path):
    pid = tmp_path / "pid"
    script = f"""
import coco_tui, os, threading, time
command = {[*ECHO, str(pid)]!r}
def interrupt():
    def once_started():
        while not (os.path.exists(command[-1]) and os.path.getsize(command[-1])):
            time.sleep(0.01)
        os.kill(os.getpid(), {int(signal.SIGINT)})
    threading.Thread(target=once_started).start()
import signal; signal.signal(signal.SIGINT, signal.default_int_handler)
{ending}
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=50)
    raised = "KeyboardInterrupt" if "interrupt()" in ending else "ValueError" if "raise" in ending else ""
    assert done.stderr.strip().rpartition("\n")[2] == raised
    assert not is_running(int(pid.read_text()))


def test_a_forked_child_leaves_its_parents_server_alone():
    script = f"""
import coco_tui, os, sys
with coco_tui.connect({ECHO!r}) as server:
    if not os.fork():
        with coco_tui.connect({ECHO!r}) as own:
            sys.exit(print(own.call("echo", dict(n=1)).stderr))
    os.wait()
    print(server.call("echo", dict(n=2)).stderr)
"""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", script]
    done = subprocess.run(command, capture_output=True, text=True, timeout=50)
    assert (done.stdout, done.stderr) == ("got 1\ngot 2\n", "")


async def test_cancelling_a_lint_stops_its_server(tmp_path):
    pid = tmp_path / "pid"
    task = asyncio.create_task(coco_tui.alint([*ECHO, pid], env={"MUTE": "1"}))
    while not (pid.exists() and pid.read_text()):
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    assert not is_running(int(pid.read_text()))


async def test_diff_takes_every_kind_of_source(tmp_path):
    database, file = tmp_path / "coco.db", tmp_path / "contract.json"
    async with coco_tui.aconnect(ECHO, db=database) as server:
        taken = await server.snapshot()
    file.write_text(json.dumps(taken))
    for side in (taken, file, os.fspath(file), "saved:s", ECHO):
        assert (await coco_tui.adiff(taken, side, db=database)).severity == "none"
    assert coco_tui.diff(file, {"tools": []}).severity == "breaking"


def test_a_list_that_failed_is_never_a_pass():
    with coco_tui.connect(mock_command("--fault", "failing-list")) as server:
        assert server.tools
        with pytest.raises(CocoError, match="resources/list"):
            _ = server.resources
        taken = server.snapshot()
    with pytest.raises(CocoError, match="resources list could not be read"):
        coco_tui.diff(taken, taken)


def test_a_servers_words_cannot_pass_for_a_list_that_was_not_requested():
    unasked = {"tools": [], "errors": {"prompts": "the capture holds no prompts/list"}}
    assert coco_tui.lint(unasked).findings == []
    with pytest.raises(CocoError):
        coco_tui.lint({"tools": [], "errors": {"prompts": "error 1: the capture holds no prompts/list"}})


def test_a_hint_names_a_keyword_and_not_a_flag():
    def hint(work, *arguments, **options):
        with pytest.raises(CocoError) as caught:
            work(*arguments, **options)
        assert "--" not in str(caught.value).replace("`coco-mcp --cli ", "")
        return caught.value.hint

    command = [sys.executable, "-c", SERVER]
    assert "(startup_timeout=…)" in hint(coco_tui.connect, command, env={"MUTE": "1"}, startup_timeout=0.1)
    with coco_tui.connect(command) as server:
        assert "(timeout=…)" in hint(server.call, "hang", timeout=0.1)
    with mock_http("--bearer", "letmein") as url:
        assert "(bearer_token=…), or sign in (oauth=True" in hint(coco_tui.lint, url)
        assert 'oauth={"client_id": …}' in hint(coco_tui.connect, url, oauth={"client_credentials": True})
