import json
import time
from contextlib import closing

import pytest

from coco_tui.gateway.usage_recorder import mask_likely_secrets
from coco_tui.store import gateway_usage
from coco_tui.store.store import Store
from coco_tui.util import paths
from tests.gateway.support import coco, served, text_of, tool
from tests.support.scripted import text_result


async def test_stats_name_the_tools_used_the_searches_missed_and_what_to_expose(upstream):
    server = await upstream(tools=[tool("brew", "Make coffee"), tool("steep", "Make tea"), tool("spill")])
    server.on["tools/call"] = lambda asked: text_result("ok") | {"isError": asked.params["name"] == "spill"}
    assert "not been used" in (await coco("stats", "--gateway"))[1]
    async with served() as peer:
        await peer.find("coffee")
        for name in ["up__brew", "up__spill"] * 5:
            await peer.call(name)
        await peer.find("a cup of coffee, leafy")
        await peer.call("up__steep")
        for _ in range(2):
            await peer.find("juggle\x1b[2J")
    report = json.loads((await coco("stats", "--gateway", "--json"))[1])
    assert (report["calls"], report["searches"], report["firstResultCalled"]) == (11, 4, 1)
    assert {each["name"]: (each["calls"], each["errors"]) for each in report["tools"]} == {
        "up__brew": (5, 0),
        "up__spill": (5, 5),
        "up__steep": (1, 0),
    }
    assert report["missed"] == [
        {"request": "juggle\x1b[2J", "times": 2, "found": 0, "calledInstead": None},
        {"request": "a cup of coffee, leafy", "times": 1, "found": 1, "calledInstead": "up__steep"},
    ]
    assert report["exposeDirect"] == ["up__brew"]
    text = (await coco("stats", "--gateway"))[1]
    assert "--expose-direct up__brew" in text
    assert "\x1b" not in text
    assert (await coco("stats"))[0] == 2

    await coco("servers", "remove", "up")
    assert json.loads((await coco("stats", "--gateway", "--json"))[1])["tools"] == []


async def test_a_call_is_counted_but_its_arguments_and_result_are_not_kept(upstream):
    server = await upstream()
    server.on["tools/call"] = lambda asked: text_result("dear diary")
    async with served() as peer:
        await peer.call("up__work", {"path": "private-notes"})
    assert json.loads((await coco("stats", "--gateway", "--json"))[1])["calls"] == 1
    stored = b"".join(path.read_bytes() for path in paths.data_dir().glob("coco.db*"))
    assert b"diary" not in stored
    assert b"private-notes" not in stored


def test_usage_is_bounded_in_age_and_number(monkeypatch):
    monkeypatch.setattr(gateway_usage, "MOST_ROWS", 3)
    with closing(Store()) as store:
        kept = gateway_usage.UsageStore(store.database)
        kept.add([gateway_usage.GatewaySearch(0, time.time() - 91 * 24 * 3600, "stale", 0)])
        assert kept.misses() == []
        kept.add(gateway_usage.GatewaySearch(n, time.time(), str(n), 0) for n in range(5))
        assert {miss.request for miss in kept.misses()} == {"2", "3", "4"}


async def test_saved_secrets_are_used_and_passed_on_but_never_stored(upstream):
    server = await upstream(transport="http", bearer_token="plum-and-pear")
    await upstream("off", enabled=False, env={"API_KEY": "quince-and-fig"})
    server.on["tools/call"] = lambda asked: text_result(asked.http.headers["authorization"])
    async with served() as peer:
        await peer.find("log in with plum-and-pear or quince-and-fig \ud83d")
        assert text_of(await peer.call("up__work")) == "Bearer plum-and-pear"
    stored = b"".join(path.read_bytes() for path in paths.data_dir().glob("coco.db*"))
    assert b"log in with [REDACTED] or [REDACTED]" in stored
    assert b"plum-and-pear" not in stored + peer.gateway.stderr.encode()


@pytest.mark.parametrize(
    ("request_text", "secret"),
    [
        ("push with ghp_a1b2c3d4e5f6g7h8i9j0 please", "ghp_a1b2c3d4e5f6g7h8i9j0"),
        ("connect to postgres://me:opensesame@db/x", "opensesame"),
        ("my password is swordfish", "swordfish"),
        ("log in with password hunter2", "hunter2"),
        ('set api_key: "two words"', "two words"),
        ("use Zx81kQp0Lm4Tn7Vb2Wc9 for it", "Zx81kQp0Lm4Tn7Vb2Wc9"),
    ],
)
def test_what_looks_secret_in_a_search_is_masked(request_text, secret):
    assert secret not in mask_likely_secrets(request_text)
    assert mask_likely_secrets(request_text).startswith(request_text.split()[0])


@pytest.mark.parametrize(
    "text", ["send a password reset mail", "list_directory_with_sizes", "get a token for it"]
)
def test_talk_about_secrets_is_kept(text):
    assert mask_likely_secrets(text) == text
