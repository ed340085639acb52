import json
import shlex
from xml.etree import ElementTree

import pytest

from tests.support.history import bytes_on_disk, coco
from tests.support.mock import mock_command, mock_http

TOKEN = "hunter2-bearer"
SUM = {"tool": "add", "arguments": {"a": 2, "b": 3}}


@pytest.fixture(scope="module")
def url():
    with mock_http("--bearer", TOKEN) as url:
        yield url


@pytest.fixture
def write(tmp_path, url):
    def write(*calls, server=None):
        server = server or {"source": url, "bearerToken": "${MCP_TOKEN}"}
        (tmp_path / "a.json").write_text(json.dumps({"cocoCollection": 1, "server": server, "calls": calls}))
        return tmp_path / "a.json"

    return write


def run(*words, **variables):
    done = coco("run", *words, "--json", MCP_TOKEN=TOKEN, **variables)
    return done.returncode, json.loads(done.stdout)["calls"]


def test_recorded_calls_travel_in_a_file_and_match_in_the_other_era(tmp_path, url):
    database, file = tmp_path / "coco.db", tmp_path / "smoke.json"
    requests = [
        ["call", url, "echo", "-a", "message=${HOME}"],
        ["call", url, "fail"],
        ["read", url, "weather://about"],
        ["read", url, "weather://nothing"],
        ["prompt", url, "briefing", "-a", "city=Oslo"],
    ]
    for number, request in enumerate(requests, 1):
        coco("--db", database, *request, "--bearer-env", "GIVEN", GIVEN=TOKEN)
        assert coco("--db", database, "collections", "add", "smoke", number).returncode == 0
    own = coco("--db", database, "run", "smoke", "--compare")
    assert (own.returncode, own.stdout.count("passed")) == (0, 5)
    coco("--db", database, "collections", "export", "smoke", "--out", file)
    assert TOKEN.encode() not in file.read_bytes() + bytes_on_disk(database)
    code, calls = run(file, "--compare", "--protocol", "modern")
    assert (code, [call["differences"] for call in calls]) == (0, [[]] * 5)


def test_importing_starts_nothing_and_replaces_only_when_asked(tmp_path, write):
    file = write(SUM, server=f"stdio:touch {shlex.quote(str(tmp_path / 'started'))}")
    codes = [coco("collections", "import", file, *flags).returncode for flags in ([], [], ["--replace"])]
    assert codes == [0, 2, 0]
    assert json.loads(coco("collections").stdout) == [{"name": "a", "calls": 1}]
    assert "tools/call  add" in coco("collections", "show", "a", "--text").stdout
    coco("collections", "remove", "a")
    assert json.loads(coco("collections", "list").stdout) == []
    assert not (tmp_path / "started").exists()


def test_a_mismatch_exits_1_unless_it_is_ignored_or_nothing_is_compared(write):
    file = write({**SUM, "result": {"content": [{"type": "text", "text": "6"}]}})
    text = coco("run", file, "--compare", MCP_TOKEN=TOKEN)
    assert (text.returncode, text.stdout.splitlines()[1].strip()) == (
        1,
        '$.content[0].text: saved "6", got "5"',
    )
    junit = ElementTree.fromstring(
        coco("run", file, "--compare", "--format", "junit", MCP_TOKEN=TOKEN).stdout
    )
    assert junit.find("testsuite/testcase/failure").text == '$.content[0].text: saved "6", got "5"'
    assert run(file, "--compare", "--ignore", "$..text")[0] == run(file)[0] == 0


def test_a_failed_call_exits_2_and_the_rest_still_run(write):
    masked = {"tool": "echo", "arguments": {"message": "[REDACTED]"}}
    given = {"tool": "route", "arguments": {"region": "${REGION}"}}
    code, calls = run(write(masked, {"tool": "fail"}, given), "--protocol", "modern", REGION="north")
    assert (code, [call["verdict"] for call in calls]) == (2, ["failed", "failed", "passed"])
    assert "status" not in calls[0]
    assert calls[2]["result"]["structuredContent"] == {"mcp-param-region": "north"}


def test_another_source_replaces_a_server_that_cannot_be_reached(write):
    file = write(SUM, {"tool": "exit"}, {**SUM, "name": "after"}, server="stdio:/no/such/server")
    code, calls = run(file)
    assert (code, [call["verdict"] for call in calls]) == (2, ["failed"] * 3)
    code, calls = run(file, f"stdio:{shlex.join(mock_command())}")
    assert (code, [call["verdict"] for call in calls]) == (2, ["passed", "failed", "failed"])


def test_a_comparison_that_could_not_fail_is_refused(write):
    done = coco("run", write(SUM), "--compare")
    assert (done.returncode, "no saved result" in done.stderr) == (2, True)
