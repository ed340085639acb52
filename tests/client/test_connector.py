import asyncio
import itertools

import pytest

from coco_tui.client import connector
from coco_tui.client.calls import Status
from coco_tui.client.failures import Failure, Step
from coco_tui.protocol import revisions
from tests.support.scripted import MODERN, silence, until

LATEST_LEGACY = revisions.LEGACY[-1]
MODES = ("", *revisions.PROTOCOL_CHOICES)
PLACES = [*itertools.product(["stdio", "http"], ["legacy", "modern", "both"]), ("sse", "legacy")]


@pytest.fixture
def short_probe(monkeypatch):
    monkeypatch.setattr(connector, "PROBE_SECONDS", 0.05)


def expected_revision(mode, era):
    if mode in ("modern", MODERN):
        return None if era == "legacy" else MODERN
    if era == "modern":
        return MODERN if mode in ("", "auto") else None
    if mode == "auto" and era == "both":
        return MODERN
    return mode if mode in revisions.LEGACY else LATEST_LEGACY


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("transport", "era"), PLACES)
async def test_each_mode_agrees_on_its_revision_or_names_the_pin(
    serve, connect, failure_of, transport, era, mode
):
    spec = (await serve(transport, era)).spec(protocol=mode)
    if revision := expected_revision(mode, era):
        connection = await connect(spec)
        assert connection.live.handshake_result.revision == revision
        assert connection.live.channel.transport.kind == transport
        assert (await connection.call()).status is Status.OK
        assert not connection.observations
    else:
        assert f"pinned to {mode}" in (await failure_of(spec)).hint


@pytest.mark.parametrize("mode", ["", "legacy", "auto", "modern", "2024-11-05"])
async def test_a_silent_server_fails_at_the_handshake(serve, failure_of, transport, mode):
    server = await serve(transport)
    server.on = {"initialize": silence, "server/discover": silence}
    pin = "sse" if transport == "sse" else ""
    failure = await failure_of(server.spec(protocol=mode, transport=pin, startup_timeout=0.05))
    assert failure.step is Step.HANDSHAKE
    assert "--startup-timeout" in failure.hint
    assert not server.got("notifications/cancelled")


DISCOVERY_FAULTS = {
    "unknown error": lambda asked: asked.refuse(-32602),
    "null id": lambda asked: asked.refuse(-32000, status=400, id=None),
    "empty result": lambda asked: {},
    "silence": silence,
    "crash": lambda asked: asked.out.close(),
    "error, then exit": lambda asked: asked.refuse(-32600) or asked.out.close(),
}


@pytest.mark.parametrize("mode", ["auto", "", "legacy"])
@pytest.mark.parametrize("fault", DISCOVERY_FAULTS)
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_failed_discovery_falls_back_to_the_handshake(
    serve, connect, monkeypatch, transport, fault, mode
):
    if fault == "silence":
        monkeypatch.setattr(connector, "PROBE_SECONDS", 0.1)
        monkeypatch.setattr(connector, "FALLBACK_SECONDS", 0.1)
    server = await serve(transport)
    server.on["server/discover"] = DISCOVERY_FAULTS[fault]
    connection = await connect(server.spec(protocol=mode))
    assert connection.live.handshake_result.revision == LATEST_LEGACY
    assert bool(connection.sent("server/discover")) == (mode == "auto")


async def test_a_crash_on_pinned_discovery_is_reported(serve, failure_of):
    server = await serve()
    server.on["server/discover"] = DISCOVERY_FAULTS["crash"]
    failure = await failure_of(server.spec("SERVE; echo panic >&2; exit 4", protocol="modern"))
    assert (failure.message, failure.evidence) == ("the server exited with code 4", "panic")


