"""The whole process, in a real terminal."""

import json
import re
import signal
import subprocess
import sys

import pytest

from coco_tui.util import paths
from tests.support.client import is_running
from tests.support.mock import mock_command
from tests.support.pty_process import PtyProcess

COCO = ("-m", "coco_tui")


def test_the_demo_gives_a_result_and_keeps_no_data():
    with PtyProcess(*COCO, "--demo") as coco:
        coco.see("Daily forecast")
        coco.send("\rOslo\x12")
        coco.see('city "Oslo"')
        coco.send("\x11")
        assert coco.exit_code() == 0
    assert not paths.data_dir().exists()


def test_a_server_named_at_launch_asks_for_its_placeholders():
    entry = {"name": "a", "command": mock_command(), "env": {"ZONE": "${input:zone}"}}
    importing = [sys.executable, *COCO, "--cli", "import-config", "-"]
    subprocess.run(importing, input=json.dumps(entry), text=True, check=True)
    with PtyProcess(*COCO, "server:a") as coco:
        coco.see("needs a value")
        coco.send("north\r")
        coco.see("● a")


@pytest.mark.parametrize("ending", ["quit", "hang-up", "terminate"])
def test_no_process_of_a_stubborn_server_outlives_coco(ending):
    with PtyProcess(*COCO, "stdio", "--", *mock_command("--fault", "ignore-shutdown")) as coco:
        coco.see("Daily forecast")
        coco.send("\x0c/pids \\d")
        coco.see("stderr pids")
        processes = re.search(r"stderr pids (\d+) (\d+)", coco.text()).groups()
        assert all(map(is_running, processes))
        if ending == "quit":
            coco.send("\x11")
        elif ending == "hang-up":
            coco.hang_up()
        else:
            coco.process.terminate()
        expected = {"quit": 0, "hang-up": 128 + signal.SIGHUP, "terminate": 128 + signal.SIGTERM}
        assert coco.exit_code() == expected[ending]
    assert not any(map(is_running, processes))


def test_escape_sequences_from_a_server_never_reach_the_terminal():
    script = r"printf '\033]0;hijacked\007\n' >&2; printf '\033]52;c;aGk=\007\n'; exit 1"
    with PtyProcess(*COCO, "stdio", "--", "sh", "-c", script, columns=120, rows=40) as coco:
        coco.see("\\u001b]0;hijacked")
        coco.see("\\u001b]52;")
        assert b"\x1b]0;" not in coco.output
        assert b"\x1b]52;" not in coco.output


def test_a_crash_report_has_no_local_variables():
    program = (
        "from coco_tui.tui.screen import main as screen; from coco_tui.__main__ import main\n"
        "def explode(*_):\n  token = 'top' + 'secret'.upper()\n  raise RuntimeError('boom')\n"
        "screen.footer_lines = explode; main()"
    )
    with PtyProcess("-c", program) as coco:
        assert coco.exit_code() == 1
        coco.wait_until(lambda: b"RuntimeError: boom" in coco.output)
        assert b"topSECRET" not in coco.output


def test_the_first_screen_needs_no_heavy_library(tmp_path):
    report = tmp_path / "modules"
    program = (
        "import sys; from coco_tui.__main__ import main\n"
        f"try: main()\nfinally: open({str(report)!r}, 'w').write(' '.join(sys.modules))"
    )
    with PtyProcess("-c", program, "stdio", "--", *mock_command()) as coco:
        coco.see("Daily forecast")
        coco.send("\x11")
        assert coco.exit_code() == 0
    heavy = {"click", "httpx2", "jsonschema", "keyring", "mcp", "PIL", "pydantic", "watchfiles"}
    assert heavy.isdisjoint(report.read_text().split())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs a terminal"),
        (["snapshot", "x"], "coco-mcp --cli snapshot"),
        (["--nope"], "no such option"),
    ],
)
def test_a_wrong_start_gets_a_plain_message(arguments, words):
    done = subprocess.run([sys.executable, *COCO, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr
    assert "Traceback" not in done.stderr
