import json
import shlex
import sys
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
    assert "--replace" in coco("collections", "import", file).stderr
    assert json.loads(coco("collections").stdout) == [{"name": "a", "calls": 1}]
    assert "tools/call  add" in coco("collections", "show", "a", "--text").stdout
    coco("collections", "remove", "a")
    assert json.loads(coco("collections", "list").stdout) == []
    assert not (tmp_path / "started").exists()


def test_a_mismatch_exits_1_unless_it_is_ignored_or_comparing_is_off(write):
    file = write({**SUM, "result": {"content": [{"type": "text", "text": "6"}]}})
    text = coco("run", file, MCP_TOKEN=TOKEN)
    assert (text.returncode, text.stdout.splitlines()[1].strip()) == (
        1,
        '$.content[0].text: saved "6", got "5"',
    )
    junit = ElementTree.fromstring(
        coco("run", file, "--compare", "--format", "junit", MCP_TOKEN=TOKEN).stdout
    )
    assert junit.find("testsuite/testcase/failure").text == '$.content[0].text: saved "6", got "5"'
    assert run(file, "--compare", "--ignore", "$..text")[0] == 0
    unchecked = coco("run", file, "--no-compare", MCP_TOKEN=TOKEN)
    assert (unchecked.returncode, unchecked.stdout.split()[0]) == (0, "ran")
    assert "passed" not in unchecked.stdout + unchecked.stderr


def test_a_failed_call_exits_2_and_the_rest_still_run(write):
    masked = {"tool": "echo", "arguments": {"message": "[REDACTED]"}}
    given = {"tool": "route", "arguments": {"region": "${REGION}"}}
    code, calls = run(write(masked, {"tool": "fail"}, given), "--protocol", "modern", REGION="north")
    assert (code, [call["verdict"] for call in calls]) == (2, ["failed", "failed", "ran"])
    assert "status" not in calls[0]
    assert calls[2]["result"]["structuredContent"] == {"mcp-param-region": "north"}


def test_another_source_replaces_a_server_that_cannot_be_reached(write):
    file = write(SUM, {"tool": "exit"}, {**SUM, "name": "after"}, server="stdio:/no/such/server")
    code, calls = run(file)
    assert (code, [call["verdict"] for call in calls]) == (2, ["failed"] * 3)
    code, calls = run(file, f"stdio:{shlex.join(mock_command())}")
    assert (code, [call["verdict"] for call in calls]) == (2, ["ran", "failed", "failed"])


def test_a_comparison_that_could_not_fail_is_refused(write):
    done = coco("run", write(SUM), "--compare")
    assert (done.returncode, "no saved result" in done.stderr) == (2, True)


def test_a_file_may_name_a_saved_server_and_call_one_tool_twice(tmp_path, url, write):
    database = ["--db", tmp_path / "coco.db"]
    coco(*database, "call", url, "add", "--args", '{"a": 1, "b": 1}', "--bearer-env", "GIVEN", GIVEN=TOKEN)
    name = json.loads(coco(*database, "history").stdout)[0]["server"]
    lost = {**SUM, "server": "server:nobody"}
    own = {**SUM, "server": {"source": f"server:{name}", "protocol": "modern"}}
    code, calls = run(write(SUM, lost, SUM, own, server=f"server:{name}"), *database)
    assert [(call["name"], call["verdict"]) for call in calls] == [
        ("add", "ran"),
        ("add 2", "failed"),
        ("add 3", "ran"),
        ("add 4", "ran"),
    ]
    assert (code, "no saved server is named 'nobody'" in calls[1]["problem"]) == (2, True)
    assert ["resultType" in calls[index]["result"] for index in (2, 3)] == [False, True]


NOISY = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    if asked["method"] == "initialize":
        result = {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": {"name": "n"}}
    elif "id" in asked:
        name = asked["params"]["name"]
        print(f"Traceback of {name}\\n    ^^^", file=sys.stderr, flush=True)
        result = {"content": [{"type": "text", "text": f"{name} says so"}], "isError": name != "fine"}
    else:
        continue
    print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""


@pytest.mark.parametrize("form", ["text", "json", "junit"])
def test_a_failed_tool_shows_its_words_and_only_its_own_stderr(tmp_path, write, form):
    (tmp_path / "noisy.py").write_text(NOISY)
    source = f"stdio:{shlex.join([sys.executable, str(tmp_path / 'noisy.py')])}"
    file = write(
        {"tool": "fine"}, {"tool": "boom"}, {"tool": "bang", "result": {"content": []}}, server=source
    )
    done = coco("run", file, "--format", form, "--protocol", "legacy")
    assert done.returncode == 1
    for name in ("boom", "bang"):
        assert f"the tool reported an error: {name} says so" in done.stdout
        assert done.stdout.count(f"Traceback of {name}") == 1
    assert ("    ^^^" in done.stdout, "Traceback of fine" in done.stdout) == (True, False)
