"""Kept sessions, as real processes."""

import json
import os
import re
import shlex
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path

import httpx2
import pytest

import coco_tui
from coco_tui.client.kept import messages
from coco_tui.client.kept.registry import SessionFolder
from tests.benchmarks.launchers import STRESS
from tests.capture.commands import COCO, coco, expect, report, running
from tests.oauth.test_commands import login
from tests.support.client import is_running
from tests.support.flow_server import SOURCE as FLOW_SOURCE
from tests.support.mock import mock_command, mock_http
from tests.support.sessions import LATE_ASKER, kept, wait_until

TOKEN = "q7Rk2xVb9LmP4wZt8HcN3sYd"
SUM = ("-a", "a=2", "-a", "b=3")


def structured(*words, **options):
    return json.loads(expect(0, "call", *words, **options).stdout)["structuredContent"]


def log():
    return SessionFolder("s").log.read_text()


def answers(folder, text):
    (path := folder / f"{text}.json").write_text(json.dumps({"sampling": text}))
    return path


def accepting(folder):
    answer = {"action": "accept", "content": {"answer": "yes"}}
    (path := folder / "accept.json").write_text(json.dumps({"elicitation": answer}))
    return path


def read_until(process, text):
    assert any(text in line.decode() for line in process.stderr)


def test_every_command_and_the_python_api_meet_the_same_server(tmp_path):
    with kept(mock_command()) as source:
        assert "\npollen " not in expect(0, "tools", source).stdout
        expect(0, "call", source, "toggle_pollen")
        assert "no tool named" not in expect(0, "call", source, "pollen").stderr
        assert "pollen" in [
            tool["name"] for tool in json.loads(expect(0, "snapshot", source).stdout)["tools"]
        ]
        with coco_tui.connect(source) as server:
            assert "pollen" in [tool["name"] for tool in server.tools]
            assert server.call("add", {"a": 2, "b": 3}).text == "5"
        assert expect(0, "read", source, "weather://about", "--text").stdout
        assert "2/2" in expect(0, "call", source, "progress", "-a", "steps=2", "-a", "delay=0").stderr
        assert "Log" in expect(0, "call", source, "log", "--log-level", "debug").stderr
        frame = '{"jsonrpc": "2.0", "id": 900, "method": "ping"}'
        assert json.loads(expect(0, "send", source, "--frame", frame).stdout)["id"] == 900
        assert '"id":901' in expect(0, "send", source, "ping", "--events").stderr
        assert "the tool reported an error" in expect(2, "call", source, "fail").stderr
        assert "break the tool's schema" in expect(2, "call", source, "add").stderr
        expect(0, "diff", source, source)
        calls = [{"tool": "summary", "server": {"source": source}}]
        (tmp_path / "c.json").write_text(json.dumps({"cocoCollection": 1, "name": "c", "calls": calls}))
        expect(0, "run", tmp_path / "c.json")
        assert "tools/call" in expect(0, "stats", source).stdout
        expect(0, "pin", source, "v1")
        expect(0, "load", source, "summary", "-n", "20")
        assert log().count('"method":"initialize"') == 1
        assert "toggle_pollen" in expect(0, "view", source).stdout
        assert [(each["name"], each["status"]) for each in report("session")] == [("s", "running")]
    assert report("session") == []
    assert "no session is named s" in expect(2, "call", source, "add").stderr


def test_a_session_s_start_is_local_in_text_and_utc_in_json(monkeypatch):
    monkeypatch.setenv("TZ", "EAST-9")
    with kept(mock_command()):
        (session,) = report("session")
        local = datetime.fromisoformat(session["started"]) + timedelta(hours=9)
        assert session["started"].endswith("Z")
        assert f"  {local:%Y-%m-%d %H:%M:%S}  " in expect(0, "session", "--text").stdout


def test_a_session_s_log_is_a_capture_for_every_command_that_reads_one():
    with kept(mock_command()) as source:
        expect(0, "call", source, "add", "-a", "a=2", "-a", "b=3", "--timeout", "1m30s", "--max-time", "2m")
        file = report("session")[0]["log"]
        assert f'name="Check of {file}"' in expect(0, "check", file, "--format", "junit").stdout
        assert "already records its traffic" in expect(2, "capture", "--upstream", source).stderr
        mocked = [
            "stdio",
            "add",
            "-a",
            "a=2",
            "-a",
            "b=3",
            "--text",
            "-e",
            f"XDG_STATE_HOME={os.environ['XDG_STATE_HOME']}",
        ]
        assert expect(0, "call", *mocked, "--", *COCO, "mock", source).stdout == "5"
        assert "Imported sums, 1 call" in expect(0, "collections", "import", source, "--name", "sums").stderr
        replayed = expect(0, "replay", source, source, "--compare", "--method", "tools/call")
        assert "1 of 1 ok" in replayed.stdout
        assert f"Connecting {source}" in replayed.stderr
    assert "no session is named s" in expect(2, "mock", source).stderr


