import asyncio
import os
import sys

import pytest

from coco_tui.client.calls import Status
from coco_tui.client.connection import State
from coco_tui.client.failures import Failure, Step
from coco_tui.client.transports import stdio
from coco_tui.config.server_spec import ServerSpec
from tests.support.client import cancel, is_running
from tests.support.scripted import silence, text_result, until


async def test_noise_bad_utf8_and_crlf_do_not_stop_the_reader(serve, connect):
    server = await serve()
    noise = b'Listening\r\n\xff\xfe\n{"level":"info"}\n42\n\n'
    server.on["tools/call"] = lambda asked: asked.out.write(
        noise + b'{"jsonrpc":"2.0","id":%d,"result":{}}\r\n' % asked.id
    )
    connection = await connect(server.spec())
    assert (await connection.call()).raw.endswith(b'"result":{}}')
    logged = [event["text"] for event in connection.events("invalid_json")]
    assert logged == ["Listening", "\\xff\\xfe", '{"level":"info"}', "42"]
    assert "stdout-noise" in connection.observations


async def test_stderr_is_drained_from_launch_in_bounded_pieces_even_without_newlines(serve, connect):
    server = await serve()
    flood = f"{sys.executable} -ISc \"import os; open(2, 'wb').write(b'x' + 'é'.encode() * 500_000)\""
    connection = await connect(server.spec(f"{flood}; exec SERVE"))
    assert len(connection.live.channel.transport.stderr_tail()) < 10_000
    await connection.disconnect()
    pieces = [event["text"] for event in connection.events("stderr")]
    assert "".join(pieces) == "x" + "é" * 500_000
    assert max(map(len, pieces)) < 300_000


async def test_a_prompt_on_stderr_is_logged_without_its_line_end(serve, connect):
    connection = await connect((await serve()).spec("printf 'Password: ' >&2; exec SERVE"))
    assert await until(lambda: connection.events("stderr")) == [{"text": "Password: "}]


async def test_a_line_of_many_megabytes_is_read_whole(serve, connect):
    server = await serve()
    server.on["tools/call"] = lambda asked: text_result("x" * 5_000_000)
    assert (await (await connect(server.spec())).call()).result == text_result("x" * 5_000_000)


@pytest.mark.parametrize("holder", ["", "sleep 60 &"])
async def test_an_exit_fails_waiting_calls_with_the_code_and_stderr(serve, connect, holder):
    server = await serve()
    server.on["tools/call"] = silence
    connection = await connect(server.spec(f"{holder} SERVE; echo the end >&2; exit 3"))
    calls = asyncio.gather(connection.call(), connection.call())
    await until(lambda: len(server.got("tools/call")) == 2)
    server.out.close()
    for outcome in await calls:
        assert (outcome.failure.message, outcome.failure.evidence) == (
            "the server exited with code 3",
            "the end",
        )
    assert connection.state is State.FAILED
    assert (await connection.call()).status is Status.FAILED


async def test_variables_are_added_to_the_inherited_environment(serve, connect, tmp_path):
    script = 'printf "%s\\n" "$EXTRA" "$PATH" "$(pwd -P)" >&2; exec SERVE'
    connection = await connect((await serve()).spec(script, env={"EXTRA": "1"}, cwd=str(tmp_path)))
    await connection.disconnect()
    assert [event["text"] for event in connection.events("stderr")] == [
        "1",
        os.environ["PATH"],
        str(tmp_path.resolve()),
    ]


async def test_arguments_keep_their_spaces_and_backslashes(failure_of):
    words = ("a b", "C:\\dir\\", "$HOME", "'")
    failure = await failure_of(ServerSpec(command=("sh", "-c", 'printf "%s\\n" "$@" >&2', "sh", *words)))
    assert tuple(failure.evidence.split("\n")) == words


async def test_a_missing_command_is_named_with_the_path(failure_of):
    failure = await failure_of(ServerSpec(command=("no-such-server",), env={"PATH": "/nowhere"}))
    assert (failure.headline, failure.evidence) == (
        "launch: command not found: no-such-server",
        "PATH=/nowhere",
    )


