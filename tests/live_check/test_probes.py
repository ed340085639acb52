"""Each flaw, planted alone in an otherwise sound server, gives its own finding and no other."""

import pytest

from coco_tui.client.failures import Failure
from tests.live_check.flawed_server import FlawedServer, check, found
from tests.support.scripted import MODERN

# The flaw, the transport, the protocol, and the rules that it breaks with their levels.
FLAWS = [
    ("refuses ping", "stdio", "legacy", "ping-failed error"),
    ("accepts any method", "stdio", "legacy", "unknown-method error"),
    ("miscodes an unknown method", "stdio", "legacy", "unknown-method warning"),
    ("miscodes an unknown method", "http", "modern", "unknown-method error"),
    ("answers notifications", "stdio", "legacy", "notification-answered error"),
    ("runs any tool", "stdio", "legacy", "unknown-tool warning"),
    ("dies on an unknown tool", "stdio", "legacy", "server-died error"),
    ("dies on a cancellation", "stdio", "legacy", "server-died error"),
    ("has any prompt", "stdio", "legacy", "unknown-prompt warning"),
    ("needs no prompt arguments", "stdio", "legacy", "prompt-arguments-unchecked warning"),
    ("has any resource", "stdio", "legacy", "unknown-resource warning"),
    ("has any resource", "stdio", "modern", "unknown-resource error"),
    ("cannot read its resource", "stdio", "legacy", "entry-unusable note"),
    ("gives a resource without text", "stdio", "legacy", "result-invalid error"),
    ("ignores cursors", "stdio", "legacy", "unknown-cursor warning"),
    ("miscodes an unknown task", "stdio", "legacy", "unknown-task error"),
    ("lacks tasks/list", "stdio", "legacy", "capability-unserved interop"),
    ("lacks completions", "stdio", "legacy", "capability-unserved interop"),
    ("lacks setLevel", "stdio", "legacy", "capability-unserved interop"),
    ("lacks subscribe", "stdio", "legacy", "capability-unserved interop"),
    ("takes any log level", "stdio", "legacy", "unknown-log-level warning"),
    ("fails in parallel", "stdio", "legacy", "parallel-failed warning"),
    ("refuses batches", "stdio", "2025-03-26", "batch-refused error"),
    ("echoes any version", "stdio", "legacy", "version-mishandled error"),
    ("refuses an unknown version", "http", "legacy", "version-mishandled warning"),
    ("takes any version", "stdio", "modern", "version-mishandled error"),
    ("lists no versions", "http", "modern", "version-mishandled error"),
    ("needs no envelope", "stdio", "modern", "envelope-unchecked error"),
    ("shuffles its tools", "stdio", "modern", "list-unstable warning"),
    ("never acknowledges", "http", "modern", "subscription-unacknowledged error, result-invalid error"),
    ("serves any origin", "http", "legacy", "origin-unchecked error"),
    ("serves any origin", "http", "modern", "origin-unchecked error"),
    ("refuses an origin with 400", "http", "legacy", "origin-unchecked error"),
    ("ignores the version header", "http", "legacy", "version-header-unchecked error"),
    ("fails without a session id", "http", "legacy", "session-status warning"),
    ("serves a deleted session", "http", "legacy", "session-status error"),
    ("answers a deleted session with 400", "http", "legacy", "session-status error"),
    ("ignores headers", "http", "modern", "header-unchecked error"),
    ("ignores Mcp-Name", "http", "modern", "header-unchecked error"),
    ("sends -32601 with 200", "http", "modern", "error-status error"),
]
# These show only when a wait runs out.
SILENCES = [
    ("ignores an unknown method", "legacy", "unknown-method error"),
    ("takes id 0 for a notification", "legacy", "id-mishandled error"),
    ("turns ids into numbers", "legacy", "id-mishandled error, reply-unmatched error"),
    ("hangs on an unknown notification", "legacy", "server-hung error"),
    ("ignores discovery", "", "discovery-unanswered interop"),
]


def rules(text):
    return {tuple(each.split()) for each in text.split(", ")}


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("protocol", ["", "2025-03-26"])
async def test_a_sound_server_has_no_finding_and_none_of_its_tools_is_called(serve, transport, protocol):
    server = FlawedServer(await serve(transport, "both")).server
    result = await check(server, protocol=protocol)
    assert [each.finding for each in result.findings] == []
    assert result.not_checked == {}
    assert result.revisions == ([protocol] if protocol else ["2025-11-25", MODERN])
    assert len(result.probes) > 15
    assert all(each.has_passed for each in result.probes)
    assert {asked.params["name"] for asked in server.got("tools/call")} == {"coco-check-does-not-exist"}


@pytest.mark.parametrize(("flaw", "transport", "protocol", "expected"), FLAWS)
async def test_a_flaw_is_found(serve, flaw, transport, protocol, expected):
    result = await check(FlawedServer(await serve(transport, "both"), flaw).server, protocol=protocol)
    assert set(found(result)) == rules(expected)
    assert result.not_checked == {}


@pytest.mark.parametrize(("flaw", "protocol", "expected"), SILENCES)
async def test_a_silence_is_found(serve, flaw, protocol, expected):
    result = await check(FlawedServer(await serve(), flaw).server, timeout=1, protocol=protocol)
    assert set(found(result)) == rules(expected)


async def test_a_death_names_its_probe_and_the_rest_runs_in_a_new_process(serve):
    server = FlawedServer(await serve(), "dies on an unknown tool").server
    result = await check(server, shell="SERVE; echo out of cheese >&2; exit 3", protocol="legacy")
    [died] = result.findings
    assert died.finding.fact == "after an unknown tool, the server exited with code 3"
    assert died.stderr == "out of cheese"
    assert "coco-check-does-not-exist" in died.frames[0][1]
    assert [each.name for each in result.probes if not each.has_passed] == ["an unknown tool"]
    assert result.probes[-1].name == "an unsupported version"


async def test_a_server_that_does_not_start_again_leaves_the_rest_unchecked(serve, tmp_path):
    server = FlawedServer(await serve(), "dies on an unknown tool").server
    result = await check(server, shell=f"mkdir {tmp_path}/once && SERVE", protocol="legacy")
    assert found(result) == [("server-died", "error")]
    assert list(result.not_checked) == ["the rest of 2025-11-25"]


async def test_noise_and_an_ignored_stdin_are_found(serve):
    server = FlawedServer(await serve()).server
    result = await check(server, shell="echo starting; SERVE; exec sleep 30", protocol="legacy")
    assert found(result) == [("stdout-noise", "error"), ("ignores-closed-stdin", "note")]


async def test_a_finding_of_both_eras_is_listed_once(serve):
    result = await check(FlawedServer(await serve("http", "both"), "ignores cursors").server)
    assert [each.revisions for each in result.findings] == [["2025-11-25", MODERN]]


async def test_a_rate_limit_is_not_taken_for_a_refusal(serve):
    flawed = FlawedServer(await serve("http"))
    server = flawed.server
    server.intercept = lambda http: http.respond(429) if "origin" in http.headers else flawed.intercept(http)
    result = await check(server)
    assert (found(result), result.not_checked) == ([], {"a foreign origin in 2025-11-25": "it got HTTP 429"})


async def test_a_server_that_cannot_be_reached_is_a_failure(serve):
    with pytest.raises(Failure, match="exited with code 4"):
        await check(await serve(), shell="exit 4")