def test_a_check_launches_the_server_as_the_session_did_and_leaves_the_session_alone(tmp_path):
    (tmp_path / "start.sh").write_text('echo "$API_KEY" >&2; exec $SERVER')
    environment = os.environ | {"SERVER": " ".join(STRESS), "API_KEY": TOKEN}
    options = ["--protocol", "legacy", "--fuzz", "--tool", "echo", "--seed", "1", "--events"]
    with kept("stdio:sh start.sh", cwd=tmp_path, env=environment) as source:
        before = log()
        checked = coco("check", source, *options)
        assert log() == before
    direct = coco("check", "stdio:sh start.sh", *options, cwd=tmp_path, env=environment)
    assert (checked.returncode, checked.stdout) == (direct.returncode, direct.stdout)
    assert b'"name":"echo","arguments"' in checked.stderr
    assert TOKEN.encode() not in checked.stderr


def test_a_legacy_session_finds_an_extension_unless_that_would_mislead():
    server = mock_command("--skills", "--events")
    with kept(server) as source:
        assert "plan-trip" in expect(0, "skills", source).stdout
        assert "start the session again with `--protocol auto`" in expect(2, "events", source).stderr
        assert "server/discover" not in log()
    with kept(server, "--protocol", "legacy") as source:
        assert "start the session again with `--protocol auto`" in expect(2, "skills", source).stderr
    with mock_http("--events") as url, kept(url) as source:
        assert "reading.taken" in expect(0, "events", source).stdout


def test_a_command_keeps_its_own_folder_streams_and_environment(tmp_path):
    (tmp_path / "a.json").write_text('{"message": "from a file"}')
    with kept(mock_command(), "-e", f"API_KEY={TOKEN}") as source:
        assert structured(source, "echo", "--args", "@a.json", cwd=tmp_path) == {"message": "from a file"}
        for name in ("-", "@/dev/stdin"):
            assert structured(source, "echo", "--args", name, input='{"message": "é"}') == {"message": "é"}
        own = TOKEN[::-1]
        echoed = structured(source, "echo", "-a", f"message={own}", env=os.environ | {"MY_TOKEN": own})
        assert own not in echoed["message"]
        assert TOKEN not in expect(0, "call", source, "env", "-a", "name=API_KEY").stdout
        assert TOKEN in expect(0, "call", source, "env", "-a", "name=API_KEY", "--show-secrets").stdout
        folder = SessionFolder("s").path
        stored = b"".join(each.read_bytes() for each in folder.iterdir() if each.is_file())
        assert not re.search(f"{TOKEN}|{own}".encode(), stored)
        assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in (folder, *folder.iterdir()))
        if sys.platform == "linux":
            title = Path(f"/proc/{report('session')[0]['pid']}/cmdline").read_bytes()
            assert title.replace(b"\0", b" ").strip() == b"coco-mcp session:s"
        assert "--env cannot apply to the session s" in expect(2, "call", source, "add", "-e", "A=1").stderr


def test_a_call_is_handed_over_before_anything_is_imported():
    with kept(STRESS) as source:
        command = [
            sys.executable,
            "-X",
            "importtime",
            *COCO[1:],
            "call",
            source,
            "add",
            "-a",
            "a=2",
            "-a",
            "b=3",
        ]
        done = subprocess.run([*command, "--text"], capture_output=True, text=True, check=True)
    assert done.stdout == "5"
    assert not re.search(r"\| +(click|asyncio|json|dataclasses)$", done.stderr, re.MULTILINE)


