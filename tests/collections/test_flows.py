"""`run` on collections in which one call feeds the next."""

import json
import shlex
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree

import pytest

from coco_tui.collections import editing
from coco_tui.contract.masks import MASK
from coco_tui.secrets.masking import Masker
from coco_tui.store.collections import SavedCall
from tests.support.flow_server import SECRET, SOURCE
from tests.support.history import bytes_on_disk, coco


def expect(member, **test):
    return [{"path": f"$.structuredContent.{member}", **test}]


CREATE = {"tool": "create", "arguments": {"title": "Login"}, "capture": {"id": "$.structuredContent.id"}}
GET = {"tool": "get", "arguments": {"id": "${id}"}, "maxMs": 1e6, "expect": expect("id", equals="${id}")}


@pytest.fixture
def write(tmp_path):
    def write(*calls):
        (tmp_path / "a.json").write_text(json.dumps({"cocoCollection": 1, "server": SOURCE, "calls": calls}))
        return tmp_path / "a.json"

    return write


def verdicts(done):
    return done.returncode, [call["verdict"] for call in json.loads(done.stdout)["calls"]]


def test_a_flow_passes_from_its_file_and_from_the_database(write):
    answers = {"elicitation": [{"action": "accept", "content": {"note": "${id}"}}]}
    file = write(
        CREATE,
        GET,
        {"tool": "ask", "answers": answers, "expect": expect("content.note", equals="${id}")},
        {"tool": "ask", "expect": expect("action", equals="decline")},
        {"tool": "poll", "retry": {"count": 5, "intervalMs": 1}, "expect": expect("polls", equals=3)},
        {"tool": "get", "expect": [{"path": "$.isError", "equals": True}]},
        {"resource": "no://${id}", "expect": [{"path": "$.error.code", "equals": -32601}]},
    )
    assert coco("collections", "import", file).returncode == 0
    for name in (file, "a"):
        done = coco("run", name, "--json", id="not this one")
        assert verdicts(done) == (0, ["passed"] * 7)
    assert json.loads(done.stdout)["calls"][4]["attempts"] == 3


@pytest.mark.parametrize("form", ["text", "json", "markdown", "junit"])
def test_every_format_explains_a_failure_and_a_skip(write, form):
    file = write({**CREATE, "arguments": {}, "expect": expect("id", greaterThan=0)}, GET)
    done = coco("run", file, "--format", form, id="never sent")
    assert done.returncode == 1
    for part in (
        "$.structuredContent.id: expected more than 0, got nothing",
        "the tool reported an error: cannot create",
        "Traceback of create",
        "needs ${id}, which was not captured because create did not pass",
    ):
        assert part in done.stdout
    if form == "junit":
        assert ElementTree.fromstring(done.stdout).find("testsuite").get("skipped") == "1"


def test_each_way_to_fail_has_its_verdict(write):
    file = write(
        CREATE,
        {**CREATE, "capture": {"id": "$.nothing"}},
        {**GET, "capture": {"title": "$.structuredContent.title"}},
        {"tool": "echo", "arguments": {"a": "${title}"}},
        {"tool": "echo", "maxMs": 1e-9},
        {"tool": "poll", "retry": {"count": 1, "intervalMs": 0}, "expect": expect("polls", equals=3)},
        {"tool": "get", "expect": expect("id", exists=False)},
    )
    done = coco("run", file, "--json")
    assert verdicts(done) == (
        1,
        ["passed", "mismatch", "skipped", "skipped", "mismatch", "mismatch", "failed"],
    )
    calls = json.loads(done.stdout)["calls"]
    assert calls[1]["unmet"][0]["message"] == "$.nothing: expected a value to capture as id, got nothing"
    assert "because create 2 did not pass" in calls[3]["problem"]
    assert calls[5]["unmet"][0]["actual"] == 2


@pytest.mark.parametrize(
    ("calls", "message"),
    [
        ([GET, CREATE], "$.calls[0] (get) uses ${id} before create captures it"),
        ([CREATE, {**GET, "arguments": {"id": "${idd}"}}], "$.calls[1] (get) uses ${idd}, which no call"),
    ],
)
def test_a_name_that_cannot_have_a_value_stops_the_run_before_it_starts(write, calls, message):
    done = coco("run", write(*calls))
    assert (done.returncode, message in done.stderr, "Connecting" in done.stderr) == (2, True, False)


def test_a_captured_secret_is_sent_and_never_written(write, tmp_path):
    capture = {"token": "$.structuredContent.handle", "pin": "$.structuredContent.password"}
    sent = {"a": "${token}", "b": "${pin}"}
    file = write(
        {"tool": "login", "capture": capture, "result": {}},
        {"tool": "echo", "arguments": sent, "expect": expect("a", matches=f"^{SECRET[:4]}"), "result": {}},
        {"tool": "echo", "arguments": sent, "expect": expect("b", equals="${token}")},
        {"tool": "get", "arguments": {"id": "${token}"}},
    )
    database = tmp_path / "coco.db"
    done = coco("run", file, "--json", "--update", "--db", database, "--events")
    assert verdicts(done) == (1, ["updated", "updated", "mismatch", "failed"])
    written = done.stdout + file.read_text()
    assert (SECRET in written, '"1234"' in written) == (False, False)
    assert SECRET.encode() not in bytes_on_disk(database)
    assert verdicts(coco("run", file, "--json"))[1][:2] == ["passed", "passed"]


