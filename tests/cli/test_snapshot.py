"""`snapshot`, `screenshot`, and the sources that they take."""

import json
import shlex
from xml.etree import ElementTree

import pytest

from coco_tui.client.sources import override
from coco_tui.config.oauth_settings import OAuthSettings
from coco_tui.config.server_spec import ServerSpec
from tests.capture.commands import expect
from tests.support.mock import mock_command, mock_http


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def snapshot(*words):
    return json.loads(expect(0, "snapshot", *words).stdout)


def test_a_written_snapshot_is_a_source_with_the_same_digest(weather):
    assert expect(0, "snapshot", weather, "--out", "a.json").stdout == ""
    assert snapshot("a.json")["digest"] == snapshot(weather)["digest"]
    assert "  forecast " in expect(0, "snapshot", "a.json", "--text").stdout


def test_nothing_is_recorded_without_db(weather, private_home):
    expect(0, "call", weather, "summary")
    assert list(private_home.rglob("*.db")) == []


def test_db_saves_a_server_under_its_connecting_line_and_in_its_first_mode():
    command = mock_command("--schema=v1")
    first = expect(0, "--db", "x.db", "snapshot", "--protocol", "modern", "stdio", "--", *command)
    line = first.stderr.splitlines()[0].split("Connecting ")[1]
    assert line.endswith(" '--schema=v1'")
    # HTTP options mean nothing to a stdio source, and a comment is no part of its command.
    again = expect(0, "--db", "x.db", "call", f"stdio:{line} # mine", "summary", "-H", "A: b", "--oauth")
    assert "Modern" in again.stderr
    spelled = shlex.join(command)
    [call] = json.loads(expect(0, "--db", "x.db", "history", "--server", spelled, "--limit", "20").stdout)
    assert (call["server"], call["name"]) == (line, "summary")
    assert snapshot("--db", "x.db", f"saved:{spelled}")["digest"] == json.loads(first.stdout)["digest"]


def test_saved_counts_back_from_the_newest(weather):
    revisions = [snapshot("--db", "x.db", weather, "--protocol", era) for era in ("legacy", "modern")]
    assert [snapshot("--db", "x.db", f"saved:weather{back}") for back in ("~1", "")] == revisions
    assert "fewer than 3 snapshots" in expect(2, "snapshot", "--db", "x.db", "saved:weather~2").stderr
    assert "the newest 1,000" in expect(2, "snapshot", "--db", "x.db", "saved:weather~1000").stderr


def test_a_snapshot_with_a_failed_list_is_printed_but_not_recorded():
    with mock_http("--fault", "failing-list") as url:
        assert json.loads(expect(2, "snapshot", "--db", "x.db", url).stdout)["tools"]
    assert "has no snapshot" in expect(2, "snapshot", "--db", "x.db", f"saved:{url}").stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["snapshot", "absent.json"], "neither a source nor a file"),
        (["snapshot", "saved:x", "--", "word"], "need the source `stdio`"),
        (["snapshot", "stdio:no-such-program"], "command not found: no-such-program"),
        (["read", "saved:x", "a://b"], "is not a live server"),
        (["screenshot", "--out", "a.svg"], "either a SOURCE or --demo"),
        (["screenshot", "--demo", "--out", "a.svg", "--size", "0x9"], "COLUMNSxROWS"),
    ],
)
def test_a_wrong_source_is_explained(words, cause):
    assert cause in expect(2, *words).stderr


def test_oauth_options_are_laid_over_the_saved_ones():
    saved = ServerSpec(url="https://example.com", oauth=OAuthSettings(client_id="ci", scopes="old"))
    changed = override(saved, {"oauth": OAuthSettings(scopes="new")})
    assert changed.oauth == OAuthSettings(client_id="ci", scopes="new")


def test_a_screenshot_shows_the_result_of_its_keys_and_keeps_nothing(weather, private_home):
    expect(0, "screenshot", weather, "--keys", "enter Tromsø ctrl+r", "--size", "100x30", "--out", "a.svg")
    text = "".join(ElementTree.parse("a.svg").getroot().itertext())
    assert ('"Tromsø"' in text, "high" in text) == (True, True)
    assert list(private_home.rglob("*.db")) == []