def test_parallel_commands_each_get_their_own_answer():
    def add(number):
        return expect(0, "call", source, "add", "-a", f"a={number}", "-a", "b=1000", "--text").stdout

    with kept(STRESS) as source, ThreadPoolExecutor(10) as pool:
        assert list(pool.map(add, range(40))) == [str(1000 + number) for number in range(40)]
        ids = re.findall(r'"dir":"c2s".*?"id":(\d+)', log())
        assert len(ids) == len(set(ids))


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_an_interrupted_killed_or_timed_out_command_cancels_only_its_own_call(era):
    def counted(name, count):
        return wait_until(lambda: structured(source, "counters")[name] == count)

    with kept(mock_command(), "--protocol", era) as source:
        with running("call", source, "wait") as first, running("call", source, "wait") as second:
            counted("waitsStarted", 2)
            first.send_signal(signal.SIGINT)
            assert first.wait() == 130
            counted("waitsCancelled", 1)
            assert second.poll() is None
            second.kill()
            counted("waitsCancelled", 2)
        assert "no reply to tools/call" in expect(2, "call", source, "wait", "--timeout", "1").stderr
        counted("waitsCancelled", 3)
        assert log().count("notifications/cancelled") == 3


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("stdio", "modern"), ("http", "legacy")])
def test_a_question_goes_to_the_command_that_caused_it(transport, era, weather, tmp_path):
    def ask(text):
        return structured(source, "ask_model", "--answers", answers(tmp_path, text))["content"]["text"]

    server = weather if transport == "http" else mock_command()
    with kept(server, "--protocol", era) as source, running("call", source, "wait") as slow:
        wait_until(lambda: '"name":"wait"' in log())
        assert structured(source, "ask_form")["action"] == "decline"
        texts = [f"answer{number}" for number in range(8)]
        with ThreadPoolExecutor(4) as pool:
            answered = pool.map(ask, texts)
            if (transport, era) == ("stdio", "legacy"):
                with running("call", source, "add", *SUM, "--answers", answers(tmp_path, "x")) as queued:
                    read_until(queued, "waiting for another command's call")
                assert "ask_model" not in expect(0, "view", source, "--method", "tools/call").stdout
                slow.terminate()
            assert list(answered) == texts


def test_a_prepared_answer_never_goes_to_a_call_that_asks_late(tmp_path):
    with kept(LATE_ASKER) as source, running("call", source, "ask", "-a", "name=plain", "--text") as plain:
        wait_until(lambda: '"name":"plain"' in log())
        words = ["call", source, "ask", "-a", "name=scripted", "--text", "--answers", accepting(tmp_path)]
        with running(*words) as scripted:
            read_until(scripted, "waiting for another command's call")
            expect(0, "send", source, "ping")
            assert plain.stdout.read() == b"plain: decline"
            wait_until(lambda: '"name":"scripted"' in log())
            with running("call", source, "ask", "-a", "name=later", "--text") as later:
                read_until(later, "waiting for another command's call")
                expect(0, "send", source, "ping")
                assert scripted.stdout.read() == b"scripted: accept"
                wait_until(lambda: '"name":"later"' in log())
                expect(0, "send", source, "ping")
                assert later.stdout.read() == b"later: decline"


def test_a_question_that_may_be_a_cancelled_call_s_is_not_answered_in_silence(tmp_path):
    with kept(LATE_ASKER) as source:
        expect(2, "call", source, "ask", "-a", "name=cancelled", "--timeout", "1")
        with running("call", source, "ask", "-a", "name=own", "--answers", accepting(tmp_path)) as own:
            wait_until(lambda: '"name":"own"' in log())
            expect(0, "send", source, "ping")
            read_until(own, "may be for a call that was cancelled")


def test_a_task_s_question_goes_to_its_owner_and_not_to_the_running_call(tmp_path):
    task = json.dumps({"name": "ask", "arguments": {"name": "left"}, "task": {}})
    with kept(LATE_ASKER) as source:
        expect(0, "send", source, "tools/call", "--params", task)
        with running(
            "call", source, "ask", "-a", "name=own", "--text", "--answers", accepting(tmp_path)
        ) as own:
            wait_until(lambda: '"name":"own"' in log())
            expect(0, "send", source, "ping")
            assert own.stdout.read() == b"own: accept"
        assert '"id":"left","result":{"action":"decline"' in log()


def test_the_question_of_a_command_s_own_task_is_answered(tmp_path):
    words = ["simulate", "--task", "-a", "seconds=0", "-a", "rounds=1", "--answers", accepting(tmp_path)]
    with kept(mock_command()) as source:
        expect(0, "call", source, *words)
        assert '"action":"accept"' in log()


