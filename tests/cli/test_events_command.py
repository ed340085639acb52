"""Follows events from the command line and from Python, and serves them again from files."""

import json
import os
import re

import pytest

import coco_tui
from coco_tui.client.events import new_secret
from tests.capture.commands import COCO, expect
from tests.support.mock import mock_command, mock_http

HOOK, TOKEN = "https://127.0.0.1/hook", "a-token-for-the-mock"
BEARER = ["--header", f"Authorization: Bearer {TOKEN}"]


@pytest.fixture(scope="module")
def url():
    with mock_http("--events", "0.05", "--bearer", TOKEN) as address:
        yield address


def coco(*words, code=0, **variables):
    return expect(code, *words, env=os.environ | variables)


def ids(done):
    return [json.loads(line)["eventId"] for line in done.stdout.splitlines()]


def test_a_second_run_resumes_with_the_next_event_in_the_other_mode(url):
    follow = ["events", url, "reading.taken", "-a", "city=São Paulo", "--count", "2", "--json", *BEARER]
    first = coco(*follow, "--mode", "poll")
    second = coco(*follow, re.search(r"--cursor=\S+", first.stderr)[0])
    ticks = [int(each[1:]) for each in ids(first) + ids(second)]
    assert ticks == list(range(ticks[0], ticks[0] + 4))


def test_too_few_events_are_a_finding(url):
    limits = ["--count", "1", "--duration", "50ms"]
    assert (
        "0 of 1 event"
        in coco("events", url, "reading.taken", "-a", "above=99", *limits, *BEARER, code=1).stderr
    )


def test_mistakes_are_named(url):
    assert "Did you mean alert.issued?" in coco("events", url, "alert.isued", *BEARER, code=2).stderr
    assert "region" in coco("events", url, "alert.issued", *BEARER, code=2).stderr


def test_a_given_secret_is_never_printed(url):
    secret, webhook = new_secret(), ["events", url, "reading.taken", *BEARER]
    done = coco(*webhook, "--subscribe", HOOK, "--secret-env", "S", "--events", "--json", S=secret)
    assert json.loads(done.stdout)["id"].startswith("sub_")
    assert "events/subscribe" in done.stderr
    assert secret[6:] not in done.stdout + done.stderr
    coco(*webhook, "--unsubscribe", HOOK)
    assert "-32023" in coco(*webhook, "--unsubscribe", HOOK, code=2).stderr


def test_python_follows_resumes_and_manages_a_webhook():
    with coco_tui.connect(mock_command("--events", "0.05"), protocol="modern") as server:
        assert len(server.events) == 3
        with server.follow("reading.taken", {"city": "Oslo"}) as stream:
            last = next(stream)
        with server.follow("reading.taken", {"city": "Oslo"}, mode="poll", cursor=stream.cursor) as resumed:
            assert resumed.take()[0]["eventId"] == f"e{int(last['eventId'][1:]) + 1}"
        with server.follow("reading.taken", {"above": 99}) as quiet:
            assert quiet.take(timeout=0.01) == []
        grant = server.subscribe_webhook("reading.taken", HOOK)
        assert server.subscribe_webhook("reading.taken", HOOK, secret=grant["secret"])["id"] == grant["id"]
        server.unsubscribe_webhook("reading.taken", HOOK)
        with pytest.raises(coco_tui.CocoError, match="-32026"):
            server.follow("lightning.struck", mode="poll")


def test_a_capture_passes_check_and_is_served_again(tmp_path):
    log, follow = tmp_path / "log.jsonl", ["events", "stdio", "reading.taken", "--count", "2", "--json", "--"]
    recorded = coco(*follow, *COCO, "capture", "--out", log, "--", *mock_command("--events", "0.05"))
    assert "events/" not in coco("check", log).stdout
    broken = tmp_path / "broken.jsonl"
    broken.write_text(log.read_text().replace('"eventId"', '"id"'))
    assert "eventId" in coco("check", broken, code=1).stdout
    assert ids(coco(*follow, *COCO, "mock", log)) == ids(recorded)
    assert ids(coco(*follow[:-1], "--mode", "poll", "--", *COCO, "mock", log)) == ids(recorded)


def test_a_snapshot_is_listed_and_served(url, tmp_path):
    path = tmp_path / "contract.json"
    coco("snapshot", url, "--protocol", "modern", "--out", path, *BEARER)
    assert "reading.taken  [stream, poll, webhook]" in coco("events", path).stdout
    done = coco("events", "stdio", "reading.taken", "--count", "1", "--json", "--", *COCO, "mock", path)
    assert {"city", "celsius"} <= json.loads(done.stdout)["data"].keys()
    assert "warning" not in done.stderr


@pytest.mark.parametrize("extension", ["events", "skills"])
def test_python_does_not_take_a_missing_extension_for_an_empty_list(extension):
    with coco_tui.connect(mock_command()) as server, pytest.raises(coco_tui.CocoError) as raised:
        getattr(server, extension)
    assert raised.value.message == f"the server does not offer {extension} in 2025-11-25"


def test_a_webhooks_status_line_is_a_sentence():
    done = coco("events", "stdio", "reading.taken", "--subscribe", HOOK, "--", *mock_command("--events"))
    assert "Finished events/subscribe; the webhook lasts until" in done.stderr