def test_an_import_puts_variables_in_answers_and_expectations(write):
    answers = {"elicitation": {"action": "accept", "content": {"password": "hidden-one1"}}}
    call = {"tool": "ask", "answers": answers, "expect": expect("access_token", equals="hidden-two2")}
    assert "PASSWORD, ACCESS_TOKEN" in coco("collections", "import", write(call)).stderr
    assert "hidden" not in coco("collections", "export", "a").stdout


HAND_WRITTEN = """// Ours
{"cocoCollection": 1, "server": SOURCE, "calls": [
  {"tool": "echo", "arguments": {"a": 1.10, "b": "x"}, // why
   "result": {"content": [], "structuredContent": {"a": OLD, /* any */ "b": "[REDACTED]"}}},
  {"tool": "poll"NEW},
  {"tool": "create", "arguments": {"title": "t"}, "capture": {"id": "$.structuredContent.id"}},
  {"tool": "get", "arguments": {"id": "${id}"}},
]}
""".replace("SOURCE", json.dumps(SOURCE))


def test_update_changes_only_the_results(tmp_path):
    def saved(old, new):
        return (
            "\ufeff" + HAND_WRITTEN.replace("OLD", old).replace("NEW", new).replace("\n", "\r\n")
        ).encode()

    (file := tmp_path / "a.json").write_bytes(saved("2", ""))
    coco("collections", "import", file)
    for name in (file, "a"):
        assert verdicts(coco("run", name, "--json", "--update")) == (
            0,
            ["updated", "updated", "passed", "ran"],
        )
        assert verdicts(coco("run", name, "--json")) == (0, ["passed", "passed", "passed", "ran"])
    assert file.read_bytes() == saved("1.1", ', "result": {"content": [], "structuredContent": {"polls": 1}}')


def test_update_accepts_nothing_from_a_call_that_failed(write):
    unmet = {"tool": "poll", "expect": expect("polls", equals=0), "result": {}}
    before = (file := write(unmet, {"tool": "get"}, {"tool": "exit", "result": {}})).read_bytes()
    assert verdicts(coco("run", file, "--json", "--update")) == (1, ["mismatch", "failed", "failed"])
    assert file.read_bytes() == before


def test_edits_replace_what_they_contradict_and_hold_no_secret():
    call = SavedCall("a", "tools/call", "a", None, {})
    for location, value in [(("n",), 1), (("n",), "${x}"), (("password",), "hunter2")]:
        call = editing.add_expectation(call, editing.expectation_for(location, value, Masker()))
    assert call.expect == [{"path": "$.n", "equals": "$${x}"}, {"path": "$.password", "equals": MASK}]
    assert editing.ignore_path(editing.ignore_path(call, "$..at"), "$..at").ignore == ["$..at"]


@pytest.mark.parametrize(("last", "verdict"), [("2", "passed"), ("3", "mismatch")])
def test_verdicts_come_in_order_and_none_waits_for_the_next_call_s_answer(write, last, verdict):
    def add(name, total, a=1):
        expect = [{"path": "$.content[0].text", "equals": total}]
        return {"name": name, "tool": "add", "arguments": {"a": a, "b": 1}, "expect": expect}

    calls = [add("a", "2"), add("b", "2", "${UNSET}"), add("c", "${UNSET}"), add("d", "3"), add("e", last)]
    stress = shlex.join([sys.executable, str(Path(__file__).parents[1] / "benchmarks" / "stress_server.py")])
    command = [
        sys.executable,
        "-m",
        "coco_tui",
        "--cli",
        "run",
        write(*calls, {"tool": "hang"}),
        f"stdio:{stress}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as run:
        headings = (" ".join(line.split()[:2]) for line in run.stdout if line[0] != " ")
        seen = list(islice(headings, len(calls)))
        run.terminate()
    assert seen == ["passed a", "failed b", "failed c", "mismatch d", f"{verdict} e"]
    assert run.returncode == 128 + signal.SIGTERM


def test_expecting_no_error_of_one_kind_does_not_excuse_the_other(write):
    file = write(
        {"tool": "get", "expect": [{"path": "$.error", "exists": False}]},
        {"resource": "no://a", "expect": [{"path": "$.isError", "exists": True, "not": True}]},
        {
            "tool": "get",
            "expect": [{"path": "$.error", "exists": False}, {"path": "$.isError", "exists": True}],
        },
        {"tool": "poll", "expect": [{"path": "$.error", "exists": False}]},
    )
    assert verdicts(coco("run", file, "--json")) == (2, ["failed", "failed", "passed", "passed"])
