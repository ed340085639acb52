"""`--accept` and `--fail-on`, and each format of `diff`, `lint` and `check`, on the command line."""

import json
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from coco_tui.errors import CocoError
from coco_tui.reports.gate import Gate
from tests.capture.commands import run_cli
from tests.wire.logs import handshake, save

PATH = ("tools", "jira_get", "inputSchema", "properties", "a.b", "anyOf", 0)


coco = partial(run_cli, timeout=60)


@pytest.fixture(autouse=True)
def contracts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for file, names in (("a.json", ["kept", "old", "x#y"]), ("b.json", ["kept", "new"])):
        tools = [{"name": name, "inputSchema": {"type": "object"}} for name in names]
        Path(file).write_text(json.dumps({"tools": tools}))


@pytest.mark.parametrize(
    ("value", "is_accepted"),
    [
        ("type-changed", True),
        ("tool-removed", False),
        ("tools", True),
        ("$.tools.jira_get", True),
        ("tools.jira", False),
        ("tools..inputSchema", True),
        ('$.tools["other","jira_get"]', True),
        ("*.jira_get.inputSchema", True),
        ("tools.jira_get.outputSchema", False),
        ("tools.jira_*", True),
        ("tools.jira?*", False),
        ("tools.*.outputSchema", False),
        ('..["a.b"].anyOf[0]', True),
        ("..anyOf[1]", False),
        ("type-changed:tools.jira_get", True),
        ("type-changed:prompts", False),
        ("tool-removed:tools.jira_get", False),
    ],
)
def test_a_value_accepts_by_rule_by_path_or_by_both(value, is_accepted):
    assert Gate(["breaking"], accept=[value]).accepts("type-changed", PATH) is is_accepted


@pytest.mark.parametrize("value", ["", "tools[", "tools..", "$"])
def test_a_malformed_value_is_refused_and_never_accepts_everything(value):
    with pytest.raises(CocoError, match="neither a rule nor a path"):
        Gate(["breaking"], accept=[value])


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (["--accept", "tools.old"], 1),
        (["--accept", "tool-removed"], 0),
        (["--accept", "tool-removed", "--fail-on", "compatible"], 1),
        (["--fail-on", "never"], 0),
    ],
)
def test_diff_fails_on_what_is_not_accepted(options, code):
    assert coco("diff", "a.json", "b.json", *options).returncode == code


def test_accepted_changes_come_from_a_file_as_people_save_it_and_stay_visible():
    Path("ok.txt").write_bytes(
        b'\xef\xbb\xbf# gone\r\n\r\ntools.old  # why\r\n tools["x#y"]\r\ntool-remved\r\n'
    )
    arguments = ["diff", "a.json", "b.json", "--accept", "@ok.txt"]
    done = coco(*arguments)
    found = json.loads(done.stdout)
    assert (done.returncode, found["severity"]) == (0, "breaking")
    assert [each["accepted"] for each in found["changes"]] == [True, True, False]
    assert "matched nothing: tool-remved" in done.stderr
    assert coco(*arguments, "--text").stdout.splitlines()[:5] == [
        "1 compatible, 2 accepted",
        "",
        "Accepted",
        "  2 × tools.*: tool removed (breaking)  [tool-removed]",
        "    in: old, x#y",
    ]
    root = ElementTree.fromstring(coco(*arguments, "--format", "junit").stdout)
    assert (root.get("failures"), len(root.findall(".//skipped"))) == ("0", 1)


def test_lint_fails_at_the_chosen_level_unless_accepted():
    strict = ["lint", "b.json", "--fail-on", "note"]
    done = coco(*strict, "--format", "junit")
    assert (done.returncode, ElementTree.fromstring(done.stdout).get("failures")) == (1, "3")
    done = coco(*strict, "--accept", "tools.*")
    assert (done.returncode, "6 accepted" in done.stdout, "\nAccepted\n" in done.stdout) == (0, True, True)


def test_check_counts_accepted_findings_apart_in_every_format():
    save(Path("log.jsonl"), handshake())
    with open("log.jsonl", "a") as log:
        log.write("junk\njunk\n")
    done = coco("check", "log.jsonl", "--format", "junit")
    assert (done.returncode, ElementTree.fromstring(done.stdout).get("failures")) == (1, "1")
    accepting = ["check", "log.jsonl", "--accept", "line-damaged"]
    found = json.loads(coco(*accepting, "--json").stdout)
    assert (found["ok"], found["errors"], found["accepted"], len(found["issues"])) == (True, 0, 2, 2)
    done = coco(*accepting, "--format", "markdown")
    assert (done.returncode, "## Accepted\n\n- 2 × " in done.stdout) == (0, True)


def test_a_check_of_no_message_cannot_be_made_to_pass():
    Path("log.jsonl").write_text("junk\n")
    assert coco("check", "log.jsonl", "--fail-on", "never").returncode == 2
