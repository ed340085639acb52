"""Making a test of recorded calls: the links between them, and the values that vary."""

import json
import shlex
import subprocess
import sys

import pytest

from coco_tui.client.calls import CALL_TOOL, READ_RESOURCE, Call, Outcome
from coco_tui.client.comparison import compare_answers
from coco_tui.collections import file_format
from coco_tui.collections.editing import origins_in
from coco_tui.collections.recorded_flows import RecordedCall, make_flow
from coco_tui.collections.requests import call_of
from coco_tui.collections.variation import ignore_varying
from coco_tui.collections.verdicts import CallResult, Verdict
from coco_tui.contract.masks import MASK
from tests.support.flow_server import SOURCE
from tests.support.history import coco


def answer(data):
    text = data if isinstance(data, str) else json.dumps(data)
    structured = {} if isinstance(data, str) else {"structuredContent": data}
    return {"result": {"content": [{"type": "text", "text": text}], **structured}}


def step(target, arguments=None, data="done", **more):
    method = READ_RESOURCE if "://" in target else CALL_TOOL
    return RecordedCall(Call(method, target, arguments), answer(data), {}, **more)


def flow(*steps):
    """Make the flow, and check that its captures give back the recorded requests."""
    calls = make_flow("f", steps).calls
    values = {name: origin.value for name, origin in origins_in(calls).items()}
    if MASK not in repr(steps):
        assert [call_of(call, values) for call in calls] == [each.call for each in steps]
    return calls


@pytest.mark.parametrize(
    ("data", "arguments", "written"),
    [
        ({"id": "ISS-9f3a01bc"}, {"a": {"b": ["ISS-9f3a01bc"]}}, {"a": {"b": ["${id}"]}}),
        ({"id": "ISS-7"}, {"text": "See ISS-7, not ISS-70"}, {"text": "See ${id}, not ISS-70"}),
        ({"issue": {"id": 1}}, {"issue_id": 1, "limit": 1}, {"issue_id": "${issue_id}", "limit": 1}),
        ({"id": 1}, {"parentId": 1, "user_id": 1}, {"parentId": "${parent_id}", "user_id": 1}),
        ({"id": 833700}, {"text": "See notes://833700"}, {"text": "See notes://${id}"}),
        ({"id": 7}, {"text": "7 of issue #7 ${x}"}, {"text": "7 of issue #${id} $${x}"}),
        ({"at": 83641297}, {"since": 83641297}, {"since": "${at}"}),
        ({"id": 42}, {"id": "42"}, {"id": "${id}"}),
        ({"id": "42"}, {"id": 42}, {"id": "${id}"}),
        ({"slug": "login"}, {"slug": "login", "query": "login"}, {"slug": "${slug}", "query": "login"}),
        ({"next_cursor": "b2Zmc2V0OjIw"}, {"cursor": "b2Zmc2V0OjIw"}, {"cursor": "${cursor}"}),
        ("Created issue ISS-9f3a01bc.", {"issue_id": "ISS-9f3a01bc"}, {"issue_id": "${issue_id}"}),
        ("1 issue made: #42", {"issue_number": 42, "id": 1}, {"issue_number": "${issue_number}", "id": 1}),
        ('{"id": "ISS-9f3a01bc"}', {"id": "ISS-9f3a01bc"}, {"id": "${id}"}),
        ({"access_token": MASK}, {"token": MASK}, {"token": "${token}"}),
        ({"access_token": MASK}, {"password": MASK}, {"password": "${PASSWORD}"}),
    ],
)
def test_an_argument_is_linked_to_the_result_that_it_came_from(data, arguments, written):
    assert flow(step("create_issue", {}, data), step("get_issue", arguments))[1].arguments == written


@pytest.mark.parametrize(
    "shared",
    [
        {"open": True, "count": 1, "size": 0, "total": 1000, "year": 2026, "ratio": 0.5, "owner": None},
        {"status": "in_progress", "encoding": "utf-8", "due": "2026-01-01", "version": "10.12.14"},
        {"id": "typed-4711-by-hand", "text": "Fix the login"},
    ],
)
def test_a_coincidence_or_an_echo_is_no_link(shared):
    calls = flow(step("create_issue", {"name": "typed-4711-by-hand"}, shared), step("get_issue", shared))
    assert (calls[0].capture, calls[1].arguments) == ({}, shared)


def test_an_id_that_was_typed_inside_a_text_is_no_link():
    calls = flow(
        step("create", {"title": "Like ISS-9f3a01bc"}, "Made: Like ISS-9f3a01bc"),
        step("get", {"id": "ISS-9f3a01bc"}),
    )
    assert calls[0].capture == {}


def test_a_small_id_comes_from_the_call_of_its_kind():
    calls = flow(
        step("create_user", {}, {"id": 1}),
        step("create_issue", {}, {"id": 1}),
        step("assign", {"user_id": 1, "issue_id": 1}),
        step("tracker://issues/1?page=1"),
    )
    assert [list(call.capture) for call in calls[:2]] == [["user_id"], ["issue_id"]]
    assert calls[3].target == "tracker://issues/${issue_id}?page=1"