@pytest.mark.parametrize(
    ("era", "null_id"), [("legacy", False), ("legacy", True), ("modern", False), ("both", False)]
)
async def test_a_slow_starter_that_misses_the_probe_still_connects(
    serve, watch, short_probe, tmp_path, era, null_id
):
    server = await serve(era=era)
    if null_id:
        server.on["server/discover"] = DISCOVERY_FAULTS["null id"]
    gate = tmp_path / "gate"
    connection = watch(server.spec(f"until [ -e {gate} ]; do sleep 0.01; done; exec SERVE", protocol="auto"))
    connecting = asyncio.create_task(connection.connect())
    await until(lambda: connection.sent("initialize"))
    gate.touch()
    await connecting
    assert connection.live.handshake_result.revision == (MODERN if era == "modern" else LATEST_LEGACY)


@pytest.mark.parametrize("mode", ["", "legacy", "modern"])
async def test_start_up_is_not_bound_by_the_timeout_of_calls(serve, watch, mode):
    connection = watch((await serve(era="both")).spec("sleep 0.1; exec SERVE", timeout=0.01, protocol=mode))
    await connection.connect()
    assert connection.is_connected


async def test_a_modern_server_that_exits_on_initialize_with_an_error_gets_a_new_process(serve, connect):
    server = await serve(era="modern")
    server.on["initialize"] = lambda asked: server.initialize(asked) or asked.out.close()
    assert (await connect(server.spec())).live.handshake_result.is_modern
    assert server.launches == 2


async def test_a_silent_fallback_does_not_hide_the_first_refusal(serve, failure_of, monkeypatch):
    monkeypatch.setattr(connector, "FALLBACK_SECONDS", 0.05)
    server = await serve()
    server.on = {"initialize": lambda asked: asked.refuse(-32603, "no API key"), "server/discover": silence}
    assert "no API key" in (await failure_of(server.spec())).message


@pytest.mark.parametrize(
    ("mode", "answer", "agreed"),
    [("", "2024-11-05", True), ("2025-06-18", "2024-11-05", False), ("", "1.0", False), ("", [], False)],
)
async def test_a_counter_offer_is_taken_only_if_known_and_not_pinned(
    serve, connect, failure_of, mode, answer, agreed
):
    server = await serve()
    server.on["initialize"] = lambda asked: {"protocolVersion": answer}
    if agreed:
        assert (await connect(server.spec(protocol=mode))).live.handshake_result.revision == answer
    else:
        assert "answered with revision" in (await failure_of(server.spec(protocol=mode))).message


async def test_both_errors_show_when_both_http_transports_fail(serve, failure_of):
    server = await serve("http")
    server.intercept = lambda http: http.respond(404 if http.method == "POST" else 410)
    failure = await failure_of(server.spec())
    assert "initialize over streamable HTTP: the server answered 404" in failure.evidence
    assert "initialize over HTTP+SSE: the server answered 410" in failure.evidence
    assert server.requests[0].method == "POST"


async def test_an_sse_server_that_streams_on_any_method_is_recognised(serve, connect):
    server = await serve("sse")

    def stream(http):
        if (http.method, http.path) == ("POST", "/mcp"):
            http.begin()
            http.write(b"event: endpoint\ndata: /messages\n\n")

    server.intercept = stream
    assert (await connect(server.spec())).live.channel.transport.kind == "sse"


@pytest.mark.parametrize(("actual", "pinned"), [("sse", "http"), ("http", "sse")])
async def test_a_pinned_transport_has_no_fallback(serve, failure_of, actual, pinned):
    server = await serve(actual)
    assert "405" in (await failure_of(server.spec(transport=pinned))).message
    assert not server.http("GET" if pinned == "http" else "POST")


async def test_a_disconnect_during_the_probe_starts_no_other_process(serve, watch):
    server = await serve()
    server.on["server/discover"] = silence
    connection = watch(server.spec(protocol="auto"))
    connecting = asyncio.create_task(connection.connect())
    await server.first("server/discover")
    await connection.disconnect()
    with pytest.raises(Failure):
        await connecting
    assert server.launches == 1
