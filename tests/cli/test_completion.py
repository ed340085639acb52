"""Presses Tab in real shells, and looks at the arguments that the finished line gives."""

import os
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from coco_tui.config.server_spec import ServerSpec
from coco_tui.contract.snapshot import Snapshot
from coco_tui.store.store import Store
from tests.capture.commands import expect
from tests.support.pty_process import PtyProcess

ODD_NAME = """node a.js '--p=1' $(touch owned) "x"!"""
SHELLS = {
    "bash": (["--norc"], 'eval "$(coco-mcp --cli completion bash)"'),
    "zsh": (["-f"], 'autoload compinit; compinit -u -D; eval "$(coco-mcp --cli completion zsh)"'),
    "fish": (["--no-config", "-f", "no-query-term"], "coco-mcp --cli completion fish | source"),
}
LINES = {
    "--cl\t snaps\t server:we\t --prot\t mode\t": [
        "--cli",
        "snapshot",
        "server:weather",
        "--protocol",
        "modern",
    ],
    "--cli diff @v\t saved:no\t": ["--cli", "diff", "@v1.2", f"saved:{ODD_NAME}"],
    "--cli history --server 'node a\t": ["--cli", "history", "--server", ODD_NAME],
    '--cli servers remove "no\t': ["--cli", "servers", "remove", ODD_NAME],
    "--cli history --server=we\t": ["--cli", "history", "--server=weather"],
    "--cli view ses\t": ["--cli", "view", "session one.jsonl"],
    "--cli call stdio:ses\t t --args @ses\t": [
        "--cli",
        "call",
        "stdio:session one.jsonl",
        "t",
        "--args",
        "@session one.jsonl",
    ],
    "server:w\t": ["server:weather"],
    "stdio -- python ses\t": ["stdio", "--", "python", "session one.jsonl"],
}


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("session one.jsonl").touch()
    with closing(Store()) as store:
        for name in ("weather", ODD_NAME, "line\nbreak"):
            store.servers.save(ServerSpec(name=name, command=(name,)))
        store.snapshots.pin("v1.2", Snapshot(), "test")


def offered(line):
    return expect(
        0, "completion", "bash", f"--line=coco-mcp {line}", f"--word={line.rpartition(' ')[2]}"
    ).stdout.splitlines()[1:]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_to_the_exact_argument(saved, shell):
    program = shutil.which(shell) or pytest.skip(f"needs {shell}")
    flags, setup = SHELLS[shell]
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with PtyProcess(
        "-c", "import os, sys; os.execv(sys.argv[1], sys.argv[1:])", program, *flags, environment=path
    ) as terminal:
        terminal.send(f"{setup}; echo ready$((1))\r".replace("$((1))", "''1"))
        terminal.see("ready1")
        for number, (keys, expected) in enumerate(LINES.items()):
            # Back at the line's start, `printf` is put in front, so that Coco itself does not run.
            terminal.send(f"coco-mcp {keys}\x01printf '%s\\n' \x05 > draft; mv draft {number}\r")
            terminal.wait_until(Path(str(number)).exists)
            assert Path(str(number)).read_text().splitlines() == ["coco-mcp", *expected]
    assert not Path("owned").exists()


def test_recorded_sources_are_offered_only_where_they_work(saved):
    assert offered("--cli call sa") == []
    assert offered("--cli lint sa")[0] == "saved:weather"


@pytest.mark.parametrize("command", ["login", "logout", "probe"])
def test_only_http_servers_are_offered_for_a_sign_in(saved, command):
    with closing(Store()) as store:
        store.servers.save(ServerSpec(name="billing", url="https://example.com/mcp"))
    assert offered(f"--cli {command} ") == ["http://", "https://", "server:billing"]


def test_names_and_files_are_offered_together_but_no_name_with_a_control_character(saved):
    assert [each[:8] for each in offered("--cli snapshot se")] == ["server:w", "server:n", "session\\"]


def test_completing_reads_the_named_database_and_creates_none(saved, tmp_path):
    expect(0, "--db", "other.db", "servers", "add", "other", "stdio:true")
    assert offered("--cli --db other.db history --server ") == ["other"]
    assert offered("--cli history --db=absent.db --server ") == []
    assert not Path("absent.db").exists()
