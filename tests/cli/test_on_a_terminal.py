"""What commands do differently on a terminal: progress, Ctrl-C and the width."""

import shlex
import sys

import pytest

from coco_tui.wire.logfile import WATCHED_BYTES
from tests.capture.commands import expect
from tests.support.mock import mock_command
from tests.support.pty_process import PtyProcess


def on_terminal(*words, **options):
    return PtyProcess("-m", "coco_tui", "--cli", *map(str, words), **options)


@pytest.fixture
def large_capture(tmp_path):
    log = tmp_path / "large.jsonl"
    capture = [sys.executable, "-m", "coco_tui", "--cli", "capture", "-o", log, "--", *mock_command()]
    expect(0, "tools", "stdio", "--", *capture)
    once = log.read_bytes()
    log.write_bytes(once * (WATCHED_BYTES // len(once) + 1))
    return log


def test_reading_a_large_capture_shows_progress_only_on_a_terminal_and_erases_it(large_capture):
    with on_terminal("stats", large_capture, rows=60) as terminal:
        terminal.see("Summary:")
        assert terminal.exit_code() == 0
    assert b"Reading [##########----------]  50%  large.jsonl" in terminal.output
    assert "Reading" not in terminal.text()
    assert expect(0, "stats", large_capture).stderr == ""


def test_the_board_leaves_out_columns_to_fit_a_terminal():
    expect(0, "servers", "add", "a-server-with-quite-a-long-name", f"stdio:{shlex.join(mock_command())}")
    with on_terminal("board") as terminal:
        terminal.see("none since")
    assert ("Auth" in terminal.text(), "Last change" in terminal.text()) == (False, True)
    assert "Auth" in expect(0, "board").stdout


def test_without_a_terminal_the_status_after_an_exact_text_starts_a_line(weather):
    done = expect(0, "call", weather, "add", "-a", "a=2", "-a", "b=3", "--text")
    assert done.stdout == "5"
    assert "\n\n    Finished" in done.stderr


SILENT_AFTER_THE_HANDSHAKE = """
import json, sys
result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "a", "version": "1"}}
print(json.dumps({"jsonrpc": "2.0", "id": json.loads(input())["id"], "result": result}), flush=True)
sys.stdin.read()
"""


def test_a_live_check_names_its_step_and_ctrl_c_stops_it():
    words = [
        "--protocol",
        "legacy",
        "--timeout",
        "1h",
        "--",
        sys.executable,
        "-c",
        SILENT_AFTER_THE_HANDSHAKE,
    ]
    with on_terminal("check", "stdio", *words) as terminal:
        terminal.wait_until(lambda: b"Checking [" in terminal.output)
        terminal.send("\x03")
        terminal.wait_until(lambda: b"^C" in terminal.output)
        assert terminal.exit_code() == 130
