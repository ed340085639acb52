"""Signals, and streams that are closed, full or slow."""

import json
import os
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest

from tests.capture.commands import COCO, expect, running
from tests.support.client import is_running
from tests.support.mock import mock_command

MANY_STATIONS = ["stations", "-a", "n=5000"]


def read_until(stream, pattern):
    for line in stream:
        if found := re.search(pattern, line):
            return found
    raise AssertionError(f"no line matched {pattern}")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_process_of_a_stubborn_server(number):
    server = mock_command("--fault", "ignore-shutdown")
    with running("call", "stdio", "wait", "--events", "--", *server) as process:
        pids = read_until(process.stderr, rb"pids (\d+) (\d+)").groups()
        read_until(process.stderr, b"Calling")
        assert all(map(is_running, pids))
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
        assert process.wait() == 128 + number
    assert not any(map(is_running, pids))


def test_a_reader_that_stalls_holds_neither_the_server_nor_a_signal():
    with running("call", "stdio", *MANY_STATIONS, "--events", "--", *mock_command()) as process:
        read_until(process.stderr, b"State disconnected")
        select.select([process.stdout], [], [])
        process.terminate()
        assert process.wait() == -signal.SIGTERM


def test_a_server_that_dies_shows_its_exit_code_and_stderr():
    done = expect(2, "call", "stdio", "exit", "-a", "code=7", "--", *mock_command())
    assert done.stdout == ""
    assert re.search(r"exited with code 7\n.*struck by lightning", done.stderr)


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize(("tool", "code"), [("summary", 0), ("fail", 2)])
def test_closed_pipes_are_quiet_and_keep_the_exit_code(weather, unread_pipe, tool, code):
    command = [*COCO, "call", weather, tool]
    done = subprocess.run(command, stdout=unread_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, b"pipe" in done.stderr.lower()) == (code, False)
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=unread_pipe)
    assert (done.returncode, "content" in json.loads(done.stdout)) == (code, True)


def test_a_report_that_is_cut_short_does_not_claim_success(tmp_path, unread_pipe):
    for name in "ab":
        expect(0, "servers", "add", name, f"stdio:{name}")
    done = subprocess.run([*COCO, "servers"], stdout=unread_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (128 + signal.SIGPIPE, b"")


@pytest.mark.parametrize(("closing", "code"), [("--args - <&-", 2), (">&-", 0), ("2>&-", 0)])
def test_a_closed_stream_is_an_empty_one(weather, closing, code):
    done = subprocess.run(
        ["sh", "-c", f'"$@" {closing}', "sh", *COCO, "call", weather, "summary"], capture_output=True
    )
    assert (done.returncode, b"Traceback" in done.stderr) == (code, False)


def test_a_pipe_that_does_not_block_gets_the_whole_result(weather):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with subprocess.Popen([*COCO, "call", weather, *MANY_STATIONS], stdout=writer), open(reader) as output:
        os.close(writer)
        assert len(json.load(output)["structuredContent"]["stations"]) == 5000


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_a_failure(weather):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COCO, "call", weather, "summary"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr.endswith(b"error: No space left on device\n")) == (2, True)
