import signal
import sys

import pytest

from tests.capture.commands import coco, records, report, running

PING = b'{"jsonrpc":"2.0", "id":1.10,"method":"ping"}'


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log.jsonl"


def test_every_byte_stderr_and_the_exit_code_pass(log):
    big = b'{"jsonrpc":"2.0","method":"%b"}' % (b"x" * 3_000_000)
    sent = b'%b\r\n\nnoise \xff\n{"jsonrpc":"\xff"}\n%b\n{"cut' % (PING, big)
    done = coco("capture", "-o", log, "--", "sh", "-c", "cat; printf oops >&2; exit 3", input=sent)
    assert (done.stdout, done.stderr, done.returncode) == (sent, b"oops", 3)
    assert log.read_bytes().count(PING) == log.read_bytes().count(big) == 2
    events = [(each["event"], each["meta"]) for each in records(log) if "event" in each]
    noise = [meta["text"] for name, meta in events if name == "invalid_json" and meta["dir"] == "s2c"]
    assert noise == ["noise \\xff", '{"jsonrpc":"\\xff"}', '{"cut']
    assert [meta["text"] for name, meta in events if name == "stderr"] == ["oops"]
    assert (events[0][0], events[-1][0], events[-1][1]["exit_code"]) == ("connect", "disconnect", "3")


def test_part_of_a_line_is_passed_at_once_and_a_signal_ends_both(log):
    with running("capture", "-o", log, "--", "cat") as process:
        process.stdin.write(b"{")
        assert process.stdout.read(1) == b"{"
        process.send_signal(signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert records(log)[-1]["meta"]["exit_code"] == "-15"


def test_it_ends_with_the_server_though_a_child_keeps_the_pipes(log):
    with running("capture", "-o", log, "--", "sh", "-c", "exec 3<&0; cat <&3 & echo bye; exit 4") as process:
        assert (process.wait(), process.stdout.read()) == (4, b"bye\n")


@pytest.mark.parametrize("name", ["missing/log", "."])
def test_traffic_flows_when_recording_fails(tmp_path, name):
    done = coco("capture", "-o", tmp_path / name, "--", "cat", input=PING)
    assert (done.stdout, done.returncode) == (PING, 0)
    assert done.stderr.count(b"cannot record") == 1


def test_traffic_flows_when_the_disk_fills(log):
    import resource

    sent = (PING + b"\n") * 1000
    done = coco(
        "capture",
        "-o",
        log,
        "--",
        "cat",
        input=sent,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)),
    )
    assert (done.stdout, done.stderr.count(b"cannot record")) == (sent, 1)


def test_it_appends_privately_and_mends_a_torn_line(log):
    log.write_bytes(b'{"ts":"cut')
    log.chmod(0o644)
    coco("capture", "-o", log, "--", "true")
    assert log.stat().st_mode & 0o777 == 0o600
    summary = report("stats", log)["summary"]
    assert (summary["damaged"], summary["connects"]) == (1, 1)


def test_two_captures_share_a_file(log):
    server = [
        sys.executable,
        "-uc",
        "import sys\nfor line in sys.stdin: print(line.replace('method', 'result'), end='')",
    ]
    with (
        running("capture", "-o", log, "--", *server) as one,
        running("capture", "-o", log, "--", *server) as two,
    ):
        for number in range(200):
            for process in (one, two):
                process.stdin.write(b'{"jsonrpc":"2.0","id":%d,"method":"ping"}\n' % number)
        for process in (one, two):
            process.communicate()
    summary = report("stats", log)["summary"]
    assert [summary[name] for name in ("frames", "sessions", "unmatched", "damaged")] == [800, 2, 0, 0]


def test_secrets_reach_the_peer_but_not_the_file(log, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "from-the-environment")
    sent = b'{"jsonrpc":"2.0","method":"m","params":{"pin":"8642x",'
    sent += b'"a":"from-the-environment from-a-flag q7Zk2mWp9X"}}\n'
    done = coco(
        "capture",
        "-o",
        log,
        "--redact-keys",
        "pin",
        "--",
        "sh",
        "-c",
        "cat",
        "--token=from-a-flag",
        "--password=q7Zk2mWp9X",
        input=sent,
    )
    assert done.stdout == sent
    assert b"token=from-" not in log.read_bytes()
    assert b"q7Zk" not in log.read_bytes()
    assert records(log)[1]["frame"]["params"] == {
        "pin": "[REDACTED]",
        "a": "[REDACTED] from-a-flag [REDACTED]",
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--", "no-such-server"], b"cannot start no-such-server"),
        ([], b"give either"),
        (["--upstream", "example"], b"URL is not usable"),
        (["--upstream", "http://127.0.0.1:1", "--listen", "x"], b"not an address"),
        (["-o", "/dev/stdout", "--", "cat"], b"is stdout"),
    ],
)
def test_a_wrong_start_is_explained_on_stderr(log, words, cause):
    done = coco("capture", "-o", log, *words)
    assert (done.returncode, done.stdout) == (2, b"")
    assert cause in done.stderr