def test_the_secrets_of_a_call_are_not_kept_with_a_dead_servers_stderr():
    with kept(shlex.split(FLOW_SOURCE.removeprefix("stdio:"))) as source:
        assert coco("call", source, "get", "-a", f"password={TOKEN}").returncode == 2
        assert coco("call", source, "exit").returncode == 2
        [ended] = report("session")
        assert "Traceback of get" in ended["stderr"]
        assert TOKEN not in ended["stderr"]
        files = [path for path in SessionFolder("s").log.parent.iterdir() if path.is_file()]
        assert [path.name for path in files if TOKEN in path.read_text()] == []


def test_a_dead_server_is_reported_with_its_stderr_and_not_restarted():
    with kept(mock_command()) as source:
        with running("view", source, "--follow") as viewer:
            viewer.stdout.readline()
            for tool in ("exit", "summary"):
                problem = expect(2, "call", source, tool).stderr
                assert "the session s has ended: the server exited with code 1" in problem
                assert "struck by lightning" in problem
            assert b"struck by lightning" in viewer.stdout.read()
            assert viewer.wait() == 0
        assert report("session")[0]["status"] == "failed"
        assert "had ended" in expect(0, "session", "start", "s", "stdio", "--", *STRESS).stderr


def test_an_expired_http_session_is_not_renewed():
    with mock_http("--fault", "session-expiry") as url, kept(url) as source:
        expect(0, "call", source, "summary")
        assert "no longer knows its HTTP session" in expect(2, "call", source, "summary").stderr


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_no_process_outlives_its_session(ending):
    with kept(mock_command("--fault", "ignore-shutdown")) as source:
        processes = wait_until(lambda: re.search(r"pids (\d+) (\d+)", log())).groups()
        if ending == "stop":
            expect(0, "session", "stop", "s")
            assert not any(map(is_running, processes))
            return
        with running("call", source, "wait") as call:
            wait_until(lambda: '"name":"wait"' in log())
            os.kill(report("session")[0]["pid"], signal.SIGKILL)
            assert call.wait() == 2
        wait_until(lambda: not any(map(is_running, processes)))
        assert "its process was killed" in expect(2, "call", source, "add").stderr
        expect(0, "session", "start", "s", "stdio", "--", *STRESS)
        expect(0, "send", source, "ping")


@pytest.mark.parametrize("with_starter", [False, True])
def test_a_session_that_is_killed_in_the_handshake_leaves_no_server(with_starter):
    server = mock_command("--fault", "ignore-shutdown", "--fault", "no-handshake")
    with running("session", "start", "s", "stdio", "--", *server) as start:
        wait_until(lambda: SessionFolder("s").state())
        processes = wait_until(lambda: re.search(r"pids (\d+) (\d+)", log())).groups()
        if with_starter:
            start.kill()
        os.kill(report("session")[0]["pid"], signal.SIGKILL)
        assert start.wait() == (-signal.SIGKILL if with_starter else 2)
    wait_until(lambda: not any(map(is_running, processes)))
    with kept(STRESS) as source:
        expect(0, "send", source, "ping")


def test_of_several_starts_at_once_one_wins():
    try:
        with ThreadPoolExecutor(3) as pool:
            starts = list(pool.map(lambda _: coco("session", "start", "s", "stdio", "--", *STRESS), range(3)))
        assert sorted(each.returncode for each in starts) == [0, 2, 2]
        assert sum(b"already running" in each.stderr for each in starts) == 2
        expect(0, "send", "session:s", "ping")
    finally:
        coco("session", "stop", "s")


def test_a_failed_or_interrupted_start_leaves_nothing():
    failing = ["stdio", "--", "sh", "-c", "echo no key >&2; exit 3"]
    assert "no key" in expect(2, "session", "start", "s", *failing).stderr
    with running("session", "start", "s", "stdio:sleep 60") as start:
        start.stderr.readline()
        start.send_signal(signal.SIGINT)
        assert start.wait() == 130
    assert report("session") == []
    assert "is not a session's name" in expect(2, "session", "start", "../s", "stdio:true").stderr


def test_an_idle_session_ends_and_says_why():
    with kept(STRESS, "--idle", "200ms") as source:
        wait_until(lambda: not SessionFolder("s").is_running())
        assert "nothing used it for 200 ms" in expect(2, "send", source, "ping").stderr


def test_a_session_works_in_a_long_path_and_outlives_a_hang_up(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ("long" * 40)))
    script = '"$@" && kill -HUP 0'
    try:
        start = [*COCO, "session", "start", "s", "stdio", "--", *STRESS]
        shell = subprocess.run(
            ["sh", "-c", script, "sh", *start], start_new_session=True, capture_output=True
        )
        assert shell.returncode == -signal.SIGHUP
        expect(0, "send", "session:s", "ping")
    finally:
        coco("session", "stop", "s")


