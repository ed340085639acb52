"""The options of `mock` that delay and fail calls, and its token."""

import httpx2
import pytest

from tests.capture.commands import expect
from tests.gateway.support import LEGACY, TOKEN, RawClient, tool
from tests.mock_command.support import mock_process, mocked, write_json
from tests.support.scripted import MODERN


@pytest.fixture
def contract(tmp_path):
    return write_json(
        tmp_path / "c.json", {"tools": [tool(name) for name in ("get_a", "get_b", "put", "slow")]}
    )


async def test_chosen_tools_fail_for_their_first_calls(contract):
    flags = [
        "--error",
        "get_*",
        "--error",
        "get_b=-7",
        "--tool-error",
        "put",
        "--delay",
        "slow=1h",
        "--times",
        1,
    ]
    async with mocked(contract, *flags) as peer:
        slow = peer.start("tools/call", name="slow")
        codes = [(await peer.ask("tools/call", name=name))["error"]["code"] for name in ("get_a", "get_b")]
        assert codes == [-32603, -7]
        assert (await peer.use("put"))["isError"]
        assert ["isError" in await peer.use(name) for name in ("get_a", "put", "slow")] == [False] * 3
        assert not peer.replies(slow)


async def test_a_drop_on_stdio_ends_the_process_without_a_reply(contract):
    async with mocked(contract, "--drop", "put") as peer:
        assert await peer.use("get_a")
        dropped = peer.start("tools/call", name="put")
        await peer.gateway.process.wait()
        assert not peer.replies(dropped)


@pytest.mark.parametrize("revision", [LEGACY, MODERN])
async def test_a_drop_on_http_breaks_only_that_response(contract, revision):
    async with mocked(contract, "--drop", "put", "--times", 1, transport="http", revision=revision) as peer:
        frame = peer.compose("tools/call", name="put")
        with pytest.raises(httpx2.RemoteProtocolError):
            await peer.http.post(peer.gateway.url, json=frame, headers=peer.headers(frame))
        assert await peer.use("put")


async def test_a_token_is_required_once_it_is_given(contract, monkeypatch):
    monkeypatch.setenv("TEST_DOOR", TOKEN)
    async with (
        mock_process(contract, "--token-env", "TEST_DOOR", transport="http") as running,
        RawClient(running) as peer,
    ):
        assert await peer.use("put")
        assert (await peer.http.post(running.url, headers={"Authorization": ""})).status_code == 401


async def test_without_a_token_it_warns_and_still_refuses_a_foreign_host_or_origin(contract):
    async with mock_process(contract, transport="http") as running, RawClient(running) as peer:
        await running.said("every user of this machine can read")
        frame = peer.compose("tools/list")
        for extra, status in [({}, 200), ({"Origin": "https://a.test"}, 403), ({"Host": "a.test"}, 403)]:
            answer = await peer.http.post(running.url, json=frame, headers=peer.headers(frame) | extra)
            assert answer.status_code == status


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--drop", "putt"], "The nearest is put."),
        (["--delay", "put"], "a duration such as"),
        (["--error", "put=x"], "TOOL=CODE"),
        (["--times", "1"], "--times needs"),
        (["--port", "1"], "--transport http"),
    ],
)
def test_a_wrong_option_is_refused(contract, flags, problem):
    assert problem in expect(2, "mock", contract, *flags).stderr