async def test_a_missing_folder_and_a_plain_file_fail_the_launch(failure_of, tmp_path):
    (tmp_path / "script").touch()
    assert "executable" in (await failure_of(ServerSpec(command=(str(tmp_path / "script"),)))).hint
    failure = await failure_of(ServerSpec(command=("sh",), cwd=str(tmp_path / "gone")))
    assert (failure.step, "working directory" in failure.message) == (Step.LAUNCH, True)


async def test_a_variable_that_the_locale_cannot_encode_fails_the_launch(failure_of):
    failure = await failure_of(ServerSpec(command=("sh",), env={"A": "\ud800"}))
    assert (failure.step, "LC_ALL" in failure.hint) == (Step.LAUNCH, True)


async def test_a_server_gets_to_end_by_itself_when_stdin_closes(serve, connect):
    connection = await connect((await serve()).spec("SERVE; exit 7"))
    await connection.disconnect()
    assert connection.events("disconnect")[0]["exit_code"] == "7"
    assert not connection.observations


async def test_a_stubborn_server_is_terminated_and_then_killed(serve, connect):
    script = "trap 'echo terminated >&2' TERM; SERVE; echo closed >&2; while :; do sleep 0.05 & wait; done"
    connection = await connect((await serve()).spec(script))
    await connection.disconnect()
    assert [event["text"] for event in connection.events("stderr")] == ["closed", "terminated"]
    assert connection.events("disconnect")[0]["exit_code"] == "-9"
    assert "ignores-closed-stdin" in connection.observations


# Starts a child in its group, and one in a new session with an empty environment and none of the pipes.
FAMILY = """
import os, subprocess, sys
quiet = dict(stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
near = subprocess.Popen(["sleep", "60"], **quiet)
far = subprocess.Popen(["/bin/sleep", "60"], start_new_session=True, env={}, **quiet)
print(os.getpid(), near.pid, far.pid, file=sys.stderr, flush=True)
os.execvp(sys.argv[1], sys.argv[1:])
"""
ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can trace an orphan")


@pytest.mark.parametrize(
    "ending", ["disconnect", "reconnect", "refused", "cancel", pytest.param("crash", marks=ON_LINUX)]
)
async def test_no_process_of_the_tree_is_left(serve, watch, ending):
    server = await serve()
    server.on["initialize"] = silence
    connection = watch(
        ServerSpec(command=(sys.executable, "-ISc", FAMILY, *server.spec().command), protocol="legacy")
    )
    connecting = asyncio.create_task(connection.connect())
    asked = await server.first("initialize")
    pids = (await until(lambda: connection.events("stderr")))[0]["text"].split()
    assert [is_running(pid) for pid in pids] == [True] * 3
    server.on["initialize"] = server.initialize
    if ending == "cancel":
        await cancel(connecting)
    elif ending == "refused":
        asked.refuse(-32603)
        with pytest.raises(Failure):
            await connecting
    else:
        asked.reply(server.initialize(asked))
        await connecting
        if ending == "crash":
            server.out.close()
            await until(lambda: connection.events("disconnect"))
        else:
            await (connection.connect() if ending == "reconnect" else connection.disconnect())
    assert not any(map(is_running, pids))


@pytest.mark.parametrize("turns", range(8))
async def test_a_cancel_at_any_moment_of_the_launch_leaves_no_process(watch, monkeypatch, turns):
    take, launched = stdio.take_process, []

    def noting(launch):
        launched.append((process := take(launch)).popen)
        return process

    monkeypatch.setattr(stdio, "take_process", noting)
    connection = watch(ServerSpec(command=("sh", "-c", "sleep 60 & cat >/dev/null")))
    connecting = asyncio.create_task(connection.connect())
    for _ in range(turns):
        await asyncio.sleep(0)
    await cancel(connecting)
    assert connection.state is State.DISCONNECTED
    assert all(each.returncode == 0 and each.stdin.closed and each.stdout.closed for each in launched)
