"""A stdio server starts before the client is imported, but only as the command would have started it."""

import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.client import is_running
from tests.support.pty_process import PtyProcess
from tests.support.sessions import wait_until

STRESS = [sys.executable, str(Path(__file__).parents[1] / "benchmarks" / "stress_server.py")]
ADD = ["add", "-a", "a=2", "-a", "b=3"]
# Runs Coco, notes each launch of a process, and does ON_ASYNCIO when asyncio is first imported.
# It does ON_LAUNCH when Linux's mark is put on the new process, before the launch has returned.
WATCHED = """
import json, os, signal, sys
def note(event, details):
    if event == "subprocess.Popen" and details[0] != "pgrep":
        with open("launches", "a") as file:
            is_early = "asyncio" not in sys.modules
            seen = {"is_early": is_early, "folder": details[2], "zone": details[3].get("ZONE")}
            print(json.dumps(seen), file=file)
    elif event == "import" and details[0] == "asyncio":
        exec(os.environ.get("ON_ASYNCIO", ""))
    elif event == "resource.prlimit":
        exec(os.environ.pop("ON_LAUNCH", ""))
sys.addaudithook(note)
from coco_tui.__main__ import main
main()
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def coco(*words, **options):
    command = [sys.executable, "-c", WATCHED, "--cli", *words]
    return subprocess.run(command, capture_output=True, text=True, **options)


def launches():
    path = Path("launches")
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def save(**entry):
    entry = {"name": "a", "command": STRESS, **entry}
    assert coco("import-config", "-", input=json.dumps(entry)).returncode == 0


@pytest.mark.parametrize(
    "words", [["call", *ADD], ["send", "ping"], ["snapshot"], ["call", *ADD, "--db", "a.db"]]
)
def test_the_server_starts_once_and_early_with_the_command_s_settings(words):
    Path("there").mkdir()
    done = coco(words[0], "stdio", *words[1:], "--env", "ZONE=north", "--cwd", "there", "--", *STRESS)
    assert done.returncode == 0, done.stderr
    assert launches() == [{"is_early": True, "folder": str(Path("there").resolve()), "zone": "north"}]


@pytest.mark.parametrize("source", [["stdio", "--", *STRESS], [f"stdio:{shlex.join(STRESS)}"]])
def test_a_server_without_settings_starts_once_here_with_coco_s_environment(source, monkeypatch):
    monkeypatch.setenv("ZONE", "south")
    assert coco("call", source[0], *ADD, *source[1:]).returncode == 0
    assert launches() == [{"is_early": True, "folder": str(Path.cwd()), "zone": "south"}]


@pytest.mark.parametrize(("zone", "is_early"), [("north", True), ("${NONE:-north}", False)])
def test_a_saved_server_starts_early_unless_its_settings_must_be_filled_in(zone, is_early):
    save(env={"ZONE": zone})
    assert coco("call", "server:a", *ADD).returncode == 0
    assert [(each["is_early"], each["zone"]) for each in launches()] == [(is_early, "north")]


def test_the_inspector_starts_its_server_early_with_the_saved_settings():
    save(env={"ZONE": "north"})
    with PtyProcess("-c", WATCHED, "stdio", "--", *STRESS) as inspector:
        inspector.see("Add two numbers")
    assert [(each["is_early"], each["zone"]) for each in launches()] == [(True, "north")]


@pytest.mark.parametrize(
    "words",
    [
        ["--help"],
        ["--no-such-option"],
        ["--args", "{"],
        ["-a", "nameless"],
        ["--timeout", "0"],
        ["--answers", "broken.json"],
        ["--db", "broken.json"],
        ["--query", "$["],
    ],
    ids=" ".join,
)
def test_help_and_bad_input_start_nothing(words):
    Path("broken.json").write_text("{ neither JSON nor a database" * 10)
    done = coco("call", "stdio", "add", *words, "--", *STRESS)
    assert (done.returncode, launches()) == (0 if words == ["--help"] else 2, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("moment", ["ON_ASYNCIO", "ON_LAUNCH"])
def test_a_signal_during_the_launch_or_the_imports_leaves_no_process(number, moment, monkeypatch):
    if moment == "ON_LAUNCH" and sys.platform != "linux":
        pytest.skip("only Linux marks a new process")
    wait = "while not os.path.exists('pids'): os.sched_yield()"
    monkeypatch.setenv(moment, f"{wait}\nsignal.raise_signal({int(number)})")
    stubborn = "trap '' TERM HUP; sleep 120 & echo $$ $! >new; mv new pids; wait"
    done = coco("call", "stdio", "add", "--", "sh", "-c", stubborn)
    assert (done.returncode, "Traceback" in done.stderr) == (128 + number, False)
    # Coco can wait only for its own child. A killed grandchild goes when it is next scheduled.
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


def test_a_server_that_exits_before_the_client_is_loaded_is_reported_with_its_stderr(monkeypatch):
    monkeypatch.setenv("ON_ASYNCIO", "os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)")
    done = coco("call", "stdio", "add", "--", "sh", "-c", "echo no key >&2; exit 7")
    assert (done.returncode, len(launches())) == (2, 1)
    assert "exited with code 7" in done.stderr
    assert "no key" in done.stderr.splitlines()[-1]