def test_a_captured_value_is_expected_where_it_recurs():
    made = {"id": "ISS-9f3a01bc", "title": "Login"}
    at = [("structuredContent", "id"), ("structuredContent", "title")]
    create, get, listed = flow(
        step("create", {}, made, expected_at=at),
        step("get", {"id": made["id"]}, made),
        step("list", {}, {"items": [{"id": "ISS-1"}, made]}),
    )
    assert create.expect == [
        {"path": "$.structuredContent.id", "type": "string"},
        {"path": "$.structuredContent.title", "equals": "Login"},
    ]
    assert get.expect == [{"path": "$.structuredContent.id", "equals": "${id}"}]
    assert listed.expect == [{"path": "$.structuredContent.items[*].id", "contains": "${id}"}]
    assert create.ignore == get.ignore == ["$.structuredContent.id"]


@pytest.mark.parametrize("number", [587100, 587123])
def test_a_long_id_is_expected_inside_a_text_even_if_it_ends_in_zeros(number):
    said = {"text": f"See notes://{number}"}
    _, echo = flow(step("create", data={"id": number}), step("echo", said, said))
    assert echo.expect == [{"path": "$.structuredContent.text", "equals": "See notes://${id}"}]


def test_secrets_in_answers_become_variables():
    answers = {"elicitation": [{"action": "accept", "content": {"password": MASK, "sure": True}}]}
    written = file_format.to_json(make_flow("f", [step("ask", answers=answers)]))["calls"][0]["answers"]
    assert written["elicitation"][0]["content"] == {"password": "${PASSWORD}", "sure": True}


def rerun(calls, *answers):
    outcomes = [Outcome(Call(CALL_TOOL, "t"), 0, each) for each in answers]
    return ignore_varying([CallResult(a, Verdict.MISMATCH, b) for a, b in zip(calls, outcomes, strict=True)])


def test_a_second_run_ignores_what_varies_and_nothing_else():
    def data(stamp, *rows):
        return {"at": stamp, "rows": list(rows), "kind": "page"}

    first, again, fresh = "2026-01-01T10:00:01Z", "2026-01-01T10:00:02Z", "2026-01-01T10:00:03Z"
    calls = flow(step("make", {}, data(first, 1)), step("oldest", {}, {"rows": [{"at": first, "n": 1}]}))
    found = rerun(calls, answer(data(again, 1, 2)), calls[1].expected)
    assert [list(call.ignore) for call in found.calls] == [
        ["$.structuredContent.at", "$.structuredContent.rows"],
        ["$.structuredContent.rows[*].at"],
    ]
    oldest, later = found.calls[1], answer({"rows": [{"at": fresh, "n": 2}]})
    [difference] = compare_answers(CALL_TOOL, oldest.expected, later, oldest.ignore).differences
    assert difference.path[-1] == "n"


def test_an_error_in_the_second_run_is_not_ignored():
    calls = flow(step("make", {}, {"made": True}))
    found = rerun(calls, {"result": {"content": [], "isError": True}})
    assert (found.calls, found.doubtful) == (calls, ["make"])


def test_a_capture_becomes_a_flow_that_passes_on_a_fresh_server(tmp_path):
    capture = tmp_path / "notes.jsonl"
    command = [sys.executable, "-m", "coco_tui", "--cli", "capture", "--out", str(capture), "--"]
    with subprocess.Popen(
        [*command, *shlex.split(SOURCE.removeprefix("stdio:"))],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as proxy:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=proxy.stdin, flush=True)
            return json.loads(proxy.stdout.readline()).get("result")

        made = send(id=1, method=CALL_TOOL, params={"name": "create", "arguments": {"title": "a"}})
        send(id=2, method=CALL_TOOL, params={"name": "get", "arguments": made["structuredContent"]})
        send(id=3, method=CALL_TOOL, params={"name": "ask"})
        send(id="q", result={"action": "accept", "content": {"sure": True}})
    assert coco("collections", "import", capture).returncode == 0
    done = coco("run", "notes")
    assert (done.returncode, "3 passed" in done.stderr) == (0, True), done


def test_a_pattern_that_does_not_match_is_named(tmp_path):
    capture = {"n": {"path": "$.structuredContent.text", "pattern": r"#(\d+)", "type": "number"}}
    calls = [
        {"tool": "echo", "arguments": {"text": "made #42"}, "capture": capture},
        {
            "tool": "echo",
            "arguments": {"n": "${n}"},
            "result": {"content": [], "structuredContent": {"n": 42}},
        },
        {"tool": "echo", "arguments": {"text": "none"}, "capture": capture},
    ]
    (tmp_path / "a.json").write_text(json.dumps({"cocoCollection": 1, "server": SOURCE, "calls": calls}))
    done = coco("run", tmp_path / "a.json")
    assert "2 passed" in done.stderr
    assert r"no match of #(\d+)" in done.stdout
