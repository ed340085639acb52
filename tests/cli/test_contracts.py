import json
import shlex
import sys
from datetime import datetime, timedelta
from functools import partial

import pytest

from tests.capture.commands import expect, run_cli

SERVER = """
import json, pathlib, sys, time
contract = json.loads(pathlib.Path(sys.argv[1]).read_text())
if "noise" in contract:
    print("starting up", flush=True)
if "meet" in contract:
    pathlib.Path(sys.argv[1] + ".up").touch()
    while not pathlib.Path(contract["meet"] + ".up").exists():
        time.sleep(0.01)
for message in map(json.loads, sys.stdin):
    with open("methods.txt", "a") as seen:
        print(message["method"], file=seen)
    result = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {}},
        "tools/list": {"tools": contract["tools"]},
        "tools/call": {"content": []},
    }.get(message["method"])
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
if "lingers" in contract:
    time.sleep(60)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "server.py").write_text(SERVER)
    return tmp_path


coco = partial(run_cli, timeout=60)


def contract(name, top=9, **members):
    schema = {"type": "object", "properties": {"n": {"type": "integer", "maximum": top}}}
    with open(name, "w") as file:
        json.dump({"tools": [{"name": "t", "inputSchema": schema}], **members}, file)
    return name


def serving(name):
    return "stdio:" + shlex.join([sys.executable, "-IS", "server.py", name])


def test_only_a_breaking_change_exits_1_and_it_comes_with_its_example():
    wide, narrow = contract("a.json"), contract("b.json", 5)
    done = coco("diff", wide, narrow)
    (change,) = json.loads(done.stdout)["changes"]
    assert (done.returncode, change["example"], change["before"], change["after"]) == (1, {"n": 6}, 9, 5)
    done = coco("diff", narrow, wide, "--text")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "1 compatible")
    assert "\n## Breaking\n" in coco("diff", wide, narrow, "--format", "markdown").stdout


@pytest.mark.parametrize(("top", "code"), [(9, 2), (5, 1)])
def test_an_unread_list_exits_2_unless_something_else_breaks(top, code):
    done = coco("diff", contract("a.json"), contract("b.json", top, errors={"prompts": "timed out"}))
    assert (done.returncode, json.loads(done.stdout)["notCompared"]) == (
        code,
        {"prompts": "after: timed out"},
    )


def test_two_live_sides_start_side_by_side():
    sides = contract("a.json", meet="b.json"), contract("b.json", 5, meet="a.json")
    assert coco("diff", *map(serving, sides), "--timeout", "20").returncode == 1


def test_a_side_that_fails_ends_the_other_at_once():
    done = coco("diff", serving(contract("a.json", meet="nobody")), "stdio:./absent")
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (2, "", False)


def test_recording_a_live_side_does_not_shift_the_saved_side_and_refused_calls_are_listed():
    source = serving(contract("a.json"))
    saved = "saved:" + source.removeprefix("stdio:")
    for arguments in (["snapshot", source], ["snapshot", source], ["call", source, "t", "-a", "n=7"]):
        assert coco("--db", "x.db", *arguments).returncode == 0
    assert json.loads(coco("--db", "x.db", "diff", f"{saved}~1", saved).stdout)["severity"] == "none"
    contract("a.json", 8)
    assert json.loads(coco("--db", "x.db", "diff", source, saved).stdout)["severity"] == "compatible"
    narrow = contract("b.json", 5)
    for arguments in ([saved, narrow], ["a.json", narrow, "--server", saved.removeprefix("saved:")]):
        (refused,) = json.loads(coco("--db", "x.db", "diff", *arguments).stdout)["refusedCalls"]
        assert (refused["arguments"], refused["reasons"]) == ({"n": 7}, ["$.n: must be at most 5"])


def test_frames_compares_captures(folder):
    for name, city in (("a", "Oslo"), ("b", "Rome")):
        frame = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"city": city}}
        record = {"ts": "2026-01-01T00:00:00Z", "dir": "c2s", "transport": "stdio", "frame": frame}
        (folder / f"{name}.jsonl").write_text(json.dumps(record) + "\n")
    assert coco("diff", "--frames", "a.jsonl", "a.jsonl").returncode == 0
    done = coco("diff", "--frames", "a.jsonl", "b.jsonl", "--text")
    assert (done.returncode, "Rome" in done.stdout) == (1, True)


def test_lint_reports_what_the_connection_saw_to_its_very_end_and_calls_nothing(folder):
    done = coco("lint", serving(contract("a.json", noise=1, lingers=1)), "--json")
    levels = {each["rule"]: each["level"] for each in json.loads(done.stdout)["findings"]}
    assert (done.returncode, levels["stdout-noise"], levels["ignores-closed-stdin"]) == (1, "error", "note")
    assert "tools/call" not in (folder / "methods.txt").read_text()


def test_lint_exits_0_on_notes_and_2_on_an_unread_list():
    done = coco("lint", contract("a.json"))
    assert (done.returncode, done.stdout.startswith("Revision")) == (0, True)
    assert coco("lint", contract("a.json", errors={"prompts": "no"})).returncode == 2


def test_a_baseline_is_pinned_either_way_round_listed_compared_and_removed():
    wide, narrow = contract("a.json"), contract("b.json", 5)
    for arguments in ([wide, "v1"], ["@v2", narrow], [serving(wide), "@v3"], ["@v2", "copy"]):
        assert coco("pin", *arguments).returncode == 0
    assert coco("diff", "@v1", "@copy").returncode == 1
    assert coco("pin", "--remove", "@v2").returncode == 0
    assert [line.split()[0] for line in coco("pin").stdout.splitlines()] == ["@copy", "@v3", "@v1"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["diff", "a.json", "stdio", "--", "server"], "Quote the command"),
        (["diff", "@nothing", "a.json"], "no baseline"),
        (["pin", "stdio:./absent", "two words"], "is not a label"),
        (["pin", "a.json"], "SOURCE and a LABEL"),
    ],
)
def test_a_mistake_is_named(arguments, cause):
    done = coco(*arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_lint_compares_tool_names_with_the_other_saved_servers():
    def shadowed(*arguments):
        findings = json.loads(coco("lint", *arguments, "--json").stdout)["findings"]
        return [each["rule"] for each in findings].count("tool-shadowed")

    first, second = serving(contract("a.json")), contract("b.json", 5)
    assert coco("snapshot", first, "--db", "c.db").returncode == 0
    assert (shadowed(second, "--db", "c.db"), shadowed(first, "--db", "c.db"), shadowed(second)) == (1, 0, 0)


def test_findings_in_a_row_share_their_rules_line_and_the_summary_comes_once(tmp_path):
    tools = [{"name": name, "inputSchema": {"type": "object", "properties": {name: {}}}} for name in "abc"]
    (file := tmp_path / "contract.json").write_text(json.dumps({"tools": tools}))
    for flags, rule_lines in [([], 1), (["-v"], 3)]:
        text = expect(0, "lint", file, *flags).stdout
        assert (text.count("no description for"), text.count("argument-descriptions-missing")) == (
            3,
            rule_lines,
        )
    done = expect(0, "diff", file, file, "--text")
    assert (done.stdout + done.stderr).count("no changes") == 1


def test_a_snapshot_is_read_from_stdin(folder):
    wide, narrow = contract("a.json"), contract("b.json", 5)
    piped = (folder / narrow).read_text()
    assert json.loads(expect(1, "diff", wide, "-", input=piped).stdout)["changes"][0]["after"] == 5
    assert expect(0, "lint", "-", "--json", input=piped).stdout == expect(0, "lint", narrow, "--json").stdout
    assert "stdin can be read only once" in expect(2, "diff", "-", "-", input=piped).stderr
    assert "stdin is empty" in expect(2, "lint", "-").stderr


def test_a_baselines_time_is_local_in_text_and_utc_in_json(monkeypatch):
    monkeypatch.setenv("TZ", "EAST-9")
    expect(0, "pin", contract("a.json"), "v1")
    (pinned,) = json.loads(expect(0, "pin", "--json").stdout)
    local = datetime.strptime(pinned["at"], "%Y-%m-%dT%H:%M:%S%z") + timedelta(hours=9)
    assert expect(0, "pin").stdout == f"@v1  {local:%Y-%m-%d %H:%M:%S}  a.json\n"


@pytest.mark.parametrize(
    ("arguments", "start"), [(["lint"], "missing argument 'SOURCE'"), (["pin", "a.json"], "give a SOURCE")]
)
def test_a_usage_error_starts_in_lower_case(arguments, start):
    assert expect(2, *arguments).stderr.startswith(f"error: {start}")
