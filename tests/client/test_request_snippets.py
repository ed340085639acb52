import json
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coco_tui.client import shell_quoting
from coco_tui.client.calls import CALL_TOOL, GET_PROMPT, READ_RESOURCE, Call
from coco_tui.client.request_snippets import cli_line, curl_line, jsonrpc_text
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from tests.support.client import RecordingConnection
from tests.support.mock import mock_command, mock_http

AWKWARD = '--it\'s "$HOME" `id` $(id) \\n \\ ! %s\n\t\x1b[31m\x7f\x9b\u202e Tromsø 🌧\n'
SECRETS = {"MCP_TOKEN": "hunter2-bearer", "MCP_X_API_KEY": "hunter2 '$x\"", "MCP_KEY": "hunter2-query"}

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


@pytest.fixture(scope="module")
def url():
    with mock_http("--bearer", SECRETS["MCP_TOKEN"]) as url:
        yield url


@asynccontextmanager
async def opened(**fields):
    connection = RecordingConnection(ServerSpec(name="saved-name", **fields))
    await connection.connect()
    try:
        await connection.load_lists(["tools"])
        yield connection
    finally:
        await connection.disconnect()


@pytest.fixture(params=["legacy", "modern"])
async def connection(request, url):
    headers = {"X-Api-Key": SECRETS["MCP_X_API_KEY"], "X-Note": "it's `$odd`", "X-Empty": ""}
    address = f"{url}?key={SECRETS['MCP_KEY']}&a[0]={{b}}"
    async with opened(
        url=address, protocol=request.param, bearer_token=SECRETS["MCP_TOKEN"], headers=headers
    ) as connection:
        yield connection


def shell(line, **variables):
    assert "hunter2" not in line
    assert line.replace("\n", "").isprintable()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, script = (["sh"], line.encode()) if len(line) > 100_000 else (["sh", "-c", line], b"")
    return subprocess.run(
        command, input=script, capture_output=True, env=os.environ | {"PATH": path} | variables
    )


def result_of(line, **variables):
    done = shell(line, **SECRETS, **variables)
    assert done.stdout, done.stderr
    events = [each[5:] for each in done.stdout.splitlines() if each.startswith(b"data: {")]
    answer = json.loads(events[-1] if events else done.stdout)
    return answer.get("result", answer)


@pytest.mark.parametrize("spell", [curl_line, cli_line])
class TestBothLines:
    async def test_awkward_arguments_arrive_unchanged(self, connection, spell):
        arguments = {"message": AWKWARD, "--n\0": 2**70}
        line = spell(connection, Call(CALL_TOOL, "echo", arguments))
        assert result_of(line)["structuredContent"] == arguments
        assert "saved-name" not in line

    async def test_a_logged_frame_is_sent_again_with_its_mirrored_headers(self, connection, spell):
        outcome = await connection.call("route", region=AWKWARD, priority=3)
        frame = json.dumps(connection.sent(CALL_TOOL)[-1]).encode()
        assert result_of(spell(connection, frame))["content"] == outcome.result["content"]

    async def test_arguments_too_long_for_a_command_line_are_piped(self, connection, spell):
        arguments = {"message": "it's %s " * 30_000}
        assert (
            result_of(spell(connection, Call(CALL_TOOL, "echo", arguments)))["structuredContent"] == arguments
        )

    async def test_a_masked_argument_must_be_given_before_anything_is_sent(self, connection, spell):
        line = spell(connection, Call(CALL_TOOL, "echo", {"a": SECRETS["MCP_TOKEN"], "b": "[REDACTED]"}))
        assert shell(line, **SECRETS).stdout == b""
        given = result_of(line, MCP_SECRET_1="one", MCP_SECRET_2="two")
        assert given["structuredContent"] == {"a": "one", "b": "two"}


async def test_curl_sends_the_servers_own_headers(connection):
    line = curl_line(connection, Call(CALL_TOOL, "headers", {}))
    headers = result_of(line, http_proxy="unusable://")["structuredContent"]
    assert '"Authorization: Bearer $MCP_TOKEN"' in line
    assert (headers["x-api-key"], headers["x-note"]) == (SECRETS["MCP_X_API_KEY"], "it's `$odd`")
    assert headers["x-empty"] == ""
    assert headers["mcp-protocol-version"] == connection.live.handshake_result.revision
    assert ("mcp-session-id" in headers) != connection.live.handshake_result.is_modern


@pytest.mark.parametrize(
    "call",
    [
        Call(READ_RESOURCE, "weather://about"),
        Call(GET_PROMPT, "briefing", {"city": AWKWARD}),
        Call(CALL_TOOL, "add", {"a": "not a number"}),
        Call(CALL_TOOL, "--cli", {}),
        Call("prompts/list"),
    ],
)
async def test_the_cli_line_gets_the_answer_that_the_call_gets(connection, call):
    outcome = await connection.run(call)
    answer = result_of(cli_line(connection, call))
    del answer["_elapsedMs"]
    assert answer == (outcome.result or {"error": outcome.reply["error"]})


async def test_a_stdio_server_is_spelled_with_its_environment_and_has_no_curl(tmp_path):
    env = {"NOTE": AWKWARD, "API_KEY": "hunter2-env"}
    async with opened(command=tuple(mock_command()), env=env, cwd=str(tmp_path)) as connection:
        call = Call(CALL_TOOL, "env", {"name": "NOTE"})
        line = cli_line(connection, call)
        with pytest.raises(CocoError, match="stdio"):
            curl_line(connection, call)
    assert '-e "API_KEY=$API_KEY"' in line
    assert result_of(line)["content"][0]["text"] == AWKWARD


async def test_the_jsonrpc_text_is_what_goes_out(connection):
    call = Call(CALL_TOOL, "echo", {"message": AWKWARD})
    copied = json.loads(jsonrpc_text(connection, call))
    await connection.run(call)
    sent = connection.sent(CALL_TOOL)[-1]
    sent["id"] = sent["params"]["_meta"]["progressToken"] = sent["id"] - 1
    assert copied == sent


def test_proxy_certificate_and_oauth_settings_are_spelled():
    oauth = OAuthSettings(client_id="me", client_secret="hunter2-client")
    spec = ServerSpec(
        url="https://a.example/mcp", proxy="http://u:hunter2@p.example", ca_file="/ca.pem", oauth=oauth
    )
    frame = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    curl, cli = curl_line(RecordingConnection(spec), frame), cli_line(RecordingConnection(spec), frame)
    assert "Bearer $MCP_TOKEN" in curl
    assert """--proxy "http://u:$MCP_PASSWORD@p.example" --noproxy '' --cacert /ca.pem""" in curl
    assert cli == (
        'coco-mcp --cli send https://a.example/mcp ping --proxy "http://u:$MCP_PASSWORD@p.example" '
        "--oauth --client-id me --client-secret-env MCP_CLIENT_SECRET --ca-file /ca.pem"
    )


@settings(max_examples=60)
@given(st.lists(st.text(st.sampled_from(AWKWARD + "a_*~#;"), max_size=6), min_size=2, max_size=2))
def test_any_word_reaches_its_command_unchanged(halves):
    line = shell_quoting.line(["printf", "%s", shell_quoting.variable("GIVEN").join(halves)])
    assert shell(line, GIVEN="a '$b").stdout.decode() == "a '$b".join(halves)
