"""The served side: framing on stdio, and HTTP's sessions, headers and token."""

import asyncio
import json
import socket

import httpx2
import pytest

from tests.gateway.support import COCO, LEGACY, PREFIX, TOKEN, RawClient, coco, gateway, served, text_of, tool
from tests.support.scripted import MODERN, encode, silence, until

INITIALIZE = {"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": {"protocolVersion": "1999-01-01"}}
FIND = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "tools/call",
    "params": {"name": "find_tools", "arguments": {"request": "work"}},
}


async def test_each_era_has_its_own_methods(upstream, transport_and_era):
    await upstream()
    async with served(**transport_and_era) as peer:
        assert list(await peer.listed()) == ["find_tools", "call_tool"]
        assert ("result" in await peer.ask("ping")) != peer.is_modern
        assert ("result" in await peer.ask("server/discover")) == peer.is_modern
        reply = await peer.ask("resources/list")
        assert reply["error"]["code"] == -32601
        if peer.gateway.url:
            assert peer.statuses[reply["id"]] == (404 if peer.is_modern else 200)


async def test_bad_lines_get_errors_and_stdout_carries_nothing_else(upstream):
    await upstream(shell="echo noise; SERVE")
    meta = {f"{PREFIX}protocolVersion": "2099-01-01", f"{PREFIX}clientCapabilities": {}}
    lines = [
        b"not json",
        b"",
        b"\xff",
        b"[]",
        {"jsonrpc": "2.0", "id": [1], "method": "ping"},
        {"jsonrpc": "2.0", "id": "early", "method": "tools/list"},
        {"jsonrpc": "2.0", "id": "future", "method": "server/discover", "params": {"_meta": meta}},
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": {}}},
        {"jsonrpc": "2.0", "id": "stray", "result": {}},
    ]
    code, out, _ = await coco("serve", "--model", "none", stdin=b"\r\n".join(map(encode, lines)))
    replies = [json.loads(line) for line in out.splitlines()]
    assert code == 0
    assert sorted((reply.get("id", ""), reply["error"]["code"]) for reply in replies) == [
        *[("", -32700)] * 2,
        *[("", -32600)] * 2,
        ("early", -32602),
        ("future", -32022),
    ]


async def test_requests_from_a_file_are_answered_before_the_end(upstream, tmp_path):
    await upstream()
    (tmp_path / "in").write_bytes(b"\xef\xbb\xbf" + encode(INITIALIZE) + b"\n" + encode(FIND))
    with open(tmp_path / "in") as stdin, open(tmp_path / "out", "w") as stdout:
        process = await asyncio.create_subprocess_exec(
            *COCO, "serve", "--model", "none", stdin=stdin, stdout=stdout
        )
        assert await process.wait() == 0
    greeting, found = (json.loads(line)["result"] for line in (tmp_path / "out").read_text().splitlines())
    assert greeting["protocolVersion"] == LEGACY
    assert found["structuredContent"]["tools"][0]["name"] == "up__work"


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_the_one_revision_with_batches_gets_a_batch_back(upstream, transport):
    await upstream()
    async with served(transport=transport, revision="2025-03-26") as peer:
        batch = [peer.compose("ping"), {"jsonrpc": "2.0", "method": "x"}, peer.compose("tools/list")]
        peer.send(batch)
        await peer.reply(batch[0]["id"])
        assert [reply["id"] for reply in json.loads(peer.raw[-1])] == [batch[0]["id"], batch[2]["id"]]


async def test_http_admits_only_the_token_and_only_from_this_machine(upstream, tmp_path):
    await upstream(shell=f"env > {tmp_path}/environment; SERVE")
    async with gateway(transport="http") as running, httpx2.AsyncClient() as http:
        right = {"Authorization": f"bearer {TOKEN}"}

        async def status(headers, method="POST"):
            return (await http.request(method, running.url, json=INITIALIZE, headers=headers)).status_code

        assert running.url.startswith("http://127.0.0.1:")
        for wrong in (
            "",
            "Bearer",
            TOKEN,
            f"Basic {TOKEN}",
            f"Bearer {TOKEN[:-1]}",
            f"Bearer {TOKEN}x",
            b"Bearer \xff",
        ):
            for method in ("POST", "GET", "DELETE"):
                assert await status({"Authorization": wrong}, method) == 401
        for foreign in ({"Origin": "https://example.com"}, {"Origin": "null"}, {"Host": "example.com"}):
            assert await status(right | foreign) == 403
        assert await status(right | {"Origin": "http://localhost:3000"}) == 200

        await running.said("Listed")
        health = running.url.replace("/mcp", "/health")
        assert (await http.get(health)).json() == {"status": "ok"}
        assert (await http.get(health, headers=right)).json()["servers"] == [
            {"name": "up", "state": "ready", "tools": 1}
        ]
    assert TOKEN not in running.stderr + (tmp_path / "environment").read_text()


