import json
import shlex
import signal

import pytest

from tests.capture.commands import COCO, coco, proxy, report, running
from tests.support.mock import mock_command
from tests.wire.logs import answer, ask, event, handshake, save


@pytest.fixture
def log(tmp_path):
    call = ask(1, "tools/call", {"name": "\x1b[2Jt"}, ms=1000)
    failed = answer(1, {"content": [], "isError": True}, ms=1012)
    return save(tmp_path / "log.jsonl", [event("connect"), *handshake(), call, failed, ask(2, ms=2000)])


@pytest.mark.parametrize(
    ("flags", "numbers"),
    [
        ("", [1, 2, 3, 4, 5, 6, 7]),
        ("--kind req --method tools/call", [5]),
        ("--method tools/call --grep true", [6]),
        ("--id 1 --dir s2c", [6]),
        ("--events-only", [1]),
        ("--frames-only --until 2026-12-01T10:00:00Z", [2, 3, 4]),
        ("--since 2026-12-01T11:00:01.5+01:00", [7]),
        ("--since 2026-12-01T11:00:01.5+01:00 --until 2026-12-02", [7]),
        ("--until 2000w", []),
        ("--session none", []),
    ],
)
def test_view_prints_the_chosen_lines_harmlessly(log, flags, numbers):
    shown = coco("view", *flags.split(), log).stdout
    assert [int(row.split()[0]) for row in shown.splitlines()] == numbers
    assert b"\x1b" not in shown


def test_verbose_view_adds_the_frame(log):
    _, frame = coco(
        "view", "--grep", '"isError": true', "-v", "-", input=log.read_bytes()
    ).stdout.splitlines()
    assert json.loads(frame)["id"] == 1


@pytest.mark.parametrize("words", [["view"], ["view", "--grep", "ping"], ["stats"]])
def test_damage_is_reported_by_number_and_the_rest_is_read(log, words):
    log.write_bytes(b"oops\n" + log.read_bytes() + b'{"ts":')
    done = coco(*words, log)
    assert (done.returncode, b"ping" in done.stdout) == (0, True)
    assert [row.split()[2] for row in done.stderr.splitlines()] == [b"1", b"9"]


def test_view_follows_until_interrupted(log):
    with running("view", "--follow", "--events-only", log) as process:
        assert b"connect" in process.stdout.readline()
        with log.open("ab") as file:
            file.write(event("stderr", text="later") + b"\n")
        assert b"later" in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_view_is_quiet_on_a_closed_pipe(tmp_path):
    with running("view", save(tmp_path / "log", [ask(n) for n in range(9000)])) as process:
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_stats_prints_a_table(log):
    rows = [row.split() for row in coco("stats", log).stdout.decode().splitlines()]
    assert ["tools/call", "1", "0", "1", *["12", "ms"] * 4] in rows
    assert ["ping", "1", "0", "0", "-", "-", "-", "-"] in rows


def test_check_fails_on_a_warning_only_when_strict(log):
    assert [coco("check", *flags, log).returncode for flags in ([], ["--strict"])] == [0, 1]
    (issue,) = report("check", log)["issues"]
    assert (issue["line"], issue["severity"], issue["citation"]) == (7, "warn", "2025-11-25/basic#responses")


def test_a_capture_is_a_source(tmp_path):
    log = tmp_path / "log"
    direct = coco(
        "snapshot", "stdio", "--", *COCO, "capture", "-o", log, "--", *mock_command("--page-size", "9")
    )
    assert json.loads(coco("snapshot", log).stdout) == json.loads(direct.stdout)


@pytest.mark.parametrize("protocol", ["legacy", "modern"])
def test_replay_answers_from_the_recording_and_shows_what_differs(tmp_path, protocol):
    log, answers = tmp_path / "log", tmp_path / "answers"
    answers.write_text('{"elicitation": {"action": "accept", "content": {"answer": "recorded"}}}')
    source = "stdio:" + shlex.join(
        [*COCO, "capture", "-o", str(log), "--", *mock_command("--page-size", "20")]
    )
    for tool, arguments in (("ask_rounds", "{}"), ("simulate_season", '{"seconds":0,"rounds":1}')):
        done = coco("call", source, tool, "--args", arguments, "--protocol", protocol, "--answers", answers)
        assert done.returncode == 0
    assert report("check", log)["issues"] == []

    same = coco(
        "replay",
        "--compare",
        "--json",
        "--delay",
        "1ms",
        "--timeout",
        "1m",
        "--",
        *mock_command("--page-size", "20"),
        log,
    )
    results = json.loads(same.stdout)["results"]
    assert (same.returncode, {each["status"] for each in results}) == (0, {"ok"})
    assert [
        "recorded" in json.dumps(each["new_resp"]) for each in results if each.get("name") == "ask_rounds"
    ] == [True]
    assert all(each["orig_resp"] for each in results)
    assert same.stderr.index(b"Will call tools/call ask_rounds") < same.stderr.index(b"Connecting")

    changed = coco(
        "replay",
        log,
        "--compare",
        "--method",
        "tools/list",
        "--",
        *mock_command("--page-size", "20", "--schema", "v2"),
    )
    assert (changed.returncode, b"tools/call" in changed.stdout) == (1, False)
    assert "maximum: 10 → 7" in changed.stdout.decode()


def test_replay_declares_the_recorded_capabilities_word_for_word(weather, tmp_path):
    declared = {"elicitation": {}, "experimental": {"x": {}}}
    hello = {"protocolVersion": "2025-11-25", "capabilities": declared}
    log = save(tmp_path / "log", [ask(0, "initialize", hello), answer(0, hello), ask(1), answer(1)])
    done = coco("replay", log, weather, "--compare", "--events")
    assert b'"capabilities":{"elicitation":{},"experimental":{"x":{}}}' in done.stderr
    assert (done.returncode, b"warning" in done.stderr) == (0, False)


def test_replay_offers_the_recorded_roots_with_their_names(weather, tmp_path):
    log = tmp_path / "log"
    with proxy(weather, log) as url:
        assert coco("call", url, "ask_roots", "--root", tmp_path).returncode == 0
    assert coco("replay", log, weather, "--compare", "--method", "tools/call").returncode == 0


def test_replay_reports_a_timeout_and_a_dry_run_starts_nothing(tmp_path):
    log = save(tmp_path / "log", [ask(1, "tools/call", {"name": "wait"}), ask(2)])
    assert coco("replay", log, "--dry-run", "--", "no-such-server").returncode == 0
    done = coco("replay", log, "--json", "--timeout", "2s", "--startup-timeout", "60", "--", *mock_command())
    assert (done.returncode, [each["status"] for each in json.loads(done.stdout)["results"]]) == (
        2,
        ["fail", "ok"],
    )