def test_after_an_upgrade_a_command_runs_its_own_code_or_says_what_to_do(monkeypatch):
    upgraded = "import coco_tui; coco_tui.__version__ = '99'; from coco_tui.__main__ import main; main()"
    with kept(STRESS) as source:
        words = ["--cli", "send", source, "ping"]
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-c", upgraded, *words], capture_output=True
        )
        assert (done.returncode, b"click" in done.stderr) == (0, True)
        monkeypatch.setattr(messages, "VERSION", messages.VERSION + 1)
        with pytest.raises(coco_tui.CocoError, match="session stop s"):
            coco_tui.connect(source)


def test_python_hears_of_a_dead_server_with_its_stderr():
    with (
        kept(mock_command()) as source,
        coco_tui.connect(source) as server,
        pytest.raises(coco_tui.CocoError, match="struck by lightning"),
    ):
        server.call("exit")


def test_a_token_is_held_by_the_session_and_masked_by_each_command():
    client = ["--client-credentials", "--client-id", "coco-client", "--client-secret-env", "SECRET"]
    environment = os.environ | {"SECRET": "coco-secret"}
    with mock_http("--oauth") as url, kept(url, *client, env=environment) as source:
        assert structured(source, "headers")["authorization"] == "Bearer [REDACTED]"


def sent_token(source):
    return structured(source, "headers", "--show-secrets")["authorization"]


def test_a_session_follows_a_login_and_a_logout():
    with mock_http("--oauth") as url:
        login(url)
        with kept(url, "--protocol", "modern") as source:
            first = sent_token(source)
            login(source)
            assert sent_token(source) == sent_token(url) != first
            assert structured(source, "headers")["authorization"] == "Bearer [REDACTED]"
            assert sent_token(source).split()[1] not in log()
            expect(0, "logout", source)
            assert "login" in expect(2, "call", source, "summary").stderr
            login(url)
            expect(0, "call", source, "summary")


def test_a_session_and_other_commands_share_a_rotating_refresh_token():
    with mock_http("--oauth", "--token-lifetime", "4") as url:
        login(url)
        with kept(url) as source:
            seen = {sent_token(source)}
            for refresher, other in ((url, source), (source, url)):
                wait_until(lambda refresher=refresher: sent_token(refresher) not in seen)
                seen.add(sent_token(other))
            assert structured(source, "headers")["authorization"] == "Bearer [REDACTED]"
            assert not any(each.split()[1] in log() for each in seen)


def test_a_session_signs_in_while_it_starts_and_never_later():
    with mock_http("--oauth", "--oauth-feature", "device") as url:
        try:
            with running("session", "start", "s", url, "--device") as start:
                words = next(line for line in start.stderr if b"To sign in" in line).decode().split()
                httpx2.get(words[4], params={"user_code": words[-1]}, trust_env=False)
                assert start.wait() == 0
            before = log().count("/register")
            assert "--scope" in expect(2, "call", "session:s", "reset_station").stderr
            expect(0, "logout", url)
            assert "nobody is here" in expect(2, "send", "session:s", "ping").stderr
            assert log().count("/register") == before
        finally:
            coco("session", "stop", "s")


def test_a_session_keeps_its_token_when_someone_signs_in_with_other_settings():
    client = ["--client-credentials", "--client-id", "coco-client", "--client-secret-env", "SECRET"]
    environment = os.environ | {"SECRET": "coco-secret"}
    with mock_http("--oauth") as url, kept(url, *client, env=environment) as source:
        own = sent_token(source)
        login(url, "--client-id", "coco-public")
        assert sent_token(source) == own != sent_token(url)


def test_calls_are_recorded_where_the_session_records(tmp_path):
    with kept(STRESS, "--db", "own.db", cwd=tmp_path) as source:
        expect(0, "call", source, "echo", "-a", "message=kept")
    assert "echo" in expect(0, "history", "--db", Path(tmp_path, "own.db")).stdout


def test_a_diff_names_the_recorded_calls_of_a_session_s_saved_server():
    expect(0, "servers", "add", "weather", "stdio", "--", *mock_command())
    with kept("server:weather") as source:
        expect(0, "call", source, "forecast", "-a", "city=Oslo", "-a", "days=9")
        newer = "stdio:" + shlex.join(mock_command("--schema", "v2"))
        assert len(report("diff", source, newer)["refusedCalls"]) == 1