async def test_the_stored_token_lasts_until_it_is_replaced_and_is_printed_only_on_request(upstream):
    await upstream()
    async with gateway(transport="http", token="") as running, httpx2.AsyncClient() as http:
        token = (await coco("serve", "--show-token"))[1].strip()
        response = await http.post(running.url, json=INITIALIZE, headers={"Authorization": f"Bearer {token}"})
    assert response.status_code == 200
    assert "--show-token" in running.stderr
    assert token not in running.stderr
    renewed = (await coco("serve", "--new-token"))[1]
    assert token != renewed.strip()
    assert (await coco("serve", "--show-token"))[1] == renewed


async def test_a_weak_token_or_a_busy_port_stops_the_start(upstream, monkeypatch):
    await upstream()
    monkeypatch.setenv("WEAK", "hunter2")
    code, _, err = await coco("serve", "--transport", "http", "--port", "0", "--token-env", "WEAK")
    assert (code, "at least 16" in err, "hunter2" in err) == (2, True, False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        code, _, err = await coco("serve", "--transport", "http", "--port", taken.getsockname()[1])
    assert (code, "--port" in err) == (2, True)


async def test_modern_headers_must_agree_with_the_body(upstream):
    marked = {"type": "object", "properties": {"zone": {"type": "integer", "x-mcp-header": "Zone"}}}
    server = await upstream(tools=[tool("work", inputSchema=marked)])
    async with served("--expose-direct", "work", transport="http", revision=MODERN) as peer:
        await peer.listed()
        request = peer.compose("tools/call", name="up__work", arguments={"zone": 42})
        right = peer.headers(request) | {"Mcp-Param-Zone": "42.0", "Mcp-Name": "=?base64?dXBfX3dvcms=?="}
        for name in ("MCP-Protocol-Version", "Mcp-Method", "Mcp-Name", "Mcp-Param-Zone"):
            for headers in (right | {name: "7"}, {key: right[key] for key in right if key != name}):
                response = await peer.http.post(peer.gateway.url, json=request, headers=headers)
                assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)
        assert not server.got("tools/call")
        response = await peer.http.post(peer.gateway.url, json=request, headers=right)
        assert text_of(response.json()["result"]) == "done"
        assert "mcp-session-id" not in response.headers
        assert (await peer.http.get(peer.gateway.url)).status_code == 405


async def test_a_parameter_header_without_its_argument_is_refused(upstream):
    marked = {"type": "object", "properties": {"zone": {"type": "integer", "x-mcp-header": "Zone"}}}
    server = await upstream(tools=[tool("work", inputSchema=marked)])
    async with served("--expose-direct", "work", transport="http", revision=MODERN) as peer:
        await peer.listed()
        for arguments, name in [({}, "Zone"), ({"zone": None}, "Zone"), ({}, "Other")]:
            request = peer.compose("tools/call", name="up__work", arguments=arguments)
            headers = peer.headers(request) | {f"Mcp-Param-{name}": "7"}
            response = await peer.http.post(peer.gateway.url, json=request, headers=headers)
            assert (response.status_code, response.json()["error"]["code"]) == (400, -32020)
        assert not server.got("tools/call")


async def test_an_unknown_version_header_gets_400_whatever_it_comes_with(upstream):
    await upstream()
    async with served(transport="http") as peer:
        headers = peer.headers({}) | {"MCP-Protocol-Version": "1999-01-01"}
        note, reply = {"jsonrpc": "2.0", "method": "n"}, {"jsonrpc": "2.0", "id": 1, "result": {}}
        posts = [("POST", body) for body in (note, reply, [note], FIND, INITIALIZE)]
        for method, body in [*posts, ("GET", None), ("DELETE", None)]:
            response = await peer.http.request(method, peer.gateway.url, json=body, headers=headers)
            assert (response.status_code, response.json()["error"]["code"]) == (400, -32022)
        assert await peer.names("work") == ["up__work"]


async def test_sessions_are_apart_and_ending_one_cancels_its_calls(upstream):
    server = await upstream()
    server.on["tools/call"] = silence
    async with gateway(transport="http") as running, RawClient(running) as one, RawClient(running) as other:
        assert one.start_call("up__work", {"of": "one"}) == other.start_call("up__work", {"of": "other"})
        await until(lambda: server.got("tools/call")[1:])
        calls = {call.params["arguments"]["of"]: call for call in server.got("tools/call")}
        assert (await one.http.delete(running.url, headers=one.headers({}))).status_code == 204
        assert (await server.first("notifications/cancelled")).params["requestId"] == calls["one"].id
        assert (await one.http.post(running.url, json=FIND, headers=one.headers({}))).status_code == 404
        assert (await one.http.post(running.url, json=FIND)).status_code == 400
        assert await other.names("work") == ["up__work"]
        assert len(server.got("notifications/cancelled")) == 1
