"""What else is made of a capture: snapshots, comparisons, calls and configs."""

import json
import os
from pathlib import Path

import pytest

from coco_tui.capture.client_config import wrap
from coco_tui.capture.exchanges import call_of
from coco_tui.capture.frames_diff import diff_frames
from coco_tui.capture.recorded_contract import snapshot_in, traffic_findings_in
from coco_tui.client.calls import Call
from coco_tui.config.server_spec import ServerSpec
from coco_tui.errors import CocoError
from coco_tui.reports.render import render
from coco_tui.secrets.masking import Masker, Redactor
from coco_tui.wire.logfile import is_capture
from coco_tui.wire.records import parse
from tests.capture.commands import coco
from tests.wire.logs import answer, ask, event, handshake, save

A, B = {"name": "a"}, {"name": "b"}
FIRST_PAGE = [ask(1, "tools/list"), answer(1, {"tools": [A], "nextCursor": "2"})]
LAST_PAGE = [ask(2, "tools/list", {"cursor": "2"}), answer(2, {"tools": [B]})]


def test_a_snapshot_joins_pages_and_outlives_an_idle_restart(tmp_path):
    lines = [*handshake(offers=("tools", "prompts")), *FIRST_PAGE, *LAST_PAGE, *handshake(), *FIRST_PAGE]
    taken = snapshot_in(save(tmp_path / "log", lines))
    assert taken.lists == {"tools": [A, B], "resources": [], "resourceTemplates": []}
    assert (taken.revision, list(taken.errors)) == ("2025-11-25", ["prompts"])


@pytest.mark.parametrize("pages", [FIRST_PAGE, LAST_PAGE])
def test_part_of_a_list_is_not_taken_for_the_whole(tmp_path, pages):
    assert "tools" in snapshot_in(save(tmp_path / "log", handshake() + pages)).errors


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        (FIRST_PAGE + LAST_PAGE, 0),
        ([*FIRST_PAGE, *LAST_PAGE, ask(3, "prompts/list"), answer(3, {})], 2),
        ([ask(3, "prompts/list"), answer(3, {"prompts": []})], 2),
    ],
)
def test_a_list_that_nobody_asked_for_is_no_failure_unless_it_is_the_tools(tmp_path, lines, code):
    log = save(tmp_path / "log", handshake(offers=("tools", "prompts")) + lines)
    done = coco("diff", log, log)
    assert (done.returncode, b"was not compared" in done.stderr) == (code, True)


def test_a_capture_without_declarations_says_so(tmp_path):
    with pytest.raises(CocoError, match="holds no list"):
        snapshot_in(save(tmp_path / "log", [ask(1), answer(1)]))


def test_a_capture_is_known_by_its_content_and_shows_lint_its_noise(tmp_path):
    log = save(tmp_path / "log.json", [event("invalid_json", text="hello")])
    assert is_capture(log)
    assert not is_capture(save(tmp_path / "snapshot.jsonl", [b'{"tools":[]}']))
    assert [(each.rule, each.fact) for each in traffic_findings_in(log)] == [
        ("stdout-noise", "line 1: the server sent text that is not JSON-RPC: hello")
    ]


def test_frames_are_compared_without_ids_or_times(tmp_path):
    def compared(*lines):
        return diff_frames(
            save(tmp_path / "a", [ask(1, "x"), answer(1, {"n": 1}), ask(2, "y")]), save(tmp_path / "b", lines)
        )

    assert not compared(
        event("connect"), ask(7, "x", {"_meta": {"progressToken": 7}}), ask(8, "y"), answer(7, {"n": 1}, ms=5)
    ).differs
    assert compared(ask(2, "y"), ask(1, "x"), answer(1, {"n": 1})).differs
    changed = compared(ask(1, "x"), answer(1, {"n": 2}), ask(2, "z"))
    assert [each["status"] for each in changed.to_json()["entries"]] == ["differ", "only_a", "only_b"]
    assert "$.result.n: 1 → 2" in render(changed.report(), "text")


def test_a_client_request_becomes_a_call():
    params = {"name": "t", "arguments": {"n": 2**70}, "_meta": {"progressToken": 1}}
    assert call_of(parse(ask(1, "tools/call", params))) == Call("tools/call", "t", {"n": 2**70})
    assert call_of(parse(ask(1, "resources/read", {"uri": "a:b"}))) == Call("resources/read", "a:b")
    assert call_of(parse(ask(1, direction="s2c"))) is None


def test_a_wrapped_server_starts_or_points_at_capture():
    capture = ("--cli", "capture", "-o", os.path.abspath("s.jsonl"))
    spec, proxy = wrap(ServerSpec(command=("srv", "a b"), env={"A": "1"}), Path("s.jsonl"))
    assert (spec.command[-7:], spec.env, proxy) == ((*capture, "--", "srv", "a b"), {"A": "1"}, ())
    spec, proxy = wrap(ServerSpec(url="https://example.com/mcp?a=1"), Path("s.jsonl"), ":81")
    assert spec.url == "http://127.0.0.1:81/mcp"
    assert proxy[-8:] == (*capture, "--upstream", "https://example.com/mcp?a=1", "--listen", ":81")


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"a": [{"API_Key": 5, "accessToken": {"x": 1}}]},
            {"a": [{"API_Key": 5, "accessToken": {"x": 1}}]},
        ),
        (
            {"a": [{"API_Key": "5", "accessToken": {"value": "x"}, "ssn": 5}]},
            {"a": [{"API_Key": "[REDACTED]", "accessToken": {"value": "[REDACTED]"}, "ssn": "[REDACTED]"}]},
        ),
        ({"SSN": "1", "text": "my ssn: 123, ok"}, {"SSN": "[REDACTED]", "text": "my ssn: [REDACTED], ok"}),
        ({"text": '{"password": 7}'}, {"text": '{"password": 7}'}),
        ({"text": '{"password":  "7"}'}, {"text": '{"password":  "[REDACTED]"}'}),
        ({"password": "hunter22", "text": "hunter22!"}, {"password": "[REDACTED]", "text": "[REDACTED]!"}),
        ({"progressToken": 1, "maxTokens": 2}, {"progressToken": 1, "maxTokens": 2}),
        (
            {"inputSchema": {"properties": {"token": {"type": "string", "default": "x"}}}},
            {"inputSchema": {"properties": {"token": {"type": "string", "default": "x"}}}},
        ),
    ],
)
def test_redaction_scrubs_secrets_and_keeps_the_protocol(given, expected):
    scrubbed = Redactor(Masker(), ["ssn", " id"]).json(json.dumps({"id": 1, "params": given}).encode())
    assert json.loads(scrubbed) == {"id": 1, "params": expected}
