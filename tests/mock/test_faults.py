import json
import os
import signal
import ssl
import subprocess

import httpx2
import pytest
import trustme
from mcp import Client

from tests.mock.raw_client import LEGACY, connect, envelope, events, initialize
from tests.support.mock import mock_command, mock_http

DISCOVER = {"jsonrpc": "2.0", "id": 1, "method": "server/discover", "params": {"_meta": envelope()}}


def faults(*names):
    return [f"--fault={name}" for name in names]


def start(*flags, **pipes):
    return subprocess.Popen(
        mock_command(*flags), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **pipes
    )


def exchange(server, frame, lines=1):
    print(json.dumps(frame), file=server.stdin, flush=True)
    return [server.stdout.readline() for _ in range(lines)]


@pytest.mark.parametrize(
    ("era", "refused", "code", "served"),
    [("legacy", DISCOVER, -32601, initialize()), ("modern", initialize(), -32022, DISCOVER)],
)
def test_stdio_refuses_the_other_era_and_then_serves_its_own(era, refused, code, served):
    with start("--era", era) as server:
        assert json.loads(*exchange(server, refused))["error"]["code"] == code
        assert "instructions" in json.loads(*exchange(server, served))["result"]
    assert server.returncode == 0


def test_noise_surrounds_duplicated_replies():
    with start(*faults("stdout-noise", "duplicate-replies")) as server:
        lines = exchange(server, initialize(), lines=6)
    assert lines[:3] == lines[3:]
    assert ['"jsonrpc"' in line for line in lines[:3]] == [False, False, True]


def test_a_failed_start_says_why():
    done = subprocess.run(mock_command(*faults("exit-at-start")), capture_output=True, text=True)
    assert (done.returncode, "WEATHER_API_KEY" in done.stderr) == (3, True)


def test_a_silent_server_writes_only_to_stderr():
    command = mock_command(*faults("no-handshake", "stderr-flood"))
    done = subprocess.run(command, input=json.dumps(initialize()) + "\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout, len(done.stderr) > 2_000_000) == (0, "", True)


def test_a_stubborn_server_and_its_child_survive_sigterm():
    with start(*faults("ignore-shutdown"), stderr=subprocess.PIPE, start_new_session=True) as server:
        try:
            child = int(server.stderr.readline().split()[2])
            os.killpg(server.pid, signal.SIGTERM)
            assert "result" in json.loads(*exchange(server, initialize()))
            assert os.getpgid(child) == server.pid
        finally:
            os.killpg(server.pid, signal.SIGKILL)


def test_a_legacy_http_server_shows_its_list_and_session_faults():
    names = [
        "failing-list",
        "malformed-tool",
        "stuck-cursor",
        "duplicate-replies",
        "session-expiry",
        "get-400",
    ]
    with mock_http("--era", "legacy", *faults(*names)) as url:
        with connect(url) as modern:
            assert modern.post("server/discover").status_code == 400
        with connect(url, LEGACY) as client:
            assert client.reply("resources/list")["error"]["code"] == -32603
            page = client.result("tools/list", cursor="stuck")
            assert (page["nextCursor"], page["tools"][1]["name"]) == ("stuck", "malformed")
            assert client.http.get(url).status_code == 400
            first, second = events(client.post("tools/call", name="alerts"))
            assert first == second
            assert client.post("tools/call", name="alerts").status_code == 404


def test_a_modern_http_server_refuses_the_handshake_and_can_cut_a_stream():
    with mock_http("--era", "modern", *faults("cut-stream")) as url, connect(url) as client:
        refusal = httpx2.post(url, json=initialize())
        assert (refusal.status_code, refusal.json()["error"]["data"]["supported"]) == (400, ["2026-07-28"])
        assert client.post("tools/call", name="alerts").text.endswith('{"con')


@pytest.mark.parametrize(("fault", "status"), [("html-reply", 200), ("html-call", 502)])
def test_html_takes_the_place_of_json(fault, status):
    with mock_http(*faults(fault)) as url, connect(url) as client:
        response = client.post("tools/call", name="alerts")
    assert (response.status_code, response.text[:15]) == (status, "<!doctype html>")


async def test_a_closed_stream_can_be_resumed():
    with mock_http(*faults("resume-stream")) as url:
        with connect(url, LEGACY) as raw:
            response = raw.post("tools/call", name="alerts")
            assert "retry: 200" in response.text
            assert not list(events(response))
        async with Client(url, mode="legacy") as client:
            assert (await client.call_tool("add", {"a": 2, "b": 3})).content[0].text == "5"


def test_tls_bearer_and_json_replies_work_together(tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    trust = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    flags = ["--tls-cert", str(pem), "--tls-key", str(pem), "--bearer", "sesame", "--json-response"]
    with mock_http(*flags) as url, httpx2.Client(verify=trust) as http:
        assert http.post(url, json=initialize(), headers={"Authorization": "Bearer other"}).status_code == 401
        reply = http.post(url, json=initialize(), headers={"Authorization": "Bearer sesame"})
    assert reply.json()["result"]["capabilities"]["tasks"]["requests"] == {"tools": {"call": {}}}
